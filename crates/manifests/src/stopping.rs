//! Stops a workload without deleting it.

use model::{Millis, Workload};
use platform::{Operation, Pause, PauseMethod, kueue};
use rules::{Subject, duration};
use serde_json::{Value, json};
use settings::Settings;

use crate::call::Call;
use crate::cluster::{key_of, title};
use crate::folder::{Folder, Task};
use crate::template::at;
use crate::text::{code, line};

const LOSS: &str = "This step stops jobs or notebooks. A job loses the work since its last checkpoint, and a notebook all \
                    that is not on a volume.";

pub(crate) fn stop(folder: &mut Folder, subject: &Subject, comes_back: bool, is_idle_now: bool, settings: &Settings) {
    if comes_back {
        let minutes = (settings.rules.idle_gpu.hours.0.hours() * 60.0).round();
        folder.say(format!(
            "The saving needs notebooks to be stopped each time they idle. For Kubeflow, set `ENABLE_CULLING=true` and \
             `CULL_IDLE_TIME={minutes}` in the notebook controller. For JupyterHub's chart, set `cull.enabled=true` and \
             `cull.timeout={}`. Both go by the notebook's kernels, not by its GPU.",
            minutes * 60.0
        ));
    }
    if is_idle_now {
        switch_off(folder, subject, Operation::Stop);
    }
}

pub(crate) fn stop_early(folder: &mut Folder, subject: &Subject, is_running: bool, settings: &Settings) {
    folder.say(format!(
        "The saving needs each trainer to end its run on a loss that is NaN, and after {} without improvement. In \
         Lightning that is `EarlyStopping(check_finite=True)`, and in Transformers `EarlyStoppingCallback`.",
        duration(settings.rules.stalled_training.hours.0)
    ));
    if !is_running {
        return;
    }
    if &*subject.kind == "CronJob" {
        return folder.by_hand(&key_of(subject), "suspend the Job that runs.", "the schedule itself should go on");
    }
    switch_off(folder, subject, Operation::Stop);
}

pub(crate) fn switch_off(folder: &mut Folder, subject: &Subject, operation: Operation) {
    let key = key_of(subject);
    let row = folder.cluster.kind_of(&key);
    let Some(pause) = row.and_then(|row| row.pause).filter(|pause| pause.method != PauseMethod::Evict) else {
        let what = row.map_or("save its work, and stop or delete it.", |row| row.stop_by_hand);
        return folder.by_hand(&key, what, "no field is known that pauses this kind");
    };
    folder.check_hazards(&key, operation);
    let day = folder.cluster.now.0.div_euclid(Millis::DAY.0) + 1;
    folder.check(format!(
        "confirm_if_old {} {}",
        folder.cluster.now.timestamp().strftime("%F"),
        day * Millis::DAY.0 / 1000
    ));
    if folder.cluster.is_fragile(&key) {
        folder.check(line("confirm", [LOSS]));
    } else {
        folder.check(format!("confirm_scratch {}", folder.address(&key)));
    }
    let is_built_in = matches!(&*key.kind, "Deployment" | "StatefulSet");
    if is_built_in {
        // A copy must be back before the workload that served for it shrinks. Any other is awaited once all have started.
        let place = if operation == Operation::Retire { folder.tasks.len() } else { 0 };
        folder
            .tasks
            .insert(place, Task::Call(Call::on_undo(format!("unless_gone await_rollout {}", folder.address(&key)))));
    }
    let may_be_queued = pause.method == PauseMethod::Suspend && &*key.kind != "CronJob";
    let set = |object: &mut Value| {
        (!kueue::owns_pause(object)).then_some(())?;
        at(object, pause.field).map(|field| *field = pause.paused_value())
    };
    if !folder.edit(&key, set) {
        pause_in_script(folder, &key, pause, may_be_queued);
    } else if may_be_queued {
        folder.check(format!("require_not_queued {}", folder.address(&key)));
    }
    if is_built_in {
        let wait = format!("await_stopped {}", folder.address(&key));
        folder.call(Call::new("", wait));
    } else if &*key.kind == "CronJob" {
        folder.say("A suspended CronJob starts no more jobs. The one that runs goes on until you suspend it too.");
    }
}

/// For an object that was not read, or whose Workload in Kueue is the one to change.
fn pause_in_script(folder: &mut Folder, key: &Workload, pause: Pause, may_be_queued: bool) {
    let mut patch = json!({});
    pause.set(&mut patch, json!("VALUE"));
    let (patch, field) = (patch.to_string().replace("\"VALUE\"", "VALUE"), pause.field.join("."));
    let (resource, value) = (folder.resource(key), pause.paused_value().to_string());
    let call = |function: &str| {
        let function = if may_be_queued { format!("on_job {function}") } else { function.to_owned() };
        line(&function, [&*key.namespace, &*resource, &format!("{{.{field}}}"), &patch, &value])
    };
    let queued = if may_be_queued {
        " If Kueue admits it, the script sets `spec.active` to `false` on its Workload instead."
    } else {
        ""
    };
    let about = format!("Sets `{field}` to `{value}` in {}.{queued}", code(&title(key)));
    folder.check(format!("require_present {}", folder.address(key)));
    folder.call(Call::new(about, call("pause")).verified_by(call("require_paused")).undone_by(call("unpause")));
}

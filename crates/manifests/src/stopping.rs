//! Stops a workload without deleting it.

use rules::{Subject, duration};
use serde_json::Value;
use settings::Settings;

use crate::cluster::key_of;
use crate::folder::Folder;
use crate::template::at;
use crate::text::word;

/// Kinds, the field that stops them, and its value in JSON.
const SWITCHES: [(&[&str], &[&str], &str); 4] = [
    (&["Deployment", "StatefulSet", "ReplicaSet", "Rollout", "LeaderWorkerSet"], &["spec", "replicas"], "0"),
    (&["Job", "CronJob", "JobSet", "RayJob", "RayCluster", "TrainJob"], &["spec", "suspend"], "true"),
    (&["PyTorchJob", "TFJob", "MPIJob"], &["spec", "runPolicy", "suspend"], "true"),
    (&["Notebook"], &["metadata", "annotations", "kubeflow-resource-stopped"], "\"true\""),
];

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
    if !is_idle_now {
        return;
    }
    folder.say("These were idle as the window ended. See that they still are, and stop them.");
    switch_off(folder, subject);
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
    folder.say("These had a stalled run as the window ended. See that it still is, and suspend it.");
    if &*subject.kind == "CronJob" {
        return folder.by_hand(&key_of(subject), "suspend the Job that runs.", "the schedule itself should go on");
    }
    switch_off(folder, subject);
}

pub(crate) fn switch_off(folder: &mut Folder, subject: &Subject) {
    let key = key_of(subject);
    let Some((_, path, value)) = SWITCHES.iter().find(|(kinds, ..)| kinds.contains(&&*key.kind)) else {
        return folder.by_hand(
            &key,
            "save its work, and stop or delete it.",
            "no field is known that pauses this kind",
        );
    };
    let mut autoscalers = folder.cluster.controls.iter().flat_map(|controls| &controls.autoscalers);
    if let Some(own) = autoscalers.find(|own| own.target == key && &*own.kind == "ScaledObject") {
        let (name, namespace) = (word(&format!("scaledobject.keda.sh/{}", own.name)), word(&key.namespace));
        let annotate = format!("kubectl annotate {name} --namespace={namespace} autoscaling.keda.sh/paused-replicas");
        folder.run(format!("{annotate}=0"), Some(format!("{annotate}-")));
    }
    let set = |object: &mut Value| {
        at(object, path).zip(serde_json::from_str(value).ok()).map(|(field, value)| *field = value)
    };
    if !folder.edit(&key, set) {
        folder.by_hand(&key, &format!("set `{}` to `{value}`.", path.join(".")), folder.why_unknown());
    }
    if &*key.kind == "CronJob" {
        folder.say("A suspended CronJob starts no more jobs. Suspend the one that runs, too.");
    }
}

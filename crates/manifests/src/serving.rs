//! What is particular to model servers: their memory flag, their latency, and the merging of their copies.

use model::Server;
use objects::flag_among;
use plan::Change;
use platform::{ModelServer, Operation};
use rules::Subject;
use serde_json::Value;
use settings::LatencyOf;

use crate::call::Call;
use crate::cluster::key_of;
use crate::folder::Folder;
use crate::pod_edits::edit_pods;
use crate::requests::gpu_container;
use crate::stopping;
use crate::template::at;
use crate::text::{code, line};

pub(crate) fn set_memory(folder: &mut Folder, subject: &Subject, server: Server, fraction: f64) {
    let Some(flag) = ModelServer::of(server).map(|row| row.memory_flag) else { return };
    folder.warn(
        "A model server claims its memory as it starts, so its flag changes in the same rollout as its pool. vLLM can fail \
         to start while another pod on its GPU starts or stops, so the script starts one pod at a time.",
    );
    let (value, what) = (format!("{fraction:.2}"), format!("start {} with `{flag}={fraction:.2}`.", server.as_str()));
    edit_pods(folder, &key_of(subject), &what, |all| {
        let mut containers = all.into_iter().filter_map(gpu_container);
        let args = containers.next().filter(|_| containers.next().is_none())?.get_mut("args")?.as_array_mut()?;
        match flag_among(args, &[flag]).map(|(place, old)| (place, args[place] == old)) {
            Some((place, true)) => args[place] = value.into(),
            Some((place, false)) => args[place] = format!("{flag}={value}").into(),
            None => args.push(format!("{flag}={value}").into()),
        }
        Some(())
    });
}

/// Has `verify.sh` compare a server's latency with that before. For the `canary` of a step `apply.sh` does so too, before
/// it goes on.
pub(crate) fn check_latency(folder: &mut Folder, change: &Change, is_canary: bool) {
    let Some((latency, _)) = change.prediction.as_ref().and_then(|prediction| prediction.speed.latency) else { return };
    let kind = if latency.of == LatencyOf::FirstToken { "first-token" } else { "request" };
    let (before, limit) = (latency.mean_seconds, latency.limit_seconds);
    let check = format!("require_latency {} {kind} {before:.3} {limit:.3}", folder.address(&key_of(&change.subject)));
    let about =
        format!("Measures the latency of {}, and stops if it is over {limit:.3} s.", code(&change.subject.path()));
    let call = if is_canary { Call::new(about, check.clone()) } else { Call::default() };
    folder.call(call.verified_by(check));
}

/// Makes ready the workload that will serve for all.
pub(crate) fn keep(folder: &mut Folder, subject: &Subject, replicas: Option<u32>) {
    let key = key_of(subject);
    if let Some(replicas) = replicas {
        let set = |object: &mut Value| at(object, &["spec", "replicas"]).map(|field| *field = replicas.into());
        if folder.cluster.facts.constraints.autoscaled.contains(&key) {
            folder.by_hand(&key, &format!("let its autoscaler reach {replicas} replicas."), "that sets the replicas");
        } else if !folder.edit(&key, set) {
            folder.by_hand(&key, &format!("set `spec.replicas` to {replicas}."), folder.why_unknown());
        }
        if (replicas as usize) < folder.cluster.running().filter(|pod| pod.workload == key).count() {
            folder.check(format!("require_budgets_below {} {replicas}", folder.address(&key)));
        }
    }
    if matches!(&*key.kind, "Deployment" | "StatefulSet") {
        let wait = format!("await_rollout {}", folder.address(&key));
        folder.call(
            Call::new(format!("Waits until {} is ready.", code(&subject.path())), wait.clone()).verified_by(wait),
        );
    }
}

pub(crate) fn retire(folder: &mut Folder, subject: &Subject, keeper: &Subject) {
    let request = format!(
        "Check that {} has the same weights and settings as the other copies, and send their callers to it.",
        code(&keeper.path())
    );
    let about = format!("Waits while you do this **by hand**, since nothing here moves any traffic: {request}");
    let undo = line("confirm", [&*format!("Send the callers of the other copies back from {}.", code(&keeper.path()))]);
    folder
        .call(Call::new(about, line("confirm", [&*format!("{request} The other copies stop next.")])).undone_by(undo));
    stopping::switch_off(folder, subject, Operation::Retire);
}

//! What is particular to model servers: their memory flag, their load, and the merging of their copies.

use model::Server;
use objects::{MEMORY_FLAGS, flag_among};
use rules::Subject;
use serde_json::Value;

use crate::cluster::key_of;
use crate::folder::Folder;
use crate::requests::gpu_container;
use crate::stopping;
use crate::template::{at, edit_pods};
use crate::text::code;

/// For each server: its memory flag, and patterns for its gauges of running and of waiting requests.
pub(crate) fn dialect(server: Server) -> Option<(&'static str, [&'static str; 2])> {
    let [vllm, sglang, tgi] = MEMORY_FLAGS;
    match server {
        Server::Vllm => Some((vllm, ["vllm[:_]num_requests_running", "vllm[:_]num_requests_waiting"])),
        Server::Sglang => Some((sglang, ["sglang[:_]num_running_reqs", "sglang[:_]num_queue_reqs"])),
        Server::Tgi => Some((tgi, ["tgi_batch_current_size", "tgi_queue_size"])),
        Server::Triton => None,
    }
}

pub(crate) fn set_memory(folder: &mut Folder, subject: &Subject, server: Server, fraction: f64) {
    let Some((flag, _)) = dialect(server) else { return };
    folder.warn(
        "A model server claims its memory as it starts, so its flag must change in the same rollout as its pool.",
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

/// Makes ready the workload that will serve for all.
pub(crate) fn keep(folder: &mut Folder, subject: &Subject, replicas: Option<u32>) {
    let key = key_of(subject);
    let Some(replicas) = replicas else { return };
    let mut autoscalers = folder.cluster.controls.iter().flat_map(|controls| &controls.autoscalers);
    let set = |object: &mut Value| at(object, &["spec", "replicas"]).map(|field| *field = replicas.into());
    if autoscalers.any(|own| own.target == key) {
        folder.by_hand(&key, &format!("let its autoscaler reach {replicas} replicas."), "that sets the replicas");
    } else if !folder.edit(&key, set) {
        folder.by_hand(&key, &format!("set `spec.replicas` to {replicas}."), folder.why_unknown());
    }
}

pub(crate) fn retire(folder: &mut Folder, subject: &Subject, keeper: &Subject) {
    let keeper = code(&keeper.path());
    folder.warn(&format!(
        "Nothing here moves any traffic. Before the other copies stop, check that {keeper} has the same weights and \
         settings, and send their callers to it."
    ));
    folder.say(format!("Once {keeper} is ready and the other copies get no requests, stop them."));
    stopping::switch_off(folder, subject);
}

//! What the actions that move workloads to a new pool share.

use std::sync::Arc;

use model::{Mebibytes, Millis, Server, Span};
use rules::percent;
use settings::Settings;

use crate::draft::Draft;
use crate::edit::{Detail, Edit, What};
use crate::kind::{Division, NodeKind};
use crate::placement::{Gpus, WHOLE_GPU};
use crate::pool_group::PoolGroup;
use crate::replays::StepReplays;
use crate::workload::Run;

pub(super) const NEW_NODES: &str =
    "The new nodes come and go with their pods, and are paid for 10 minutes before and after.";
/// What a model server claims of a GPU or an instance that is its own.
const USUAL_FRACTION: f64 = 0.9;

/// The runtime needs the rest.
const MOST_FRACTION: f64 = 0.95;

pub(super) fn edit_pods<'a>(pool_group: &PoolGroup<'a>, edit: &Edit, drafts: &mut Vec<Draft<'a>>) -> Option<()> {
    let Detail::Relocate { from, to, gpus, stretch, .. } = &edit.detail else { return None };
    let mut overflow = Vec::new();
    for draft in drafts
        .iter_mut()
        .filter(|draft| draft.holds_gpus() && draft.recorded_kind(pool_group).machine.gpu.name == *from)
    {
        draft.needs = Some(to.clone());
        let mut spans = stretched(draft.run.span, *stretch, pool_group.window);
        draft.run.span = spans.next()?;
        overflow.extend(spans.map(|span| Draft { run: Run { span, ..draft.run }, ..draft.clone() }));
        (draft.run.gpus, draft.run.share) = match *gpus {
            None => continue,
            Some(_) if draft.run.gpus != Gpus::Whole(1) => return None,
            Some(gpus @ Gpus::Instance(profile)) => (gpus, profile.compute_share(&to.machine.gpu)),
            Some(gpus @ Gpus::Part(part)) => (gpus, f64::from(part) / f64::from(WHOLE_GPU)),
            Some(gpus) => (gpus, draft.run.share),
        };
    }
    drafts.extend(overflow);
    Some(())
}

/// The time of a pod that runs `stretch` times as long. A month repeats the window, so what would outlast the window is
/// run at its start. Thus all the work is paid for.
fn stretched(span: Span, stretch: f64, window: Span) -> impl Iterator<Item = Span> {
    let whole = Span::starting(span.start, Millis((span.length().0 as f64 * stretch).round() as i64));
    let earlier = move |turn| Span::new(whole.start - window.length() * turn, whole.end - window.length() * turn);
    (0..).map(move |turn| earlier(turn).intersect(window)).take_while(|span| !span.is_empty())
}

pub(super) fn describe(replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)> {
    let (planned, gpus, changes_gpu) = match &edit.detail {
        Detail::Relocate { to, gpus, .. } => (to, *gpus, true),
        Detail::Spot { from, .. } => (from.on_spot.as_ref().unwrap_or(from), None, false),
        _ => return None,
    };
    // Another step may have sent it on, to the spot nodes of its new model.
    let to: Arc<NodeKind> = replays.new_homes.get(&edit.target).copied().unwrap_or(planned).clone();
    let memory = memory_flag(replays, target, &to, gpus).filter(|_| changes_gpu);
    let workload = &replays.pool_group.workloads[target];
    let most_nodes = replays.most_nodes.get(to.pool_shown()).copied().unwrap_or(1);
    let uses_more =
        workload.gpu_runs().any(|run| run.holder.pod.app_metrics.peak_memory_gib > run.holder.pod.requests.memory_gib);
    let host_memory_gib = (uses_more && to.is_resized()).then(|| workload.needs().memory_gib);

    let part = match (&to.division, gpus) {
        (Division::Sliced(replicas), _) => format!(", {replicas} pods to a GPU"),
        (_, Some(Gpus::Instance(profile))) => format!(", as {profile} instances"),
        _ => String::new(),
    };
    let spot = if to.is_spot() { "spot " } else { "" };
    let flag =
        memory.map(|(server, fraction)| format!("; {} claims {} of the memory", server.as_str(), percent(fraction)));
    let host = host_memory_gib.map(|gib| format!("; each pod requests the {gib:.0} GiB that it uses"));
    let (flag, host) = (flag.unwrap_or_default(), host.unwrap_or_default());
    let words = format!("to {spot}{} ({}){part}{flag}{host}", to.machine_name(), to.machine.gpu.name);
    Some((What::Relocate { most_nodes, to, gpus, memory, host_memory_gib }, words))
}

/// What it takes for a pod to fit, in words.
pub(super) fn fit(settings: &Settings) -> String {
    format!(
        "with {} more memory than at its peak, and at most {} load in {} of steps",
        percent(settings.fit.memory_headroom.0),
        percent(settings.fit.load_at_most.0),
        percent(settings.fit.share_of_steps.0)
    )
}

fn memory_flag(replays: &StepReplays, workload: usize, to: &NodeKind, gpus: Option<Gpus>) -> Option<(Server, f64)> {
    let workload = &replays.pool_group.workloads[workload];
    let memory = match gpus {
        Some(Gpus::Instance(profile)) => Some(Mebibytes(u32::from(profile.memory_gb) * 1024)),
        _ => to.machine.gpu.memory,
    };
    let share = memory.and_then(|memory| workload.share_of(memory, replays.pool_group.settings));
    let fraction = match to.division {
        Division::Sliced(_) => share?,
        _ => share.unwrap_or(USUAL_FRACTION).clamp(USUAL_FRACTION, MOST_FRACTION),
    };
    Some((workload.reserving_server()?, fraction))
}

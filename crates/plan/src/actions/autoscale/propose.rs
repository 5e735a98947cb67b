//! Which workloads have a load that an autoscaler can follow.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::{Millis, Reading, Spans};
use platform::Operation;
use rules::fit::step_loads;
use settings::RuleName;

use crate::edit::Detail;
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdict};
use crate::schedule::Schedules;
use crate::workload::{Run, Workload, most_at_once};

/// A GPU at this load has no more to give, so it hides how much more was asked of it.
const PINNED: f64 = 0.98;
/// The share of its measured steps in which a workload may be pinned, and still be sized by GPU load.
const MOST_PINNED: f64 = 0.01;

/// A what-if tries every workload. Otherwise a load that does not vary may have its replicas for other reasons.
pub(super) fn judge(proposer: Proposer) -> Vec<(usize, Verdict)> {
    let pool_group = proposer.pool_group;
    let findings = pool_group.findings.iter().filter(|finding| finding.rule == RuleName::NoAutoscaling);
    let found: BTreeSet<_> = findings.map(|finding| &finding.subject).collect();
    let is_tried = |workload: &Workload| {
        let in_pool = |run: &Run| found.contains(&pool_group.pools[pool_group.candidates[run.home].pool].subject);
        found.contains(&workload.subject)
            || (workload.hold.is_none() && (proposer.is_what_if || workload.gpu_runs().any(in_pool)))
    };
    let verdict = |(number, workload)| {
        let is_asked = is_tried(workload);
        let verdict =
            (is_asked || has_varying_load(pool_group, workload)).then(|| judge_workload(proposer, workload))??;
        (is_asked || verdict.is_ok()).then_some((number, verdict))
    };
    pool_group.workloads.iter().enumerate().filter_map(verdict).collect()
}

/// Whether it is a model server of a fixed size whose requests rise and fall. Its GPUs may look busy all the while.
fn has_varying_load(pool_group: &PoolGroup, workload: &Workload) -> bool {
    let (schedules, thresholds) = (Schedules::of(workload), &pool_group.settings.rules.no_autoscaling);
    let Some(latest) = workload.latest().filter(|_| schedules.capacity.is_some()) else { return false };
    let schedule = schedules.on(pool_group, workload, &latest.holder.node_ledger.node.machine.gpu);
    let hours = |level: Option<&Spans>| level.map_or(0.0, |spans| spans.length().hours());
    let (always, ran) =
        (hours(schedule.levels.first()), workload.gpu_runs().map(|run| run.span.length()).sum::<Millis>());
    ran.hours() >= always * f64::from(schedule.today) * (1.0 - thresholds.size_moves_at_most.0)
        && hours(schedule.levels.last()) <= always * (1.0 - thresholds.load_falls_by.0)
}

fn judge_workload(proposer: Proposer, workload: &Workload) -> Option<Verdict> {
    let (pool_group, latest) = (proposer.pool_group, workload.latest()?);
    let (pod, node) = (latest.holder.pod, latest.holder.node_ledger.node);
    if pod.is_batch || most_at_once(workload.gpu_runs().map(|run| run.span)) < 2 {
        return None;
    }
    let mut autoscalers = node.cluster.controls.iter().flat_map(|controls| &controls.autoscalers);
    let is_alike =
        |run: &Run| run.gpus == latest.gpus && run.holder.node_ledger.node.machine.gpu.name == node.machine.gpu.name;
    let refusal = if let Err(reason) = proposer.may_change(workload) {
        reason
    } else if let Some(other) = autoscalers.find(|autoscaler| autoscaler.target == pod.workload) {
        format!(
            "It has an autoscaler, {} {}. Lower its minimum of {}, or let it follow GPU load.",
            other.kind, other.name, other.replicas.0
        )
    } else if let Err(reason) = workload.allows(Operation::ScaleDown).and(workload.allows(Operation::Move)) {
        reason
    } else if &*workload.subject.kind != "Deployment" {
        "Only a Deployment's replicas are known to be interchangeable.".to_owned()
    } else if workload.resists_eviction {
        "Its pods may not be evicted, so its nodes could not follow its replicas.".to_owned()
    } else if !workload.gpu_runs().all(|run| run.is_portable && is_alike(run)) {
        "Its replicas differ in their GPUs, share GPUs, or are tied to their nodes.".to_owned()
    } else {
        let schedules = Schedules::of(workload);
        let ran: Millis = workload.gpu_runs().map(|run| run.span.length()).sum();
        let schedule = schedules.on(pool_group, workload, &node.machine.gpu);
        let would_run: Millis = schedule.levels.iter().map(Spans::length).sum();
        match schedules.capacity {
            _ if would_run + Millis::HOUR > ran => return None,
            None if is_pinned(workload) => {
                "Its GPUs were at 100% for part of the time, which hides the real demand. Scrape its server's request \
                 metrics, so that it can be sized by those."
                    .to_owned()
            }
            None if node.cluster.provenance.gpu_load.is_empty() => {
                "The GPU exporter does not name pods, so an autoscaler could not query its load.".to_owned()
            }
            _ => return Some(Ok(Detail::Replicas(Arc::new(schedules)))),
        }
    };
    Some(Err(refusal.into()))
}

fn is_pinned(workload: &Workload) -> bool {
    let loads = workload.gpu_runs().flat_map(|run| step_loads(&run.holder, Reading::utilization)).flatten();
    let (pinned, measured) =
        loads.fold((0.0, 0.0), |(pinned, all), load| (pinned + f64::from(load >= PINNED), all + 1.0));
    pinned > measured * MOST_PINNED
}

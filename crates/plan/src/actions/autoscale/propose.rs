//! Which workloads have a load that an autoscaler can follow.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::{Millis, Reading, Spans};
use platform::Operation;
use rules::fit::step_loads;
use settings::RuleName;

use crate::edit::Detail;
use crate::estate::Estate;
use crate::proposer::{Proposer, Verdict};
use crate::schedule::Schedules;
use crate::work::{Run, Work, most_at_once};

/// A GPU at this load has no more to give, so it hides how much more was asked of it.
const PINNED: f64 = 0.98;
/// The share of its measured steps in which a workload may be pinned, and still be sized by GPU load.
const MOST_PINNED: f64 = 0.01;

/// A what-if tries every workload. Otherwise a load that does not vary may have its replicas for other reasons.
pub(super) fn judge(proposer: Proposer) -> Vec<(usize, Verdict)> {
    let estate = proposer.estate;
    let findings = estate.findings.iter().filter(|finding| finding.rule == RuleName::NoAutoscaling);
    let found: BTreeSet<_> = findings.map(|finding| &finding.subject).collect();
    let is_tried = |work: &Work| {
        let in_pool = |run: &Run| found.contains(&estate.pools[estate.sites[run.home].pool].subject);
        found.contains(&work.subject) || (work.hold.is_none() && (proposer.is_what_if || work.gpu_runs().any(in_pool)))
    };
    let verdict = |(number, work)| {
        let is_asked = is_tried(work);
        let verdict = (is_asked || has_tides(estate, work)).then(|| judge_work(proposer, work))??;
        (is_asked || verdict.is_ok()).then_some((number, verdict))
    };
    estate.works.iter().enumerate().filter_map(verdict).collect()
}

/// Whether it is a model server of a fixed size whose requests rise and fall. Its GPUs may look busy all the while.
fn has_tides(estate: &Estate, work: &Work) -> bool {
    let (schedules, thresholds) = (Schedules::of(work), &estate.settings.rules.no_autoscaling);
    let Some(latest) = work.latest().filter(|_| schedules.capacity.is_some()) else { return false };
    let schedule = schedules.on(estate, work, &latest.tenant.account.node.machine.gpu);
    let hours = |level: Option<&Spans>| level.map_or(0.0, |spans| spans.length().hours());
    let (always, ran) = (hours(schedule.levels.first()), work.gpu_runs().map(|run| run.span.length()).sum::<Millis>());
    ran.hours() >= always * f64::from(schedule.today) * (1.0 - thresholds.size_moves_at_most.0)
        && hours(schedule.levels.last()) <= always * (1.0 - thresholds.load_falls_by.0)
}

fn judge_work(proposer: Proposer, work: &Work) -> Option<Verdict> {
    let (estate, latest) = (proposer.estate, work.latest()?);
    let (pod, node) = (latest.tenant.pod, latest.tenant.account.node);
    if pod.is_batch || most_at_once(work.gpu_runs().map(|run| run.span)) < 2 {
        return None;
    }
    let mut autoscalers = node.cluster.controls.iter().flat_map(|controls| &controls.autoscalers);
    let is_alike =
        |run: &Run| run.gpus == latest.gpus && run.tenant.account.node.machine.gpu.name == node.machine.gpu.name;
    let refusal = if let Err(reason) = proposer.may_change(work) {
        reason
    } else if let Some(other) = autoscalers.find(|autoscaler| autoscaler.target == pod.workload) {
        format!(
            "It has an autoscaler, {} {}. Lower its minimum of {}, or let it follow GPU load.",
            other.kind, other.name, other.replicas.0
        )
    } else if let Err(reason) = work.allows(Operation::ScaleDown).and(work.allows(Operation::Move)) {
        reason
    } else if &*work.subject.kind != "Deployment" {
        "Only a Deployment's replicas are known to be interchangeable.".to_owned()
    } else if work.resists_eviction {
        "Its pods may not be evicted, so its nodes could not follow its replicas.".to_owned()
    } else if !work.gpu_runs().all(|run| run.is_portable && is_alike(run)) {
        "Its replicas differ in their GPUs, share cards, or are tied to their nodes.".to_owned()
    } else {
        let schedules = Schedules::of(work);
        let ran: Millis = work.gpu_runs().map(|run| run.span.length()).sum();
        let schedule = schedules.on(estate, work, &node.machine.gpu);
        let would_run: Millis = schedule.levels.iter().map(Spans::length).sum();
        match schedules.capacity {
            _ if would_run + Millis::HOUR > ran => return None,
            None if is_pinned(work) => {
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
    Some(Err(refusal))
}

fn is_pinned(work: &Work) -> bool {
    let loads = work.gpu_runs().flat_map(|run| step_loads(&run.tenant, Reading::utilization)).flatten();
    let (pinned, measured) =
        loads.fold((0.0, 0.0), |(pinned, all), load| (pinned + f64::from(load >= PINNED), all + 1.0));
    pinned > measured * MOST_PINNED
}

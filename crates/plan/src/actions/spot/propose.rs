//! What interruptions cost a job that resumes from its checkpoints.

use std::collections::BTreeMap;

use model::{Span, Spans};

use crate::candidate::MARGIN;
use crate::edit::Detail;
use crate::pool_group::PoolGroup;
use crate::proposer::Verdict;
use crate::workload::{Workload, most_at_once};

const ANNOTATION: &str = "gpuspend_io_checkpoint_minutes";
const WHAT_IF_MINUTES: f64 = 10.0;

pub(super) fn judge(pool_group: &PoolGroup, workload: &Workload, is_what_if: bool) -> Option<Verdict> {
    let on_demand = workload.gpu_runs().filter(|run| pool_group.candidates[run.home].kind.on_spot.is_some());
    let latest = on_demand.max_by_key(|run| run.span.end)?;
    let from = pool_group.candidates[latest.home].kind.clone();
    let (rate, spot_rate) = from.cost.rate().zip(from.on_spot.as_ref()?.cost.rate())?;
    let annotated = latest.holder.pod.annotation(ANNOTATION).map(|text| text.trim().parse().map_err(drop));
    let declared = match annotated.or(pool_group.settings.training.checkpoint_minutes.map(|minutes| Ok(minutes.0))) {
        Some(Ok(minutes)) if minutes > 0.0 && f64::is_finite(minutes) => Some(minutes),
        Some(_) => {
            return Some(Err("Its annotation gpuspend.io/checkpoint-minutes is not a number above zero.".into()));
        }
        None if is_what_if => None,
        None => {
            let reason = "No checkpoints are declared, so an interruption may lose a whole run. Set the annotation \
                          gpuspend.io/checkpoint-minutes, or checkpoint_minutes under [training].";
            return Some(Err(reason.into()));
        }
    };
    let (checkpoint_minutes, nodes) = (declared.unwrap_or(WHAT_IF_MINUTES), most_nodes(workload));
    let stretch = stretch(pool_group.settings.plan.spot_interruptions.0 * f64::from(nodes), checkpoint_minutes / 60.0);
    Some(match workload.may_leave() {
        Ok(()) if spot_rate.per_hour() * stretch >= rate.per_hour() => {
            Err("The work that interruptions would lose costs more than spot saves.".into())
        }
        verdict => verdict.map_err(Into::into).map(|()| Detail::Spot {
            from,
            stretch,
            checkpoint_minutes,
            is_assumed: declared.is_none(),
        }),
    })
}

/// The most nodes that one job of `workload` ran on at once. An interruption strikes a node, with all the pods on it.
fn most_nodes(workload: &Workload) -> u32 {
    let mut jobs: BTreeMap<_, BTreeMap<usize, Vec<Span>>> = BTreeMap::new();
    for run in workload.gpu_runs() {
        jobs.entry(run.holder.pod.job()).or_default().entry(run.home).or_default().push(run.span);
    }
    jobs.into_values().map(|nodes| most_at_once(nodes.into_values().flat_map(Spans::from_iter))).max().unwrap_or(1)
}

/// The expected time over the useful time, when random interruptions each cost a restart and the work since the last
/// checkpoint (Daly, 2006).
fn stretch(per_hour: f64, checkpoint_hours: f64) -> f64 {
    let expected = per_hour * checkpoint_hours;
    if expected > 0.0 { (per_hour * MARGIN.hours()).exp() * expected.exp_m1() / expected } else { 1.0 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rare_interruption_costs_a_restart_and_half_a_checkpoint() {
        assert!((super::stretch(0.001, 1.0) - (1.0 + 0.001 * (0.5 + 1.0 / 6.0))).abs() < 1e-6);
        assert_eq!(super::stretch(0.0, 1.0), 1.0);
    }
}

//! An exporter that breaks may send zeros, which look like a fleet at rest.

use ledger::Ledger;
use model::{Millis, Span, Time};
use rules::Holder;

use crate::suspects::{last_holdings, running};

const AT_ONCE: Millis = Millis(15 * Millis::MINUTE.0);
/// Two may well stop together.
const FEWEST_WORKLOADS: usize = 3;

/// Much of the fleet fell idle together, and still is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blackout {
    /// When. None if no GPU shows any work in the window.
    pub since: Option<Time>,
    /// The share of the held GPUs.
    pub share: f64,
}

struct Rest {
    since: Time,
    gpus: f64,
    worked_before: bool,
}

/// The blackout that goes on, if any. `known` is when one began that was seen before, perhaps before this window.
pub fn blackout(ledger: &Ledger, known: Option<Time>) -> Option<Blackout> {
    let (jobs, window) = (running(ledger), ledger.history.window);
    let gpus = |pods: &[Holder]| pods.iter().flat_map(last_holdings).map(|holding| holding.share).sum::<f64>();
    let rest = |pods: &[Holder]| {
        // A hole in the telemetry is no work, and would make all seem to fall idle as it ends.
        let last = |holder: &Holder| {
            let measured = holder.node_ledger.node.measured();
            let idle = holder.activity.idle.joined_across(|gap| measured.length_within(gap) < Millis::MINUTE);
            idle.iter().next_back().filter(|span| span.end + AT_ONCE >= window.end)
        };
        let since =
            pods.iter().map(|holder| Some(last(holder)?.start)).collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some(Rest {
            since,
            gpus: gpus(pods),
            worked_before: pods.iter().any(|holder| holder.activity.first_worked.is_some()),
        })
    };
    let rests: Vec<Rest> = jobs.iter().filter_map(|(_, pods)| rest(pods)).collect();
    let all: f64 = jobs.iter().map(|(_, pods)| gpus(pods)).sum();
    let among = |since: Option<Time>, is_in: &dyn Fn(&Rest) -> bool| {
        let (count, sum) =
            rests.iter().filter(|rest| is_in(rest)).fold((0, 0.0), |sum, rest| (sum.0 + 1, sum.1 + rest.gpus));
        (count >= FEWEST_WORKLOADS && sum > all * ledger.settings.guard.idle_share.0)
            .then(|| Blackout { since, share: sum / all })
    };
    let going_on = known.and_then(|since| among(Some(since), &|rest| rest.since <= since.max(window.start) + AT_ONCE));
    let sudden = || {
        let together = |first: &Rest| {
            among(Some(first.since), &|rest| {
                rest.worked_before && Span::starting(first.since, AT_ONCE).contains(rest.since)
            })
        };
        rests.iter().filter(|rest| rest.worked_before).find_map(together)
    };
    let devices = || ledger.history.nodes.iter().flat_map(|node| &node.devices);
    let shows_no_work = devices().flat_map(|device| device.usage.all()).all(|reading| reading.is_idle());
    going_on.or_else(sudden).or_else(|| among(None, &|_| shows_no_work))
}

//! A notebook is stopped once it has idled, and its owner starts it again. Nothing would wake a server or a job.

use model::{Millis, Span, Spans};
use rules::fit::each_reading;
use rules::{Finding, Remedy};

use crate::candidate::MARGIN;
use crate::edit::Detail;
use crate::proposer::{LONG_WEEKEND, Proposer, Verdict};
use crate::workload::{Workload, most_at_once};

/// A workload that never worked in this much of its time never worked at all.
const LEAST_SEEN: f64 = 0.9;

pub(super) fn judge(
    Proposer { pool_group, is_what_if, .. }: Proposer,
    workload: &Workload,
    finding: &Finding,
) -> Option<Verdict> {
    let Some(Remedy::Release(idle)) = &finding.remedy else { return None };
    let ran: Spans = workload.gpu_runs().map(|run| run.span).collect();
    let (life, last, pod) = (ran.hull()?, idle.iter().next_back()?, workload.latest()?.holder.pod);
    let (holders, mut worked_until) = (workload.holders(), None);
    for holder in holders.iter().filter(|holder| holder.activity.has_worked()) {
        each_reading(holder, |_, span, reading| {
            if !reading.is_idle() && !holder.activity.idle.overlaps(span) {
                worked_until = worked_until.max(Some(span.end));
            }
        });
    }
    let seen_idle: Spans = holders.iter().flat_map(|holder| holder.activity.idle.iter()).collect();
    let is_there = life.end + MARGIN >= pool_group.window.end;
    let is_idle_now = is_there && seen_idle.hull()?.end + Millis::STEP >= life.end && worked_until < Some(last.end);
    let cut_of = |stretch: Span| {
        let was_idle_before = stretch.start <= pool_group.window.start + Millis::STEP;
        let start =
            if was_idle_before { life.start } else { stretch.start + pool_group.settings.rules.idle_gpu.hours.0 };
        Span::new(start, if stretch.end + Millis::STEP >= life.end { life.end } else { stretch.end })
    };
    let for_good = |cut: Span| Ok(Detail::Stop { cut: cut.into(), comes_back: false, is_idle_now: true });
    let is_single = matches!(&*workload.subject.kind, "StatefulSet" | "Pod")
        && most_at_once(workload.gpu_runs().map(|run| run.span)) == 1;
    let declined = |reason: &str| Err(reason.into());

    Some(match worked_until {
        None if is_there && seen_idle.length().hours() >= ran.length().hours() * LEAST_SEEN => for_good(life),
        _ if pod.is_notebook() || (is_single && is_what_if) => {
            Ok(Detail::Stop { cut: idle.iter().map(cut_of).collect(), comes_back: true, is_idle_now })
        }
        _ if !is_there => declined("Its pods are gone already."),
        Some(until) if idle.iter().any(|stretch| stretch.end <= until) => {
            declined("It works again after idling, and nothing would start it once it is stopped.")
        }
        _ if !is_idle_now => declined("Telemetry does not show that it is still idle."),
        Some(until) if !pod.is_batch && !is_what_if && life.end - until < LONG_WEEKEND => declined(
            "It worked within the last three days, so it may only be resting. `--only release` prices it anyway.",
        ),
        _ => for_good(Span::new(cut_of(idle.iter().next()?).start, life.end)),
    })
}

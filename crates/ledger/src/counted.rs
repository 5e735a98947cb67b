//! The time of a pod in which its work could be counted.

use model::{Millis, Pod, Server, Span, Spans, Track};

/// A pod reports nothing while it pulls its image and loads its model, and that time is part of the price.
pub(crate) const LONGEST_START: Millis = Millis(2 * Millis::HOUR.0);

/// When `rate` was measured, and the times in which the pod is known to have done nothing that it would count.
pub(crate) fn counted(pod: &Pod, rate: &Track) -> Spans {
    let before_first = Span::new(pod.bound.start, rate.seen().hull().map_or(pod.bound.end, |seen| seen.start));
    // These have no counter until their first request.
    let lazy = pod.app_metrics.served.iter().filter(|served| matches!(served.server, Server::Tgi | Server::Sglang));
    let known = lazy
        .flat_map(|served| served.seen().intersect(&before_first.into()))
        .chain(rate.when(f64::is_finite))
        .collect::<Spans>();
    let is_start = |hole: &Span| {
        hole.length() <= LONGEST_START
            && (has_restarted(pod, *hole) || (hole.start == pod.bound.start && pod.created.is_some()))
    };
    let holes = Spans::from(pod.bound).minus(&known);
    let excused = holes.iter().filter(|hole| !known.is_empty() && (hole.length() < Millis::STEP || is_start(hole)));
    known.iter().chain(excused).collect()
}

/// Whether the pod restarted in `span`, or within a step of it.
pub(crate) fn has_restarted(pod: &Pod, span: Span) -> bool {
    pod.app_metrics.restarts.iter().any(|time| span.widened(Millis::STEP).contains(*time))
}

//! How many requests at once a replica carries. No metric says so, and it is judged from what replicas were seen to do.

use model::{Merge, Pod, Reading, Track};

use crate::Holder;
use crate::fit::step_loads;

/// With this many requests waiting on average, a replica is full.
const QUEUE: f64 = 1.0;
/// Fewer steps than this are chance.
const FEWEST_STEPS: usize = 3;
/// A limit is judged by the steps that came nearest to it: one in this many.
const NEAREST: usize = 10;

struct Sample {
    running: f64,
    is_full: bool,
    utilization: Option<f64>,
    cache: Option<f64>,
}

/// The requests that a pod was running or had in its queue. Empty if its server does not show both.
pub fn requests(pod: &Pod) -> Track {
    let served =
        pod.app_metrics.served.iter().filter(|served| !served.running.is_empty() && !served.waiting.is_empty());
    Track::merged(served.flat_map(|served| [&served.running, &served.waiting]), Merge::Sum)
}

/// The requests at which one of these like replicas is full.
///
/// If requests queued, it is what ran then. Otherwise it is the most that ran, or more if both the GPU and the KV cache
/// had room for more in proportion.
pub fn capacity(holders: &[Holder]) -> Option<f64> {
    let mut samples = Vec::new();
    for holder in holders {
        let ([served], bound) = (&holder.pod.app_metrics.served[..], holder.pod.bound) else { continue };
        let loads = step_loads(holder, Reading::utilization);
        for (span, running) in served.running.numbers(bound).filter(|(_, running)| *running > 0.0) {
            let Some(waiting) = served.waiting.mean(span) else { continue };
            let utilization = loads.get((span.start.step().0 - bound.start.step().0) as usize).copied().flatten();
            samples.push(Sample { running, is_full: waiting >= QUEUE, utilization, cache: served.cache.peak(span) });
        }
    }
    let ranked = |is_full: bool| {
        let mut running: Vec<f64> =
            samples.iter().filter(|sample| sample.is_full == is_full).map(|sample| sample.running).collect();
        running.sort_by(|a, b| b.total_cmp(a));
        Some(running).filter(|running| running.len() >= FEWEST_STEPS)
    };
    if let Some(full) = ranked(true) {
        return Some(full[full.len() / 2]);
    }
    let proven = ranked(false)?[FEWEST_STEPS - 1];
    let by_gpu = limit(&samples, |sample| sample.utilization).unwrap_or(proven);
    Some(proven.max(limit(&samples, |sample| sample.cache).map_or(by_gpu, |by_cache| by_cache.min(by_gpu))))
}

/// The requests at which `share` would reach one.
fn limit(samples: &[Sample], share: fn(&Sample) -> Option<f64>) -> Option<f64> {
    let mut known: Vec<(f64, f64)> =
        samples.iter().filter_map(|sample| Some((share(sample)?, sample.running))).collect();
    known.sort_by(|a, b| b.0.total_cmp(&a.0));
    let nearest = &known[..known.len().div_ceil(NEAREST)];
    let (shares, running) = nearest.iter().fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
    Some(running / shares).filter(|limit| limit.is_finite())
}

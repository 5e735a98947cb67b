//! The waiting that only a queue's own metrics show.

use std::collections::BTreeMap;

use model::{Name, Queue, Span, Spans, Timeline};

use crate::job::{EDGE, Job, usual_size};
use crate::jobs::Jobs;

/// For each queue that has such metrics: the GPUs that waited beyond its jobs, and whether they are worked out from a count.
///
/// A queue that no pod names has its jobs under another name. Those are then marked, so that none counts twice.
pub(crate) fn unnamed<'q>(
    declared: &'q BTreeMap<Name, Queue>,
    Jobs { all, held, without_gpus }: &mut Jobs,
    window: Span,
) -> BTreeMap<&'q Name, (Timeline<f64>, bool)> {
    let mut by_queue: BTreeMap<&Name, Vec<&Job>> = BTreeMap::new();
    all.iter().filter(|job| !job.is_in_metric).for_each(|job| by_queue.entry(&job.queue).or_default().push(job));
    let of_any = usual_size(all.iter().filter(|job| job.waited.length() > EDGE));
    let of_queue = |(name, queue): (&'q Name, &Queue)| {
        let its_jobs = || by_queue.get(name).into_iter().flatten().copied();
        if let Some(gpus) = &queue.pending_gpus {
            return Some((
                name,
                (beyond(gpus, its_jobs().map(|job| (job.waited, job.size.gpus.into())), window), false),
            ));
        }
        let count = queue.pending_jobs.as_ref().filter(|_| held.contains_key(name) || !queue.quotas.is_empty())?;
        let known = its_jobs().map(|job| job.waited).chain(without_gpus.get(name).into_iter().flatten().copied());
        let gpus = usual_size(its_jobs()).or(of_any).map_or(1, |size| size.gpus);
        Some((name, (beyond(count, known.map(|span| (span, 1.0)), window).map(|jobs| jobs * f64::from(gpus)), true)))
    };
    let unnamed: BTreeMap<_, _> = declared.iter().filter_map(of_queue).collect();
    let without_pods = unnamed.iter().filter(|(name, _)| !held.contains_key(**name));
    let levels = without_pods.flat_map(|(_, (gpus, _))| gpus.levels(window));
    let unclaimed: Spans = levels.filter(|(_, gpus)| *gpus > 0.0).map(|(span, _)| span).collect();
    for job in all.iter_mut().filter(|job| !declared.contains_key(&job.queue)) {
        job.is_in_metric |= unclaimed.length_within(job.waited) * 2 > job.waited.intersect(window).length();
    }
    unnamed
}

/// What a metric shows beyond the `known`. The two are scraped at different moments, so a short excess is none.
fn beyond(metric: &Timeline<f64>, known: impl Iterator<Item = (Span, f64)>, window: Span) -> Timeline<f64> {
    let excess = Timeline::summed(metric.levels(window).chain(known.map(|(span, amount)| (span, -amount))));
    let lasting: Spans = excess.levels(window).filter(|(_, amount)| *amount > 0.0).map(|(span, _)| span).collect();
    Timeline::summed(lasting.iter().filter(|span| span.length() > EDGE).flat_map(|span| excess.levels(span)))
}

//! The submissions that no pod came of.

use std::collections::BTreeMap;

use ledger::NONE;
use model::{Cluster, JobSize, Name, Span, Submission, Timeline};

use crate::job::{EDGE, Job, usual_size};

/// A job of unknown size may have no GPUs. It counts only if it still waits, in a queue that has any. The waits of those
/// that don't count are given apart, by queue.
pub(crate) fn unstarted<'s>(
    submissions: impl Iterator<Item = &'s Submission>,
    ran: &[Job],
    cluster: &Cluster,
    window: Span,
) -> (Vec<Job>, BTreeMap<Name, Vec<Span>>) {
    let mut by_queue: BTreeMap<Name, Vec<&Submission>> = BTreeMap::new();
    for submission in submissions.filter(|submission| submission.size.is_some() || submission.queue.is_some()) {
        by_queue.entry(submission.queue.clone().unwrap_or_else(|| NONE.into())).or_default().push(submission);
    }
    let (now, mut jobs, mut without_gpus) = (window.end - EDGE, Vec::new(), BTreeMap::<Name, Vec<Span>>::new());
    for (name, submissions) in by_queue {
        let (queue, current) =
            (cluster.queueing.queues.get(&name), || submissions.iter().filter(|one| one.waited.end >= now));
        let known: f64 = current().filter_map(|one| one.size).map(|size| f64::from(size.gpus)).sum();
        let unknown = current().filter(|one| one.size.is_none()).count();
        let latest = |metric: &Option<Timeline<f64>>| metric.as_ref()?.at(now).copied();
        let pending = queue.and_then(|queue| latest(&queue.pending_gpus));
        let guess = match pending {
            Some(pending) => Some(JobSize::of(((pending - known) / unknown.max(1) as f64).round() as u32, 1)),
            // Somebody else has suspended them.
            None if queue.and_then(|queue| latest(&queue.pending_jobs)) == Some(0.0) => None,
            None => usual_size(ran.iter().filter(|job| job.queue == name))
                .or(queue.filter(|queue| !queue.quotas.is_empty()).map(|_| JobSize::of(1, 1))),
        };
        for submission in &submissions {
            let goes_on = submission.waited.end >= now;
            let Some(size) = submission.size.or(guess.filter(|_| goes_on)).filter(|size| size.gpus > 0) else {
                without_gpus.entry(name.clone()).or_default().push(submission.waited);
                continue;
            };
            let is_size_guessed = submission.size.is_none() && (pending.is_none() || unknown > 1);
            jobs.push(Job {
                workload: submission.job.clone(),
                queue: name.clone(),
                waited: Span::new(submission.waited.start, if goes_on { window.end } else { submission.waited.end }),
                is_timed: true,
                ran: None,
                was_running: false,
                goes_on,
                size,
                is_size_guessed,
                model: None,
                priority: submission.priority,
                checkpoint: None,
                never_fits: false,
                is_in_metric: is_size_guessed && pending.is_some(),
            });
        }
    }
    (jobs, without_gpus)
}

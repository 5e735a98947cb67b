//! A cluster's pods and submissions, as jobs that waited and ran.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use ledger::NONE;
use model::{Cluster, Millis, Name, Pod, QueueSystem, Span, Spans, Submission, Time, Timeline, Workload};
use platform::queues::{queue_of, submission_of};

use crate::nodes::NodeClass;

/// Its owner says with this how much work a restart loses.
const CHECKPOINTS: &str = "gpuspend_io_checkpoint_minutes";
/// What is seen this near an edge of the window may reach beyond it.
pub(crate) const EDGE: Millis = Millis(2 * Millis::MINUTE.0);

/// Some pods that are admitted together.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its name.
    pub workload: Workload,
    /// Its queue's.
    pub queue: Name,
    /// From its submission until its first pod was bound, or it was last seen waiting.
    pub waited: Span,
    /// Whether its submission was seen. If not, its wait is unknown.
    pub is_timed: bool,
    /// For how long it ran in the window. None if it never started.
    pub ran: Option<Millis>,
    /// Whether it ran as the window began.
    pub was_running: bool,
    /// Whether it ran or waited as the window ended.
    pub goes_on: bool,
    /// Its pods, and the GPUs of each.
    pub size: (u32, u32),
    /// Whether that is only a guess.
    pub is_size_guessed: bool,
    /// The model of GPU that it ran on.
    pub model: Option<Name>,
    /// Higher goes first.
    pub priority: i32,
    /// The most work that a restart loses, if its owner says.
    pub checkpoint: Option<Millis>,
    /// Whether no node or no quota could ever take it.
    pub never_fits: bool,
}

impl Job {
    /// All its GPUs.
    pub fn gpus(&self) -> u32 {
        self.size.0.saturating_mul(self.size.1)
    }

    /// Whether its wait counts toward its queue's.
    pub fn has_wait(&self) -> bool {
        self.is_timed && !self.never_fits && !self.was_running
    }
}

/// By queue: the GPUs that its pods held, and when.
type Held = BTreeMap<Name, Vec<(Span, f64)>>;
/// A job's submission, and its pods, each with its model of GPU.
type Run<'a> = (Option<&'a Submission>, Vec<(&'a Pod, &'a Name)>);

/// Each job that ran or waited, in the order of submission.
pub(crate) fn jobs(cluster: &Cluster, classes: &[NodeClass], window: Span) -> (Vec<Job>, Held) {
    let mut runs: BTreeMap<_, Run> = BTreeMap::new();
    for node in classes.iter().flat_map(|class| &class.nodes).map(|node_ledger| node_ledger.node) {
        for pod in node.pods.iter().filter(|pod| !pod.holdings.is_empty()) {
            let (submission, is_gang) =
                (submission_of(cluster, pod), pod.is_batch || &*pod.workload.kind == "RayCluster");
            // A pod's own wait for a node is part of its job's.
            let of_job = submission.filter(|submission| !is_gang || !submission.job.is_bare_pod());
            let (name, apart) = if is_gang { (pod.job(), None) } else { (&pod.name, Some(pod.bound.start)) };
            let run = runs.entry((&pod.workload, name, apart, of_job.map(|submission| submission.waited))).or_default();
            run.0 = run.0.into_iter().chain(submission).min_by_key(|submission| submission.waited.start);
            run.1.push((pod, &node.machine.gpu.name));
        }
    }
    let (mut jobs, mut held, mut matched) = (Vec::new(), Held::new(), BTreeSet::new());
    for ((_, name, ..), (submission, pods)) in runs {
        let job = run(name, submission, &pods, cluster, window);
        let holdings = pods.iter().flat_map(|(pod, _)| &pod.holdings).map(|holding| (holding.span, holding.share));
        held.entry(job.queue.clone()).or_default().extend(holdings);
        let own = pods
            .iter()
            .flat_map(|(pod, _)| cluster.queueing.submissions.get(&(pod.workload.namespace.clone(), pod.name.clone())));
        matched.extend(submission.into_iter().chain(own.flatten()).map(ptr::from_ref));
        jobs.push(job);
    }
    let all = cluster.queueing.submissions.values().flatten();
    let unmatched =
        all.filter(|submission| !matched.contains(&ptr::from_ref(*submission)) && submission.waited.overlaps(window));
    let waiting = waiting(unmatched, &jobs, cluster, window);
    jobs.extend(waiting);
    jobs.sort_by_key(|job| job.waited.start);
    (jobs, held)
}

fn run(name: &Name, submission: Option<&Submission>, pods: &[(&Pod, &Name)], cluster: &Cluster, window: Span) -> Job {
    let (first, model) = pods.iter().copied().min_by_key(|(pod, _)| pod.bound.start).unwrap_or(pods[0]);
    let ran: Spans = pods.iter().map(|(pod, _)| pod.bound).collect();
    let most = |amounts: Timeline<f64>| amounts.values().copied().fold(1.0, f64::max).ceil() as u32;
    let gpus_of = |pod: &Pod| most(Timeline::summed(pod.holdings.iter().map(|holding| (holding.span, holding.share))));
    let at_once = most(Timeline::summed(pods.iter().map(|(pod, _)| (pod.bound, 1.0))));
    let (queue, start) = (queue_of(cluster, first), first.bound.start);
    let submitted = submission.map(|submission| submission.waited.start).into_iter().chain(first.created).min();
    // Kueue and Slurm hold a job back before it has a pod, so the age of that says nothing.
    let system =
        queue.as_ref().map(|name| cluster.queueing.queues.get(name).map_or(QueueSystem::Kueue, |queue| queue.system));
    let is_held_unseen =
        first.is_batch && matches!(system, Some(QueueSystem::Kueue | QueueSystem::Slurm | QueueSystem::ResourceQuota));
    let is_of_job = submission.is_some_and(|submission| !submission.job.is_bare_pod());
    let minutes =
        first.annotation(CHECKPOINTS).and_then(|minutes| minutes.parse::<f64>().ok()).filter(|minutes| *minutes >= 1.0);
    Job {
        workload: Workload { name: name.clone(), ..first.workload.clone() },
        queue: queue.unwrap_or_else(|| NONE.into()),
        waited: Span::new(submitted.unwrap_or(start).min(start), start),
        is_timed: submitted.is_some() && (is_of_job || !is_held_unseen),
        ran: Some(ran.length()),
        was_running: start <= window.start && submitted.is_none_or(|submitted| submitted < window.start - EDGE),
        goes_on: pods.iter().any(|(pod, _)| pod.bound.end + EDGE >= window.end),
        size: (at_once, pods.iter().map(|(pod, _)| gpus_of(pod)).max().unwrap_or(1)),
        is_size_guessed: false,
        model: Some(model.clone()),
        priority: submission.map_or(0, |submission| submission.priority),
        checkpoint: minutes.map(|minutes| Millis::from_hours(minutes.min(1e6) / 60.0)),
        never_fits: false,
    }
}

/// A job of unknown size may have no GPUs. It counts only if it still waits, in a queue that has any.
fn waiting<'s>(
    unmatched: impl Iterator<Item = &'s Submission>,
    ran: &[Job],
    cluster: &Cluster,
    window: Span,
) -> Vec<Job> {
    let mut by_queue: BTreeMap<Name, Vec<&Submission>> = BTreeMap::new();
    for submission in unmatched.filter(|submission| submission.size.is_some() || submission.queue.is_some()) {
        by_queue.entry(submission.queue.clone().unwrap_or_else(|| NONE.into())).or_default().push(submission);
    }
    let (now, mut jobs): (Time, _) = (window.end - EDGE, Vec::new());
    for (name, submissions) in by_queue {
        let (queue, current) =
            (cluster.queueing.queues.get(&name), || submissions.iter().filter(|one| one.waited.end >= now));
        let known: f64 =
            current().filter_map(|one| one.size).map(|(pods, gpus)| f64::from(pods) * f64::from(gpus)).sum();
        let unknown = current().filter(|one| one.size.is_none()).count() as f64;
        let guess = match queue.and_then(|queue| queue.pending_gpus.as_ref()?.at(now)) {
            Some(pending) => {
                Some(((pending - known) / unknown).round() as u32).filter(|gpus| *gpus > 0).map(|gpus| (gpus, 1))
            }
            None => usual_size(ran, &name).or(queue.filter(|queue| !queue.quotas.is_empty()).map(|_| (1, 1))),
        };
        jobs.extend(submissions.iter().filter_map(|submission| {
            let goes_on = submission.waited.end >= now;
            Some(Job {
                workload: submission.job.clone(),
                queue: name.clone(),
                waited: Span::new(submission.waited.start, if goes_on { window.end } else { submission.waited.end }),
                is_timed: true,
                ran: None,
                was_running: false,
                goes_on,
                size: submission.size.or(guess.filter(|_| goes_on)).filter(|(pods, _)| *pods > 0)?,
                is_size_guessed: submission.size.is_none(),
                model: None,
                priority: submission.priority,
                checkpoint: None,
                never_fits: false,
            })
        }));
    }
    jobs
}

/// The size of the median job of a queue.
pub(crate) fn usual_size(jobs: &[Job], queue: &Name) -> Option<(u32, u32)> {
    let mut sizes: Vec<_> = jobs.iter().filter(|job| job.queue == *queue).map(|job| (job.gpus(), job.size)).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).map(|(_, size)| *size)
}

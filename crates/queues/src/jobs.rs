//! A cluster's pods and submissions, as jobs that waited and ran.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use ledger::NONE;
use model::{Cluster, JobSize, Millis, Name, Pod, QueueSystem, Span, Spans, Submission, Timeline, Workload};
use platform::queues::{queue_of, submission_of};

use crate::job::{EDGE, Job};
use crate::nodes::NodeClass;
use crate::unstarted::unstarted;

/// Its owner says with this how much work a restart loses.
const CHECKPOINTS: &str = "gpuspend_io_checkpoint_minutes";

/// All the jobs of a cluster.
pub(crate) struct Jobs {
    /// In the order of their submission.
    pub all: Vec<Job>,
    /// By queue: the GPUs that its pods held, and when.
    pub held: BTreeMap<Name, Vec<(Span, f64)>>,
    /// By queue: the waits of the jobs that were not seen to want GPUs.
    pub without_gpus: BTreeMap<Name, Vec<Span>>,
}

/// A job's submission, and its pods, each with its model of GPU.
type Run<'a> = (Option<&'a Submission>, Vec<(&'a Pod, &'a Name)>);

pub(crate) fn jobs(cluster: &Cluster, classes: &[NodeClass], window: Span) -> Jobs {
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
    let (mut all, mut held, mut matched) = (Vec::new(), BTreeMap::<Name, Vec<_>>::new(), BTreeSet::new());
    let mut ran_under: BTreeMap<_, (&Submission, usize, Vec<Span>)> = BTreeMap::new();
    for ((_, name, ..), (submission, pods)) in runs {
        let job = run(name, submission, &pods, cluster, window);
        let holdings = pods.iter().flat_map(|(pod, _)| &pod.holdings).map(|holding| (holding.span, holding.share));
        held.entry(job.queue.clone()).or_default().extend(holdings);
        let own = pods
            .iter()
            .flat_map(|(pod, _)| cluster.queueing.submissions.get(&(pod.workload.namespace.clone(), pod.name.clone())));
        matched.extend(submission.into_iter().chain(own.flatten()).map(ptr::from_ref));
        if let Some(submission) = submission {
            let (.., spans) = ran_under.entry(ptr::from_ref(submission)).or_insert((submission, all.len(), Vec::new()));
            spans.extend(pods.iter().map(|(pod, _)| pod.bound));
        }
        all.push(job);
    }
    let mut requeued = Vec::new();
    for (submission, place, spans) in ran_under.into_values() {
        let (ran, job) = (Spans::from_iter(spans), &all[place]);
        let waits = Spans::from(submission.waited).minus(&ran).lasting(Millis::STEP);
        requeued.extend(waits.iter().filter(|waited| waited.start > job.waited.end).map(|waited| Submission {
            queue: Some(job.queue.clone()),
            waited,
            size: submission.size.or(Some(job.size)),
            ..submission.clone()
        }));
    }
    let unmatched =
        cluster.queueing.submissions.values().flatten().filter(|one| !matched.contains(&ptr::from_ref(*one)));
    let (waiting, without_gpus) =
        unstarted(unmatched.chain(&requeued).filter(|one| one.waited.overlaps(window)), &all, cluster, window);
    all.extend(waiting);
    all.sort_by_key(|job| job.waited.start);
    Jobs { all, held, without_gpus }
}

fn run(name: &Name, submission: Option<&Submission>, pods: &[(&Pod, &Name)], cluster: &Cluster, window: Span) -> Job {
    let (first, model) = pods.iter().copied().min_by_key(|(pod, _)| pod.bound.start).unwrap_or(pods[0]);
    let ran: Spans = pods.iter().map(|(pod, _)| pod.bound).collect();
    let most = |amounts: Timeline<f64>| amounts.values().copied().fold(1.0, f64::max).ceil() as u32;
    let gpus_of = |pod: &Pod| most(Timeline::summed(pod.holdings.iter().map(|holding| (holding.span, holding.share))));
    let gpus = most(Timeline::summed(pods.iter().map(|(pod, _)| (pod.bound, gpus_of(pod).into()))));
    let (queue, start) = (queue_of(cluster, first), first.bound.start);
    // A pod that takes another's place, or joins a job that runs, has not waited since that job's submission.
    let is_later = |submission: &Submission| match submission.admitted {
        Some(admitted) => first.created.unwrap_or(start) > admitted + Millis::HOUR,
        None => submission.waited.is_empty() && submission.waited.start < window.start - Millis::DAY,
    };
    let (priority, is_later) =
        (submission.map_or(0, |submission| submission.priority), submission.is_some_and(is_later));
    let submitted = submission
        .filter(|_| !is_later)
        .map(|submission| submission.waited.start)
        .into_iter()
        .chain(first.created)
        .min();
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
        size: JobSize { gpus, each: pods.iter().map(|(pod, _)| gpus_of(pod)).max().unwrap_or(1) },
        is_size_guessed: false,
        model: Some(model.clone()),
        priority,
        checkpoint: minutes.map(|minutes| Millis::from_hours(minutes.min(1e6) / 60.0)),
        never_fits: false,
        is_in_metric: false,
    }
}

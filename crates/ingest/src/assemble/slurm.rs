//! A worker of Slurm holds all its GPUs, with a job or without. Where telemetry names the jobs, they hold the GPUs
//! in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{
    DeviceKind, Holding, Meta, Millis, Name, Node, Outcome, Pod, Queueing, Span, Spans, Submission, Time, Timeline,
    Unknown, Workload,
};
use platform::queues::PARTITION_LABEL;

use super::node_pods::NO_APP_METRICS;
use crate::state::{Fact, Kind, Object, ObjectKey, SlurmJob, State};
use crate::telemetry::{JOB_LABEL, Telemetry};

const KIND: &str = "SlurmJob";
/// Telemetry is kept by the step, so the edges of a hole are known to a step each.
const SHORTEST_HOLE: Millis = Millis(2 * Millis::STEP.0);

/// By the UUID of a GPU, and then by the ID of a job: when that ran there.
pub(super) struct SlurmJobs(BTreeMap<Name, BTreeMap<Name, Vec<Span>>>);

impl SlurmJobs {
    pub fn of(telemetry: &[Telemetry]) -> Self {
        let mut jobs: BTreeMap<Name, BTreeMap<Name, Vec<Span>>> = BTreeMap::new();
        for series in telemetry.iter().filter(|series| series.instance.is_none()) {
            if let Some(id) = series.extras.get(JOB_LABEL) {
                jobs.entry(series.gpu.clone()).or_default().entry(id.clone()).or_default().extend(series.measured());
            }
        }
        Self(jobs)
    }

    /// Gives the workers' GPUs to their jobs, and adds the submissions of those to `queueing`.
    pub fn take_over(&self, nodes: &mut [Node], state: &State, queueing: &mut Queueing) {
        let mut workers = BTreeSet::new();
        for node in nodes.iter_mut().filter(|_| !self.0.is_empty()) {
            let held = self.holdings(node);
            workers.extend(held.keys().map(|(worker, _)| node.pods[*worker].workload.clone()));
            let jobs: Vec<Pod> =
                held.into_iter().map(|((worker, id), holdings)| job(&node.pods[worker], id, holdings, state)).collect();
            node.pods.extend(jobs);
        }
        // A worker that had no job in the window is known by its workload.
        for node in nodes.iter_mut().filter(|node| node.pods.iter().any(|pod| workers.contains(&pod.workload))) {
            let jobs = node.pods.iter().filter(|pod| pod.is_of_slurm).flat_map(|job| &job.holdings);
            // Where telemetry can't say that no job ran, the worker still pays.
            let known = node.measured().union(&jobs.map(|holding| holding.span).collect());
            let unknown = Spans::from(node.life).minus(&known).lasting(SHORTEST_HOLE);
            for worker in node.pods.iter_mut().filter(|pod| workers.contains(&pod.workload)) {
                let kept = |holding: &Holding| {
                    Vec::from_iter(unknown.within(holding.span).map(|span| Holding { span, ..holding.clone() }))
                };
                (worker.holdings, worker.is_of_slurm) = (worker.holdings.iter().flat_map(kept).collect(), true);
            }
        }
        let Some(Workload { namespace, .. }) = workers.first() else { return };
        for (ObjectKey { name: id, .. }, object) in state.of_kind(Kind::SLURM_JOB) {
            let Some(submission) = submission(namespace, id, object) else { continue };
            for namespace in workers.iter().map(|worker| &worker.namespace).collect::<BTreeSet<_>>() {
                queueing.submissions.insert((namespace.clone(), submission.job.name.clone()), vec![submission.clone()]);
            }
        }
    }

    /// By the place of the worker among the node's pods, and the job's ID. Jobs that are on one GPU share it evenly.
    fn holdings(&self, node: &Node) -> BTreeMap<(usize, &Name), Vec<Holding>> {
        let mut held: BTreeMap<_, Vec<Holding>> = BTreeMap::new();
        for (device, jobs) in
            node.devices.iter().enumerate().filter_map(|(place, device)| Some((place, self.0.get(&device.gpu)?)))
        {
            // A job that is seen on both sides of a hole in the telemetry ran through it.
            let measured: Spans = node.devices[device].usage.stretches().collect();
            let is_hole = |gap: Span| measured.length_within(gap) < SHORTEST_HOLE;
            let jobs: Vec<(&Name, Spans)> = jobs
                .iter()
                .map(|(id, spans)| (id, Spans::from_iter(spans.iter().copied()).joined_across(is_hole)))
                .collect();
            let at_once = Timeline::summed(jobs.iter().flat_map(|(_, spans)| spans.iter()).map(|span| (span, 1.0)));
            let on = |place: Option<usize>| {
                let of_pod = move |pod: &Pod| {
                    pod.holdings.iter().filter(|holding| holding.device == place).map(|holding| holding.span).collect()
                };
                node.pods.iter().map(of_pod).enumerate().filter(|(_, spans): &(usize, Spans)| !spans.is_empty())
            };
            let mut taken = Spans::default();
            for (worker, spans) in on(Some(device)).chain(on(None)) {
                let spans = spans.minus(&taken);
                for (id, span) in jobs.iter().flat_map(|(id, ran)| ran.iter().map(move |span| (*id, span))) {
                    let parts = spans.within(span).flat_map(|span| at_once.levels(span));
                    let holding = |(span, jobs): (Span, f64)| Holding {
                        span,
                        device_kind: DeviceKind::Whole,
                        share: 1.0 / jobs,
                        device: Some(device),
                        own_use: None,
                    };
                    parts.map(holding).for_each(|holding| held.entry((worker, id)).or_default().push(holding));
                }
                taken = taken.union(&spans);
            }
        }
        held
    }
}

fn sightings(object: &Object) -> impl Iterator<Item = (&SlurmJob, Spans)> {
    object
        .facts()
        .filter_map(|(fact, values)| if let Fact::SlurmJob(job) = fact { Some((&**job, values.seen())) } else { None })
}

/// A job's name is not unique, so its ID follows.
fn workload(namespace: &Name, id: &Name, about: Option<&SlurmJob>) -> Workload {
    let name = format!("{}-{id}", about.and_then(|job| job.name.as_deref()).unwrap_or("job"));
    Workload { namespace: namespace.clone(), name: name.into(), kind: KIND.into() }
}

fn job(worker: &Pod, id: &Name, holdings: Vec<Holding>, state: &State) -> Pod {
    let all: Vec<&SlurmJob> = state
        .get(Kind::SLURM_JOB, &ObjectKey::global(id))
        .into_iter()
        .flat_map(sightings)
        .map(|(job, _)| job)
        .collect();
    // A job that waits may list several partitions.
    let about = all.iter().find(|job| &*job.state != "PENDING").or(all.first()).copied();
    let workload = workload(&worker.workload.namespace, id, about);
    let bound = holdings.iter().map(|holding| holding.span).reduce(Span::hull).unwrap_or_default();
    let own = about.into_iter().flat_map(|job| [("user", &job.user), (PARTITION_LABEL, &job.partition)]);
    let mut meta = Meta::default();
    meta.labels.set(bound.start, own.filter_map(|(key, value)| Some((key.into(), value.clone()?))).collect());
    Pod {
        name: workload.name.clone(),
        workload,
        parent: None,
        is_batch: true,
        bound,
        created: None,
        ready: None,
        outcome: if all.iter().any(|job| &*job.state == "FAILED") { Outcome::Failed } else { Outcome::Unfinished },
        requests: Default::default(),
        sidecars: Box::default(),
        meta: [Arc::new(meta)].into_iter().chain(worker.meta.iter().cloned()).collect(),
        holdings: holdings.into(),
        is_of_slurm: true,
        app_metrics: NO_APP_METRICS.clone(),
        unknown: Unknown { devices: false, ..worker.unknown },
        ..worker.clone()
    }
}

/// A job that is held waits only from its release.
fn submission(namespace: &Name, id: &Name, object: &Object) -> Option<Submission> {
    let all = || sightings(object).filter_map(|(job, seen)| Some((job, seen.hull()?)));
    let (about, first) = all().filter(|(job, _)| !job.is_held).min_by_key(|(_, seen)| seen.start)?;
    let time = |seconds: Option<u32>| seconds.map(|seconds| Time(i64::from(seconds) * 1000));
    let released = all().filter(|(job, _)| job.is_held).map(|(_, seen)| seen.end).max();
    let submitted = released.or(time(about.submitted)).map_or(first.start, |time| time.min(first.start));
    let pending = all().filter(|(job, _)| &*job.state == "PENDING" && !job.is_held).map(|(_, seen)| seen.end).max();
    Some(Submission {
        job: workload(namespace, id, Some(about)),
        queue: about.partition.clone(),
        waited: Span::new(submitted, pending.unwrap_or(submitted)),
        admitted: all().filter(|(job, _)| &*job.state != "PENDING").find_map(|(job, _)| time(job.started)),
        size: None,
        priority: 0,
    })
}

//! A worker of Slurm holds all its GPUs, with a job or without. Where telemetry names the jobs, they hold the GPUs
//! in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{
    DeviceKind, Holding, Meta, Name, Node, Outcome, Pod, Queueing, Span, Spans, Submission, Time, Timeline, Unknown,
    Workload,
};
use platform::queues::PARTITION_LABEL;

use super::node_pods::NO_APP_METRICS;
use crate::state::{Fact, Kind, Object, ObjectKey, SlurmJob, State};
use crate::telemetry::{JOB_LABEL, Telemetry};

const KIND: &str = "SlurmJob";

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
        for pod in nodes.iter_mut().flat_map(|node| &mut node.pods).filter(|pod| workers.contains(&pod.workload)) {
            (pod.holdings, pod.is_of_slurm) = (Box::default(), true);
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
            let jobs: Vec<(&Name, Spans)> =
                jobs.iter().map(|(id, spans)| (id, spans.iter().copied().collect())).collect();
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

fn submission(namespace: &Name, id: &Name, object: &Object) -> Option<Submission> {
    let (about, first) =
        sightings(object).filter_map(|(job, seen)| Some((job, seen.hull()?.start))).min_by_key(|(_, first)| *first)?;
    let submitted = about.submitted.map_or(first, |seconds| Time(i64::from(seconds) * 1000).min(first));
    let pending = sightings(object).filter(|(job, _)| &*job.state == "PENDING").filter_map(|(_, seen)| seen.hull());
    Some(Submission {
        job: workload(namespace, id, Some(about)),
        queue: about.partition.clone(),
        waited: Span::new(submitted, pending.map(|seen| seen.end).max().unwrap_or(submitted)),
        size: None,
        priority: 0,
    })
}

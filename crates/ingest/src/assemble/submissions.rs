//! The jobs that were seen before they had pods on nodes: Workloads, suspended Jobs and unbound pods.

use std::collections::{BTreeMap, BTreeSet};

use model::{JobSize, Millis, Name, QueueSystem, Queueing, Span, Spans, Submission, Time, Workload};
use objects::{Container, QueuedWorkload, Snapshot};
use platform::kueue::counts_gpus;
use platform::queues::{LOCAL_QUEUE_LABELS, queue_among};

use crate::state::{Fact, Kind, Object, ObjectKey, State};

/// Two sightings of one name that are nearer than this are of one job.
const SAME_JOB: Millis = Millis::STEP;

/// The GPUs that a Workload asks for, if any.
pub fn gpu_pods(workload: &QueuedWorkload) -> Option<JobSize> {
    let sets = workload.spec.pod_sets.iter().map(|set| {
        let requests = set.template.spec.containers.iter().flat_map(Container::requests);
        let each: f64 = requests.filter(|(name, _)| counts_gpus(name)).map(|(_, gpus)| gpus).sum();
        JobSize::of(set.count.unwrap_or(1), each as u32)
    });
    sets.filter(|size| size.gpus > 0).reduce(JobSize::with)
}

/// When a Workload was last known to be as it is. One from the history store may be gone since.
pub(super) fn known_until(snapshot: &Snapshot, window: Span) -> impl Fn(&QueuedWorkload) -> Time {
    let listed = snapshot
        .nodes
        .iter()
        .map(|node| &node.metadata)
        .chain(snapshot.queued.iter().map(|workload| &workload.metadata));
    let latest = listed.filter_map(|metadata| metadata.last_seen).max();
    move |workload| {
        workload.metadata.last_seen.filter(|seen| Some(*seen) < latest).map_or(window.end, |seen| seen.min(window.end))
    }
}

/// Adds them to `queueing`. Of a job that several sources show, the first says most.
pub(super) fn add(
    queueing: &mut Queueing,
    state: &State,
    snapshot: Option<&Snapshot>,
    unbound: Vec<Submission>,
    window: Span,
) {
    let listed = snapshot.into_iter().flat_map(|snapshot| {
        let (known_until, queueing) = (known_until(snapshot, window), &*queueing);
        snapshot.queued.iter().filter_map(move |workload| of_workload(workload, known_until(workload), queueing))
    });
    let with_queue = |mut pod: Submission| {
        let object_key = ObjectKey { namespace: pod.job.namespace.clone(), name: pod.job.name.clone() };
        let of_namespace =
            queueing.queues.get(&pod.job.namespace).filter(|queue| queue.system == QueueSystem::ResourceQuota);
        pod.queue = state.pod(&object_key).and_then(|object| queue_by_labels(&object_key, object, queueing));
        pod.queue = pod.queue.or(of_namespace.map(|_| object_key.namespace));
        pod
    };
    // The Job of a Workload that is not active is suspended too, and waits for nothing.
    let inactive =
        snapshot.iter().flat_map(|snapshot| &snapshot.queued).filter(|workload| workload.spec.active == Some(false));
    let paused: BTreeSet<_> = inactive
        .filter_map(|workload| Some((&workload.metadata.namespace, &workload.metadata.owner()?.name)))
        .collect();
    let unpaused =
        jobs(state, queueing).into_iter().filter(|one| !paused.contains(&(&one.job.namespace, &one.job.name)));
    let all: Vec<Submission> = listed.chain(unpaused).chain(unbound.into_iter().map(with_queue)).collect();
    let mut by_name: BTreeMap<(Name, Name), Vec<Submission>> = BTreeMap::new();
    for submission in all.into_iter().filter(|submission| submission.waited.start < window.end) {
        let named = by_name.entry((submission.job.namespace.clone(), submission.job.name.clone())).or_default();
        match named.iter_mut().find(|known| known.waited.distance(submission.waited) < SAME_JOB) {
            Some(known) => known.waited = known.waited.hull(submission.waited),
            None => named.push(submission),
        }
    }
    by_name.values_mut().for_each(|named| named.sort_by_key(|submission| submission.waited));
    queueing.submissions = by_name;
}

fn of_workload(workload: &QueuedWorkload, known_until: Time, queueing: &Queueing) -> Option<Submission> {
    let (metadata, submitted) = (&workload.metadata, workload.metadata.creation_timestamp?.0);
    let (kind, name) =
        metadata.owner().map_or(("Workload".into(), &metadata.name), |owner| (owner.kind.clone(), &owner.name));
    let by_name = || {
        queue_among(queueing, &metadata.namespace, |key| {
            (key == LOCAL_QUEUE_LABELS[0]).then_some(&workload.spec.queue_name)
        })
    };
    let end = match workload.is_pending() {
        true => known_until,
        // It may have lost its quota since, and then the time of its admission is not known.
        false if workload.spec.active == Some(false) => submitted,
        false => workload.pending_since()?.min(known_until),
    };
    Some(Submission {
        job: Workload { namespace: metadata.namespace.clone(), name: name.clone(), kind },
        queue: workload.status.admission.as_ref().map(|admission| admission.cluster_queue.clone()).or_else(by_name),
        waited: Span::new(submitted, end.max(submitted)),
        admitted: workload.status.admission.as_ref().map(|_| end),
        size: Some(gpu_pods(workload).unwrap_or_default()),
        priority: workload.spec.priority,
    })
}

/// Where no Job's label is exported, any that was suspended is taken to be Kueue's.
fn jobs(state: &State, queueing: &Queueing) -> Vec<Submission> {
    let all = || state.of_kind(Kind::Owner("Job"));
    let has_labels = all().any(|(object_key, job)| queue_by_labels(object_key, job, queueing).is_some());
    let mut submissions = Vec::new();
    for (object_key, job) in all() {
        let values = |wanted: Fact| job.facts().filter(move |(fact, _)| **fact == wanted).map(|(_, values)| values);
        let (labelled, suspended): (_, Spans) = (
            queue_by_labels(object_key, job, queueing),
            values(Fact::Suspended).flat_map(|values| values.set()).collect(),
        );
        if has_labels && labelled.is_none() {
            continue;
        }
        let by_namespace =
            || queueing.cluster_queue(&object_key.namespace, "").filter(|_| !suspended.is_empty()).cloned();
        let queue = labelled.or_else(by_namespace);
        let mut made: Vec<_> = values(Fact::Created)
            .flat_map(|values| values.iter())
            .map(|(seen, at)| (seen, Time((at * 1000.0) as i64)))
            .collect();
        if made.is_empty() {
            made.extend(suspended.hull().map(|seen| (seen, seen.start)));
        }
        submissions.extend(made.into_iter().map(|(seen, submitted)| Submission {
            job: Workload {
                namespace: object_key.namespace.clone(),
                name: object_key.name.clone(),
                kind: "Job".into(),
            },
            queue: queue.clone(),
            waited: Span::new(
                submitted,
                suspended.within(seen).last().map_or(submitted, |last| last.end.max(submitted)),
            ),
            admitted: suspended.within(seen).last().map(|last| last.end),
            size: None,
            priority: 0,
        }));
    }
    submissions
}

fn queue_by_labels(object_key: &ObjectKey, object: &Object, queueing: &Queueing) -> Option<Name> {
    let label = |key: &str| {
        object.facts().find_map(|(fact, _)| if let Fact::Labels(labels) = fact { labels.get(key) } else { None })
    };
    queue_among(queueing, &object_key.namespace, label)
}

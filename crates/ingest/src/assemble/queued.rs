//! The jobs that waited in Kueue. They are suspended and have no pods, and they take whatever GPUs are freed.
//!
//! Three sources may show the same jobs. The metric of pending resources has them all, with their size. Without it the
//! objects give those that still wait, and the metric that only counts jobs gives the rest. With none of
//! those, the metrics of suspended Jobs serve.

use model::{Name, Queueing, Resources, Span, Spans, Time, Waiting};
use objects::{Container, Snapshot};
use platform::Resource;
use platform::kueue::is_held_in_queue;

use super::submissions::known_until;
use super::waiting::LONG_WAIT;
use crate::state::{Fact, Kind, Object, State, Values};

pub(super) fn waiting(state: &State, snapshot: Option<&Snapshot>, queueing: &Queueing, window: Span) -> Vec<Waiting> {
    let series = |is_wanted: fn(&Fact) -> bool| -> Vec<(&Name, &Values)> {
        let of_queue = |(key, queue)| Object::facts(queue).map(move |(fact, values)| (key, fact, values));
        let facts = state.of_kind(Kind::QUEUE).flat_map(of_queue);
        facts.filter(|(_, fact, _)| is_wanted(fact)).map(|(key, _, values)| (&key.name, values)).collect()
    };
    let by_queue = |series: &[(&Name, &Values)], gpu_count, within: &Spans| -> Vec<Waiting> {
        let of_queue = |its: &[(&Name, &Values)]| {
            let queue = its[0].0.clone();
            counted(its, &[], gpu_count, within)
                .into_iter()
                .map(move |run| Waiting { queue: Some(queue.clone()), ..run })
        };
        series.chunk_by(|a, b| a.0 == b.0).flat_map(of_queue).collect()
    };
    let sized: Spans = series(|fact| matches!(fact, Fact::PendingResource(_)))
        .into_iter()
        .flat_map(|(_, values)| values.spans())
        .collect();
    let gpus = series(|fact| matches!(fact, Fact::PendingResource(name) if is_device(name)));
    let mut waiting = by_queue(&gpus, Some(1), &window.into());

    let listed = snapshot.map(|snapshot| listed(snapshot, queueing, window)).unwrap_or_default();
    for pods in listed.iter().flatten().filter(|pods| pods.gpu_count != Some(0)) {
        let spans = Spans::from(pods.span).minus(&sized).lasting(LONG_WAIT);
        waiting.extend(spans.iter().map(|span| Waiting { span, ..pods.clone() }));
    }
    let known: Vec<Span> = listed.iter().filter_map(|job| Some(job.first()?.span)).collect();
    let (jobs, rest) = (series(|fact| matches!(fact, Fact::PendingJobs(_))), Spans::from(window).minus(&sized));
    waiting.extend(if known.is_empty() { by_queue(&jobs, None, &rest) } else { counted(&jobs, &known, None, &rest) });
    if sized.is_empty() && jobs.is_empty() && listed.is_empty() {
        let suspended = queueing.submissions.values().flatten().filter(|job| job.size.is_none() && job.queue.is_some());
        let all = suspended.map(|job| Waiting { queue: job.queue.clone(), ..one_job(job.waited.intersect(window)) });
        waiting.extend(all.filter(|job| job.span.length() >= LONG_WAIT));
    }
    waiting
}

/// Of unknown size and queue.
fn one_job(span: Span) -> Waiting {
    Waiting { span, pods: 1, gpu_count: None, requests: Resources::default(), is_queued: true, queue: None }
}

/// The sum of `series`, less one for each wait that is `known`, as so many pods of `gpu_count` each. Short waits are left out.
fn counted(series: &[(&Name, &Values)], known: &[Span], gpu_count: Option<u32>, within: &Spans) -> Vec<Waiting> {
    let long_waits =
        series.iter().flat_map(|(_, values)| values.set()).collect::<Spans>().lasting(LONG_WAIT).intersect(within);
    let Some(hull) = long_waits.hull() else { return Vec::new() };
    let (first, mut sums) = (hull.start.step().0, vec![0.0; hull.step_count()]);
    let places = |span| long_waits.within(span).flat_map(Span::steps).map(|(step, _)| (step.0 - first) as usize);
    for (_, values) in series {
        // Each replica of Kueue reports the same queue, so the highest value of a step stands for all.
        let mut highest = vec![0.0_f64; sums.len()];
        values
            .iter()
            .for_each(|(span, value)| places(span).for_each(|index| highest[index] = highest[index].max(value)));
        sums.iter_mut().zip(highest).for_each(|(sum, value)| *sum += value);
    }
    known.iter().flat_map(|span| places(*span)).for_each(|index| sums[index] -= 1.0);
    let mut runs: Vec<Waiting> = Vec::new();
    for (step, span) in long_waits.iter().flat_map(Span::steps) {
        let pods = sums[(step.0 - first) as usize].ceil() as u32;
        match runs.last_mut().filter(|last| last.pods == pods && last.span.end == span.start) {
            Some(last) => last.span.end = span.end,
            None => runs.push(Waiting { pods, gpu_count, ..one_job(span) }),
        }
    }
    runs.retain(|run| run.pods > 0);
    runs
}

/// The pending Workloads, and the suspended Jobs in a queue whose Workloads were not read, each with its sets of pods.
fn listed(snapshot: &Snapshot, queueing: &Queueing, window: Span) -> Vec<Vec<Waiting>> {
    let since = |start: Option<Time>| Span::new(start.unwrap_or(window.start).max(window.start), window.end);
    let (mut waiting, known_until) = (Vec::new(), known_until(snapshot, window));
    for workload in snapshot.queued.iter().filter(|workload| workload.is_pending()) {
        let span = since(workload.pending_since()).intersect(Span::new(window.start, known_until(workload)));
        let queue = queueing.cluster_queue(&workload.metadata.namespace, &workload.spec.queue_name);
        let sets = workload.spec.pod_sets.iter();
        let sets = sets.map(|set| pods_of(&set.template.spec.containers, set.count.unwrap_or(1), span));
        waiting.push(sets.map(|pods| Waiting { queue: queue.cloned(), ..pods }).collect());
    }
    for owner in snapshot.owners.iter().filter(|_| snapshot.queued.is_empty()) {
        let Some(job) = owner.definition.as_ref().filter(|job| is_held_in_queue(job)) else { continue };
        let containers =
            serde_json::from_value::<Vec<Container>>(job["spec"]["template"]["spec"]["containers"].clone());
        let count = job["spec"]["parallelism"].as_u64().map_or(1, |count| count.try_into().unwrap_or(u32::MAX));
        let span = since(owner.metadata.creation_timestamp.map(|moment| moment.0));
        // Other kinds keep their templates elsewhere, so their size is unknown.
        waiting.push(vec![containers.map_or(one_job(span), |containers| pods_of(&containers, count, span))]);
    }
    waiting
}

fn pods_of(containers: &[Container], pods: u32, span: Span) -> Waiting {
    let sum = |is_wanted: fn(&str) -> bool| -> f64 {
        let requests = containers.iter().flat_map(Container::requests);
        requests.filter(|(name, _)| is_wanted(&Resource::key(name))).map(|(_, amount)| amount).sum()
    };
    let requests =
        Resources { cpus: sum(|name| name == "cpu"), memory_gib: sum(|name| name == "memory") / f64::from(1 << 30) };
    Waiting { pods, gpu_count: Some(sum(is_device).ceil() as u32), requests, ..one_job(span) }
}

fn is_device(resource: &str) -> bool {
    Resource::named(resource).is_some_and(Resource::is_device)
}

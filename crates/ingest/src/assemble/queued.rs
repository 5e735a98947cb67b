//! The jobs that waited in Kueue. They are suspended and have no pods, and they take whatever GPUs are freed.
//!
//! Three sources may show the same jobs. At any time only the best one counts: the metric of pending resources, then
//! the objects, and then the metric that only counts jobs.

use model::{Resources, Span, Spans, Time, Waiting, label_key};
use objects::{Container, Snapshot};
use platform::kueue::is_held_in_queue;

use super::waiting::LONG_WAIT;
use crate::state::{Fact, Kind, Object, Resource, State};

pub(super) fn waiting(state: &State, snapshot: Option<&Snapshot>, window: Span) -> Vec<Waiting> {
    let queues = || state.of_kind(Kind::QUEUE).map(|(_, queue)| queue);
    let resources = queues().flat_map(Object::facts).filter(|(fact, _)| matches!(fact, Fact::PendingResource(_)));
    let mut covered: Spans = resources.flat_map(|(_, values)| values.spans()).collect();
    let is_gpu = |fact: &Fact| matches!(fact, Fact::PendingResource(name) if is_device(name));
    let mut waiting: Vec<Waiting> =
        queues().flat_map(|queue| counted(queue, is_gpu, Some(1), &window.into())).collect();

    let listed = snapshot.map(|snapshot| listed(snapshot, window)).unwrap_or_default();
    for job in listed.iter().filter(|job| job.cards != Some(0)) {
        waiting.extend(
            Spans::from(job.span).minus(&covered).lasting(LONG_WAIT).iter().map(|span| Waiting { span, ..*job }),
        );
    }
    covered = covered.union(&listed.iter().map(|job| job.span).collect());
    let (is_job, left) = (|fact: &Fact| matches!(fact, Fact::PendingJobs(_)), Spans::from(window).minus(&covered));
    waiting.extend(queues().flat_map(|queue| counted(queue, is_job, None, &left)));
    waiting
}

/// The sum of the wanted facts of `queue`, as so many pods of `cards` each, wherever it stays above zero for long.
fn counted(queue: &Object, is_wanted: impl Fn(&Fact) -> bool, cards: Option<u32>, within: &Spans) -> Vec<Waiting> {
    let series: Vec<_> = queue.facts().filter(|(fact, _)| is_wanted(fact)).map(|(_, values)| values).collect();
    let long_waits =
        series.iter().flat_map(|values| values.set()).collect::<Spans>().lasting(LONG_WAIT).intersect(within);
    let Some(first) = long_waits.hull().map(|hull| hull.start.step().0) else { return Vec::new() };
    let mut sums = vec![0.0; long_waits.hull().unwrap_or_default().step_count()];
    for values in series {
        // Each replica of Kueue reports the same queue, so the highest value of a step stands for all.
        let mut highest = vec![0.0_f64; sums.len()];
        for (span, value) in values.iter() {
            for (step, _) in long_waits.within(span).flat_map(Span::steps) {
                let index = (step.0 - first) as usize;
                highest[index] = highest[index].max(value);
            }
        }
        sums.iter_mut().zip(highest).for_each(|(sum, value)| *sum += value);
    }
    let mut runs: Vec<Waiting> = Vec::new();
    for (step, span) in long_waits.iter().flat_map(Span::steps) {
        let pods = sums[(step.0 - first) as usize].ceil() as u32;
        match runs.last_mut().filter(|last| last.pods == pods && last.span.end == span.start) {
            Some(last) => last.span.end = span.end,
            None => runs.push(Waiting { span, pods, cards, requests: Resources::default(), is_queued: true }),
        }
    }
    runs
}

/// The pending Workloads, and the suspended Jobs in a queue whose Workloads were not read.
fn listed(snapshot: &Snapshot, window: Span) -> Vec<Waiting> {
    let since = |start: Option<Time>| Span::new(start.unwrap_or(window.start).max(window.start), window.end);
    let mut waiting = Vec::new();
    for workload in snapshot.queued.iter().filter(|workload| workload.is_pending()) {
        let span = since(workload.pending_since());
        let sets = workload.spec.pod_sets.iter();
        waiting.extend(sets.map(|set| pods_of(&set.template.spec.containers, set.count.unwrap_or(1), span)));
    }
    for owner in snapshot.owners.iter().filter(|_| snapshot.queued.is_empty()) {
        let Some(job) = owner.definition.as_ref().filter(|job| is_held_in_queue(job)) else { continue };
        let containers =
            serde_json::from_value::<Vec<Container>>(job["spec"]["template"]["spec"]["containers"].clone());
        let count = job["spec"]["parallelism"].as_u64().map_or(1, |count| count.try_into().unwrap_or(u32::MAX));
        let span = since(owner.metadata.creation_timestamp.map(|moment| moment.0));
        // Other kinds keep their templates elsewhere, so their size is unknown.
        let without_size = Waiting { span, pods: 1, cards: None, requests: Resources::default(), is_queued: true };
        waiting.push(containers.map_or(without_size, |containers| pods_of(&containers, count, span)));
    }
    waiting.retain(|job| !job.span.is_empty());
    waiting
}

fn pods_of(containers: &[Container], pods: u32, span: Span) -> Waiting {
    let sum = |is_wanted: fn(&str) -> bool| -> f64 {
        let requests = containers.iter().flat_map(Container::requests);
        requests.filter(|(name, _)| is_wanted(&label_key(name))).map(|(_, amount)| amount).sum()
    };
    let requests =
        Resources { cpus: sum(|name| name == "cpu"), memory_gib: sum(|name| name == "memory") / f64::from(1 << 30) };
    Waiting { span, pods, cards: Some(sum(is_device).ceil() as u32), requests, is_queued: true }
}

fn is_device(resource: &str) -> bool {
    Resource::named(resource).is_some_and(Resource::is_device)
}

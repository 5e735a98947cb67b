//! The queues of a cluster, from their metrics and from Kueue's objects.

use std::collections::{BTreeMap, BTreeSet};

use model::{Labels, Name, Queue, QueueSystem, Queueing, Quota, Span, Sweep, Timeline, label_key};
use objects::Snapshot;
use platform::kueue::{counts_gpus, declared_queue};
use platform::queues::QueueMeasure::{self, *};
use platform::queues::{CLUSTER_QUEUE_LABEL, LOCAL_QUEUE_LABELS};
use serde_json::Value;

use crate::state::{Fact, Kind, Object, QueueSeries, State, Values};

/// Volcano's queue above all others.
const ROOT: &str = "root";

/// All but the submissions.
pub(super) fn queueing(state: &State, snapshot: Option<&Snapshot>, window: Span) -> Queueing {
    let definitions = |kind: &'static str| {
        let owners =
            snapshot.into_iter().flat_map(|snapshot| &snapshot.owners).filter(move |owner| &*owner.kind == kind);
        owners.filter_map(|owner| Some((&owner.metadata, owner.definition.as_ref()?)))
    };
    let cohorts: Vec<&Value> = definitions("Cohort").map(|(_, cohort)| cohort).collect();
    let mut queues: BTreeMap<Name, Queue> = definitions("ClusterQueue")
        .map(|(metadata, json)| (metadata.name.clone(), declared_queue(json, &cohorts)))
        .collect();
    for (object_key, object) in [Kind::QUEUE, Kind::NAMED_QUEUE].into_iter().flat_map(|kind| state.of_kind(kind)) {
        let system = gpu_series(object).next().map_or(QueueSystem::Kueue, |(series, _)| series.metric.0);
        if (system, &*object_key.name) != (QueueSystem::Volcano, ROOT) {
            add_metrics(queues.entry(object_key.name.clone()).or_insert(Queue::of(system)), object, window);
        }
    }
    for (object_key, object) in state.of_kind(Kind::RESOURCE_QUOTA) {
        let mut queue = Queue::of(QueueSystem::ResourceQuota);
        add_metrics(&mut queue, object, window);
        // Of several in one namespace, the tightest holds.
        let limit = |queue: &Queue| queue.quotas.first().map_or(f64::INFINITY, |quota| quota.nominal.mean(window));
        let is_tighter = |other: &Queue| other.system == queue.system && limit(&queue) < limit(other);
        if queues.get(&object_key.namespace).is_none_or(is_tighter) {
            queues.insert(object_key.namespace.clone(), queue);
        }
    }
    for (fact, _) in state.of_kind(Kind::SLURM_JOB).flat_map(|(_, job)| job.facts()) {
        if let Fact::SlurmJob(job) = fact {
            job.partition
                .iter()
                .for_each(|name| _ = queues.entry(name.clone()).or_insert(Queue::of(QueueSystem::Slurm)));
        }
    }
    let mut local_queues = learned_from_pods(state);
    for workload in snapshot.iter().flat_map(|snapshot| &snapshot.queued) {
        let key = (workload.metadata.namespace.clone(), workload.spec.queue_name.clone());
        local_queues
            .extend(workload.status.admission.iter().map(|admission| (key.clone(), admission.cluster_queue.clone())));
    }
    local_queues.extend(definitions("LocalQueue").filter_map(|(metadata, json)| {
        Some(((metadata.namespace.clone(), metadata.name.clone()), json["spec"]["clusterQueue"].as_str()?.into()))
    }));
    let node_labels = |json: &Value| -> Labels {
        let labels = json["spec"]["nodeLabels"].as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some((label_key(key).into(), value.as_str()?.into()))).collect()
    };
    let flavors =
        definitions("ResourceFlavor").map(|(metadata, json)| (metadata.name.clone(), node_labels(json))).collect();
    Queueing { queues, local_queues, submissions: BTreeMap::new(), flavors }
}

/// An admitted pod names both its queues. A namespace whose pods all name one ClusterQueue is taken to have no other.
fn learned_from_pods(state: &State) -> BTreeMap<(Name, Name), Name> {
    let mut seen: BTreeMap<(&Name, &str), BTreeSet<&Name>> = BTreeMap::new();
    for (object_key, pod) in state.of_kind(Kind::Pod) {
        for labels in
            pod.facts().filter_map(|(fact, _)| if let Fact::Labels(labels) = fact { Some(labels) } else { None })
        {
            let Some(cluster_queue) = labels.get(CLUSTER_QUEUE_LABEL) else { continue };
            for local in labels.first_of(&LOCAL_QUEUE_LABELS).map(|local| &**local).into_iter().chain([""]) {
                seen.entry((&object_key.namespace, local)).or_default().insert(cluster_queue);
            }
        }
    }
    let agreed = seen.into_iter().filter(|(_, named)| named.len() == 1);
    agreed
        .filter_map(|((namespace, local), named)| {
            Some(((namespace.clone(), local.into()), Name::clone(named.first()?)))
        })
        .collect()
}

fn gpu_series(queue: &Object) -> impl Iterator<Item = (&QueueSeries, &Values)> {
    queue
        .facts()
        .filter_map(|(fact, values)| if let Fact::Queue(series) = fact { Some((series, values)) } else { None })
}

/// Metrics have the history of a quota, and an object only today's.
fn add_metrics(queue: &mut Queue, object: &Object, window: Span) {
    let of = |measure: QueueMeasure, flavor: Option<&Name>| {
        let mut by_part: BTreeMap<_, Vec<(Span, f64)>> = BTreeMap::new();
        for (series, values) in gpu_series(object).filter(|(series, _)| series.metric.1 == measure) {
            let gpus = values.iter().map(|(span, value)| (span, value / f64::from(series.metric.2)));
            by_part.entry((&series.flavor, &series.resource)).or_default().extend(gpus);
        }
        by_part.retain(|(its, _), values| flavor.is_none_or(|flavor| flavor == *its) && !values.is_empty());
        (!by_part.is_empty()).then(|| by_part.into_values().flat_map(highest).collect::<Vec<_>>())
    };
    let latest = |measure, flavor| {
        let values = of(measure, Some(flavor))?;
        let last = values.iter().filter(|(span, _)| span.start < window.end).max_by_key(|(span, _)| span.end)?;
        Some(last.1)
    };
    let nominal = gpu_series(object).filter(|(series, _)| series.metric.1 == Nominal);
    for flavor in nominal.map(|(series, _)| &series.flavor).collect::<BTreeSet<_>>() {
        let Some(nominal) = of(Nominal, Some(flavor)).map(|values| held_over_holes(&values)) else { continue };
        let ceiling = latest(Ceiling, flavor).filter(|ceiling| *ceiling > 0.0).zip(nominal.latest());
        let borrowing_limit = latest(BorrowingLimit, flavor).or(ceiling.map(|(ceiling, own)| (ceiling - own).max(0.0)));
        match queue.quotas.iter_mut().find(|quota| quota.flavor == *flavor) {
            Some(quota) => quota.nominal = nominal,
            None => queue.quotas.push(Quota {
                flavor: flavor.clone(),
                nominal,
                borrowing_limit,
                lending_limit: latest(LendingLimit, flavor),
            }),
        }
    }
    if queue.policy.is_none() {
        let last_seen = |(_, values): &(&QueueSeries, &Values)| values.spans().map(|span| span.end).max();
        let named = gpu_series(object).filter(|(series, _)| series.metric.1 == Nominal).max_by_key(last_seen);
        let all_share =
            matches!(queue.system, QueueSystem::Volcano | QueueSystem::Kai).then(|| queue.system.as_str().into());
        queue.cohort = all_share.or(named.and_then(|(series, _)| series.cohort.clone()));
    }
    let summed = |is_wanted: fn(&Fact) -> bool| {
        let mut series = object.facts().filter(|(fact, _)| is_wanted(fact)).peekable();
        series
            .peek()
            .is_some()
            .then(|| Timeline::summed(series.flat_map(|(_, values)| highest(values.iter().collect()))))
    };
    let beyond_use = of(Requested, None).map(|requested| {
        let used = of(Used, None).into_iter().flatten().map(|(span, gpus)| (span, -gpus));
        Timeline::summed(requested.into_iter().chain(used)).map(|gpus| gpus.max(0.0))
    });
    queue.used_gpus = of(Used, None).map(Timeline::summed);
    queue.pending_gpus = summed(|fact| matches!(fact, Fact::PendingResource(name) if counts_gpus(name))).or(beyond_use);
    queue.pending_jobs = summed(|fact| matches!(fact, Fact::PendingJobs(_)));
}

/// Each replica of a controller reports the same queue, so the highest value stands for all.
fn highest(values: Vec<(Span, f64)>) -> Vec<(Span, f64)> {
    let all = values.iter().map(|(span, _)| *span).reduce(Span::hull).unwrap_or_default();
    let (periods, mut sweep) = (all.cut_at(values.iter().flat_map(|(span, _)| span.edges())), Sweep::new(values));
    periods.into_iter().filter_map(|period| Some((period, sweep.during(period).copied().reduce(f64::max)?))).collect()
}

/// A quota stays as it is while it is not scraped.
fn held_over_holes(values: &[(Span, f64)]) -> Timeline<f64> {
    let (sum, mut timeline) = (Timeline::summed(values.iter().copied()), Timeline::default());
    let seen: model::Spans = values.iter().map(|(span, _)| *span).collect();
    seen.iter().flat_map(|span| sum.levels(span)).for_each(|(span, gpus)| timeline.set(span.start, gpus));
    timeline
}

//! Builds one `Node` for each lifetime of a node name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use model::{
    AppMetrics, CapacityType, Device, Holding, Labels, Meta, Millis, Name, Node, Outcome, Pod, Resources, Span, Spans,
    Taint, Time, Timeline, Unknown,
};
use platform::{Resource, Signal};

use super::devices::DeviceSeries;
use super::holdings::NodeDevices;
use super::lives::NodeLifetime;
use super::machine::SeenGpu;
use super::owners::Lineage;
use super::pods::{PodLife, host_resources};
use super::sharing::{Hami, Sharing};
use super::signals::SignalSeries;
use super::{
    Context, NodeInputs, app_metrics, devices, fractions, gpus, health, holders, lives, machine, offer, usage,
};
use crate::state::{Fact, Values};
use crate::{is_short_outage, state};

/// Kubernetes and the autoscalers set these for a while; they say nothing of how a pool is set up.
const PASSING_TAINTS: [&str; 7] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
];

static NO_APP_METRICS: LazyLock<Arc<AppMetrics>> = LazyLock::new(Arc::default);

/// Each node, and whether its number of GPUs is only assumed.
pub(super) fn build(name: &Name, host: &NodeInputs, context: &Context) -> Vec<(Node, bool)> {
    let object = context.state.node(name);
    let facts: Vec<_> = object.into_iter().flat_map(|object| object.facts()).collect();
    let mut nodes: Vec<_> =
        lives::lives(object, host, context).iter().map(|life| node(name, life, &facts, host, context)).collect();
    let all: Spans = facts.iter().flat_map(|(_, values)| values.spans()).collect();
    // From the last to the first, since a disruption that re-created a node also applies to its earlier lifetime.
    let mut excused: Vec<(Name, Time)> = Vec::new();
    for (node, _) in nodes.iter_mut().rev() {
        for pod in node.pods.iter_mut().filter(|pod| excused.contains(&(pod.name.clone(), pod.bound.end))) {
            pod.outcome = Outcome::Disrupted;
        }
        let gone = all.around(node.life.end - Millis(1)).map(|seen| seen.end);
        gone.into_iter().for_each(|gone| excuse_failures(node, gone, host));
        let from_before =
            node.pods.iter().filter(|pod| pod.outcome == Outcome::Disrupted && pod.bound.start == node.life.start);
        excused = from_before.map(|pod| (pod.name.clone(), pod.bound.start)).collect();
    }
    nodes
}

/// A pod that fails as its node goes away often has no reason recorded. It is the node's doing if the pod outlasted
/// the node, or if the node was spot and went in the same scrape.
fn excuse_failures(node: &mut Node, gone: Time, host: &NodeInputs) {
    let is_spot = node.machine.capacity_type() == CapacityType::Spot;
    for pod in node.pods.iter_mut().filter(|pod| pod.outcome == Outcome::Failed && pod.bound.end == gone) {
        let outlasted = host.pods.iter().any(|life| life.object_key.name == pod.name && life.bound.contains(gone));
        if is_spot || outlasted {
            pod.outcome = Outcome::Disrupted;
        }
    }
}

fn node(
    name: &Name,
    life: &NodeLifetime,
    facts: &[(&Fact, &Values)],
    host: &NodeInputs,
    context: &Context,
) -> (Node, bool) {
    let NodeLifetime { span, described, .. } = *life;
    let signals = signals_of(host, span);
    let meta = state::meta(facts.iter().copied(), described);
    let taints = taints(facts, described);
    let labels = meta.labels.values().rev().flat_map(Labels::iter).cloned().collect();
    let seen = SeenGpu { model: commonest_model(&signals), memory: devices::gpu_memory(&signals) };
    let capacity = resources(facts, described, |fact| if let Fact::Capacity(name) = fact { Some(name) } else { None });
    let mut machine = machine::describe(labels, &life.identity, capacity, &taints, seen);

    let claims: Vec<_> = host
        .pods
        .iter()
        .filter(|pod| pod.bound.overlaps(span))
        .map(|pod| (pod.bound, pod.containers().claims()))
        .collect();
    let requested = claims.iter().map(|(bound, claims)| (*bound, claims.iter().map(|claim| claim.count as u32).sum()));
    let offers = offer::offers(facts, &meta.labels, &signals, described);
    let count = gpus::count(&machine, &offers, &signals, described, gpus::most_at_once(requested.collect(), span));
    machine.gpu_count = count.gpu_count;
    let mut asked = claims.iter().flat_map(|(_, claims)| claims).flat_map(|claim| claim.beside.keys());
    let hami = Hami { on_node: asked.any(|resource| resource.is_hami()), in_cluster: context.has_hami };
    let sharing = offers.map(|offer| Sharing::of(offer, &machine, hami));

    let series_by_device = devices::group_by_device(&signals, span, &machine, &sharing);
    let naming = holders::naming(&series_by_device);
    let holders = holders::holders(name, &host.pods, &naming, context, span);
    let gpus = NodeDevices { machine: &machine, sharing: &sharing, devices: &series_by_device };
    let held = |holder: &PodLife| {
        let (claims, named) =
            (holder.containers().claims(), naming.get(&holder.object_key).map_or(&[][..], Vec::as_slice));
        match (claims.is_empty(), holder.devices().is_empty()) {
            (false, _) => gpus.requested(holder, &claims, named),
            (true, false) => gpus.claimed(holder, &holders, named),
            (true, true) => gpus.named(holder, named),
        }
    };
    let mut holdings: Vec<Vec<Holding>> = holders.iter().map(held).collect();
    let mut unknowns: Vec<Unknown> = holders.iter().zip(&holdings).map(|(pod, held)| unknown(pod, held)).collect();
    for suspect in fractions::hand_over(&holders, &mut holdings, &machine, context.sharers) {
        unknowns[suspect].devices = true;
    }
    let copied_labels = copied_labels(&signals, &context.scrape_labels);
    let mut pods: Vec<Pod> = (holders.iter().zip(holdings).zip(unknowns))
        .map(|((holder, held), unknown)| pod(holder, held, unknown, copied_labels.get(&holder.object_key), context))
        .collect();
    let devices = devices(&series_by_device, &holders, &pods);
    // A reservation that has handed over all of its GPU is no holder.
    pods.retain(|pod| !(pod.unknown.sharers && pod.holdings.is_empty()));

    let allocatable =
        resources(facts, described, |fact| if let Fact::Allocatable(name) = fact { Some(name) } else { None });
    let node = Node {
        cluster: context.cluster.clone(),
        name: name.clone(),
        provider_id: life.identity.provider_id.clone(),
        life: span,
        allocatable: if allocatable.cpus > 0.0 { allocatable } else { machine.capacity },
        annotations: meta.annotations,
        taints: facts.iter().any(|(_, values)| values.most(described).is_some()).then_some(taints),
        health: health::of(facts, span, &machine, context.has_dra),
        devices,
        machine,
        pods,
    };
    (node, count.is_assumed)
}

/// The series of the machine that bore the name during `life`. Its predecessor's last scrape can reach into that.
fn signals_of<'a>(host: &'a NodeInputs<'a>, life: Span) -> Vec<&'a SignalSeries<'a>> {
    let mut extents: BTreeMap<&Name, Span> = BTreeMap::new();
    for signal_series in &host.signals {
        let span = signal_series.extent();
        extents.entry(&signal_series.identity.gpu).and_modify(|extent| *extent = extent.hull(span)).or_insert(span);
    }
    let is_anothers = |extent: Span| {
        is_short_outage(extent.intersect(life))
            && extent.intersect(life).length() * 2 < extent.length().min(life.length())
    };
    let is_own = |signal_series: &&SignalSeries| {
        !is_anothers(extents[&signal_series.identity.gpu]) && signal_series.cells.steps.within(life).next().is_some()
    };
    host.signals.iter().filter(is_own).collect()
}

fn unknown(pod: &PodLife, holdings: &[Holding]) -> Unknown {
    let is_requested = pod.requests_gpus() || !pod.containers().claims().is_empty();
    Unknown {
        owner: !pod.has_known_owner(),
        request: !holdings.is_empty() && !is_requested,
        phase: !pod.has_phases(),
        devices: holdings.is_empty() && pod.has_unknown_claims() && !pod.is_node_agent(),
        sharers: fractions::is_reservation(&pod.object_key),
    }
}

fn pod(life: &PodLife, holdings: Vec<Holding>, unknown: Unknown, copied: Option<&Labels>, context: &Context) -> Pod {
    let mut merged = state::meta(life.facts.iter(), life.existed);
    if let Some(copied) = copied.filter(|_| merged.labels.values().all(Labels::is_empty)) {
        merged.labels = Timeline::default();
        merged.labels.set(life.bound.start, copied.clone());
    }
    let (Lineage { workload, is_batch, metas: above }, containers) = (context.owners.above(life), life.containers());
    let meta = (merged != Meta::default()).then(|| context.metas.intern(merged)).into_iter().chain(above).collect();
    let app_metrics = if holdings.is_empty() { app_metrics::storage(life) } else { app_metrics::of(life, context) };
    Pod {
        name: life.object_key.name.clone(),
        workload,
        parent: life.owner().map(|owner| owner.name),
        is_batch,
        bound: life.bound,
        created: app_metrics::created(life, context).filter(|_| !holdings.is_empty()),
        ready: life.first_set(&Fact::Ready).filter(|_| !holdings.is_empty()),
        outcome: life.outcome,
        requests: containers.host_requests(),
        sidecars: containers.mesh_sidecars().into(),
        meta,
        app_metrics: if app_metrics == **NO_APP_METRICS { NO_APP_METRICS.clone() } else { app_metrics.into() },
        holdings: holdings.into(),
        node_selector: life.node_selector().cloned().unwrap_or_default(),
        unknown,
    }
}

fn devices(series_by_device: &[DeviceSeries], holders: &[PodLife], pods: &[Pod]) -> Vec<Device> {
    let mut held_by = vec![Vec::new(); series_by_device.len()];
    for (holder, pod) in holders.iter().zip(pods) {
        for holding in &pod.holdings {
            if let Some(index) = holding.device {
                held_by[index].push((holding.span, &holder.object_key));
            }
        }
    }
    let device = |(device_series, held_by): (&DeviceSeries, _)| Device {
        gpu: device_series.gpu.clone(),
        instance: device_series.instance,
        usage: usage::usage(device_series, held_by),
        errors: usage::errors(device_series),
    };
    series_by_device.iter().zip(held_by).map(device).collect()
}

/// The pod labels that the exporter copied to its series.
fn copied_labels<'a>(
    signals: &[&SignalSeries<'a>],
    scrapes: &BTreeSet<Name>,
) -> BTreeMap<&'a state::ObjectKey, Labels> {
    let mut pairs: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for signal_series in signals.iter().filter(|signal_series| signal_series.signal <= Signal::Engine) {
        for (holder, pair) in signal_series
            .extras
            .iter()
            .filter(|(key, _)| !scrapes.contains(key))
            .filter_map(|extra| signal_series.holder.zip(Some(extra)))
        {
            pairs.entry(holder).or_default().insert(pair.clone());
        }
    }
    pairs.into_iter().map(|(holder, pairs)| (holder, pairs.into_iter().collect())).collect()
}

fn commonest_model(signals: &[&SignalSeries]) -> Option<Name> {
    let mut gpus: BTreeMap<&Name, BTreeSet<&Name>> = BTreeMap::new();
    for signal_series in signals {
        if let Some(model) = &signal_series.identity.model {
            gpus.entry(model).or_default().insert(&signal_series.identity.gpu);
        }
    }
    gpus.into_iter().max_by_key(|(_, gpus)| gpus.len()).map(|(model, _)| model.clone())
}

fn resources(facts: &[(&Fact, &Values)], life: Span, name_in: impl Fn(&Fact) -> Option<&Name>) -> Resources {
    host_resources(|wanted| {
        let of_resource =
            facts.iter().filter(|(fact, _)| name_in(fact).and_then(|name| Resource::named(name)) == Some(wanted));
        of_resource
            .filter_map(|(_, values)| values.longest(life))
            .max_by_key(|(length, _)| *length)
            .map_or(0.0, |(_, value)| value)
    })
}

/// The taints that the node had when it was last seen, which leaves out those that only hold it back at its start.
fn taints(facts: &[(&Fact, &Values)], life: Span) -> Vec<Taint> {
    let last_seen = facts
        .iter()
        .flat_map(|(_, values)| values.spans())
        .map(|span| span.intersect(life))
        .filter(|span| !span.is_empty())
        .map(|span| span.end)
        .max();
    let lately = last_seen.map(|end| Span::new(end - Millis::STEP, end)).unwrap_or_default();
    let current = facts.iter().filter_map(|(fact, values)| match fact {
        Fact::Taint(taint) if values.set().any(|span| span.overlaps(lately)) => Some(taint.clone()),
        _ => None,
    });
    current.filter(|taint| !PASSING_TAINTS.iter().any(|prefix| taint.key.starts_with(prefix))).collect()
}

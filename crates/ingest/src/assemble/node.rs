//! Builds one `Node` for each lifetime of a node name.

use std::collections::BTreeMap;

use model::{CapacityType, Device, Labels, Millis, Name, Node, Outcome, Pod, Resources, Span, Spans, Taint, Time};
use platform::{Registration, Resource, node_labels};

use super::containers::{Claim, Meaning, host_resources};
use super::devices::DeviceSeries;
use super::gaps::NodeDoubts;
use super::holdings::NodeDevices;
use super::lives::NodeLifetime;
use super::machine::SeenGpu;
use super::models::Models;
use super::node_pods::pods;
use super::pods::PodLife;
use super::resources::NodeResources;
use super::sharing::{Hami, Sharing};
use super::signals::SignalSeries;
use super::{Context, NodeInputs, devices, gpus, health, holders, lives, machine, offer, usage};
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

/// The nodes of one name, and what is in doubt about them.
#[derive(Default)]
pub(super) struct Built {
    pub nodes: Vec<Node>,
    pub doubts: NodeDoubts,
}

pub(super) fn build(name: &Name, host: &NodeInputs, context: &Context) -> Built {
    let object = context.state.node(name);
    let facts: Vec<_> = object.into_iter().flat_map(|object| object.facts()).collect();
    let mut built = Built::default();
    for life in lives::lives(object, host, context) {
        built.nodes.extend(nodes(name, &life, &facts, host, context, &mut built.doubts));
    }
    let (all, not_ready) =
        (facts.iter().flat_map(|(_, values)| values.spans()).collect::<Spans>(), health::not_ready(&facts));
    // From the last to the first, since a disruption that re-created a node also applies to its earlier lifetime.
    let mut excused: Vec<(Name, Time)> = Vec::new();
    for node in built.nodes.iter_mut().rev() {
        for pod in &mut node.pods {
            // A kubelet that shuts down says that it is not ready, and then ends its pods.
            let is_shut_down =
                pod.outcome == Outcome::Failed && not_ready.overlaps(Span::starting(pod.bound.end, Millis::MINUTE));
            if is_shut_down || excused.contains(&(pod.name.clone(), pod.bound.end)) {
                pod.outcome = Outcome::Disrupted;
            }
        }
        let gone = all.around(node.life.end - Millis(1)).map(|seen| seen.end);
        gone.into_iter().for_each(|gone| excuse_failures(node, gone, host));
        let from_before =
            node.pods.iter().filter(|pod| pod.outcome == Outcome::Disrupted && pod.bound.start == node.life.start);
        excused = from_before.map(|pod| (pod.name.clone(), pod.bound.start)).collect();
    }
    built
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

/// The node of one lifetime. A host with several models of GPU is several, and a virtual node is none.
fn nodes(
    name: &Name,
    life: &NodeLifetime,
    facts: &[(&Fact, &Values)],
    host: &NodeInputs,
    context: &Context,
    doubts: &mut NodeDoubts,
) -> Vec<Node> {
    let NodeLifetime { span, described, .. } = *life;
    let (meta, taints) = (state::meta(facts.iter().copied(), described), taints(facts, described));
    let labels: Labels = meta.labels.values().rev().flat_map(Labels::iter).cloned().collect();
    let on_node = || host.pods.iter().filter(|pod| pod.bound.overlaps(span));
    if node_labels::is_virtual(&labels, &taints) {
        let holders = on_node().filter(|pod| pod.requests_gpus()).map(|pod| &pod.object_key);
        doubts.virtual_pods.extend(holders.map(|pod| format!("{}/{}", pod.namespace, pod.name)));
        return Vec::new();
    }
    let offered = NodeResources::of(facts, described, context.has_dra || labels.get(machine::DRA_GPUS).is_some());
    doubts.guessed_resources.extend(offered.guessed().cloned());
    doubts.uncounted_resources.extend(offered.left_out().cloned());
    let meaning: Meaning = &|name, resource| offered.meaning(name, resource);

    let mut signals = signals_of(host, span);
    let (offers, mut models) =
        (offer::offers(facts, &offered, &meta.labels, &signals, described), Models::of(&signals));
    let displays = models.remove_displays(&offers, span);
    signals.retain(|signal_series| !displays.contains(&signal_series.identity.gpu));
    let registration = Registration::among(&meta.annotations);
    let seen = seen_gpu(&signals, &models, registration.as_ref(), &offered);
    let capacity = resources(facts, described, |fact| if let Fact::Capacity(name) = fact { Some(name) } else { None });
    let mut machine = machine::describe(labels, &life.identity, capacity, &taints, seen);

    let claims: Vec<_> = on_node().map(|pod| (pod.bound, pod.containers().claims(meaning))).collect();
    let units = |claims: &[Claim]| claims.iter().map(|claim| claim.count as u32).fold(0, u32::saturating_add);
    let most_requested =
        gpus::most_at_once(claims.iter().map(|(bound, claims)| (*bound, units(claims))).collect(), span);
    let registered = registration.as_ref().map(|registration| registration.gpu_count);
    let count = gpus::count(&machine, &offers, &signals, described, registered, most_requested);
    machine.gpu_count = count.gpu_count;
    doubts.assumed_gpus.extend(count.is_assumed.then(|| name.clone()));

    let mut asked = claims.iter().flat_map(|(_, claims)| claims).flat_map(|claim| &claim.beside);
    let on_node = registered.is_some() || asked.any(|request| request.resource.is_part_of_each());
    let sharing = offers.map(|offer| Sharing::of(offer, &machine, Hami { on_node, in_cluster: context.has_hami }));
    let series_by_device = devices::group_by_device(&signals, span, &machine, &sharing);
    let naming = holders::naming(&series_by_device);
    let holders = holders::holders(name, &host.pods, &naming, context, span);
    let gpus = NodeDevices { machine: &machine, sharing: &sharing, devices: &series_by_device };
    let mut pods = pods(&holders, &gpus, &naming, &signals, meaning, context);
    let devices = devices(&series_by_device, &signals, &holders, &pods);
    machine.gpu_watts = usage::mean_watts(&devices);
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
        held_beside: pods
            .iter()
            .filter(|pod| pod.uses_other_plugin && pod.holdings.is_empty())
            .map(|pod| pod.bound)
            .collect(),
        health: health::of(facts, &offered, span, &machine, context.has_dra),
        devices,
        machine,
        pods,
    };
    models.split(node)
}

fn seen_gpu(
    signals: &[&SignalSeries],
    models: &Models,
    registration: Option<&Registration>,
    offered: &NodeResources,
) -> SeenGpu {
    let others = models.other_gpus();
    let of_model: Vec<_> = signals.iter().copied().filter(|series| !others.contains(&series.identity.gpu)).collect();
    SeenGpu {
        model: models.commonest().cloned(),
        memory: devices::gpu_memory(&of_model).or(registration.map(|registration| registration.memory)),
        implied_model: registration.map(|registration| registration.model.clone()).or_else(|| offered.implied_model()),
    }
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

fn devices(
    series_by_device: &[DeviceSeries],
    signals: &[&SignalSeries],
    holders: &[PodLife],
    pods: &[Pod],
) -> Vec<Device> {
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
        watts: usage::watts(device_series, signals),
        errors: usage::errors(device_series),
    };
    series_by_device.iter().zip(held_by).map(device).collect()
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

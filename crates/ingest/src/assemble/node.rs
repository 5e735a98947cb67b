//! Builds each node that bore one name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{
    CapacityType, Device, Holding, Labels, Meta, Millis, Name, Node, Outcome, Pod, Resources, Span, Spans, Taint, Time,
    Timeline,
};

use super::devices::{self, Slot};
use super::feeds::Feed;
use super::gaps::NodeDoubts;
use super::holdings::Cards;
use super::lives::{self, Life};
use super::machine::{self, SeenGpu};
use super::pods::{Containers, PodLife, host_resources};
use super::sharing::{Hami, Sharing};
use super::{Context, Host, cards, offer, tenants, usage};
use crate::is_brief;
use crate::state::{self, Fact, Resource, Values};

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

pub(super) fn build(name: &Name, host: &Host, context: &Context) -> Vec<(Node, NodeDoubts)> {
    let object = context.state.node(name);
    let facts: Vec<_> = object.into_iter().flat_map(|object| object.facts()).collect();
    let mut nodes: Vec<_> =
        lives::lives(object, host, context).iter().map(|life| node(name, life, &facts, host, context)).collect();
    let all: Spans = facts.iter().flat_map(|(_, values)| values.spans()).collect();
    // From the last to the first, since a node that was bought anew passes its excuse back to its earlier self.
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
fn excuse_failures(node: &mut Node, gone: Time, host: &Host) {
    let is_spot = node.machine.capacity_type() == CapacityType::Spot;
    for pod in node.pods.iter_mut().filter(|pod| pod.outcome == Outcome::Failed && pod.bound.end == gone) {
        let outlasted = host.pods.iter().any(|life| life.path.name == pod.name && life.bound.contains(gone));
        if is_spot || outlasted {
            pod.outcome = Outcome::Disrupted;
        }
    }
}

fn node(name: &Name, life: &Life, facts: &[(&Fact, &Values)], host: &Host, context: &Context) -> (Node, NodeDoubts) {
    let Life { span, described, .. } = *life;
    let mut doubts = NodeDoubts::default();
    let feeds = feeds_of(host, span);
    let meta = state::meta(facts.iter().copied(), described);
    let taints = taints(facts, described);
    let labels = meta.labels.values().rev().flat_map(Labels::iter).cloned().collect();
    let seen = SeenGpu { model: commonest_model(&feeds), memory: devices::card_memory(&feeds) };
    let capacity = resources(facts, described, |fact| if let Fact::Capacity(name) = fact { Some(name) } else { None });
    let mut machine = machine::describe(labels, &life.identity, capacity, &taints, seen);

    let claims: Vec<_> = host
        .pods
        .iter()
        .filter(|pod| pod.bound.overlaps(span))
        .map(|pod| (pod.bound, pod.containers().claims()))
        .collect();
    let requested = claims.iter().map(|(bound, claims)| (*bound, claims.iter().map(|claim| claim.count as u32).sum()));
    let offers = offer::offers(facts, &meta.labels, &feeds, described);
    let count = cards::count(&machine, &offers, &feeds, described, cards::most_at_once(requested.collect(), span));
    machine.cards = count.cards;
    doubts.assumed_cards.extend(count.is_assumed.then(|| name.clone()));
    let mut asked = claims.iter().flat_map(|(_, claims)| claims).flat_map(|claim| claim.beside.keys());
    let hami = Hami { on_node: asked.any(|resource| resource.is_hami()), in_cluster: context.has_hami };
    let sharing = offers.map(|offer| Sharing::of(offer, &machine, hami));

    let slots = devices::slots(&feeds, span, &machine, &sharing);
    let naming = tenants::naming(&slots);
    let tenants = tenants::tenants(name, &host.pods, &naming, &context.pod_holes, span);
    let cards = Cards { machine: &machine, sharing: &sharing, slots: &slots };
    let copied_labels = copied_labels(&feeds);
    let mut pods = Vec::new();
    for tenant in &tenants {
        let containers = tenant.containers();
        let (claims, named) = (containers.claims(), naming.get(&tenant.path).map_or(&[][..], Vec::as_slice));
        let holdings =
            if claims.is_empty() { cards.named(tenant, named) } else { cards.requested(tenant, &claims, named) };
        if !holdings.is_empty() {
            doubts.unrequested.extend(claims.is_empty().then(|| tenant.path.clone()));
            doubts.phaseless.extend((!claims.is_empty() && !tenant.has_phases()).then(|| tenant.path.clone()));
        }
        pods.push(pod(tenant, &containers, holdings, copied_labels.get(&tenant.path), context));
    }

    let allocatable =
        resources(facts, described, |fact| if let Fact::Allocatable(name) = fact { Some(name) } else { None });
    let node = Node {
        cluster: context.cluster.clone(),
        name: name.clone(),
        life: span,
        allocatable: if allocatable.cpus > 0.0 { allocatable } else { machine.capacity },
        annotations: meta.annotations,
        taints: facts.iter().any(|(_, values)| values.most(described).is_some()).then_some(taints),
        devices: devices(&slots, &tenants, &pods),
        machine,
        pods,
    };
    (node, doubts)
}

/// The series of the machine that bore the name during `life`. Its predecessor's last scrape can reach into that.
fn feeds_of<'a>(host: &'a Host, life: Span) -> Vec<&'a Feed> {
    let mut extents: BTreeMap<&Name, Span> = BTreeMap::new();
    for Feed { series, .. } in &host.feeds {
        extents
            .entry(&series.card)
            .and_modify(|extent| *extent = extent.hull(series.extent()))
            .or_insert(series.extent());
    }
    let is_anothers = |extent: Span| {
        is_brief(extent.intersect(life)) && extent.intersect(life).length() * 2 < extent.length().min(life.length())
    };
    let is_own = |feed: &&Feed| {
        !is_anothers(extents[&feed.series.card]) && feed.series.trace.steps.within(life).next().is_some()
    };
    host.feeds.iter().filter(is_own).collect()
}

fn pod(
    life: &PodLife,
    containers: &Containers,
    holdings: Vec<Holding>,
    copied: Option<&Labels>,
    context: &Context,
) -> Pod {
    let mut own = state::meta(life.facts.iter().copied(), life.existed);
    if let Some(copied) = copied.filter(|_| own.labels.values().all(Labels::is_empty)) {
        own.labels = Timeline::default();
        own.labels.set(life.bound.start, copied.clone());
    }
    let (workload, above) = context.owners.above(&life.path, life.owner());
    Pod {
        name: life.path.name.clone(),
        workload,
        bound: life.bound,
        outcome: life.outcome,
        requests: containers.host_requests(),
        sidecars: containers.mesh_sidecars(),
        meta: (own != Meta::default()).then(|| Arc::new(own)).into_iter().chain(above).collect(),
        holdings,
    }
}

fn devices(slots: &[Slot], tenants: &[PodLife], pods: &[Pod]) -> Vec<Device> {
    let mut holders = vec![Vec::new(); slots.len()];
    for (tenant, pod) in tenants.iter().zip(pods) {
        for holding in &pod.holdings {
            if let Some(index) = holding.device {
                holders[index].push((holding.span, &tenant.path));
            }
        }
    }
    let device = |(slot, holders): (&Slot, _)| Device {
        card: slot.card.clone(),
        instance: slot.instance,
        usage: usage::usage(slot, holders),
    };
    slots.iter().zip(holders).map(device).collect()
}

/// The pod labels that the exporter copied to its series.
fn copied_labels<'a>(feeds: &[&'a Feed]) -> BTreeMap<&'a state::Path, Labels> {
    let mut pairs: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (holder, feed) in feeds
        .iter()
        .filter(|feed| !feed.series.extras.is_empty())
        .filter_map(|feed| Some((feed.holder.as_ref()?, feed)))
    {
        pairs.entry(holder).or_default().extend(feed.series.extras.iter().cloned());
    }
    pairs.into_iter().map(|(holder, pairs)| (holder, pairs.into_iter().collect())).collect()
}

fn commonest_model(feeds: &[&Feed]) -> Option<Name> {
    let mut cards: BTreeMap<&Name, BTreeSet<&Name>> = BTreeMap::new();
    for feed in feeds {
        if let Some(model) = &feed.series.model {
            cards.entry(model).or_default().insert(&feed.series.card);
        }
    }
    cards.into_iter().max_by_key(|(_, cards)| cards.len()).map(|(model, _)| model.clone())
}

fn resources(facts: &[(&Fact, &Values)], life: Span, name_in: impl Fn(&Fact) -> Option<&Name>) -> Resources {
    host_resources(|wanted| {
        let own = facts.iter().filter(|(fact, _)| name_in(fact).and_then(|name| Resource::named(name)) == Some(wanted));
        own.filter_map(|(_, values)| values.longest(life))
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

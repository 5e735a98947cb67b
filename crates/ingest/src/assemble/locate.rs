//! Finds the node of each series of telemetry. A miss would count a machine twice: once with its pods, once without.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use model::{Millis, Name, Span, Spans};

use super::has_gpus;
use super::pods::PodLife;
use super::signals::TelemetryWithHolder;
use crate::is_short_outage;
use crate::state::{Fact, Identity, Kind, State, Values};
use crate::telemetry::{ScrapeTarget, Telemetry, is_exporter_name};

const UNNAMED: &str = "(unnamed)";

/// The names that a cluster's nodes go by: in any letter case, and with or without their domain.
pub(crate) struct NodeNames<'a> {
    state: &'a State,
    by_short_name: BTreeMap<String, BTreeSet<&'a Name>>,
}

impl<'a> NodeNames<'a> {
    pub fn of(state: &'a State) -> Self {
        let mut by_short_name: BTreeMap<String, BTreeSet<&Name>> = BTreeMap::new();
        for (object_key, _) in state.of_kind(Kind::Node) {
            by_short_name.entry(short_name(&object_key.name)).or_default().insert(&object_key.name);
        }
        Self { state, by_short_name }
    }

    pub fn find<'b>(&'b self, host: &'b Name) -> Option<&'b Name> {
        if self.state.node(host).is_some() {
            return Some(host);
        }
        let is_same = |node: &&&Name| node.eq_ignore_ascii_case(host) || !node.contains('.') || !host.contains('.');
        sole(self.by_short_name.get(&short_name(host))?.iter().filter(is_same).copied())
    }
}

fn short_name(host: &str) -> String {
    let short = host.split('.').next().filter(|_| host.parse::<IpAddr>().is_err());
    short.unwrap_or(host).to_ascii_lowercase()
}

pub(super) struct Located {
    pub by_node: BTreeMap<Name, Vec<TelemetryWithHolder>>,
    /// Hosts whose telemetry was left out, since they may be nodes that are already counted.
    pub unmatched: BTreeSet<Name>,
}

pub(super) fn by_node(all: Vec<TelemetryWithHolder>, state: &State, pods: &[PodLife]) -> Located {
    let nodes = nodes_of(&all.iter().map(|held| &held.series).collect::<Vec<_>>(), state, pods);
    let mut by_node: BTreeMap<Name, Vec<TelemetryWithHolder>> = BTreeMap::new();
    let mut on_unknown_hosts = Vec::new();
    for (held, node) in all.into_iter().zip(nodes) {
        match node {
            Some(node) => by_node.entry(node).or_default().push(held),
            None => on_unknown_hosts.push(held),
        }
    }
    by_node.values_mut().for_each(Vec::shrink_to_fit);
    let blind = state
        .of_kind(Kind::Node)
        .filter(|(object_key, node)| has_gpus(node) && !by_node.contains_key(&object_key.name));
    let blind: Spans = blind.flat_map(|(_, node)| node.facts()).flat_map(|(_, values)| values.spans()).collect();
    let mut unmatched = BTreeSet::new();
    for (host, all) in by_host(on_unknown_hosts) {
        if all.iter().any(|held| held.series.extents().any(|span| blind.overlaps(span))) {
            unmatched.insert(host);
        } else {
            by_node.entry(host).or_default().extend(all);
        }
    }
    Located { by_node, unmatched }
}

/// The node of each series, where `state` and `pods` lead to one.
pub(crate) fn nodes_of(all: &[&Telemetry], state: &State, pods: &[PodLife]) -> Vec<Option<Name>> {
    let lookup = NodeLookup::of(state, pods);
    let mut nodes: Vec<Option<Name>> = all.iter().map(|series| lookup.node_of(series)).collect();
    spread(all, &mut nodes, |series| {
        Some(&series.target).filter(|target| target.instance.is_some() || !target.hosts.is_empty())
    });
    spread(all, &mut nodes, |series| Some(&series.gpu));
    set_other_clusters_apart(all, &mut nodes, &lookup);
    nodes
}

/// Pods' names and GPUs move between machines. So a series that names a machine of its own is not from the node to
/// which they lead, if that node came later, or had other GPUs under its own name at the time.
fn set_other_clusters_apart(all: &[&Telemetry], nodes: &mut [Option<Name>], lookup: &NodeLookup) {
    let names_unknown_host = |series: &Telemetry| {
        let is_known = |host: &Name| lookup.names.find(host).is_some() || lookup.named(host).next().is_some();
        series.machine_name().is_some() && !series.target.hosts.iter().any(is_known)
    };
    let (on_unknown_hosts, others): (Vec<_>, Vec<_>) =
        all.iter().zip(nodes).filter(|(_, node)| node.is_some()).partition(|(series, _)| names_unknown_host(series));
    let mut on_known_hosts: BTreeMap<&Name, Vec<&Telemetry>> = BTreeMap::new();
    for (series, node) in others.iter().filter(|_| !on_unknown_hosts.is_empty()) {
        node.iter().for_each(|node| on_known_hosts.entry(node).or_default().push(series));
    }
    for (series, node) in on_unknown_hosts {
        node.take_if(|node| {
            let (when, on_node) = (series.extent(), on_known_hosts.get(node).map_or(&[][..], Vec::as_slice));
            let seen = lookup.names.state.node(node).into_iter().flat_map(|object| object.facts());
            let first_seen = seen.flat_map(|(_, values)| values.spans()).map(|span| span.start).min();
            let came_later = first_seen.is_some_and(|start| start > when.start && start + Millis::STEP > when.end);
            let has_other_gpus = series.has_unique_gpu()
                && on_node.iter().all(|other| other.gpu != series.gpu)
                && on_node.iter().any(|other| !is_short_outage(other.extent().intersect(when)));
            (came_later && !is_short_outage(when)) || has_other_gpus
        });
    }
}

/// Gives each series without a node that of the series with the same `key`, if they all agree.
fn spread<'a, K: Ord>(all: &[&'a Telemetry], nodes: &mut [Option<Name>], key: impl Fn(&'a Telemetry) -> Option<K>) {
    if nodes.iter().all(Option::is_some) {
        return;
    }
    let mut known: BTreeMap<K, BTreeSet<Name>> = BTreeMap::new();
    for (key, node) in all.iter().zip(nodes.iter()).filter_map(|(series, node)| key(series).zip(node.clone())) {
        known.entry(key).or_default().insert(node);
    }
    for (series, node) in all.iter().zip(nodes).filter(|(_, node)| node.is_none()) {
        *node = key(series).and_then(|key| sole(known.get(&key)?.iter())).cloned();
    }
}

/// Groups the telemetry of machines that state knows nothing of. Where only the exporter's pod or address names a
/// machine, that name changes at each restart, so its GPUs tie the names together.
fn by_host(all: Vec<TelemetryWithHolder>) -> BTreeMap<Name, Vec<TelemetryWithHolder>> {
    let real_name = |held: &TelemetryWithHolder| {
        let is_real = |host: &&Name| !is_exporter_name(host) && held.exporters().all(|pod| pod.name != **host);
        held.series.target.hosts.iter().find(is_real).cloned()
    };
    let any_name = |target: &ScrapeTarget| {
        target.hosts.first().or(target.instance.as_ref()).cloned().unwrap_or_else(|| UNNAMED.into())
    };
    let mut by_gpu: BTreeMap<Name, (bool, Name)> = BTreeMap::new();
    for held in &all {
        let name = real_name(held).map_or_else(|| (true, any_name(&held.series.target)), |name| (false, name));
        let best = by_gpu.entry(held.series.gpu.clone()).or_insert_with(|| name.clone());
        *best = name.min(best.clone());
    }
    let mut hosts: BTreeMap<Name, Vec<TelemetryWithHolder>> = BTreeMap::new();
    for held in all {
        hosts.entry(real_name(&held).unwrap_or_else(|| by_gpu[&held.series.gpu].1.clone())).or_default().push(held);
    }
    hosts
}

/// Where pods' names and addresses led, and when. Most series name their node, so it is drawn up only on demand.
struct NodeLookup<'a> {
    names: NodeNames<'a>,
    pods: &'a [PodLife<'a>],
    by_name: OnceCell<Vec<&'a PodLife<'a>>>,
    by_address: OnceCell<Vec<(&'a Name, &'a Values, &'a Name)>>,
}

impl<'a> NodeLookup<'a> {
    fn of(state: &'a State, pods: &'a [PodLife<'a>]) -> Self {
        Self { names: NodeNames::of(state), pods, by_name: OnceCell::new(), by_address: OnceCell::new() }
    }

    fn named(&self, name: &Name) -> impl Iterator<Item = &'a PodLife<'a>> {
        let sorted = self.by_name.get_or_init(|| {
            let mut pods: Vec<&PodLife> = self.pods.iter().collect();
            pods.sort_by_key(|pod| &pod.object_key.name);
            pods
        });
        let first = sorted.partition_point(|pod| pod.object_key.name < *name);
        sorted[first..].iter().copied().take_while(move |pod| pod.object_key.name == *name)
    }

    /// The nodes that `address` led to during `when`.
    fn behind(&self, address: &Name, when: Span) -> impl Iterator<Item = &'a Name> {
        let sorted = self.by_address.get_or_init(|| {
            let nodes = self.names.state.of_kind(Kind::Node);
            let of_nodes = nodes.flat_map(|(object_key, node)| node.facts().map(|fact| (fact, &object_key.name)));
            let of_pods = self.pods.iter().flat_map(|pod| pod.facts.iter().map(|fact| (fact, &pod.node)));
            let addressed = of_nodes.chain(of_pods).filter_map(|((fact, values), node)| match fact {
                Fact::Identity(Identity { ip, .. }) | Fact::Placement { ip, .. } => Some((ip.as_ref()?, values, node)),
                _ => None,
            });
            let mut all: Vec<_> = addressed.collect();
            all.sort_by_key(|(ip, ..)| *ip);
            all
        });
        let at_address = sorted[sorted.partition_point(|(ip, ..)| *ip < address)..]
            .iter()
            .take_while(move |(ip, _, _)| *ip == address);
        at_address.filter(move |(_, values, _)| values.seen().overlaps(when)).map(|(.., node)| *node)
    }

    fn node_of(&self, series: &Telemetry) -> Option<Name> {
        let (target, when) = (&series.target, series.extent());
        let of_pod = |name: &Name, namespace: Option<&Name>| {
            let is_it = |pod: &&PodLife| {
                namespace.is_none_or(|wanted| *wanted == pod.object_key.namespace)
                    && series.extents().any(|span| pod.bound.overlaps(span))
            };
            sole(self.named(name).filter(is_it).map(|pod| &pod.node))
        };
        (target.hosts.iter().find_map(|host| self.names.find(host)))
            // The exporter, which is last among the pods, is the surer guide.
            .or_else(|| series.pods().rev().find_map(|pod| of_pod(&pod.name, Some(&pod.namespace))))
            .or_else(|| target.hosts.iter().find_map(|host| of_pod(host, None)))
            .cloned()
            .or_else(|| self.at_address(target.instance.as_ref()?, when))
    }

    fn at_address(&self, instance: &str, when: Span) -> Option<Name> {
        let host: Name = instance.rsplit_once(':').map_or(instance, |(host, _)| host).trim_matches(['[', ']']).into();
        self.names.find(&host).or_else(|| sole(self.behind(&host, when))).cloned()
    }
}

/// The one name that all of `names` are.
fn sole<'a>(mut names: impl Iterator<Item = &'a Name>) -> Option<&'a Name> {
    names.next().filter(|first| names.all(|name| name == *first))
}

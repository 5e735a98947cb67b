//! Finds the node of each series of telemetry. A miss would count a machine twice: once with its pods, once without.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use model::{Millis, Name, Span, Spans};

use super::feeds::Feed;
use super::has_gpus;
use super::pods::PodLife;
use crate::is_brief;
use crate::state::{Fact, Kind, State};
use crate::telemetry::{Target, Telemetry, is_exporter_name};

const UNNAMED: &str = "(unnamed)";

/// The names that a cluster's nodes go by: in any letter case, and with or without their domain.
pub(crate) struct NodeNames<'a> {
    state: &'a State,
    by_short_name: BTreeMap<String, BTreeSet<&'a Name>>,
}

impl<'a> NodeNames<'a> {
    pub fn of(state: &'a State) -> Self {
        let mut by_short_name: BTreeMap<String, BTreeSet<&Name>> = BTreeMap::new();
        for (path, _) in state.of_kind(Kind::Node) {
            by_short_name.entry(short_name(&path.name)).or_default().insert(&path.name);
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
    pub by_node: BTreeMap<Name, Vec<Feed>>,
    /// Hosts whose telemetry was left out, since they may be nodes that are already counted.
    pub unmatched: BTreeSet<Name>,
}

pub(super) fn by_node(feeds: Vec<Feed>, state: &State, pods: &[PodLife]) -> Located {
    let nodes = nodes_of(&feeds.iter().map(|feed| &feed.series).collect::<Vec<_>>(), state, pods);
    let mut by_node: BTreeMap<Name, Vec<Feed>> = BTreeMap::new();
    let mut strangers = Vec::new();
    for (feed, node) in feeds.into_iter().zip(nodes) {
        match node {
            Some(node) => by_node.entry(node).or_default().push(feed),
            None => strangers.push(feed),
        }
    }
    let blind = state.of_kind(Kind::Node).filter(|(path, node)| has_gpus(node) && !by_node.contains_key(&path.name));
    let blind: Spans = blind.flat_map(|(_, node)| node.facts()).flat_map(|(_, values)| values.spans()).collect();
    let mut unmatched = BTreeSet::new();
    for (host, feeds) in by_host(strangers) {
        if feeds.iter().any(|feed| blind.overlaps(feed.series.extent())) {
            unmatched.insert(host);
        } else {
            by_node.entry(host).or_default().extend(feeds);
        }
    }
    Located { by_node, unmatched }
}

/// The node of each series, where `state` and `pods` lead to one.
pub(crate) fn nodes_of(all: &[&Telemetry], state: &State, pods: &[PodLife]) -> Vec<Option<Name>> {
    let directory = Directory::of(state, pods);
    let mut nodes: Vec<Option<Name>> = all.iter().map(|series| directory.node_of(series)).collect();
    spread(all, &mut nodes, |series| {
        Some(&series.target).filter(|target| target.instance.is_some() || !target.hosts.is_empty())
    });
    spread(all, &mut nodes, |series| Some(&series.card));
    set_strangers_apart(all, &mut nodes, &directory);
    nodes
}

/// Pods' names and cards move between machines. So a series that names a machine of its own is not from the node to
/// which they lead, if that node came later, or had other cards under its own name at the time.
fn set_strangers_apart(all: &[&Telemetry], nodes: &mut [Option<Name>], directory: &Directory) {
    let is_stranger = |series: &Telemetry| {
        let is_known = |host: &Name| directory.names.find(host).is_some() || directory.by_pod.contains_key(&**host);
        series.machine_name().is_some() && !series.target.hosts.iter().any(is_known)
    };
    let (strangers, others): (Vec<_>, Vec<_>) =
        all.iter().zip(nodes).filter(|(_, node)| node.is_some()).partition(|(series, _)| is_stranger(series));
    let mut residents: BTreeMap<&Name, Vec<&Telemetry>> = BTreeMap::new();
    for (series, node) in others.iter().filter(|_| !strangers.is_empty()) {
        node.iter().for_each(|node| residents.entry(node).or_default().push(series));
    }
    for (series, node) in strangers {
        node.take_if(|node| {
            let (when, own) = (series.extent(), residents.get(node).map_or(&[][..], Vec::as_slice));
            let seen = directory.names.state.node(node).into_iter().flat_map(|object| object.facts());
            let first_seen = seen.flat_map(|(_, values)| values.spans()).map(|span| span.start).min();
            let came_later = first_seen.is_some_and(|start| start > when.start && start + Millis::STEP > when.end);
            let has_other_cards = series.has_unique_card()
                && own.iter().all(|other| other.card != series.card)
                && own.iter().any(|other| !is_brief(other.extent().intersect(when)));
            (came_later && !is_brief(when)) || has_other_cards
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
/// machine, that name changes at each restart, so its cards tie the names together.
fn by_host(feeds: Vec<Feed>) -> BTreeMap<Name, Vec<Feed>> {
    let real_name = |feed: &Feed| {
        let is_real = |host: &&Name| !is_exporter_name(host) && feed.exporters().all(|pod| pod.name != **host);
        feed.series.target.hosts.iter().find(is_real).cloned()
    };
    let any_name =
        |target: &Target| target.hosts.first().or(target.instance.as_ref()).cloned().unwrap_or_else(|| UNNAMED.into());
    let mut by_card: BTreeMap<Name, (bool, Name)> = BTreeMap::new();
    for feed in &feeds {
        let name = real_name(feed).map_or_else(|| (true, any_name(&feed.series.target)), |name| (false, name));
        let best = by_card.entry(feed.series.card.clone()).or_insert_with(|| name.clone());
        *best = name.min(best.clone());
    }
    let mut hosts: BTreeMap<Name, Vec<Feed>> = BTreeMap::new();
    for feed in feeds {
        hosts.entry(real_name(&feed).unwrap_or_else(|| by_card[&feed.series.card].1.clone())).or_default().push(feed);
    }
    hosts
}

/// Where pods' names and addresses led, and when.
struct Directory<'a> {
    names: NodeNames<'a>,
    by_pod: BTreeMap<&'a str, Vec<&'a PodLife<'a>>>,
    by_address: BTreeMap<&'a str, Vec<(Spans, &'a Name)>>,
}

impl<'a> Directory<'a> {
    fn of(state: &'a State, pods: &'a [PodLife<'a>]) -> Self {
        let mut directory = Self { names: NodeNames::of(state), by_pod: BTreeMap::new(), by_address: BTreeMap::new() };
        let of_nodes = state
            .of_kind(Kind::Node)
            .flat_map(|(path, node)| node.facts().map(|(fact, values)| (fact, values, &path.name)));
        let of_pods = pods.iter().flat_map(|pod| pod.facts.iter().map(|(fact, values)| (*fact, *values, &pod.node)));
        for (fact, values, node) in of_nodes.chain(of_pods) {
            if let Fact::Identity(crate::state::Identity { ip: Some(ip), .. }) | Fact::Placement { ip: Some(ip), .. } =
                fact
            {
                directory.by_address.entry(ip).or_default().push((values.seen(), node));
            }
        }
        pods.iter().for_each(|pod| directory.by_pod.entry(&pod.path.name).or_default().push(pod));
        directory
    }

    fn node_of(&self, series: &Telemetry) -> Option<Name> {
        let (target, when) = (&series.target, series.extent());
        let of_pod = |name: &Name, namespace: Option<&Name>| {
            let is_it =
                |pod: &&&PodLife| pod.bound.overlaps(when) && namespace.is_none_or(|own| *own == pod.path.namespace);
            sole(self.by_pod.get(&**name)?.iter().filter(is_it).map(|pod| &pod.node))
        };
        (target.hosts.iter().find_map(|host| self.names.find(host)))
            // The exporter, which is last among the pods, is the surer guide.
            .or_else(|| series.pods.iter().rev().find_map(|pod| of_pod(&pod.name, Some(&pod.namespace))))
            .or_else(|| target.hosts.iter().find_map(|host| of_pod(host, None)))
            .cloned()
            .or_else(|| self.at_address(target.instance.as_ref()?, when))
    }

    fn at_address(&self, instance: &str, when: Span) -> Option<Name> {
        let host: Name = instance.rsplit_once(':').map_or(instance, |(host, _)| host).trim_matches(['[', ']']).into();
        let holders = self.by_address.get(&*host).into_iter().flatten().filter(|(seen, _)| seen.overlaps(when));
        self.names.find(&host).or_else(|| sole(holders.map(|(_, node)| *node))).cloned()
    }
}

/// The one name that all of `names` are.
fn sole<'a>(mut names: impl Iterator<Item = &'a Name>) -> Option<&'a Name> {
    names.next().filter(|first| names.all(|name| name == *first))
}

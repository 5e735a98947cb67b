//! Puts state and telemetry together: first the pods, then whose each series is, then node by node.

mod cards;
mod devices;
mod feeds;
mod gaps;
mod holdings;
mod lives;
mod locate;
mod machine;
mod node;
mod offer;
mod owners;
mod pods;
mod sharing;
mod sight;
mod tenants;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Cluster, Gap, History, Name, Node, Span, Spans};
use rayon::prelude::*;

pub(crate) use locate::NodeNames;
pub(crate) use machine::has_gpus;
pub(crate) use owners::Owners;
pub(crate) use pods::{PodLife, lives as pod_lives};
pub(crate) use sight::Sight;

use self::feeds::Feed;
use self::gaps::Doubts;
use crate::collector::ClusterRecords;
use crate::is_brief;
use crate::state::{Fact, Kind, Resource, State};
use crate::telemetry::settle_scales;

/// What every node of a cluster is assembled against.
struct Context<'a> {
    window: Span,
    cluster: Arc<Cluster>,
    state: &'a State,
    /// The window, and whatever state was read around it.
    bounds: Span,
    node_holes: Spans,
    pod_holes: Spans,
    owners: Owners<'a>,
    has_hami: bool,
}

/// Everything that was seen under one node name.
#[derive(Default)]
struct Host<'a> {
    feeds: Vec<Feed>,
    pods: Vec<PodLife<'a>>,
}

pub(crate) fn history(clusters: BTreeMap<Name, ClusterRecords>, window: Span, mut gaps: Vec<Gap>) -> History {
    let is_one_of_many = clusters.len() > 1;
    let mut nodes = Vec::new();
    for (name, records) in clusters {
        let (own_nodes, own_gaps) = cluster(&name, records, window);
        if !own_nodes.is_empty() {
            let named = |gap: Gap| {
                if is_one_of_many { Gap { message: format!("Cluster {name}: {}", gap.message), ..gap } } else { gap }
            };
            gaps.extend(own_gaps.into_iter().map(named));
        }
        nodes.extend(own_nodes);
    }
    History { window, nodes, gaps }
}

fn cluster(name: &Name, records: ClusterRecords, window: Span) -> (Vec<Node>, Vec<Gap>) {
    let ClusterRecords { state, mut telemetry, .. } = records;
    let mut doubts = Doubts { dropped: telemetry.iter().map(|series| series.trace.dropped).sum(), ..Doubts::default() };
    telemetry.retain(|series| !series.extent().is_empty());
    settle_scales(&mut telemetry);

    let sight = Sight::of(&state, &telemetry, window);
    let (node_holes, pod_holes) = (sight.node_holes(), sight.pod_holes());
    let pods = pods::lives(&state, &pod_holes, window);
    let feeds = feeds::with_holders(telemetry, &state);
    let requests = || {
        state.of_kind(Kind::Pod).flat_map(|(_, pod)| pod.facts()).filter_map(|(fact, _)| match fact {
            Fact::Request(request) => Resource::named(&request.resource),
            _ => None,
        })
    };
    doubts.has_requests = requests().next().is_some();
    let cluster = Cluster {
        name: name.clone(),
        observed: sight.state.union(&sight.measured).bridged(is_brief).within(window).collect(),
        requests_known: if doubts.has_requests { sight.pods.within(window).collect() } else { Spans::default() },
        knows_owners: pods.iter().any(PodLife::has_known_owner),
        names_holders: feeds.iter().any(|feed| feed.holder.is_some()),
    };

    let mut hosts: BTreeMap<Name, Host> = BTreeMap::new();
    let located = locate::by_node(feeds, &state, &pods);
    doubts.unmatched_hosts = located.unmatched;
    for (node, feeds) in located.by_node {
        hosts.entry(node).or_default().feeds = feeds;
    }
    let by_state = state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node)).map(|(path, _)| path.name.clone());
    let by_requests: BTreeSet<Name> =
        pods.iter().filter(|pod| pod.requests_gpus()).map(|pod| pod.node.clone()).collect();
    for node in by_state.chain(by_requests) {
        hosts.entry(node).or_default();
    }
    for pod in pods {
        if let Some(host) = hosts.get_mut(&pod.node) {
            host.pods.push(pod);
        }
    }

    let (has_hami, owners) = (requests().any(Resource::is_hami), Owners::of(&state, sight.bounds));
    let context = Context {
        window,
        bounds: sight.bounds,
        cluster: Arc::new(cluster),
        state: &state,
        node_holes,
        pod_holes,
        owners,
        has_hami,
    };
    let built: Vec<_> =
        hosts.into_par_iter().flat_map_iter(|(name, host)| node::build(&name, &host, &context)).collect();
    let mut nodes = Vec::new();
    for (node, own) in built {
        doubts.nodes.absorb(own);
        nodes.push(node);
    }
    let gaps = doubts.into_gaps(&context.cluster, &sight, window);
    (nodes, gaps)
}

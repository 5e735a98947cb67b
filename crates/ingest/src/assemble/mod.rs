//! Joins kube-state-metrics and GPU telemetry into a history: it finds the pods, then the pod and the node of each
//! series, and then builds each node.

mod app_metrics;
mod constraints;
mod containers;
mod context;
mod devices;
mod fractions;
mod gaps;
mod gpus;
mod health;
mod holders;
mod holdings;
mod lives;
mod locate;
mod machine;
mod models;
mod node;
mod node_pods;
mod observed_periods;
mod offer;
mod owners;
mod pods;
mod provenance;
mod queued;
mod queues;
mod reports;
mod resources;
mod sharing;
mod signals;
mod slurm;
mod submissions;
mod usage;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Cluster, Gap, GapCode, History, Labels, Name, Node, Served, Span, Spans};
use platform::Resource;
use rayon::prelude::*;

use self::context::{Context, NodeInputs, requests};
use self::fractions::Sharers;
pub(crate) use self::fractions::{KAI_GROUP, RESERVATION_NAMESPACES, asks_fraction, is_reservation};
use self::gaps::GapInputs;
pub(crate) use self::locate::{NodeNames, nodes_of};
pub(crate) use self::machine::{DRA_GPUS, DRA_PRODUCT, has_gpus, shows_gpus};
pub(crate) use self::observed_periods::ObservedPeriods;
pub(crate) use self::owners::Owners;
pub(crate) use self::pods::{PodLife, lives as pod_lives};
use self::reports::AppSeriesByObject;
pub(crate) use self::reports::{STAGES, names_ensemble};
use self::signals::TelemetryWithHolder;
use self::slurm::SlurmJobs;
pub use self::submissions::gpu_pods;
pub(crate) use self::waiting::LONG_WAIT;
use crate::interner::Interner;
use crate::record_set::ClusterRecords;
use crate::state::State;
use crate::state::{Fact, Kind, METRICS};
use crate::telemetry::{Telemetry, resolve_scales};
use crate::{SeriesNames, is_short_outage, live};

pub(crate) fn history(
    clusters: BTreeMap<Name, ClusterRecords>,
    series_names: &SeriesNames,
    window: Span,
    mut gaps: Vec<Gap>,
) -> History {
    let (is_one_of_many, is_instant) = (clusters.len() > 1, gaps.iter().any(|gap| gap.code == GapCode::OneInstant));
    let (mut nodes, mut stray_servers) = (Vec::new(), Vec::new());
    for (name, records) in clusters {
        let (own_nodes, strays, mut own_gaps) = cluster(&name, records, series_names, window, is_instant);
        own_gaps.retain(|gap| {
            !own_nodes.is_empty()
                || matches!(gap.code, GapCode::UnseenNodes | GapCode::VirtualNodes | GapCode::UnknownResource)
        });
        gaps.extend(own_gaps.into_iter().map(|gap| if is_one_of_many { gap.in_cluster(&name) } else { gap }));
        nodes.extend(own_nodes);
        stray_servers.extend(strays);
    }
    gaps.extend(app_metrics::stray_gap(&stray_servers));
    History { window, nodes, stray_servers, gaps }
}

pub(crate) fn cluster(
    name: &Name,
    records: ClusterRecords,
    series_names: &SeriesNames,
    window: Span,
    is_instant: bool,
) -> (Vec<Node>, Vec<Served>, Vec<Gap>) {
    let provenance = provenance::of(&records);
    let ClusterRecords { mut state, mut telemetry, app_metrics, snapshot, is_partial, .. } = records;
    let all_downsampled = telemetry.par_iter().flat_map_iter(Telemetry::all_downsampled);
    let dropped = all_downsampled.map(|downsampled| downsampled.dropped).reduce(|| 0, u64::saturating_add);
    let mut doubts = GapInputs { dropped, ..GapInputs::default() };
    telemetry.retain(|series| series.measuring().next().is_some());
    resolve_scales(&mut telemetry);

    // API objects show only what still exists, so they don't count as coverage by metrics.
    let mut observed_periods = ObservedPeriods::of(&state, &telemetry, window);
    doubts.has_requests = requests(&state).next().is_some();
    let fractions = state.of_kind(Kind::Pod).flat_map(|(_, pod)| pod.facts()).filter(|(fact, _)| asks_fraction(fact));
    let first_fraction = fractions.flat_map(|(_, values)| values.spans()).map(|span| span.start).min();
    let lists_pods = state.has(Kind::Pod);

    let exported_labels = exported_labels(&state, &telemetry);
    let namesakes = state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node) && lives::has_namesake(node));
    doubts.namesakes = namesakes.map(|(object_key, _)| object_key.name.clone()).collect();
    let mut ancestors = live::Ancestors::default();
    if let Some(snapshot) = &snapshot {
        let filled = live::fill(&mut state, &mut telemetry, snapshot, window, is_instant);
        (ancestors, doubts.unseen_nodes) = (filled.ancestors, filled.unseen_nodes);
        state.rename_resources(series_names);
        if is_instant {
            observed_periods = ObservedPeriods::of(&state, &telemetry, window);
            doubts.has_requests |= snapshot.has_all_pods;
        }
    }
    let sharers = match (first_fraction, doubts.has_requests) {
        (Some(since), _) => Sharers::Annotated(since),
        (None, true) => Sharers::Listed,
        (None, false) => Sharers::Unlisted,
    };

    let (node_holes, pod_holes) = (observed_periods.node_holes(), observed_periods.pod_holes());
    let pods = pods::lives(&state, &pod_holes, window);
    let slurm_jobs = SlurmJobs::of(&telemetry);
    let held = signals::with_holders(telemetry, &state);
    let scrape_labels = signals::scrape_labels(&held);
    let reports = AppSeriesByObject::of(app_metrics, &pods, is_instant.then_some(window));
    let has_dra = pods.iter().any(|pod| pod.has_unknown_claims() || !pod.devices().is_empty());
    let observed: Spans = observed_periods
        .state
        .union(&observed_periods.measured)
        .joined_across(is_short_outage)
        .within(window)
        .collect();
    let (controls, seen) = (snapshot.as_ref().map(live::controls), observed.hull().unwrap_or(window));
    let ((mut waiting, unbound), mut queueing) =
        (waiting::waiting(&state, &pods, window), queues::queueing(&state, snapshot.as_ref(), window));
    submissions::add(&mut queueing, &state, snapshot.as_ref(), unbound, window);
    waiting.extend(queued::waiting(&state, snapshot.as_ref(), &queueing, window));
    let cluster = Cluster {
        name: name.clone(),
        extent: observed.hull(),
        observed,
        requests_known: if doubts.has_requests {
            observed_periods.pods.within(window).collect()
        } else {
            Spans::default()
        },
        knows_owners: pods.iter().any(PodLife::has_known_owner)
            || (is_instant && pods.is_empty() && doubts.has_requests),
        names_holders: held.iter().any(|held| held.holder().is_some()),
        knows_taints: snapshot.as_ref().is_some_and(|snapshot| !snapshot.nodes.is_empty())
            || state.of_kind(Kind::Node).any(|(_, node)| node.facts().any(|(fact, _)| matches!(fact, Fact::Taint(_)))),
        exported_labels,
        is_partial: is_partial || !doubts.namesakes.is_empty(),
        constraints: constraints::of(&state, snapshot.as_ref(), controls.as_ref(), seen),
        controls,
        provenance,
        waiting,
        queueing: Default::default(),
        volumes: reports.volumes(),
    };

    let mut hosts: BTreeMap<Name, (Vec<TelemetryWithHolder>, Vec<PodLife>)> = BTreeMap::new();
    let located = locate::by_node(held, &state, &pods);
    doubts.unmatched_hosts = located.unmatched;
    hosts.extend(located.by_node.into_iter().map(|(node, held)| (node, (held, Vec::new()))));
    let by_state =
        state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node)).map(|(object_key, _)| object_key.name.clone());
    let by_requests: BTreeSet<Name> =
        pods.iter().filter(|pod| pod.requests_gpus()).map(|pod| pod.node.clone()).collect();
    for node in by_state.chain(by_requests) {
        hosts.entry(node).or_default();
    }
    for pod in pods {
        if let Some((_, pods)) = hosts.get_mut(&pod.node) {
            pods.push(pod);
        } else {
            let requested = pod.facts.iter().filter_map(|(fact, values)| match fact {
                Fact::Request(request) if values.most(window)? > 0.0 => Some(&request.resource),
                _ => None,
            });
            let unlisted = requested.filter(|name| Resource::named(name) == Some(Resource::Unlisted));
            doubts.of_nodes.unlisted_resources.extend(unlisted.cloned());
        }
    }

    let context = Context {
        window,
        bounds: observed_periods.bounds,
        cluster: Arc::new(cluster),
        state: &state,
        node_holes,
        pod_holes,
        owners: Owners::of(&state, &ancestors, observed_periods.bounds),
        metas: Interner::default(),
        lists_pods,
        has_hami: requests(&state).any(Resource::is_part_of_each),
        sharers,
        has_dra,
        decoded_models: reports.decoded_models(),
        reports,
        scrape_labels,
    };
    let build = |(name, (held, pods)): (Name, (Vec<TelemetryWithHolder>, _))| {
        node::build(
            &name,
            &NodeInputs { signals: held.iter().flat_map(TelemetryWithHolder::signals).collect(), pods },
            &context,
        )
    };
    let mut nodes: Vec<Node> = Vec::new();
    for built in hosts.into_par_iter().map(build).collect::<Vec<_>>() {
        nodes.extend(built.nodes);
        doubts.of_nodes.absorb(built.doubts);
    }
    // A node may have lived through a hole at the window's edge.
    let extent = nodes.iter().map(|node| node.life).chain(context.cluster.extent).reduce(Span::hull);
    let gaps = doubts.into_gaps(&context.cluster, &nodes, &observed_periods, window);
    slurm_jobs.take_over(&mut nodes, &state, &mut queueing);
    if extent != context.cluster.extent || queueing != Default::default() {
        let whole = Arc::new(Cluster { extent, queueing, ..Cluster::clone(&context.cluster) });
        nodes.iter_mut().for_each(|node| node.cluster = whole.clone());
    }
    let strays = context.reports.strays(&nodes, window);
    (nodes, strays, gaps)
}

/// The keys of the labels that the metrics have of pods, their owners and their namespaces.
fn exported_labels(state: &State, telemetry: &[Telemetry]) -> BTreeSet<Name> {
    let kinds: BTreeSet<Kind> = METRICS.iter().map(|metric| metric.kind).filter(|kind| *kind != Kind::Node).collect();
    let facts = kinds.into_iter().flat_map(|kind| state.of_kind(kind)).flat_map(|(_, object)| object.facts());
    let sets = facts.filter_map(|(fact, _)| if let Fact::Labels(labels) = fact { Some(labels) } else { None });
    let mut keys = BTreeSet::new();
    for (key, _) in sets.chain(telemetry.iter().map(|series| &*series.extras)).flat_map(Labels::iter) {
        keys.insert(key);
    }
    keys.into_iter().cloned().collect()
}

//! Series of one backend that are labelled unlike the rest of their cluster.
//!
//! Those with no cluster label are a cluster of their own, or else the label was added within the window or to one
//! scrape job only. An unusual one may be a pod's own label, which the exporter copied. Left apart, each node would be
//! paid for twice.

use std::collections::{BTreeMap, BTreeSet};

use model::Name;

use crate::app_metrics::AppSeries;
use crate::only;
use crate::record::ClusterLabel;
use crate::record_set::ClusterRecords;
use crate::state::{Kind, ObjectKey};
use crate::telemetry::Telemetry;

type Labelled = BTreeMap<Option<ClusterLabel>, ClusterRecords>;

/// The clusters of some backends that complete each other, by the values of their labels.
pub(super) fn rejoined(stores: Vec<Labelled>) -> BTreeMap<Option<Name>, ClusterRecords> {
    // Each may add an external label of its own to the series of the one cluster that they are in.
    let common = stores
        .iter()
        .all(|store| store.len() <= 1)
        .then(|| stores.iter().flat_map(|store| store.keys().flatten()).next().cloned());
    let mut clusters = Labelled::new();
    for (label, records) in stores.into_iter().flatten() {
        clusters.entry(common.clone().unwrap_or(label)).or_default().absorb(records);
    }
    let unusual: Vec<ClusterLabel> = clusters.keys().flatten().filter(|label| label.rank > 0).cloned().collect();
    unusual.into_iter().for_each(|label| rejoin_unusual(label, &mut clusters));
    let usual: Vec<ClusterLabel> = clusters.keys().flatten().filter(|label| label.rank == 0).cloned().collect();
    usual.into_iter().for_each(|label| rejoin_copied(label, &mut clusters));
    let mut by_value: BTreeMap<Option<Name>, ClusterRecords> = BTreeMap::new();
    for (label, records) in clusters {
        by_value.entry(label.map(|label| label.value)).or_default().absorb(records);
    }
    rejoin_unlabelled(&mut by_value);
    by_value.values_mut().for_each(|cluster| cluster.state.forget_pods_unless_placed());
    by_value
}

/// Gives each of `app_metrics` to the cluster that its label names, or else to the one that knows its pod.
pub(super) fn deal_out(
    app_metrics: Vec<(Option<ClusterLabel>, AppSeries)>,
    clusters: &mut BTreeMap<Option<Name>, ClusterRecords>,
) {
    let pods_of = |records: &ClusterRecords| -> BTreeSet<ObjectKey> {
        let named = records.telemetry.iter().flat_map(Telemetry::pods);
        records.state.of_kind(Kind::Pod).map(|(object_key, _)| object_key).chain(named).cloned().collect()
    };
    let has_choice = clusters.len() > 1 && !app_metrics.is_empty();
    let pods: Vec<_> =
        clusters.iter().filter(|_| has_choice).map(|(name, records)| (name.clone(), pods_of(records))).collect();
    for (label, mut app_series) in app_metrics {
        let named = Some(label.map(|label| label.value)).filter(|name| clusters.contains_key(name));
        let knowing = pods.iter().filter(|(_, pods)| app_series.owner.as_ref().is_some_and(|pod| pods.contains(pod)));
        let knowing = only(knowing).map(|(name, _)| name.clone());
        let home = if named == Some(None) { knowing.or(named) } else { named.or(knowing) };
        if home.is_none() && has_choice {
            // It must not go to a namesake.
            (app_series.owner, app_series.address, app_series.labels) = (None, None, None);
        }
        let home = home.or_else(|| clusters.keys().next().cloned()).flatten();
        clusters.entry(home).or_default().app_metrics.push(app_series);
    }
}

/// Moves records with an unusual label to the cluster with another label, or none, that they are about.
fn rejoin_unusual(label: ClusterLabel, clusters: &mut Labelled) {
    let (rank, key) = (label.rank, Some(label));
    let Some(records) = clusters.remove(&key) else { return };
    let known = identities(&records);
    let targets: BTreeSet<_> = records.telemetry.iter().map(|series| &series.target).collect();
    let is_home = |(label, other): &(&Option<ClusterLabel>, &mut ClusterRecords)| {
        // Where state has the label too it names the cluster, and the unlabelled series join it later.
        let may_take = label.as_ref().map_or(records.state.is_empty(), |label| label.rank < rank);
        let shares_target =
            || records.state.is_empty() && other.telemetry.iter().any(|series| targets.contains(&series.target));
        let names_its_pod =
            |series: &Telemetry| series.first_pod.as_ref().is_some_and(|pod| other.state.pod(pod).is_some());
        let is_of_its_pods = || records.state.is_empty() && records.telemetry.iter().all(names_its_pod);
        may_take
            && (!identities(other).is_disjoint(&known)
                || completes(&records, other)
                || shares_target()
                || is_of_its_pods())
    };
    match only(clusters.iter_mut().filter(is_home)) {
        Some((_, home)) => home.absorb(records),
        None => drop(clusters.insert(key, records)),
    }
}

/// A pod may have even the usual label, in a backend whose clusters go by another one.
fn rejoin_copied(label: ClusterLabel, clusters: &mut Labelled) {
    let key = Some(label);
    let Some(records) = clusters.remove(&key) else { return };
    let is_home = |(label, other): &(&Option<ClusterLabel>, &mut ClusterRecords)| {
        let is_of_it = |series: &Telemetry| {
            series.first_pod.as_ref().is_some_and(|pod| other.state.pod(pod).is_some())
                && series.target.hosts.iter().any(|host| other.state.node(host).is_some())
        };
        let is_otherwise_labelled = label.as_ref().is_some_and(|label| label.rank > 0);
        is_otherwise_labelled && records.state.is_empty() && records.telemetry.iter().all(is_of_it)
    };
    match only(clusters.iter_mut().filter(is_home)) {
        Some((_, home)) => home.absorb(records),
        None => drop(clusters.insert(key, records)),
    }
}

/// Moves unlabelled records to the labelled cluster that they are about, where there is exactly one.
fn rejoin_unlabelled(clusters: &mut BTreeMap<Option<Name>, ClusterRecords>) {
    if clusters.len() < 2 {
        return;
    }
    let Some(mut unlabelled) = clusters.remove(&None) else { return };
    let unlabelled_ids = identities(&unlabelled);
    let is_same = |other: &ClusterRecords| {
        !identities(other).is_disjoint(&unlabelled_ids)
            || completes(&unlabelled, other)
            || completes(other, &unlabelled)
    };
    if let Some(cluster) = only(clusters.values_mut().filter(|other| is_same(other))) {
        return cluster.absorb(unlabelled);
    }
    if unlabelled.state.is_empty() {
        let mut blind: Vec<_> = clusters.values_mut().filter(|cluster| cluster.telemetry.is_empty()).collect();
        for series in std::mem::take(&mut unlabelled.telemetry) {
            match only(blind.iter_mut().filter(|cluster| knows_host(cluster, &series))) {
                Some(cluster) => cluster.telemetry.push(series),
                None => unlabelled.telemetry.push(series),
            }
        }
    }
    clusters.insert(None, unlabelled);
}

/// The names that are unique in the world: GPUs' UUIDs and machines' system UUIDs.
fn identities(cluster: &ClusterRecords) -> BTreeSet<Name> {
    let nodes = cluster.state.of_kind(Kind::Node).flat_map(|(_, node)| node.identities());
    let machines = nodes.filter_map(|(identity, _)| identity.system_uuid.clone());
    machines.chain(cluster.telemetry.iter().map(|series| series.gpu.clone())).collect()
}

/// Whether `first` has nothing but the telemetry of nodes in `second`, which has none.
fn completes(first: &ClusterRecords, second: &ClusterRecords) -> bool {
    first.state.is_empty()
        && second.telemetry.is_empty()
        && first.telemetry.iter().any(|series| knows_host(second, series))
}

fn knows_host(cluster: &ClusterRecords, series: &Telemetry) -> bool {
    series.target.hosts.iter().any(|host| cluster.state.node(host).is_some())
        || series.pods().any(|pod| cluster.state.pod(pod).is_some())
}

//! Series with no `cluster` label, in a store where others have one.
//!
//! They are a cluster of their own, or else the label was added within the window or to one scrape job only. Left
//! apart in the second case, each node would be paid for twice.

use std::collections::{BTreeMap, BTreeSet};

use model::Name;

use crate::collector::ClusterRecords;
use crate::only;
use crate::state::{Fact, Kind};
use crate::telemetry::Telemetry;

/// Moves unlabelled records to the labelled cluster that they are about, where there is exactly one.
pub(crate) fn rejoin(clusters: &mut BTreeMap<Option<Name>, ClusterRecords>) {
    if clusters.len() < 2 {
        return;
    }
    let Some(mut unlabelled) = clusters.remove(&None) else { return };
    let own = identities(&unlabelled);
    let is_same = |other: &ClusterRecords| {
        !identities(other).is_disjoint(&own) || completes(&unlabelled, other) || completes(other, &unlabelled)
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

/// The names that are unique in the world: cards' UUIDs and machines' system UUIDs.
fn identities(cluster: &ClusterRecords) -> BTreeSet<Name> {
    let facts = cluster.state.of_kind(Kind::Node).flat_map(|(_, object)| object.facts());
    let machines = facts.filter_map(|(fact, _)| match fact {
        Fact::Identity(identity) => identity.system_uuid.clone(),
        _ => None,
    });
    machines.chain(cluster.telemetry.iter().map(|series| series.card.clone())).collect()
}

/// Whether `first` has nothing but the telemetry of nodes in `second`, which has none.
fn completes(first: &ClusterRecords, second: &ClusterRecords) -> bool {
    first.state.is_empty()
        && second.telemetry.is_empty()
        && first.telemetry.iter().any(|series| knows_host(second, series))
}

fn knows_host(cluster: &ClusterRecords, series: &Telemetry) -> bool {
    series.target.hosts.iter().any(|host| cluster.state.node(host).is_some())
        || series.pods.iter().any(|pod| cluster.state.pod(pod).is_some())
}

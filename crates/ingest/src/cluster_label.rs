//! Finds the label that tells a backend's clusters apart, where it is none of the usual ones.
//!
//! One kube-state-metrics lists all the nodes of its cluster. So where a label of the scrape has two values at one
//! time, and no machine is listed under both, there are two clusters.

use std::collections::{BTreeMap, BTreeSet};

use model::{Labels, Name, Span, Spans, label_key};

use crate::is_short_outage;
use crate::record::ClusterLabel;
use crate::state::{Fact, Observation};

/// One series of `kube_node_info`.
#[derive(Debug)]
pub(crate) struct NodeScrape {
    cluster: Option<Name>,
    /// The node's name, and its system UUID or provider ID.
    machine: (Name, Option<Name>),
    labels: Labels,
    seen: Spans,
}

impl NodeScrape {
    pub fn of(observation: &Observation, cluster: Option<&ClusterLabel>) -> Option<Self> {
        let labels = observation.scrape_labels.as_deref().filter(|labels| !labels.is_empty())?;
        let Fact::Identity(identity) = &*observation.fact else { return None };
        let id = identity.system_uuid.clone().or(identity.provider_id.clone());
        Some(Self {
            cluster: cluster.map(|label| label.value.clone()),
            machine: (observation.object_key.name.clone(), id),
            labels: labels.clone(),
            seen: observation.values.seen(),
        })
    }
}

/// The label that makes the most clusters of `scrapes`. `telemetry` has the further labels of each GPU's series.
pub(crate) fn find<'a>(scrapes: &[NodeScrape], telemetry: impl Iterator<Item = &'a Labels> + Clone) -> Option<Name> {
    let keys: BTreeSet<&Name> = scrapes.iter().flat_map(|scrape| scrape.labels.iter()).map(|(key, _)| key).collect();
    // A label of the cluster is on all its series, and one of a shard of kube-state-metrics is not.
    let is_on_telemetry = |key: &Name| {
        let spelled = label_key(key);
        &**key == "prometheus"
            || telemetry.clone().next().is_none()
            || telemetry.clone().any(|labels| labels.get(&spelled).is_some())
    };
    let counted = keys.into_iter().rev().filter_map(|key| Some((cluster_count(key, scrapes)?, key)));
    counted.filter(|(_, key)| is_on_telemetry(key)).max_by_key(|(count, _)| *count).map(|(_, key)| key.clone())
}

/// How many clusters `key` makes, if it splits one that the usual labels make, and joins none.
fn cluster_count(key: &str, scrapes: &[NodeScrape]) -> Option<usize> {
    let mut values_by_machine = BTreeMap::new();
    let mut by_value: BTreeMap<&Name, (&Option<Name>, Vec<Span>)> = BTreeMap::new();
    for scrape in scrapes {
        let value = scrape.labels.get(key)?;
        let (cluster, seen) = by_value.entry(value).or_insert((&scrape.cluster, Vec::new()));
        seen.extend(scrape.seen.iter());
        if *values_by_machine.entry(&scrape.machine).or_insert(value) != value || **cluster != scrape.cluster {
            return None;
        }
    }
    let count = by_value.len();
    let mut seen_by_cluster: BTreeMap<&Option<Name>, Spans> = BTreeMap::new();
    let mut splits = false;
    for (cluster, seen) in by_value.into_values() {
        let (seen, others) = (Spans::from_iter(seen), seen_by_cluster.entry(cluster).or_default());
        splits |= seen.intersect(others).iter().any(|span| !is_short_outage(span));
        *others = others.union(&seen);
    }
    splits.then_some(count)
}

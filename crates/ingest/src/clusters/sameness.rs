//! Tells whether two sources reached one cluster.

use std::collections::{BTreeMap, BTreeSet};

use model::{Name, Span, Spans};

use crate::record_set::ClusterRecords;
use crate::state::Kind;
use crate::{is_short_outage, live};

/// The surest evidence that both have decides. Machines move between clusters, so it must be of one time.
pub(super) fn is_one_cluster(first: &ClusterRecords, second: &ClusterRecords) -> bool {
    by_objects(first, second).or_else(|| by_gpus(first, second)).unwrap_or_else(|| {
        has_machine_of(first, second) || has_objects_of(first, second) || has_objects_of(second, first)
    })
}

fn by_objects(first: &ClusterRecords, second: &ClusterRecords) -> Option<bool> {
    let [first, second] = [first, second].map(|records| {
        let snapshot = records.snapshot.as_ref()?;
        let all = snapshot.nodes.iter().map(|node| &node.metadata).chain(snapshot.pods.iter().map(|pod| &pod.metadata));
        Some((all.filter_map(|metadata| metadata.uid.as_ref()).collect::<BTreeSet<_>>(), !snapshot.nodes.is_empty()))
    });
    let ((first, has_nodes), (second, also_has_nodes)) = first.zip(second)?;
    // Two sets of pods from different namespaces have nothing in common, and may still be of one cluster.
    if first.is_disjoint(&second) { (has_nodes && also_has_nodes).then_some(false) } else { Some(true) }
}

fn by_gpus(first: &ClusterRecords, second: &ClusterRecords) -> Option<bool> {
    let [first, second] = [first, second].map(|records| {
        let mut gpus: BTreeMap<_, Vec<Span>> = BTreeMap::new();
        for series in &records.telemetry {
            // Two clusters may each have a `gpu-1`, but hardly at one address.
            let address = series.target.instance.as_ref().filter(|_| !series.has_unique_gpu());
            gpus.entry((&series.gpu, address)).or_default().push(series.extent());
        }
        gpus
    });
    let is_shared = |(gpu, spans): (&(&Name, Option<&Name>), &Vec<Span>)| {
        second.get(gpu).is_some_and(|other| at_once(spans.iter().copied().collect(), other.iter().copied().collect()))
    };
    (!first.is_empty() && !second.is_empty()).then(|| first.iter().any(is_shared))
}

/// Cloned machines share a system UUID, so the name must be the same too.
fn has_machine_of(first: &ClusterRecords, second: &ClusterRecords) -> bool {
    first.state.of_kind(Kind::Node).any(|(object_key, node)| {
        let others = || second.state.node(&object_key.name).into_iter().flat_map(|other| other.identities());
        node.identities().any(|(identity, values)| {
            others()
                .any(|(other, seen)| identity.agrees_with(other) == Some(true) && at_once(values.seen(), seen.seen()))
        })
    })
}

fn has_objects_of(first: &ClusterRecords, second: &ClusterRecords) -> bool {
    let overlap = second.snapshot.as_ref().and_then(|snapshot| live::overlap(&first.state, &first.telemetry, snapshot));
    overlap.is_some_and(|overlap| overlap.by_identity > 0)
}

fn at_once(first: Spans, second: Spans) -> bool {
    first.intersect(&second).iter().any(|span| !is_short_outage(span))
}

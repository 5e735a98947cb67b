//! Which objects are worth keeping as they are listed. Most of a cluster never touches a GPU node.

use std::collections::{BTreeMap, BTreeSet};

use model::Name;
use objects::{ApiKind, Metadata, Pod, Snapshot};
use platform::{Resource, WorkloadKind};

use super::devices::Devices;
use super::{Exporter, facts, gpu_nodes};
use crate::RecordSet;
use crate::assemble::asks_fraction;
use crate::state::{Fact, Kind, ObjectKey, Owner};

/// Tells the pods that matter, once the nodes are known.
pub struct WantedPods {
    gpu_nodes: BTreeSet<Name>,
}

impl WantedPods {
    /// The pods on the GPU nodes of `snapshot`, and those anywhere that have to do with GPUs.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { gpu_nodes: gpu_nodes(snapshot).into_iter().cloned().collect() }
    }

    /// Whether any node has GPUs.
    pub fn has_gpu_nodes(&self) -> bool {
        !self.gpu_nodes.is_empty()
    }

    /// Whether `pod` is one of them.
    pub fn includes(&self, pod: &Pod) -> bool {
        // The settings may say that an unlisted resource is an accelerator.
        let is_unlisted = |fact: &Fact| matches!(fact, Fact::Request(request) if Resource::named(&request.resource) == Some(Resource::Unlisted));
        let asks = |(fact, _): &(Fact, f64)| {
            fact.is_gpu_request() || is_unlisted(fact) || *fact == Fact::Claim || asks_fraction(fact)
        };
        pod.spec.node_name.as_ref().is_some_and(|node| {
            self.gpu_nodes.contains(node)
                || Exporter::of(pod).is_some()
                || facts::lasting(pod, &Devices::of(&Snapshot::default())).iter().any(asks)
        })
    }
}

/// The owners that pods on GPU nodes have or had, and that are yet to be listed.
#[derive(Debug, Default)]
pub struct WantedOwners {
    /// By namespace and name, each with whether it was looked for.
    by_kind: BTreeMap<ApiKind, BTreeMap<ObjectKey, bool>>,
}

impl WantedOwners {
    /// Those that the pods of `snapshot` and of the metrics in `record_sets` name.
    pub fn of<'a>(snapshot: &Snapshot, record_sets: impl Iterator<Item = &'a RecordSet>) -> Self {
        let mut wanted = Self::default();
        snapshot.pods.iter().for_each(|pod| wanted.add_owner_of(&pod.metadata));
        for cluster in record_sets.flat_map(|record_set| record_set.clusters.values()) {
            let above = built_in().flat_map(|row| cluster.state.of_kind(Kind::Owner(row.kind)));
            for (object_key, object) in cluster.state.of_kind(Kind::Pod).chain(above) {
                object
                    .facts()
                    .filter_map(|(fact, _)| fact.owner())
                    .for_each(|owner| wanted.add_named(object_key, owner));
            }
            for pod in cluster.telemetry.iter().filter_map(|series| series.first_pod.as_ref()) {
                Owner::implied_by_pod(&pod.name).into_iter().for_each(|owner| wanted.add_named(pod, &owner));
            }
        }
        wanted
    }

    /// The next kind to list, the nearest to the pods first, and whether an object of it is wanted.
    pub fn next_kind(&mut self) -> Option<(ApiKind, impl Fn(&Metadata) -> bool + use<>)> {
        let rank = |kind: &ApiKind| built_in().position(|row| row.api_kind() == *kind).unwrap_or(usize::MAX);
        let pending = self.by_kind.iter_mut().filter(|(_, owners)| owners.values().any(|is_done| !is_done));
        let (kind, owners) = pending.min_by_key(|(kind, _)| rank(kind))?;
        let paths: BTreeSet<ObjectKey> =
            owners.iter().filter(|(_, is_done)| !**is_done).map(|(object_key, _)| object_key.clone()).collect();
        owners.values_mut().for_each(|is_done| *is_done = true);
        Some((kind.clone(), move |metadata: &Metadata| paths.contains(&ObjectKey::of(metadata))))
    }

    /// Wants the owner of an object too.
    pub fn add_owner_of(&mut self, object: &Metadata) {
        let Some(owner) = object.owner().filter(|owner| !matches!(&*owner.kind, "Node" | "Pod")) else { return };
        self.add(ApiKind::of(&owner.api_version, &owner.kind), &object.namespace, &owner.name);
        // So that a list which is denied does not hide the next one that will be.
        let implied = Owner::of(object).and_then(|owner| owner.implied_owner());
        implied.into_iter().for_each(|implied| self.add_named(&ObjectKey::of(object), &implied));
    }

    /// Metrics don't give an owner's group, so every usual kind of that name is meant.
    fn add_named(&mut self, child: &ObjectKey, owner: &Owner) {
        for owner in [Some(owner.clone()), owner.implied_owner()].into_iter().flatten() {
            for row in WorkloadKind::owners().filter(|row| *row.kind == *owner.kind) {
                self.add(row.api_kind(), &child.namespace, &owner.name);
            }
        }
    }

    fn add(&mut self, kind: ApiKind, namespace: &Name, name: &Name) {
        self.by_kind
            .entry(kind)
            .or_default()
            .entry(ObjectKey { namespace: namespace.clone(), name: name.clone() })
            .or_default();
    }
}

/// Kubernetes' own kinds. Only the groups of custom ones have a dot.
fn built_in() -> impl Iterator<Item = &'static WorkloadKind> {
    WorkloadKind::owners().filter(|row| !row.group.contains('.'))
}

//! The objects that the answers so far have named, by the reason for which more is wanted of them.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gpu, Name, Span};
use platform::Resource;

use crate::assemble::{LONG_WAIT, NodeNames, Sight, asks_fraction, has_gpus, is_reservation};
use crate::collector::ClusterRecords;
use crate::state::{Fact, Kind, METRICS, Object, Owner, Path};

/// The objects that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Whom {
    Everyone,
    /// Everyone, but only if the store has no requests.
    EveryoneForWantOfRequests,
    GpuNodes,
    /// Pods on GPU nodes, less the node agents that hold no GPU.
    Tenants,
    /// Pods that asked for GPUs for long with no node.
    Waiters,
    TenantsWithoutCreator,
    FailedTenants,
    /// Tenants that may have started or ended unseen: in a hole in the state, or for want of phases.
    TenantsOutOfSight,
    TenantNamespaces,
    Owners(&'static str),
    /// Pods with GPUs that may be training.
    Trainers,
    /// The claims that tenants mount.
    Volumes,
    /// Those of them that pods with GPUs mount.
    HolderVolumes,
    /// The volumes of tenants' claims.
    BoundVolumes,
    /// Cards whose memory size matters and is not implied by their model.
    UnsizedCards,
}

/// The names known so far, over all clusters. Asking for a name in a cluster that it does not matter in does no harm.
#[derive(Default)]
pub(super) struct Names {
    by_reason: BTreeMap<Whom, Vec<Name>>,
    /// Whether some cluster has GPU nodes and no request for a GPU.
    pub lacks_requests: bool,
    /// The tenants of earlier rounds, whose phases were asked for.
    earlier_tenants: Vec<Name>,
    knows_placements: bool,
    is_piece: bool,
}

impl Names {
    pub fn after(earlier_tenants: Vec<Name>, knows_placements: bool, is_piece: bool) -> Self {
        Self { earlier_tenants, knows_placements, is_piece, ..Self::default() }
    }

    pub fn add(&mut self, whom: Whom, name: &Name) {
        let names = self.by_reason.entry(whom).or_default();
        names.extend((names.last() != Some(name)).then(|| name.clone()));
    }

    /// Puts each list in order, with no name twice.
    pub fn sort(&mut self) {
        for names in self.by_reason.values_mut() {
            names.sort();
            names.dedup();
        }
    }

    pub fn of(&self, whom: Whom) -> &[Name] {
        self.by_reason.get(&whom).map_or(&[], Vec::as_slice)
    }

    pub fn into_tenants(mut self) -> Vec<Name> {
        self.by_reason.remove(&Whom::Tenants).unwrap_or_default()
    }

    pub fn gather(&mut self, cluster: &ClusterRecords, window: Span) {
        let state = &cluster.state;
        let node_names = NodeNames::of(state);
        let (mut has_fractions, mut has_requests, mut has_nodes) = (false, false, false);
        for (path, _) in state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node)) {
            self.add(Whom::GpuNodes, &path.name);
            has_nodes = true;
        }
        let has_holes = self.is_piece || Sight::of(state, &cluster.telemetry, window).pod_holes().overlaps(window);
        for (path, pod) in state.of_kind(Kind::Pod) {
            for (fact, values) in pod.facts() {
                if let Fact::Request(request) = fact {
                    if request.node.is_none() && fact.is_gpu_request() && values.seen().length() >= LONG_WAIT {
                        self.add(Whom::Waiters, &path.name);
                    }
                    has_fractions |= Resource::named(&request.resource).is_some_and(Resource::is_hami);
                }
                has_fractions |= asks_fraction(fact) || is_reservation(path);
                if let Some(node) = fact.node().filter(|_| fact.is_gpu_request()) {
                    self.add(Whom::GpuNodes, node);
                    has_requests = true;
                }
            }
            if is_tenant(pod) {
                self.add_tenant(cluster, path, pod, has_holes);
            }
        }
        for (fact, _) in state.of_kind(Kind::CLAIM).flat_map(|(_, claim)| claim.facts()) {
            if let Fact::BoundTo(volume) = fact {
                self.add(Whom::BoundVolumes, volume);
            }
        }
        self.lacks_requests |= has_nodes && !has_requests;
        let named = cluster.telemetry.iter().filter_map(|series| series.first_pod.as_ref());
        named.for_each(|pod| self.add(Whom::TenantNamespaces, &pod.namespace));
        let mut by_model: BTreeMap<&Option<Name>, BTreeSet<&Name>> = BTreeMap::new();
        for series in &cluster.telemetry {
            by_model.entry(&series.model).or_default().insert(&series.card);
        }
        for (model, cards) in by_model {
            if has_fractions || model.as_ref().is_none_or(|model| Gpu::identify(model, None).spec.is_none()) {
                cards.into_iter().for_each(|card| self.add(Whom::UnsizedCards, card));
            }
        }
        let hosts: BTreeSet<&Name> = cluster.telemetry.iter().flat_map(|series| &series.target.hosts).collect();
        for host in hosts.into_iter().filter(|_| !state.is_empty()) {
            self.add(Whom::GpuNodes, node_names.find(host).unwrap_or(host));
        }
    }

    fn add_tenant(&mut self, cluster: &ClusterRecords, path: &Path, pod: &Object, has_holes: bool) {
        self.add(Whom::Tenants, &path.name);
        self.add(Whom::TenantNamespaces, &path.namespace);
        for (fact, _) in pod.facts() {
            if let Fact::Volume(claim) = fact {
                self.add(Whom::Volumes, claim);
            }
        }
        let has_phases = pod.facts().any(|(fact, _)| fact.is_phase());
        if has_holes || (!has_phases && self.earlier_tenants.binary_search(&path.name).is_ok()) {
            self.add(Whom::TenantsOutOfSight, &path.name);
        }
        if pod.facts().any(|(fact, values)| *fact == Fact::Failed && values.set().next().is_some()) {
            self.add(Whom::FailedTenants, &path.name);
        }
        if self.knows_placements && lacks_creator(pod) {
            self.add(Whom::TenantsWithoutCreator, &path.name);
        }
        for owner in owners(pod) {
            let path = Path { namespace: path.namespace.clone(), name: owner.name.clone() };
            let above = cluster.state.owner(&owner.kind, &path).into_iter().flat_map(owners).cloned();
            [owner.clone()]
                .into_iter()
                .chain(above)
                .chain(owner.implied_owner())
                .for_each(|owner| self.add_owner(&owner));
        }
    }

    fn add_owner(&mut self, owner: &Owner) {
        for metric in METRICS {
            match metric.kind {
                Kind::Owner(kind) if kind == &*owner.kind => return self.add(Whom::Owners(kind), &owner.name),
                _ => {}
            }
        }
    }
}

fn lacks_creator(pod: &Object) -> bool {
    let mut placements = pod.facts().filter(|(fact, _)| matches!(fact, Fact::Placement { .. })).peekable();
    placements.peek().is_none() || placements.any(|(fact, _)| fact.owner().is_none())
}

fn is_tenant(pod: &Object) -> bool {
    let is_agent = owners(pod).any(Owner::is_node_agent);
    pod.facts().any(|(fact, _)| fact.node().is_some() && (!is_agent || fact.is_gpu_request()))
}

pub(super) fn owners(object: &Object) -> impl Iterator<Item = &Owner> {
    object.facts().filter_map(|(fact, _)| fact.owner())
}

//! The objects that the answers so far have named, by the reason for which more is wanted of them.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gpu, Name, Span};
use platform::Resource;
use platform::queues::LOCAL_QUEUE_LABELS;

use crate::assemble::{LONG_WAIT, NodeNames, ObservedPeriods, asks_fraction, has_gpus, is_reservation};
use crate::record_set::ClusterRecords;
use crate::state::{Fact, Kind, METRICS, Object, ObjectKey, Owner};

/// The objects that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameSet {
    Everyone,
    /// Everyone, but only if the backend has no requests.
    EveryoneForWantOfRequests,
    /// Everyone, but only if there is any sign of a queue.
    EveryoneWhereJobsQueue,
    GpuNodes,
    /// Pods on GPU nodes, less the node agents that hold no GPU.
    Holders,
    /// Pods that asked for GPUs for long with no node.
    Waiters,
    HoldersWithoutCreator,
    FailedHolders,
    /// Holders that may have started or ended unseen: in a hole in the state, or for want of phases.
    HoldersOutOfSight,
    HolderNamespaces,
    Owners(&'static str),
    /// Pods with GPUs that may be training.
    Trainers,
    /// The claims that holders mount.
    Volumes,
    /// Those of them that pods with GPUs mount.
    HolderVolumes,
    /// The volumes of holders' claims.
    BoundVolumes,
    /// GPUs whose memory size matters and is not implied by their model.
    UnsizedGpus,
}

/// The names known so far, over all clusters. Asking for a name in a cluster that it does not matter in does no harm.
#[derive(Default)]
pub(super) struct Names {
    by_reason: BTreeMap<NameSet, Vec<Name>>,
    /// Whether some cluster has GPU nodes and no request for a GPU.
    pub lacks_requests: bool,
    pub has_queues: bool,
    /// The holders of earlier rounds, whose phases were asked for.
    earlier_holders: Vec<Name>,
    knows_placements: bool,
    is_piece: bool,
}

impl Names {
    pub fn after(earlier_holders: Vec<Name>, knows_placements: bool, is_piece: bool) -> Self {
        Self { earlier_holders, knows_placements, is_piece, ..Self::default() }
    }

    pub fn add(&mut self, name_set: NameSet, name: &Name) {
        let names = self.by_reason.entry(name_set).or_default();
        names.extend((names.last() != Some(name)).then(|| name.clone()));
    }

    /// Puts each list in order, with no name twice.
    pub fn sort(&mut self) {
        for names in self.by_reason.values_mut() {
            names.sort();
            names.dedup();
        }
    }

    pub fn of(&self, name_set: NameSet) -> &[Name] {
        self.by_reason.get(&name_set).map_or(&[], Vec::as_slice)
    }

    pub fn into_holders(mut self) -> Vec<Name> {
        self.by_reason.remove(&NameSet::Holders).unwrap_or_default()
    }

    pub fn gather(&mut self, cluster: &ClusterRecords, window: Span) {
        let state = &cluster.state;
        let node_names = NodeNames::of(state);
        let (mut has_fractions, mut has_requests, mut has_nodes) = (false, false, false);
        for (object_key, _) in state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node)) {
            self.add(NameSet::GpuNodes, &object_key.name);
            has_nodes = true;
        }
        let has_holes =
            self.is_piece || ObservedPeriods::of(state, &cluster.telemetry, window).pod_holes().overlaps(window);
        for (object_key, pod) in state.of_kind(Kind::Pod) {
            for (fact, values) in pod.facts() {
                if let Fact::Request(request) = fact {
                    if request.node.is_none() && fact.is_gpu_request() && values.seen().length() >= LONG_WAIT {
                        self.add(NameSet::Waiters, &object_key.name);
                    }
                    has_fractions |= Resource::named(&request.resource).is_some_and(Resource::is_part_of_each);
                }
                has_fractions |= asks_fraction(fact) || is_reservation(object_key);
                if let Some(node) = fact.node().filter(|_| fact.is_gpu_request()) {
                    self.add(NameSet::GpuNodes, node);
                    has_requests = true;
                }
            }
            if is_holder(pod) {
                self.add_holder(cluster, object_key, pod, has_holes);
            }
        }
        for (fact, _) in state.of_kind(Kind::CLAIM).flat_map(|(_, claim)| claim.facts()) {
            if let Fact::BoundTo(volume) = fact {
                self.add(NameSet::BoundVolumes, volume);
            }
        }
        let is_queued =
            |fact: &Fact| matches!(fact, Fact::Labels(labels) if labels.first_of(&LOCAL_QUEUE_LABELS).is_some());
        self.has_queues |= state.has(Kind::QUEUE)
            || state.has(Kind::NAMED_QUEUE)
            || state.has(Kind::RESOURCE_QUOTA)
            || state.of_kind(Kind::Owner("Job")).any(|(_, job)| job.facts().any(|(fact, _)| is_queued(fact)));
        self.lacks_requests |= has_nodes && !has_requests;
        let named = cluster.telemetry.iter().filter_map(|series| series.first_pod.as_ref());
        named.for_each(|pod| self.add(NameSet::HolderNamespaces, &pod.namespace));
        let mut by_model: BTreeMap<&Option<Name>, BTreeSet<&Name>> = BTreeMap::new();
        for series in &cluster.telemetry {
            by_model.entry(&series.model).or_default().insert(&series.gpu);
        }
        for (model, gpus) in by_model {
            if has_fractions || model.as_ref().is_none_or(|model| Gpu::identify(model, None).spec.is_none()) {
                gpus.into_iter().for_each(|gpu| self.add(NameSet::UnsizedGpus, gpu));
            }
        }
        let hosts: BTreeSet<&Name> = cluster.telemetry.iter().flat_map(|series| &series.target.hosts).collect();
        for host in hosts.into_iter().filter(|_| !state.is_empty()) {
            self.add(NameSet::GpuNodes, node_names.find(host).unwrap_or(host));
        }
    }

    fn add_holder(&mut self, cluster: &ClusterRecords, object_key: &ObjectKey, pod: &Object, has_holes: bool) {
        self.add(NameSet::Holders, &object_key.name);
        self.add(NameSet::HolderNamespaces, &object_key.namespace);
        for (fact, _) in pod.facts() {
            if let Fact::Volume(claim) = fact {
                self.add(NameSet::Volumes, claim);
            }
        }
        let has_phases = pod.facts().any(|(fact, _)| fact.is_phase());
        if has_holes || (!has_phases && self.earlier_holders.binary_search(&object_key.name).is_ok()) {
            self.add(NameSet::HoldersOutOfSight, &object_key.name);
        }
        if pod.facts().any(|(fact, values)| *fact == Fact::Failed && values.set().next().is_some()) {
            self.add(NameSet::FailedHolders, &object_key.name);
        }
        if self.knows_placements && lacks_creator(pod) {
            self.add(NameSet::HoldersWithoutCreator, &object_key.name);
        }
        for owner in owners(pod) {
            let object_key = ObjectKey { namespace: object_key.namespace.clone(), name: owner.name.clone() };
            let above = cluster.state.owner(&owner.kind, &object_key).into_iter().flat_map(owners).cloned();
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
                Kind::Owner(kind) if kind == &*owner.kind => return self.add(NameSet::Owners(kind), &owner.name),
                _ => {}
            }
        }
    }
}

fn lacks_creator(pod: &Object) -> bool {
    let mut placements = pod.facts().filter(|(fact, _)| matches!(fact, Fact::Placement { .. })).peekable();
    placements.peek().is_none() || placements.any(|(fact, _)| fact.owner().is_none())
}

fn is_holder(pod: &Object) -> bool {
    let is_agent = owners(pod).any(Owner::is_node_agent);
    pod.facts().any(|(fact, _)| fact.node().is_some() && (!is_agent || fact.is_gpu_request()))
}

pub(super) fn owners(object: &Object) -> impl Iterator<Item = &Owner> {
    object.facts().filter_map(|(fact, _)| fact.owner())
}

//! Follows a pod's owners to its workload, and gathers the labels that it inherits on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Meta, Name, Span, Workload};

use super::pods::PodLife;
use crate::interner::Interner;
use crate::live::{Ancestors, LONGEST_CHAIN};
use crate::state;
use crate::state::{Kind, METRICS, ObjectKey, Owner, State};

pub(crate) struct Owners<'a> {
    state: &'a State,
    /// The labels of each owner and namespace that has any, shared by all their pods.
    metas: BTreeMap<(&'static str, &'a ObjectKey), Arc<Meta>>,
    live: &'a Ancestors,
}

/// What stands above a pod.
pub(crate) struct Lineage {
    pub workload: Workload,
    pub is_batch: bool,
    /// The labels of its owners and its namespace, nearest first.
    pub metas: Vec<Arc<Meta>>,
}

impl<'a> Owners<'a> {
    pub fn of(state: &'a State, live: &'a Ancestors, bounds: Span) -> Self {
        let (mut metas, interner) = (BTreeMap::new(), Interner::default());
        for kind in METRICS.iter().map(|metric| metric.kind).collect::<BTreeSet<_>>() {
            let name = match kind {
                Kind::Owner(name) => name,
                Kind::Namespace => "Namespace",
                Kind::Node | Kind::Pod | Kind::Control(_) => continue,
            };
            let all = state
                .of_kind(kind)
                .map(|(object_key, object)| ((name, object_key), state::meta(object.facts(), bounds)));
            metas.extend(
                all.filter(|(_, meta)| *meta != Meta::default()).map(|(key, meta)| (key, interner.intern(meta))),
            );
        }
        Self { state, metas, live }
    }

    pub fn above(&self, pod: &PodLife) -> Lineage {
        let namespace = &pod.object_key.namespace;
        let path_of = |owner: &Owner| ObjectKey { namespace: namespace.clone(), name: owner.name.clone() };
        let next = |owner: &Owner| {
            // An operator owns its DaemonSets, and their pods still belong to the nodes.
            if owner.is_node_agent() {
                return None;
            }
            // A LeaderWorkerSet's leader owns its workers, and Spark's driver its executors.
            let object_key = path_of(owner);
            let object = if &*owner.kind == "Pod" {
                self.state.pod(&object_key)
            } else {
                self.state.owner(&owner.kind, &object_key)
            };
            let stated = object.into_iter().flat_map(|object| object.facts());
            let stated: Vec<_> = stated.filter(|(fact, _)| matches!(fact, state::Fact::Owner(_))).collect();
            if !stated.is_empty() {
                return stated.iter().filter_map(|(fact, _)| fact.owner()).max().cloned();
            }
            let live = self.live.above(&owner.kind, &object_key, pod.existed);
            live.map_or_else(|| owner.implied_owner(), |live| live.owner.clone())
        };
        let mut chain: Vec<Owner> = std::iter::successors(pod.owner(), next).take(LONGEST_CHAIN).collect();
        if let Some(name) = chain.last().and_then(|top| self.leader_worker_set(pod, top)) {
            chain.push(Owner { is_controller: true, kind: "LeaderWorkerSet".into(), name });
        }
        let places = chain.iter().map(|owner| (&*owner.kind, path_of(owner)));
        let metas = places.chain([("Namespace", ObjectKey::global(namespace))]).flat_map(|(kind, object_key)| {
            let metas: &BTreeMap<(&str, &ObjectKey), Arc<Meta>> = &self.metas;
            let live = self.live.above(kind, &object_key, pod.existed).and_then(|live| live.meta.clone());
            metas.get(&(kind, &object_key)).cloned().into_iter().chain(live)
        });
        let (kind, name) = chain
            .last()
            .map_or(("Pod".into(), pod.object_key.name.clone()), |top| (top.kind.clone(), top.name.clone()));
        Lineage {
            workload: Workload { namespace: namespace.clone(), name, kind },
            is_batch: chain.iter().any(|owner| Workload::is_batch_kind(&owner.kind)),
            metas: metas.collect(),
        }
    }

    /// The LeaderWorkerSet above the StatefulSet `top`. No metric names it. Its leaders are `NAME-GROUP`, and the
    /// workers of each are a StatefulSet of the leader's name, numbered from 1.
    fn leader_worker_set(&self, pod: &PodLife, top: &Owner) -> Option<Name> {
        if &*top.kind != "StatefulSet" {
            return None;
        }
        let is_in_set = |name: &str, set: &str| {
            let object = self.state.pod(&ObjectKey { namespace: pod.object_key.namespace.clone(), name: name.into() });
            let mut owners = object.into_iter().flat_map(|object| object.facts()).filter_map(|(fact, _)| fact.owner());
            owners.any(|owner| (&*owner.kind, &*owner.name) == ("StatefulSet", set))
        };
        let led_by = |leader: &str| {
            let (name, _) = leader.rsplit_once('-').filter(|(_, group)| group.parse::<u32>().is_ok())?;
            let has_worker = |number: u8| is_in_set(&format!("{leader}-{number}"), leader);
            (is_in_set(leader, name) && has_worker(1) && !has_worker(0)).then(|| Name::from(name))
        };
        let labelled = pod.label("leaderworkerset_sigs_k8s_io_name").cloned();
        labelled.or_else(|| led_by(&top.name)).or_else(|| led_by(&pod.object_key.name))
    }
}

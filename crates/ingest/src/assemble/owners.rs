//! Follows a pod's owners to its workload, and gathers the labels that it inherits on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Meta, Span, Workload};

use super::pods::PodLife;
use crate::live::{Ancestors, LONGEST_CHAIN};
use crate::pool::Pool;
use crate::state;
use crate::state::{Kind, METRICS, Owner, Path, State};

pub(crate) struct Owners<'a> {
    state: &'a State,
    /// The labels of each owner and namespace that has any, shared by all their pods.
    metas: BTreeMap<(&'static str, &'a Path), Arc<Meta>>,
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
        let (mut metas, pool) = (BTreeMap::new(), Pool::default());
        for kind in METRICS.iter().map(|metric| metric.kind).collect::<BTreeSet<_>>() {
            let name = match kind {
                Kind::Owner(name) => name,
                Kind::Namespace => "Namespace",
                Kind::Node | Kind::Pod | Kind::Control(_) => continue,
            };
            let all = state.of_kind(kind).map(|(path, object)| ((name, path), state::meta(object.facts(), bounds)));
            metas.extend(all.filter(|(_, meta)| *meta != Meta::default()).map(|(key, meta)| (key, pool.shared(meta))));
        }
        Self { state, metas, live }
    }

    pub fn above(&self, pod: &PodLife) -> Lineage {
        let namespace = &pod.path.namespace;
        let path_of = |owner: &Owner| Path { namespace: namespace.clone(), name: owner.name.clone() };
        let next = |owner: &Owner| {
            // An operator owns its DaemonSets, and their pods still belong to the nodes.
            if owner.is_node_agent() {
                return None;
            }
            // A LeaderWorkerSet's leader owns its workers, and Spark's driver its executors.
            let path = path_of(owner);
            let object =
                if &*owner.kind == "Pod" { self.state.pod(&path) } else { self.state.owner(&owner.kind, &path) };
            let stated = object.into_iter().flat_map(|object| object.facts());
            let stated: Vec<_> = stated.filter(|(fact, _)| matches!(fact, state::Fact::Owner(_))).collect();
            if !stated.is_empty() {
                return stated.iter().filter_map(|(fact, _)| fact.owner()).max().cloned();
            }
            let live = self.live.above(&owner.kind, &path, pod.existed);
            live.map_or_else(|| owner.implied_owner(), |live| live.owner.clone())
        };
        let chain: Vec<Owner> = std::iter::successors(pod.owner(), next).take(LONGEST_CHAIN).collect();
        let places = chain.iter().map(|owner| (&*owner.kind, path_of(owner)));
        let metas = places.chain([("Namespace", Path::global(namespace))]).flat_map(|(kind, path)| {
            let metas: &BTreeMap<(&str, &Path), Arc<Meta>> = &self.metas;
            let live = self.live.above(kind, &path, pod.existed).and_then(|live| live.meta.clone());
            metas.get(&(kind, &path)).cloned().into_iter().chain(live)
        });
        let (kind, name) =
            chain.last().map_or(("Pod".into(), pod.path.name.clone()), |top| (top.kind.clone(), top.name.clone()));
        Lineage {
            workload: Workload { namespace: namespace.clone(), name, kind },
            is_batch: chain.iter().any(|owner| Workload::is_batch_kind(&owner.kind)),
            metas: metas.collect(),
        }
    }
}

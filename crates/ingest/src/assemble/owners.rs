//! Follows a pod's owners to its workload, and gathers the labels that it inherits on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Meta, Span, Workload};

use crate::state::{self, Kind, METRICS, Owner, Path, State};

/// Real chains have two or three links. The limit ends a circle.
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Owners<'a> {
    state: &'a State,
    /// The labels of each owner and namespace that has any, shared by all their pods.
    metas: BTreeMap<(&'static str, &'a Path), Arc<Meta>>,
}

impl<'a> Owners<'a> {
    pub fn of(state: &'a State, bounds: Span) -> Self {
        let mut metas = BTreeMap::new();
        for metric in METRICS {
            let kind = match metric.kind {
                Kind::Owner(kind) => kind,
                Kind::Namespace => "Namespace",
                Kind::Node | Kind::Pod => continue,
            };
            for (path, object) in state.of_kind(metric.kind) {
                metas.entry((kind, path)).or_insert_with(|| Arc::new(state::meta(object.facts(), bounds)));
            }
        }
        metas.retain(|_, meta| **meta != Meta::default());
        Self { state, metas }
    }

    /// The workload of the pod at `path`, and the labels of its owners and its namespace, nearest first.
    pub fn above(&self, path: &Path, owner: Option<Owner>) -> (Workload, Vec<Arc<Meta>>) {
        let path_of = |owner: &Owner| Path { namespace: path.namespace.clone(), name: owner.name.clone() };
        let next = |owner: &Owner| {
            let stated = self.state.owner(&owner.kind, &path_of(owner)).into_iter().flat_map(|object| object.facts());
            let stated: Vec<_> = stated.filter(|(fact, _)| matches!(fact, state::Fact::Owner(_))).collect();
            if stated.is_empty() {
                owner.implied_owner()
            } else {
                stated.iter().filter_map(|(fact, _)| fact.owner()).max().cloned()
            }
        };
        let chain: Vec<Owner> = std::iter::successors(owner, next).take(LONGEST_CHAIN).collect();
        let mut metas: Vec<_> = chain.iter().filter_map(|owner| self.meta(&owner.kind, &path_of(owner))).collect();
        metas.extend(self.meta("Namespace", &Path::global(&path.namespace)));
        let (kind, name) =
            chain.last().map_or(("Pod".into(), path.name.clone()), |top| (top.kind.clone(), top.name.clone()));
        (Workload { namespace: path.namespace.clone(), name, kind }, metas)
    }

    fn meta(&self, kind: &str, path: &Path) -> Option<Arc<Meta>> {
        let metas: &BTreeMap<(&str, &Path), Arc<Meta>> = &self.metas;
        metas.get(&(kind, path)).cloned()
    }
}

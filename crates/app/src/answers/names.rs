use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ledger::{Key, NONE, UNALLOCATED};
use model::Name;
use questions::Fleet;
use report::documents;
use rules::Subject;

use crate::analysis::Analysis;
use crate::convert::subject;

const MOST_FOUND: usize = 200;

/// The names that a question in plain English may use.
pub(crate) fn names(analysis: &Analysis) -> Fleet {
    use Key::*;
    let (ledger, mut fleet) = (analysis.ledger(&[]), Fleet::default());
    for key in [Cluster, Team, Namespace, Kind, Workload, Pod, Model, Node, Pool, GpuModel, Queue] {
        let mut extents: BTreeMap<Name, u64> = BTreeMap::new();
        for (place, entry) in ledger.entries(analysis.filter).enumerate() {
            *extents.entry(key.value(&entry, analysis.settings)).or_default() ^=
                BuildHasherDefault::<DefaultHasher>::default().hash_one(place);
        }
        let named = extents.iter().filter(|(name, _)| ![NONE, UNALLOCATED].contains(&&***name));
        named.for_each(|(name, extent)| fleet.add(&key.to_string(), name, *extent));
    }
    fleet
}

/// The teams, workloads, pods and nodes whose name has `text` in it: those with that very name, and then some others.
pub(crate) fn search(analysis: &Analysis, text: &str) -> [Vec<documents::Subject>; 2] {
    let (ledger, text) = (analysis.ledger(&[]), text.trim().to_lowercase());
    let (in_namespace, wanted) =
        text.split_once('/').map_or((None, &*text), |(namespace, name)| (Some(namespace), name));
    let mut found = [BTreeSet::new(), BTreeSet::new()];
    for entry in ledger.entries(analysis.filter) {
        let (node, team) = (rules::node_of(entry.node_ledger), Key::Team.value(&entry, analysis.settings));
        let mut offer = |kind: &str, name: &Name, namespace: Option<&Name>| {
            let wanted =
                if namespace.is_some_and(|namespace| in_namespace == Some(namespace)) { wanted } else { &text };
            let lower = name.to_lowercase();
            let found = &mut found[usize::from(lower != wanted)];
            if lower.contains(wanted) && found.len() < MOST_FOUND {
                let cluster = if kind == "Team" { Name::default() } else { node.cluster.clone() };
                // Pods are many, so they come last.
                found.insert((
                    kind == "Pod",
                    Subject { kind: kind.into(), name: name.clone(), namespace: namespace.cloned(), cluster },
                ));
            }
        };
        offer("Node", &node.name, None);
        if let Some(pod) = entry.pod {
            offer("Team", &team, None);
            offer(&pod.workload.kind, &pod.workload.name, Some(&pod.workload.namespace));
            if pod.name != pod.workload.name {
                offer("Pod", &pod.name, Some(&pod.workload.namespace));
            }
        }
    }
    found.map(|found| found.iter().map(|(_, found)| subject(found)).collect())
}

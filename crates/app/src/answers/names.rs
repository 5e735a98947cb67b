use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ledger::{Filter, Key, NONE, UNALLOCATED};
use model::Name;
use questions::Fleet;

use crate::analysis::Analysis;

/// The names that a question in plain English may use.
pub(crate) fn names(analysis: &Analysis) -> Fleet {
    use Key::*;
    let (ledger, mut fleet) = (analysis.ledger(&[]), Fleet::default());
    for key in [Cluster, Team, Namespace, Kind, Workload, Pod, Model, Node, Pool, GpuModel] {
        let mut extents: BTreeMap<Name, u64> = BTreeMap::new();
        for (place, entry) in ledger.entries(&Filter::default()).enumerate() {
            *extents.entry(key.value(&entry, analysis.settings)).or_default() ^=
                BuildHasherDefault::<DefaultHasher>::default().hash_one(place);
        }
        let named = extents.iter().filter(|(name, _)| ![NONE, UNALLOCATED].contains(&&***name));
        named.for_each(|(name, extent)| fleet.add(&key.to_string(), name, *extent));
    }
    fleet
}

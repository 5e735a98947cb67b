//! Replaces the names in a recording by keyed hashes, so that it can be shown to others and gives the same totals.
//!
//! Every text is hashed unless a table here says that it names hardware, a state or a place in a cloud.

mod labels;
mod names;
mod objects;

use std::collections::BTreeSet;

use model::{Name, label_key};
use series::Folded;

use self::names::Hasher;
use crate::Recording;

/// Redacts the recordings of one history.
pub struct Redactor {
    hasher: Hasher,
    /// The clusters, pools and instance types that it has seen.
    places: BTreeSet<(&'static str, Name, Name)>,
}

impl Redactor {
    /// `keyed_hash` gives at least 16 bytes for any text.
    pub fn new(keyed_hash: impl Fn(&str) -> Vec<u8> + 'static) -> Self {
        Self { hasher: Hasher::new(Box::new(keyed_hash)), places: BTreeSet::new() }
    }

    /// `recording` with hashes for its names, and without the objects that only a plan needs.
    pub fn redact(&mut self, Recording { cluster, series, snapshot }: Recording) -> Recording {
        let hashed = self.hasher.name(&cluster);
        self.places.insert(("cluster", cluster, hashed.clone()));
        let series =
            series.into_iter().map(|Folded { labels, shape }| Folded { labels: self.series_labels(&labels), shape });
        Recording {
            cluster: hashed,
            series: series.collect(),
            snapshot: snapshot.map(|snapshot| self.snapshot(snapshot)),
        }
    }

    /// What the Kubernetes label `key` becomes.
    pub fn label_key(&mut self, key: &str) -> String {
        self.key(&label_key(key)).to_string()
    }

    /// Each cluster, pool and instance type that was hashed: which of these it is, its name, and its hash.
    pub fn places(&self) -> impl Iterator<Item = &(&'static str, Name, Name)> {
        self.places.iter()
    }
}

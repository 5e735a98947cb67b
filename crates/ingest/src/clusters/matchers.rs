//! The condition by which a query finds one cluster's series in its backend.

use std::collections::BTreeMap;

use model::{ClusterMatcher, Name};

use crate::record::ClusterLabel;
use crate::record_set::{ClusterRecords, RecordSet};

/// How a backend labels its clusters.
pub(super) struct Labelling {
    /// The most usual first.
    labels: Vec<ClusterLabel>,
    /// The label that the backend adds only on export, so that a query does not see it.
    exported: Option<ClusterLabel>,
    stored: Option<ClusterLabel>,
}

impl Labelling {
    pub fn of(record_sets: &[RecordSet]) -> Self {
        let mut labels: Vec<_> =
            record_sets.iter().flat_map(|record_set| record_set.clusters.keys().flatten().cloned()).collect();
        labels.sort();
        Self {
            labels,
            exported: record_sets.iter().find_map(|record_set| record_set.exported_cluster.clone()),
            stored: record_sets.iter().find_map(|record_set| record_set.stored_cluster.clone()),
        }
    }

    /// Gives each of `clusters`, by the value of its label, its condition.
    pub fn describe(&self, clusters: &mut BTreeMap<Option<Name>, ClusterRecords>) {
        let is_unlabelled = |value: &Option<Name>| {
            value.is_none() || value.as_ref() == self.exported.as_ref().map(|label| &label.value)
        };
        let with_gpus = || clusters.iter().filter(|(_, records)| records.shows_gpus()).map(|(value, _)| value);
        let has_unlabelled = with_gpus().any(is_unlabelled);
        let labelled = with_gpus().find(|value| !is_unlabelled(value)).and_then(|value| self.label(value));
        for (value, records) in clusters {
            let matcher = |label: &ClusterLabel, may_be_absent| ClusterMatcher {
                key: label.key.clone(),
                value: label.value.clone(),
                may_be_absent,
            };
            records.provenance.cluster_label = match self.label(value) {
                Some(label) if !is_unlabelled(value) => Some(matcher(label, !has_unlabelled)),
                Some(label) => labelled.map(|_| matcher(label, true)),
                None => match labelled {
                    Some(other) => Some(ClusterMatcher { value: Name::default(), ..matcher(other, false) }),
                    None => self.stored.as_ref().map(|label| matcher(label, true)),
                },
            };
        }
    }

    fn label(&self, value: &Option<Name>) -> Option<&ClusterLabel> {
        self.labels.iter().find(|label| Some(&label.value) == value.as_ref())
    }
}

//! What was read from one metrics backend, and for which clusters.

use model::Name;
use objects::Snapshot;

use crate::RecordSet;

/// What was read from one backend or set of files.
#[derive(Debug, Default)]
pub struct Source {
    /// Its records. Backends that complete each other have one each.
    pub record_sets: Vec<RecordSet>,
    /// The clusters that it was read for. If it has one of each name that they state, its others are left out.
    pub members: Vec<Member>,
    /// Whether a read of its nodes, pods or telemetry failed.
    pub is_partial: bool,
}

/// A cluster as the user names it, with its objects.
#[derive(Debug, Default)]
pub struct Member {
    /// The name that the settings give it.
    pub name: Option<Name>,
    /// The name of its context, which serves where no label names the cluster.
    pub context: Option<Name>,
    /// Its objects.
    pub snapshot: Option<Snapshot>,
}

impl Source {
    /// The records and objects of one cluster that has no name.
    pub fn of(record_set: RecordSet, snapshot: Option<Snapshot>) -> Self {
        Self {
            record_sets: vec![record_set],
            members: vec![Member { snapshot, ..Member::default() }],
            is_partial: false,
        }
    }
}

//! What a finding is about.

use model::Name;

/// A workload, a node, a pool, a model or a volume.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// Its cluster.
    pub cluster: Name,
    /// The namespace of a workload or a volume.
    pub namespace: Option<Name>,
    /// Its name.
    pub name: Name,
    /// A workload's Kubernetes kind, `Node`, `Pool`, `Model` or `Volume`.
    pub kind: Name,
}

impl Subject {
    /// Its name, after its namespace if it has one.
    pub fn path(&self) -> String {
        self.namespace.as_ref().map_or_else(|| self.name.to_string(), |namespace| format!("{namespace}/{}", self.name))
    }
}

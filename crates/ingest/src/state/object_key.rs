//! Which object a series of state is about.

use model::Name;

/// The kinds of object that kube-state-metrics describes and that we read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Node,
    Namespace,
    Pod,
    /// An owner of pods, by its Kubernetes kind.
    Owner(&'static str),
    /// An object that limits changes, by the label that names it.
    Control(&'static str),
}

/// A name within a namespace, which is empty for an object that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectKey {
    pub namespace: Name,
    pub name: Name,
}

impl Kind {
    pub const AUTOSCALER: Self = Self::Control("horizontalpodautoscaler");
    pub const BUDGET: Self = Self::Control("poddisruptionbudget");
    pub const CLAIM: Self = Self::Control("persistentvolumeclaim");
    pub const VOLUME: Self = Self::Control("persistentvolume");
    pub const QUEUE: Self = Self::Control("cluster_queue");
    /// Volcano's or KAI's.
    pub const NAMED_QUEUE: Self = Self::Control("queue_name");
    pub const RESOURCE_QUOTA: Self = Self::Control("resourcequota");
    pub const SLURM_JOB: Self = Self::Control("job_id");
}

impl ObjectKey {
    pub fn of(metadata: &objects::Metadata) -> Self {
        Self { namespace: metadata.namespace.clone(), name: metadata.name.clone() }
    }

    pub fn global(name: &Name) -> Self {
        Self { namespace: Name::default(), name: name.clone() }
    }
}

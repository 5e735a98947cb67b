//! Where a cluster's data was read, and how its series are named there. A query that gpuspend writes is built from this.

use crate::Name;

/// Where and how one cluster was read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    /// Its context in the kubeconfig.
    pub context: Option<Name>,
    /// The UID of its namespace `kube-system`, which no other cluster has.
    pub kube_system_uid: Option<Name>,
    /// Its metrics backend.
    pub backend: Option<Backend>,
    /// What sets its series apart from those of other clusters in the backend.
    pub cluster_label: Option<ClusterMatcher>,
    /// The metrics of GPU load that name the pod.
    pub gpu_load: Vec<LoadMetric>,
    /// How the series of model servers name their pod.
    pub server_labels: Option<PodLabels>,
    /// How kube-state-metrics shows the owners of pods.
    pub ownership: Option<Ownership>,
}

/// A Prometheus, or a server with its API.
#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    /// Its URL, with no credential in it.
    pub url: String,
    /// Whether the URL is of the machine that gpuspend ran on, and so of no use to a pod.
    pub is_loopback: bool,
    /// The headers that name its tenant, as `NAME=VALUE`.
    pub tenant_headers: Vec<String>,
    /// Whether it was read with a credential.
    pub needs_credential: bool,
}

/// A condition on the label that names a cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterMatcher {
    /// The label.
    pub key: Name,
    /// Its value, which is empty for the cluster whose series lack it.
    pub value: Name,
    /// Whether series without the label are this cluster's too.
    pub may_be_absent: bool,
}

/// A metric of GPU load.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadMetric {
    /// Its name.
    pub name: &'static str,
    /// Whether a full GPU is 1, and not 100.
    pub is_ratio: bool,
    /// How it names the holder.
    pub labels: PodLabels,
}

/// The labels that name a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodLabels {
    /// That of its name.
    pub pod: &'static str,
    /// That of its namespace.
    pub namespace: &'static str,
}

/// The metrics that lead from a pod to its Deployment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ownership {
    /// How they name a pod.
    pub labels: PodLabels,
    /// Whether `kube_pod_owner` was read. If not, `kube_pod_info` named the creators.
    pub has_pod_owner: bool,
    /// Whether `kube_replicaset_owner` was read.
    pub has_replica_set_owner: bool,
}

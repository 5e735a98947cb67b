//! The kinds that are listed. `deploy/rbac.yaml` grants the same.

use model::Name;

/// A kind of object, and its API group. The core group has no name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApiKind {
    pub group: Name,
    pub kind: Name,
}

impl ApiKind {
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }

    /// The kind that an object or a reference to one names.
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }
}

/// The owners of pods that every cluster has, by group and kind.
pub const OWNERS: [(&str, &str); 6] = [
    ("apps", "ReplicaSet"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "Job"),
    ("batch", "CronJob"),
];

/// The usual custom owners of GPU pods. Metrics give only an owner's kind, so its group is looked up here.
pub const CUSTOM_OWNERS: [(&str, &str); 15] = [
    ("argoproj.io", "Rollout"),
    ("argoproj.io", "Workflow"),
    ("batch.volcano.sh", "Job"),
    ("jobset.x-k8s.io", "JobSet"),
    ("kubeflow.org", "MPIJob"),
    ("kubeflow.org", "Notebook"),
    ("kubeflow.org", "PyTorchJob"),
    ("kubeflow.org", "TFJob"),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"),
    ("ray.io", "RayCluster"),
    ("ray.io", "RayJob"),
    ("ray.io", "RayService"),
    ("serving.kserve.io", "InferenceService"),
    ("sparkoperator.k8s.io", "SparkApplication"),
    ("trainer.kubeflow.org", "TrainJob"),
];

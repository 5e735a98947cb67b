//! One row for each kind of workload: where its pods are declared, how it pauses, and what a change to its pod template does.

use model::{Cluster, Workload};
use objects::ApiKind;
use serde_json::{Value, json};

use self::PauseMethod::{Annotate, Deactivate, Evict, ScaleToZero, Suspend};
use self::Update::{ByController, Never, NextRun, Replace, Surge};
use crate::declared::pod_sets::*;

pub(crate) const KUEUE_GROUP: &str = "kueue.x-k8s.io";

/// A kind of object that owns pods. The shipped roles grant `list` on each.
#[derive(Debug, PartialEq)]
pub struct WorkloadKind {
    /// Its API group.
    pub group: &'static str,
    /// Its kind.
    pub kind: &'static str,
    pub(crate) pod_sets: PodSets,
    /// What a change to its pod template does.
    pub update: Update,
    /// How its pods are removed, if there is a way that keeps what it needs to start again.
    pub pause: Option<Pause>,
    /// Whether the guard may pause it. The chart grants `patch` on these.
    pub is_guarded: bool,
    /// How a person stops it, if it has no pause.
    pub stop_by_hand: &'static str,
}

/// Finds the pod templates of an object. It follows from the kind, so it tells no two rows apart.
#[derive(Debug)]
pub(crate) struct PodSets(pub fn(&Value) -> Templates);

impl PartialEq for PodSets {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a change to a pod template does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// New pods can start before old ones stop.
    Surge,
    /// Each pod stops before its successor starts, and `kubectl rollout status` follows that.
    Replace,
    /// Its controller replaces the pods in a way of its own.
    ByController,
    /// It holds for the runs that start later.
    NextRun,
    /// The pods that it has stay as they are, so the template is not patched.
    Never,
}

/// The field that pauses a kind. Every pause removes the pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pause {
    /// The path to the field.
    pub field: &'static [&'static str],
    /// What the field is set to.
    pub method: PauseMethod,
}

/// The ways to pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseMethod {
    /// A flag becomes true.
    Suspend,
    /// A count becomes zero.
    ScaleToZero,
    /// An annotation is added.
    Annotate,
    /// A flag becomes false.
    Deactivate,
    /// The pod is evicted. No field changes, and its owner starts it again.
    Evict,
}

const REPLICAS: Pause = Pause { field: &["spec", "replicas"], method: ScaleToZero };
const SUSPEND: Pause = Pause { field: &["spec", "suspend"], method: Suspend };
const RUN_POLICY: Pause = Pause { field: &["spec", "runPolicy", "suspend"], method: Suspend };
const STOPPED: Pause = Pause { field: &["metadata", "annotations", "kubeflow-resource-stopped"], method: Annotate };
const INACTIVE: Pause = Pause { field: &["spec", "active"], method: Deactivate };
/// JupyterHub sees that the pod is gone, and shows the server as stopped.
const EVICTION: Pause = Pause { field: &["metadata", "deletionTimestamp"], method: Evict };

const fn row(
    group: &'static str,
    kind: &'static str,
    pod_sets: fn(&Value) -> Templates,
    update: Update,
    pause: Option<Pause>,
) -> WorkloadKind {
    WorkloadKind {
        group,
        kind,
        pod_sets: PodSets(pod_sets),
        update,
        pause,
        is_guarded: false,
        stop_by_hand: "save its work, and stop or delete it.",
    }
}

/// Kubernetes' own kinds come first, the nearest to the pods first, since owners are listed in this order.
#[rustfmt::skip]
pub static WORKLOAD_KINDS: &[WorkloadKind] = &[
    row("apps",                     "ReplicaSet",       replicated,        Never,        Some(REPLICAS)),
    row("apps",                     "Deployment",       replicated,        Surge,        Some(REPLICAS)).guarded(),
    row("apps",                     "StatefulSet",      replicated,        Replace,      Some(REPLICAS)).guarded(),
    row("apps",                     "DaemonSet",        daemon_set,        Replace,      None),
    row("batch",                    "Job",              job,               Never,        Some(SUSPEND)).guarded(),
    row("batch",                    "CronJob",          cron_job,          NextRun,      Some(SUSPEND)),
    row("argoproj.io",              "Rollout",          replicated,        ByController, Some(REPLICAS)),
    row("argoproj.io",              "Workflow",         workflow,          Never,        None),
    row("batch.volcano.sh",         "Job",              volcano_job,       Never,        None)
        .stopped_by("save its work, and run `vcctl job suspend`. `vcctl job resume` starts it again."),
    row("jobset.x-k8s.io",          "JobSet",           job_set,           Never,        Some(SUSPEND)),
    row("kubeflow.org",             "MPIJob",           kubeflow_job,      Never,        Some(RUN_POLICY)),
    row("kubeflow.org",             "Notebook",         notebook,          ByController, Some(STOPPED)).guarded(),
    row("kubeflow.org",             "PyTorchJob",       kubeflow_job,      Never,        Some(RUN_POLICY)).guarded(),
    row("kubeflow.org",             "TFJob",            kubeflow_job,      Never,        Some(RUN_POLICY)),
    row("leaderworkerset.x-k8s.io", "LeaderWorkerSet",  leader_worker_set, ByController, Some(REPLICAS)),
    row("ray.io",                   "RayCluster",       ray,               Never,        Some(SUSPEND)).guarded(),
    row("ray.io",                   "RayJob",           ray,               Never,        Some(SUSPEND)).guarded(),
    row("ray.io",                   "RayService",       ray,               ByController, None),
    row("serving.kserve.io",        "InferenceService", inference_service, ByController, None)
        .stopped_by("give it the annotation `serving.kserve.io/stop: \"true\"`, which needs a recent KServe."),
    row("sparkoperator.k8s.io",     "SparkApplication", spark,             Never,        None),
    row("trainer.kubeflow.org",     "TrainJob",         train_job,         Never,        Some(SUSPEND)).guarded(),
    // These two own no pods. Kueue's Workload stands for a job, and only JupyterHub's bare pods can be paused.
    row(KUEUE_GROUP,                "Workload",         queued_workload,   Never,        Some(INACTIVE)).guarded(),
    row("",                         "Pod",              pod,               Never,        Some(EVICTION)).guarded(),
];

impl WorkloadKind {
    const fn guarded(self) -> Self {
        Self { is_guarded: true, ..self }
    }

    const fn stopped_by(self, stop_by_hand: &'static str) -> Self {
        Self { stop_by_hand, ..self }
    }

    /// The kinds that own pods.
    pub fn owners() -> impl Iterator<Item = &'static Self> + Clone {
        WORKLOAD_KINDS.iter().filter(|row| row.pause.is_none_or(|pause| !matches!(pause.method, Deactivate | Evict)))
    }

    /// The row of `kind`, if there is one.
    pub fn of(kind: &ApiKind) -> Option<&'static Self> {
        WORKLOAD_KINDS.iter().find(|row| (row.group, row.kind) == (&*kind.group, &*kind.kind))
    }

    /// The row of an object's kind.
    pub fn of_object(object: &Value) -> Option<&'static Self> {
        Self::of(&ApiKind::of(object["apiVersion"].as_str()?, object["kind"].as_str()?))
    }

    /// The row of a workload. Metrics show no group, so without its object the first kind of that name is taken.
    pub fn of_workload(workload: &Workload, cluster: &Cluster) -> Option<&'static Self> {
        match cluster.definition(workload) {
            Some(definition) => Self::of(&ApiKind::new(&definition.group, &workload.kind)),
            None => WORKLOAD_KINDS.iter().find(|row| row.kind == &*workload.kind),
        }
    }

    /// Its kind, with the group.
    pub fn api_kind(&self) -> ApiKind {
        ApiKind::new(self.group, self.kind)
    }
}

impl Pause {
    /// The value of its field in `object`. Null if there is none.
    pub fn value<'v>(&self, object: &'v Value) -> &'v Value {
        self.field.iter().fold(object, |value, key| &value[key])
    }

    /// Whether `object` is paused.
    pub fn is_on(&self, object: &Value) -> bool {
        match self.method {
            Annotate | Evict => !self.value(object).is_null(),
            Suspend | ScaleToZero | Deactivate => *self.value(object) == self.paused_value(),
        }
    }

    /// The value that pauses. For an annotation, any text does.
    pub fn paused_value(&self) -> Value {
        match self.method {
            Suspend => json!(true),
            ScaleToZero => json!(0),
            Annotate => json!("true"),
            Deactivate => json!(false),
            Evict => Value::Null,
        }
    }

    /// Adds to a merge `patch` that the field becomes `value`.
    pub fn set(&self, patch: &mut Value, value: Value) {
        *self.field.iter().fold(patch, |inner, key| &mut inner[key]) = value;
    }
}

/// Whether `pod` is a user's server that JupyterHub started.
pub fn is_jupyterhub_server(pod: &Value) -> bool {
    let metadata = &pod["metadata"];
    let is_server = |key: &&str| metadata["labels"][key] == "singleuser-server";
    ["component", "app.kubernetes.io/component"].iter().any(is_server)
        && ["labels", "annotations"].iter().any(|place| metadata[place]["hub.jupyter.org/username"].is_string())
}

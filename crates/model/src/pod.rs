use std::sync::Arc;

use crate::{AppMetrics, Labels, Meta, MigProfile, Name, Resources, Span, Stepped, Time};

/// A pod that was bound to a GPU node. A history may have a million.
#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    /// Its name.
    pub name: Name,
    /// The top of its owner chain, which also gives its namespace.
    pub workload: Workload,
    /// The name of its direct owner, such as a ReplicaSet or a Job.
    pub parent: Option<Name>,
    /// Whether it runs to completion: any of its owners is a batch job.
    pub is_batch: bool,
    /// From binding until it finished or was deleted.
    pub bound: Span,
    /// When it was made, if that was seen.
    pub created: Option<Time>,
    /// When it was first ready.
    pub ready: Option<Time>,
    /// How it ended.
    pub outcome: Outcome,
    /// Its effective request of CPUs and memory.
    pub requests: Resources,
    /// Its service-mesh proxies.
    pub sidecars: Box<[Sidecar]>,
    /// Its own labels, then its owners', nearest first, then its namespace's.
    pub meta: Box<[Arc<Meta>]>,
    /// The GPUs that it held.
    pub holdings: Box<[Holding]>,
    /// Whether it asks for an accelerator by another resource than NVIDIA's or AMD's plugin offers.
    pub uses_other_plugin: bool,
    /// Whether it is a worker of Slurm, or a job on one. Only Slurm may stop or move those.
    pub is_of_slurm: bool,
    /// The labels that it demands of its node, where the API showed them.
    pub node_selector: Labels,
    /// What it reported of its work, and what befell it. Most pods share one that is blank.
    pub app_metrics: Arc<AppMetrics>,
    /// What could not be seen of it.
    pub unknown: Unknown,
}

/// What could not be seen of a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unknown {
    /// Its owner, so that its workload is guessed from its name.
    pub owner: bool,
    /// Its request, so that it holds what telemetry names it on.
    pub request: bool,
    /// Its phase, so that it may have finished or failed unseen.
    pub phase: bool,
    /// Its labels, but for those that its cluster's metrics have.
    pub labels: bool,
    /// Whether it holds a GPU, by a DRA claim or as a KAI fraction, or which other accelerator it holds.
    pub devices: bool,
    /// Who uses the GPU that it reserves for KAI, so that it pays in their place.
    pub sharers: bool,
}

impl Pod {
    /// The value at `time` of the label `key`, on the pod or the nearest object above it.
    pub fn label(&self, key: &str, time: Time) -> Option<&Name> {
        self.meta.iter().find_map(|meta| meta.labels.at(time)?.get(key))
    }

    /// The CPUs and memory that it needs on another machine: its requests, or the memory that it used if that is more.
    pub fn needs(&self) -> Resources {
        Resources { memory_gib: self.requests.memory_gib.max(self.app_metrics.peak_memory_gib.ceil()), ..self.requests }
    }

    /// Whether it, or any object above it, is known to have had a label.
    pub fn has_labels(&self) -> bool {
        self.meta.iter().flat_map(|meta| meta.labels.values()).any(|labels| !labels.is_empty())
    }

    /// The value of the annotation `key`, on the pod or the nearest object above it.
    pub fn annotation(&self, key: &str) -> Option<&Name> {
        self.meta.iter().find_map(|meta| meta.annotations.get(key))
    }

    /// The moments at which any of its labels changed.
    pub fn label_changes(&self) -> impl Iterator<Item = Time> + '_ {
        self.meta.iter().flat_map(|meta| meta.labels.changes())
    }

    /// Whether its kind, its labels or its name show that somebody works in it.
    pub fn is_notebook(&self) -> bool {
        const WORDS: [&str; 7] = ["notebook", "notebooks", "nb", "jupyter", "jupyterlab", "vscode", "rstudio"];
        let (label, kind) = (|key| self.label(key, self.bound.end), &*self.workload.kind);
        let is_marked = label("notebook_name").is_some()
            || label("component").is_some_and(|value| &**value == "singleuser-server")
            || self.workload.name.split('-').any(|word| WORDS.contains(&word));
        kind == "Notebook" || (matches!(kind, "StatefulSet" | "Pod") && is_marked)
    }

    /// Whether it is a batch job's, or reports a loss or steps.
    pub fn is_training(&self) -> bool {
        self.is_batch || !self.app_metrics.loss.is_empty() || !self.app_metrics.steps.is_empty()
    }

    /// The name of the job that it is part of: under a schedule the one that was started, else its workload.
    pub fn job(&self) -> &Name {
        let is_scheduled = ["Cron", "Scheduled"].iter().any(|start| self.workload.kind.starts_with(start));
        self.parent.as_ref().filter(|_| is_scheduled).unwrap_or(&self.workload.name)
    }

    /// Whether it is made again when it is evicted, and loses nothing by it.
    pub fn is_replica(&self) -> bool {
        !(self.is_batch || self.is_notebook() || matches!(&*self.workload.kind, "Pod" | "RayCluster"))
    }

    /// Whether its work was lost to its own failure. A server's pod that fails has still served.
    pub fn failed_run(&self) -> bool {
        self.outcome == Outcome::Failed && (self.is_batch || self.workload.is_bare_pod())
    }
}

/// How a pod's time on its node ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was deleted, or it outlasted the window.
    Unfinished,
    /// It succeeded.
    Succeeded,
    /// It failed by itself.
    Failed,
    /// It was evicted, preempted, deleted or shut down with its node.
    Disrupted,
}

/// The object at the top of a pod's owner chain. A bare pod is its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Workload {
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// Its Kubernetes kind.
    pub kind: Name,
}

impl Workload {
    /// Whether the pods of an owner of this kind run to completion.
    pub fn is_batch_kind(kind: &str) -> bool {
        const OTHERS: [&str; 6] = ["JobSet", "Workflow", "TaskRun", "PipelineRun", "SparkApplication", "AppWrapper"];
        kind.to_ascii_lowercase().ends_with("job") || OTHERS.iter().any(|other| other.eq_ignore_ascii_case(kind))
    }

    /// Whether it is a pod with no owner.
    pub fn is_bare_pod(&self) -> bool {
        &*self.kind == "Pod"
    }

    /// Whether its pods belong to their node: a DaemonSet's, or static pods, which the node owns.
    pub fn is_node_agent(&self) -> bool {
        Self::is_node_agent_kind(&self.kind)
    }

    /// Whether the pods of an owner of this kind belong to their node.
    pub fn is_node_agent_kind(kind: &str) -> bool {
        matches!(kind, "DaemonSet" | "Node")
    }
}

/// A service-mesh proxy in a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Sidecar {
    /// The container's name.
    pub name: Name,
    /// What it requests.
    pub requests: Resources,
}

/// One GPU, or part of one, that a pod held for a while. A pod with four GPUs has four holdings.
#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    /// When it was held.
    pub span: Span,
    /// What was held.
    pub device_kind: DeviceKind,
    /// The share of one GPU.
    pub share: f64,
    /// The index in [`crate::Node::devices`], where telemetry says which device it was.
    pub device: Option<usize>,
    /// The utilization by this pod's own processes, out of [`crate::Reading::FULL`], where that is measured.
    pub own_use: Option<Arc<Stepped<u16>>>,
}

/// The kinds of holding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU that has no MIG partitions, or a fraction of it.
    Whole,
    /// A MIG instance, or a time-slice of one.
    Mig(MigProfile),
}

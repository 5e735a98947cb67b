//! The queues of a cluster, and the jobs that were submitted to them.

use std::collections::BTreeMap;

use crate::{Labels, Name, Span, Time, Timeline, Workload};

/// A namespace, and a name in it.
type InNamespace = (Name, Name);

/// All that is known of a cluster's queues.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queueing {
    /// By name.
    pub queues: BTreeMap<Name, Queue>,
    /// The ClusterQueue of each LocalQueue. The empty name stands for any of its namespace.
    pub local_queues: BTreeMap<InNamespace, Name>,
    /// By the job's namespace and name, the earliest first.
    pub submissions: BTreeMap<InNamespace, Vec<Submission>>,
    /// The node labels of each ResourceFlavor.
    pub flavors: BTreeMap<Name, Labels>,
}

/// What holds jobs back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QueueSystem {
    /// A ClusterQueue.
    Kueue,
    /// A queue of Volcano.
    Volcano,
    /// A queue of KAI.
    Kai,
    /// A partition.
    Slurm,
    /// The ResourceQuota of a namespace.
    ResourceQuota,
}

/// One queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Queue {
    /// Its system.
    pub system: QueueSystem,
    /// The group of queues that lend each other what they don't use.
    pub cohort: Option<Name>,
    /// In the order in which they are tried. Empty if its quota is not known.
    pub quotas: Vec<Quota>,
    /// How it admits, if its object was read.
    pub policy: Option<Policy>,
    /// The GPUs that it has admitted, by its own metrics.
    pub used_gpus: Option<Timeline<f64>>,
    /// The GPUs that its waiting jobs ask for, by the same.
    pub pending_gpus: Option<Timeline<f64>>,
    /// Its waiting jobs, with GPUs or without, by the same.
    pub pending_jobs: Option<Timeline<f64>>,
}

/// A queue's GPUs of one flavor.
#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// The flavor. It is empty in a system that has none.
    pub flavor: Name,
    /// The GPUs that are its own.
    pub nominal: Timeline<f64>,
    /// The most that it may borrow beyond those.
    pub borrowing_limit: Option<f64>,
    /// The most of them that it lends.
    pub lending_limit: Option<f64>,
}

/// How a queue admits and preempts. The default is Kueue's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// Whether a job that does not fit blocks those behind it.
    pub is_strict: bool,
    /// Which jobs of other queues it preempts to get its own quota back.
    pub reclaims: Preemption,
    /// Which of its own jobs it preempts.
    pub preempts_own: Preemption,
    /// Its settings that the replay does not model.
    pub unmodelled: Vec<&'static str>,
}

/// Which running jobs give way to one that waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preemption {
    /// None.
    #[default]
    Never,
    /// Those of lower priority.
    LowerPriority,
    /// Those too that have the same priority and were submitted later.
    LowerOrNewer,
    /// Any.
    Any,
}

/// A job, as it was seen before it had pods on nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    /// The job.
    pub job: Workload,
    /// Its queue, if that is known.
    pub queue: Option<Name>,
    /// From its submission until it was last seen waiting.
    pub waited: Span,
    /// When it was last admitted, if that is known.
    pub admitted: Option<Time>,
    /// What it asks for, if that is known.
    pub size: Option<JobSize>,
    /// Higher goes first.
    pub priority: i32,
}

/// The GPUs of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobSize {
    /// Those of all its pods.
    pub gpus: u32,
    /// The most of any pod.
    pub each: u32,
}

impl JobSize {
    /// So many like pods.
    pub fn of(pods: u32, each: u32) -> Self {
        Self { gpus: pods.saturating_mul(each), each }
    }

    /// Its pods, and those of `other`.
    pub fn with(self, other: Self) -> Self {
        Self { gpus: self.gpus.saturating_add(other.gpus), each: self.each.max(other.each) }
    }

    /// How many of its largest pod it amounts to.
    pub fn pods(self) -> u32 {
        self.gpus / self.each.max(1)
    }
}

impl Queue {
    /// A queue of which nothing else is known.
    pub fn of(system: QueueSystem) -> Self {
        Self {
            system,
            cohort: None,
            quotas: Vec::new(),
            policy: None,
            used_gpus: None,
            pending_gpus: None,
            pending_jobs: None,
        }
    }
}

impl QueueSystem {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["kueue", "volcano", "kai", "slurm", "resource-quota"][self as usize]
    }
}

impl Queueing {
    /// The ClusterQueue behind the LocalQueue `local` of a namespace, as far as that can be told.
    pub fn cluster_queue(&self, namespace: &Name, local: &str) -> Option<&Name> {
        let known = |local: &str| self.local_queues.get(&(namespace.clone(), local.into()));
        let only = || {
            let mut of_kueue = self.queues.iter().filter(|(_, queue)| queue.system == QueueSystem::Kueue);
            of_kueue.next().filter(|_| of_kueue.next().is_none()).map(|(name, _)| name)
        };
        known(local).or_else(|| known("")).or_else(only)
    }
}

use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Header, Subject};

/// Who waited for GPUs, and why.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Queues {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The free GPUs that waiting jobs could have used, at each moment at most what they asked for. It is of all the
    /// queues of the chosen clusters.
    pub idle_while_waiting: Amount,
    /// The one with most waiting first. The pods that are in no queue are in `(none)`.
    pub queues: Vec<QueueRow>,
    /// The jobs that no node or no quota could ever take. They are in no wait.
    pub never_fit: Vec<NeverFits>,
    /// What the limits that were asked for change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<QueuesWhatIf>,
    /// What limits the figures.
    pub caveats: Vec<String>,
}

impl Queues {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.queues/v1";
}

/// One queue.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QueueRow {
    /// Its name.
    pub name: String,
    /// Its cluster.
    pub cluster: String,
    /// `kueue`, `volcano`, `kai`, `slurm` or `resource-quota`. Null if only labels name it.
    pub system: Option<&'static str>,
    /// The group of queues that lend to each other.
    pub cohort: Option<String>,
    /// Its own GPUs as the window ends. Null if that is not known.
    pub quota_gpus: Option<f64>,
    /// What it held.
    pub gpu_hours: f64,
    /// What that cost. Null if its pods or their prices are not known.
    pub cost: Option<f64>,
    /// What it held beyond its quota.
    pub borrowed_gpu_hours: Option<f64>,
    /// Its jobs that ran or waited in the window.
    pub jobs: usize,
    /// Those of them that still wait. They count for their time so far.
    pub jobs_waiting: usize,
    /// From a job's submission until its first pod was bound. Null if no job's wait is known.
    pub wait_hours: Option<WaitHours>,
    /// The GPUs that its jobs waited for in the window, by cause.
    pub waiting_gpu_hours: WaitingGpuHours,
    /// Its own GPUs that stood free while other queues were out of quota.
    pub stranded: Amount,
    /// The same jobs under the limits that were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<QueueWhatIf>,
    /// Equal periods of the window.
    pub timeline: Vec<QueuePoint>,
}

/// The waits of some jobs.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct WaitHours {
    /// On average.
    pub mean: f64,
    /// Half of them waited no longer.
    pub median: f64,
    /// The same for 95% of them.
    pub p95: f64,
}

/// Waiting, by its cause.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct WaitingGpuHours {
    /// Enough GPUs were free, in a shape that fits.
    pub quota: f64,
    /// Enough were free, but not together.
    pub fragmentation: f64,
    /// Too few were free.
    pub capacity: f64,
}

impl WaitingGpuHours {
    /// Of all causes.
    pub fn all(self) -> f64 {
        self.quota + self.fragmentation + self.capacity
    }

    pub(crate) fn by_cause(self) -> [(&'static str, f64); 3] {
        [("quota", self.quota), ("fragmentation", self.fragmentation), ("capacity", self.capacity)]
    }
}

/// One queue in a replay.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QueueWhatIf {
    /// The waits of its jobs in a replay with nothing changed.
    pub unchanged_wait_hours: Option<WaitHours>,
    /// Their waits under the limits, with those after a preemption.
    pub wait_hours: Option<WaitHours>,
    /// The work that its jobs do again after preemptions.
    pub lost_gpu_hours: f64,
}

/// The mean GPUs of a queue in one period.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QueuePoint {
    /// When the period starts.
    pub from: String,
    /// Its own.
    pub quota: Option<f64>,
    /// Those that it held.
    pub used: f64,
    /// Those that its jobs waited for.
    pub waiting: f64,
}

/// A job that could never start.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NeverFits {
    /// The job.
    pub subject: Subject,
    /// Its queue.
    pub queue: String,
    /// The GPUs of all its pods.
    pub gpus: u32,
    /// The most of any pod.
    pub largest_pod_gpus: u32,
}

/// A replay of all queues.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct QueuesWhatIf {
    /// True if the next two figures are over 10% apart, or there is any doubt.
    pub estimate: bool,
    /// The mean wait in the record. Of several clusters, it is of one that is replayed least well.
    pub recorded_mean_wait_hours: Option<f64>,
    /// The same in a replay with nothing changed.
    pub unchanged_mean_wait_hours: Option<f64>,
    /// What the replay does not model, or has to guess.
    pub doubts: Vec<String>,
    /// The waits of all jobs together, less those of the replay with nothing changed.
    pub wait_hours_change: f64,
    /// What the nodes that were asked for add to the window's cost. Null if they have no price.
    pub cost_change: Option<f64>,
    /// What an hour less of a job's waiting costs. Null if it costs nothing, or none ends.
    pub cost_per_wait_hour: Option<f64>,
}

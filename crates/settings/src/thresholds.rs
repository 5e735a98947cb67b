use model::Millis;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Hours, Positive, Ratio};

/// The rules. Of two findings on one subject, the earlier rule's is nearer the root cause.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`gpuspend explain` describes each")]
pub enum RuleName {
    BrokenGpuNode,
    StuckPod,
    StalledTraining,
    DataStarved,
    RepeatedDownload,
    FailedRuns,
    IdleGpu,
    EmptyNode,
    UnrequestedUse,
    OversizedRequest,
    PoorBatching,
    DuplicateModel,
    WrongGpuType,
    ShareableGpu,
    QuantizationCandidate,
    SpotCandidate,
    NoAutoscaling,
    Fragmentation,
    StrandedQuota,
    UntaintedGpuPool,
    CpuPodsOnGpuNodes,
    CheckpointBloat,
    ManualOperations,
    UnownedWorkload,
    SpendJump,
}

impl RuleName {
    /// The name as settings and documents spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::BrokenGpuNode => "broken-gpu-node",
            Self::StuckPod => "stuck-pod",
            Self::StalledTraining => "stalled-training",
            Self::DataStarved => "data-starved",
            Self::RepeatedDownload => "repeated-download",
            Self::FailedRuns => "failed-runs",
            Self::IdleGpu => "idle-gpu",
            Self::EmptyNode => "empty-node",
            Self::UnrequestedUse => "unrequested-use",
            Self::OversizedRequest => "oversized-request",
            Self::PoorBatching => "poor-batching",
            Self::DuplicateModel => "duplicate-model",
            Self::WrongGpuType => "wrong-gpu-type",
            Self::ShareableGpu => "shareable-gpu",
            Self::QuantizationCandidate => "quantization-candidate",
            Self::SpotCandidate => "spot-candidate",
            Self::NoAutoscaling => "no-autoscaling",
            Self::Fragmentation => "fragmentation",
            Self::StrandedQuota => "stranded-quota",
            Self::UntaintedGpuPool => "untainted-gpu-pool",
            Self::CpuPodsOnGpuNodes => "cpu-pods-on-gpu-nodes",
            Self::CheckpointBloat => "checkpoint-bloat",
            Self::ManualOperations => "manual-operations",
            Self::UnownedWorkload => "unowned-workload",
            Self::SpendJump => "spend-jump",
        }
    }
}

/// Declares a table of settings in which every key has a default.
macro_rules! table {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $kind:ty = $default:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$doc])* pub $key: $kind,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

/// `[rules.NAME]`: when each rule fires.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each field's type describes it")]
pub struct Thresholds {
    pub idle_gpu: IdleGpu,
    pub empty_node: EmptyNode,
    pub wrong_gpu_type: WrongGpuType,
    pub no_autoscaling: NoAutoscaling,
    pub cpu_pods_on_gpu_nodes: CpuPodsOnGpuNodes,
    pub broken_gpu_node: BrokenGpuNode,
    pub stuck_pod: StuckPod,
    pub stalled_training: StalledTraining,
    pub data_starved: DataStarved,
    pub repeated_download: RepeatedDownload,
    pub failed_runs: FailedRuns,
    pub unrequested_use: UnrequestedUse,
    pub poor_batching: PoorBatching,
    pub checkpoint_bloat: CheckpointBloat,
    pub spend_jump: SpendJump,
    pub stranded_quota: StrandedQuota,
}

table! {
    /// `[rules.stranded-quota]`
    StrandedQuota {
        /// How long in all a queue's GPUs must stand free while another queue is out of quota.
        hours: Hours = Hours(Millis::HOUR),
    }
}

table! {
    /// `[rules.spend-jump]`
    SpendJump {
        /// How many times the top of its range a day must cost.
        factor: Positive = Positive(1.5),
        /// The fewest GPU-hours that a team must hold on that day.
        gpu_hours: Positive = Positive(24.0),
    }
}

table! {
    /// `[rules.idle-gpu]`
    IdleGpu {
        /// How long on end all of a workload's GPUs must be idle.
        hours: Hours = Hours(Millis::HOUR * 4),
    }
}

table! {
    /// `[rules.empty-node]`
    EmptyNode {
        /// How long on end a node must be empty.
        hours: Hours = Hours(Millis::HOUR),
    }
}

table! {
    /// `[rules.wrong-gpu-type]`
    WrongGpuType {
        /// The mean utilization under which a cheaper model is looked for.
        utilization_below: Ratio = Ratio(0.3),
    }
}

table! {
    /// `[rules.no-autoscaling]`
    NoAutoscaling {
        /// The mean utilization under which a fixed size is questioned.
        utilization_below: Ratio = Ratio(0.5),
        /// The most that the size may move and still count as fixed.
        size_moves_at_most: Ratio = Ratio(0.1),
        /// The least that the load must fall from its peak to its trough.
        load_falls_by: Ratio = Ratio(0.4),
    }
}

table! {
    /// `[rules.cpu-pods-on-gpu-nodes]`
    CpuPodsOnGpuNodes {
        /// How long a workload's pods must run there in all. It spares the validators that run when a node starts.
        hours: Hours = Hours(Millis::MINUTE * 15),
    }
}

table! {
    /// `[rules.broken-gpu-node]`
    BrokenGpuNode {
        /// How long on end a node must be out of order.
        hours: Hours = Hours(Millis::MINUTE * 30),
        /// The temperature from which a GPU is too hot.
        celsius: Positive = Positive(87.0),
    }
}

table! {
    /// `[rules.stuck-pod]`
    StuckPod {
        /// How long a pod must be stuck.
        hours: Hours = Hours(Millis::MINUTE * 30),
    }
}

table! {
    /// `[rules.stalled-training]`
    StalledTraining {
        /// How long the loss must go without improving.
        hours: Hours = Hours(Millis::HOUR),
        /// The least fall of the loss that counts as improving.
        improvement: Ratio = Ratio(0.001),
        /// How many times its level of the hour before a loss must be, to have exploded.
        explosion: Positive = Positive(3.0),
    }
}

table! {
    /// `[rules.data-starved]`
    DataStarved {
        /// The share of its working time that a job must lose.
        lost_at_least: Ratio = Ratio(0.2),
        /// What a pod must read, in MiB a second, to count as reading.
        reads_mib_per_second: Positive = Positive(5.0),
    }
}

table! {
    /// `[rules.repeated-download]`
    RepeatedDownload {
        /// What a run must download while its GPUs are idle, in GiB.
        gib: Positive = Positive(10.0),
    }
}

table! {
    /// `[rules.failed-runs]`
    FailedRuns {
        /// The GPU-hours that failed pods must have burned.
        gpu_hours: Positive = Positive(1.0),
    }
}

table! {
    /// `[rules.unrequested-use]`
    UnrequestedUse {
        /// How long such a GPU must be busy in all.
        hours: Hours = Hours(Millis::MINUTE * 30),
    }
}

table! {
    /// `[rules.poor-batching]`
    PoorBatching {
        /// How long requests must queue in all.
        hours: Hours = Hours(Millis::HOUR),
    }
}

table! {
    /// `[rules.checkpoint-bloat]`
    CheckpointBloat {
        /// By how many GiB a volume must grow.
        gib: Positive = Positive(10.0),
    }
}

table! {
    /// `[fit]`: when a workload fits a GPU.
    Fit {
        /// What is added to its peak memory.
        memory_headroom: Ratio = Ratio(0.1),
        /// The highest projected load.
        load_at_most: Ratio = Ratio(0.8),
        /// The share of steps in which the load must stay within that.
        share_of_steps: Ratio = Ratio(0.99),
        /// The highest expected slowdown of a server whose latency is measured, where no latency target applies.
        slowdown_at_most: Positive = Positive(1.5),
    }
}

table! {
    /// `[plan]`: what the replay assumes.
    Assumptions {
        /// The load for which `autoscale` sizes replicas.
        target_load: Ratio = Ratio(0.7),
        /// How often a spot node is taken back, in an hour.
        spot_interruptions: Ratio = Ratio(0.05),
    }
}

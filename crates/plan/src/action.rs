//! The actions, and what holds for every step of each.

/// A kind of change. Changes compose in this order, whatever the order of their steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "`Action::traits` says what each does")]
pub enum Action {
    Release,
    StopEarly,
    Shrink,
    MergeModels,
    ChangeGpu,
    TimeSlice,
    Mig,
    Spot,
    Autoscale,
    Taint,
    Pack,
    ScaleToZero,
}

/// How much can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// Little, and it is quickly undone.
    Low,
    /// Work is restarted or delayed.
    Medium,
    /// One workload can harm another.
    High,
}

impl Risk {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

pub(crate) struct Traits {
    pub name: &'static str,
    /// What is done; the subjects follow it.
    pub verb: &'static str,
    /// Hours of work for the step, and for each of its subjects.
    pub effort: (f64, f64),
    pub risk: Risk,
    pub danger: &'static str,
    /// What shows afterwards that it worked.
    pub sign: &'static str,
}

impl Action {
    /// Every action.
    pub const ALL: [Self; 12] = [
        Self::Release,
        Self::StopEarly,
        Self::Shrink,
        Self::MergeModels,
        Self::ChangeGpu,
        Self::TimeSlice,
        Self::Mig,
        Self::Spot,
        Self::Autoscale,
        Self::Taint,
        Self::Pack,
        Self::ScaleToZero,
    ];

    /// Its name in documents and flags.
    pub fn as_str(self) -> &'static str {
        self.traits().name
    }

    pub(crate) fn is_sharing(self) -> bool {
        matches!(self, Self::TimeSlice | Self::Mig)
    }

    pub(crate) fn is_on_pools(self) -> bool {
        matches!(self, Self::Taint | Self::Pack | Self::ScaleToZero)
    }

    pub(crate) fn traits(self) -> Traits {
        let traits = |name, verb, effort, risk, danger, sign| Traits { name, verb, effort, risk, danger, sign };
        match self {
            Self::Release => traits(
                "release",
                "Release the idle GPUs of",
                (0.5, 0.25),
                Risk::Low,
                "What a pod has only in memory is lost. Ask its owner first.",
                "no idle-gpu or stuck-pod finding for them",
            ),
            Self::StopEarly => traits(
                "stop-early",
                "Stop the stalled runs of",
                (1.0, 1.0),
                Risk::Medium,
                "A run that is stopped loses its work since its last checkpoint, and a plateau may end by itself when \
                 the learning rate falls. Ask its owner first.",
                "no stalled-training finding that lasts much beyond the patience",
            ),
            Self::MergeModels => traits(
                "merge-models",
                "Serve one model once for",
                (4.0, 4.0),
                Risk::Medium,
                "One name can hide other weights, adapters or settings. Latency is not replayed, so move one team's \
                 callers first, as a canary.",
                "no duplicate-model finding for that model",
            ),
            Self::Shrink => traits(
                "shrink",
                "Request fewer GPUs for",
                (0.5, 0.5),
                Risk::Medium,
                "A card that never worked may hold data in its memory, which then has to fit on the others.",
                "no oversized-request finding for them",
            ),
            Self::ChangeGpu => traits(
                "change-gpu",
                "Use a cheaper GPU for",
                (4.0, 2.0),
                Risk::Medium,
                "Latency is not replayed, and metrics don't show the use of FP8. Compare one canary replica first.",
                "no wrong-gpu-type finding for them",
            ),
            Self::TimeSlice => traits(
                "time-slice",
                "Share cards in time among",
                (6.0, 1.0),
                Risk::High,
                "Sharers are not isolated: one can take the memory of all, or crash the card. Latency is not \
                 replayed, so start with one workload on the new pool, as a canary.",
                "fewer GPU-hours for them, and a higher utilization",
            ),
            Self::Mig => traits(
                "mig",
                "Use MIG instances for",
                (8.0, 1.0),
                Risk::Medium,
                "An instance can't burst beyond its slices. Latency is not replayed, so start with one workload on \
                 the new pool, as a canary.",
                "fewer GPU-hours for them, and a higher utilization",
            ),
            Self::Spot => traits(
                "spot",
                "Use spot nodes for",
                (4.0, 0.25),
                Risk::Medium,
                "Spot prices move, and where no spot node is to be had the fallback saves nothing. Interrupt one run \
                 first, and see that it resumes.",
                "no spot-candidate finding for them, and no rise in the failed bucket",
            ),
            Self::Autoscale => traits(
                "autoscale",
                "Autoscale",
                (4.0, 2.0),
                Risk::Medium,
                "Latency is not replayed, and load is a late signal. As a canary, raise the minimum at first.",
                "no no-autoscaling finding for them or their pool",
            ),
            Self::Taint => traits(
                "taint",
                "Keep pods without GPUs off",
                (1.0, 1.0),
                Risk::Low,
                "Other nodes must have room for the pods that leave, and a GPU pod that lacks the toleration stays pending.",
                "no cpu-pods-on-gpu-nodes finding",
            ),
            Self::Pack => traits(
                "pack",
                "Pack pods onto fewer nodes in",
                (3.0, 1.0),
                Risk::Medium,
                "Replicas restart as their nodes drain, and the loss of one node then takes more of them.",
                "less in the unallocated bucket",
            ),
            Self::ScaleToZero => traits(
                "scale-to-zero",
                "Remove empty nodes from",
                (0.5, 0.5),
                Risk::Low,
                "A pod that finds no node waits about 10 minutes for one.",
                "no empty-node finding",
            ),
        }
    }
}

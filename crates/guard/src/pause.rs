//! What the guard says of each way to pause, and the kinds that it pauses.

use platform::{Pause, PauseMethod, WORKLOAD_KINDS, WorkloadKind};

/// A kind that the guard may pause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pausable {
    /// Its row.
    pub row: &'static WorkloadKind,
    pub(crate) pause: Pause,
}

impl Pausable {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        WORKLOAD_KINDS.iter().filter_map(Self::of)
    }

    pub(crate) fn of(row: &'static WorkloadKind) -> Option<Self> {
        Some(Self { row, pause: row.pause.filter(|_| row.is_guarded)? })
    }

    /// Whether the object outlasts its pause, so that it has a record and can be resumed.
    pub fn keeps_object(&self) -> bool {
        self.pause.method != PauseMethod::Evict
    }

    /// The name of its pause in documents.
    pub fn action(&self) -> &'static str {
        self.words().0
    }

    /// What a workload then is.
    pub fn done(&self) -> &'static str {
        self.words().1
    }

    /// What its owner loses by it.
    pub fn loss(&self) -> &'static str {
        match self.pause.method {
            PauseMethod::Suspend | PauseMethod::Deactivate if self.row.kind != "RayCluster" => {
                "A paused job loses the work since its last checkpoint."
            }
            _ => "What is only in its memory, or outside its volumes, is lost.",
        }
    }

    fn words(&self) -> (&'static str, &'static str) {
        match self.pause.method {
            PauseMethod::Suspend => ("suspend", "suspended"),
            PauseMethod::ScaleToZero => ("scale-to-zero", "scaled to zero"),
            PauseMethod::Annotate => ("stop", "stopped"),
            PauseMethod::Deactivate => ("deactivate", "deactivated"),
            PauseMethod::Evict => ("evict", "stopped"),
        }
    }
}

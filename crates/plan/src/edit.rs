//! One change to one workload or pool: as the replay takes it, and as a step tells it.

use std::sync::Arc;

use model::{Name, Server, Span, Spans};
use rules::Subject;

use crate::kind::NodeKind;
use crate::placement::Gpus;
use crate::schedule::Schedules;
use crate::{Action, Prediction};

/// Shared, since a search keeps several lists of them, with one for each of perhaps half a million jobs.
pub(crate) type Edit = Arc<EditTerms>;

pub(crate) struct EditTerms {
    pub action: Action,
    /// The number of the workload or the pool, as the action has it.
    pub target: usize,
    pub detail: Detail,
}

#[derive(Clone)]
pub(crate) enum Detail {
    /// Its pods don't run at these times.
    Stop { cut: Spans, comes_back: bool, is_idle_now: bool },
    /// The pods of these names don't run at these times.
    Cut { cuts: Vec<(Name, Span)>, is_running: bool },
    /// It serves for the `others` too, which stop. With no `replicas` it keeps those that it has.
    Merge { others: Vec<usize>, replicas: Option<u32>, during: Spans, predictions: Predictions },
    /// Its pods hold at most this many GPUs.
    GpuCount(u32),
    /// Its pods on the model `from` go to a new pool, where they ask for `gpus` if that is given. There they
    /// run `stretch` times as long.
    Relocate { from: Name, to: Arc<NodeKind>, gpus: Option<Gpus>, stretch: f64, predictions: Predictions },
    /// Its pods on machines like `from` go to spot nodes, and take `stretch` times as long.
    Spot { from: Arc<NodeKind>, stretch: f64, checkpoint_minutes: f64, is_assumed: bool },
    /// Its replicas follow its load.
    Replicas(Arc<Schedules>),
    /// The action says it all.
    Pool,
}

/// The speed of each workload that an edit changes, where that is known.
pub(crate) type Predictions = Box<[(usize, Prediction)]>;

impl Detail {
    pub fn predictions(&self) -> &[(usize, Prediction)] {
        match self {
            Self::Merge { predictions, .. } | Self::Relocate { predictions, .. } => predictions,
            _ => &[],
        }
    }
}

impl EditTerms {
    /// Its target and its new pool, by which two edits of one action differ.
    pub fn outline(&self) -> (usize, Option<&Name>) {
        (self.target, if let Detail::Relocate { to, .. } = &self.detail { to.new_pool.as_ref() } else { None })
    }

    /// Every workload or pool that it changes.
    pub fn targets(&self) -> impl Iterator<Item = usize> + '_ {
        let others = if let Detail::Merge { others, .. } = &self.detail { others.as_slice() } else { &[] };
        [self.target].into_iter().chain(others.iter().copied())
    }

    /// Whether both can't be made.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let one_way = |first: &Self, second: &Self| match (&first.detail, &second.detail) {
            (Detail::Stop { comes_back: false, .. } | Detail::Merge { .. }, _) => true,
            (Detail::Stop { .. }, Detail::Replicas { .. }) => true,
            (Detail::Relocate { .. }, Detail::Relocate { .. }) => true,
            // Fewer replicas are busier, and would no longer fit their part of a GPU. How many requests another
            // GPU carries is not known.
            (Detail::Relocate { .. }, Detail::Replicas(schedules)) => {
                first.action.is_sharing() || schedules.capacity.is_some()
            }
            (Detail::Relocate { to, .. }, Detail::Spot { .. }) => to.on_spot.is_none(),
            _ => false,
        };
        !self.action.is_on_pools()
            && !other.action.is_on_pools()
            && self.targets().any(|mine| other.targets().any(|target| mine == target))
            && (one_way(self, other) || one_way(other, self))
    }
}

/// The kinds of change.
pub enum What {
    /// It is stopped.
    Stop {
        /// Whether its owner starts it again, so that it has to be stopped each time it idles.
        comes_back: bool,
        /// Whether it was idle as the window ended.
        is_idle_now: bool,
    },
    /// Its trainer gives up on a run that stalls.
    StopEarly {
        /// Whether such a run went on as the window ended.
        is_running: bool,
    },
    /// It serves for the other copies of its model, with so many replicas if that changes.
    ServeForAll(Option<u32>),
    /// It stops, and this workload takes its requests.
    Retire(Subject),
    /// Each of its pods asks for this many GPUs.
    GpuCount(u32),
    /// It moves to a new pool.
    Relocate {
        /// The nodes there.
        to: Arc<NodeKind>,
        /// The most of them that the pool must allow.
        most_nodes: u32,
        /// What each pod asks for there, if that changes.
        gpus: Option<Gpus>,
        /// Its model server, and the fraction of what it gets there that this must claim.
        memory: Option<(Server, f64)>,
        /// The host memory that each pod must request there, in GiB, if it uses more than it requests today.
        host_memory_gib: Option<f64>,
    },
    /// Its replicas follow its load.
    Replicas {
        /// The fewest of them.
        fewest: u32,
        /// The most of them.
        most: u32,
        /// Its model server and the requests for each replica, if they follow those and not the GPU.
        requests: Option<(Server, f64)>,
    },
    /// The queue lends and borrows in this cohort, and takes back what it lends.
    ShareQuota(Name),
    /// These workloads leave the pool.
    Evict(Vec<Subject>),
    /// The action says it all.
    Pool,
}

pub(crate) fn effort_hours((action, edits): &(Action, Vec<Edit>)) -> f64 {
    let (once, each) = action.about.effort;
    once + each * edits.iter().flat_map(|edit| edit.targets()).count() as f64
}

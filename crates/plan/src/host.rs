//! A node in a replay, and the pods on it.

use std::sync::Arc;

use model::{GpuTime, Machine, Node, Pod, Span, Spans};

use crate::kind::{Division, NodeKind};
use crate::placement::Gpus;

/// A node in a replay.
pub struct Host<'a> {
    /// The recorded node; none for one that the replay adds.
    pub recorded: Option<&'a Node>,
    /// Its kind.
    pub kind: Arc<NodeKind>,
    /// When it is paid for.
    pub paid: Spans,
    /// Its pods, but for those of DaemonSets.
    pub pods: Vec<Placed<'a>>,
}

/// A pod in a replay.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    /// The recorded pod that it is, or takes after.
    pub pod: &'a Pod,
    /// When it runs.
    pub span: Span,
    /// Its GPUs.
    pub gpus: Gpus,
    /// For a part of a GPU that the replay divides: which GPU.
    pub gpu: Option<u32>,
    pub(crate) share: f64,
    pub(crate) workload: usize,
}

impl Host<'_> {
    /// How much of its GPUs is held. On a node that the replay divides, that is rounded up to whole GPUs.
    pub(crate) fn held(&self) -> GpuTime {
        let held: GpuTime = self.pods.iter().map(|pod| GpuTime::of(pod.share, pod.span.length())).sum();
        if self.kind.division == Division::Whole {
            return held;
        }
        GpuTime::of((held.mean_gpus(self.paid.length()) - 1e-6).ceil(), self.paid.length())
    }

    /// Its machine.
    pub fn machine(&self) -> &Machine {
        self.recorded.map_or(&self.kind.machine, |node| &node.machine)
    }
}

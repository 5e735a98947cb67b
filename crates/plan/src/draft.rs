//! Pods and pools as the edits would have had them, before any is placed.

use std::sync::Arc;

use model::{Money, Span, Spans};

use crate::kind::NodeKind;
use crate::placement::Gpus;
use crate::pool_group::PoolGroup;
use crate::workload::Run;

/// A pod as the edits would have had it.
#[derive(Clone)]
pub(crate) struct Draft<'a> {
    pub workload: usize,
    pub run: Run<'a>,
    /// The kind of node that it is placed on anew. With none it stays where it was.
    pub needs: Option<Arc<NodeKind>>,
    /// Whether it is placed anew only to be packed.
    pub is_packed: bool,
}

impl<'a> Draft<'a> {
    /// The kind of node that it ran on.
    pub fn recorded_kind<'e>(&self, pool_group: &'e PoolGroup<'a>) -> &'e Arc<NodeKind> {
        &pool_group.candidates[self.run.home].kind
    }

    pub fn holds_gpus(&self) -> bool {
        self.run.gpus != Gpus::None
    }
}

/// What the edits do to one pool.
#[derive(Clone, Default)]
pub(crate) struct PoolEdits {
    pub is_tainted: bool,
    pub is_packed: bool,
    pub is_autoscaled: bool,
    pub goes_to_zero: bool,
    /// The requests of the pods that left it for ordinary nodes, at CPU rates.
    pub cpu_cost: Money,
    /// The work that its jobs repeat after interruptions.
    pub repeated_work: Money,
}

/// What is left of a pod.
pub(crate) fn stopped<'a>(draft: &Draft<'a>, cut: &Spans) -> Vec<Draft<'a>> {
    let left = Spans::from(draft.run.span).minus(cut).into_iter();
    let run = |span: Span| Run {
        span,
        is_under_way: draft.run.is_under_way && span.start == draft.run.span.start,
        ..draft.run
    };
    left.map(|span| Draft { run: run(span), ..draft.clone() }).collect()
}

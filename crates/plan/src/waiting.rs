//! Pods and queued jobs that waited for GPUs would take freed nodes, which then stay on the bill.

use std::collections::{BTreeMap, BTreeSet};

use ledger::NodeLedger;
use model::{GpuTime, Millis, Node, Resources, Span, Spans, Step, Time, Waiting};
use platform::queues::rules_out;

use crate::room::{Room, Rooms};

/// The GPUs that pods waited for in each step. Empty if none did.
#[derive(Clone)]
pub(crate) struct Queue {
    first: Step,
    gpus: Vec<u32>,
}

impl Queue {
    /// A job of unknown size is taken to want a whole node, of `node_gpu_count`.
    pub fn of<'w>(waiting: impl IntoIterator<Item = &'w Waiting>, node_gpu_count: u32, window: Span) -> Self {
        let mut queue = Self { first: window.start.step(), gpus: Vec::new() };
        for Waiting { span, gpu_count, pods, .. } in waiting {
            queue.gpus.resize(window.step_count(), 0);
            for (step, _) in span.intersect(window).steps() {
                let waiting = &mut queue.gpus[(step.0 - queue.first.0) as usize];
                *waiting = waiting.saturating_add(gpu_count.unwrap_or(node_gpu_count).saturating_mul(*pods));
            }
        }
        queue
    }

    /// The pods that may have waited for one pool: they fit its nodes and their flavor, and they waited for quota or
    /// it had no room.
    pub fn at(node_ledgers: &[&NodeLedger], window: Span) -> Self {
        let nodes: Vec<&Node> = node_ledgers.iter().map(|node_ledger| node_ledger.node).collect();
        let sizes: BTreeSet<Room> = nodes.iter().map(|node| Room::of(node, 0.0, Resources::default())).collect();
        let all = nodes.first().into_iter().flat_map(|node| &node.cluster.waiting);
        let mut left: Vec<&Waiting> = all.filter(|waiting| sizes.iter().any(|room| room.takes(waiting))).collect();
        let mut may_use = BTreeMap::new();
        let has_flavor = |queue| nodes.iter().any(|node| !rules_out(&node.cluster, queue, &node.machine));
        left.retain(|waiting| {
            waiting.queue.as_ref().is_none_or(|queue| *may_use.entry(queue).or_insert_with(|| has_flavor(queue)))
        });
        if left.iter().any(|waiting| !waiting.is_queued) {
            left.sort_by_key(|waiting| middle(waiting));
            let mut rooms = Rooms::of(&nodes);
            left.retain(|waiting| waiting.is_queued || !rooms.have_room(middle(waiting), waiting));
        }
        Self::of(left, nodes.iter().map(|node| node.machine.gpu_count).max().unwrap_or(1), window)
    }

    pub fn is_empty(&self) -> bool {
        self.gpus.is_empty()
    }

    /// Gives a node to this pool's waiting pods while it is `free`. They also leave the queue of the whole `cluster`, since
    /// a pod takes one node only. It says for how long they take it, and the waiting that this ends: none while the
    /// `recorded` node was empty anyway.
    pub fn take(
        &mut self,
        cluster: &mut Self,
        gpu_count: u32,
        free: &Spans,
        recorded: Option<&Node>,
    ) -> (Millis, GpuTime) {
        let was_held = recorded.filter(|_| !self.is_empty()).map(Node::held).unwrap_or_default();
        let (mut taken, mut used) = (Millis::ZERO, GpuTime::ZERO);
        let Self { first, gpus: waiting } = self;
        for (step, part) in free.iter().take(if waiting.is_empty() { 0 } else { usize::MAX }).flat_map(Span::steps) {
            let index = (step.0 - first.0) as usize;
            if let Some((here, anywhere)) = waiting.get_mut(index).zip(cluster.gpus.get_mut(index)) {
                let served = gpu_count.min(*here).min(*anywhere);
                (*here, *anywhere) = (*here - served, *anywhere - served);
                taken = taken + if served > 0 { part.length() } else { Millis::ZERO };
                used += GpuTime::of(served.into(), was_held.length_within(part));
            }
        }
        (taken, used)
    }
}

fn middle(Waiting { span, .. }: &Waiting) -> Time {
    span.start + Millis(span.length().0 / 2)
}

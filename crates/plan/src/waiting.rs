//! Pods and queued jobs that waited for GPUs would take freed nodes, which then stay on the bill.

use ledger::NodeLedger;
use model::{Millis, Node, Pod, Span, Spans, Step, Sweep, Time, Waiting};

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

    /// The pods that may have waited for one pool: they fit its nodes, and they waited for quota or it had no room.
    pub fn at(node_ledgers: &[&NodeLedger], window: Span) -> Self {
        let fits = |waiting: &Waiting, node: &Node| {
            Some(node.machine.gpu_count) >= waiting.gpu_count && waiting.requests.share_of(node.allocatable) <= 1.0
        };
        let all = node_ledgers.first().into_iter().flat_map(|node_ledger| &node_ledger.node.cluster.waiting);
        let mut left: Vec<&Waiting> =
            all.filter(|waiting| node_ledgers.iter().any(|node_ledger| fits(waiting, node_ledger.node))).collect();
        left.sort_by_key(|waiting| middle(waiting));
        for node in
            node_ledgers.iter().map(|node_ledger| node_ledger.node).take(if left.is_empty() { 0 } else { usize::MAX })
        {
            let mut pods = Sweep::new(node.pods.iter().map(|pod| (pod.bound, pod)));
            left.retain(|waiting| {
                waiting.is_queued
                    || !(node.life.contains(middle(waiting))
                        && fits(waiting, node)
                        && has_room(node, &mut pods, waiting))
            });
        }
        Self::of(
            left,
            node_ledgers.iter().map(|node_ledger| node_ledger.node.machine.gpu_count).max().unwrap_or(1),
            window,
        )
    }

    pub fn is_empty(&self) -> bool {
        self.gpus.is_empty()
    }

    /// Gives a node of `gpus` to this pool's waiting pods while it is `free`, and says for how long they take it.
    /// They also leave the queue of the whole `cluster`, since a pod takes one node only.
    pub fn take(&mut self, cluster: &mut Self, gpu_count: u32, free: &Spans) -> Millis {
        let mut taken = Millis::ZERO;
        let Self { first, gpus: waiting } = self;
        for (step, part) in free.iter().take(if waiting.is_empty() { 0 } else { usize::MAX }).flat_map(Span::steps) {
            let index = (step.0 - first.0) as usize;
            if let Some((here, anywhere)) = waiting.get_mut(index).zip(cluster.gpus.get_mut(index)) {
                let served = gpu_count.min(*here).min(*anywhere);
                (*here, *anywhere) = (*here - served, *anywhere - served);
                taken = taken + if served > 0 { part.length() } else { Millis::ZERO };
            }
        }
        taken
    }
}

fn middle(Waiting { span, .. }: &Waiting) -> Time {
    span.start + Millis(span.length().0 / 2)
}

/// Whether `node` could have taken the pod in the middle of its wait.
fn has_room(node: &Node, pods: &mut Sweep<&Pod>, waiting: &Waiting) -> bool {
    let time = middle(waiting);
    let pods = pods.during(Span::starting(time, Millis(1)));
    let held = pods.clone().flat_map(|pod| &pod.holdings).filter(|holding| holding.span.contains(time));
    held.map(|holding| holding.share).sum::<f64>() + f64::from(waiting.gpu_count.unwrap_or(node.machine.gpu_count))
        <= f64::from(node.machine.gpu_count) + 1e-9
        && pods.fold(waiting.requests, |sum, pod| sum + pod.requests).share_of(node.allocatable) <= 1.0 + 1e-9
}

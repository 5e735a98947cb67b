//! What was free on the nodes of a pool, moment by moment.

use std::collections::{BTreeMap, BTreeSet};

use model::{Millis, Node, Pod, Resources, Span, Sweep, Time, Waiting};

/// Amounts count in millionths, so that nodes which are filled alike have one room.
const PARTS: f64 = 1e6;

/// What is free on a node. Rooms are ordered by their GPUs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Room {
    gpus: i64,
    /// None where the node does not say how much it has.
    cpus: Option<i64>,
    memory_gib: Option<i64>,
    gpu_count: u32,
}

/// The rooms of some nodes. Time only moves forward, and a node is looked at again only if something changed on it.
pub(crate) struct Rooms<'a> {
    nodes: Vec<(&'a Node, Sweep<&'a Pod>, Option<Room>)>,
    /// When something changes on which node, the latest first.
    changes: Vec<(Time, usize)>,
    /// How many nodes have each.
    counts: BTreeMap<Room, usize>,
}

impl Room {
    pub fn of(node: &Node, held_gpus: f64, requested: Resources) -> Self {
        let free = |all: f64, taken: f64| (all > 0.0).then(|| parts(all - taken));
        Self {
            gpus: parts(f64::from(node.machine.gpu_count) - held_gpus),
            cpus: free(node.allocatable.cpus, requested.cpus),
            memory_gib: free(node.allocatable.memory_gib, requested.memory_gib),
            gpu_count: node.machine.gpu_count,
        }
    }

    /// A job of unknown size is taken to want the whole node.
    pub fn takes(&self, waiting: &Waiting) -> bool {
        parts(waiting.gpu_count.unwrap_or(self.gpu_count).into()) <= self.gpus
            && self.cpus.is_none_or(|free| parts(waiting.requests.cpus) <= free)
            && self.memory_gib.is_none_or(|free| parts(waiting.requests.memory_gib) <= free)
    }
}

impl<'a> Rooms<'a> {
    pub fn of(nodes: &[&'a Node]) -> Self {
        let mut changes = Vec::new();
        for (number, node) in nodes.iter().enumerate() {
            let holdings = node.pods.iter().flat_map(|pod| &pod.holdings).map(|holding| holding.span);
            let spans = node.pods.iter().map(|pod| pod.bound).chain(holdings).chain([node.life]);
            changes.extend(spans.flat_map(Span::edges).map(|time| (time, number)));
        }
        changes.sort_unstable_by(|a, b| b.cmp(a));
        let with_pods = |node: &&'a Node| (*node, Sweep::new(node.pods.iter().map(|pod| (pod.bound, pod))), None);
        Self { nodes: nodes.iter().map(with_pods).collect(), changes, counts: BTreeMap::new() }
    }

    /// Whether a node could have taken the pod at `time`.
    pub fn have_room(&mut self, time: Time, waiting: &Waiting) -> bool {
        let due = self.changes.partition_point(|(at, _)| *at > time);
        let changed: BTreeSet<usize> = self.changes.drain(due..).map(|(_, number)| number).collect();
        changed.into_iter().for_each(|number| self.update(number, time));
        let smallest = Room { gpus: parts(waiting.gpu_count.unwrap_or(0).into()), ..Room::default() };
        self.counts.range(smallest..).any(|(room, _)| room.takes(waiting))
    }

    fn update(&mut self, number: usize, time: Time) {
        let (node, pods, room) = &mut self.nodes[number];
        let pods = pods.during(Span::starting(time, Millis(1)));
        let held = pods.clone().flat_map(|pod| &pod.holdings).filter(|holding| holding.span.contains(time));
        let requested = pods.fold(Resources::default(), |sum, pod| sum + pod.requests);
        let new = node.life.contains(time).then(|| Room::of(node, held.map(|holding| holding.share).sum(), requested));
        if let Some(old) = std::mem::replace(room, new)
            && let Some(others) = self.counts.remove(&old).map(|count| count - 1).filter(|others| *others > 0)
        {
            self.counts.insert(old, others);
        }
        new.into_iter().for_each(|new| *self.counts.entry(new).or_default() += 1);
    }
}

fn parts(amount: f64) -> i64 {
    (amount * PARTS).round() as i64
}

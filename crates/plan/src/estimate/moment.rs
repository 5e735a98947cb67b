//! The cluster at one moment of its record, with some pods stopped and others started.

use std::collections::BTreeMap;

use model::{DeviceKind, MigProfile, Node, Pod, Resources, Time};

use super::change::{PodSet, held};
use super::machines::{Addition, Fleet, fitting};
use super::suiting::Holds;
use crate::candidate::is_agent;

/// What is free on one node.
struct Space {
    gpus: f64,
    /// Infinite where the node does not say how much it has.
    host: Resources,
    /// Empty where no telemetry shows them.
    instances: BTreeMap<MigProfile, i64>,
    /// Its pods, but for those that come and go with it.
    pods: u32,
}

pub(super) struct Moment<'s> {
    time: Time,
    /// By the node's number.
    recorded: Vec<Space>,
    /// Those that had any pod before the change.
    pub was_busy: Vec<bool>,
    /// Each machine that is added, with how many of it are in this state.
    added: Vec<(&'s Addition, u32, Space)>,
}

/// The GPUs that some pods take on a recorded node, or on machines that are added.
pub(super) enum Taken<'s> {
    Recorded(usize, f64),
    Added(&'s Addition, f64),
}

impl Space {
    fn empty(node: Option<&Node>, gpus: u32, host: Resources) -> Self {
        let or_any = |amount: f64| if amount > 0.0 { amount } else { f64::INFINITY };
        let mut instances = BTreeMap::new();
        for instance in node.into_iter().flat_map(|node| &node.devices).filter_map(|device| device.instance) {
            *instances.entry(instance.profile).or_default() += 1;
        }
        let host = Resources { cpus: or_any(host.cpus), memory_gib: or_any(host.memory_gib) };
        Self { gpus: gpus.into(), host, instances, pods: 0 }
    }

    /// Adds a recorded pod, or with `sign` -1 takes it away.
    fn book(&mut self, pod: &Pod, time: Time, sign: i32) {
        self.gpus -= held(pod, time) * f64::from(sign);
        self.host = self.host + pod.requests.scaled(-f64::from(sign));
        self.pods = self.pods.saturating_add_signed(if is_agent(pod) { 0 } else { sign });
        for holding in pod.holdings.iter().filter(|holding| holding.span.contains(time)) {
            if let DeviceKind::Mig(profile) = holding.device_kind {
                self.instances.entry(profile).and_modify(|free| *free -= i64::from(sign));
            }
        }
    }

    fn room_for(&self, set: &PodSet, holds: Holds) -> u32 {
        let by_instances = holds.instances.map_or(u32::MAX, |(profile, each)| {
            self.instances.get(&profile).map_or(u32::MAX, |free| (*free).max(0) as u32) / each.max(1)
        });
        fitting(set.needs, holds, self.gpus, self.host).min(by_instances).min(if set.is_one_a_node() {
            1
        } else {
            u32::MAX
        })
    }

    fn with(&self, set: &PodSet, holds: Holds, pods: u32) -> Self {
        let mut instances = self.instances.clone();
        if let Some((profile, each)) = holds.instances {
            instances.entry(profile).and_modify(|free| *free -= i64::from(each) * i64::from(pods));
        }
        let host = self.host + set.needs.requests.scaled(-f64::from(pods));
        Self { gpus: self.gpus - holds.gpus * f64::from(pods), host, instances, pods: self.pods + pods }
    }
}

impl<'s> Moment<'s> {
    /// `pods_by_node` has each node's pods at `time`.
    pub fn new<'p>(fleet: &Fleet, time: Time, pods_by_node: impl Iterator<Item = Vec<&'p Pod>>) -> Self {
        let space = |(number, pods): (usize, Vec<&Pod>)| {
            let node = fleet.node(number);
            let mut space = Space::empty(Some(node), node.machine.gpu_count, node.allocatable);
            pods.into_iter().for_each(|pod| space.book(pod, time, 1));
            space
        };
        let recorded: Vec<Space> = pods_by_node.enumerate().map(space).collect();
        Self { time, was_busy: recorded.iter().map(|space| space.pods > 0).collect(), recorded, added: Vec::new() }
    }

    pub fn stop(&mut self, node: usize, pod: &Pod) {
        self.recorded[node].book(pod, self.time, -1);
    }

    /// Starts `pods` of `set`, on the fullest nodes first, as a scheduler that packs would. Its others are on `taken`.
    pub fn start(&mut self, fleet: &Fleet, set: &'s PodSet, mut pods: u32, taken: &[usize]) -> Vec<Taken<'s>> {
        let (mut placed, Some(addition)) = (Vec::new(), &set.places.addition) else { return Vec::new() };
        let is_open = |node: &usize| {
            fleet.takes_pods(*node, self.time)
                && fleet.nodes[*node].0.reserved.around(self.time).is_none()
                && !(set.is_one_a_node() && taken.contains(node))
        };
        let mut open: Vec<usize> = set.places.recorded().filter(is_open).collect();
        open.sort_by_key(|node| {
            (self.recorded[*node].pods == 0, !self.was_busy[*node], (self.recorded[*node].gpus * 1e3) as i64)
        });
        for (node, holds) in open.into_iter().filter_map(|node| Some((node, set.places.holds_on(node)?))) {
            let here = self.recorded[node].room_for(set, holds).min(pods);
            if here > 0 {
                (self.recorded[node], pods) = (self.recorded[node].with(set, holds, here), pods - here);
                placed.push(Taken::Recorded(node, holds.gpus * f64::from(here)));
            }
        }
        if set.is_of_each_node() {
            return placed;
        }
        placed.push(Taken::Added(addition, addition.holds.gpus * f64::from(pods)));
        let like = Some(fleet.node(addition.like)).filter(|_| addition.kind.new_pool.is_none());
        let empty = Space::empty(like, addition.kind.machine.gpu_count, addition.kind.room);
        let is_same = |other: &Addition| (other.like, &other.kind.machine) == (addition.like, &addition.kind.machine);
        self.added.push((addition, pods, empty));
        for index in 0..self.added.len() {
            let (other, nodes, space) = &self.added[index];
            let each = space.room_for(set, addition.holds).min(pods);
            if each == 0 || !is_same(other) {
                continue;
            }
            let full = (pods / each).min(*nodes);
            let rest = if full < *nodes { pods - full * each } else { 0 };
            let filled = [(full, each), (rest.min(1), rest)]
                .map(|(nodes, pods)| (addition, nodes, space.with(set, addition.holds, pods)));
            (self.added[index].1, pods) = (*nodes - full - rest.min(1), pods - full * each - rest);
            self.added.extend(filled);
        }
        self.added.retain(|(_, nodes, space)| *nodes > 0 && space.pods > 0);
        placed
    }

    pub fn is_emptied(&self, node: usize) -> bool {
        self.was_busy[node] && self.recorded[node].pods == 0
    }

    /// The machines that are added, and how many. One may come several times.
    pub fn added(&self) -> impl Iterator<Item = (&'s Addition, u32)> {
        self.added.iter().map(|(addition, nodes, _)| (*addition, *nodes))
    }
}

//! The one placement routine: best fit, pod by pod in the order in which they start, as a scheduler that packs would.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::iter;

use model::{MigProfile, Resources, Span, Time};

/// One GPU, in a unit that thousandths and up to eight slices divide.
pub const WHOLE_GPU: u32 = 21_000;
/// In the score of a node, this many CPUs weigh as much as a GPU.
const CPUS_PER_GPU: i64 = 16;
/// Above any node's score, and any amount of a resource.
const VAST: i64 = 1 << 40;

/// What a pod needs of a node's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpus {
    /// Nothing.
    None,
    /// Whole GPUs.
    Whole(u32),
    /// This much of one GPU, out of [`WHOLE_GPU`].
    Part(u32),
    /// A MIG instance.
    Instance(MigProfile),
}

/// A pod, as a scheduler sees it.
#[derive(Clone, Copy, Debug)]
pub struct ResourceRequest {
    /// When it runs.
    pub span: Span,
    /// Its GPUs.
    pub gpus: Gpus,
    /// Its CPUs and memory.
    pub requests: Resources,
    /// Pods with the same number never share a node.
    pub apart: Option<usize>,
}

/// Where a pod was put.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The node, by the order in which it was added.
    pub bin: usize,
    /// For a part of a GPU: which of the node's divided GPUs.
    pub gpu: Option<u32>,
}

/// A node that takes pods.
#[derive(Clone, Debug, Default)]
pub struct Bin {
    /// When it does.
    pub open: Span,
    /// Its GPUs.
    pub gpu_count: u32,
    /// The CPUs and memory that pods may request. Zero sets no limit.
    pub room: Resources,
    /// The MIG instances on each GPU.
    pub layout: Vec<MigProfile>,
    /// The pods that are there already, with whole GPUs or none.
    pub residents: Vec<ResourceRequest>,
    /// While it is empty, it is tried after all nodes in use and all empty ones of a lower rank. Zero: like any other.
    pub rank: u32,
}

/// Whole GPUs, CPUs and memory, in integers so that sums are exact.
#[derive(Clone, Copy, Default, PartialEq)]
struct Load {
    gpu_count: i64,
    millicpus: i64,
    mebibytes: i64,
}

impl Load {
    fn of(gpu_count: u32, host: Resources) -> Self {
        let whole = |amount: f64| (amount.round() as i64).min(VAST);
        Self {
            gpu_count: gpu_count.into(),
            millicpus: whole(host.cpus * 1000.0),
            mebibytes: whole(host.memory_gib * 1024.0),
        }
    }

    fn of_ask(ask: &ResourceRequest) -> Self {
        Self::of(if let Gpus::Whole(gpu_count) = ask.gpus { gpu_count } else { 0 }, ask.requests)
    }

    fn plus(self, other: Self, times: i64) -> Self {
        Self {
            gpu_count: self.gpu_count + other.gpu_count * times,
            millicpus: self.millicpus + other.millicpus * times,
            mebibytes: self.mebibytes + other.mebibytes * times,
        }
    }
}

struct Occupancy {
    bin: Bin,
    capacity: Load,
    /// The residents' load from each moment on.
    timeline: Vec<(Time, Load)>,
    /// The entry of the timeline that stands now.
    present: usize,
    /// The pods that were placed here and still run. None starts later than now, so their load only falls.
    running: Vec<(ResourceRequest, Load, Option<u32>)>,
    /// Where it is in the index: whether its GPUs are full, and its score.
    entry: Option<(bool, i64)>,
}

impl Occupancy {
    fn new(mut bin: Bin) -> Self {
        let edges =
            |ask: ResourceRequest| [(ask.span.start, Load::of_ask(&ask), 1), (ask.span.end, Load::of_ask(&ask), -1)];
        let mut changes: Vec<_> = std::mem::take(&mut bin.residents).into_iter().flat_map(edges).collect();
        changes.sort_unstable_by_key(|(time, ..)| *time);
        let (mut timeline, mut load) = (Vec::with_capacity(changes.len() + 1), Load::default());
        timeline.push((Time(i64::MIN), load));
        for together in changes.chunk_by(|a, b| a.0 == b.0) {
            load = together.iter().fold(load, |load, (_, change, sign)| load.plus(*change, *sign));
            timeline.push((together[0].0, load));
        }
        let (stated, or_vast) =
            (Load::of(bin.gpu_count, bin.room), |amount| if amount > 0 { amount } else { VAST >> 12 });
        let capacity = Load { millicpus: or_vast(stated.millicpus), mebibytes: or_vast(stated.mebibytes), ..stated };
        Self { bin, capacity, timeline, present: 0, running: Vec::new(), entry: None }
    }

    /// When the residents' load next changes.
    fn next_change(&self) -> Option<Time> {
        self.timeline.get(self.present + 1).map(|(time, _)| *time)
    }

    /// How much of each divided GPU is taken at `time`.
    fn parts(&self, time: Time) -> Vec<u32> {
        let mut parts = Vec::new();
        for (ask, _, gpu) in self.running.iter().filter(|(ask, ..)| ask.span.end > time) {
            if let (Gpus::Part(part), Some(gpu)) = (ask.gpus, gpu) {
                parts.resize(parts.len().max(*gpu as usize + 1), 0);
                parts[*gpu as usize] += part;
            }
        }
        parts
    }

    fn free(&self, time: Time, residents: Load) -> Load {
        let running = self.running.iter().filter(|(ask, ..)| ask.span.end > time);
        running.fold(self.capacity.plus(residents, -1), |free, (_, load, _)| free.plus(*load, -1))
    }

    /// Whether `ask` fits for all its time, and if it needs a part of a GPU, on which.
    fn admits(&self, ask: &ResourceRequest) -> Option<Option<u32>> {
        let others = || self.running.iter().map(|(other, ..)| other);
        if ask.span.end > self.bin.open.end || (ask.apart.is_some() && others().any(|other| other.apart == ask.apart)) {
            return None;
        }
        let gpu = match ask.gpus {
            Gpus::Part(part) => {
                let taken = self.parts(ask.span.start).into_iter().chain([0]).zip(0..);
                Some(taken.filter(|(taken, _)| taken + part <= WHOLE_GPU).min_by_key(|(taken, _)| Reverse(*taken))?.1)
            }
            Gpus::Instance(profile) => {
                let all =
                    self.bin.layout.iter().filter(|other| **other == profile).count() * self.bin.gpu_count as usize;
                (others().filter(|other| other.gpus == ask.gpus).count() < all).then_some(None)?
            }
            Gpus::None | Gpus::Whole(_) => None,
        };
        let load = Load::of_ask(ask);
        let has_room = |(from, residents): &(Time, Load)| {
            let time = ask.span.start.max(*from);
            let left = self.free(time, *residents).plus(load, -1);
            let divided =
                self.parts(time).into_iter().zip(0..).filter(|(taken, index)| *taken > 0 && Some(*index) != gpu);
            left.millicpus.min(left.mebibytes) >= 0 && left.gpu_count >= (divided.count() + gpu.iter().count()) as i64
        };
        self.timeline[self.present..].iter().take_while(|(from, _)| *from < ask.span.end).all(has_room).then_some(gpu)
    }

    /// Whether its GPUs are full, and how much room it has.
    fn score(&self, now: Time) -> (bool, i64) {
        let free = self.free(now, self.timeline[self.present].1);
        let size = |(ask, ..): &(ResourceRequest, Load, Option<u32>)| match ask.gpus {
            Gpus::Part(part) => i64::from(part),
            Gpus::Instance(_) => i64::from(WHOLE_GPU) / self.bin.layout.len().max(1) as i64,
            Gpus::None | Gpus::Whole(_) => 0,
        };
        let gpus = free.gpu_count * i64::from(WHOLE_GPU) - self.running.iter().map(size).sum::<i64>();
        let is_empty = self.running.is_empty() && free == self.capacity;
        (gpus <= 0, score(gpus, free.millicpus) + if is_empty { VAST * i64::from(self.bin.rank) } else { 0 })
    }
}

fn score(gpus: i64, millicpus: i64) -> i64 {
    gpus + millicpus * i64::from(WHOLE_GPU) / (CPUS_PER_GPU * 1000)
}

/// Some nodes, at the moment at which the last pod started.
#[derive(Default)]
pub struct BestFit {
    nodes: Vec<Occupancy>,
    /// The open nodes by score: those with some of a GPU free, and those without.
    by_score: [BTreeSet<(i64, usize)>; 2],
    /// When each node's score next changes.
    alarms: BinaryHeap<Reverse<(Time, usize)>>,
}

impl BestFit {
    /// Adds a node, and gives its number.
    pub fn add(&mut self, bin: Bin) -> usize {
        let (number, node) = (self.nodes.len(), Occupancy::new(bin));
        let changes = node.next_change().into_iter().chain(node.bin.open.edges());
        self.alarms.extend(changes.map(|time| Reverse((time, number))));
        self.nodes.push(node);
        number
    }

    /// Puts a pod on the fullest node that `allows` it and has room for all its time. No pod may start before the last.
    pub fn place(&mut self, ask: &ResourceRequest, allows: impl Fn(usize) -> bool) -> Option<Assignment> {
        let now = ask.span.start;
        while let Some(Reverse((_, number))) = self.alarms.peek().copied().filter(|Reverse((time, _))| *time <= now) {
            self.alarms.pop();
            self.refresh(number, now);
        }
        let load = Load::of_ask(ask);
        let least = score(load.gpu_count * i64::from(WHOLE_GPU), load.millicpus);
        let best = |index: &BTreeSet<(i64, usize)>| {
            let mut allowed = index.range((least, 0)..).filter(|(_, bin)| allows(*bin));
            allowed.find_map(|&(score, bin)| Some((score, bin, self.nodes[bin].admits(ask)?)))
        };
        let [with_gpus, full] = &self.by_score;
        let (_, bin, gpu) =
            iter::once(with_gpus).chain((ask.gpus == Gpus::None).then_some(full)).filter_map(best).min()?;
        self.nodes[bin].running.push((*ask, load, gpu));
        self.alarms.push(Reverse((ask.span.end, bin)));
        self.refresh(bin, now);
        Some(Assignment { bin, gpu })
    }

    fn refresh(&mut self, number: usize, now: Time) {
        let node = &mut self.nodes[number];
        node.running.retain(|(ask, ..)| ask.span.end > now);
        let passed = node.timeline[node.present + 1..].partition_point(|(from, _)| *from <= now);
        node.present += passed;
        self.alarms.extend(node.next_change().filter(|_| passed > 0).map(|time| Reverse((time, number))));
        if let Some((is_full, score)) = node.entry {
            self.by_score[usize::from(is_full)].remove(&(score, number));
        }
        node.entry = node.bin.open.contains(now).then(|| node.score(now));
        if let Some((is_full, score)) = node.entry {
            self.by_score[usize::from(is_full)].insert((score, number));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(start: i64, end: i64, gpus: Gpus) -> ResourceRequest {
        ResourceRequest { span: Span::new(Time(start), Time(end)), gpus, requests: Resources::default(), apart: None }
    }

    fn nodes(residents: impl IntoIterator<Item = Vec<ResourceRequest>>) -> BestFit {
        let (mut nodes, open) = (BestFit::default(), Span::new(Time(0), Time(100)));
        residents
            .into_iter()
            .for_each(|residents| _ = nodes.add(Bin { open, gpu_count: 2, residents, ..Bin::default() }));
        nodes
    }

    #[test]
    fn a_pod_leaves_room_for_a_resident_that_comes_later() {
        let mut nodes = nodes([vec![ask(0, 10, Gpus::Whole(1)), ask(50, 60, Gpus::Whole(2))], vec![]]);
        assert_eq!(nodes.place(&ask(0, 51, Gpus::Whole(1)), |_| true).unwrap().bin, 1);
        assert_eq!(nodes.place(&ask(0, 50, Gpus::Whole(1)), |_| true).unwrap().bin, 0);
    }

    #[test]
    fn a_part_never_spans_two_gpus() {
        let (mut nodes, most) = (nodes([vec![]]), Gpus::Part(WHOLE_GPU / 10 * 6));
        let gpus = [(); 3].map(|()| nodes.place(&ask(0, 10, most), |_| true).map(|assignment| assignment.gpu));
        assert_eq!(gpus, [Some(Some(0)), Some(Some(1)), None]);
        assert!(nodes.place(&ask(10, 20, Gpus::Whole(2)), |_| true).is_some());
    }
}

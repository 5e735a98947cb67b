//! Why jobs waited, and what stood free meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use model::{Amount, GpuTime, Name, Span, Spans, Time, Timeline};

use crate::nodes::free_gpus;
use crate::record::Record;

/// Why a GPU was waited for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// Enough GPUs were free, in a shape that fits.
    Quota,
    /// Enough were free, but not together.
    Fragmentation,
    /// Too few were free.
    Capacity,
}

/// Why the jobs of one cluster waited.
pub struct Causes {
    /// For each queue: its waiting, by [`Cause`].
    pub waiting: Vec<[GpuTime; 3]>,
    /// The free GPUs that waiting jobs could have used.
    pub idle_while_waiting: Amount,
    /// For each queue: its part of those.
    pub stranded: Vec<Stranded>,
}

/// Quota that stood free while other queues were out of theirs.
#[derive(Clone, Default)]
pub struct Stranded {
    /// Its time and cost.
    pub amount: Amount,
    /// When.
    pub during: Spans,
    /// The places of the queues that waited.
    pub waiters: BTreeSet<usize>,
}

/// Waiting jobs that are alike. Small ones are served first. Those that only a metric shows count as single GPUs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiters<'a> {
    gpus: u32,
    each: u32,
    queue: usize,
    model: Option<&'a Name>,
}

/// What changes at a moment.
#[derive(Clone, Copy)]
enum Level<'a> {
    /// The free GPUs of a node: its class, and its place among all.
    Free(usize, usize),
    Waiting(Waiters<'a>),
    Unused(usize),
}

/// The free GPUs of one class.
#[derive(Clone)]
struct Free {
    /// By a number of GPUs: how many nodes have that many free.
    nodes: Vec<u32>,
    /// All of them, for an hour.
    hourly: Amount,
}

impl Record<'_> {
    /// At each moment the free GPUs go to the waiting jobs, so that no GPU excuses two of them.
    pub fn causes(&self) -> Causes {
        let (mut changes, mut hourly): (Vec<(Time, Level, f64)>, Vec<Amount>) = Default::default();
        let mut add = |level, timeline: &Timeline<f64>| {
            changes.extend(timeline.levels(self.window).map(|(span, value)| (span.start, level, value)))
        };
        let mut waiters: BTreeMap<Waiters, Vec<(Span, f64)>> = BTreeMap::new();
        for job in self.jobs.iter().filter(|job| job.adds_waiting()) {
            let Some(queue) = self.place_of(&job.queue) else { continue };
            waiters
                .entry(Waiters { gpus: job.size.gpus, each: job.size.each, queue, model: job.model.as_ref() })
                .or_default()
                .push((job.waited, 1.0));
        }
        for (place, queue) in self.queues.iter().enumerate() {
            waiters
                .entry(Waiters { gpus: 1, each: 1, queue: place, model: None })
                .or_default()
                .extend(queue.unnamed.levels(self.window));
            let Some(quota) = &queue.quota else { continue };
            let used = queue.used.levels(self.window).map(|(span, gpus)| (span, -gpus));
            add(Level::Unused(place), &Timeline::summed(quota.levels(self.window).chain(used)));
        }
        waiters.into_iter().for_each(|(waiters, spans)| add(Level::Waiting(waiters), &Timeline::summed(spans)));
        for (class, node_ledger) in
            self.classes.iter().enumerate().flat_map(|(place, class)| class.nodes.iter().map(move |node| (place, node)))
        {
            add(Level::Free(class, hourly.len()), &free_gpus(node_ledger.node));
            hourly.push(node_ledger.amount(GpuTime::of_hours(1.0)));
        }
        changes.sort_by_key(|(time, ..)| *time);

        let none_free = |gpus: u32| Free { nodes: vec![0; gpus as usize + 1], hourly: Amount::default() };
        let mut free: Vec<Free> = self.classes.iter().map(|class| none_free(class.machine.gpu_count)).collect();
        let (mut free_by_node, mut unused, mut waiting) =
            (vec![0; hourly.len()], vec![None; self.queues.len()], BTreeMap::new());
        let (stranded, idle_while_waiting) = (vec![Stranded::default(); self.queues.len()], Amount::default());
        let mut causes = Causes { waiting: vec![Default::default(); self.queues.len()], idle_while_waiting, stranded };
        let mut moments = changes.chunk_by(|a, b| a.0 == b.0).peekable();
        while let Some(together) = moments.next() {
            for (_, level, value) in together {
                match *level {
                    Level::Free(class, node) => {
                        let (Free { nodes, hourly: sum }, now) = (&mut free[class], *value as usize);
                        let before = std::mem::replace(&mut free_by_node[node], now);
                        (nodes[before], *sum) =
                            (nodes[before].saturating_sub(1), *sum - hourly[node].scaled(before as f64));
                        (nodes[now], *sum) = (nodes[now] + 1, *sum + hourly[node].scaled(now as f64));
                    }
                    Level::Waiting(waiters) if *value >= 0.5 => _ = waiting.insert(waiters, value.round() as u32),
                    Level::Waiting(waiters) => _ = waiting.remove(&waiters),
                    Level::Unused(queue) => unused[queue] = Some(*value),
                }
            }
            let span = Span::new(together[0].0, moments.peek().map_or(self.window.end, |next| next[0].0));
            if !waiting.is_empty() {
                self.serve(span, &waiting, &free, &unused, &mut causes);
            }
        }
        causes
    }

    /// `unused` has each queue's quota less its use.
    fn serve(
        &self,
        span: Span,
        waiting: &BTreeMap<Waiters, u32>,
        free: &[Free],
        unused: &[Option<f64>],
        causes: &mut Causes,
    ) {
        let (mut left, hours) = (Vec::from_iter(free.iter().map(|class| class.nodes.clone())), span.length().hours());
        // By class: the GPUs that would go to queues which are out of quota, and those queues.
        let mut over_quota = vec![(0, BTreeSet::new()); free.len()];
        let worth = |class: usize, gpus: f64| free[class].hourly.scaled(gpus * hours / free[class].hourly.time.hours());
        let mut own_room = unused.to_vec();
        for (waiters, count) in waiting {
            let suits = |class: &usize| match waiters.model {
                Some(model) => self.classes[*class].machine.gpu.name == *model,
                None => self.queues[waiters.queue].classes[*class],
            };
            let (classes, mut jobs): (Vec<usize>, _) = ((0..free.len()).filter(suits).collect(), u64::from(*count));
            for (cause, each) in [(Cause::Quota, waiters.each as usize), (Cause::Fragmentation, 1)] {
                let room = |class: &usize| {
                    left[*class]
                        .iter()
                        .enumerate()
                        .map(|(gpus, nodes)| (gpus / each * each) as u64 * u64::from(*nodes))
                        .sum::<u64>()
                };
                let served = jobs.min(classes.iter().map(room).sum::<u64>() / u64::from(waiters.gpus));
                let mut gpus = served * u64::from(waiters.gpus);
                causes.waiting[waiters.queue][cause as usize] += GpuTime::of(gpus as f64, span.length());
                jobs -= served;
                // A job that its own queue has room for waits for something else, such as the job before it.
                let within = own_room[waiters.queue].map_or(gpus, |room| {
                    gpus.min(room.max(0.0) as u64 / u64::from(waiters.gpus) * u64::from(waiters.gpus))
                });
                own_room[waiters.queue] = own_room[waiters.queue].map(|room| room - within as f64);
                let mut beyond = if cause == Cause::Quota { gpus - within } else { 0 };
                for class in classes.iter().copied() {
                    let taken = take(&mut left[class], each, gpus);
                    if taken > 0 {
                        causes.idle_while_waiting += worth(class, taken as f64);
                        over_quota[class].0 += taken.min(beyond);
                        over_quota[class].1.extend((beyond > 0).then_some(waiters.queue));
                        (gpus, beyond) = (gpus - taken, beyond.saturating_sub(taken));
                    }
                }
            }
            causes.waiting[waiters.queue][Cause::Capacity as usize] +=
                GpuTime::of(jobs as f64 * f64::from(waiters.gpus), span.length());
        }
        for (class, (gpus, waiters)) in over_quota.into_iter().enumerate().filter(|(_, (gpus, _))| *gpus > 0) {
            let lends = |queue: &usize| !waiters.contains(queue) && self.queues[*queue].classes[class];
            let lenders: Vec<(usize, f64)> = (0..unused.len())
                .filter(lends)
                .filter_map(|queue| Some((queue, own_room[queue].filter(|room| *room >= 1e-3)?)))
                .collect();
            let share = (gpus as f64 / lenders.iter().map(|(_, room)| room).sum::<f64>()).min(1.0);
            for (queue, room) in lenders {
                let stranded = &mut causes.stranded[queue];
                stranded.amount += worth(class, room * share);
                stranded.during.push(span);
                stranded.waiters.extend(&waiters);
                own_room[queue] = Some(room * (1.0 - share));
            }
        }
    }
}

/// Takes up to `wanted` GPUs, `each` from one node, from the fullest nodes first. Gives how many it took.
fn take(nodes: &mut [u32], each: usize, wanted: u64) -> u64 {
    let mut pods = wanted / each as u64;
    for free in each..nodes.len() {
        let per_node = (free / each) as u64;
        let filled = (pods / per_node).min(nodes[free].into());
        let rest = if filled < u64::from(nodes[free]) { pods - filled * per_node } else { 0 };
        nodes[free] -= filled as u32 + u32::from(rest > 0);
        nodes[free % each] += filled as u32;
        nodes[free - rest as usize * each] += u32::from(rest > 0);
        pods -= filled * per_node + rest;
    }
    wanted - pods * each as u64
}

//! Sorts a node's series by device. One device has many series over time, and may have several at once.

use std::collections::{BTreeMap, BTreeSet};

use model::{Grant, Instance, Machine, Mebibytes, MigProfile, Name, Reading, Span, Spans, Sweep, Time, Timeline};
use platform::Signal;

use super::feeds::Feed;
use super::gpus::most_at_once;
use super::sharing::Sharing;
use crate::is_brief;
use crate::state::Path;

/// A GPU, or a MIG instance for as long as its share of the GPU stayed the same.
pub(super) struct Slot<'a> {
    pub gpu: &'a Name,
    pub instance: Option<Instance>,
    /// When it had any series.
    pub present: Spans,
    /// The series that measure the whole device.
    pub feeds: Vec<&'a Feed<'a>>,
    /// The series that measure one pod's processes on it.
    pub per_process: Vec<&'a Feed<'a>>,
}

type InstanceKey<'a> = (&'a Name, &'a (Name, MigProfile));

impl<'a> Slot<'a> {
    fn new(gpu: &'a Name, instance: Option<Instance>, present: Spans, all: &[&'a Feed<'a>]) -> Self {
        let unnamed: Vec<&Feed> = all.iter().copied().filter(|feed| feed.holder.is_none()).collect();
        let (per_process, feeds) = all.iter().partition(|feed| is_per_process(feed, &unnamed));
        Self { gpu, instance, present, feeds, per_process }
    }

    pub fn grant(&self) -> Grant {
        self.instance.map_or(Grant::Whole, |instance| Grant::Mig(instance.profile))
    }

    pub fn share(&self) -> f64 {
        self.instance.map_or(1.0, |instance| instance.share)
    }

    pub fn names_every_holder(&self) -> bool {
        self.feeds.iter().chain(&self.per_process).any(|feed| feed.origin.replica.is_some())
    }

    /// How many replicas of it the series say that `pod` had at once: at least one.
    pub fn replicas_of(&self, pod: &Path, during: Span) -> u32 {
        let mut by_replica: BTreeMap<&Name, Vec<Span>> = BTreeMap::new();
        for feed in self.feeds.iter().filter(|feed| feed.holder == Some(pod)) {
            feed.origin.replica.iter().for_each(|id| by_replica.entry(id).or_default().extend(feed.measured()));
        }
        let held = by_replica.into_values().flat_map(Spans::from_iter).map(|span| (span, 1));
        most_at_once(held.collect(), during).max(1)
    }

    /// Each pod that its series name, and when.
    pub fn holders(&self) -> BTreeMap<&'a Path, Spans> {
        let mut named: BTreeMap<&Path, Vec<Span>> = BTreeMap::new();
        for feed in self.feeds.iter().chain(&self.per_process) {
            if let Some(holder) = feed.holder {
                named.entry(holder).or_default().extend(feed.measured());
            }
        }
        let while_present =
            |(holder, spans): (_, Vec<Span>)| (holder, Spans::from_iter(spans).intersect(&self.present));
        named.into_iter().map(while_present).filter(|(_, spans)| !spans.is_empty()).collect()
    }
}

pub(super) fn slots<'a>(
    feeds: &[&'a Feed<'a>],
    life: Span,
    machine: &Machine,
    sharing: &Timeline<Sharing>,
) -> Vec<Slot<'a>> {
    let mut gpus: BTreeMap<&Name, Vec<&Feed>> = BTreeMap::new();
    let mut instances: BTreeMap<InstanceKey, Vec<&Feed>> = BTreeMap::new();
    for feed in feeds {
        match &feed.origin.instance {
            Some(instance) => instances.entry((&feed.origin.gpu, instance)).or_default().push(feed),
            None => gpus.entry(&feed.origin.gpu).or_default().push(feed),
        }
    }
    let present = |feeds: &[&Feed]| -> Spans {
        let spans = feeds.iter().flat_map(|feed| feed.measured()).collect::<Spans>();
        spans.bridged(is_brief).within(life).collect()
    };
    let sightings: Vec<(Span, InstanceKey)> =
        instances.iter().flat_map(|(key, feeds)| present(feeds).into_iter().map(|span| (span, *key))).collect();

    let mut slots = Vec::new();
    for (gpu, feeds) in &gpus {
        // Some settings export a partitioned GPU beside its instances.
        let partitioned = sightings.iter().filter(|(_, (seen_on, _))| seen_on == gpu).map(|(span, _)| *span).collect();
        slots.push(Slot::new(gpu, None, present(feeds).minus(&partitioned), feeds));
    }
    for ((key, share), spans) in instance_shares(sightings, life, machine, sharing) {
        let instance = Instance { profile: key.1.1, share: f64::from_bits(share) };
        slots.push(Slot::new(key.0, Some(instance), spans, &instances[&key]));
    }
    slots.retain(|slot| !slot.present.is_empty());
    slots
}

/// When each instance had each share, given as its bits. The share depends on what else the GPU held at the time.
fn instance_shares<'a>(
    sightings: Vec<(Span, InstanceKey<'a>)>,
    life: Span,
    machine: &Machine,
    sharing: &Timeline<Sharing>,
) -> BTreeMap<(InstanceKey<'a>, u64), Spans> {
    let periods = life.cut_at(sightings.iter().flat_map(|(span, _)| span.edges()).chain(sharing.changes()));
    let mut sweep = Sweep::new(sightings);
    let mut shares: BTreeMap<(InstanceKey, u64), Spans> = BTreeMap::new();
    for period in periods {
        let present: Vec<InstanceKey> = sweep.during(period).copied().collect();
        let beyond_sight = sharing.at(period.start).filter(|sharing| sharing.instances() > present.len());
        for key @ (gpu, (_, profile)) in &present {
            let layout: Vec<MigProfile> =
                present.iter().filter(|(seen_on, _)| seen_on == gpu).map(|(_, (_, profile))| *profile).collect();
            let seen = profile.share(&layout, &machine.gpu);
            let share =
                beyond_sight.map_or(seen, |sharing| sharing.device_share(Grant::Mig(*profile), machine).max(seen));
            shares.entry((*key, share.to_bits())).or_default().push(period);
        }
    }
    shares
}

/// From exporter 4.8.2, in its virtual-GPU mode, a device has a series without a holder and, at the same time, one
/// for each holder that counts only that pod's processes.
fn is_per_process(feed: &Feed, unnamed: &[&Feed]) -> bool {
    if feed.holder.is_none()
        || !feed.origin.has_pod_uid
        || !matches!(feed.signal, Signal::Utilization | Signal::MemoryUsed)
    {
        return false;
    }
    let whole: Vec<_> = unnamed.iter().filter(|other| other.signal == feed.signal).collect();
    let (mut current, mut at_once) = (0, 0);
    for (step, _, cell) in feed.cells.steps.cells(feed.extent()) {
        let beside =
            whole.iter().flat_map(|other| other.cells.steps.cells(step.span())).map(|(_, _, cell)| cell.weight).max();
        current += u32::from(cell.weight);
        at_once += (u32::from(cell.weight) + u32::from(beside.unwrap_or(0))).saturating_sub(u32::from(u8::MAX) + 1);
    }
    at_once * 2 > current
}

/// The size of a GPU's memory: its own figure, or what is used, free and reserved together.
pub(super) fn gpu_memory(feeds: &[&Feed]) -> Option<Mebibytes> {
    let of = |signal| feeds.iter().filter(move |feed| feed.signal == signal && feed.origin.instance.is_none());
    let cells = |feed: &&Feed| feed.cells.steps.cells(feed.extent()).map(|(_, _, cell)| u32::from(cell.value)).max();
    let summed = |(time, gpu): (Time, &Name)| {
        let at = |signal| {
            let same_gpu = of(signal).filter(|other| other.origin.gpu == *gpu);
            same_gpu.filter_map(|other| other.cells.steps.at(time)).map(|cell| u32::from(cell.value)).max()
        };
        Some(at(Signal::MemoryFree)? + at(Signal::MemoryUsed)? + at(Signal::MemoryReserved).unwrap_or(0))
    };
    // Each is its step's peak, so the least of a few sums is the nearest.
    const SUMS: usize = 16;
    let starts: BTreeSet<_> = of(Signal::MemoryFree).map(|free| (free.extent().start, &free.origin.gpu)).collect();
    let units = of(Signal::MemoryTotal)
        .filter_map(cells)
        .max()
        .or_else(|| starts.into_iter().take(SUMS).filter_map(summed).min());
    units.filter(|units| *units > 0).map(|units| Mebibytes(units * Reading::MEMORY_UNIT))
}

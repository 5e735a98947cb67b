//! Sorts a node's series by device. One device has many series over time, and may have several at once.

use std::collections::{BTreeMap, BTreeSet};

use model::{DeviceKind, Instance, Machine, Mebibytes, MigProfile, Name, Reading, Span, Spans, Sweep, Time, Timeline};
use platform::Signal;

use super::gpus::most_at_once;
use super::sharing::Sharing;
use super::signals::SignalSeries;
use crate::is_short_outage;
use crate::state::ObjectKey;

/// A GPU, or a MIG instance for as long as its share of the GPU stayed the same.
pub(super) struct DeviceSeries<'a> {
    pub gpu: &'a Name,
    pub instance: Option<Instance>,
    /// When it had any series.
    pub present: Spans,
    /// The series that measure the whole device.
    pub signals: Vec<&'a SignalSeries<'a>>,
    /// The series that measure one pod's processes on it.
    pub per_process: Vec<&'a SignalSeries<'a>>,
}

type InstanceKey<'a> = (&'a Name, &'a (Name, MigProfile));

impl<'a> DeviceSeries<'a> {
    fn new(gpu: &'a Name, instance: Option<Instance>, present: Spans, all: &[&'a SignalSeries<'a>]) -> Self {
        let unnamed: Vec<&SignalSeries> =
            all.iter().copied().filter(|signal_series| signal_series.holder.is_none()).collect();
        let (per_process, signals) = all.iter().partition(|signal_series| is_per_process(signal_series, &unnamed));
        Self { gpu, instance, present, signals, per_process }
    }

    pub fn device_kind(&self) -> DeviceKind {
        self.instance.map_or(DeviceKind::Whole, |instance| DeviceKind::Mig(instance.profile))
    }

    pub fn share(&self) -> f64 {
        self.instance.map_or(1.0, |instance| instance.share)
    }

    pub fn names_every_holder(&self) -> bool {
        self.signals.iter().chain(&self.per_process).any(|signal_series| signal_series.identity.replica.is_some())
    }

    /// How many replicas of it the series say that `pod` had at once: at least one.
    pub fn replicas_of(&self, pod: &ObjectKey, during: Span) -> u32 {
        let mut by_replica: BTreeMap<&Name, Vec<Span>> = BTreeMap::new();
        for signal_series in self.signals.iter().filter(|signal_series| signal_series.holder == Some(pod)) {
            signal_series
                .identity
                .replica
                .iter()
                .for_each(|id| by_replica.entry(id).or_default().extend(signal_series.measured()));
        }
        let held = by_replica.into_values().flat_map(Spans::from_iter).map(|span| (span, 1));
        most_at_once(held.collect(), during).max(1)
    }

    /// Each pod that its series name, and when.
    pub fn holders(&self) -> BTreeMap<&'a ObjectKey, Spans> {
        let mut named: BTreeMap<&ObjectKey, Vec<Span>> = BTreeMap::new();
        for signal_series in self.signals.iter().chain(&self.per_process) {
            if let Some(holder) = signal_series.holder {
                named.entry(holder).or_default().extend(signal_series.measured());
            }
        }
        let while_present =
            |(holder, spans): (_, Vec<Span>)| (holder, Spans::from_iter(spans).intersect(&self.present));
        named.into_iter().map(while_present).filter(|(_, spans)| !spans.is_empty()).collect()
    }
}

pub(super) fn group_by_device<'a>(
    signals: &[&'a SignalSeries<'a>],
    life: Span,
    machine: &Machine,
    sharing: &Timeline<Sharing>,
) -> Vec<DeviceSeries<'a>> {
    let mut gpus: BTreeMap<&Name, Vec<&SignalSeries>> = BTreeMap::new();
    let mut instances: BTreeMap<InstanceKey, Vec<&SignalSeries>> = BTreeMap::new();
    for signal_series in signals {
        match &signal_series.identity.instance {
            Some(instance) => instances.entry((&signal_series.identity.gpu, instance)).or_default().push(signal_series),
            None => gpus.entry(&signal_series.identity.gpu).or_default().push(signal_series),
        }
    }
    let present = |signals: &[&SignalSeries]| -> Spans {
        let spans = signals.iter().flat_map(|signal_series| signal_series.measured()).collect::<Spans>();
        spans.joined_across(is_short_outage).within(life).collect()
    };
    let sightings: Vec<(Span, InstanceKey)> =
        instances.iter().flat_map(|(key, signals)| present(signals).into_iter().map(|span| (span, *key))).collect();

    let mut devices = Vec::new();
    for (gpu, signals) in &gpus {
        // Some settings export a partitioned GPU beside its instances.
        let partitioned = sightings.iter().filter(|(_, (seen_on, _))| seen_on == gpu).map(|(span, _)| *span).collect();
        devices.push(DeviceSeries::new(gpu, None, present(signals).minus(&partitioned), signals));
    }
    for ((key, share), spans) in instance_shares(sightings, life, machine, sharing) {
        let instance = Instance { profile: key.1.1, share: f64::from_bits(share) };
        devices.push(DeviceSeries::new(key.0, Some(instance), spans, &instances[&key]));
    }
    devices.retain(|device_series| !device_series.present.is_empty());
    devices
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
        let unobserved = sharing.at(period.start).filter(|sharing| sharing.instances() > present.len());
        for key @ (gpu, (_, profile)) in &present {
            let layout: Vec<MigProfile> =
                present.iter().filter(|(seen_on, _)| seen_on == gpu).map(|(_, (_, profile))| *profile).collect();
            let seen = profile.share(&layout, &machine.gpu);
            let share =
                unobserved.map_or(seen, |sharing| sharing.device_share(DeviceKind::Mig(*profile), machine).max(seen));
            shares.entry((*key, share.to_bits())).or_default().push(period);
        }
    }
    shares
}

/// From exporter 4.8.2, in its virtual-GPU mode, a device has a series without a holder and, at the same time, one
/// for each holder that counts only that pod's processes.
fn is_per_process(signal_series: &SignalSeries, unnamed: &[&SignalSeries]) -> bool {
    if signal_series.holder.is_none()
        || !signal_series.identity.has_pod_uid
        || !matches!(signal_series.signal, Signal::Utilization | Signal::MemoryUsed)
    {
        return false;
    }
    let whole: Vec<_> = unnamed.iter().filter(|other| other.signal == signal_series.signal).collect();
    let (mut current, mut at_once) = (0, 0);
    for (step, _, cell) in signal_series.cells.steps.cells(signal_series.extent()) {
        let beside =
            whole.iter().flat_map(|other| other.cells.steps.cells(step.span())).map(|(_, _, cell)| cell.weight).max();
        current += u32::from(cell.weight);
        at_once += (u32::from(cell.weight) + u32::from(beside.unwrap_or(0))).saturating_sub(u32::from(u8::MAX) + 1);
    }
    at_once * 2 > current
}

/// The size of a GPU's memory: its own figure, or what is used, free and reserved together.
pub(super) fn gpu_memory(signals: &[&SignalSeries]) -> Option<Mebibytes> {
    let of = |signal| {
        signals
            .iter()
            .filter(move |signal_series| signal_series.signal == signal && signal_series.identity.instance.is_none())
    };
    let cells = |signal_series: &&SignalSeries| {
        signal_series.cells.steps.cells(signal_series.extent()).map(|(_, _, cell)| u32::from(cell.value)).max()
    };
    let summed = |(time, gpu): (Time, &Name)| {
        let at = |signal| {
            let same_gpu = of(signal).filter(|other| other.identity.gpu == *gpu);
            same_gpu.filter_map(|other| other.cells.steps.at(time)).map(|cell| u32::from(cell.value)).max()
        };
        Some(at(Signal::MemoryFree)? + at(Signal::MemoryUsed)? + at(Signal::MemoryReserved).unwrap_or(0))
    };
    // Each is its step's peak, so the least of a few sums is the nearest.
    const SUMS: usize = 16;
    let starts: BTreeSet<_> = of(Signal::MemoryFree).map(|free| (free.extent().start, &free.identity.gpu)).collect();
    let units = of(Signal::MemoryTotal)
        .filter_map(cells)
        .max()
        .or_else(|| starts.into_iter().take(SUMS).filter_map(summed).min());
    units.filter(|units| *units > 0).map(|units| Mebibytes(units * Reading::MEMORY_UNIT))
}

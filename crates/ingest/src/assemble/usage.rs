//! Merges the series of one device into one reading for each step.

use std::collections::BTreeMap;

use model::{Device, Mebibytes, Reading, Span, Spans, Stepped, Sweep, Usage};
use platform::Signal;
use series::Cell;

use super::devices::DeviceSeries;
use super::signals::SignalSeries;
use crate::is_short_outage;
use crate::state::ObjectKey;

/// The usage of `device_series`, cut wherever one of its `holders` came or went, so that none is charged another's activity.
pub(super) fn usage(device_series: &DeviceSeries, holders: Vec<(Span, &ObjectKey)>) -> Usage {
    let utilization = device_series.signals.iter().filter(|signal_series| signal_series.signal <= Signal::Engine);
    let measured: Spans = utilization.flat_map(|signal_series| signal_series.measured()).collect();
    let edges: Vec<_> = holders.iter().flat_map(|(span, _)| span.edges()).collect();
    let mut holders = Sweep::new(holders);
    let of_readings = device_series.signals.iter().filter(|signal_series| signal_series.signal != Signal::Power);
    let mut current_series = Sweep::new(of_readings.map(|signal_series| (signal_series.extent(), *signal_series)));
    let mut signals: [Vec<WeightedMean>; Signal::COUNT] = Default::default();
    let mut usage = Stepped::default();
    for stretch in measured
        .joined_across(is_short_outage)
        .intersect(&device_series.present)
        .iter()
        .flat_map(|span| span.cut_at(edges.iter().copied()))
    {
        let present: Vec<&ObjectKey> = holders.during(stretch).copied().collect();
        signals.iter_mut().for_each(Vec::clear);
        for signal_series in current_series.during(stretch.whole_steps()) {
            let is_about_them = signal_series.holder.map_or(present.is_empty(), |holder| present.contains(&holder));
            add_to_means(&mut signals[signal_series.signal as usize], signal_series, stretch, is_about_them);
        }
        usage.push(stretch, (0..stretch.step_count()).map(|index| reading(&signals, index)));
    }
    usage.into()
}

/// The power of the GPU that `device_series` is of, from the series of all `signals`. Each partition repeats its GPU's
/// power, or reads zero.
pub(super) fn watts(device_series: &DeviceSeries, signals: &[&SignalSeries]) -> Stepped<u16> {
    let is_own = |series: &&&SignalSeries| series.signal == Signal::Power && series.identity.gpu == *device_series.gpu;
    let own: Vec<&SignalSeries> = signals.iter().filter(is_own).copied().collect();
    let measured: Spans = own.iter().flat_map(|series| series.measured()).collect();
    let mut watts = Stepped::default();
    for stretch in measured.joined_across(is_short_outage).intersect(&device_series.present).iter() {
        let mut means = vec![WeightedMean::default(); stretch.step_count()];
        for (step, _, cell) in own.iter().flat_map(|series| series.cells.steps.cells(stretch.whole_steps())) {
            means[(step.0 - stretch.start.step().0) as usize].add(*cell, cell.value > 0);
        }
        watts.push(stretch, means.iter().map(|mean| mean.mean().unwrap_or(0)));
    }
    watts.shrink_to_fit();
    watts
}

/// The mean power of the GPUs of `devices`, while it was measured.
pub(super) fn mean_watts(devices: &[Device]) -> Option<u16> {
    let (mut sum, mut weight) = (0.0, 0.0);
    for device in devices {
        for watts in device.watts.all_cells().iter().filter(|watts| **watts > 0) {
            (sum, weight) = (sum + f64::from(*watts) * device.share(), weight + device.share());
        }
    }
    (weight > 0.0).then(|| (sum / weight).round() as u16)
}

/// Each XID code that `device_series` showed, and when. A GPU that has fallen off the bus may report nothing else.
pub(super) fn errors(device_series: &DeviceSeries) -> Option<Vec<(u16, Spans)>> {
    let mut signals =
        device_series.signals.iter().filter(|signal_series| signal_series.signal == Signal::Error).peekable();
    signals.peek()?;
    let mut by_code: BTreeMap<u16, Vec<Span>> = BTreeMap::new();
    let cells = signals
        .flat_map(|signal_series| device_series.present.iter().flat_map(|span| signal_series.cells.steps.cells(span)));
    cells
        .filter(|(.., cell)| cell.value > 0)
        .for_each(|(_, span, cell)| by_code.entry(cell.value).or_default().push(span));
    Some(by_code.into_iter().map(|(code, spans)| (code, spans.into_iter().collect())).collect())
}

/// The utilization of `device_series` by the processes of one pod, where the exporter measures that.
pub(super) fn own_use(device_series: &DeviceSeries, pod: &ObjectKey) -> Option<Stepped<u16>> {
    let is_own = |signal_series: &&&SignalSeries| {
        signal_series.holder == Some(pod) && signal_series.signal == Signal::Utilization
    };
    let signals: Vec<_> = device_series.per_process.iter().filter(is_own).collect();
    let measured: Spans = signals.iter().flat_map(|signal_series| signal_series.measured()).collect();
    let mut own_utilization = Stepped::default();
    for stretch in measured.iter() {
        let mut steps = Vec::new();
        signals.iter().for_each(|signal_series| add_to_means(&mut steps, signal_series, stretch, true));
        own_utilization.push(stretch, steps.iter().map(|step| step.mean().unwrap_or(0)));
    }
    (!measured.is_empty()).then_some(own_utilization)
}

/// The series of one signal in one step. Duplicates and successors are averaged by the time that each stands for.
#[derive(Clone, Copy, Default)]
struct WeightedMean {
    weighted_sum: u64,
    weight: u32,
    most: u16,
    peak: u8,
    /// Whether the series so far are labelled with the current holders. Such series override the others in a step.
    is_about_holders: bool,
}

impl WeightedMean {
    #[inline]
    fn add(&mut self, cell: Cell, is_about_holders: bool) {
        if is_about_holders && !self.is_about_holders {
            *self = Self { is_about_holders, ..Self::default() };
        }
        if is_about_holders == self.is_about_holders {
            self.weighted_sum += u64::from(cell.value) * u64::from(cell.weight);
            self.weight += u32::from(cell.weight);
            (self.most, self.peak) = (self.most.max(cell.value), self.peak.max(cell.peak));
        }
    }

    #[inline]
    fn mean(&self) -> Option<u16> {
        match u64::from(self.weight) {
            0 => None,
            weight if self.weighted_sum == weight * u64::from(self.most) => Some(self.most),
            weight => Some(((self.weighted_sum + weight / 2) / weight) as u16),
        }
    }
}

/// Adds `signal_series` to `steps`, which has a place for each step of `stretch`.
fn add_to_means(steps: &mut Vec<WeightedMean>, signal_series: &SignalSeries, stretch: Span, is_about_holders: bool) {
    steps.resize(stretch.step_count(), WeightedMean::default());
    for (part, cells) in signal_series.cells.steps.within(stretch.whole_steps()) {
        let offset = (part.start.step().0 - stretch.start.step().0) as usize;
        steps[offset..].iter_mut().zip(cells).for_each(|(step, cell)| step.add(*cell, is_about_holders));
    }
}

fn reading(signals: &[Vec<WeightedMean>; Signal::COUNT], index: usize) -> Reading {
    let of = |signal: Signal| signals[signal as usize].get(index).filter(|step| step.weight > 0);
    let mean = |signal| of(signal)?.mean();
    // Only brief gaps are bridged, so every step that was measured has one of the two.
    let utilization = mean(Signal::Utilization).or_else(|| mean(Signal::Engine)).unwrap_or(0);
    let peak =
        signals[..Signal::MemoryUsed as usize].iter().filter_map(|steps| steps.get(index)).map(|step| step.peak).max();
    Reading::new(utilization, peak.unwrap_or(0))
        .with_profile(mean(Signal::Tensor), mean(Signal::Dram))
        .with_memory(of(Signal::MemoryUsed).map(|step| Mebibytes(u32::from(step.most) * Reading::MEMORY_UNIT)))
        .with_celsius(of(Signal::Temperature).map(|step| step.most))
}

//! Merges the series of one device into one reading for each step.

use std::collections::BTreeMap;

use model::{Mebibytes, Reading, Span, Spans, Stepped, Sweep, Usage};
use platform::Signal;
use series::Cell;

use super::devices::Slot;
use super::feeds::Feed;
use crate::is_brief;
use crate::state::Path;

/// The usage of `slot`, cut wherever one of its `holders` came or went, so that none is charged another's activity.
pub(super) fn usage(slot: &Slot, holders: Vec<(Span, &Path)>) -> Usage {
    let utilization = slot.feeds.iter().filter(|feed| feed.signal <= Signal::Engine);
    let measured: Spans = utilization.flat_map(|feed| feed.measured()).collect();
    let edges: Vec<_> = holders.iter().flat_map(|(span, _)| span.edges()).collect();
    let mut holders = Sweep::new(holders);
    let mut feeds = Sweep::new(slot.feeds.iter().map(|feed| (feed.extent(), *feed)));
    let mut signals: [Vec<Blend>; Signal::COUNT] = Default::default();
    let mut usage = Stepped::default();
    for stretch in
        measured.bridged(is_brief).intersect(&slot.present).iter().flat_map(|span| span.cut_at(edges.iter().copied()))
    {
        let present: Vec<&Path> = holders.during(stretch).copied().collect();
        signals.iter_mut().for_each(Vec::clear);
        for feed in feeds.during(stretch.whole_steps()) {
            let is_about_them = feed.holder.map_or(present.is_empty(), |holder| present.contains(&holder));
            blend(&mut signals[feed.signal as usize], feed, stretch, is_about_them);
        }
        usage.push(stretch, (0..stretch.step_count()).map(|index| reading(&signals, index)));
    }
    usage.into()
}

/// Each XID code that `slot` showed, and when. A GPU that has fallen off the bus may report nothing else.
pub(super) fn errors(slot: &Slot) -> Option<Vec<(u16, Spans)>> {
    let mut feeds = slot.feeds.iter().filter(|feed| feed.signal == Signal::Error).peekable();
    feeds.peek()?;
    let mut by_code: BTreeMap<u16, Vec<Span>> = BTreeMap::new();
    let cells = feeds.flat_map(|feed| slot.present.iter().flat_map(|span| feed.cells.steps.cells(span)));
    cells
        .filter(|(.., cell)| cell.value > 0)
        .for_each(|(_, span, cell)| by_code.entry(cell.value).or_default().push(span));
    Some(by_code.into_iter().map(|(code, spans)| (code, spans.into_iter().collect())).collect())
}

/// The utilization of `slot` by the processes of one pod, where the exporter measures that.
pub(super) fn own_use(slot: &Slot, pod: &Path) -> Option<Stepped<u16>> {
    let is_own = |feed: &&&Feed| feed.holder == Some(pod) && feed.signal == Signal::Utilization;
    let feeds: Vec<_> = slot.per_process.iter().filter(is_own).collect();
    let measured: Spans = feeds.iter().flat_map(|feed| feed.measured()).collect();
    let mut steps_of_signal = Stepped::default();
    for stretch in measured.iter() {
        let mut steps = Vec::new();
        feeds.iter().for_each(|feed| blend(&mut steps, feed, stretch, true));
        steps_of_signal.push(stretch, steps.iter().map(|step| step.mean().unwrap_or(0)));
    }
    (!measured.is_empty()).then_some(steps_of_signal)
}

/// The series of one signal in one step. Duplicates and successors are averaged by the time that each stands for.
#[derive(Clone, Copy, Default)]
struct Blend {
    weighted_sum: u64,
    weight: u32,
    most: u16,
    peak: u8,
    /// Whether the series so far name the holders of the time, which outranks naming others in the same step.
    is_about_holders: bool,
}

impl Blend {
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

/// Adds `feed` to `steps`, which has a place for each step of `stretch`.
fn blend(steps: &mut Vec<Blend>, feed: &Feed, stretch: Span, is_about_holders: bool) {
    steps.resize(stretch.step_count(), Blend::default());
    for (part, cells) in feed.cells.steps.within(stretch.whole_steps()) {
        let offset = (part.start.step().0 - stretch.start.step().0) as usize;
        steps[offset..].iter_mut().zip(cells).for_each(|(step, cell)| step.add(*cell, is_about_holders));
    }
}

fn reading(signals: &[Vec<Blend>; Signal::COUNT], index: usize) -> Reading {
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

use crate::{Millis, Span, Spans, Step, Time};

/// The bytes in a GiB.
pub const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

/// An amount of GPU memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mebibytes(pub u32);

impl Mebibytes {
    /// This amount in GiB.
    pub fn gib(self) -> f64 {
        f64::from(self.0) / 1024.0
    }
}

/// What a device did, wherever its telemetry reaches.
pub type Usage = Stepped<Reading>;

/// One device in one step, in eight bytes. Ratios are relative to the device, which may be a MIG instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    utilization: u16,
    memory: u16,
    peak_percent: u8,
    tensor: u8,
    dram: u8,
    celsius: u8,
}

impl Reading {
    /// A step is idle when every activity signal peaks below this percentage.
    pub const IDLE_BELOW_PERCENT: u8 = 5;
    /// The utilization of a device that never rests.
    pub const FULL: u16 = 10_000;
    const COARSE: u16 = 40;
    /// The MiB to which memory is rounded up.
    pub const MEMORY_UNIT: u32 = 8;

    /// A step's mean utilization, out of [`Self::FULL`], and the highest percentage of any activity signal.
    pub fn new(utilization: u16, peak_percent: u8) -> Self {
        Self { utilization, peak_percent, memory: u16::MAX, tensor: u8::MAX, dram: u8::MAX, celsius: 0 }
    }

    /// Adds the means of tensor and memory-interface activity, each out of [`Self::FULL`].
    pub fn with_profile(self, tensor: Option<u16>, dram: Option<u16>) -> Self {
        let narrow = |mean: Option<u16>| {
            mean.map_or(u8::MAX, |mean| ((mean.min(Self::FULL) + Self::COARSE / 2) / Self::COARSE) as u8)
        };
        Self { tensor: narrow(tensor), dram: narrow(dram), ..self }
    }

    /// Adds the most memory in use, rounded up.
    pub fn with_memory(self, peak: Option<Mebibytes>) -> Self {
        let narrow = |peak: Mebibytes| peak.0.div_ceil(Self::MEMORY_UNIT).min(u32::from(u16::MAX) - 1) as u16;
        Self { memory: peak.map_or(u16::MAX, narrow), ..self }
    }

    /// Adds the highest temperature.
    pub fn with_celsius(self, peak: Option<u16>) -> Self {
        Self { celsius: peak.and_then(|peak| peak.try_into().ok()).unwrap_or(0), ..self }
    }

    /// The highest temperature.
    pub fn celsius(self) -> Option<u8> {
        (self.celsius > 0).then_some(self.celsius)
    }

    /// The highest value of any activity signal, 0 to 1.
    pub fn peak(self) -> f64 {
        f64::from(self.peak_percent) / 100.0
    }

    /// Mean utilization, 0 to 1.
    pub fn utilization(self) -> f64 {
        f64::from(self.utilization) / f64::from(Self::FULL)
    }

    /// Whether every activity signal stayed low.
    pub fn is_idle(self) -> bool {
        self.peak_percent < Self::IDLE_BELOW_PERCENT
    }

    /// Mean tensor activity, 0 to 1.
    pub fn tensor(self) -> Option<f64> {
        Self::widen(self.tensor)
    }

    /// Mean activity of the memory interface, 0 to 1.
    pub fn dram(self) -> Option<f64> {
        Self::widen(self.dram)
    }

    /// The most memory in use.
    pub fn memory(self) -> Option<Mebibytes> {
        (self.memory != u16::MAX).then(|| Mebibytes(u32::from(self.memory) * Self::MEMORY_UNIT))
    }

    fn widen(narrow: u8) -> Option<f64> {
        (narrow != u8::MAX).then(|| f64::from(u16::from(narrow) * Self::COARSE) / f64::from(Self::FULL))
    }
}

/// Stretches of time, each with one cell for every step that it touches.
///
/// Stretches start and end at any moment, so a step in which one pod follows another has a cell for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Stepped<T> {
    /// Each stretch, in order, with the index of its first cell.
    stretches: Vec<(Span, usize)>,
    cells: Vec<T>,
}

impl<T> Default for Stepped<T> {
    fn default() -> Self {
        Self { stretches: Vec::new(), cells: Vec::new() }
    }
}

impl<T> Stepped<T> {
    /// Adds a stretch after the last one. `cells` has one cell for each step of `span`.
    pub fn push(&mut self, span: Span, cells: impl IntoIterator<Item = T>) {
        let first = self.cells.len();
        self.cells.extend(cells);
        debug_assert_eq!(self.cells.len() - first, span.step_count());
        self.stretches.push((span, first));
    }

    /// Gives back spare memory.
    pub fn shrink_to_fit(&mut self) {
        self.stretches.shrink_to_fit();
        self.cells.shrink_to_fit();
    }

    /// The stretches, in order.
    pub fn stretches(&self) -> impl Iterator<Item = Span> + '_ {
        self.stretches.iter().map(|(span, _)| *span)
    }

    /// Every cell.
    pub fn all_cells(&self) -> &[T] {
        &self.cells
    }

    /// Every cell, to change.
    pub fn all_cells_mut(&mut self) -> &mut [T] {
        &mut self.cells
    }

    /// The part of each stretch that lies in `bounds`, with a cell for each step of that part.
    pub fn within(&self, bounds: Span) -> impl Iterator<Item = (Span, &[T])> {
        let first = self.stretches.partition_point(|(span, _)| span.end <= bounds.start);
        self.stretches[first..].iter().map_while(move |(span, offset)| {
            let part = span.intersect(bounds);
            (!part.is_empty()).then(|| {
                let skipped = (part.start.step().0 - span.start.step().0) as usize;
                (part, &self.cells[offset + skipped..][..part.step_count()])
            })
        })
    }

    /// Each cell in `bounds`, with its step and its part of that step.
    pub fn cells(&self, bounds: Span) -> impl Iterator<Item = (Step, Span, &T)> {
        self.within(bounds)
            .flat_map(|(part, cells)| part.steps().zip(cells).map(|((step, time), cell)| (step, time, cell)))
    }

    /// The cell at `time`.
    pub fn at(&self, time: Time) -> Option<&T> {
        self.within(Span::new(time, Time(time.0 + 1))).next().map(|(_, cells)| &cells[0])
    }
}

impl<T: Copy> Stepped<T> {
    /// Adds the time of `other` that it lacks. Stretches that meet at the edge of a step, or nearly, become one.
    pub fn join(&mut self, other: &Self) {
        let all = |own: &Self| own.stretches().reduce(Span::hull).unwrap_or_default();
        if all(self).end <= all(other).start {
            return other.within(all(other)).for_each(|(span, cells)| self.go_on(span, cells));
        }
        let (old, lacking) = (self.clone(), Spans::from(all(other)).minus(&self.stretches().collect()));
        let mut parts: Vec<_> =
            old.within(all(&old)).chain(lacking.iter().flat_map(|span| other.within(span))).collect();
        parts.sort_by_key(|(span, _)| *span);
        *self = Self::default();
        parts.into_iter().for_each(|(span, cells)| self.go_on(span, cells));
    }

    /// Leaves only its part in `time`.
    pub fn cut(&mut self, time: &Spans) {
        if self.stretches().any(|span| time.length_within(span) < span.length()) {
            let old = std::mem::take(self);
            time.iter()
                .flat_map(|span| old.within(span))
                .for_each(|(span, cells)| self.push(span, cells.iter().copied()));
        }
    }

    fn go_on(&mut self, span: Span, cells: &[T]) {
        let meets = |last: Span| {
            last.distance(span) < Millis::STEP && last.step_count() + cells.len() == last.hull(span).step_count()
        };
        match self.stretches.last_mut().filter(|(last, _)| meets(*last)) {
            Some((last, _)) => {
                last.end = span.end;
                self.cells.extend(cells);
            }
            None => self.push(span, cells.iter().copied()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_shared_by_two_stretches_has_a_cell_for_each() {
        let mut stepped = Stepped::default();
        stepped.push(Span::new(Time(0), Time(420_000)), ['a', 'b']);
        stepped.push(Span::new(Time(420_000), Time(700_000)), ['c', 'd']);
        let bounds = Span::new(Time(400_000), Time(900_000));
        let cells: Vec<_> = stepped.cells(bounds).map(|(_, time, cell)| (*cell, time.length().0)).collect();
        assert_eq!(cells, [('b', 20_000), ('c', 180_000), ('d', 100_000)]);
        assert_eq!(stepped.at(Time(700_000)), None);
    }

    #[test]
    fn pieces_join_in_any_order_and_count_once() {
        let piece = |from: i64, cells: &[char]| {
            let mut piece = Stepped::default();
            piece.push(
                Span::starting(Step(from).span().start, Millis::STEP * cells.len() as i64),
                cells.iter().copied(),
            );
            piece
        };
        let mut joined = piece(2, &['c']);
        [piece(0, &['a', 'b', 'x']), piece(3, &['d'])].iter().for_each(|other| joined.join(other));
        assert_eq!(joined, piece(0, &['a', 'b', 'c', 'd']));
    }

    #[test]
    fn an_absent_signal_is_not_zero() {
        let reading = Reading::new(2200, 22).with_profile(Some(0), None).with_memory(None);
        assert_eq!((reading.tensor(), reading.dram(), reading.memory()), (Some(0.0), None, None));
    }
}

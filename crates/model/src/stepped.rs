use std::ops::Range;

use crate::{Millis, Span, Spans, Step, Time};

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

    /// From the first stretch to the end of the last.
    pub fn extent(&self) -> Option<Span> {
        Some(self.stretches.first()?.0.hull(self.stretches.last()?.0))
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
        self.places(bounds).map(|(part, places)| (part, &self.cells[places]))
    }

    pub(crate) fn places(&self, bounds: Span) -> impl Iterator<Item = (Span, Range<usize>)> {
        let first = self.stretches.partition_point(|(span, _)| span.end <= bounds.start);
        self.stretches[first..].iter().map_while(move |(span, offset)| {
            let part = span.intersect(bounds);
            (!part.is_empty()).then(|| {
                let start = offset + (part.start.step().0 - span.start.step().0) as usize;
                (part, start..start + part.step_count())
            })
        })
    }

    /// The same stretches, with nothing in their cells.
    pub(crate) fn hollow(&self) -> Stepped<()> {
        Stepped { stretches: self.stretches.clone(), cells: vec![(); self.cells.len()] }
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
        let all = |stepped: &Self| stepped.extent().unwrap_or_default();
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
}

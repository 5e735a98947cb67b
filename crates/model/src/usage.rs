//! Readings are most of a history. So each field of one takes only the bits by which it varies among its neighbours.

use crate::{Reading, Span, Step, Stepped};

/// So many readings of any width fill whole words.
const BLOCK: usize = u64::BITS as usize;

/// What a device did, wherever its telemetry reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    layout: Stepped<()>,
    blocks: Vec<Block>,
    words: Vec<u64>,
}

/// A reading in it is, field by field, what lies above `least`, in `widths` bits.
#[derive(Clone, Debug, PartialEq)]
struct Block {
    least: [u16; Reading::FIELDS],
    widths: [u8; Reading::FIELDS],
    /// The sum of `widths`.
    width: u8,
    first_word: u32,
}

impl From<Stepped<Reading>> for Usage {
    fn from(steps: Stepped<Reading>) -> Self {
        let mut words = Vec::new();
        let blocks = steps.all_cells().chunks(BLOCK).map(|readings| Block::of(readings, &mut words)).collect();
        // A reading is taken from two words at a time, and the last may have no bits at all.
        words.extend([0; 2]);
        words.shrink_to_fit();
        Self { layout: steps.hollow(), blocks, words }
    }
}

impl Usage {
    /// When there is telemetry, in order. A stretch ends wherever a holder came or went.
    pub fn stretches(&self) -> impl Iterator<Item = Span> + '_ {
        self.layout.stretches()
    }

    /// Whether any reading has a temperature. It unpacks none.
    pub fn has_temperatures(&self) -> bool {
        let field = Reading::CELSIUS_FIELD;
        self.blocks.iter().any(|block| block.least[field] > 0 || block.widths[field] > 0)
    }

    /// Every reading.
    pub fn all(&self) -> impl Iterator<Item = Reading> + '_ {
        (0..self.layout.all_cells().len()).map(|place| self.at(place))
    }

    /// The part of each stretch that lies in `bounds`, with a reading for each step of that part.
    pub fn within(&self, bounds: Span) -> impl Iterator<Item = (Span, impl Iterator<Item = Reading>)> {
        self.layout.places(bounds).map(move |(part, places)| (part, places.map(move |place| self.at(place))))
    }

    /// Each reading in `bounds`, with its step and its part of that step.
    pub fn cells(&self, bounds: Span) -> impl Iterator<Item = (Step, Span, Reading)> {
        let with_steps = |(part, readings): (Span, _)| part.steps().zip(readings);
        self.within(bounds).flat_map(with_steps).map(|((step, time), reading)| (step, time, reading))
    }

    #[inline]
    fn at(&self, place: usize) -> Reading {
        let block = &self.blocks[place / BLOCK];
        let bit = place % BLOCK * usize::from(block.width);
        let words = &self.words[block.first_word as usize + bit / BLOCK..][..2];
        let mut bits = ((u128::from(words[1]) << BLOCK | u128::from(words[0])) >> (bit % BLOCK)) as u64;
        let mut fields = block.least;
        for (field, width) in fields.iter_mut().zip(&block.widths) {
            *field += (bits & ((1 << width) - 1)) as u16;
            bits >>= width;
        }
        Reading::joined(fields)
    }
}

impl Block {
    fn of(readings: &[Reading], words: &mut Vec<u64>) -> Self {
        let (mut least, mut most) = ([u16::MAX; Reading::FIELDS], [0; Reading::FIELDS]);
        for (field, value) in readings.iter().flat_map(|reading| reading.split().into_iter().enumerate()) {
            (least[field], most[field]) = (least[field].min(value), most[field].max(value));
        }
        let widths = std::array::from_fn(|field| (u16::BITS - (most[field] - least[field]).leading_zeros()) as u8);
        let block = Self { least, widths, width: widths.iter().sum(), first_word: words.len() as u32 };
        let (mut pending, mut count) = (0_u128, 0);
        for reading in readings {
            for (field, value) in reading.split().into_iter().enumerate() {
                pending |= u128::from(value - least[field]) << count;
                count += usize::from(widths[field]);
            }
            if count >= BLOCK {
                words.push(pending as u64);
                (pending, count) = (pending >> BLOCK, count - BLOCK);
            }
        }
        words.extend((count > 0).then_some(pending as u64));
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Millis, Time, fingerprint};

    #[test]
    fn readings_of_any_width_come_back_as_they_were() {
        for (count, varying) in [(1, 0), (64, 0), (65, 1), (200, 7), (333, 16)] {
            let field = |step: i64, field: usize| fingerprint(format!("{step}/{field}").as_bytes()) % (1 << varying);
            let reading = |step| Reading::joined(std::array::from_fn(|index| field(step, index) as u16));
            let (mut steps, span) = (Stepped::default(), Span::starting(Time(0), Millis::STEP * count));
            steps.push(span, (0..count).map(reading));
            let (usage, late) = (Usage::from(steps.clone()), Span::new(Time(span.end.0 / 3), span.end));
            assert!(usage.all().eq(steps.all_cells().iter().copied()));
            assert!(usage.cells(late).eq(steps.cells(late).map(|(step, time, reading)| (step, time, *reading))));
        }
    }
}

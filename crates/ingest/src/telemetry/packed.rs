//! Traces as bytes, which is how they wait until their node is put together. Unpacked they would not fit in memory.
//!
//! Every number is a varint. A downsampled series is its metric, flags, dropped samples, times and values. The last two each have
//! their length in front.

use std::iter;

use model::{Span, Stepped, Time};
use platform::ExporterMetric;
use series::{Cell, Cells, ScaleHints};

use super::Downsampled;

/// The lowest two bits of a cell's first number say what follows. The rest is a count, or the rise of its value.
const REPEATS: u64 = 0;
const VALUE: u64 = 1;
const WITH_PEAK: u64 = 2;
const WITH_PEAK_AND_WEIGHT: u64 = 3;

/// One downsampled series, of which all but the values can be read quickly.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub field: &'static ExporterMetric,
    pub scale_hints: ScaleHints,
    pub dropped: u64,
    pub is_waiting: bool,
    times: &'a [u8],
    values: &'a [u8],
}

pub(super) fn pack(all_downsampled: impl IntoIterator<Item = Downsampled>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Downsampled { field, cells, waiting } in all_downsampled {
        let (mut times, mut values) = (Vec::new(), Vec::new());
        if let Some((samples, piece)) = &waiting {
            put_times(piece.edges().into_iter().chain(samples.iter().map(|(time, _)| time)), &mut times);
            values.extend(samples.iter().flat_map(|(_, value)| value.to_le_bytes()));
        } else {
            put_times(cells.steps.stretches().flat_map(Span::edges), &mut times);
            put_cells(cells.steps.all_cells(), &mut values);
        }
        let flags = [cells.scale_hints.is_percent, cells.scale_hints.has_fractions, waiting.is_some()];
        let flags = flags.into_iter().rfold(0, |all, flag| all << 1 | u64::from(flag));
        [field.number(), flags, cells.dropped].into_iter().for_each(|number| put(number, &mut bytes));
        for part in [times, values] {
            put(part.len() as u64, &mut bytes);
            bytes.extend(part);
        }
    }
    bytes.as_slice().into()
}

pub(super) fn all_in(mut bytes: &[u8]) -> impl Iterator<Item = Packed<'_>> {
    iter::from_fn(move || {
        let (field, flags, dropped) =
            (ExporterMetric::numbered(take(&mut bytes)?), take(&mut bytes)?, take(&mut bytes)?);
        let mut part = || take(&mut bytes).and_then(|length| bytes.split_off(..length as usize));
        let [is_percent, has_fractions, is_waiting] = [1, 2, 4].map(|flag| flags & flag != 0);
        let scale_hints = ScaleHints { is_percent, has_fractions };
        Some(Packed { field, scale_hints, dropped, is_waiting, times: part()?, values: part()? })
    })
}

impl<'a> Packed<'a> {
    /// When it has samples that are folded, in order.
    pub fn stretches(self) -> impl Iterator<Item = Span> + 'a {
        let mut times = times_in(if self.is_waiting { &[] } else { self.times });
        iter::from_fn(move || span_from(&mut times))
    }

    pub fn unpacked(self) -> Downsampled {
        let (mut steps, mut cells) = (Stepped::default(), cells_in(self.values));
        self.stretches().for_each(|span| steps.push(span, cells.by_ref().take(span.step_count())));
        let (mut times, values) = (times_in(self.times), self.values.as_chunks().0.iter().copied());
        let piece = span_from(&mut times).filter(|_| self.is_waiting);
        let waiting = piece.map(|piece| (times.zip(values.map(f64::from_le_bytes)).collect(), piece));
        Downsampled {
            field: self.field,
            cells: Cells { steps, scale_hints: self.scale_hints, dropped: self.dropped },
            waiting,
        }
    }
}

fn put_times(times: impl Iterator<Item = Time>, bytes: &mut Vec<u8>) {
    let mut last = 0;
    times.for_each(|time| put(unsigned(time.0.wrapping_sub(std::mem::replace(&mut last, time.0))), bytes));
}

fn times_in(mut bytes: &[u8]) -> impl Iterator<Item = Time> {
    let mut time = 0_i64;
    iter::from_fn(move || {
        time = time.wrapping_add(signed(take(&mut bytes)?));
        Some(Time(time))
    })
}

fn span_from(times: &mut impl Iterator<Item = Time>) -> Option<Span> {
    Some(Span { start: times.next()?, end: times.next()? })
}

fn put_cells(cells: &[Cell], bytes: &mut Vec<u8>) {
    let mut last = Cell::default();
    for same in cells.chunk_by(PartialEq::eq) {
        let cell = same[0];
        let kind = match (cell.peak == last.peak, cell.weight == last.weight) {
            (true, true) => VALUE,
            (false, true) => WITH_PEAK,
            (_, false) => WITH_PEAK_AND_WEIGHT,
        };
        put(unsigned(i64::from(cell.value) - i64::from(last.value)) << 2 | kind, bytes);
        bytes.extend(&[cell.peak, cell.weight][..(kind - VALUE) as usize]);
        if same.len() > 1 {
            put((same.len() as u64 - 1) << 2 | REPEATS, bytes);
        }
        last = cell;
    }
}

fn cells_in(mut bytes: &[u8]) -> impl Iterator<Item = Cell> {
    let (mut cell, mut repeats) = (Cell::default(), 0);
    iter::from_fn(move || {
        if repeats == 0 {
            let (number, kind) = take(&mut bytes).map(|first| (first >> 2, first & 3))?;
            repeats = if kind == REPEATS { number } else { 1 };
            if kind >= VALUE {
                cell.value = (i64::from(cell.value) + signed(number)) as u16;
            }
            if kind >= WITH_PEAK {
                cell.peak = *bytes.split_off_first()?;
            }
            if kind == WITH_PEAK_AND_WEIGHT {
                cell.weight = *bytes.split_off_first()?;
            }
        }
        repeats -= 1;
        Some(cell)
    })
}

fn put(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

/// Small numbers of either sign become small ones.
fn unsigned(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

fn signed(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

#[cfg(test)]
mod tests {
    use model::{Millis, fingerprint};
    use series::Samples;

    use super::*;

    #[test]
    fn downsampled_series_come_back_as_they_were() {
        let dice = |minute: i64| fingerprint(&minute.to_le_bytes()) % 120;
        let sample =
            |minute: i64| (Time(1_793_577_600_000 + minute * 60_000), dice(minute / (1 + minute / 300 * 40)) as f64);
        let samples: Samples = (0..600).filter(|minute| minute % 97 > 8).map(sample).collect();
        let piece = Span::starting(sample(0).0, Millis::DAY);
        let all_downsampled = || {
            let of =
                |field| [Some(Millis::MINUTE), None].map(|interval| Downsampled::of(field, &samples, interval, piece));
            ExporterMetric::all()
                .flat_map(of)
                .chain([Downsampled::folded(ExporterMetric::numbered(0), Cells::default())])
        };
        let parts = |downsampled: Downsampled| (downsampled.field.name, downsampled.cells, downsampled.waiting);
        assert!(all_in(&pack(all_downsampled())).map(Packed::unpacked).map(parts).eq(all_downsampled().map(parts)));
    }
}

use model::{Span, Spans, Stepped};
use objects::Object;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use series::{Cell, Cells, ScaleHints, Shape};
use tables::{Batches, Reader, Value};

use crate::columns::{COVERED_KEY, FORMAT_KEY, LISTING_KEY, READ};
use crate::receipt::Period;
use crate::stretch::times_within;
use crate::{FormatError, SeriesKey, Stretch, seal};

const ROWS_AT_ONCE: usize = 512;

/// Series, or pieces of them.
type Pieces = Vec<(SeriesKey, Shape)>;

impl Stretch {
    /// The time that a file has, once it is found whole.
    pub fn covered_by(bytes: Vec<u8>) -> Result<Spans, FormatError> {
        covered(&open(bytes)?)
    }

    /// Reads a file.
    pub fn decode(bytes: Vec<u8>) -> Result<Self, FormatError> {
        let reader = open(bytes)?;
        let (mut stretch, mut all) = (Self::without_rows(&reader)?, Vec::new());
        for group in 0..reader.groups() {
            stretch.add(Self::read_group(&reader, group, &mut |pieces| all.extend(pieces))?);
        }
        all.into_iter().for_each(|(key, shape)| stretch.add_series(key, shape));
        Ok(stretch)
    }

    /// Reads a file without holding its series: `visit` gets them, a few at a time. It gets what was collected of
    /// `window`, and the state that lies beside that and around `reach`. A damaged file gives it nothing.
    pub fn scan(
        bytes: Vec<u8>,
        window: Span,
        reach: Span,
        visit: &(dyn Fn(Pieces) + Sync),
    ) -> Result<Self, FormatError> {
        let reader = open(bytes)?;
        let mut stretch = Self::without_rows(&reader)?;
        let (time, around) = times_within(&stretch.covered, window, reach);
        let scan_group = |group| {
            Self::read_group(&reader, group, &mut |mut pieces| {
                pieces.retain_mut(|(_, shape)| shape.cut(&time, &around));
                visit(pieces);
            })
        };
        let groups: Vec<Self> = (0..reader.groups()).into_par_iter().map(scan_group).collect::<Result<_, _>>()?;
        groups.into_iter().for_each(|objects| stretch.add(objects));
        Ok(stretch.within(window, reach))
    }

    fn without_rows(reader: &Reader) -> Result<Self, FormatError> {
        Ok(Self { covered: covered(reader)?, listing: property(reader, LISTING_KEY)?, ..Self::default() })
    }

    /// The objects of a row group. Its series go to `visit`.
    fn read_group(reader: &Reader, group: usize, visit: &mut dyn FnMut(Pieces)) -> Result<Self, FormatError> {
        let mut stretch = Self::default();
        let mut batches = batches(reader, group)?;
        while let Some(batch) = batches.next(ROWS_AT_ONCE).map_err(|_| FormatError::Foreign)? {
            if batch.get(0, 0) == Value::Text("usage") {
                break;
            }
            let mut pieces = Vec::with_capacity(batch.rows);
            for row in 0..batch.rows {
                let added = stretch.add_row(std::array::from_fn(|column| batch.get(row, column)), &mut pieces);
                added.ok_or(FormatError::Foreign)?;
            }
            visit(pieces);
        }
        Ok(stretch)
    }

    fn add_row(&mut self, row: [Value; READ.len()], pieces: &mut Pieces) -> Option<()> {
        use Value::{Flag, Floats, Integers, Null, Number, Text, Time};
        let [
            record,
            start,
            end,
            metric,
            labels,
            value,
            levels,
            peaks,
            weights,
            is_percent,
            has_fractions,
            dropped,
            steps,
            object,
        ] = row;
        if let (Text("object"), Time(seen), Text(json)) = (record, end, object) {
            let object: Object = serde_json::from_str(json).ok()?;
            self.objects.insert(object.identity(), (seen, object));
            return Some(());
        }
        let (Time(start), Time(end), Text(metric), Text(labels)) = (start, end, metric, labels) else { return None };
        let span = Span::new(start, end);
        let shape = match (record, value, steps, dropped) {
            (Text("state"), Number(value), ..) => Shape::Runs(vec![(span, value)]),
            (Text("steps"), _, Floats(all), _) => Shape::Steps(stepped(span, all.iter().copied())?),
            (Text("device"), _, _, Number(dropped)) => {
                let steps = match (levels, peaks, weights) {
                    (Integers(levels), Integers(peaks), Integers(weights)) => {
                        let cell = |((value, peak), weight): ((&i32, &i32), &i32)| Cell {
                            value: *value as u16,
                            peak: *peak as u8,
                            weight: (*weight as u8).max(1),
                        };
                        stepped(span, levels.iter().zip(peaks).zip(weights).map(cell))?
                    }
                    (Null, Null, Null) => Stepped::default(),
                    _ => return None,
                };
                let scale_hints =
                    ScaleHints { is_percent: is_percent == Flag(true), has_fractions: has_fractions == Flag(true) };
                Shape::Cells(Cells { steps, scale_hints, dropped: dropped as u64 })
            }
            _ => return None,
        };
        match pieces.last_mut().filter(|(key, _)| key.is(metric, labels, &shape)) {
            Some((_, earlier)) => earlier.join(shape),
            None => pieces.push((SeriesKey::of(metric, labels, &shape), shape)),
        }
        Some(())
    }
}

fn stepped<T>(span: Span, cells: impl ExactSizeIterator<Item = T>) -> Option<Stepped<T>> {
    let mut steps = Stepped::default();
    (cells.len() == span.step_count()).then(|| steps.push(span, cells)).map(|()| steps)
}

fn open(bytes: Vec<u8>) -> Result<Reader, FormatError> {
    seal::verify(&bytes)?;
    let reader = Reader::of_bytes(bytes).map_err(FormatError::damaged)?;
    FormatError::check(property(&reader, FORMAT_KEY)?)?;
    (0..reader.groups()).try_for_each(|group| batches(&reader, group).map(drop))?;
    Ok(reader)
}

fn batches(reader: &Reader, group: usize) -> Result<Batches, FormatError> {
    reader.batches(group, &READ.map(|(name, _)| name)).map_err(FormatError::damaged)
}

fn covered(reader: &Reader) -> Result<Spans, FormatError> {
    Ok(property::<Vec<Period>>(reader, COVERED_KEY)?.into_iter().map(Span::from).collect())
}

fn property<T: DeserializeOwned>(reader: &Reader, key: &str) -> Result<T, FormatError> {
    let value = reader.property(key).and_then(|text| serde_json::from_str(text).ok());
    value.ok_or_else(|| FormatError::damaged(format!("its footer lacks {key}")))
}

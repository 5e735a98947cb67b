use model::{Span, Spans, Stepped};
use objects::Object;
use serde::de::DeserializeOwned;
use series::{Cell, Cells, ScaleHints, Shape};
use tables::{Reader, Value};

use crate::columns::{COVERED_KEY, FORMAT_KEY, LISTING_KEY, READ};
use crate::receipt::Period;
use crate::{FormatError, Stretch, seal};

const ROWS_AT_ONCE: usize = 512;

impl Stretch {
    /// The time that a file has, once it is found whole.
    pub fn covered_by(bytes: Vec<u8>) -> Result<Spans, FormatError> {
        covered(&open(bytes)?)
    }

    /// Reads a file.
    pub fn decode(bytes: Vec<u8>) -> Result<Self, FormatError> {
        let reader = open(bytes)?;
        let mut stretch =
            Self { covered: covered(&reader)?, listing: property(&reader, LISTING_KEY)?, ..Self::default() };
        for group in 0..reader.groups() {
            let mut batches = reader.batches(group, &READ.map(|(name, _)| name)).map_err(FormatError::damaged)?;
            while let Some(batch) = batches.next(ROWS_AT_ONCE).map_err(FormatError::damaged)? {
                if batch.get(0, 0) == Value::Text("usage") {
                    break;
                }
                for row in 0..batch.rows {
                    let added = stretch.add_row(std::array::from_fn(|column| batch.get(row, column)));
                    added.ok_or(FormatError::Foreign)?;
                }
            }
        }
        Ok(stretch)
    }

    fn add_row(&mut self, row: [Value; READ.len()]) -> Option<()> {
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
        self.add_series(metric.into(), labels.into(), shape);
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
    Ok(reader)
}

fn covered(reader: &Reader) -> Result<Spans, FormatError> {
    Ok(property::<Vec<Period>>(reader, COVERED_KEY)?.into_iter().map(Span::from).collect())
}

fn property<T: DeserializeOwned>(reader: &Reader, key: &str) -> Result<T, FormatError> {
    let value = reader.property(key).and_then(|text| serde_json::from_str(text).ok());
    value.ok_or_else(|| FormatError::damaged(format!("its footer lacks {key}")))
}

//! Parquet, as rows of plain values. It spares the other crates the library's levels, types and pages, and Arrow.

mod read;
mod write;

use model::Time;

pub use read::{Batch, Batches, Reader};
pub use write::{Kind, Writer};

/// The library's errors are only ever shown.
pub type Error = parquet::errors::ParquetError;

/// One cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Nothing.
    Null,
    /// A string.
    Text(&'a str),
    /// A timestamp or a date.
    Time(Time),
    /// Any number.
    Number(f64),
    /// A boolean.
    Flag(bool),
    /// A list of integers.
    Integers(&'a [i32]),
    /// A list of floats.
    Floats(&'a [f32]),
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read() {
        let cells = [
            ("text", Kind::Text, Value::Text("é")),
            ("time", Kind::Time, Value::Time(Time(1_793_577_600_001))),
            ("whole", Kind::Integer, Value::Number(7.0)),
            ("number", Kind::Number, Value::Number(0.1)),
            ("money", Kind::Money, Value::Number(-12.34)),
            ("flag", Kind::Flag, Value::Flag(true)),
            ("integers", Kind::Integers, Value::Integers(&[1, 2, 3])),
            ("floats", Kind::Floats, Value::Floats(&[0.5])),
        ];
        let (names, row) = (cells.map(|(name, _, _)| name), cells.map(|(name, _, value)| (name, value)));
        let mut writer = Writer::new(&cells.map(|(name, kind, _)| (name, kind))).unwrap();
        [&row[..], &[], &row].into_iter().for_each(|row| writer.push(row));
        let reader = Reader::of_bytes(writer.finish(&[("key", "value")]).unwrap()).unwrap();
        let batch = reader.batches(0, &names).unwrap().next(10).unwrap().unwrap();
        assert_eq!((reader.property("key"), batch.rows), (Some("value"), 3));
        for (column, (_, _, value)) in cells.into_iter().enumerate() {
            assert_eq!([0, 1, 2].map(|row| batch.get(row, column)), [value, Value::Null, value]);
        }
    }
}

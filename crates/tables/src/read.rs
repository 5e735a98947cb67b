use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use model::{Limit, Millis, Time};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::{Error, Value};

const COLUMN: Limit = Limit::mebibytes("a column of a row group, once unpacked,", 1024);

/// One file.
pub struct Reader(Box<dyn FileReader>);

/// Some columns of one row group, a few rows at a time. A column that the file lacks is all null.
pub struct Batches(Vec<Option<(ColumnDescPtr, ColumnReader)>>);

/// Some rows of some columns.
pub struct Batch {
    /// How many.
    pub rows: usize,
    columns: Vec<Column>,
}

#[derive(Default)]
struct Column {
    values: Values,
    /// Where each row's values start, and where the last row's end.
    starts: Vec<u32>,
}

#[derive(Default)]
enum Values {
    #[default]
    None,
    Texts(Vec<ByteArray>),
    Times(Vec<Time>),
    Numbers(Vec<f64>),
    Flags(Vec<bool>),
    Integers(Vec<i32>),
    Floats(Vec<f32>),
}

impl Reader {
    /// Reads the footer of a file in memory.
    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        guarded(|| Ok(Self(Box::new(SerializedFileReader::new(Bytes::from(bytes))?))))
    }

    /// Reads the footer of a file on disk.
    pub fn of_file(file: File) -> Result<Self, Error> {
        guarded(|| Ok(Self(Box::new(SerializedFileReader::new(file)?))))
    }

    /// A value in its footer.
    pub fn property(&self, key: &str) -> Option<&str> {
        self.0
            .metadata()
            .file_metadata()
            .key_value_metadata()?
            .iter()
            .find(|key_value| key_value.key == key)?
            .value
            .as_deref()
    }

    /// The names of its columns that are not nested.
    pub fn plain_columns(&self) -> Vec<&str> {
        let all = self.0.metadata().file_metadata().schema_descr().columns().iter();
        all.filter(|column| column.path().parts().len() == 1).map(|column| column.name()).collect()
    }

    /// How many row groups it has.
    pub fn groups(&self) -> usize {
        self.0.num_row_groups()
    }

    /// The columns of these `names` in one group.
    pub fn batches(&self, group: usize, names: &[&str]) -> Result<Batches, Error> {
        guarded(|| {
            let (all, group) =
                (self.0.metadata().file_metadata().schema_descr().columns(), self.0.get_row_group(group)?);
            let column = |name: &&str| {
                let index =
                    all.iter().position(|column| column.path().parts().first().is_some_and(|part| part == name));
                let open = |index| {
                    let size = group.metadata().column(index).uncompressed_size();
                    COLUMN.check(size).map_err(|limit| Error::General(limit.into()))?;
                    Ok((all[index].clone(), group.get_column_reader(index)?))
                };
                index.map(open).transpose()
            };
            names.iter().map(column).collect::<Result<_, _>>().map(Batches)
        })
    }
}

impl Batches {
    /// Up to `most` further rows.
    pub fn next(&mut self, most: usize) -> Result<Option<Batch>, Error> {
        let read = |opened: &mut Option<(ColumnDescPtr, ColumnReader)>| {
            opened.as_mut().map_or(Ok(Column::default()), |(about, reader)| column(about, reader, most))
        };
        let columns: Vec<Column> = guarded(|| self.0.iter_mut().map(read).collect())?;
        let mut counts = columns.iter().filter_map(|column| column.starts.len().checked_sub(1));
        let rows = counts.next().unwrap_or(0);
        if counts.any(|count| count != rows) {
            return Err(Error::General("its columns differ in length".to_owned()));
        }
        Ok((rows > 0).then_some(Batch { rows, columns }))
    }
}

impl Batch {
    /// One cell. `column` is its place among the names that were asked for.
    pub fn get(&self, row: usize, column: usize) -> Value<'_> {
        let Column { values, starts } = &self.columns[column];
        let Some(&[start, end]) = starts.get(row..row + 2).filter(|bounds| bounds[0] < bounds[1]) else {
            return Value::Null;
        };
        let (first, all) = (start as usize, start as usize..end as usize);
        let value = match values {
            Values::None => None,
            Values::Texts(values) => values.get(first).and_then(|text| text.as_utf8().ok()).map(Value::Text),
            Values::Times(values) => values.get(first).copied().map(Value::Time),
            Values::Numbers(values) => values.get(first).copied().map(Value::Number),
            Values::Flags(values) => values.get(first).copied().map(Value::Flag),
            Values::Integers(values) => values.get(all).map(Value::Integers),
            Values::Floats(values) => values.get(all).map(Value::Floats),
        };
        value.unwrap_or(Value::Null)
    }
}

fn column(about: &ColumnDescriptor, reader: &mut ColumnReader, most: usize) -> Result<Column, Error> {
    let (mut starts, is_list) = (Vec::new(), about.max_rep_level() > 0);
    let mut levels = Levels { about, most, starts: &mut starts };
    let is_decimal = about.converted_type() == ConvertedType::DECIMAL;
    let scale = if is_decimal { 10_f64.powi(about.type_scale()) } else { 1.0 };
    let decimal = |bytes: &[u8]| {
        let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1.0 } else { 0.0 };
        bytes.iter().fold(sign, |sum, byte| sum * 256.0 + f64::from(*byte)) / scale
    };
    let values = match reader {
        ColumnReader::BoolColumnReader(reader) => Values::Flags(levels.read(reader)?),
        ColumnReader::Int32ColumnReader(reader) if is_list => Values::Integers(levels.read(reader)?),
        ColumnReader::Int32ColumnReader(reader) if about.converted_type() == ConvertedType::DATE => {
            Values::Times(levels.read_as(reader, |days| Time(0) + Millis::DAY * days.into())?)
        }
        ColumnReader::Int32ColumnReader(reader) => {
            Values::Numbers(levels.read_as(reader, |number| f64::from(number) / scale)?)
        }
        ColumnReader::Int64ColumnReader(reader) => match ticks_in_a_millisecond(about) {
            Some(ticks) => Values::Times(levels.read_as(reader, |time| Time(time / ticks))?),
            None => Values::Numbers(levels.read_as(reader, |number| number as f64 / scale)?),
        },
        ColumnReader::Int96ColumnReader(reader) => {
            Values::Times(levels.read_as(reader, |time| Time(time.to_millis()))?)
        }
        ColumnReader::FloatColumnReader(reader) if is_list => Values::Floats(levels.read(reader)?),
        ColumnReader::FloatColumnReader(reader) => Values::Numbers(levels.read_as(reader, f64::from)?),
        ColumnReader::DoubleColumnReader(reader) => Values::Numbers(levels.read(reader)?),
        ColumnReader::ByteArrayColumnReader(reader) if !is_decimal => Values::Texts(levels.read(reader)?),
        ColumnReader::ByteArrayColumnReader(reader) => {
            Values::Numbers(levels.read_as(reader, |bytes| decimal(bytes.data()))?)
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            Values::Numbers(levels.read_as(reader, |bytes| decimal(bytes.data()))?)
        }
    };
    Ok(Column { values, starts })
}

fn ticks_in_a_millisecond(about: &ColumnDescriptor) -> Option<i64> {
    match (about.converted_type(), about.logical_type_ref()) {
        (_, Some(LogicalType::Timestamp(timestamp_type))) => Some(match timestamp_type.unit {
            TimeUnit::MILLIS => 1,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1_000_000,
        }),
        (ConvertedType::TIMESTAMP_MILLIS, _) => Some(1),
        (ConvertedType::TIMESTAMP_MICROS, _) => Some(1000),
        _ => None,
    }
}

/// Turns a column's levels into the starts of its rows.
struct Levels<'a> {
    about: &'a ColumnDescriptor,
    most: usize,
    starts: &'a mut Vec<u32>,
}

impl Levels<'_> {
    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>, Error> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (.., levels) =
            reader.read_records(self.most, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
        let (present, mut count) = (self.about.max_def_level(), 0);
        for level in 0..levels {
            if repetitions.get(level).is_none_or(|repetition| *repetition == 0) {
                self.starts.push(count);
            }
            count += u32::from(definitions.get(level).is_none_or(|definition| *definition == present));
        }
        self.starts.push(count);
        Ok(values)
    }

    fn read_as<T: DataType, U>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> U,
    ) -> Result<Vec<U>, Error> {
        Ok(self.read(reader)?.into_iter().map(convert).collect())
    }
}

/// The library panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::General("it is damaged".to_owned())))
}

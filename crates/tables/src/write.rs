use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, FloatType, Int32Type, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::{Error, Value};

const ZSTD_LEVEL: i32 = 9;
const MONEY_SCALE: f64 = 1e6;

/// The type of a column. Each may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A string.
    Text,
    /// A timestamp in UTC, to the millisecond.
    Time,
    /// A 64-bit integer.
    Integer,
    /// A double.
    Number,
    /// A decimal with six places.
    Money,
    /// A boolean.
    Flag,
    /// A list of 32-bit integers.
    Integers,
    /// A list of floats.
    Floats,
}

/// Makes one file, in memory.
pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    rows: usize,
}

/// The rows of the group that is being made. Only the values of its kind are used.
#[derive(Default)]
struct Pending {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    texts: Vec<ByteArray>,
    wholes: Vec<i64>,
    numbers: Vec<f64>,
    flags: Vec<bool>,
    integers: Vec<i32>,
    floats: Vec<f32>,
}

struct Column {
    name: &'static str,
    kind: Kind,
    pending: Pending,
}

impl Kind {
    fn declaration(self, name: &str) -> String {
        let list = |of| format!("optional group {name} (LIST) {{ repeated group list {{ required {of} element; }} }}");
        match self {
            Self::Text => format!("optional binary {name} (STRING);"),
            Self::Time => format!("optional int64 {name} (TIMESTAMP(MILLIS, true));"),
            Self::Integer => format!("optional int64 {name};"),
            Self::Number => format!("optional double {name};"),
            Self::Money => format!("optional int64 {name} (DECIMAL(18, 6));"),
            Self::Flag => format!("optional boolean {name};"),
            Self::Integers => list("int32"),
            Self::Floats => list("float"),
        }
    }
}

impl Writer {
    /// A file with these columns.
    pub fn new(columns: &[(&'static str, Kind)]) -> Result<Self, Error> {
        let fields: String = columns.iter().map(|(name, kind)| kind.declaration(name)).collect();
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let schema = parse_message_type(&format!("message table {{ {fields} }}"))?;
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
        let column = |&(name, kind): &(&'static str, Kind)| Column { name, kind, pending: Pending::default() };
        Ok(Self { file, columns: columns.iter().map(column).collect(), rows: 0 })
    }

    /// Adds a row. The columns that it does not name are null.
    pub fn push(&mut self, row: &[(&str, Value)]) {
        debug_assert!(row.iter().all(|(name, _)| self.columns.iter().any(|column| column.name == *name)));
        self.rows += 1;
        for Column { name, kind, pending } in &mut self.columns {
            pending.push(*kind, row.iter().find(|(column, _)| column == name).map_or(Value::Null, |(_, value)| *value));
        }
    }

    /// Ends a row group, which a reader can skip as a whole.
    pub fn end_group(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for Column { kind, pending, .. } in &mut self.columns {
            let (pending, Some(mut column)) = (std::mem::take(pending), group.next_column()?) else { break };
            let (present, repeated) = (Some(&pending.definitions[..]), Some(&pending.repetitions[..]));
            match kind {
                Kind::Text => column.typed::<ByteArrayType>().write_batch(&pending.texts, present, None),
                Kind::Time | Kind::Integer | Kind::Money => {
                    column.typed::<Int64Type>().write_batch(&pending.wholes, present, None)
                }
                Kind::Number => column.typed::<DoubleType>().write_batch(&pending.numbers, present, None),
                Kind::Flag => column.typed::<BoolType>().write_batch(&pending.flags, present, None),
                Kind::Integers => column.typed::<Int32Type>().write_batch(&pending.integers, present, repeated),
                Kind::Floats => column.typed::<FloatType>().write_batch(&pending.floats, present, repeated),
            }?;
            column.close()?;
        }
        group.close().map(drop)
    }

    /// The file, with `properties` in its footer.
    pub fn finish(mut self, properties: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        self.end_group()?;
        for (key, value) in properties {
            self.file.append_key_value_metadata(KeyValue::new((*key).to_owned(), (*value).to_owned()));
        }
        self.file.into_inner()
    }
}

impl Pending {
    fn push(&mut self, kind: Kind, value: Value) {
        match (kind, value) {
            (Kind::Text, Value::Text(text)) => self.texts.push(text.into()),
            (Kind::Time, Value::Time(time)) => self.wholes.push(time.0),
            (Kind::Integer, Value::Number(number)) => self.wholes.push(number as i64),
            (Kind::Money, Value::Number(number)) => self.wholes.push((number * MONEY_SCALE).round() as i64),
            (Kind::Number, Value::Number(number)) => self.numbers.push(number),
            (Kind::Flag, Value::Flag(flag)) => self.flags.push(flag),
            (Kind::Integers, Value::Integers(all @ [_, ..])) => {
                self.integers.extend(all);
                return self.note_list(all.len());
            }
            (Kind::Floats, Value::Floats(all @ [_, ..])) => {
                self.floats.extend(all);
                return self.note_list(all.len());
            }
            _ => {
                self.repetitions.push(0);
                return self.definitions.push(0);
            }
        }
        self.definitions.push(1);
    }

    fn note_list(&mut self, length: usize) {
        self.definitions.extend(std::iter::repeat_n(2, length));
        self.repetitions.extend((0..length).map(|index| i16::from(index > 0)));
    }
}

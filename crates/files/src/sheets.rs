//! Tables that clouds export and people edit: Parquet, or CSV with any of the usual separators. They are streamed.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use model::{Limit, Time};
use tables::{Batch, Reader, Value};
use wire::capped::Meter;

use crate::cells::{Numbers, time};
use crate::opening::{open, peeked};
use crate::{FileError, Problem};

const ROW: Limit = Limit::mebibytes("a row", 4);
const ROWS: Limit = Limit::count("it", 2_000_000_000, "rows");
const FILES: Limit = Limit::count("it", 100_000, "entries");
/// A bill's header has a column for each tag.
const HEADER_BYTES: u64 = 1 << 20;
const MOST_TITLE_LINES: usize = 20;
const ROWS_AT_ONCE: usize = 4096;
const EXTENSIONS: [&str; 4] = [".csv", ".csv.gz", ".tsv", ".parquet"];
const DEPTH: Limit = Limit::count("it", 12, "levels of folders");

/// What takes the rows of a table.
pub trait Rows {
    /// If `names` are its header, the place of each column that it wants, where there is one. Otherwise why they are
    /// not. Each name has only its letters and digits, in lower case.
    fn header(&mut self, names: &[String]) -> Result<Vec<Option<usize>>, String>;

    /// Takes a row, whose columns are numbered as they were wanted.
    fn row(&mut self, row: &Row) -> Result<(), String>;
}

/// The wanted columns of one row. One that the table lacks is empty.
pub struct Row<'a>(Cells<'a>, &'a Numbers);

enum Cells<'a> {
    Csv { record: &'a csv::ByteRecord, places: &'a [Option<usize>] },
    Parquet(&'a Batch, usize),
}

/// `path`, or the tables in and below it if it is a folder, in order.
pub fn sheets_at(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    fn below(folder: &Path, depth: usize, seen: &mut u64, found: &mut Vec<PathBuf>) -> io::Result<()> {
        DEPTH.check(depth)?;
        for entry in fs::read_dir(folder)? {
            *seen += 1;
            FILES.check(*seen)?;
            let path = entry?.path();
            match path.file_name().unwrap_or_default().to_string_lossy().to_lowercase() {
                name if name.starts_with('.') => {}
                _ if path.is_dir() => below(&path, depth + 1, seen, found)?,
                name if EXTENSIONS.iter().any(|end| name.ends_with(end)) => found.push(path),
                _ => {}
            }
        }
        Ok(())
    }
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut found, failed) = (Vec::new(), |problem: Problem| FileError::of(path, problem));
    below(path, 0, &mut 0, &mut found).map_err(|error| failed(error.into()))?;
    found.sort();
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| failed(Problem::Sheet("it has no .csv, .csv.gz or .parquet file".to_owned())))
}

/// Hands each row of the table at `path` to `rows`.
pub fn read_sheet(path: &Path, rows: &mut dyn Rows) -> Result<(), FileError> {
    let mut read = || {
        if path.is_file() && peeked(File::open(path)?, 4)?.0 == b"PAR1" {
            read_parquet(File::open(path)?, rows).map_err(Problem::Sheet)
        } else {
            read_csv(open(path)?, rows).map_err(Problem::Sheet)
        }
    };
    read().map_err(|problem| FileError::of(path, problem))
}

fn read_parquet(file: File, rows: &mut dyn Rows) -> Result<(), String> {
    let damaged = |error: tables::Error| format!("it is cut off or damaged ({error})");
    let reader = Reader::of_file(file).map_err(damaged)?;
    let all = reader.plain_columns();
    let places = rows.header(&all.iter().map(|name| squashed(name.as_bytes())).collect::<Vec<_>>())?;
    let (names, mut number): (Vec<&str>, u64) =
        (places.iter().map(|place| place.map_or("", |place| all[place])).collect(), 0);
    let numbers = Numbers::default();
    for group in 0..reader.groups() {
        let mut batches = reader.batches(group, &names).map_err(damaged)?;
        while let Some(batch) = batches.next(ROWS_AT_ONCE).map_err(damaged)? {
            ROWS.check(number)?;
            for row in 0..batch.rows {
                number += 1;
                rows.row(&Row(Cells::Parquet(&batch, row), &numbers))
                    .map_err(|cause| format!("row {number}: {cause}"))?;
            }
        }
    }
    Ok(())
}

/// Hands each row of a CSV text to `rows`.
pub fn read_csv(text: impl Read, rows: &mut dyn Rows) -> Result<(), String> {
    let (start, text) = peeked(text, HEADER_BYTES).map_err(|error| error.to_string())?;
    if start.starts_with(b"PK\x03\x04") {
        return Err("it is a ZIP archive or a workbook. Unpack it, or save it as CSV".to_owned());
    }
    let (separator, header, places) = header(&start, rows)?;
    let (meter, mut record, mut is_below_header) = (Meter::default(), csv::ByteRecord::new(), false);
    let (mut reader, numbers) = (csv_reader(meter.cap(text, ROW), separator), Numbers::between(separator));
    while reader.read_byte_record(&mut record).map_err(|error| error.to_string())? {
        meter.reset();
        ROWS.check(reader.position().record())?;
        // Files that were joined have the header again at each seam.
        let is_header = record.len() == header.len() && record.iter().skip(1).eq(header.iter().skip(1));
        is_below_header |= is_header;
        if is_header || !is_below_header || record.iter().all(|cell| cell.trim_ascii().is_empty()) {
            continue;
        }
        let is_shifted = record.len() < header.len() || record.iter().skip(header.len()).any(|cell| !cell.is_empty());
        let taken = if is_shifted {
            Err(format!("it has {} fields, and the header {}. The file may be cut off", record.len(), header.len()))
        } else {
            rows.row(&Row(Cells::Csv { record: &record, places: &places }, &numbers))
        };
        taken.map_err(|cause| format!("line {}: {cause}", record.position().map_or(0, csv::Position::line)))?;
    }
    Ok(())
}

fn csv_reader<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

/// The separator, the header and the wanted columns, by the first line that `rows` takes for its header.
fn header(start: &[u8], rows: &mut dyn Rows) -> Result<(u8, csv::ByteRecord, Vec<Option<usize>>), String> {
    let mut widest = (0, "it is empty".to_owned());
    for separator in *b",;\t|" {
        for mut line in csv_reader(start, separator).into_byte_records().take(MOST_TITLE_LINES + 1).flatten() {
            match rows.header(&line.iter().map(squashed).collect::<Vec<_>>()) {
                Ok(places) => return Ok((separator, std::mem::take(&mut line), places)),
                Err(cause) if line.len() > widest.0 => widest = (line.len(), cause),
                Err(_) => {}
            }
        }
    }
    let is_title = (1..=2).contains(&widest.0);
    Err(if is_title {
        format!("{}. At most {MOST_TITLE_LINES} lines may stand above a header", widest.1)
    } else {
        widest.1
    })
}

fn squashed(name: &[u8]) -> String {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

impl Row<'_> {
    /// A cell as text, which is empty for a null.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        match self.0 {
            Cells::Csv { record, places, .. } => {
                let cell = places[column].and_then(|place| record.get(place)).unwrap_or_default().trim_ascii();
                if cell.eq_ignore_ascii_case(b"null") { "".into() } else { String::from_utf8_lossy(cell) }
            }
            Cells::Parquet(batch, row) => match batch.get(row, column) {
                Value::Text(text) => text.trim().into(),
                Value::Number(number) => number.to_string().into(),
                Value::Time(time) => time.to_string().into(),
                Value::Flag(flag) => flag.to_string().into(),
                _ => "".into(),
            },
        }
    }

    /// A cell as a number, with a decimal point or comma.
    pub fn number(&self, column: usize) -> Result<Option<f64>, String> {
        Some(self.text(column)).filter(|text| !text.is_empty()).map(|text| self.1.read(&text)).transpose()
    }

    /// A cell as a time, which is in UTC unless it says otherwise.
    pub fn time(&self, column: usize) -> Result<Option<Time>, String> {
        if let Cells::Parquet(batch, row) = self.0
            && let Value::Time(time) = batch.get(row, column)
        {
            return Ok(Some(time));
        }
        Some(self.text(column)).filter(|text| !text.is_empty()).map(|text| time(&text)).transpose()
    }
}

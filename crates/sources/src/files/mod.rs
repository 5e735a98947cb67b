//! Saved scrapes, OpenMetrics dumps, query replies and lists of objects: gzipped or not, in UTF-8 or UTF-16.

mod lists;
mod sheets;
mod text;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use model::{Labels, Millis, Span, Time};
use objects::Snapshot;
use serde::de::DeserializeSeed;
use series::{NAME_LABEL, SamplesBuilder, Series};

pub(crate) use sheets::read_csv;
pub use sheets::{Row, Rows, read_sheet, sheets_at};

use self::lists::Lists;
use self::text::Line;
use crate::reply::Reply;

const MOST_LINE_BYTES: u64 = 1 << 20;
const MOST_TEXT_BYTES: u64 = 16 << 20;
const SNIFFED_BYTES: u64 = 4096;

/// Whether the series of a metric are of any use.
type IsWanted<'a> = &'a dyn Fn(&str) -> bool;

/// The series and objects of some files.
#[derive(Debug)]
pub struct Dump {
    /// The series that were wanted.
    pub series: Vec<Series>,
    /// The objects, if any file had some.
    pub snapshot: Option<Snapshot>,
    /// How many samples the files had, wanted or not.
    pub samples: u64,
    /// The time that they cover.
    pub timing: Timing,
    /// Replies that say that they are partial, with their files.
    pub warnings: Vec<String>,
}

/// The time that a dump covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    /// Some series has several samples. The span runs from the first sample to one interval after the last.
    History(Span),
    /// No series has more than one. All were moved to the latest timestamp, or to the epoch if there is none.
    Instant(Time),
}

/// A file that can't be used.
#[derive(Debug, thiserror::Error)]
#[error("can't read {}: {problem}", .path.display())]
pub struct FileError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "line {number} is not a sample, since {reason}: `{start}`. Give a saved scrape, an OpenMetrics dump, a query reply, or the output of `kubectl get -o json`"
    )]
    Line { number: u64, reason: &'static str, start: String },
    #[error("{0}. Give the whole reply of /api/v1/query or /api/v1/query_range")]
    Json(String),
    #[error("{0}. Give the whole output of `kubectl get -o json` or `-o yaml`")]
    List(String),
    #[error("it is cut off within line {0}. Save it again")]
    CutOff(u64),
    #[error(
        "it is {0}. Give a saved scrape, an OpenMetrics dump, a query reply, or the output of `kubectl get -o json`"
    )]
    Other(&'static str),
    #[error("{0}")]
    Sheet(String),
}

/// Reads `paths`, of which `-` is standard input, and keeps the series of the metrics that `is_wanted`.
pub fn read_files(paths: &[PathBuf], is_wanted: IsWanted) -> Result<Dump, FileError> {
    let mut gathered = Gathered::new(is_wanted);
    for path in paths {
        gathered.read(path).map_err(|problem| FileError { path: path.clone(), problem })?;
    }
    Ok(gathered.finish())
}

/// The value of each wanted series in one scrape.
pub(crate) fn read_scrape(reader: impl BufRead, is_wanted: IsWanted) -> Result<Vec<(Labels, f64)>, String> {
    let mut gathered = Gathered::new(is_wanted);
    gathered.read_lines(reader).map_err(|problem| match problem {
        Problem::Line { number, reason, .. } => format!("line {number} is not a sample, since {reason}"),
        problem => problem.to_string(),
    })?;
    let value = |series: Series| Some((series.samples.iter().last()?.1, series.labels));
    Ok(gathered.finish().series.into_iter().filter_map(value).map(|(value, labels)| (labels, value)).collect())
}

/// Reads a small text file, such as the settings.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let read = || {
        let mut bytes = Vec::new();
        open(path)?.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MOST_TEXT_BYTES {
            return Err(io::Error::other("it is larger than 16 MiB"));
        }
        // A stray byte in a comment is harmless, and in a value it shows in the error or the warning that follows.
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    read().map_err(|error| FileError { path: path.to_owned(), problem: error.into() })
}

/// A text file of any size, as UTF-8.
pub fn open_text(path: &Path) -> Result<impl Read + use<>, FileError> {
    open(path).map(BufReader::new).map_err(|error| FileError { path: path.to_owned(), problem: error.into() })
}

/// The file's text as UTF-8.
fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let raw: Box<dyn Read> = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (start, raw) = peeked(raw, 2)?;
    let plain: Box<dyn Read> =
        if start == [0x1f, 0x8b] { Box::new(Gunzip(MultiGzDecoder::new(BufReader::new(raw)))) } else { Box::new(raw) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain))
}

/// The first `count` bytes, and a reader that still has them.
fn peeked<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

/// Says that an error is gzip's.
struct Gunzip<R>(R);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            io::Error::other(format!("its gzip stream is cut off or damaged ({error}). Save it again"))
        })
    }
}

struct Gathered<'a> {
    is_wanted: IsWanted<'a>,
    series: Vec<Gathering>,
    by_labels: HashMap<Labels, usize>,
    samples: u64,
    warnings: Vec<String>,
    lists: Lists,
}

#[derive(Default)]
struct Gathering {
    labels: Labels,
    dated: SamplesBuilder,
    undated: Vec<f64>,
}

impl<'a> Gathered<'a> {
    fn new(is_wanted: IsWanted<'a>) -> Self {
        let (series, by_labels, samples, warnings, lists) = Default::default();
        Self { is_wanted, series, by_labels, samples, warnings, lists }
    }

    fn read(&mut self, path: &Path) -> Result<(), Problem> {
        let (start, reader) = peeked(open(path)?, SNIFFED_BYTES)?;
        let is_yaml = Lists::is_yaml(&String::from_utf8_lossy(&start));
        let start: Vec<u8> = start.into_iter().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let reader = BufReader::with_capacity(1 << 16, reader);
        // A line of metrics can start with a brace and a quoted name too, but no colon follows the name.
        let is_json = start
            .strip_prefix(b"{\"")
            .is_some_and(|rest| rest.split(|byte| *byte == b'"').nth(1).is_some_and(|after| after.starts_with(b":")));
        match start.first() {
            None => Err(Problem::Other("empty")),
            Some(b'<') => Err(Problem::Other("a web page, perhaps a login page")),
            _ if start.contains(&0) => Err(Problem::Other("not text")),
            _ if is_yaml => self.lists.read_yaml(reader).map_err(Problem::List),
            _ if is_json && Lists::is_json(&start) => self.lists.read_json(reader).map_err(Problem::List),
            _ if is_json => self.read_replies(reader, path),
            _ => self.read_lines(reader),
        }
    }

    fn read_lines(&mut self, mut reader: impl BufRead) -> Result<(), Problem> {
        let mut by_spelling: HashMap<String, Option<usize>> = HashMap::new();
        let (mut bytes, mut number, mut last_time) = (Vec::new(), 0, None);
        while reader.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
            number += 1;
            let text = String::from_utf8_lossy(&bytes);
            // Files that were joined with `cat` have a byte order mark at each seam.
            let parsed = if bytes.len() as u64 == MOST_LINE_BYTES {
                Err("it is longer than 1 MiB")
            } else {
                Line::parse(text.trim_start_matches('\u{feff}'))
            };
            if let Some(line) = parsed.map_err(|reason| Problem::Line {
                number,
                reason,
                start: text.trim().chars().take(60).collect(),
            })? {
                // A cut within the last value or timestamp still leaves a number.
                let is_stub = |last: Time| line.time.is_none_or(|time| time.0 < last.0 / 2 || time.0 > last.0 * 2);
                if !bytes.ends_with(b"\n") && last_time.is_some_and(is_stub) {
                    return Err(Problem::CutOff(number));
                }
                last_time = line.time;
                self.samples += 1;
                let index = match by_spelling.get(line.series) {
                    Some(index) => *index,
                    None => *by_spelling.entry(line.series.to_owned()).or_insert(self.index_of(line.labels())),
                };
                match (index, line.time) {
                    (Some(index), Some(time)) => self.series[index].dated.push(time, line.value),
                    (Some(index), None) => self.series[index].undated.push(line.value),
                    (None, _) => {}
                }
            }
            bytes.clear();
        }
        Ok(())
    }

    fn read_replies(&mut self, reader: impl Read, path: &Path) -> Result<(), Problem> {
        let mut json = serde_json::Deserializer::from_reader(reader);
        loop {
            let mut each = |series: Series| {
                self.samples += series.samples.iter().count() as u64;
                if let Some(index) = self.index_of(series.labels) {
                    series.samples.iter().for_each(|(time, value)| self.series[index].dated.push(time, value));
                }
            };
            let envelope = Reply(&mut each)
                .deserialize(&mut json)
                .map_err(|error| Problem::Json(format!("its JSON is not a query reply: {error}")))?;
            match envelope.error {
                Some(error) => return Err(Problem::Json(format!("it is the reply to a query that failed: {error}"))),
                None if !envelope.has_result => return Err(Problem::Json("its JSON is not a query reply".to_owned())),
                None => self
                    .warnings
                    .extend(envelope.warnings.iter().map(|warning| format!("{}: {warning}", path.display()))),
            }
            if json.end().is_ok() {
                return Ok(());
            }
        }
    }

    fn index_of(&mut self, labels: Labels) -> Option<usize> {
        labels.get(NAME_LABEL).filter(|name| (self.is_wanted)(name))?;
        Some(*self.by_labels.entry(labels).or_insert_with_key(|labels| {
            self.series.push(Gathering { labels: labels.clone(), ..Gathering::default() });
            self.series.len() - 1
        }))
    }

    fn finish(self) -> Dump {
        let dated = |one: Gathering| (Series { labels: one.labels, samples: one.dated.finish() }, one.undated);
        let (mut series, undated): (Vec<Series>, Vec<Vec<f64>>) = self.series.into_iter().map(dated).unzip();
        let extents = series.iter().filter_map(|series| series.samples.extent());
        let (first, last) = extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let mut intervals: Vec<Millis> =
            series.iter().filter_map(|series| Some(series.samples.cadence()?.interval)).collect();
        intervals.sort_unstable();
        let interval = intervals.get(intervals.len() / 2);
        for (series, undated) in series.iter_mut().zip(undated) {
            if interval.is_none() || !undated.is_empty() {
                let own =
                    series.samples.iter().map(|(time, value)| (if interval.is_some() { time } else { last }, value));
                series.samples = own.chain(undated.into_iter().map(|value| (last, value))).collect();
            }
        }
        let timing =
            interval.map_or(Timing::Instant(last), |interval| Timing::History(Span::new(first, last + *interval)));
        Dump { series, snapshot: self.lists.snapshot, samples: self.samples, timing, warnings: self.warnings }
    }
}

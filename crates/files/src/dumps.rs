//! Saved scrapes, OpenMetrics dumps, query replies and lists of objects, told apart by how they start.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use model::{Exceeded, Labels, Limit, Millis, Span, Time};
use objects::Snapshot;
use series::{NAME_LABEL, SamplesBuilder, Series};
use wire::JsonError;
use wire::reply::Replies;
use wire::text::Line;

use crate::lists::Lists;
use crate::opening::{open, peeked};
use crate::{FileError, Problem};

/// These count what is kept of all files together. A longer history belongs in a store.
const SERIES: Limit = Limit::count("the input", 2_000_000, "series of use");
const SAMPLES: Limit = Limit::count("the input", 50_000_000, "samples that differ from the one before");
const LABELS: Limit = Limit::mebibytes("the text of the input's labels", 512);
const MOST_LINE_BYTES: u64 = 1 << 20;
const MOST_SPELLING_BYTES: usize = 64 << 20;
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

/// Reads `paths`, of which `-` is standard input, and keeps the series of the metrics that `is_wanted`.
pub fn read_files(paths: &[PathBuf], is_wanted: IsWanted) -> Result<Dump, FileError> {
    let mut gathered = Gathered::new(is_wanted);
    for path in paths {
        gathered.read(path).map_err(|problem| FileError::of(path, problem))?;
    }
    Ok(gathered.finish())
}

/// The value of each wanted series in one scrape.
pub fn read_scrape(reader: impl BufRead, is_wanted: IsWanted) -> Result<Vec<(Labels, f64)>, String> {
    let mut gathered = Gathered::new(is_wanted);
    gathered.read_lines(reader).map_err(|problem| match problem {
        Problem::Line { number, reason, .. } => format!("line {number} is not a sample, since {reason}"),
        problem => problem.to_string(),
    })?;
    let value = |series: Series| Some((series.samples.iter().last()?.1, series.labels));
    Ok(gathered.finish().series.into_iter().filter_map(value).map(|(value, labels)| (labels, value)).collect())
}

struct Gathered<'a> {
    is_wanted: IsWanted<'a>,
    series: Vec<Gathering>,
    by_labels: HashMap<Labels, usize>,
    samples: u64,
    kept_samples: usize,
    label_bytes: usize,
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
        let (series, by_labels, samples, kept_samples, label_bytes, warnings, lists) = Default::default();
        Self { is_wanted, series, by_labels, samples, kept_samples, label_bytes, warnings, lists }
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
            _ if start.contains(&0) => Err(Problem::Other("not text, or it is UTF-16 without a byte order mark")),
            _ if is_yaml => self.lists.read_yaml(reader).map_err(Problem::List),
            _ if is_json && Lists::is_json(&start) => self.lists.read_json(reader).map_err(Problem::List),
            _ if is_json => self.read_replies(reader, path),
            _ => self.read_lines(reader),
        }
    }

    fn read_lines(&mut self, mut reader: impl BufRead) -> Result<(), Problem> {
        let (mut by_spelling, mut spelling_bytes) = (HashMap::<String, Option<usize>>::new(), 0);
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
                // A cut within the last value or timestamp still leaves a number. Only a whole timestamp shows its end.
                let is_like = |(time, last): (Time, Time)| (last.0 / 2..=last.0 * 2).contains(&time.0);
                if !bytes.ends_with(b"\n") && !line.time.zip(last_time).is_some_and(is_like) {
                    return Err(Problem::CutOff(number));
                }
                last_time = line.time;
                self.samples += 1;
                let index = match by_spelling.get(line.series) {
                    Some(index) => *index,
                    None => {
                        spelling_bytes += line.series.len() + size_of::<String>();
                        if spelling_bytes > MOST_SPELLING_BYTES {
                            (by_spelling, spelling_bytes) = Default::default();
                        }
                        *by_spelling.entry(line.series.to_owned()).or_insert(self.index_of(line.labels())?)
                    }
                };

                index.map_or(Ok(()), |index| self.keep(index, line.time, line.value))?;
            } else if !bytes.ends_with(b"\n") && !matches!(text.trim(), "" | "# EOF") {
                return Err(Problem::CutOff(number));
            }
            bytes.clear();
        }
        Ok(())
    }

    fn read_replies(&mut self, reader: impl Read, path: &Path) -> Result<(), Problem> {
        let mut replies = Replies::new(reader);
        let problem = |error| match error {
            JsonError::Broken(error) => Problem::from(error),
            JsonError::EndsEarly => Problem::Json("its JSON ends early".to_owned()),
            JsonError::Malformed(cause) => Problem::Json(format!("its JSON is not a query reply: {cause}")),
        };
        loop {
            let mut each = |series: Series| {
                self.samples += series.samples.count() as u64;
                let Some(index) = self.index_of(series.labels)? else { return Ok(()) };
                series.samples.iter().try_for_each(|(time, value)| self.keep(index, Some(time), value))
            };
            let envelope = replies.read(&mut each).map_err(problem)?;
            match envelope.error {
                Some(error) => return Err(Problem::Json(format!("it is the reply to a query that failed: {error}"))),
                None if !envelope.has_result => return Err(Problem::Json("its JSON is not a query reply".to_owned())),
                None => self
                    .warnings
                    .extend(envelope.warnings.iter().map(|warning| format!("{}: {warning}", path.display()))),
            }
            if replies.is_at_end().map_err(problem)? {
                return Ok(());
            }
        }
    }

    fn keep(&mut self, index: usize, time: Option<Time>, value: f64) -> Result<(), Exceeded> {
        let Gathering { dated, undated, .. } = &mut self.series[index];
        let before = dated.runs() + undated.len();
        match time {
            Some(time) => dated.push(time, value),
            None => undated.push(value),
        }
        self.kept_samples += dated.runs() + undated.len() - before;
        SAMPLES.check(self.kept_samples)
    }

    fn index_of(&mut self, labels: Labels) -> Result<Option<usize>, Exceeded> {
        if !labels.get(NAME_LABEL).is_some_and(|name| (self.is_wanted)(name)) {
            return Ok(None);
        }
        let index = *self.by_labels.entry(labels).or_insert_with_key(|labels| {
            self.label_bytes += labels.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
            self.series.push(Gathering { labels: labels.clone(), ..Gathering::default() });
            self.series.len() - 1
        });
        SERIES.check(self.series.len()).and(LABELS.check(self.label_bytes)).map(|()| Some(index))
    }

    fn finish(self) -> Dump {
        let dated = |one: Gathering| (Series { labels: one.labels, samples: one.dated.finish() }, one.undated);
        let (mut series, undated): (Vec<Series>, Vec<Vec<f64>>) = self.series.into_iter().map(dated).unzip();
        let extents = series.iter().filter_map(|series| series.samples.extent());
        let (first, last) = extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let mut intervals: Vec<Millis> =
            series.iter().filter_map(|series| Some(series.samples.scrape_interval()?.interval)).collect();
        intervals.sort_unstable();
        let interval = intervals.get(intervals.len() / 2);
        for (series, undated) in series.iter_mut().zip(undated) {
            if interval.is_none() || !undated.is_empty() {
                let rebased =
                    series.samples.iter().map(|(time, value)| (if interval.is_some() { time } else { last }, value));
                series.samples = rebased.chain(undated.into_iter().map(|value| (last, value))).collect();
            }
        }
        let timing =
            interval.map_or(Timing::Instant(last), |interval| Timing::History(Span::new(first, last + *interval)));
        Dump { series, snapshot: self.lists.snapshot, samples: self.samples, timing, warnings: self.warnings }
    }
}

//! Reads the series of one selector in slices of time, each of a size that a backend answers gladly.

use std::collections::BTreeMap;

use model::{Labels, Millis, Name, Span, Time};
use series::{Meaning, Selector, Series};

use crate::answer::{Answer, Fold};
use crate::http::Http;
use crate::protocol::SliceSizes;
use crate::steady::{Parted, Steady, Summary, samples_an_hour, without_name};
use crate::{BackendError, Protocol, query};

/// Read this much beyond each end of a piece, to know what stood at its edges and whether a gap there is a hole.
const MARGIN: Millis = Millis(2 * Millis::STEP.0);
const FASTEST_GROWTH: i64 = 16;
/// Azure Monitor takes ranges of 32 days.
const LONGEST_COUNT: Millis = Millis(31 * Millis::DAY.0);
/// A summary is of about this many samples, so that its three requests are worth their round trips.
const SAMPLES_PER_SUMMARY: i64 = 500_000;
/// A series that starts, ends or changes within a summary's time is read for all of it.
const SUMMARY_HOURS: (i64, i64) = (6, 24);

/// A part of a selector's series that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    /// Why.
    pub error: BackendError,
    /// The metric.
    pub metric: Name,
    /// The time.
    pub span: Span,
}

/// Folds a series for the piece of time that it was read for. It is called on many threads.
pub(crate) type FoldPiece<'a, T> = &'a (dyn Fn(&Series, Span) -> Option<T> + Sync);

/// The reading of one selector.
pub(crate) struct Slices<'a, T> {
    http: &'a Http,
    protocol: Protocol,
    fold: FoldPiece<'a, T>,
    keep: &'a mut dyn FnMut(Vec<T>),
    failures: Vec<Failure>,
    /// Whether the backend has answered every summary so far.
    gives_summaries: bool,
    /// Whether no count of a long time has shown many samples yet.
    may_be_sparse: bool,
    /// The start of the last time whose summary was of no use.
    raw_until: Option<Time>,
    last: Slice,
}

/// What a slice showed, by which the next one is read.
#[derive(Default)]
struct Slice {
    length: Millis,
    samples: i64,
    was_split: bool,
    steady: Vec<Steady>,
}

impl<'a, T: Send> Slices<'a, T> {
    pub fn new(http: &'a Http, protocol: Protocol, fold: FoldPiece<'a, T>, keep: &'a mut dyn FnMut(Vec<T>)) -> Self {
        let gives_summaries = protocol == Protocol::Queries;
        Self {
            http,
            protocol,
            fold,
            keep,
            failures: Vec::new(),
            gives_summaries,
            may_be_sparse: true,
            raw_until: None,
            last: Slice::default(),
        }
    }

    /// Returns what could not be read.
    pub fn read(mut self, selector: &Selector, range: Span) -> Vec<Failure> {
        let Some(sizes) = self.protocol.slice_sizes() else {
            self.read_raw(selector, range, 0);
            return self.failures;
        };
        // The newest first: a slice sized by a time before the backend's retention would be far too long.
        let (mut rest, mut length) = (range, sizes.first);
        while !rest.is_empty() {
            let piece = self.read_last_of(selector, rest, length, &sizes);
            let fitting = Millis(piece.length().0.saturating_mul(sizes.samples) / self.last.samples.max(1));
            let most = if self.last.was_split { Millis(length.0 / 2) } else { length * FASTEST_GROWTH };
            (rest.end, length) = (piece.start, fitting.min(most).clamp(Millis::HOUR, sizes.longest));
        }
        self.failures
    }

    /// Reads the last slice of `rest` in the cheapest way, and returns its time. `length` suits one that is read raw.
    fn read_last_of(&mut self, selector: &Selector, rest: Span, length: Millis, sizes: &SliceSizes) -> Span {
        let last = |length: Millis| Span::new((rest.end - length).step().span().start.max(rest.start), rest.end);
        if self.gives_summaries && self.raw_until.is_none_or(|until| rest.end <= until) {
            let long = last(LONGEST_COUNT);
            let seems_sparse = self.last.length >= Millis::HOUR * SUMMARY_HOURS.0
                && long.length() > length * 2
                && self.expected_samples(long) <= sizes.samples;
            if seems_sparse && self.may_be_sparse {
                match self.read_if_sparse(selector, long, sizes.samples) {
                    Some(()) => return long,
                    None => self.may_be_sparse = false,
                }
            }
            if let Some(piece) = self.summary_length().map(last) {
                match self.read_by_summary(selector, piece, sizes) {
                    Some(()) => return piece,
                    None => self.raw_until = Some(piece.start),
                }
            }
        }
        let piece = last(length);
        let expected_samples = self.expected_samples(piece);
        self.last = Slice { length: piece.length(), ..Slice::default() };
        self.read_raw(selector, piece, expected_samples);
        piece
    }

    fn expected_samples(&self, piece: Span) -> i64 {
        self.last.samples.saturating_mul(piece.length().0) / self.last.length.0.max(1)
    }

    /// Reads every sample in `piece`, in smaller requests if it must.
    fn read_raw(&mut self, selector: &Selector, piece: Span, expected_samples: i64) {
        // Once the smallest request was too large, halving every other one would only hammer the backend.
        if let Some(hopeless) = self.failures.iter().find(|failure| matches!(failure.error, BackendError::Limit(_))) {
            return self.failures.push(Failure { span: piece, ..hopeless.clone() });
        }
        let (fold, learns) = (self.fold, self.gives_summaries);
        let fold = |series: &Series| Some((fold(series, piece), learns.then(|| Steady::of(series, piece)).flatten()));
        let answer = match learns {
            true => self.request(selector, piece, expected_samples, &fold).map(|answer| self.learn(answer)),
            false => self.request(selector, piece, expected_samples, &|series| fold(series)?.0),
        };
        let error = match answer {
            Ok(answer) => {
                self.last.samples += answer.samples;
                (self.keep)(answer.folded);
                answer.warning.map(BackendError::Partial)
            }
            Err(BackendError::Limit(reason)) => match halves(selector, piece, &reason) {
                Some(halves) => {
                    halves.iter().for_each(|(half, piece)| self.read_raw(half, *piece, expected_samples / 2));
                    // What was steady at the start of the later half need not be so at the start of the earlier.
                    (self.last.was_split, self.last.steady) = (true, Vec::new());
                    return;
                }
                None => Some(BackendError::Limit(reason)),
            },
            Err(error) => Some(error),
        };
        self.failures.extend(error.map(|error| Failure { error, metric: selector.metric.clone(), span: piece }));
    }

    fn learn(&mut self, Answer { folded, samples, warning }: Answer<(Option<T>, Option<Steady>)>) -> Answer<T> {
        let (folded, steady): (Vec<_>, Vec<_>) = folded.into_iter().unzip();
        self.last.steady.extend(steady.into_iter().flatten());
        Answer { folded: folded.into_iter().flatten().collect(), samples, warning }
    }

    /// How long a time to ask a summary of, if most samples of the last slice were those of steady series.
    fn summary_length(&self) -> Option<Millis> {
        let an_hour = samples_an_hour(&self.last.steady)?;
        let is_most = an_hour as f64 * self.last.length.hours() * 2.0 >= self.last.samples as f64;
        is_most.then(|| Millis::HOUR * (SAMPLES_PER_SUMMARY / an_hour).clamp(SUMMARY_HOURS.0, SUMMARY_HOURS.1))
    }

    /// Reads `piece` by a summary, and the samples of the series that were not steady. None if nothing was kept.
    fn read_by_summary(&mut self, selector: &Selector, piece: Span, sizes: &SliceSizes) -> Option<()> {
        let summary = self.summary(selector, piece);
        self.gives_summaries = summary.is_some();
        let summary = summary?;
        let samples = summary.counts.values().sum();
        let parted = summary.parted(std::mem::take(&mut self.last.steady), selector.meaning)?;
        if parted.unsteady.values().sum::<i64>() * 2 > samples {
            return None;
        }
        let unsteady = self.read_unsteady(selector, piece, &parted, sizes);
        self.gives_summaries = unsteady.is_some();
        let unsteady = unsteady?;
        let mut folded: Vec<T> =
            parted.steady.iter().filter_map(|series| (self.fold)(&series.restored(piece), piece)).collect();
        self.last = Slice { length: piece.length(), samples, was_split: false, steady: parted.steady };
        folded.extend(self.learn(Answer { folded: unsteady, samples, warning: None }).folded);
        (self.keep)(folded);
        Some(())
    }

    fn summary(&self, selector: &Selector, piece: Span) -> Option<Summary> {
        let counts = self.numbers(selector, piece, |samples| format!("count_over_time({samples})"))?;
        let unchanged = match selector.meaning {
            Meaning::Info => None,
            _ => {
                Some(self.numbers(selector, piece, |samples| format!("changes({samples}) == 0"))?.into_keys().collect())
            }
        };
        Some(Summary { range: query::covered(piece.widened(MARGIN)), counts, unchanged })
    }

    /// The numbers that `function` makes of the samples around `piece`, by their labels.
    fn numbers(
        &self,
        selector: &Selector,
        piece: Span,
        function: fn(String) -> String,
    ) -> Option<BTreeMap<Labels, i64>> {
        let _logged = tracing::debug_span!("summary", metric = ?selector.metric, time = %piece).entered();
        let range = piece.widened(MARGIN);
        let query = function(query::samples_of(selector, range));
        let number = |series: &Series| {
            Some((without_name(&series.labels), i64::from(series.samples.runs().first()?.value as u32)))
        };
        // The samples can be read without it, so its failure is not held against the backend.
        let answer = self.http.without_retries(|| query::read(self.http, &query, range, 0, &number));
        whole(answer).map(BTreeMap::from_iter)
    }

    /// Reads a long `piece` at once if a count shows it to have few samples, as most metrics that we ask for have.
    fn read_if_sparse(&mut self, selector: &Selector, piece: Span, most_samples: i64) -> Option<()> {
        let sums = self.numbers(selector, piece, |samples| format!("sum(count_over_time({samples}))"))?;
        let samples = Some(sums.values().sum()).filter(|samples| *samples <= most_samples)?;
        self.last = Slice { length: piece.length(), ..Slice::default() };
        self.read_raw(selector, piece, samples);
        Some(())
    }

    /// None unless each of them came, and none speaks against the summary.
    fn read_unsteady(
        &self,
        selector: &Selector,
        piece: Span,
        parted: &Parted,
        sizes: &SliceSizes,
    ) -> Option<Vec<(Option<T>, Option<Steady>)>> {
        let ((label, names), samples) = (parted.naming_label()?, parted.unsteady.values().sum::<i64>());
        let parts = selector.clone().among(&label, names.into()).parts((samples / sizes.samples) as usize + 1);
        let parts: Vec<_> = parts.into_iter().flat_map(|part| part.batches(self.protocol.selector_bytes())).collect();
        let (fold, mut all) = (self.fold, BTreeMap::<Labels, _>::new());
        // The names may match other series too.
        let fold = |series: &Series| {
            let labels = Some(without_name(&series.labels)).filter(|labels| parted.unsteady.contains_key(labels))?;
            (!parted.is_refuted_by(series)).then(|| (labels, (fold(series, piece), Steady::of(series, piece))))
        };
        for part in &parts {
            all.extend(whole(self.request(part, piece, samples / parts.len() as i64, &fold))?);
        }
        (all.len() == parted.unsteady.len()).then(|| all.into_values().collect())
    }

    fn request<U: Send>(
        &self,
        selector: &Selector,
        piece: Span,
        expected_samples: i64,
        fold: Fold<U>,
    ) -> Result<Answer<U>, BackendError> {
        let _logged = tracing::debug_span!("series", metric = ?selector.metric, time = %piece).entered();
        self.protocol.request(self.http, selector, piece.widened(MARGIN), expected_samples, fold)
    }
}

/// What came, unless some of it may be missing.
fn whole<T>(answer: Result<Answer<T>, BackendError>) -> Option<Vec<T>> {
    answer.ok().filter(|answer| answer.warning.is_none()).map(|answer| answer.folded)
}

/// Two smaller requests for one that was too large. A limit on series or on the request's own size is not met by a shorter time.
fn halves(selector: &Selector, span: Span, reason: &str) -> Option<[(Selector, Span); 2]> {
    let middle = (span.start + Millis(span.length().0 / 2)).step().span().start;
    let by_time = (middle > span.start)
        .then(|| [Span::new(middle, span.end), Span::new(span.start, middle)].map(|half| (selector.clone(), half)));
    let by_series = selector.halves().map(|halves| halves.map(|half| (half, span)));
    let is_of_series = ["series", "payload too large", "uri too long", "fields too large"]
        .iter()
        .any(|words| reason.to_ascii_lowercase().contains(words));
    if is_of_series || span.length() <= Millis::HOUR { by_series.or(by_time) } else { by_time.or(by_series) }
}

//! Series that hold one value from scrape to scrape, as nearly all of kube-state-metrics' do.
//!
//! Time is read from the newest back. If a series was steady in the time just read, then two numbers tell whether it
//! was so in the time before: how many samples it has there, and how often they change. Its samples then need not travel.

use std::collections::{BTreeMap, BTreeSet};

use model::{Labels, Millis, Name, Span, Time};
use series::{Meaning, NAME_LABEL, SamplesBuilder, Series};

/// A series is restored this far beyond its piece. That is less than the time that was counted, by more than the
/// scrapes that may be missed.
const RESTORED_MARGIN: Millis = Millis::STEP;
const LONGEST_MISSED: Millis = Millis(3 * Millis::MINUTE.0);
/// Fewer are read as quickly as counted, and a shorter scrape interval might show in none of their counts.
const FEWEST_SERIES: usize = 32;

/// How a series stood at the start of the time that was read.
#[derive(Clone, Debug)]
pub(crate) struct Steady {
    labels: Labels,
    value: f64,
    interval: Millis,
    /// The time of one of its samples.
    sampled_at: Time,
}

impl Steady {
    /// How `series` stood at the start of `piece`, if it was there before, and has had one value since.
    pub fn of(series: &Series, piece: Span) -> Option<Self> {
        let (first, runs) = (series.samples.runs().first()?, series.samples.runs());
        let is_constant = first.first < piece.start && runs.iter().all(|run| run.value == first.value);
        let scrape = is_constant.then(|| series.samples.scrape_interval())??;
        (scrape.is_sure && scrape.interval <= Millis::STEP).then(|| Self {
            labels: series.labels.clone(),
            value: first.value,
            interval: scrape.interval,
            sampled_at: first.first,
        })
    }

    /// The series as it was around `piece`, in which it was steady too.
    pub fn restored(&self, piece: Span) -> Series {
        let (mut samples, range) = (SamplesBuilder::default(), piece.widened(RESTORED_MARGIN));
        let first = self.sampled_at + self.interval * (self.scrapes_until(range.start) + 1);
        samples.push_many(first, self.interval, self.scrapes_in(range), self.value);
        Series { labels: self.labels.clone(), samples: samples.finish() }
    }

    /// How many scrapes were due after the start of `range`, up to its end.
    fn scrapes_in(&self, range: Span) -> i64 {
        self.scrapes_until(range.end) - self.scrapes_until(range.start)
    }

    fn scrapes_until(&self, time: Time) -> i64 {
        (time - self.sampled_at).0.div_euclid(self.interval.0)
    }
}

/// How many samples these series have in an hour, if they are enough to be counted in place of read.
pub(crate) fn samples_an_hour(steady: &[Steady]) -> Option<i64> {
    let samples = steady.iter().map(|series| Millis::HOUR.0 / series.interval.0).sum();
    (steady.len() >= FEWEST_SERIES).then_some(samples)
}

/// `labels` as a function of PromQL returns them.
pub(crate) fn without_name(labels: &Labels) -> Labels {
    labels.iter().filter(|(key, _)| **key != *NAME_LABEL).cloned().collect()
}

/// What the backend says of all the series of a selector in a time.
pub(crate) struct Summary {
    pub range: Span,
    pub counts: BTreeMap<Labels, i64>,
    /// Those that have one value. None if no series of the metric can change.
    pub unchanged: Option<BTreeSet<Labels>>,
}

/// The series of a summary, by whether they must be read.
pub(crate) struct Parted {
    pub steady: Vec<Steady>,
    /// The others, with how many samples each has.
    pub unsteady: BTreeMap<Labels, i64>,
    /// A steady one that is read with them. More scrapes at one time and none at another would give all the right count.
    witness: Option<Steady>,
}

impl Summary {
    /// Parts its series by `before`, which were steady in the time after it. None if they were scraped more often here.
    pub fn parted(self, before: Vec<Steady>, meaning: Meaning) -> Option<Parted> {
        let longest_missed = if meaning == Meaning::Measurement { Millis::ZERO } else { LONGEST_MISSED };
        let mut parted = Parted { steady: Vec::new(), unsteady: self.counts, witness: None };
        for series in before {
            let labels = without_name(&series.labels);
            let Some(count) = parted.unsteady.get(&labels) else { continue };
            let missed = series.scrapes_in(self.range) - count;
            // A scrape that is a little late or early may fall on the other side of an edge.
            if missed < -1 {
                return None;
            }
            if series.interval * missed.abs() <= longest_missed
                && self.unchanged.as_ref().is_none_or(|all| all.contains(&labels))
            {
                if parted.witness.is_none() {
                    parted.witness = Some(series);
                } else {
                    parted.unsteady.remove(&labels);
                    parted.steady.push(series);
                }
            }
        }
        Some(parted)
    }
}

impl Parted {
    /// Whether `series` shows that the counts were misleading.
    pub fn is_refuted_by(&self, series: &Series) -> bool {
        self.witness.as_ref().filter(|witness| witness.labels == series.labels).is_some_and(|witness| {
            let times: Vec<Time> = series.samples.iter().map(|(time, _)| time).collect();
            times.array_windows().any(|[earlier, later]| *later - *earlier < Millis(witness.interval.0 * 3 / 4))
        })
    }

    /// The label that tells the unsteady series best from the steady ones, and its values on them.
    pub fn naming_label(&self) -> Option<(Name, Vec<Name>)> {
        let keys = self
            .unsteady
            .keys()
            .next()?
            .iter()
            .map(|(key, _)| key)
            .filter(|key| series::is_plain_name(key) && !key.contains(':'));
        let naming = |key: &Name| {
            let names: BTreeSet<&Name> = self.unsteady.keys().map(|labels| labels.get(key)).collect::<Option<_>>()?;
            let is_named = |series: &&Steady| series.labels.get(key).is_some_and(|name| names.contains(name));
            let bytes: usize = names.iter().map(|name| name.len()).sum();
            Some((self.steady.iter().filter(is_named).count(), bytes, key.clone(), names))
        };
        let (.., key, names) = keys.filter_map(naming).min()?;
        Some((key, names.into_iter().cloned().collect()))
    }
}

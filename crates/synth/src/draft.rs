use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Millis, Span, Time};
use series::{NAME_LABEL, SamplesBuilder, Series};

use crate::Load;

/// A series that is yet to be sampled.
#[derive(Clone)]
pub struct Draft {
    pub(crate) labels: BTreeMap<String, String>,
    /// When it exists.
    pub(crate) span: Span,
    pub(crate) value: Value,
    /// How long after each whole interval it is scraped.
    pub(crate) offset: Millis,
    pub(crate) interval: Millis,
}

#[derive(Clone)]
pub(crate) enum Value {
    Constant(f64),
    Varying(Arc<dyn Fn(Time) -> f64 + Send + Sync>),
}

impl Value {
    pub fn varying(value: impl Fn(Time) -> f64 + Send + Sync + 'static) -> Self {
        Self::Varying(Arc::new(value))
    }

    pub fn of(load: Load, seed: u64) -> Self {
        match load {
            Load::Flat(value) => Self::Constant(value),
            load => Self::varying(move |time| load.at((time - START).hours(), seed)),
        }
    }

    pub fn at(&self, time: Time) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Varying(value) => value(time),
        }
    }

    pub fn times(&self, factor: f64) -> Self {
        match self.clone() {
            Self::Constant(value) => Self::Constant(value * factor),
            Self::Varying(value) => Self::varying(move |time| value(time) * factor),
        }
    }
}

impl Draft {
    pub(crate) fn new(name: &str, span: Span, value: Value) -> Self {
        Self { labels: BTreeMap::new(), span, value, offset: Millis::ZERO, interval: Millis::MINUTE }
            .with(NAME_LABEL, name)
    }

    pub(crate) fn with(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    pub(crate) fn with_all<K: AsRef<str>, V: AsRef<str>>(self, labels: impl IntoIterator<Item = (K, V)>) -> Self {
        labels.into_iter().fold(self, |draft, (key, value)| draft.with(key.as_ref(), value.as_ref()))
    }

    pub(crate) fn renamed(mut self, from: &str, to: &str) -> Self {
        let value = self.labels.remove(from);
        self.with_all(value.map(|value| (to, value)))
    }

    pub(crate) fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }

    pub(crate) fn name(&self) -> &str {
        self.label(NAME_LABEL)
    }

    /// The part of it before `time`, and the part from then on.
    pub(crate) fn split_at(&self, time: Time) -> [Self; 2] {
        [Span::new(self.span.start, time.min(self.span.end)), Span::new(time.max(self.span.start), self.span.end)]
            .map(|span| Self { span, ..self.clone() })
    }

    /// The first scrape that misses it, at which Prometheus writes a stale marker.
    pub fn goes_stale_at(&self) -> Time {
        self.first_scrape_from(self.span.end)
    }

    /// The time that has its samples and its stale marker.
    pub fn scraped(&self) -> Span {
        Span::new(self.span.start, self.goes_stale_at() + Millis(1))
    }

    /// Its samples.
    pub fn sampled(&self) -> Series {
        self.sampled_within(self.span)
    }

    /// Its samples that lie in `bounds`.
    pub fn sampled_within(&self, bounds: Span) -> Series {
        let [first, end] = self.span.intersect(bounds).edges().map(|edge| self.first_scrape_from(edge));
        let count = (end - first).0 / self.interval.0;
        let mut samples = SamplesBuilder::default();
        match &self.value {
            Value::Constant(value) => samples.push_many(first, self.interval, count, *value),
            Value::Varying(value) => {
                (0..count).map(|index| first + self.interval * index).for_each(|time| samples.push(time, value(time)))
            }
        }
        let labels = self.labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect();
        Series { labels, samples: samples.finish() }
    }

    fn first_scrape_from(&self, time: Time) -> Time {
        time + Millis((self.offset.0 - time.0).rem_euclid(self.interval.0))
    }
}

/// Hour zero of every fleet: Monday, 2026-11-02, in UTC.
pub const START: Time = Time(1_793_577_600_000);

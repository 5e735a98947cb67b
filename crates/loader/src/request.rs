//! What every kind of source is asked for, and what it gives back.

use ingest::{Collector, LatencyTarget, Recorder, Vocabulary};
use model::{Gap, GapCode, History, Span, Time, WindowRequest};
use rayon::prelude::*;
use series::Series;
use settings::{LatencyOf, Settings};

use crate::error::{Error, Result};
use crate::journal::Attempt;

/// Which history is wanted.
pub struct LoadRequest<'a> {
    /// The window, as the user typed it.
    pub window: WindowRequest,
    /// The time zone of its dates.
    pub zone: &'a jiff::tz::TimeZone,
    /// The present. For files and the demo it is where their data ends.
    pub now: Time,
    /// The utilization under which a workload's memory and other signals are wanted, even if it was never idle.
    pub light_below: f64,
    /// What the applications' metrics are called.
    pub vocabulary: &'a Vocabulary,
    /// Hears how the read is going.
    pub progress: &'a dyn Progress,
    /// The whole time that is being collected, if what is read is a piece of that.
    pub collecting: Option<Span>,
}

/// Hears how a read is going.
pub trait Progress: Sync {
    /// More requests were decided on.
    fn planned(&self, requests: usize);
    /// One is done.
    fn advanced(&self);
}

/// A history, and how it was read.
pub struct Loaded {
    /// The history.
    pub history: History,
    /// Why the history has no node, if it has none.
    pub failure: Option<String>,
    /// Remarks that are no part of the answer.
    pub notes: Vec<String>,
    /// What was asked of each cluster and backend.
    pub attempts: Vec<Attempt>,
}

impl LoadRequest<'_> {
    pub(crate) fn window_at(&self, now: Time) -> Result<Span> {
        self.window.resolve(now, self.zone).map_err(Error::usage)
    }
}

/// What `settings` say of the applications' metrics.
pub fn vocabulary(Settings { training, serving, .. }: &Settings) -> Vocabulary {
    let is_first_token = serving.latency_of == LatencyOf::FirstToken;
    Vocabulary {
        loss: training.loss_metric.clone(),
        step: training.step_metric.clone(),
        tokens: training.tokens_metric.clone(),
        latency: serving.latency_seconds.map(|seconds| LatencyTarget { seconds: seconds.0, is_first_token }),
    }
}

pub(crate) fn collected(
    series: impl ParallelIterator<Item = Series>,
    window: Span,
    cluster_label: Option<&str>,
    vocabulary: &Vocabulary,
) -> Collector {
    let (mut collector, recorder) = (Collector::default(), Recorder::new(vocabulary, cluster_label));
    collector.extend(series.filter_map(|series| recorder.fold(&series, window)).collect::<Vec<_>>());
    collector
}

pub(crate) fn one_instant(message: &str, remedy: &str) -> Gap {
    Gap::new(GapCode::OneInstant, format!("The data is of one instant, which is counted as one hour.{message}"), remedy)
}

//! What every kind of source is asked for, and what it gives back.

use std::borrow::Borrow;

use ingest::{LatencyTarget, RecordSet, SeriesNames, SeriesParser};
use model::{Gap, GapCode, History, Span, Time, WindowRequest};
use rayon::prelude::*;
use series::Series;
use settings::{LatencyOf, Settings};

use crate::error::{Error, Result};
use crate::read_log::Attempt;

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
    /// What the applications' metrics and the resources are called.
    pub series_names: &'a SeriesNames,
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

/// What `settings` say of the names of metrics and resources.
pub fn series_names(Settings { training, serving, resources, .. }: &Settings) -> SeriesNames {
    let is_first_token = serving.latency_of == LatencyOf::FirstToken;
    SeriesNames {
        loss: training.loss_metric.clone(),
        step: training.step_metric.clone(),
        tokens: training.tokens_metric.clone(),
        latency: serving.latency_seconds.map(|seconds| LatencyTarget { seconds: seconds.0, is_first_token }),
        resources: resources.iter().map(|resource| (resource.name.clone(), resource.per_gpu)).collect(),
    }
}

/// The records of `series`, which is called again if the series turn out to have a cluster label of their own.
pub(crate) fn collected<I: ParallelIterator<Item: Borrow<Series>>>(
    series: impl Fn() -> I,
    window: Span,
    cluster_label: Option<&str>,
    series_names: &SeriesNames,
) -> RecordSet {
    let (mut record_set, series_parser) = (RecordSet::default(), SeriesParser::new(series_names, cluster_label));
    record_set.extend(series().filter_map(|series| series_parser.fold(series.borrow(), window)).collect::<Vec<_>>());
    match cluster_label.is_none().then(|| record_set.unusual_cluster_label()).flatten() {
        Some(label) => collected(series, window, Some(&label), series_names),
        None => record_set,
    }
}

pub(crate) fn one_instant(message: &str, remedy: &str) -> Gap {
    Gap::new(GapCode::OneInstant, format!("The data is of one instant, which is counted as one hour.{message}"), remedy)
}

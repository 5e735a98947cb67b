//! Turns a source into a history, by passing its series and objects through the ingest.

mod choice;
mod clusters;
mod files;
mod journal;
mod listing;
mod outcomes;
mod sampling;
mod store;
mod trees;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use ingest::{Collector, LatencyTarget, Record, Vocabulary};
use model::{Gap, GapCode, History, Span, Time, WindowRequest};
use objects::{ApiKind, Object, Snapshot};
use rayon::prelude::*;
use series::Series;
use settings::{LatencyOf, Settings};
use sources::locked;
use synth::{Draft, Fleet};

pub use clusters::{Clusters, Member, Target};
pub(crate) use journal::sentence;
pub use journal::{Attempt, Grant, Trouble};
pub use trees::survey;

use crate::BadUsage;

/// Where series and objects come from.
pub enum Source {
    /// Clusters and metrics stores.
    Clusters(Box<Clusters>),
    /// Saved files.
    Files {
        /// The files.
        paths: Vec<PathBuf>,
        /// The label that tells their clusters apart, if it is none of the usual ones.
        cluster_label: Option<String>,
    },
    /// The built-in synthetic fleet.
    Demo,
}

/// Which history is wanted.
pub struct Request<'a> {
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
    /// What was asked of each cluster and store.
    pub attempts: Vec<Attempt>,
}

impl Request<'_> {
    fn window_at(&self, now: Time) -> Result<Span> {
        self.window.resolve(now, self.zone).map_err(BadUsage::error)
    }
}

/// The history of `source`.
pub fn history(source: &Source, request: &Request) -> Result<Loaded> {
    match source {
        Source::Clusters(clusters) => clusters.load(request),
        Source::Files { paths, cluster_label } => files::load(paths, cluster_label.as_deref(), request),
        Source::Demo => {
            let fleet = synth::demo();
            let asked = request.window_at(fleet.window().end)?;
            let own = Vocabulary { latency: request.vocabulary.latency, ..vocabulary(&Settings::default()) };
            let history = synthetic_as(&fleet, asked.intersect(fleet.window()), &own, true);
            if history.nodes.is_empty() {
                return Err(BadUsage::error(format!(
                    "the demo has data only from {}. Leave out the window, or choose one in that week",
                    fleet.window()
                )));
            }
            let note =
                (asked != history.window).then(|| "the demo has one week, so the window is cut to that.".to_owned());
            Ok(Loaded { history, failure: None, notes: note.into_iter().collect(), attempts: Vec::new() })
        }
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

/// The history of a synthetic fleet, through the same ingest as a real one's.
pub fn synthetic(fleet: &Fleet, window: Span) -> History {
    synthetic_as(fleet, window, &vocabulary(&Settings::default()), false)
}

/// The same, as if the API of each of its clusters were read too.
pub fn synthetic_with_objects(fleet: &Fleet, window: Span) -> History {
    synthetic_as(fleet, window, &vocabulary(&Settings::default()), true)
}

/// The same, with its objects or without, under any `vocabulary`.
pub fn synthetic_as(fleet: &Fleet, window: Span, vocabulary: &Vocabulary, with_objects: bool) -> History {
    let member = |cluster: &String| {
        let mut snapshot = Snapshot { has_all_pods: true, ..Snapshot::default() };
        for json in fleet.objects(cluster) {
            let text = |key| json[key].as_str().unwrap_or_default();
            let kind = ApiKind::of(text("apiVersion"), text("kind"));
            Object::of(&kind, json).into_iter().for_each(|own| snapshot.add(own));
        }
        ingest::Member {
            name: (!cluster.is_empty()).then(|| cluster.as_str().into()),
            context: None,
            snapshot: Some(snapshot),
        }
    };
    let clusters: BTreeSet<&String> = fleet.nodes.iter().map(|node| &node.cluster).collect();
    let mut source =
        ingest::Source::of(collected(fleet.drafts().par_iter().map(Draft::sampled), window, None, vocabulary), None);
    if with_objects {
        source.members = clusters.into_iter().map(member).collect();
    }
    ingest::combine(vec![source], window, Vec::new()).history
}

/// The history that `series` tell of `window`.
pub fn from_series(series: impl ParallelIterator<Item = Series>, window: Span) -> History {
    let collector = collected(series, window, None, &vocabulary(&Settings::default()));
    ingest::combine(vec![ingest::Source::of(collector, None)], window, Vec::new()).history
}

fn collected(
    series: impl ParallelIterator<Item = Series>,
    window: Span,
    cluster_label: Option<&str>,
    vocabulary: &Vocabulary,
) -> Collector {
    let mut collector = Collector::default();
    collector.extend(
        series.filter_map(|series| Record::fold(&series, window, cluster_label, vocabulary)).collect::<Vec<_>>(),
    );
    collector
}

fn one_instant(message: &str, remedy: &str) -> Gap {
    Gap::new(GapCode::OneInstant, format!("The data is of one instant, which is counted as one hour.{message}"), remedy)
}

/// What `work` makes of each of `items`, in their order, with at most `at_once` under way.
fn in_parallel<T: Send, U: Send>(items: Vec<T>, at_once: usize, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let (threads, queue, done) =
        (at_once.min(items.len()), Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let next = || locked(&queue).next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(item);
                    locked(&done).push((index, result));
                }
            });
        }
    });
    let mut done = std::mem::take(&mut *locked(&done));
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

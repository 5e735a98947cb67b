use model::{Labels, Name, Span};
use series::{Cells, Folded, ScrapeInterval, Series, Shape};

use crate::app_metrics::{AppSeries, SeriesNames};
use crate::interners::Interners;
use crate::state::{Observation, Values};
use crate::telemetry::{Downsampled, Telemetry};

/// The labels that may name a series' cluster, the most usual first.
pub(crate) const CLUSTER_LABELS: [&str; 14] = [
    "cluster",
    "cluster_name",
    "k8s_cluster_name",
    "k8s_cluster",
    "kubernetes_cluster",
    "kubernetes_cluster_name",
    "kube_cluster_name",
    "k8s.cluster.name",
    "clusterName",
    "clustername",
    "cluster_id",
    "clusterArn",
    "cluster_arn",
    "eks_cluster_name",
];

/// What is kept of one series.
#[derive(Debug)]
pub struct Record {
    pub(crate) cluster: Option<ClusterLabel>,
    pub(crate) scrape_interval: Option<ScrapeInterval>,
    pub(crate) body: Body,
    pub(crate) labels: Option<Box<Labels>>,
}

#[derive(Debug)]
pub(crate) enum Body {
    State(Observation),
    Telemetry(Telemetry),
    AppSeries(Box<AppSeries>),
}

/// The label that names a series' cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClusterLabel {
    /// Which label it is: zero for the user's choice or for `cluster`, and more the less usual it is.
    pub rank: usize,
    pub key: Name,
    pub value: Name,
}

/// Makes the records of one read, on any thread. They share whatever they have in common.
pub struct SeriesParser<'a> {
    series_names: &'a SeriesNames,
    cluster_label: Option<&'a str>,
    interners: Interners,
}

impl ClusterLabel {
    pub fn among(labels: &Labels, chosen: Option<&str>) -> Option<Self> {
        let keys = if chosen.is_some() { chosen.as_slice() } else { &CLUSTER_LABELS };
        keys.iter().enumerate().find_map(|(rank, key)| {
            let (key, value) = labels.iter().find(|(name, _)| **name == **key)?.clone();
            Some(Self { rank, key, value })
        })
    }
}

impl Record {
    /// Whether series of this metric are of any use.
    pub fn is_wanted(metric: &str, series_names: &SeriesNames) -> bool {
        Observation::reads(metric) || Telemetry::reads(metric) || series_names.metric(metric).is_some()
    }

    /// Whether this metric is a GPU exporter's.
    pub fn is_telemetry(metric: &str) -> bool {
        Telemetry::reads(metric)
    }

    /// The same record, which keeps the labels of its series so that it can become part of a [`crate::Recording`].
    pub fn keeping(self, labels: &Labels) -> Self {
        Self { labels: Some(Box::new(labels.clone())), ..self }
    }

    /// A restored record as a pattern for [`Self::other_piece`]. An application's series are too few to need one.
    pub(crate) fn without_samples(&self) -> Option<Self> {
        match self.body {
            Body::State(_) => self.other_piece(Shape::Runs(Vec::new())),
            Body::Telemetry(_) => self.other_piece(Shape::Cells(Cells::default())),
            Body::AppSeries(_) => None,
        }
    }

    /// The record of another piece of the series that this one was restored from.
    pub(crate) fn other_piece(&self, shape: Shape) -> Option<Self> {
        let body = match (&self.body, shape) {
            (Body::State(observation), Shape::Runs(runs)) => {
                Body::State(observation.with_values(Values::of_runs(runs)))
            }
            (Body::Telemetry(telemetry), Shape::Cells(cells)) => Body::Telemetry(telemetry.with_cells(cells)?),
            _ => return None,
        };
        Some(Self { cluster: None, scrape_interval: None, body, labels: None })
    }
}

impl<'a> SeriesParser<'a> {
    /// `cluster_label` is the label that names a series' cluster, if that is none of the usual ones.
    pub fn new(series_names: &'a SeriesNames, cluster_label: Option<&'a str>) -> Self {
        Self { series_names, cluster_label, interners: Interners::default() }
    }

    /// Folds the samples of `series` for the time `piece`. Samples just outside it help to judge its edges.
    pub fn fold(&self, series: &Series, piece: Span) -> Option<Record> {
        let (Series { labels, samples }, interners) = (series, &self.interners);
        samples.extent()?;
        let scrape_interval = samples.scrape_interval();
        let interval = scrape_interval
            .filter(|scrape_interval| scrape_interval.is_sure)
            .map(|scrape_interval| scrape_interval.interval);
        let cluster = ClusterLabel::among(labels, self.cluster_label)
            .map(|cluster_label| ClusterLabel { value: interners.names.intern(cluster_label.value), ..cluster_label });
        let body = match Observation::of(labels, || Values::of(samples, interval), self.series_names, interners) {
            Some(observation) => Body::State(observation),
            None if Telemetry::reads(series.name()) => Body::Telemetry(Telemetry::of(
                labels,
                |field| Downsampled::of(field, samples, interval, piece),
                interners,
            )?),
            None => Body::AppSeries(
                AppSeries::of(series, scrape_interval, piece, self.series_names)?.sharing(&interners.names).into(),
            ),
        };
        Some(Record { cluster, scrape_interval, body, labels: None })
    }

    /// The record of a series that was stored.
    pub(crate) fn restore(&self, Folded { labels, shape }: Folded) -> Option<Record> {
        let body = match shape {
            Shape::Runs(runs) => {
                Body::State(Observation::of(&labels, || Values::of_runs(runs), self.series_names, &self.interners)?)
            }
            Shape::Cells(cells) => {
                Body::Telemetry(Telemetry::of(&labels, |field| Downsampled::folded(field, cells), &self.interners)?)
            }
            Shape::Steps(steps) => {
                let app_series = AppSeries::restored(&labels, steps.into(), self.series_names)?;
                Body::AppSeries(app_series.sharing(&self.interners.names).into())
            }
        };
        Some(Record { cluster: None, scrape_interval: None, body, labels: None })
    }
}

use model::{Labels, Name, Span};
use series::{Cadence, Folded, Series, Shape};

use crate::state::{Observation, Values};
use crate::telemetry::Telemetry;
use crate::vitals::{Vital, Vocabulary};

/// The labels that may name a series' cluster, the most usual first.
const CLUSTER_LABELS: [&str; 11] = [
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
];

/// What is kept of one series.
#[derive(Debug)]
pub struct Record {
    pub(crate) cluster: Option<ClusterLabel>,
    pub(crate) cadence: Option<Cadence>,
    pub(crate) body: Body,
    pub(crate) labels: Option<Box<Labels>>,
}

#[derive(Debug)]
pub(crate) enum Body {
    State(Observation),
    Telemetry(Telemetry),
    Vital(Vital),
}

/// The label that names a series' cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClusterLabel {
    /// Which label it is: zero for the user's choice or for `cluster`, and more the less usual it is.
    pub rank: usize,
    pub value: Name,
}

impl ClusterLabel {
    pub fn among(labels: &Labels, chosen: Option<&str>) -> Option<Self> {
        let keys = if chosen.is_some() { chosen.as_slice() } else { &CLUSTER_LABELS };
        keys.iter().enumerate().find_map(|(rank, key)| Some(Self { rank, value: labels.get(key)?.clone() }))
    }
}

impl Record {
    /// Whether series of this metric are of any use.
    pub fn is_wanted(metric: &str, vocabulary: &Vocabulary) -> bool {
        Observation::reads(metric) || Telemetry::reads(metric) || vocabulary.metric(metric).is_some()
    }

    /// Whether this metric is a GPU exporter's.
    pub fn is_telemetry(metric: &str) -> bool {
        Telemetry::reads(metric)
    }

    /// Folds the samples of `series` for the time `piece`. Samples just outside it help to judge its edges.
    ///
    /// `cluster_label` is the label that names its cluster, if that is none of the usual ones.
    pub fn fold(series: &Series, piece: Span, cluster_label: Option<&str>, vocabulary: &Vocabulary) -> Option<Self> {
        series.samples.extent()?;
        let cadence = series.samples.cadence();
        let interval = cadence.filter(|cadence| cadence.is_sure).map(|cadence| cadence.interval);
        let cluster = ClusterLabel::among(&series.labels, cluster_label);
        let body = match Observation::of(&series.labels, || Values::of(&series.samples, interval)) {
            Some(observation) => Body::State(observation),
            None if Telemetry::reads(series.name()) => Body::Telemetry(Telemetry::of(series, interval, piece)?),
            None => Body::Vital(Vital::of(series, cadence, piece, vocabulary)?),
        };
        Some(Self { cluster, cadence, body, labels: None })
    }

    /// The same record, which keeps the labels of its series so that it can become part of a [`crate::Recording`].
    pub fn keeping(self, labels: &Labels) -> Self {
        Self { labels: Some(Box::new(labels.clone())), ..self }
    }

    /// The record of a series that was stored.
    pub(crate) fn of(Folded { labels, shape }: Folded, vocabulary: &Vocabulary) -> Option<Self> {
        let body = match shape {
            Shape::Runs(runs) => Body::State(Observation::of(&labels, || Values::of_runs(runs))?),
            Shape::Cells(trace) => {
                let mut own = Telemetry::described_by(&labels)?;
                own.trace = trace;
                Body::Telemetry(own)
            }
            Shape::Steps(steps) => {
                Body::Vital(Vital { track: steps.into(), ..Vital::described_by(&labels, vocabulary)?.0 })
            }
        };
        Some(Self { cluster: None, cadence: None, body, labels: None })
    }
}

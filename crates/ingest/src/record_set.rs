use std::collections::{BTreeMap, BTreeSet};

use model::{Backend, Labels, Millis, Name, Provenance};
use objects::Snapshot;
use series::ScrapeInterval;

use crate::app_metrics::AppSeries;
use crate::assemble::has_gpus;
use crate::cluster_label::NodeScrape;
use crate::record::{Body, ClusterLabel, Record};
use crate::state::{Fact, Kind, KindLabel, State, Values};
use crate::telemetry::{Telemetry, TelemetryIndex};
use crate::{cluster_label, live};

/// Gathers the records of one backend or set of files.
#[derive(Debug, Default)]
pub struct RecordSet {
    pub(crate) clusters: BTreeMap<Option<ClusterLabel>, ClusterRecords>,
    /// Applications label their series as they please, so these find their cluster last.
    pub(crate) app_metrics: Vec<(Option<ClusterLabel>, AppSeries)>,
    pub(crate) spellings: BTreeSet<KindLabel>,
    indexes: BTreeMap<Option<ClusterLabel>, TelemetryIndex>,
    external_cluster: Option<ClusterLabel>,
    pub(crate) backend: Option<Backend>,
    /// The label that the backend adds to its own series only when it exports them.
    pub(crate) exported_cluster: Option<ClusterLabel>,
    /// The label of series that come from the history store, where they are told apart without it.
    pub(crate) stored_cluster: Option<ClusterLabel>,
    pub(crate) node_scrapes: Vec<NodeScrape>,
    state_intervals: ScrapeIntervals,
    telemetry_intervals: ScrapeIntervals,
}

#[derive(Debug, Default)]
pub(crate) struct ClusterRecords {
    pub state: State,
    /// The series that `state` was made of, if they are to be stored.
    pub observed: Vec<(Labels, Values)>,
    pub telemetry: Vec<Telemetry>,
    pub app_metrics: Vec<AppSeries>,
    pub snapshot: Option<Snapshot>,
    pub is_partial: bool,
    /// Whether the scrape of state adds a `node` label of its own.
    pub has_scraped_node: bool,
    /// The same for `pod` and `namespace`.
    pub has_scraped_pod: bool,
    pub provenance: Provenance,
}

impl ClusterRecords {
    pub fn shows_gpus(&self) -> bool {
        let holds = |(fact, _): (&Fact, _)| fact.is_gpu_request() && fact.node().is_some();
        !self.telemetry.is_empty()
            || self.state.of_kind(Kind::Node).any(|(_, node)| has_gpus(node))
            || self.state.of_kind(Kind::Pod).any(|(_, pod)| pod.facts().any(holds))
    }

    pub fn is_blank(&self) -> bool {
        self.state.is_empty() && self.telemetry.is_empty()
    }

    pub fn absorb(&mut self, other: ClusterRecords) {
        // A query is sent where the telemetry is.
        let context = self.provenance.context.take().or(other.provenance.context.clone());
        if self.telemetry.is_empty() && !other.is_blank() {
            self.provenance = other.provenance;
        }
        self.provenance.context = context;
        self.has_scraped_pod |= other.has_scraped_pod;
        self.state.absorb(other.state);
        self.observed.extend(other.observed);
        self.telemetry.extend(other.telemetry);
        self.app_metrics.extend(other.app_metrics);
        let size = |snapshot: &Snapshot| (snapshot.has_all_pods, snapshot.nodes.len(), snapshot.pods.len());
        self.snapshot = other.snapshot.into_iter().chain(self.snapshot.take()).max_by_key(size);
    }
}

impl RecordSet {
    /// A set that puts records with no cluster label where the backend's `external_labels` would.
    pub fn with_external_labels(external_labels: &Labels, cluster_label: Option<&str>) -> Self {
        Self { external_cluster: ClusterLabel::among(external_labels, cluster_label), ..Self::default() }
    }

    /// Notes that its records are from `backend`, which has these `external_labels`.
    pub fn set_backend(&mut self, backend: Backend, external_labels: &Labels, cluster_label: Option<&str>) {
        self.backend = Some(backend);
        self.exported_cluster = self.external_cluster.clone().or(ClusterLabel::among(external_labels, cluster_label));
    }

    /// Whether any record has a label that names its cluster.
    pub fn has_cluster_labels(&self) -> bool {
        self.clusters.keys().any(Option::is_some)
    }

    /// A label that is none of the usual ones, and that tells its clusters apart. The series must be read again by it.
    pub fn unusual_cluster_label(&self) -> Option<Name> {
        let telemetry = self.clusters.values().flat_map(|cluster| &cluster.telemetry);
        cluster_label::find(&self.node_scrapes, telemetry.map(|series| &*series.extras))
    }

    /// Adds one record.
    pub fn add(&mut self, mut record: Record) {
        record.cluster = record.cluster.into_iter().chain(self.external_cluster.clone()).min_by_key(|label| label.rank);
        match record.body {
            Body::State(observation) => {
                self.node_scrapes.extend(NodeScrape::of(&observation, record.cluster.as_ref()));
                let cluster = self.clusters.entry(record.cluster.clone()).or_default();
                self.state_intervals.count(record.cluster, record.scrape_interval);
                self.spellings.extend(observation.spellings());
                cluster.has_scraped_node |=
                    observation.spellings().any(|spelling| spelling == (Kind::Node, "exported_node"));
                cluster.has_scraped_pod |= observation.spellings().any(|label| label == (Kind::Pod, "exported_pod"));
                cluster.observed.extend(record.labels.map(|labels| (*labels, observation.values.clone())));
                cluster.state.add(observation);
            }
            Body::Telemetry(mut telemetry) => {
                telemetry.labels = record.labels;
                self.telemetry_intervals.count(record.cluster.clone(), record.scrape_interval);
                let all = &mut self.clusters.entry(record.cluster.clone()).or_default().telemetry;
                self.indexes.entry(record.cluster).or_default().add(telemetry, all);
            }
            Body::AppSeries(app_series) => {
                self.app_metrics.push((record.cluster, AppSeries { labels: record.labels, ..*app_series }))
            }
        }
    }

    /// Whether no record was added.
    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty()
    }

    /// Whether it has GPU telemetry, or the state of a node with GPUs. `snapshots` may know of more such nodes.
    pub fn shows_gpus(&self, snapshots: &[&Snapshot]) -> bool {
        let live: Vec<_> = snapshots.iter().flat_map(|snapshot| live::gpu_nodes(snapshot)).collect();
        self.clusters
            .values()
            .any(|cluster| cluster.shows_gpus() || live.iter().any(|node| cluster.state.node(node).is_some()))
    }

    /// Its records, once those too short to show their scrape interval have taken the usual one.
    pub(crate) fn into_clusters(mut self) -> BTreeMap<Option<ClusterLabel>, ClusterRecords> {
        for (name, cluster) in &mut self.clusters {
            let (state, telemetry) = (self.state_intervals.usual(name), self.telemetry_intervals.usual(name));
            cluster.provenance.backend = self.backend.clone();
            // With no two samples of any series, the data is of one instant, which stands for an hour.
            let interval = state.or(telemetry).unwrap_or(Millis::HOUR);
            cluster.state.apply_default_interval(interval);
            cluster.observed.iter_mut().for_each(|(_, values)| values.apply_default_interval(interval));
            if cluster.has_scraped_node {
                cluster.state.forget_doubtful_bindings();
            }
            let interval = telemetry.or(state).unwrap_or(Millis::HOUR);
            cluster.telemetry.iter_mut().for_each(|series| series.apply_default_interval(interval));
        }
        self.clusters
    }
}

impl Extend<Record> for RecordSet {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        records.into_iter().for_each(|record| self.add(record));
    }
}

/// How many series of each cluster have each scrape interval. A series too short to show its own takes the usual one.
#[derive(Debug, Default)]
struct ScrapeIntervals(BTreeMap<Option<ClusterLabel>, BTreeMap<ScrapeInterval, usize>>);

impl ScrapeIntervals {
    fn count(&mut self, cluster: Option<ClusterLabel>, scrape_interval: Option<ScrapeInterval>) {
        if let Some(scrape_interval) = scrape_interval {
            *self.0.entry(cluster).or_default().entry(scrape_interval).or_default() += 1;
        }
    }

    fn usual(&self, cluster: &Option<ClusterLabel>) -> Option<Millis> {
        let counts = self.0.get(cluster).or_else(|| self.0.values().next())?;
        let rank = |(scrape_interval, count): &(&ScrapeInterval, &usize)| {
            (scrape_interval.is_sure, **count, -scrape_interval.interval.0)
        };
        counts.iter().max_by_key(rank).map(|(scrape_interval, _)| scrape_interval.interval)
    }
}

use std::collections::{BTreeMap, BTreeSet};

use model::{Gap, History, Millis, Name, Span};
use series::Cadence;

use crate::record::{Body, Record};
use crate::state::{Kind, Spelling, State};
use crate::telemetry::Telemetry;
use crate::{assemble, unlabelled};

/// The name of the cluster whose series have no `cluster` label.
const UNLABELLED: &str = "default";

/// Gathers records, and makes a history of them.
#[derive(Debug, Default)]
pub struct Collector {
    pub(crate) clusters: BTreeMap<Option<Name>, ClusterRecords>,
    pub(crate) spellings: BTreeSet<Spelling>,
    external_cluster: Option<Name>,
    state_cadences: Cadences,
    telemetry_cadences: Cadences,
}

#[derive(Debug, Default)]
pub(crate) struct ClusterRecords {
    pub state: State,
    pub telemetry: Vec<Telemetry>,
    /// Whether the scrape of state adds a `node` label of its own.
    has_scraped_node: bool,
}

impl ClusterRecords {
    pub fn absorb(&mut self, other: ClusterRecords) {
        self.state.absorb(other.state);
        self.telemetry.extend(other.telemetry);
    }
}

impl Collector {
    /// A collector that puts records without a `cluster` label into that cluster, as an external label would.
    pub fn with_external_cluster(external_cluster: Option<Name>) -> Self {
        Self { external_cluster, ..Self::default() }
    }

    /// Adds one record.
    pub fn add(&mut self, mut record: Record) {
        record.cluster = record.cluster.or_else(|| self.external_cluster.clone());
        let cluster = self.clusters.entry(record.cluster.clone()).or_default();
        match record.body {
            Body::State(observation) => {
                self.state_cadences.count(record.cluster, record.cadence);
                self.spellings.extend(observation.spellings.iter().flatten());
                cluster.has_scraped_node |= observation.spellings.contains(&Some((Kind::Node, "exported_node")));
                cluster.state.add(observation);
            }
            Body::Telemetry(telemetry) => {
                self.telemetry_cadences.count(record.cluster, record.cadence);
                cluster.telemetry.push(telemetry);
            }
        }
    }

    /// Whether no record was added.
    pub fn is_empty(&self) -> bool {
        self.clusters.is_empty()
    }

    /// The history of `window`, with the `gaps` that the sources found.
    pub fn finish(mut self, window: Span, gaps: Vec<Gap>) -> History {
        for (name, cluster) in &mut self.clusters {
            let (state, telemetry) = (self.state_cadences.usual(name), self.telemetry_cadences.usual(name));
            // With no two samples of any series, the data is of one instant, which stands for an hour.
            cluster.state.settle(state.or(telemetry).unwrap_or(Millis::HOUR));
            if cluster.has_scraped_node {
                cluster.state.forget_doubtful_bindings();
            }
            let interval = telemetry.or(state).unwrap_or(Millis::HOUR);
            cluster.telemetry.iter_mut().for_each(|series| series.settle(interval));
        }
        unlabelled::rejoin(&mut self.clusters);
        let mut clusters: BTreeMap<Name, ClusterRecords> = BTreeMap::new();
        for (name, records) in self.clusters {
            clusters.entry(name.unwrap_or_else(|| UNLABELLED.into())).or_default().absorb(records);
        }
        assemble::history(clusters, window, gaps)
    }
}

impl Extend<Record> for Collector {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        records.into_iter().for_each(|record| self.add(record));
    }
}

/// How many series of each cluster have each cadence. A series too short to show its own takes the usual one.
#[derive(Debug, Default)]
struct Cadences(BTreeMap<Option<Name>, BTreeMap<Cadence, usize>>);

impl Cadences {
    fn count(&mut self, cluster: Option<Name>, cadence: Option<Cadence>) {
        if let Some(cadence) = cadence {
            *self.0.entry(cluster).or_default().entry(cadence).or_default() += 1;
        }
    }

    fn usual(&self, cluster: &Option<Name>) -> Option<Millis> {
        let counts = self.0.get(cluster).or_else(|| self.0.values().next())?;
        let rank = |(cadence, count): &(&Cadence, &usize)| (cadence.is_sure, **count, -cadence.interval.0);
        counts.iter().max_by_key(rank).map(|(cadence, _)| cadence.interval)
    }
}

//! Makes records of stored series, as each day's file is read.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError, RwLock};

use hashbrown::HashMap;
use model::{Labels, Millis, Name};
use objects::Snapshot;
use series::{Folded, Shape};

use crate::record::{ClusterLabel, Record};
use crate::{Member, RecordSet, SeriesNames, SeriesParser, Source};

/// Gathers the series of one cluster from any number of threads. `K` stands for a series' labels before they are parsed.
pub struct Restorer<'a, K> {
    cluster: Name,
    series_parser: SeriesParser<'a>,
    /// A record of each series that has filled a day, and so most likely comes again.
    lasting: RwLock<HashMap<K, Record>>,
    record_set: Mutex<RecordSet>,
}

impl<'a, K: Eq + Hash> Restorer<'a, K> {
    /// One that has no series of `cluster` yet.
    pub fn new(cluster: Name, series_names: &'a SeriesNames) -> Self {
        let series_parser = SeriesParser::new(series_names, None);
        Self { cluster, series_parser, lasting: RwLock::default(), record_set: Mutex::default() }
    }

    /// Adds pieces of series.
    pub fn add(&self, pieces: Vec<(K, Shape)>, labels_of: fn(&K) -> Option<Labels>) {
        let (mut records, mut lasting, mut own_label) = (Vec::with_capacity(pieces.len()), Vec::new(), None);
        let known = self.lasting.read().unwrap_or_else(PoisonError::into_inner);
        for (key, shape) in pieces {
            if let Some(pattern) = known.get(&key) {
                records.extend(pattern.other_piece(shape));
                continue;
            }
            let Some(labels) = labels_of(&key) else { continue };
            let label = ClusterLabel::among(&labels, None).filter(|label| label.value == self.cluster);
            own_label = own_label.into_iter().chain(label).min();
            let fills_day = shape.extent().is_some_and(|extent| extent.length() >= Millis::DAY);
            let Some(record) = self.series_parser.restore(Folded { labels, shape }) else { continue };
            lasting.extend(fills_day.then(|| record.without_samples()).flatten().map(|pattern| (key, pattern)));
            records.push(record);
        }
        drop(known);
        if !lasting.is_empty() {
            self.lasting.write().unwrap_or_else(PoisonError::into_inner).extend(lasting);
        }
        let mut record_set = self.record_set.lock().unwrap_or_else(PoisonError::into_inner);
        record_set.stored_cluster = record_set.stored_cluster.take().into_iter().chain(own_label).min();
        record_set.extend(records);
    }

    /// The source that they were collected from, whose objects were `snapshot`.
    pub fn into_source(self, snapshot: Option<Snapshot>) -> Source {
        let record_set = self.record_set.into_inner().unwrap_or_else(PoisonError::into_inner);
        let member = Member { name: Some(self.cluster), context: None, snapshot };
        Source { record_sets: vec![record_set], members: vec![member], is_partial: false }
    }
}

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use jiff::Timestamp;
use model::{Labels, Millis, Span, Spans, Time};
use objects::{Object, Snapshot};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use series::{Folded, NAME_LABEL, Pairs, Shape};

/// State is kept this far beyond what was collected, as it is read beyond a window.
const MARGIN: Millis = Millis(3 * Millis::STEP.0);

/// What is stored of one cluster for some time: a day, or several that were joined.
#[derive(Clone, Debug, Default)]
pub struct Stretch {
    /// The time that was collected.
    pub covered: Spans,
    pub(crate) series: BTreeMap<SeriesKey, Shape>,
    /// Each object as it was last seen, and when.
    pub(crate) objects: BTreeMap<String, (Time, Object)>,
    pub(crate) listing: Option<Listing>,
}

/// Which series a row is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SeriesKey {
    pub(crate) metric: Box<str>,
    /// As JSON, since most are never parsed.
    pub(crate) labels: Box<str>,
    /// Pieces that were folded on different scales stay apart.
    is_percent: bool,
}

impl SeriesKey {
    pub(crate) fn of(metric: &str, labels: impl Into<Box<str>>, shape: &Shape) -> Self {
        Self { metric: metric.into(), labels: labels.into(), is_percent: is_percent(shape) }
    }

    pub(crate) fn is(&self, metric: &str, labels: &str, shape: &Shape) -> bool {
        *self.labels == *labels && *self.metric == *metric && self.is_percent == is_percent(shape)
    }

    /// Its labels, the metric name among them.
    pub fn labels(&self) -> Option<Labels> {
        let Pairs(pairs) = serde_json::from_str(&self.labels).ok()?;
        Some([(NAME_LABEL.into(), (*self.metric).into())].into_iter().chain(pairs).collect())
    }
}

fn is_percent(shape: &Shape) -> bool {
    matches!(shape, Shape::Cells(cells) if cells.scale_hints.is_percent)
}

/// The last time that the API was read.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Listing {
    time: Timestamp,
    has_all_pods: bool,
}

impl Stretch {
    /// The `series` that were read for `covered`, and the objects that were `listed` then.
    pub fn of(covered: Span, series: Vec<Folded>, listed: Option<(Time, Snapshot)>) -> Self {
        let mut stretch = Self { covered: covered.into(), ..Self::default() };
        for Folded { labels, shape } in series {
            let metric = labels.get(NAME_LABEL).map_or("", |name| name);
            stretch.add_series(SeriesKey::of(metric, json(&labels), &shape), shape);
        }
        if let Some((time, snapshot)) = listed {
            stretch.listing = Some(Listing { time: time.timestamp(), has_all_pods: snapshot.has_all_pods });
            stretch.objects = snapshot.into_objects().map(|object| (object.identity(), (time, object))).collect();
        }
        stretch.within(covered, covered)
    }

    /// Adds `other`. What a series has for a time stays, so that nothing counts twice.
    pub fn add(&mut self, other: Self) {
        let has_overlap = !other.covered.intersect(&self.covered).is_empty();
        for (key, mut shape) in other.series {
            if has_overlap && let Shape::Cells(cells) = &mut shape {
                cells.dropped = 0;
            }
            self.add_series(key, shape);
        }
        for (identity, newer) in other.objects {
            if self.objects.get(&identity).is_none_or(|(seen, _)| *seen <= newer.0) {
                self.objects.insert(identity, newer);
            }
        }
        self.listing = self.listing.into_iter().chain(other.listing).max_by_key(|listing| listing.time);
        self.covered = self.covered.union(&other.covered);
    }

    /// What it has collected of `window`, and the state that lies beside that and around `reach`.
    pub(crate) fn within(mut self, window: Span, reach: Span) -> Self {
        let (time, reach) = times_within(&self.covered, window, reach);
        self.series.retain(|_, shape| shape.cut(&time, &reach));
        if time.is_empty() {
            (self.listing, self.objects) = Default::default();
        }
        self
    }

    /// Its series, and its objects as one list, the oldest first.
    pub fn into_parts(self) -> (Vec<Folded>, Option<Snapshot>) {
        let folded = |(key, shape): (SeriesKey, Shape)| Some(Folded { labels: key.labels()?, shape });
        let series = self.series.into_iter().collect::<Vec<_>>().into_par_iter().filter_map(folded).collect();
        let mut objects: Vec<(Time, Object)> = self.objects.into_values().collect();
        objects.sort_by_key(|(seen, _)| *seen);
        let snapshot = self.listing.map(|Listing { time, has_all_pods }| {
            let mut snapshot = Snapshot { has_all_pods, ..Snapshot::default() };
            // An autoscaler or a budget that is gone holds nothing in place.
            let counts = |(seen, object): &(Time, Object)| !object.is_control() || *seen == time.into();
            objects.into_iter().filter(counts).for_each(|(seen, object)| snapshot.add(object.last_seen(seen)));
            snapshot
        });
        (series, snapshot)
    }

    pub(crate) fn add_series(&mut self, key: SeriesKey, shape: Shape) {
        match self.series.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert(shape),
            Entry::Occupied(mut entry) => entry.get_mut().join(shape),
        }
    }
}

/// The times to which [`Stretch::within`] cuts steps, and state.
pub(crate) fn times_within(covered: &Spans, window: Span, reach: Span) -> (Spans, Spans) {
    let time = covered.intersect(&window.into());
    let reach = Spans::from(reach.widened(MARGIN)).minus(&window.into()).union(&time);
    (time, reach)
}

pub(crate) fn json(labels: &Labels) -> String {
    let pairs = labels.iter().filter(|(key, _)| &**key != NAME_LABEL);
    pairs.map(|(key, value)| (&**key, &**value)).collect::<serde_json::Value>().to_string()
}

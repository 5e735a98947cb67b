//! What a GPU exporter says: the signals of one device, and the labels that may name its node and its holder.

mod downsampled;
mod identity;
mod packed;
mod scale;

use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use model::{Labels, Millis, Name, Span};
use platform::ExporterMetric;
use series::Cells;

pub(crate) use self::downsampled::Downsampled;
pub(crate) use self::identity::{
    JOB_LABEL, ScrapeTarget, SeriesIdentity, is_exporter_name, is_identity_label, pod_labels, pods_named, surest,
    surest_holder_labels,
};
pub(crate) use self::packed::Packed;
pub(crate) use self::scale::{is_in_doubt, resolve_scales};
use crate::interners::Interners;
use crate::state::ObjectKey;

/// The series of a GPU exporter that differ only in their metric or their time.
#[derive(Debug)]
pub(crate) struct Telemetry {
    pub identity: Arc<SeriesIdentity>,
    /// The likeliest holder.
    pub first_pod: Option<ObjectKey>,
    /// The labels that are not the exporter's own.
    pub extras: Arc<Labels>,
    /// The labels of its one series, if that is to be stored.
    pub labels: Option<Box<Labels>>,
    packed: Vec<u8>,
}

/// Finds the telemetry that a series belongs to.
#[derive(Debug, Default)]
pub(crate) struct TelemetryIndex {
    hasher: DefaultHashBuilder,
    places: HashTable<usize>,
}

impl Deref for Telemetry {
    type Target = SeriesIdentity;
    fn deref(&self) -> &SeriesIdentity {
        &self.identity
    }
}

impl Telemetry {
    pub fn reads(metric: &str) -> bool {
        ExporterMetric::named(metric).is_some()
    }

    /// The telemetry of one series.
    pub fn of(
        labels: &Labels,
        downsampled: impl FnOnce(&'static ExporterMetric) -> Downsampled,
        interners: &Interners,
    ) -> Option<Self> {
        let (identity, field, first_pod) = SeriesIdentity::of(labels)?;
        let intern = |object_key: ObjectKey| ObjectKey {
            namespace: interners.names.intern(object_key.namespace),
            name: interners.names.intern(object_key.name),
        };
        Some(Self {
            identity: interners.identities.intern(identity),
            first_pod: first_pod.map(intern),
            extras: interners.labels.intern(identity::extras(labels)),
            labels: None,
            packed: packed::pack([downsampled(field)]),
        })
    }

    /// The telemetry of its first series, with other `cells`.
    pub fn with_cells(&self, cells: Cells) -> Option<Self> {
        let packed = packed::pack([Downsampled::folded(self.all_downsampled().next()?.field, cells)]);
        let (identity, first_pod, extras) = (self.identity.clone(), self.first_pod.clone(), self.extras.clone());
        Some(Self { identity, first_pod, extras, labels: None, packed })
    }

    /// The pods that it names, the likeliest holder first. The exporter may be among them.
    pub fn pods(&self) -> impl DoubleEndedIterator<Item = &ObjectKey> {
        self.first_pod.iter().chain(&self.later_pods)
    }

    /// The name of its machine, unless only its exporter's pod or address stands for that.
    pub fn machine_name(&self) -> Option<&Name> {
        self.target.hosts.iter().find(|host| !is_exporter_name(host) && self.pods().all(|pod| pod.name != **host))
    }

    /// Its series.
    pub fn all_downsampled(&self) -> impl Iterator<Item = Packed<'_>> {
        packed::all_in(&self.packed)
    }

    /// Those of its series that are folded, and have samples.
    pub fn measuring(&self) -> impl Iterator<Item = Packed<'_>> {
        self.all_downsampled().filter(|downsampled| downsampled.stretches().next().is_some())
    }

    /// When it has samples, in no order.
    pub fn measured(&self) -> impl Iterator<Item = Span> + '_ {
        self.all_downsampled().flat_map(Packed::stretches)
    }

    /// For each of its series, the time from the first sample to the end of the last.
    pub fn extents(&self) -> impl Iterator<Item = Span> + '_ {
        self.all_downsampled().filter_map(|packed| packed.stretches().reduce(Span::hull))
    }

    /// From its first sample to the end of its last; empty if it has none.
    pub fn extent(&self) -> Span {
        self.measured().reduce(Span::hull).unwrap_or_default()
    }

    /// Folds the samples that waited for a scrape interval.
    pub fn apply_default_interval(&mut self, interval: Millis) {
        if self.all_downsampled().any(|downsampled| downsampled.is_waiting) {
            self.change(|_, downsampled| downsampled.apply_default_interval(interval));
        }
    }

    /// `change` gets each series with its number.
    fn change(&mut self, change: impl Fn(usize, &mut Downsampled)) {
        let mut all_downsampled: Vec<Downsampled> = self.all_downsampled().map(Packed::unpacked).collect();
        all_downsampled.iter_mut().enumerate().for_each(|(number, downsampled)| change(number, downsampled));
        self.packed = packed::pack(all_downsampled);
    }
}

impl TelemetryIndex {
    /// Adds `new` to `all`, to which nothing else adds.
    pub fn add(&mut self, new: Telemetry, all: &mut Vec<Telemetry>) {
        if new.labels.is_some() {
            return all.push(new);
        }
        let hash = |telemetry: &Telemetry| self.hasher.hash_one((&telemetry.gpu, &telemetry.first_pod));
        let is_like = |telemetry: &Telemetry| {
            telemetry.identity == new.identity && telemetry.first_pod == new.first_pod && telemetry.extras == new.extras
        };
        match self.places.entry(hash(&new), |place| is_like(&all[*place]), |place| hash(&all[*place])) {
            Entry::Occupied(place) => {
                let packed = &mut all[*place.get()].packed;
                // Doubling would waste too much, and an exact fit would copy a long series once for each of its pieces.
                if packed.spare_capacity_mut().len() < new.packed.len() {
                    packed.reserve_exact(new.packed.len().max(packed.len() / 8));
                }
                packed.extend(new.packed);
            }
            Entry::Vacant(place) => {
                place.insert(all.len());
                all.push(new);
            }
        }
    }
}

//! What a GPU exporter says: the signals of one device, and the labels that may name its node and its holder.

mod origin;
mod packed;
mod scale;
mod trace;

use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use model::{Labels, Millis, Name, Span};
use platform::Field;

pub(crate) use self::origin::{Origin, Target, is_exporter_name, pod_labels, pods_named, surest, surest_holder_labels};
pub(crate) use self::packed::Packed;
pub(crate) use self::scale::{is_in_doubt, settle_scales};
pub(crate) use self::trace::Trace;
use crate::pools::Pools;
use crate::state::Path;

/// The series of a GPU exporter that differ only in their metric or their time.
#[derive(Debug)]
pub(crate) struct Telemetry {
    pub origin: Arc<Origin>,
    /// The likeliest holder.
    pub first_pod: Option<Path>,
    /// The labels that are not the exporter's own.
    pub extras: Arc<Labels>,
    /// The labels of its one series, if that is to be stored.
    pub labels: Option<Box<Labels>>,
    packed: Vec<u8>,
}

/// Finds the telemetry that a series belongs to.
#[derive(Debug, Default)]
pub(crate) struct Bundler {
    hasher: RandomState,
    places: HashTable<usize>,
}

impl Deref for Telemetry {
    type Target = Origin;
    fn deref(&self) -> &Origin {
        &self.origin
    }
}

impl Telemetry {
    pub fn reads(metric: &str) -> bool {
        Field::named(metric).is_some()
    }

    /// That of one series.
    pub fn of(labels: &Labels, trace: impl FnOnce(&'static Field) -> Trace, pools: &Pools) -> Option<Self> {
        let (origin, field, first_pod) = Origin::of(labels)?;
        let shared =
            |path: Path| Path { namespace: pools.names.shared(path.namespace), name: pools.names.shared(path.name) };
        Some(Self {
            origin: pools.origins.shared(origin),
            first_pod: first_pod.map(shared),
            extras: pools.labels.shared(origin::extras(labels)),
            labels: None,
            packed: packed::pack([trace(field)]),
        })
    }

    /// The pods that it names, the likeliest holder first. The exporter may be among them.
    pub fn pods(&self) -> impl DoubleEndedIterator<Item = &Path> {
        self.first_pod.iter().chain(&self.later_pods)
    }

    /// The name of its machine, unless only its exporter's pod or address stands for that.
    pub fn machine_name(&self) -> Option<&Name> {
        self.target.hosts.iter().find(|host| !is_exporter_name(host) && self.pods().all(|pod| pod.name != **host))
    }

    /// Its series.
    pub fn traces(&self) -> impl Iterator<Item = Packed<'_>> {
        packed::all_in(&self.packed)
    }

    /// Those of its series that are folded, and have samples.
    pub fn measuring(&self) -> impl Iterator<Item = Packed<'_>> {
        self.traces().filter(|trace| trace.stretches().next().is_some())
    }

    /// When it has samples, in no order.
    pub fn measured(&self) -> impl Iterator<Item = Span> + '_ {
        self.traces().flat_map(Packed::stretches)
    }

    /// For each of its series, the time from the first sample to the end of the last.
    pub fn extents(&self) -> impl Iterator<Item = Span> + '_ {
        self.traces().filter_map(|packed| packed.stretches().reduce(Span::hull))
    }

    /// From its first sample to the end of its last; empty if it has none.
    pub fn extent(&self) -> Span {
        self.measured().reduce(Span::hull).unwrap_or_default()
    }

    /// Folds the samples that waited for a scrape interval.
    pub fn settle(&mut self, interval: Millis) {
        if self.traces().any(|trace| trace.is_waiting) {
            self.change(|_, trace| trace.settle(interval));
        }
    }

    /// `change` gets each series with its number.
    fn change(&mut self, change: impl Fn(usize, &mut Trace)) {
        let mut traces: Vec<Trace> = self.traces().map(Packed::unpacked).collect();
        traces.iter_mut().enumerate().for_each(|(number, trace)| change(number, trace));
        self.packed = packed::pack(traces);
    }
}

impl Bundler {
    /// Adds `new` to `all`, to which nothing else adds.
    pub fn add(&mut self, new: Telemetry, all: &mut Vec<Telemetry>) {
        if new.labels.is_some() {
            return all.push(new);
        }
        let hash = |telemetry: &Telemetry| self.hasher.hash_one((&telemetry.gpu, &telemetry.first_pod));
        let is_like = |telemetry: &Telemetry| {
            telemetry.origin == new.origin && telemetry.first_pod == new.first_pod && telemetry.extras == new.extras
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

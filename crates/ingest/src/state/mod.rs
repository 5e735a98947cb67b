//! What kube-state-metrics and the API say: objects, facts about them, and when each fact held.

mod fact;
mod metrics;
mod object;
mod object_key;
mod owner;
mod values;

use std::collections::BTreeMap;

use model::{Labels, Meta, Millis, Name, Span, Spans, Sweep, Timeline};

pub(crate) use self::fact::{Binding, ClaimedDevice, Fact, Identity, QueueSeries, Request, SlurmJob};
pub(crate) use self::metrics::{KindLabel, METRICS, Observation, Topic, is_container_memory, is_read_annotation};
pub(crate) use self::object::{Entry, Object};
pub(crate) use self::object_key::{Kind, ObjectKey};
pub(crate) use self::owner::{Owner, SAFE_LETTERS, SCHEDULED_MINUTES, is_random};
pub(crate) use self::values::Values;
use crate::SeriesNames;

/// The facts of one cluster.
#[derive(Debug, Default)]
pub(crate) struct State(BTreeMap<Kind, BTreeMap<ObjectKey, Object>>);

impl State {
    pub fn add(&mut self, Observation { kind, object_key, uid, fact, values, .. }: Observation) {
        self.object_mut(kind, object_key).add(uid, Entry { fact, values });
    }

    pub fn insert(&mut self, kind: Kind, object_key: &ObjectKey, uid: Option<&Name>, fact: Fact, values: Values) {
        self.object_mut(kind, object_key.clone()).add(uid.cloned(), Entry { fact: fact.into(), values });
    }

    pub fn absorb(&mut self, other: State) {
        if self.0.is_empty() {
            return *self = other;
        }
        for (kind, objects) in other.0 {
            objects.into_iter().for_each(|(object_key, object)| self.object_mut(kind, object_key).absorb(object));
        }
    }

    /// Lets the last sample of each series that could not tell its own scrape interval stand for `interval`.
    pub fn apply_default_interval(&mut self, interval: Millis) {
        self.entries_mut().flatten().for_each(|entry| entry.values.apply_default_interval(interval));
    }

    /// Where the scrape adds a `node` label, an unscheduled pod has only that one, which is not its own.
    pub fn forget_doubtful_bindings(&mut self) {
        let is_sure = |entry: &Entry| entry.fact.binding().is_none_or(|binding| !binding.is_in_doubt);
        self.entries_mut().for_each(|entries| entries.retain(is_sure));
    }

    /// GKE's managed package has pods' phases and nothing that places them, which must not pass for a list of pods.
    pub fn forget_pods_unless_placed(&mut self) {
        let places = |(fact, _): (&Fact, _)| matches!(fact, Fact::Placement { .. } | Fact::Request(_));
        if !self.of_kind(Kind::Pod).any(|(_, pod)| pod.facts().any(places)) {
            self.0.remove(&Kind::Pod);
        }
    }

    /// Renames the resources that `series_names` describes. Those of series were renamed as they were parsed.
    pub fn rename_resources(&mut self, series_names: &SeriesNames) {
        for entry in self.entries_mut().flatten().filter(|_| !series_names.resources.is_empty()) {
            let renamed = |key: &Name| series_names.resource(key);
            let fact = match &*entry.fact {
                Fact::Capacity(key) => renamed(key).map(Fact::Capacity),
                Fact::Allocatable(key) => renamed(key).map(Fact::Allocatable),
                Fact::Request(request) => {
                    renamed(&request.resource).map(|resource| Fact::Request(Request { resource, ..request.clone() }))
                }
                _ => None,
            };
            fact.into_iter().for_each(|fact| entry.fact = fact.into());
        }
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0.contains_key(&kind)
    }

    /// Whether it has no node, pod or owner.
    pub fn is_empty(&self) -> bool {
        self.0.keys().all(|kind| matches!(kind, Kind::Control(_)))
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&ObjectKey, &Object)> {
        self.0.get(&kind).into_iter().flatten()
    }

    pub fn get(&self, kind: Kind, object_key: &ObjectKey) -> Option<&Object> {
        self.0.get(&kind)?.get(object_key)
    }

    pub fn node(&self, name: &Name) -> Option<&Object> {
        self.get(Kind::Node, &ObjectKey::global(name))
    }

    pub fn pod(&self, object_key: &ObjectKey) -> Option<&Object> {
        self.get(Kind::Pod, object_key)
    }

    pub fn owner(&self, kind: &str, object_key: &ObjectKey) -> Option<&Object> {
        self.0
            .iter()
            .find(|(other, _)| matches!(other, Kind::Owner(owner_kind) if *owner_kind == kind))?
            .1
            .get(object_key)
    }

    /// When any object of `kind` was listed.
    pub fn listed(&self, kind: Kind) -> Spans {
        let facts = self.of_kind(kind).flat_map(|(_, object)| object.facts());
        facts.flat_map(|(_, values)| values.spans()).collect::<Spans>().joined_across(crate::is_short_outage)
    }

    fn object_mut(&mut self, kind: Kind, object_key: ObjectKey) -> &mut Object {
        self.0.entry(kind).or_default().entry(object_key).or_default()
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = &mut Vec<Entry>> {
        self.0.values_mut().flat_map(BTreeMap::values_mut).flat_map(Object::entries_mut)
    }
}

/// The labels and annotations among `facts`, within `bounds`. Exporters that allow different labels add up.
pub(crate) fn meta<'a>(facts: impl Iterator<Item = (&'a Fact, &'a Values)>, bounds: Span) -> Meta {
    let (mut labels, mut annotations) = (Vec::new(), Vec::new());
    for (fact, values) in facts {
        let (sightings, set) = match fact {
            Fact::Labels(set) => (&mut labels, set),
            Fact::Annotations(set) => (&mut annotations, set),
            _ => continue,
        };
        sightings.extend(values.seen().within(bounds).map(|span| (span, set)));
    }
    let annotations = label_timeline(annotations, bounds).latest().cloned().unwrap_or_default();
    Meta { labels: label_timeline(labels, bounds), annotations }
}

fn label_timeline(sightings: Vec<(Span, &Labels)>, bounds: Span) -> Timeline<Labels> {
    let pieces = bounds.cut_at(sightings.iter().flat_map(|(span, _)| span.edges()));
    let (mut sweep, mut timeline) = (Sweep::new(sightings), Timeline::default());
    for piece in pieces {
        let newest_first: Vec<&Labels> = sweep.during(piece).copied().collect::<Vec<_>>().into_iter().rev().collect();
        if !newest_first.is_empty() {
            timeline.set(piece.start, newest_first.into_iter().flat_map(Labels::iter).cloned().collect());
        }
    }
    timeline
}

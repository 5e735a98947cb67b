//! When each pod was bound to a node, and how it ended.

use std::collections::BTreeSet;

use model::{Labels, Millis, Name, Outcome, Span, Spans, Time};

use super::containers::Containers;
use crate::is_short_outage;
use crate::state::{ClaimedDevice, Entry, Fact, Kind, Object, ObjectKey, Owner, State, Values};

/// The facts of one pod. They are nearly always all that its UID has.
#[derive(Clone)]
pub(crate) enum Facts<'a> {
    All(&'a [Entry]),
    Chosen(Vec<&'a Entry>),
}

impl<'a> Facts<'a> {
    /// Those of `own` and `others` that held at some time in `during`.
    fn of(of_pod: &'a [Entry], others: impl Iterator<Item = &'a Entry>, during: Span) -> Self {
        let is_then = |entry: &&Entry| entry.values.most(during).is_some();
        let others: Vec<&Entry> = others.filter(is_then).collect();
        if others.is_empty() && of_pod.iter().all(|entry| is_then(&entry)) {
            return Self::All(of_pod);
        }
        Self::Chosen(of_pod.iter().filter(is_then).chain(others).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a Fact, &'a Values)> + Clone {
        let (all, chosen) = match self {
            Self::All(all) => (*all, &[][..]),
            Self::Chosen(chosen) => (&[][..], chosen.as_slice()),
        };
        all.iter().chain(chosen.iter().copied()).map(Entry::parts)
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

/// One pod on one node.
#[derive(Clone)]
pub(crate) struct PodLife<'a> {
    pub object_key: ObjectKey,
    pub node: Name,
    pub bound: Span,
    pub outcome: Outcome,
    /// Whether the end of `bound` is when it finished, and not just when it was last seen.
    pub end_is_known: bool,
    /// When the object existed, finished or not.
    pub existed: Span,
    pub facts: Facts<'a>,
}

/// Every pod that was bound, by name and then by time.
pub(crate) fn lives<'a>(state: &'a State, holes: &Spans, window: Span) -> Vec<PodLife<'a>> {
    let mut lives = Vec::with_capacity(state.of_kind(Kind::Pod).count());
    for (object_key, object) in state.of_kind(Kind::Pod) {
        let first = lives.len();
        for (facts, existed) in instances(object, holes) {
            lives.extend(PodLife::of(object_key, facts, existed, holes, window));
        }
        lives[first..].sort_by_key(|life| life.bound);
    }
    lives
}

/// The pods that had one name, each with its facts. Facts without a UID go to whichever pod existed at the time.
fn instances<'a>(object: &'a Object, holes: &Spans) -> Vec<(Facts<'a>, Span)> {
    let (unnamed, anonymous) = (object.entries_of(None), object.facts_of(None));
    let mut found: Vec<(Facts, Span)> = Vec::new();
    for uid in object.uids() {
        let of_uid = object.entries_of(Some(uid));
        if let Some(existed) = of_uid.iter().flat_map(|entry| entry.values.spans()).reduce(Span::hull) {
            found.push((Facts::of(of_uid, unnamed.iter(), existed), existed));
        }
    }
    let identified: Spans = found.iter().map(|(_, existed)| *existed).collect();
    let finished = anonymous.clone().filter(|(fact, _)| fact.is_phase());
    let finished = finished.flat_map(|(_, values)| values.set()).collect::<Spans>().joined_across(is_short_outage);
    let nodes: BTreeSet<&Name> = anonymous.clone().filter_map(|(fact, _)| fact.node()).collect();
    for node in nodes {
        let on_node = unnamed.iter().filter(move |entry| entry.fact.node().is_none_or(|other| other == node));
        let seen: Spans = on_node
            .clone()
            .filter(|entry| entry.fact.node().is_some())
            .flat_map(|entry| entry.values.spans())
            .collect();
        let seen = seen
            .joined_across(|gap| is_short_outage(gap) || holes.length_within(gap) == gap.length())
            .minus(&identified);
        for span in seen.iter().filter(|span| identified.is_empty() || !is_short_outage(*span)) {
            found.extend(
                span.cut_at(finished.iter().map(|span| span.end))
                    .into_iter()
                    .map(|existed| (Facts::of(&[], on_node.clone(), existed), existed)),
            );
        }
    }
    found
}

impl<'a> PodLife<'a> {
    /// A pod that only telemetry names.
    pub fn unlisted(object_key: ObjectKey, node: Name, bound: Span) -> Self {
        Self {
            object_key,
            node,
            bound,
            outcome: Outcome::Unfinished,
            end_is_known: false,
            existed: bound,
            facts: Facts::All(&[]),
        }
    }

    fn of(object_key: &ObjectKey, facts: Facts<'a>, existed: Span, holes: &Spans, window: Span) -> Option<Self> {
        let placed = facts.iter().filter_map(|(fact, values)| Some((fact.node()?, values)));
        let (node, _) = placed.clone().max_by_key(|(node, values)| (values.seen().length_within(existed), *node))?;
        let seen: Spans = placed
            .filter(|(bound_to, _)| *bound_to == node)
            .flat_map(|(_, values)| values.spans())
            .map(|span| span.intersect(existed))
            .collect();
        let mut life = Self { facts, existed, ..Self::unlisted(object_key.clone(), node.clone(), seen.hull()?) };

        let ends = [(Fact::Succeeded, Outcome::Succeeded), (Fact::Failed, Outcome::Failed)];
        let ending = ends
            .into_iter()
            .filter_map(|(fact, outcome)| Some((life.first_set(&fact)?, outcome)))
            .min_by_key(|(time, _)| *time);
        let hole_before = holes.around(life.bound.start - Millis::MINUTE);
        if let Some((hole, started)) = hole_before.zip(life.time_of(&Fact::Started)) {
            life.bound.start = life.bound.start.min(started.max(hole.start));
        }
        if let Some((seen_finished, outcome)) = ending {
            let last_running =
                seen.within(Span::new(existed.start, seen_finished)).last().map_or(life.bound.start, |span| span.end);
            let unseen = Span::new(last_running, seen_finished);
            let completed = life.time_of(&Fact::Completed).map(|time| time.clamp(unseen.start, unseen.end));
            let end = if is_short_outage(unseen) { Some(seen_finished) } else { completed };
            (life.bound, life.end_is_known) = (Span::new(life.bound.start, end.unwrap_or(last_running)), end.is_some());
            if life.bound.end <= window.end {
                let is_disrupted = life.first_set(&Fact::Disrupted).is_some()
                    || life.first_set(&Fact::Deleted).is_some_and(|time| time <= seen_finished);
                life.outcome = if outcome == Outcome::Failed && is_disrupted { Outcome::Disrupted } else { outcome };
            }
        } else if let Some(completed) = life.first_set(&Fact::Completed).filter(|_| !life.has_phases()) {
            (life.bound, life.end_is_known) = (Span::new(life.bound.start, completed), true);
        }
        Some(life)
    }

    fn values_of(&self, wanted: &Fact) -> impl Iterator<Item = &Values> {
        self.facts.iter().filter(move |(fact, _)| *fact == wanted).map(|(_, values)| values)
    }

    pub fn first_set(&self, fact: &Fact) -> Option<Time> {
        let spans = self.values_of(fact).flat_map(Values::set).map(|span| span.intersect(self.existed));
        spans.filter(|span| !span.is_empty()).map(|span| span.start).min()
    }

    fn time_of(&self, fact: &Fact) -> Option<Time> {
        self.values_of(fact).filter_map(|values| values.time(self.existed)).max()
    }

    pub fn has_phases(&self) -> bool {
        self.facts.iter().any(|(fact, _)| fact.is_phase())
    }

    /// Whether state names its owner, or says that it has none.
    pub fn has_known_owner(&self) -> bool {
        self.facts.iter().any(|(fact, _)| matches!(fact, Fact::Owner(_)) || fact.owner().is_some())
    }

    pub fn owner(&self) -> Option<Owner> {
        let stated = self.facts.iter().filter_map(|(fact, _)| fact.owner()).max().cloned();
        if self.has_known_owner() { stated } else { Owner::implied_by_pod(&self.object_key.name) }
    }

    /// Whether its object was read. Only that gives a selector, if only an empty one.
    pub fn is_from_api(&self) -> bool {
        self.node_selector().is_some()
    }

    pub fn requests_gpus(&self) -> bool {
        self.facts.iter().any(|(fact, values)| fact.is_gpu_request() && values.set().next().is_some())
    }

    /// The GPUs that DRA gave it.
    pub fn devices(&self) -> &'a [ClaimedDevice] {
        let known = self
            .facts
            .iter()
            .find_map(|(fact, _)| if let Fact::Devices(devices) = fact { Some(devices) } else { None });
        known.map_or(&[], Vec::as_slice)
    }

    /// Whether it has DRA claims that may have been given GPUs.
    pub fn has_unknown_claims(&self) -> bool {
        let has = |wanted: fn(&Fact) -> bool| self.facts.iter().any(|(fact, _)| wanted(fact));
        has(|fact| *fact == Fact::Claim) && !has(|fact| matches!(fact, Fact::Devices(_)))
    }

    /// Its node selector, if the API showed the pod.
    pub fn node_selector(&self) -> Option<&'a Labels> {
        self.facts.iter().find_map(|(fact, _)| if let Fact::NodeSelector(labels) = fact { Some(labels) } else { None })
    }

    pub fn is_node_agent(&self) -> bool {
        self.owner().is_some_and(|owner| owner.is_node_agent())
    }

    pub fn containers(&self) -> Containers<'a> {
        Containers::of(self.facts.iter(), self.existed)
    }

    /// The value of its own label `key`.
    pub fn label(&self, key: &str) -> Option<&'a Name> {
        self.facts.iter().find_map(|(fact, _)| if let Fact::Labels(labels) = fact { labels.get(key) } else { None })
    }
}

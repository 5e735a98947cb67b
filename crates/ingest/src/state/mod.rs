//! What kube-state-metrics and the API say: objects, facts about them, and when each fact held.

mod metrics;
mod owner;
mod resource;
mod values;

use std::collections::BTreeMap;

use model::{Labels, Meta, MigProfile, Millis, Name, Span, Spans, Sweep, Taint, Timeline};

pub(crate) use metrics::{METRICS, Observation, Spelling, Topic, is_read_annotation};
pub(crate) use owner::Owner;
pub(crate) use resource::Resource;
pub(crate) use values::Values;

/// The kinds of object that kube-state-metrics describes and that we read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Node,
    Namespace,
    Pod,
    /// An owner of pods, by its Kubernetes kind.
    Owner(&'static str),
}

/// A name within a namespace, which is empty for an object that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path {
    pub namespace: Name,
    pub name: Name,
}

impl Identity {
    /// Whether both are of one machine. None if they have no identifier in common to tell by.
    pub fn agrees_with(&self, other: &Identity) -> Option<bool> {
        [(&self.provider_id, &other.provider_id), (&self.system_uuid, &other.system_uuid)]
            .into_iter()
            .filter_map(|(own, other)| Some(own.as_ref()?.eq_ignore_ascii_case(other.as_ref()?)))
            .reduce(|first, second| first && second)
    }
}

impl Path {
    pub fn of(metadata: &objects::Metadata) -> Self {
        Self { namespace: metadata.namespace.clone(), name: metadata.name.clone() }
    }

    pub fn global(name: &Name) -> Self {
        Self { namespace: Name::default(), name: name.clone() }
    }
}

/// What one series says of its object. Labels that name the scrape are left out, so duplicates fall together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fact {
    Identity(Identity),
    Capacity(Name),
    Allocatable(Name),
    Taint(Taint),
    Created,
    Labels(Labels),
    Annotations(Labels),
    Owner(Option<Owner>),
    Placement {
        node: Option<Binding>,
        ip: Option<Name>,
        creator: Option<Owner>,
    },
    Request(Request),
    /// An init container that keeps running.
    Sidecar(Name),
    /// It has a DRA claim, for devices of any kind.
    Claim,
    /// All the GPUs that its claims were given.
    Devices(Vec<ClaimedDevice>),
    /// Only the API gives it, and for every pod, so it also shows that the pod's annotations are known.
    NodeSelector(Labels),
    Succeeded,
    Failed,
    /// Something other than the pod itself ended it.
    Disrupted,
    Deleted,
    Started,
    Completed,
    /// Of a pod or a node.
    Ready,
    Cordoned,
    /// The reason for which a container waits.
    Waiting(Name),
    /// The reason for which a container last ended.
    Crashed(Name),
    /// How often this container was started again.
    Restarts(Name),
    /// A persistent volume claim that it mounts.
    Volume(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    pub provider_id: Option<Name>,
    pub system_uuid: Option<Name>,
    pub ip: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Request {
    pub container: Name,
    pub is_init: bool,
    pub resource: Name,
    pub node: Option<Binding>,
}

/// A card or a MIG instance that DRA allocated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClaimedDevice {
    /// The same for every pod that shares it.
    pub key: Name,
    /// The UUID of its card.
    pub card: Option<Name>,
    pub profile: Option<MigProfile>,
    /// Into how many equal partitions its card is cut, if it is one of them; else 1.
    pub parts: u32,
}

/// The node that a pod's series names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Binding {
    pub node: Name,
    /// The scrape has pushed the pod's name aside and not this one, so it may be the exporter's own node.
    pub is_in_doubt: bool,
}

impl Fact {
    /// The node that this fact shows a pod to be bound to.
    pub fn node(&self) -> Option<&Name> {
        self.binding().map(|binding| &binding.node)
    }

    fn binding(&self) -> Option<&Binding> {
        match self {
            Self::Placement { node, .. } | Self::Request(Request { node, .. }) => node.as_ref(),
            _ => None,
        }
    }

    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Owner(owner) | Self::Placement { creator: owner, .. } => owner.as_ref(),
            _ => None,
        }
    }

    pub fn is_phase(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    pub fn is_gpu_request(&self) -> bool {
        match self {
            Self::Request(request) => Resource::named(&request.resource).is_some_and(Resource::is_device),
            Self::Devices(devices) => !devices.is_empty(),
            _ => false,
        }
    }

    /// The value of `key`, if this is a set of annotations that has it.
    pub fn annotation(&self, key: &str) -> Option<&Name> {
        if let Self::Annotations(annotations) = self { annotations.get(key) } else { None }
    }
}

/// Every fact seen under one name. Pods that reuse a name are told apart by UID.
#[derive(Debug, Default)]
pub(crate) struct Object(BTreeMap<Option<Name>, BTreeMap<Fact, Values>>);

impl Object {
    pub fn facts(&self) -> impl Iterator<Item = (&Fact, &Values)> + Clone {
        self.0.values().flatten()
    }

    /// The identities that a node of this name had, and when.
    pub fn identities(&self) -> impl Iterator<Item = (&Identity, &Values)> {
        self.facts()
            .filter_map(|(fact, values)| if let Fact::Identity(own) = fact { Some((own, values)) } else { None })
    }

    pub fn uids(&self) -> impl Iterator<Item = &Name> {
        self.0.keys().flatten()
    }

    pub fn facts_of(&self, uid: Option<&Name>) -> impl Iterator<Item = (&Fact, &Values)> + Clone + use<'_> {
        self.0.get(&uid.cloned()).into_iter().flatten()
    }
}

/// The facts of one cluster.
#[derive(Debug, Default)]
pub(crate) struct State(BTreeMap<Kind, BTreeMap<Path, Object>>);

impl State {
    pub fn add(&mut self, seen: Observation) {
        self.values_mut(seen.kind, seen.path, seen.uid, seen.fact).extend(seen.values);
    }

    pub fn insert(&mut self, kind: Kind, path: &Path, uid: Option<&Name>, fact: Fact, values: Values) {
        self.values_mut(kind, path.clone(), uid.cloned(), fact).extend(values);
    }

    pub fn absorb(&mut self, other: State) {
        if self.is_empty() {
            return *self = other;
        }
        for (kind, objects) in other.0 {
            for (path, object) in objects {
                for (uid, facts) in object.0 {
                    for (fact, values) in facts {
                        self.values_mut(kind, path.clone(), uid.clone(), fact).extend(values);
                    }
                }
            }
        }
    }

    /// Lets the last sample of each series that could not tell its own scrape interval stand for `interval`.
    pub fn settle(&mut self, interval: Millis) {
        let objects = self.0.values_mut().flat_map(BTreeMap::values_mut);
        objects
            .flat_map(|object| object.0.values_mut())
            .flat_map(BTreeMap::values_mut)
            .for_each(|values| values.settle(interval));
    }

    /// Where the scrape adds a `node` label, an unscheduled pod has only that one, which is not its own.
    pub fn forget_doubtful_bindings(&mut self) {
        for facts in self.0.values_mut().flat_map(BTreeMap::values_mut).flat_map(|object| object.0.values_mut()) {
            facts.retain(|fact, _| fact.binding().is_none_or(|binding| !binding.is_in_doubt));
        }
    }

    /// GKE's managed package has pods' phases and nothing that places them, which must not pass for a list of pods.
    pub fn forget_pods_unless_placed(&mut self) {
        let places = |(fact, _): (&Fact, _)| matches!(fact, Fact::Placement { .. } | Fact::Request(_));
        if !self.of_kind(Kind::Pod).any(|(_, pod)| pod.facts().any(places)) {
            self.0.remove(&Kind::Pod);
        }
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.0.contains_key(&kind)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&Path, &Object)> {
        self.0.get(&kind).into_iter().flatten()
    }

    pub fn get(&self, kind: Kind, path: &Path) -> Option<&Object> {
        self.0.get(&kind)?.get(path)
    }

    pub fn node(&self, name: &Name) -> Option<&Object> {
        self.get(Kind::Node, &Path::global(name))
    }

    pub fn pod(&self, path: &Path) -> Option<&Object> {
        self.get(Kind::Pod, path)
    }

    pub fn owner(&self, kind: &str, path: &Path) -> Option<&Object> {
        self.0.iter().find(|(own, _)| matches!(own, Kind::Owner(own) if *own == kind))?.1.get(path)
    }

    /// When any object of `kind` was listed.
    pub fn listed(&self, kind: Kind) -> Spans {
        let facts = self.of_kind(kind).flat_map(|(_, object)| object.facts());
        facts.flat_map(|(_, values)| values.spans()).collect::<Spans>().bridged(crate::is_brief)
    }

    fn values_mut(&mut self, kind: Kind, path: Path, uid: Option<Name>, fact: Fact) -> &mut Values {
        self.0.entry(kind).or_default().entry(path).or_default().0.entry(uid).or_default().entry(fact).or_default()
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

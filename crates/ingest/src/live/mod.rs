//! What a cluster's objects add to its metrics.
//!
//! Objects are of the present, and a name is used again, so an object speaks only for the time in which the metrics
//! show that very object. It adds what they lack, and never a node that they don't show. Only where all the data is of
//! one instant do the objects stand for themselves.

mod ancestors;
mod controls;
mod devices;
mod exporters;
mod facts;
mod matching;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;
use std::sync::Arc;

use model::{Labels, Millis, Name, Span, Spans, Time};
use objects::{Metadata, Node, Snapshot};
use platform::Resource;

pub(crate) use self::ancestors::{Ancestors, LONGEST_CHAIN};
pub(crate) use self::controls::controls;
use self::devices::Devices;
pub use self::exporters::Exporter;
use self::facts::FactValues;
pub(crate) use self::matching::overlap;
pub use self::wanted::{WantedOwners, WantedPods};
use crate::assemble::{nodes_of, pod_lives};
use crate::state::{Fact, Kind, Object, ObjectKey, State, Values};
use crate::telemetry::{SeriesIdentity, Telemetry};
use crate::{is_short_outage, read_range};

/// The labels that say how a node's GPUs are divided, which can change while it lives.
const SHARING_LABELS: [&str; 3] = ["nvidia_com_", "cloud_google_com_gke_gpu_", "cloud_google_com_gke_max_shared_"];

pub(crate) struct Filled {
    pub ancestors: Ancestors,
    /// The GPU nodes that existed in the window, and that no metric shows.
    pub unseen_nodes: BTreeSet<Name>,
}

/// The names of the nodes that have GPUs.
pub(crate) fn gpu_nodes(snapshot: &Snapshot) -> Vec<&Name> {
    let devices = Devices::of(snapshot);
    let with_gpus = snapshot.nodes.iter().filter(|node| facts::show_gpus(&facts::of_node(node, &devices)));
    with_gpus.map(|node| &node.metadata.name).collect()
}

/// Adds to `state` what `snapshot` says and the metrics don't.
pub(crate) fn fill(
    state: &mut State,
    telemetry: &mut [Telemetry],
    snapshot: &Snapshot,
    window: Span,
    is_instant: bool,
) -> Filled {
    let (devices, whole) = (Devices::of(snapshot), Spans::from(window));
    let (lists_nodes, lists_pods) = (state.has(Kind::Node), state.has(Kind::Pod));
    let since = |created: Option<Time>, metadata: &Metadata| {
        Spans::from(facts::lived(created.filter(|_| !is_instant), metadata))
    };
    let mut node_times =
        if lists_nodes { BTreeMap::new() } else { locate(telemetry, snapshot, &devices, window, is_instant) };

    let (mut unseen_nodes, mut listed_times) = (BTreeSet::new(), BTreeMap::<Name, Spans>::new());
    for node in &snapshot.nodes {
        let (name, stated) = (&node.metadata.name, facts::of_node(node, &devices));
        let lived = since(node.metadata.creation_timestamp.map(|moment| moment.0), &node.metadata);
        let when = match state.node(name) {
            Some(object) => matching::node(object, node, &lived),
            None if is_instant && !lists_nodes => whole.clone(),
            None => node_times.get(name).map(|measured| measured.intersect(&lived)).unwrap_or_default(),
        };
        // An exporter starts some minutes after its node.
        let is_missed = !when.overlaps(window) && lived.length_within(window) > Millis::STEP * 3;
        let is_listed = state.node(name).is_some_and(|object| matching::seen(object.facts()).overlaps(window));
        unseen_nodes.extend((is_missed && !is_listed && facts::show_gpus(&stated)).then(|| name.clone()));
        let stated = with_sharing_apart(stated, state.node(name), node, &when);
        add(state, Kind::Node, &ObjectKey::global(name), None, stated);
        listed_times.entry(name.clone()).and_modify(|all| *all = all.union(&when)).or_insert(when);
    }

    node_times.extend(listed_times);

    let mut proven = Vec::new();
    for pod in &snapshot.pods {
        let (Some(node), object_key) = (&pod.spec.node_name, ObjectKey::of(&pod.metadata)) else { continue };
        let lived = since(pod.bound_at(), &pod.metadata);
        let (uid, when) = match state.pod(&object_key) {
            Some(object) if lists_pods => matching::pod(object, pod, &lived),
            _ if lists_pods || (pod.is_finished() && (is_instant || pod.finished_at().is_none())) => continue,
            _ if is_instant => (pod.metadata.uid.as_ref(), whole.clone()),
            _ => {
                let listed = || state.node(node).map(|object| matching::seen(object.facts()));
                (
                    pod.metadata.uid.as_ref(),
                    node_times.get(node).cloned().or_else(listed).unwrap_or_default().intersect(&lived),
                )
            }
        };
        if let Some(hull) = when.hull() {
            add(state, Kind::Pod, &object_key, uid, facts::of_pod(pod, &devices, &when));
            proven.push((&pod.metadata, hull.start));
        }
    }
    Filled { ancestors: Ancestors::of(snapshot, &proven, is_instant), unseen_nodes }
}

/// Names in each series the node that the objects show it to be from, and returns when each node has telemetry.
fn locate(
    telemetry: &mut [Telemetry],
    snapshot: &Snapshot,
    devices: &Devices,
    window: Span,
    is_instant: bool,
) -> BTreeMap<Name, Spans> {
    let mut live = State::default();
    let lived = |created: Option<Time>, metadata: &Metadata| {
        Spans::from(facts::lived(created.filter(|_| !is_instant), metadata).intersect(read_range(window)))
    };
    for node in &snapshot.nodes {
        let when = lived(node.metadata.creation_timestamp.map(|moment| moment.0), &node.metadata);
        let stated =
            facts::of_node(node, devices).into_iter().map(|(fact, value)| (fact, Values::constant(&when, value)));
        add(&mut live, Kind::Node, &ObjectKey::global(&node.metadata.name), None, stated.collect());
    }
    for pod in &snapshot.pods {
        let stated = facts::of_pod(pod, devices, &lived(pod.bound_at(), &pod.metadata));
        add(&mut live, Kind::Pod, &ObjectKey::of(&pod.metadata), pod.metadata.uid.as_ref(), stated);
    }
    let pods = pod_lives(&live, &Spans::default(), window);
    let nodes = nodes_of(&telemetry.iter().collect::<Vec<_>>(), &live, &pods);
    let mut measured: BTreeMap<Name, Vec<Span>> = BTreeMap::new();
    let mut located = BTreeMap::new();
    for (series, node) in telemetry.iter_mut().zip(nodes) {
        if let Some(node) = node {
            measured.entry(node.clone()).or_default().extend(series.measured());
            let with_node = located.entry((series.identity.clone(), node)).or_insert_with_key(|(identity, node)| {
                let mut identity = SeriesIdentity::clone(identity);
                identity.target.hosts.insert(0, node.clone());
                Arc::new(identity)
            });
            series.identity = with_node.clone();
        }
    }
    measured.into_iter().map(|(node, spans)| (node, Spans::from_iter(spans).joined_across(is_short_outage))).collect()
}

/// A node's facts during `when`. Today's sharing stands only for the time in which it offered what it offers today.
fn with_sharing_apart(stated: FactValues, object: Option<&Object>, node: &Node, when: &Spans) -> Vec<(Fact, Values)> {
    let is_device = |name: &str| Resource::named(name).is_some_and(Resource::is_accelerator);
    let offered: Vec<_> = (object.into_iter().flat_map(Object::facts))
        .filter_map(|(fact, values)| if let Fact::Capacity(name) = fact { Some((name, values)) } else { None })
        .filter(|(name, _)| is_device(name))
        .collect();
    let now: BTreeMap<_, _> = facts::amounts(&node.status.capacity).collect();
    let otherwise = offered.iter().flat_map(|(name, values)| {
        values.iter().filter(|(_, amount)| *amount > 0.0 && now.get(*name) != Some(amount)).map(|(span, _)| span)
    });
    let as_now = when.minus(&otherwise.collect());
    let mut timed = Vec::new();
    for (fact, value) in stated {
        let Fact::Labels(labels) = fact else {
            timed.push((fact, Values::constant(when, value)));
            continue;
        };
        let is_sharing = |(key, _): &(Name, Name)| SHARING_LABELS.iter().any(|prefix| key.starts_with(prefix));
        for (is_wanted, when) in [(false, when), (true, &as_now)] {
            let part: Labels = labels.iter().filter(|label| is_sharing(label) == is_wanted).cloned().collect();
            timed.push((Fact::Labels(part), Values::constant(when, value)));
        }
    }
    timed
}

/// Adds the facts of one object whose like the metrics lack: the labels of other keys, and the other topics.
fn add(state: &mut State, kind: Kind, object_key: &ObjectKey, uid: Option<&Name>, mut facts: Vec<(Fact, Values)>) {
    facts.retain(|(_, values)| values.spans().next().is_some());
    let when: Spans = facts.iter().flat_map(|(_, values)| values.spans()).collect();
    let object = state.get(kind, object_key);
    let all_facts = object.into_iter().flat_map(|object| object.facts_of(uid).chain(object.facts_of(None)));
    // A namesake's last sample stands for a moment into this one's time.
    let shows = |values: &Values| {
        values
            .spans()
            .any(|span| when.length_within(span) * 2 >= span.length() || when.length_within(span) >= Millis::STEP)
    };
    let shown_facts: Vec<(&Fact, &Values)> = all_facts.filter(|(_, values)| shows(values)).collect();
    let known: Vec<&Fact> = shown_facts.iter().map(|(fact, _)| *fact).collect();
    let has_key = |fact: &Fact, key: &str| {
        known.iter().any(|known| match (fact, known) {
            (Fact::Labels(_), Fact::Labels(keys)) | (Fact::Annotations(_), Fact::Annotations(keys)) => {
                keys.get(key).is_some()
            }
            _ => false,
        })
    };
    let lacking = |fact: Fact| {
        let rest = |labels: &Labels| labels.iter().filter(|(key, _)| !has_key(&fact, key)).cloned().collect();
        match &fact {
            Fact::Labels(labels) => Some(Fact::Labels(rest(labels))),
            Fact::Annotations(labels) => Some(Fact::Annotations(rest(labels))),
            Fact::Succeeded | Fact::Failed => (!known.iter().any(|known| known.is_phase())).then_some(fact),
            Fact::Owner(_) if known.iter().any(|known| known.owner().is_some()) => None,
            _ => (!known.iter().any(|known| discriminant(*known) == discriminant(&fact))).then_some(fact),
        }
    };
    let new = facts.into_iter().filter_map(|(fact, values)| Some((lacking(fact)?, values)));
    let new: Vec<_> = new.chain(labels_carried_over(&shown_facts, &when)).collect();
    new.into_iter().for_each(|(fact, values)| state.insert(kind, object_key, uid, fact, values));
}

/// The metrics' labels, for the parts of `when` in which they give none. Alone they would stand for that time too,
/// and the API's other labels must not put an end to that.
fn labels_carried_over(facts: &[(&Fact, &Values)], when: &Spans) -> Vec<(Fact, Values)> {
    let labels = facts.iter().filter(|(fact, _)| matches!(fact, Fact::Labels(_)));
    let sightings: Vec<(Span, &Fact)> =
        labels.flat_map(|(fact, values)| values.seen().iter().map(|span| (span, *fact)).collect::<Vec<_>>()).collect();
    let mut carried = Vec::new();
    for hole in when.minus(&sightings.iter().map(|(span, _)| *span).collect()).iter() {
        let last = sightings.iter().map(|(span, _)| span.end).filter(|end| *end <= hole.start).max();
        let first = sightings.iter().map(|(span, _)| span.start).min();
        let is_nearest = |span: &Span| last.map_or(Some(span.start) == first, |last| span.end == last);
        let nearest = sightings.iter().filter(|(span, _)| is_nearest(span));
        carried.extend(nearest.map(|(_, fact)| (Fact::clone(fact), Values::constant(&hole.into(), 1.0))));
    }
    carried
}

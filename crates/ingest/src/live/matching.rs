//! Finds when the metrics show the very object that the API does.
//!
//! A UID, a provider ID or a system UUID decides. Where the metrics have none, the name does from the object's
//! creation on, since no other can have borne it since.

use std::collections::BTreeSet;

use model::{Name, Spans};
use objects::{Node, Pod, Snapshot};

use super::facts::{identity, lifetime};
use crate::assemble::NodeNames;
use crate::is_short_outage;
use crate::state::{Fact, Kind, Object, ObjectKey, State, Values};
use crate::telemetry::{Telemetry, is_exporter_name};

/// How many nodes, pods and namespaces of a snapshot some metrics show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Overlap {
    pub by_identity: usize,
    by_name: usize,
}

/// None if the metrics show nothing of `snapshot`.
pub(crate) fn overlap(state: &State, telemetry: &[Telemetry], snapshot: &Snapshot) -> Option<Overlap> {
    let (mut overlap, never, always) = (Overlap::default(), Spans::default(), Spans::from(lifetime(None)));
    let mut count = |when: &dyn Fn(&Spans) -> Spans| match (when(&never).is_empty(), when(&always).is_empty()) {
        (false, _) => overlap.by_identity += 1,
        (true, is_absent) => overlap.by_name += usize::from(!is_absent),
    };
    let mut live = State::default();
    for listed_node in &snapshot.nodes {
        state
            .node(&listed_node.metadata.name)
            .into_iter()
            .for_each(|object| count(&|lived| node(object, listed_node, lived)));
        live.insert(Kind::Node, &ObjectKey::global(&listed_node.metadata.name), None, Fact::Created, Values::default());
    }
    let mut paths = BTreeSet::new();
    for listed_pod in &snapshot.pods {
        state
            .pod(&ObjectKey::of(&listed_pod.metadata))
            .into_iter()
            .for_each(|object| count(&|lived| pod(object, listed_pod, lived).1));
        paths.insert(ObjectKey::of(&listed_pod.metadata));
    }
    // Namespaces outlive nodes and pods, and no two clusters make one in the same second.
    for namespace in &snapshot.namespaces {
        let facts = state.get(Kind::Namespace, &ObjectKey::global(&namespace.name)).into_iter().flat_map(Object::facts);
        let mut times = facts.filter(|(fact, _)| **fact == Fact::Created).flat_map(|(_, values)| values.iter());
        let created = namespace.creation_timestamp.map(|moment| moment.0.0 as f64 / 1000.0);
        overlap.by_identity += usize::from(times.any(|(_, seconds)| Some(seconds) == created));
    }
    if !state.has(Kind::Node) {
        let names = NodeNames::of(&live);
        let is_named = |series: &&Telemetry| {
            // Staging has the pods' names of production, but not its machines or its exporters.
            let is_telling = |pod: &&ObjectKey| series.machine_name().is_none() || is_exporter_name(&pod.name);
            series.target.hosts.iter().any(|host| names.find(host).is_some())
                || series.pods().filter(is_telling).any(|pod| paths.contains(pod))
        };
        overlap.by_name += telemetry.iter().filter(is_named).count();
    }
    (overlap != Overlap::default()).then_some(overlap)
}

/// When `object` is the node `live`, which has existed during `lived`.
pub(super) fn node(object: &Object, live: &Node, lived: &Spans) -> Spans {
    let identity = identity(live);
    let with = |agreement| -> Spans {
        let agreeing = object.identities().filter(|(other, _)| identity.agrees_with(other) == agreement);
        agreeing.flat_map(|(_, values)| values.spans()).collect()
    };
    let by_name = seen(object.facts()).minus(&with(Some(false))).intersect(lived);
    with(Some(true)).union(&by_name).joined_across(is_short_outage)
}

/// When `object` is the pod `live`, and the UID under which its facts are kept.
pub(super) fn pod<'a>(object: &Object, live: &'a Pod, lived: &Spans) -> (Option<&'a Name>, Spans) {
    match live.metadata.uid.as_ref() {
        Some(uid) if object.uids().any(|known_uid| known_uid == uid) => (Some(uid), seen(object.facts_of(Some(uid)))),
        _ if object.uids().next().is_some() => (None, Spans::default()),
        _ => {
            let on_its_node = object.facts().filter(|(fact, _)| fact.node() == live.spec.node_name.as_ref());
            (None, seen(on_its_node).intersect(lived))
        }
    }
}

/// When any of `facts` was in the metrics.
pub(super) fn seen<'a>(facts: impl Iterator<Item = (&'a Fact, &'a Values)>) -> Spans {
    facts.flat_map(|(_, values)| values.spans()).collect::<Spans>().joined_across(is_short_outage)
}

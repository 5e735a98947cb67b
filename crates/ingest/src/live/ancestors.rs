//! The owners and namespaces that exist now. They speak for the pods that they have had, gone ones too.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Labels, Meta, Millis, Name, Span, Time, Timeline};
use objects::{Metadata, Snapshot};

use super::facts::{annotations, labels, lifetime};
use crate::state::{ObjectKey, Owner};

#[derive(Default)]
pub(crate) struct Ancestors(BTreeMap<ObjectKey, Vec<Ancestor>>);

pub(crate) struct Ancestor {
    kind: Name,
    uid: Option<Name>,
    /// From when a pod under its name is its own, and not an earlier namesake's.
    since: Time,
    pub meta: Option<Arc<Meta>>,
    pub owner: Option<Owner>,
    owner_uid: Option<Name>,
}

impl Ancestors {
    /// `proven` has live pods, each with a time at which the metrics show it. Their ancestors existed by then.
    pub(super) fn of(snapshot: &Snapshot, proven: &[(&Metadata, Time)], is_instant: bool) -> Self {
        let mut all = Self::default();
        let none = Metadata::default();
        let owners = snapshot.owners.iter().map(|owner| (owner.kind.clone(), &owner.metadata, &owner.template));
        let namespaces = snapshot.namespaces.iter().map(|namespace| ("Namespace".into(), namespace, &none));
        for (kind, metadata, template) in owners.chain(namespaces) {
            let created = metadata.creation_timestamp.filter(|_| !is_instant).map(|moment| moment.0);
            all.0.entry(ObjectKey::of(metadata)).or_default().push(Ancestor {
                kind,
                uid: metadata.uid.clone(),
                since: lifetime(created).start,
                meta: meta([template, metadata]),
                owner: Owner::of(metadata),
                owner_uid: metadata.owner().and_then(|owner| owner.uid.clone()),
            });
        }
        for (pod, time) in proven {
            all.existed_at(*time, "Namespace", &ObjectKey::global(&pod.namespace), None);
            let (mut owner, mut uid) = (Owner::of(pod), pod.owner().and_then(|owner| owner.uid.clone()));
            for _ in 0..LONGEST_CHAIN {
                let Some(Owner { kind, name, .. }) = owner else { break };
                let object_key = ObjectKey { namespace: pod.namespace.clone(), name };
                let Some(ancestor) = all.existed_at(*time, &kind, &object_key, uid.as_ref()) else { break };
                (owner, uid) = (ancestor.owner.clone(), ancestor.owner_uid.clone());
            }
        }
        all
    }

    fn existed_at(&mut self, time: Time, kind: &str, object_key: &ObjectKey, uid: Option<&Name>) -> Option<&Ancestor> {
        let is_it = |ancestor: &&mut Ancestor| {
            *ancestor.kind == *kind && uid.is_none_or(|uid| ancestor.uid.as_ref() == Some(uid))
        };
        let ancestor = self.0.get_mut(object_key)?.iter_mut().find(is_it)?;
        ancestor.since = ancestor.since.min(time);
        Some(ancestor)
    }

    /// The object of that kind and name, if it is the one that a pod which existed during `pod` had.
    pub fn above(&self, kind: &str, object_key: &ObjectKey, pod: Span) -> Option<&Ancestor> {
        // Clocks differ a little, and a creation time has whole seconds.
        let is_it = |ancestor: &&Ancestor| *ancestor.kind == *kind && ancestor.since <= pod.start + Millis::MINUTE;
        self.0.get(object_key)?.iter().filter(is_it).max_by_key(|ancestor| ancestor.since)
    }
}

/// The labels of its pods' template come first: they are the labels of the pods that are gone.
fn meta(sources: [&Metadata; 2]) -> Option<Arc<Meta>> {
    let merged = |sets: [Labels; 2]| sets.iter().flat_map(Labels::iter).cloned().collect::<Labels>();
    let own_labels = merged(sources.map(|metadata| labels(&metadata.labels)));
    let own_annotations = merged(sources.map(|metadata| annotations(&metadata.annotations)));
    if own_labels.is_empty() && own_annotations.is_empty() {
        return None;
    }
    let mut timeline = Timeline::default();
    timeline.set(Time::default(), own_labels);
    Some(Arc::new(Meta { labels: timeline, annotations: own_annotations }))
}

/// Real chains have up to five links. The limit ends a circle.
pub(crate) const LONGEST_CHAIN: usize = 8;

use std::sync::Arc;

use model::Name;

use super::{Fact, Identity, Values};

/// A fact of one object, and when it held.
#[derive(Debug)]
pub(crate) struct Entry {
    pub fact: Arc<Fact>,
    pub values: Values,
}

/// Every fact seen under one name, in order. Pods that reuse a name are told apart by UID.
#[derive(Debug, Default)]
pub(crate) struct Object(Vec<(Option<Name>, Vec<Entry>)>);

impl Entry {
    pub fn parts(&self) -> (&Fact, &Values) {
        (&self.fact, &self.values)
    }
}

impl Object {
    pub fn facts(&self) -> impl Iterator<Item = (&Fact, &Values)> + Clone {
        self.0.iter().flat_map(|(_, entries)| entries).map(Entry::parts)
    }

    /// The identities that a node of this name had, and when.
    pub fn identities(&self) -> impl Iterator<Item = (&Identity, &Values)> {
        self.facts().filter_map(
            |(fact, values)| if let Fact::Identity(identity) = fact { Some((identity, values)) } else { None },
        )
    }

    pub fn uids(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter_map(|(uid, _)| uid.as_ref())
    }

    pub fn entries_of(&self, uid: Option<&Name>) -> &[Entry] {
        self.0.binary_search_by(|(entry_uid, _)| entry_uid.as_ref().cmp(&uid)).map_or(&[], |place| &self.0[place].1)
    }

    pub fn facts_of(&self, uid: Option<&Name>) -> impl Iterator<Item = (&Fact, &Values)> + Clone + use<'_> {
        self.entries_of(uid).iter().map(Entry::parts)
    }

    pub(super) fn add(&mut self, uid: Option<Name>, new: Entry) {
        let place = self.0.binary_search_by(|(entry_uid, _)| entry_uid.cmp(&uid));
        let place = place.unwrap_or_else(|place| insert(&mut self.0, place, (uid, Vec::new())));
        let entries = &mut self.0[place].1;
        match entries.binary_search_by(|entry| entry.fact.cmp(&new.fact)) {
            Ok(place) => entries[place].values.extend(new.values),
            Err(place) => _ = insert(entries, place, new),
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (uid, entries) in other.0 {
            entries.into_iter().for_each(|entry| self.add(uid.clone(), entry));
        }
    }

    pub(super) fn entries_mut(&mut self) -> impl Iterator<Item = &mut Vec<Entry>> {
        self.0.iter_mut().map(|(_, entries)| entries)
    }
}

/// A vector would keep room to grow, in each of a million pods.
fn insert<T>(items: &mut Vec<T>, place: usize, item: T) -> usize {
    items.reserve_exact(1 + items.len() / 16);
    items.insert(place, item);
    place
}

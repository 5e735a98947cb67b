//! One copy of each thing. A pod's name comes with each of its series, and a fleet may have had a million pods.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};

/// Every core folds series at once.
const SHARDS: usize = 32;

pub(crate) struct Interner<T: ?Sized> {
    hasher: DefaultHashBuilder,
    shards: [Mutex<HashTable<Arc<T>>>; SHARDS],
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { hasher: DefaultHashBuilder::default(), shards: Default::default() }
    }
}

impl<T: Eq + Hash + ?Sized> Interner<T> {
    /// The first thing like `new` that it was given.
    pub fn intern(&self, new: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        let new_hash = self.hasher.hash_one(new.borrow());
        // The hash table uses the lowest and the highest bits, so the shard is chosen by the middle ones.
        let mut shard = self.shards[(new_hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        let entry = shard.entry(new_hash, |old| **old == *new.borrow(), |old| self.hasher.hash_one(old));
        entry.or_insert_with(|| new.into()).get().clone()
    }
}

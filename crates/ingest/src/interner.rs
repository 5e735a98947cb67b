//! One copy of each thing. A pod's name comes with each of its series, and a fleet may have had a million pods.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;

/// Every core folds series at once.
const SHARDS: usize = 32;

pub(crate) struct Interner<T: ?Sized> {
    hasher: RandomState,
    shards: [Mutex<HashTable<Arc<T>>>; SHARDS],
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), shards: Default::default() }
    }
}

impl<T: Eq + Hash + ?Sized> Interner<T> {
    /// The first thing like `new` that it was given.
    pub fn intern(&self, new: impl Into<Arc<T>>) -> Arc<T> {
        let (new, hash) = (new.into(), |item: &Arc<T>| self.hasher.hash_one(item));
        let new_hash = hash(&new);
        // The hash table uses the lowest and the highest bits, so the shard is chosen by the middle ones.
        let mut shard = self.shards[(new_hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        shard.entry(new_hash, |old| *old == new, hash).or_insert_with(|| new.clone()).get().clone()
    }
}

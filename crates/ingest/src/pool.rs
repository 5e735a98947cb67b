//! One copy of each thing. A pod's name comes with each of its series, and a fleet may have had a million pods.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashTable;

/// Every core folds series at once.
const SHELVES: usize = 32;

pub(crate) struct Pool<T: ?Sized> {
    hasher: RandomState,
    shelves: [Mutex<HashTable<Arc<T>>>; SHELVES],
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { hasher: RandomState::new(), shelves: Default::default() }
    }
}

impl<T: Eq + Hash + ?Sized> Pool<T> {
    /// The first thing like `new` that it was given.
    pub fn shared(&self, new: impl Into<Arc<T>>) -> Arc<T> {
        let (new, hash) = (new.into(), |item: &Arc<T>| self.hasher.hash_one(item));
        let new_hash = hash(&new);
        // A table goes by the lowest bits and the highest.
        let mut shelf =
            self.shelves[(new_hash >> 32) as usize % SHELVES].lock().unwrap_or_else(PoisonError::into_inner);
        shelf.entry(new_hash, |old| *old == new, hash).or_insert_with(|| new.clone()).get().clone()
    }
}

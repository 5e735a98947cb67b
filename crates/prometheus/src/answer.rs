//! What a request for series gives, by any protocol.

use series::Series;

/// Makes of a series what is kept of it. It is called on many threads.
pub(crate) type Fold<'a, T> = &'a (dyn Fn(&Series) -> Option<T> + Sync);

pub(crate) struct Answer<T> {
    pub folded: Vec<T>,
    /// How many it had, if the next request is sized by that.
    pub samples: i64,
    /// The backend's word that series may be missing.
    pub warning: Option<String>,
}

use schemars::JsonSchema;
use serde::Serialize;

use super::Header;

/// What one round of `collect` added to the store.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Collection {
    /// The common fields. `complete` is false if anything could not be read or written.
    #[serde(flatten)]
    pub header: Header,
    /// Each cluster that was written to.
    pub clusters: Vec<Collected>,
    /// The hours of the window that were stored already, summed over the sources.
    pub skipped_hours: f64,
    /// Those for which the sources have nothing, likewise.
    pub empty_hours: f64,
}

impl Collection {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.collect/v1";
}

/// What was added for one cluster.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Collected {
    /// Its name.
    pub cluster: String,
    /// The hours that are new.
    pub hours: f64,
    /// The days' files that were written.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
}

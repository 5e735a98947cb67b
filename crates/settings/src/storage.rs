use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Amount, Pattern, Positive};

/// `[storage]`: the price of a GiB.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Storage {
    /// Of downloading it.
    pub download_gib: Option<Amount>,
    /// Of keeping it on a disk for a month; 0.08 US dollars by default.
    pub(crate) volume_gib_month: Option<Amount>,
    /// In a bucket; 0.023 US dollars by default.
    pub(crate) bucket_gib_month: Option<Amount>,
    /// In a cold class of a bucket; 0.004 US dollars by default.
    pub(crate) archive_gib_month: Option<Amount>,
}

/// Where bytes are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// A disk.
    Volume,
    /// A bucket's usual class.
    Bucket,
    /// A bucket's cold classes.
    Archive,
}

/// `[checkpoints]`: which to keep.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How many of a run's latest complete checkpoints are kept.
    pub keep_last: std::num::NonZeroUsize,
    /// After how many days without a write a run is no longer live.
    pub abandoned_days: Positive,
    /// The checkpoints that are the best of their run.
    pub best: Vec<Pattern>,
    /// Those that are in use.
    pub promoted: Vec<Pattern>,
    /// Those that were evaluated.
    pub evaluated: Vec<Pattern>,
    /// The runs that are given up, once they are no longer live.
    pub abandoned: Vec<Pattern>,
    /// Lightning's runs that monitor no metric, and so have no best checkpoint.
    pub without_best: Vec<Pattern>,
}

impl Default for Retention {
    fn default() -> Self {
        let (best, promoted, evaluated, abandoned, without_best) = Default::default();
        let keep_last = std::num::NonZeroUsize::MIN.saturating_add(2);
        Self { keep_last, abandoned_days: Positive(30.0), best, promoted, evaluated, abandoned, without_best }
    }
}

use schemars::JsonSchema;
use serde::Serialize;

use super::{File, Header};

/// The training checkpoints on a disk or in a bucket, and which of them can go.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Checkpoints {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The path or URL that was listed.
    pub root: String,
    /// How many files or objects it has.
    pub files: u64,
    /// The size of those that are in no checkpoint. They are in no other figure, and in no list.
    pub other_bytes: u64,
    /// How many of each run's latest checkpoints are kept.
    pub keep_last: usize,
    /// All runs together.
    pub total: Storage,
    /// The runs, the largest first.
    pub runs: Vec<Run>,
    /// The files of `--write`, if they were asked for.
    #[serde(skip)]
    pub lists: Vec<File>,
}

impl Checkpoints {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.checkpoints/v1";
}

/// The size and cost of some checkpoints.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Storage {
    /// All of them.
    #[serde(flatten)]
    pub all: Portion,
    /// The size of those that were written in the last month, and are still there.
    pub growth_bytes: u64,
    /// What archiving and deleting would save in a month. Null with no price.
    pub monthly_saving: Option<f64>,
    /// Those to keep.
    pub keep: Portion,
    /// Those to archive.
    pub archive: Portion,
    /// Those to delete.
    pub delete: Portion,
}

/// Some checkpoints.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Portion {
    /// How many.
    pub count: u64,
    /// Their size.
    pub bytes: u64,
    /// What they cost in a month where they are. Null with no price.
    pub monthly_cost: Option<f64>,
}

/// A folder of checkpoints.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Run {
    /// Its path below the root.
    pub path: String,
    /// `hugging-face`, `lightning`, `deepspeed` or `pytorch-distributed`.
    pub layout: &'static str,
    /// `live`, `finished`, `abandoned`, or `dormant` if it is silent and nothing says why.
    pub state: &'static str,
    /// When its newest checkpoint was written, in RFC 3339.
    pub last_written: String,
    /// Its size and cost.
    #[serde(flatten)]
    pub storage: Storage,
    /// Each checkpoint. Only with `--all`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoints: Option<Vec<Checkpoint>>,
}

/// One checkpoint.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Checkpoint {
    /// Its name. That of a folder ends in a slash.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// When it was written, in RFC 3339.
    pub written: String,
    /// `keep`, `archive` or `delete`.
    pub verdict: &'static str,
    /// Why.
    pub reason: &'static str,
}

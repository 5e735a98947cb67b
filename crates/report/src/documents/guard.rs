use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Header, Subject};

/// What one round of `guard` did or would do.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Guarding {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// False in a dry run, which writes nothing.
    pub applied: bool,
    /// Why the round was stopped, if it was.
    pub halted: Option<String>,
    /// Each workload that wastes its GPUs now.
    pub workloads: Vec<Guarded>,
    /// The last pause of each workload that still exists, the latest first.
    pub record: Vec<PauseRecord>,
}

impl Guarding {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.guard/v1";
}

/// The verdict on one workload.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Guarded {
    /// The workload. Under a CronJob it is the Job.
    pub subject: Subject,
    /// `stalled-training`, `idle-gpu` or `stuck-pod`.
    pub rule: &'static str,
    /// What was seen.
    pub evidence: String,
    /// Since when, in RFC 3339.
    pub since: String,
    /// `hold`, `warn`, `wait` or `pause`.
    pub step: &'static str,
    /// Why it is held, such as `not-opted-in` or `busy`.
    pub hold: Option<&'static str>,
    /// The step in words.
    pub outlook: String,
    /// Its kind of pause: `suspend`, `scale-to-zero` or `stop`.
    pub action: Option<&'static str>,
    /// The earliest time of that, in RFC 3339. Null if none is coming.
    pub pause_at: Option<String>,
    /// Whether this round wrote its step.
    pub written: bool,
    /// What failed.
    pub error: Option<String>,
    /// What a pause releases in an hour. The bill falls only if nodes then go.
    pub hourly: Amount,
}

/// One pause.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PauseRecord {
    /// The workload's kind.
    pub kind: &'static str,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The rule.
    pub rule: String,
    /// When, in RFC 3339.
    pub paused_at: String,
    /// When it was undone, or was seen to be.
    pub resumed_at: Option<String>,
    /// Whether it still stands.
    pub is_paused: bool,
    /// The GPUs that the workload held.
    pub gpus: f64,
    /// Those, times the hours of the pause. Null if it was undone by hand, at a time that is not known.
    pub released_gpu_hours: Option<f64>,
}

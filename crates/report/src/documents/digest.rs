use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Finding, Header, Subject};

/// What each team is told of a window.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Digest {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The most expensive first.
    pub teams: Vec<TeamDigest>,
}

impl Digest {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.digest/v1";
}

/// One team's part.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TeamDigest {
    /// The team.
    pub team: String,
    /// What its pods held.
    #[serde(flatten)]
    pub amount: Amount,
    /// Its cost in the window before. Null unless both are known equally well.
    pub cost_before: Option<f64>,
    /// Utilized time over held time that was measured.
    pub utilization: Option<f64>,
    /// The finding about its workloads with the most at stake, of those that are not intended.
    pub largest_finding: Option<Finding>,
    /// Its finding of `spend-jump` in the window, judged from the two weeks before it too.
    pub jump: Option<Finding>,
    /// Its workloads whose GPUs were all idle from midnight to six, the most expensive first.
    pub overnight: Vec<Overnight>,
}

/// A workload that was left on.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Overnight {
    /// The workload.
    pub subject: Subject,
    /// How many nights.
    pub nights: usize,
    /// The GPUs that it held while it was idle, on average.
    pub gpus: f64,
    /// All its long idle stretches, by night or day.
    pub idle: Amount,
}

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, Header, Subject, Window};

/// What changed from one window to another, and whether the predicted savings arrived.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// The common fields. The window is the later one.
    #[serde(flatten)]
    pub header: Header,
    /// The window that it is compared with.
    pub against: Window,
    /// The whole bill.
    pub total: Movement,
    /// Each team, the largest change first.
    pub teams: Vec<TeamMovement>,
    /// Each KPI.
    pub kpis: IndexMap<String, BeforeAndAfter>,
    /// The findings that only the later window has.
    pub new_findings: Vec<FindingInBrief>,
    /// The findings that only the earlier one has.
    pub gone_findings: Vec<FindingInBrief>,
    /// Each step of the earlier plan.
    pub savings: Vec<Saving>,
    /// Each model that was served in either.
    pub models: Vec<ModelMovement>,
}

impl Comparison {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.compare/v1";
}

/// A change in cost, and its causes, which add up to it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Movement {
    /// In the earlier window.
    pub before: Amount,
    /// In the later one.
    pub after: Amount,
    /// The later cost less the earlier.
    pub change: f64,
    /// From more or fewer GPU-hours, at the earlier mean rate.
    pub hours: f64,
    /// From other rates for the same GPU model and capacity type.
    pub rate: f64,
    /// From hours that moved to more expensive or cheaper models and capacity types, at the earlier rates.
    pub mix: f64,
}

/// The change for one team.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TeamMovement {
    /// The team.
    pub team: String,
    /// Its change.
    #[serde(flatten)]
    pub movement: Movement,
}

/// A figure in both windows. Null where it is not known.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct BeforeAndAfter {
    /// In the earlier window.
    pub before: Option<f64>,
    /// In the later one.
    pub after: Option<f64>,
}

/// A finding.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FindingInBrief {
    /// The same from run to run.
    pub id: String,
    /// The rule that found it.
    pub rule: String,
    /// What it is about.
    pub subject: Subject,
    /// What was found.
    pub summary: String,
    /// What was at stake in its window.
    pub cost: f64,
}

/// A predicted saving, beside what arrived.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Saving {
    /// The step's.
    pub id: String,
    /// The kind of change.
    pub action: String,
    /// Where.
    pub cluster: Option<String>,
    /// The change in a line.
    pub summary: String,
    /// What the earlier plan said.
    pub predicted_monthly_saving: f64,
    /// Its part of the fall in a month of its pools, at the earlier rates. It is at most what was predicted for the
    /// workloads that took the step and still run. Null under a filter on holders, and where its pools are not known or its cluster was not read.
    pub arrived_monthly_saving: Option<f64>,
    /// Whether the later plan still has it, so that it was most likely not made.
    pub still_proposed: bool,
}

/// One served model in both windows.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ModelMovement {
    /// Its name.
    pub model: String,
    /// The cost of a request.
    pub cost_per_request: BeforeAndAfter,
    /// The cost of 1,000 generated tokens.
    pub cost_per_1k_tokens: BeforeAndAfter,
    /// The mean time of a request.
    pub mean_latency_seconds: BeforeAndAfter,
}

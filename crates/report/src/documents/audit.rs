use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::header::Subject;
use super::{Amount, Buckets, Budget, Header, Headline, Reconciliation, Row, ServedModel, UnusedCommitment};

/// What the GPUs cost, who paid, which part was waste and why.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Audit {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The size of the fleet.
    pub fleet: Fleet,
    /// The whole bill, which is the sum of the buckets.
    pub total: Amount,
    /// The sum of `idle`, `failed`, `unallocated` and `empty`.
    pub waste: Amount,
    /// The bill by what it was spent on.
    pub buckets: Buckets,
    /// The KPIs, by name.
    pub kpis: IndexMap<&'static str, Kpi>,
    /// The bill by local hour of the day, for the hours that the window has.
    pub by_hour_of_day: Vec<HourOfDay>,
    /// Who paid most: teams, or namespaces where no pod has a team.
    pub top_payers: Vec<Row>,
    /// The workloads that cost most.
    pub top_workloads: Vec<Row>,
    /// Each served model on each model of GPU that it ran on.
    pub models: Vec<ServedModel>,
    /// The plan's headline. Null for one instant, and under a filter on time.
    pub plan: Option<Headline>,
    /// The waste that the rules found, by subject, the largest first. Findings overlap: never sum their costs.
    pub findings: Vec<Finding>,
    /// With a filter on holders: the other findings about the pools in which those held GPUs. Their costs are the pools'.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pool_findings: Vec<Finding>,
    /// The rules that `findings` are narrowed to. Empty for all.
    pub rules: Vec<&'static str>,
    /// The ledger, reconciled with the bill. Null without one.
    pub bill: Option<Reconciliation>,
    /// The commitments that were not used up. Empty under a filter.
    pub unused_commitments: Vec<UnusedCommitment>,
    /// Each budget, whatever the filter.
    pub budgets: Vec<Budget>,
    /// The total, as finely as `compare` needs it.
    pub breakdown: Vec<Slice>,
}

impl Audit {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.audit/v1";
}

/// What one team paid for one kind of GPU in one pool.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Slice {
    /// The team.
    pub team: String,
    /// The cluster.
    pub cluster: String,
    /// The pool.
    pub pool: String,
    /// The model of the GPUs.
    pub gpu_model: String,
    /// `on-demand`, `spot` or `reserved`.
    pub capacity_type: String,
    /// Its time and cost.
    #[serde(flatten)]
    pub amount: Amount,
    /// The hours of the window for which its cluster has data.
    pub data_hours: f64,
}

/// The size of a fleet.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Fleet {
    /// Clusters with GPU nodes.
    pub clusters: usize,
    /// GPU nodes that existed at some time in the window.
    pub nodes: usize,
    /// GPU-hours over the hours of the window.
    pub mean_gpus: f64,
    /// Whether any of its nodes is reserved, committed or owned.
    pub is_prepaid: bool,
    /// Whether any of its clusters has queues or quotas.
    pub has_queues: bool,
}

/// A KPI and its target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Kpi {
    /// Null if it can't be computed.
    pub value: Option<f64>,
    /// The bound that it should keep to. Null if it should simply fall.
    pub target: Option<f64>,
    /// `above` or `below` the target, or `falling`.
    pub goal: &'static str,
    /// What it takes to compute it, if `value` is null.
    pub needs: Option<&'static str>,
}

impl Kpi {
    /// None unless it has both a value and a target.
    pub(crate) fn is_met(&self) -> Option<bool> {
        self.value
            .zip(self.target)
            .map(|(value, target)| if self.goal == "above" { value > target } else { value < target })
    }
}

/// One hour of the day, over all days.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HourOfDay {
    /// 0 to 23.
    pub hour: u8,
    /// All that was paid for.
    pub total: Amount,
    /// The part that was waste.
    pub waste: Amount,
    /// Utilized time over held time that was measured.
    pub utilization: Option<f64>,
}

/// One case of waste.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// The same from run to run.
    pub id: String,
    /// The rule that found it.
    pub rule: &'static str,
    /// The kind of waste: `compute`, `data-path` or `operations`.
    pub category: &'static str,
    /// What it is about.
    pub subject: Subject,
    /// What was found.
    pub summary: String,
    /// The figures behind it. Each rule has its own.
    pub evidence: IndexMap<&'static str, Value>,
    /// What is at stake in the window.
    #[serde(flatten)]
    pub at_stake: Amount,
    /// For `idle-gpu` and `empty-node`, how long it has lasted as the data ends. Null if it is over.
    pub ongoing_hours: Option<f64>,
    /// The change that would end it.
    pub action: &'static str,
    /// Why the waste is chosen, if it is.
    pub intended: Option<String>,
    /// What its advice might save. Null where the plan prices the change, or nothing can be said.
    pub estimate: Option<Estimate>,
}

/// A saving that no replay can show. It is in no total.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Estimate {
    /// The saving in the window.
    pub saving: f64,
    /// What it assumes.
    pub basis: String,
}

use schemars::JsonSchema;
use serde::Serialize;

use super::{Header, Subject};

/// What some manifests would change, if they were applied.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Estimation {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The cluster that they would be applied to.
    pub cluster: String,
    /// What their owners are charged more in a month.
    pub monthly_charge_change: f64,
    /// What the nodes that come and go add to a month's bill, after commitments.
    pub monthly_bill_change: f64,
    /// False if a workload or a node has no price, and so is in neither figure.
    pub priced: bool,
    /// Those that have GPUs before or after.
    pub workloads: Vec<EstimatedWorkload>,
    /// The nodes that come and go.
    pub nodes: Vec<AddedNodes>,
    /// What limits the estimate.
    pub caveats: Vec<String>,
}

impl Estimation {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.estimate/v1";
}

/// What one manifest would change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EstimatedWorkload {
    /// The workload.
    pub subject: Subject,
    /// Who is charged, if its labels or the settings say.
    pub team: Option<String>,
    /// Whether any of its GPUs change.
    pub changed: bool,
    /// The GPUs that it holds while it runs. For one that autoscales, that is the mean.
    pub gpus_before: f64,
    /// The same afterwards. Null if that is not known.
    pub gpus_after: Option<f64>,
    /// What its owner is charged more in a month. Null if that is not known.
    pub monthly_charge_change: Option<f64>,
    /// Why that is not known.
    pub problem: Option<&'static str>,
    /// The pools that its new pods go to.
    pub pools: Vec<String>,
    /// What was taken for granted.
    pub notes: Vec<String>,
    /// What the plan would advise for it.
    pub advice: Vec<WorkloadAdvice>,
}

/// One piece of advice for a workload.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WorkloadAdvice {
    /// The action of the plan.
    pub action: &'static str,
    /// The ID of the step in today's plan. Null for a workload that has not run yet.
    pub step: Option<String>,
    /// What to do.
    pub summary: String,
}

/// Some like nodes that come or go.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AddedNodes {
    /// Their pool.
    pub pool: String,
    /// Their instance type, or else their GPUs.
    pub instance_type: String,
    /// How many more there are, on average. It is negative for nodes that go.
    pub nodes: f64,
    /// What that adds to a month, before commitments. Null if they have no price.
    pub monthly_cost_change: Option<f64>,
}

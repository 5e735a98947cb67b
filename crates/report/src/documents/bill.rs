use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Amount;

/// The ledger held against a bill, for the whole fleet whatever the filter. All money is amortized, and in the window.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Reconciliation {
    /// `FOCUS`, `CUR`, or both.
    pub formats: Vec<String>,
    /// All rows of the bill.
    pub rows: u64,
    /// Those in the window that are for the time of a node, or of any other machine with GPUs.
    pub gpu_rows: u64,
    /// All that it charges for GPUs: `matched`, `outside_history`, `unmatched` and `unused_commitment`.
    pub billed: f64,
    /// What it charges for time that the history has. With `unbilled_time` and `unbilled`, that is the ledger's total.
    pub matched: f64,
    /// What it charges for the same nodes at other times: as they start, as they stop, or where there is no data.
    pub outside_history: f64,
    /// What it charges for machines with GPUs that are no node.
    pub unmatched: f64,
    /// The GPUs' part of the commitments that were paid and not used.
    pub unused_commitment: f64,
    /// The credits on the nodes, and the corrections that have no row to correct. They are in no other figure.
    #[serde(default)]
    pub credits: f64,
    /// The time of billed nodes that no row covers, at their mean rates.
    pub unbilled_time: f64,
    /// The nodes that are in no row, at their other prices.
    pub unbilled: Amount,
    /// Each machine with GPUs that is no node, the most expensive first.
    pub unmatched_resources: Vec<UnmatchedResource>,
    /// Each node that is in no row.
    pub unbilled_nodes: Vec<UnbilledNode>,
}

/// The rows of a machine with GPUs that is no node.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct UnmatchedResource {
    /// Its ID in the bill.
    pub resource: String,
    /// What its first row says.
    pub description: String,
    /// How many rows it has.
    pub rows: u64,
    /// Their cost.
    pub cost: f64,
}

/// A node that is in no row.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct UnbilledNode {
    /// Its cluster.
    pub cluster: String,
    /// Its name.
    pub node: String,
    /// What its cloud calls it.
    pub provider_id: Option<String>,
    /// Its time, and its cost at its other price.
    #[serde(flatten)]
    pub amount: Amount,
}

/// A commitment that was paid and not used up. It bought no GPU-hour, so it is beside the total and not in it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct UnusedCommitment {
    /// Its ID in the bill, or its number in the settings.
    pub name: String,
    /// What was not used.
    pub cost: f64,
}

/// A team's budget, in the month in which the data ends.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Budget {
    /// The team.
    pub team: String,
    /// The month in which the data ends, such as `2026-11`.
    pub month: String,
    /// What the budget is for: that month, or its quarter, such as `2026-Q4`.
    pub period: String,
    /// The most that the team may spend in the period.
    pub limit: f64,
    /// The same, if the period is a month.
    pub monthly: Option<f64>,
    /// What the team has spent in the period, with its share of unallocated time.
    pub spent: f64,
    /// The team's forecast for the whole period. Null if its GPUs have no price.
    pub forecast: Option<f64>,
}

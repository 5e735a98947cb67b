use schemars::JsonSchema;
use serde::Serialize;

use super::Header;

/// How many nodes of each type to reserve or renew, once the plan is carried out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Commit {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The term.
    pub term_months: u32,
    /// One for each machine type and region, the most expensive first. Spot nodes and owned ones are in none.
    pub options: Vec<CommitOption>,
    /// What is prepaid and has a last day, the earliest first.
    pub expires: Vec<Expiry>,
    /// What limits the advice.
    pub caveats: Vec<String>,
}

impl Commit {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.commit/v1";
}

/// The advice for one machine type in one region. A figure is null if it needs a discount or a price that is not known.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CommitOption {
    /// The machine type and its region.
    pub key: MachineKey,
    /// The fraction off the on-demand price.
    pub discount: Option<f64>,
    /// Where that comes from.
    pub discount_source: Option<String>,
    /// A node pays if it is needed for more than this share of the time.
    pub break_even: Option<f64>,
    /// How many to have reserved in all, after the plan. It includes those that are renewed.
    pub nodes: Option<usize>,
    /// The same, if the plan is not carried out.
    pub nodes_without_plan: Option<usize>,
    /// How many are prepaid as the window ends.
    pub prepaid_nodes: usize,
    /// The share of their time in which `nodes` are in use.
    pub utilization: Option<f64>,
    /// What a node costs for an hour on demand.
    pub on_demand_node_hour: Option<f64>,
    /// What a month of the demand after the plan costs on demand.
    pub monthly_on_demand_cost: Option<f64>,
    /// What `nodes` cost in a month, used or not.
    pub monthly_commitment: Option<f64>,
    /// What they save in a month, against buying all on demand.
    pub monthly_saving: Option<f64>,
    /// The same, if demand falls by a quarter. Below zero for a loss.
    pub monthly_saving_at_three_quarters: Option<f64>,
    /// The same, if demand falls by half.
    pub monthly_saving_at_half: Option<f64>,
    /// The curve of demand after the plan, at each count of nodes after which it falls.
    pub demand: Vec<DemandPoint>,
    /// The same GPU-hours at the lowest on-demand list price of each other provider, the cheapest first.
    pub elsewhere: Vec<Elsewhere>,
}

/// A machine type in a region.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MachineKey {
    /// The instance type, or else the GPUs.
    pub instance_type: String,
    /// The region, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

/// One point of a curve of demand.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct DemandPoint {
    /// A number of nodes.
    pub nodes: usize,
    /// The share of the time in which at least so many were needed.
    pub share: f64,
}

/// The same GPUs at another provider.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Elsewhere {
    /// The provider.
    pub provider: &'static str,
    /// Its instance type, if the price is of one.
    pub instance_type: Option<String>,
    /// The price of one GPU for an hour.
    pub gpu_hour: f64,
    /// What a month of the demand after the plan costs there.
    pub monthly_cost: f64,
    /// The date of the price, if it has one.
    pub as_of: Option<String>,
}

/// Something prepaid that ends.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Expiry {
    /// Its last day.
    pub until: String,
    /// The machine type, or which commitment it is.
    pub name: String,
    /// The number of its nodes. Null for a commitment of spend.
    pub nodes: Option<usize>,
    /// What a month of it costs.
    pub monthly_cost: f64,
}

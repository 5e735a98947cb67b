use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Header};

/// The price of each node, and where it came from.
#[derive(Debug, Serialize, JsonSchema)]
pub struct NodePrices {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The nodes, by cluster and name.
    pub nodes: Vec<NodePrice>,
}

impl NodePrices {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.prices/v1";
}

/// One node's price.
#[derive(Debug, Serialize, JsonSchema)]
pub struct NodePrice {
    /// Its cluster.
    pub cluster: String,
    /// Its name.
    pub node: String,
    /// Its pool.
    pub pool: Option<String>,
    /// Its cloud.
    pub provider: Option<&'static str>,
    /// Its region.
    pub region: Option<String>,
    /// Its instance type.
    pub instance_type: Option<String>,
    /// `on-demand`, `spot` or `reserved`.
    pub capacity_type: &'static str,
    /// The model of its GPUs.
    pub gpu_model: String,
    /// Its physical GPUs.
    pub gpus: u32,
    /// Its price for an hour. Null if none was found.
    pub node_hour: Option<f64>,
    /// The price of one GPU for an hour.
    pub gpu_hour: Option<f64>,
    /// `bill`, `settings`, `instance-type`, `shape`, `median` or `unpriced`.
    pub source: &'static str,
    /// The source in words: which `[[price]]`, or which instance type has the node's shape.
    pub source_detail: String,
    /// Why the price is only an estimate, if it is.
    pub estimate: Option<&'static str>,
    /// The date of the catalog's price, if it rests on one.
    pub as_of: Option<String>,
    /// Whether the node is owned or prepaid.
    pub committed: bool,
    /// Its time and cost in the window.
    #[serde(flatten)]
    pub amount: Amount,
}

/// List prices.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Catalog {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// One for each instance type in each region.
    pub listings: Vec<Listing>,
}

impl Catalog {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.catalog/v1";
}

/// The prices of one instance type in one region.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Listing {
    /// `aws`, `gcp`, `azure` or `lambda`.
    pub provider: &'static str,
    /// The region.
    pub region: String,
    /// The instance type. `n1:vcpu`, `n1:gib` and `n1:MODEL` are the parts of a Google N1 machine.
    pub instance_type: String,
    /// The model of its GPUs, where known.
    pub gpu_model: Option<String>,
    /// Its GPUs; a fraction for a virtual GPU.
    pub gpus: Option<f64>,
    /// Its CPUs.
    pub vcpus: Option<f64>,
    /// Its memory.
    pub memory_gib: Option<f64>,
    /// Its price for an hour on demand.
    pub node_hour: Option<f64>,
    /// Its price for an hour as a spot node.
    pub spot_node_hour: Option<f64>,
    /// Whether the spot price is derived from a typical saving, and was not observed.
    pub spot_is_estimate: bool,
    /// The date of the prices.
    pub as_of: String,
}

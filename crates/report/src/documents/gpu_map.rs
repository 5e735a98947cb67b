use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Buckets, Header, Subject};

/// Every GPU of every node.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Cards")]
pub struct GpuMap {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The nodes that the filter touches, each as a whole, by cluster, pool and name.
    pub nodes: Vec<NodeGpus>,
}

impl GpuMap {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.cards/v1";
}

/// One node.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "NodeCards")]
pub struct NodeGpus {
    /// Its cluster.
    pub cluster: String,
    /// Its pool.
    pub pool: String,
    /// Its name.
    pub name: String,
    /// The model of its GPUs.
    pub gpu_model: String,
    /// Whether it was there as its cluster's data ends.
    pub present: bool,
    /// Its time and cost.
    #[serde(flatten)]
    pub amount: Amount,
    /// What that was spent on.
    pub buckets: Buckets,
    /// Its physical GPUs.
    pub cards: Vec<GpuStatus>,
}

/// One physical GPU.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Card")]
pub struct GpuStatus {
    /// Null if it has no telemetry.
    pub uuid: Option<String>,
    /// Its mean over the time that was measured, whether it was held or not.
    pub utilization: Option<f64>,
    /// The last workload that telemetry places on it, as `NAMESPACE/NAME`.
    pub last_holder: Option<String>,
    /// That workload, if it still held the GPU as the node's data ends.
    pub holder: Option<Subject>,
}

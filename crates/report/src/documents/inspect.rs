use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Finding, Header, Subject, Total};

/// One workload, pod or node on one timeline, and how its cost was reached.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Inspection {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// What it is about.
    pub subject: Subject,
    /// The teams that paid.
    pub teams: Vec<String>,
    /// The models that it served.
    pub models: Vec<String>,
    /// What it cost.
    pub total: Total,
    /// The parts of that, by machine and price.
    pub charges: Vec<Charge>,
    /// From when it came until it went, in up to about 300 periods.
    pub timeline: Vec<Point>,
    /// What befell it and its nodes, in order.
    pub events: Vec<Event>,
    /// The findings about it, and about its nodes' faults.
    pub findings: Vec<Finding>,
}

impl Inspection {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.inspect/v1";
}

/// Time on like machines at one price: `hours` times `share` times `gpu_hour` is its cost.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Charge {
    /// The model of the GPUs.
    pub gpu_model: String,
    /// The machine, where known.
    pub instance_type: Option<String>,
    /// `on-demand`, `spot` or `reserved`.
    pub capacity_type: &'static str,
    /// How many such nodes there were.
    pub nodes: usize,
    /// The hours of its pods there, or of the nodes, summed.
    pub hours: f64,
    /// The GPUs that each paid for, on average.
    pub share: f64,
    /// The price of a GPU for an hour. Null if there is none.
    pub gpu_hour: Option<f64>,
    /// `settings`, `instance-type`, `shape`, `median` or `unpriced`.
    pub source: &'static str,
    /// The same in words.
    pub source_detail: String,
    /// Why the price is only an estimate, if it is.
    pub estimate: Option<&'static str>,
    /// The share of the held time that has telemetry. Null if nothing was held.
    pub measured: Option<f64>,
    /// Its time and cost.
    #[serde(flatten)]
    pub amount: Amount,
}

/// One period. What was not measured is null.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Point {
    /// Its first moment, in RFC 3339.
    pub from: String,
    /// The first moment after it.
    pub to: String,
    /// The GPUs that were held, on average.
    pub requested_gpus: f64,
    /// Of a node: the GPUs that no pod held, on average.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unallocated_gpus: Option<f64>,
    /// The GPUs' worth that was utilized.
    pub used_gpus: Option<f64>,
    /// The most memory in use on one GPU.
    pub memory_gib: Option<f64>,
    /// The highest temperature.
    pub celsius: Option<f64>,
    /// The containers that were started again.
    pub restarts: usize,
    /// The requests in batches, on average.
    pub running_requests: Option<f64>,
    /// The requests in queues, on average.
    pub queued_requests: Option<f64>,
    /// The mean time of a request.
    pub latency_seconds: Option<f64>,
    /// The training loss. Where it was no number it is null, and there is an event.
    pub loss: Option<f64>,
    /// What training pods downloaded and read.
    pub read_mib_per_second: Option<f64>,
    /// Its start, in the user's time zone.
    #[serde(skip)]
    pub title: String,
}

/// Something that happened at a moment, or lasted a while.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Event {
    /// When it began, in RFC 3339.
    pub from: String,
    /// When it ended. Null for a moment.
    pub to: Option<String>,
    /// `pod-started`, `pod-succeeded`, `pod-failed`, `pod-disrupted`, `pod-gone`, `waiting`, `restarted`,
    /// `loss-not-a-number`, `xid`, `node-added`, `node-removed`, `node-not-ready`, `node-cordoned`, `gpus-not-offered`
    /// or `finding`.
    pub kind: &'static str,
    /// The pod or node, or a finding's subject.
    pub place: String,
    /// A reason, a code or a rule.
    pub detail: String,
    /// Its time in words, in the user's time zone.
    #[serde(skip)]
    pub title: String,
    /// The numbers of the first and the last period that it touches.
    #[serde(skip)]
    pub periods: (usize, usize),
}

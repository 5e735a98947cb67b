use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Amount;

/// Work, and what one unit of it cost. A count is null where it was not reported, and a cost also where the count is
/// zero or has no price. Time in which nothing was counted is in no unit cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Units {
    /// The requests that succeeded.
    pub requests: Option<f64>,
    /// The cost of one.
    pub cost_per_request: Option<f64>,
    /// The tokens that servers generated.
    pub output_tokens: Option<f64>,
    /// The cost of 1,000.
    pub cost_per_1k_tokens: Option<f64>,
    /// Those of them that met the latency target of the settings.
    pub tokens_within_target: Option<f64>,
    /// The whole cost, over the thousands of those.
    pub cost_per_1k_tokens_within_target: Option<f64>,
    /// The mean time of a request.
    pub mean_latency_seconds: Option<f64>,
    /// Training runs. One that lies in several rows is shared among them by its time.
    pub runs: Option<f64>,
    /// Those of them that began before the window or outlast it, and so cost more than it shows.
    pub partial_runs: Option<f64>,
    /// The cost of one, within the window.
    pub cost_per_run: Option<f64>,
    /// Training steps.
    pub steps: Option<f64>,
    /// The cost of one.
    pub cost_per_step: Option<f64>,
    /// The tokens that were trained on.
    pub training_tokens: Option<f64>,
    /// The cost of 1,000.
    pub cost_per_1k_training_tokens: Option<f64>,
}

/// One model on one model of GPU.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ServedModel {
    /// Its name. Those of several models in one server are joined by `+`.
    pub model: String,
    /// Null for servers that match no pod with a GPU.
    pub gpu_model: Option<String>,
    /// What its servers paid. Null likewise.
    pub paid: Option<Amount>,
    /// What they did.
    pub units: Units,
}

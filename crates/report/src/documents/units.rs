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
    /// The tokens of prompts, with those that were found in the cache.
    pub input_tokens: Option<f64>,
    /// Those of them that were found in the cache.
    pub cached_tokens: Option<f64>,
    /// The cost of the time that was spent on prompts, for a million of their tokens.
    pub cost_per_1m_input_tokens: Option<f64>,
    /// The same cost for a million of the tokens that were not in the cache. A cached token takes next to no time.
    pub cost_per_1m_uncached_tokens: Option<f64>,
    /// The cost of the time that was spent on generation, for a million of its tokens. Input and output give the whole.
    pub cost_per_1m_output_tokens: Option<f64>,
    /// What the GPUs drew for a million generated tokens, with their prompts.
    pub kwh_per_1m_output_tokens: Option<f64>,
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
    /// The share of the runs' GPU time that went into steps that they kept.
    pub goodput: Option<f64>,
    /// The cost of the time before a run's first step, and before the first after each restart.
    pub startup_cost: Option<f64>,
    /// The cost of the steps that a return to a checkpoint undid.
    pub repeated_cost: Option<f64>,
    /// The cost of any other time without a step.
    pub stalled_cost: Option<f64>,
    /// How often the runs restarted.
    pub interruptions: Option<f64>,
    /// The time between checkpoints that would lose least, at that rate of restarts. Null without a restart.
    pub best_checkpoint_minutes: Option<f64>,
}

/// The same tokens at the prices of an API.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ApiComparison {
    /// What the API would have charged.
    pub api_cost: f64,
    /// What the servers cost, while their tokens were counted.
    pub own_cost: f64,
    /// The multiple of this traffic from which the same servers cost less than the API, if they can carry it.
    pub break_even_traffic: f64,
    /// The same as generated tokens in the window.
    pub break_even_output_tokens: f64,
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
    /// Only where the settings have an API's prices for the model, and both kinds of token are counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<ApiComparison>,
}

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Amount, Pattern, Positive};

/// `[serving]`
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Serving {
    /// The latency that a request should stay within.
    pub latency_seconds: Option<Positive>,
    /// What that is the time to: `request` or `first-token`.
    pub latency_of: LatencyOf,
}

/// What a latency is the time to.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LatencyOf {
    /// The end of the answer.
    #[default]
    Request,
    /// Its first token.
    FirstToken,
}

/// `[[model]]`: what the name of a served model does not tell.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The name that its server reports.
    pub name: Pattern,
    /// Its `config.json`, which gives the figures that are not stated here. The path starts at the settings' folder.
    pub config: Option<PathBuf>,
    /// Its parameters, in billions.
    pub parameters_billion: Option<Positive>,
    /// Those of them that one token uses, in a mixture of experts.
    pub active_parameters_billion: Option<Positive>,
    /// The bits of each weight.
    pub bits: Option<Positive>,
    /// The KV cache that one token takes.
    pub kv_kib_per_token: Option<Positive>,
    /// The longest request that its server takes.
    pub context_tokens: Option<Positive>,
    /// What an API charges for the same model.
    pub api: Option<ApiPrices>,
}

/// The price of a million tokens at an API.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiPrices {
    /// Of prompts.
    pub input: Amount,
    /// Of prompts that are found in the cache. Without it they cost as much as other input.
    pub cached: Option<Amount>,
    /// Of answers.
    pub output: Amount,
}

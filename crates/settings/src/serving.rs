use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Pattern, Positive};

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
    /// Its parameters, in billions.
    pub parameters_billion: Option<Positive>,
    /// The bits of each weight.
    pub bits: Option<Positive>,
    /// The KV cache that one token takes.
    pub kv_kib_per_token: Option<Positive>,
    /// The longest request that its server takes.
    pub context_tokens: Option<Positive>,
}

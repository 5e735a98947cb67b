use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// `[digest]`: where each team's message goes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Digest {
    /// The URL of `gpuspend serve`, for a link to the team's page.
    pub dashboard: Option<String>,
    /// For a team with a channel of its own, the environment variable that has its webhook's URL, which is a secret.
    pub webhook_env: BTreeMap<String, String>,
}

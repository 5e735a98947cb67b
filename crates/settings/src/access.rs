use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// `[access]`: who may see which teams in `serve`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TeamAccess {
    /// The header in which a proxy names the user's groups, with commas between them.
    pub groups_header: Option<String>,
    /// The groups that see everything.
    pub admin_groups: Vec<String>,
    /// Those who see only some teams.
    #[serde(rename = "viewer")]
    pub viewers: Vec<Viewer>,
}

/// An `[[access.viewer]]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Viewer {
    /// The teams that are shown.
    pub teams: Vec<String>,
    /// To the members of this group.
    pub group: Option<String>,
    /// And to whoever has the token in this file. The path starts at the settings' folder.
    pub token_file: Option<PathBuf>,
}

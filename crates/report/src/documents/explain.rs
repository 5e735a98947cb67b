use schemars::JsonSchema;
use serde::Serialize;

use super::Header;

/// What the rules find, and what to do about it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Rules {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The rule that was asked about, or all of them.
    pub rules: Vec<Explanation>,
}

impl Rules {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.explain/v1";
}

/// One rule.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Explanation {
    /// Its name.
    pub rule: &'static str,
    /// The kind of waste: `compute`, `data-path` or `operations`.
    pub category: &'static str,
    /// What it finds, in a line.
    pub title: &'static str,
    /// The kind of thing that it reports on.
    pub subject: &'static str,
    /// The change that ends the waste.
    pub action: &'static str,
    /// When it fires, with the default settings.
    pub fires_when: &'static str,
    /// Why that matters.
    pub why: &'static str,
    /// What a finding's cost is.
    pub at_stake: &'static str,
    /// What to do, and the risk of doing it.
    pub fix: &'static str,
    /// Its settings with their defaults, as TOML.
    pub settings: &'static str,
}

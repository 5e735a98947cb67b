use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Header};

/// Which inputs were found, what each missing one costs in answers, and how to turn it on.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Doctor {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The whole bill, of which the shares are.
    pub total: Amount,
    /// What was asked of each cluster and store.
    pub sources: Vec<Check>,
    /// What the answers rest on.
    pub inputs: Vec<Check>,
    /// What only some rules and the unit costs need, where the fleet has work that it would tell of.
    pub optional_inputs: Vec<Check>,
}

impl Doctor {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.doctor/v1";
}

/// One thing that is needed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Check {
    /// An input, such as `telemetry`; or a kind of object, `api`, `store` or `exporters`.
    pub name: String,
    /// The cluster, for a source.
    pub cluster: Option<String>,
    /// Whether it is there.
    pub status: Status,
    /// What it is, or what happened.
    pub detail: String,
    /// The part of the bill that lacks it, where that is known.
    pub affects: Option<Amount>,
    /// That part over the whole: of money, or of hours where some have no price.
    pub share: Option<f64>,
    /// The answers that its lack costs. Null if it was found.
    pub loses: Option<String>,
    /// How to turn it on. Null if it was found.
    pub fix: Option<Fix>,
}

/// Whether something is there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// For all of the bill.
    Found,
    /// For some of it.
    Partial,
    /// For none.
    Missing,
}

/// A change that turns an input on.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Fix {
    /// What to do, and where `snippet` goes.
    pub summary: String,
    /// Helm values, an RBAC rule or settings.
    pub snippet: Option<String>,
    /// The snippet's language: `yaml` or `toml`.
    pub language: &'static str,
}

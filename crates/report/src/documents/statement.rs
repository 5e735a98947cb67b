use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, Header, Reconciliation};

/// What each team is charged for a month. All money is in whole cents, and every sum ties.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Statement {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The month, such as `2026-11`.
    pub month: String,
    /// The first moment of the month, and the first after it, in RFC 3339.
    pub period: [String; 2],
    /// When it was closed, in RFC 3339. Null while it can still change.
    pub closed_at: Option<String>,
    /// The sum of all teams.
    pub total: Charges,
    /// The most expensive first. `(unallocated)` pays for pools with no holder, and `(unused commitment)` for that.
    pub teams: Vec<TeamCharges>,
    /// The lines that the teams' charges are the sums of.
    pub lines: Vec<Line>,
    /// The ledger, reconciled with the bill. Null without one.
    pub bill: Option<Reconciliation>,
    /// What was known of this month, and then of each closed one that it checked for corrections.
    pub bases: Vec<Basis>,
    /// Under a filter on teams: the lines summed by workload, the most expensive first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// Under a filter on teams: the month before, if it could be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub month_before: Option<MonthBefore>,
}

/// The sum of a team's lines for one thing.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Item {
    /// Who pays.
    pub team: String,
    /// The kind of the lines.
    pub charge: LineKind,
    /// The `item` of the lines.
    pub item: Option<String>,
    /// In this month.
    #[serde(flatten)]
    pub amount: Amount,
    /// In the month before. Null if that could not be read.
    pub before: Option<Amount>,
}

/// The month before a statement's.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct MonthBefore {
    /// The month.
    pub month: String,
    /// Whether all its time has data.
    pub is_whole: bool,
    /// What the same teams were charged.
    pub total: Charges,
}

/// What a month was worked out from. To know less of it later is no correction.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Basis {
    /// The month.
    pub month: String,
    /// Its clusters.
    pub clusters: BTreeSet<String>,
    /// All its GPU-hours.
    pub gpu_hours: f64,
    /// Those that have no price.
    pub unpriced_gpu_hours: f64,
    /// Those of pods that have a label, or whose owner or namespace has.
    pub labelled_gpu_hours: f64,
    /// Those that a row of the bill covers. Null without a bill.
    pub billed_gpu_hours: Option<f64>,
    /// The catalog's price of an hour of each kind of machine, in US dollars. A closed month keeps them.
    pub list_prices: BTreeMap<String, f64>,
    /// `usd_rate`, `[[price]]` and `[[commitment]]` of the settings, as TOML. A closed month keeps them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_settings: Option<String>,
}

impl Statement {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.statement/v1";
}

/// The charges of a team, or of all.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Charges {
    /// The GPU-hours that it pays for, shared ones included.
    pub gpu_hours: f64,
    /// The part of those that has no price, and so is in no cost.
    pub unpriced_gpu_hours: f64,
    /// What its own pods held.
    pub direct_cost: f64,
    /// Its part of the time that no pod held in its pools.
    pub shared_cost: f64,
    /// Corrections of months that were closed.
    pub adjustments: f64,
    /// The sum of those three.
    pub cost: f64,
}

impl Charges {
    pub(crate) fn amount(&self) -> Amount {
        Amount { gpu_hours: self.gpu_hours, cost: self.cost, unpriced_gpu_hours: self.unpriced_gpu_hours }
    }
}

/// What one team is charged.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TeamCharges {
    /// The team.
    pub team: String,
    /// Its charges.
    #[serde(flatten)]
    pub charges: Charges,
    /// Its budget for the month.
    pub budget: Option<f64>,
    /// With a budget, its cost at the month's end: the time that is to come or was not seen is taken to go as the last
    /// seven days did.
    pub forecast: Option<f64>,
}

/// One line.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Line {
    /// Who pays.
    pub team: String,
    /// What for.
    pub charge: LineKind,
    /// The first moment of the node's time, or of the month that it corrects, and the first after it.
    pub period: [String; 2],
    /// Its GPU-hours.
    pub gpu_hours: f64,
    /// The part of those that has no price.
    pub unpriced_gpu_hours: f64,
    /// What is billed.
    pub cost: f64,
    /// The workload as `NAMESPACE/KIND/NAME`, the name of the commitment, or the month that it corrects.
    pub item: Option<String>,
    /// The node, unless it is for a commitment or a correction.
    pub node: Option<LineNode>,
}

/// What a line is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LineKind {
    /// Time that a workload held.
    Direct,
    /// A team's part of time that no pod held.
    Shared,
    /// Such time in a pool with no holder.
    Unallocated,
    /// A commitment that was not used.
    UnusedCommitment,
    /// A correction of a closed month.
    Adjustment,
}

/// The node of a line.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct LineNode {
    /// Its cluster.
    pub cluster: String,
    /// Its name.
    pub name: String,
    /// What its cloud calls it.
    pub provider_id: Option<String>,
    /// Its cloud.
    pub provider: Option<String>,
    /// Its region.
    pub region: Option<String>,
    /// The model of its GPUs.
    pub gpu_model: String,
    /// The line's part of all its time.
    pub share: f64,
    /// The line's cost at the catalog's price, if there is one.
    pub list_cost: Option<f64>,
}

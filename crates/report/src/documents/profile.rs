use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Buckets, Header, Row, Total};

/// How the spend lies over time, over the week, and over those who paid.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Profile {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// All of it.
    pub total: Total,
    /// The length of a period on the local clock: 1, 3, 6 or 24. The first and the last may be cut short.
    pub period_hours: u8,
    /// The whole window, in order.
    pub periods: Vec<Period>,
    /// Each hour of the week in which anything was paid for.
    pub week: Vec<HourOfWeek>,
    /// Who paid most: teams, or namespaces where no pod has a team. The row `(other)` has the rest.
    pub payers: Vec<Row>,
    /// The workloads that paid most for what they did not use.
    pub least_used: Vec<Row>,
}

impl Profile {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.profile/v1";
}

/// One period.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Period {
    /// Its first moment, in RFC 3339.
    pub from: String,
    /// What it was spent on.
    pub buckets: Buckets,
    /// Its local day and time, in words.
    #[serde(skip)]
    pub title: [String; 2],
    /// Its local month, as `YYYY-MM`.
    #[serde(skip)]
    pub month: String,
}

/// One local hour of the week, over all weeks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HourOfWeek {
    /// 1 for Monday, to 7.
    pub weekday: u8,
    /// 0 to 23.
    pub hour: u8,
    /// All that was paid for.
    pub total: Amount,
    /// The part that was waste.
    pub waste: Amount,
    /// Utilized time over held time that was measured.
    pub utilization: Option<f64>,
}

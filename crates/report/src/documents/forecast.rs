use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::Header;

/// Where the cost of a month or a quarter lands, as of the window's end.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Forecast {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The month or the quarter.
    pub period: String,
    /// The sum of all rows. Its range is narrower than the sum of theirs.
    pub total: Outlook,
    /// The most expensive first, or the earliest. Empty if there is no key to group by.
    pub rows: Vec<ForecastRow>,
    /// The total of each day.
    pub days: Vec<ForecastDay>,
    /// What commitments would leave unused in the period, at the use of the window. It is in no total.
    pub unused_commitment: f64,
    /// What limits the forecast.
    pub caveats: Vec<String>,
    /// The keys of a row.
    #[serde(skip)]
    pub columns: Vec<String>,
}

impl Forecast {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.forecast/v1";
}

/// The forecast of one group.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ForecastRow {
    /// The value of each key.
    pub key: IndexMap<String, String>,
    /// Its figures.
    #[serde(flatten)]
    pub outlook: Outlook,
}

/// The cost of a period.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Outlook {
    /// What the history has of it.
    pub spent: f64,
    /// All of it, `spent` included.
    pub expected: f64,
    /// The lower end of the range in which it lands in 80% of cases.
    pub low: f64,
    /// The upper end of that range.
    pub high: f64,
    /// The GPU-hours that have no price, so far or to come. With any, each cost is only a lower bound.
    pub unpriced_gpu_hours: f64,
}

/// One day of the period.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ForecastDay {
    /// The local date.
    pub day: String,
    /// What the history has of it.
    pub spent: f64,
    /// All of it, `spent` included.
    pub expected: f64,
}

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Amount, Buckets, Header, Reconciliation, ServedModel, Units, UnusedCommitment};

/// Who spent what.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Cost {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The keys that were asked for.
    pub by: Vec<String>,
    /// The sum of all rows, with those that the limit left out.
    pub total: Total,
    /// One for each combination of the keys' values.
    pub rows: Vec<Row>,
    /// How many rows the limit left out.
    pub omitted_rows: usize,
    /// Each served model on each model of GPU that it ran on.
    pub models: Vec<ServedModel>,
    /// The ledger, reconciled with the bill. Null without one.
    pub bill: Option<Reconciliation>,
    /// The commitments that were not used up. Empty under a filter.
    pub unused_commitments: Vec<UnusedCommitment>,
    /// The keys that were asked for, then those that tell apart two rows of one name.
    #[serde(skip)]
    pub columns: Vec<String>,
    /// The name of the order and its figure in each row and in the total, if no other column has that.
    #[serde(skip)]
    pub ordered_by: Option<(&'static str, Vec<Amount>)>,
    /// Whether the order starts with the least of its figure.
    #[serde(skip)]
    pub is_least_first: bool,
}

impl Cost {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.cost/v1";

    /// Whether its rows are of less than the whole window.
    pub(crate) fn is_of_time(&self) -> bool {
        let keys = self
            .by
            .iter()
            .map(String::as_str)
            .chain(self.header.filters.iter().filter_map(|filter| filter.split(['=', '!']).next()));
        keys.into_iter().any(|key| ["hour", "day", "week", "month", "hour-of-day"].contains(&key))
    }
}

/// What one group spent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Row {
    /// The value of each key. A workload or pod has `cluster`, `namespace` and `kind` beside it, a node `cluster`.
    pub key: IndexMap<String, String>,
    /// Its figures.
    #[serde(flatten)]
    pub total: Total,
}

/// The figures of a row, or of all rows.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Total {
    /// Its time and cost, with what it was handed of unallocated time.
    #[serde(flatten)]
    pub amount: Amount,
    /// The part of `cost` that `--share-unallocated` handed to it.
    pub shared_cost: f64,
    /// The part of `gpu_hours` that `--share-unallocated` handed to it.
    pub shared_gpu_hours: f64,
    /// The cost of every bucket but `used` and `unmeasured`.
    pub unused_cost: f64,
    /// Utilized time over held time that was measured. Null if there is none.
    pub utilization: Option<f64>,
    /// The most GPUs that its pods held at once. Only `cost` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_gpus: Option<f64>,
    /// The GPUs that were enough for its pods in 95% of the time that has data. Only `cost` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95_gpus: Option<f64>,
    /// What its GPUs drew, without the rest of their nodes. Only where their power is measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_kwh: Option<f64>,
    /// The part of `gpu_hours` that `energy_kwh` is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_gpu_hours: Option<f64>,
    /// Its time and cost by what they were spent on.
    pub buckets: Buckets,
    /// Its work, if any was counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<Units>,
}

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Positive;

/// `[[budget]]`: the most that a team may spend.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// The team.
    pub team: String,
    /// Its spend in a month of the calendar, with its share of unallocated time.
    pub monthly: Positive,
}

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Positive;

/// `[[budget]]`: the most that a team may spend.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenBudget")]
#[schemars(with = "WrittenBudget", !try_from)]
pub struct Budget {
    /// The team.
    pub team: String,
    /// For a month. It has this, or the next, or both.
    pub monthly: Option<Positive>,
    /// For a quarter.
    pub quarterly: Option<Positive>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenBudget {
    /// The team.
    team: String,
    /// Its spend in a month of the calendar, with its share of unallocated time.
    monthly: Option<Positive>,
    /// The same for a quarter of the calendar.
    quarterly: Option<Positive>,
}

impl TryFrom<WrittenBudget> for Budget {
    type Error = &'static str;
    fn try_from(WrittenBudget { team, monthly, quarterly }: WrittenBudget) -> Result<Self, Self::Error> {
        let has_amount = monthly.is_some() || quarterly.is_some();
        has_amount.then_some(Self { team, monthly, quarterly }).ok_or("a budget needs `monthly`, `quarterly` or both")
    }
}

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Positive;

/// `[operations]`: where the platform team's time goes, over any one period.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written", !try_from)]
pub struct Operations {
    /// Operations hours over engineering hours.
    pub share: f64,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    /// The part of the engineering hours that goes to operations.
    operations_hours: f64,
    /// All hours of the platform team, over any one period.
    engineering_hours: Positive,
}

impl TryFrom<Written> for Operations {
    type Error = &'static str;
    fn try_from(Written { operations_hours, engineering_hours }: Written) -> Result<Self, &'static str> {
        let share = Some(operations_hours / engineering_hours.0).filter(|share| (0.0..=1.0).contains(share));
        share
            .map(|share| Self { share })
            .ok_or("operations_hours is a part of engineering_hours: give a number from zero to that")
    }
}

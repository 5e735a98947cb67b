use model::Millis;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Positive, Ratio};

/// `[guard]`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guard {
    /// The time from a warning to its pause.
    grace_minutes: Positive,
    /// The most pauses in any hour.
    pub pauses_per_hour: usize,
    /// If more than this share of the held GPUs falls idle at once, the monitoring is suspected.
    pub idle_share: Ratio,
}

impl Guard {
    /// The time from a warning to its pause.
    pub fn grace(&self) -> Millis {
        Millis::from_hours(self.grace_minutes.0 / 60.0)
    }
}

impl Default for Guard {
    fn default() -> Self {
        Self { grace_minutes: Positive(30.0), pauses_per_hour: 5, idle_share: Ratio(0.5) }
    }
}

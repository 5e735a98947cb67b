use serde::Deserialize;

use crate::Positive;

/// `[training]`
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    loss_metric: Option<String>,
    step_metric: Option<String>,
    tokens_metric: Option<String>,
    /// The time between the checkpoints of every job that does not state its own.
    pub checkpoint_minutes: Option<Positive>,
}

impl Training {
    pub(crate) fn names_metrics(&self) -> bool {
        self.loss_metric.is_some() || self.step_metric.is_some() || self.tokens_metric.is_some()
    }
}

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Positive;

/// `[training]`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Training {
    /// The metric of the loss.
    pub loss_metric: String,
    /// The metric of the step.
    pub step_metric: String,
    /// The metric of the tokens trained on.
    pub tokens_metric: String,
    /// Whether each pod counts only its own tokens, and not those of its whole run.
    pub tokens_per_pod: bool,
    /// The time between the checkpoints of every job that does not state its own.
    pub checkpoint_minutes: Option<Positive>,
    /// How long a job pauses to write one checkpoint.
    pub checkpoint_pause_seconds: Positive,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            loss_metric: "train_loss".to_owned(),
            step_metric: "train_step".to_owned(),
            tokens_metric: "train_tokens_total".to_owned(),
            tokens_per_pod: false,
            checkpoint_minutes: None,
            checkpoint_pause_seconds: Positive(60.0),
        }
    }
}

//! Tables whose shape is fixed, and that no command acts on. They are checked, and the user is told so.

#![expect(dead_code, reason = "the fields exist to be checked")]

use serde::Deserialize;

use crate::values::Positive;
use crate::{Amount, Day, MachineMatch};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Commitment {
    #[serde(default, rename = "match")]
    matches: MachineMatch,
    hourly: Amount,
    until: Option<Day>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    team: String,
    monthly: Positive,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Training {
    loss_metric: Option<String>,
    step_metric: Option<String>,
    tokens_metric: Option<String>,
    checkpoint_minutes: Option<Positive>,
}

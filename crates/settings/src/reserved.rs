//! Tables whose shape is fixed, and that no command acts on. They are checked, and the user is told so.

#![expect(dead_code, reason = "the fields exist to be checked")]

use serde::Deserialize;

use crate::values::Positive;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    team: String,
    monthly: Positive,
}

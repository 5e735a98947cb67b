use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Amount, Day, MachineMatch};

/// `[[commitment]]`: a savings plan or committed-use discount, which is paid whether it is used or not.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commitment {
    /// The machines whose spend it covers, unless they are spot.
    #[serde(default, rename = "match")]
    pub matches: MachineMatch,
    /// The spend that is promised.
    pub hourly: Amount,
    /// Its first day.
    pub from: Option<Day>,
    /// Its last day.
    pub until: Option<Day>,
}

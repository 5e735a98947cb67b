use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Amount, Day, MachineMatch, Ratio, Term};

/// `[[commitment]]`: a savings plan or committed-use discount, which is paid whether it is used or not.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(try_from = "WrittenCommitment")]
#[schemars(with = "WrittenCommitment", !try_from)]
pub struct Commitment {
    /// The machines whose spend it covers, unless they are spot.
    pub matches: MachineMatch,
    /// The spend that is promised.
    pub hourly: Amount,
    /// The fraction that it takes off the spend that it covers. It is below 1.
    pub discount: f64,
    /// When it holds.
    pub term: Term,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCommitment {
    /// The machines whose spend it covers, unless they are spot.
    #[serde(default, rename = "match")]
    matches: MachineMatch,
    /// The spend that is promised.
    hourly: Amount,
    /// The fraction that it takes off the prices of the use that it covers.
    discount: Option<Ratio>,
    /// Its first day.
    from: Option<Day>,
    /// Its last day.
    until: Option<Day>,
}

impl TryFrom<WrittenCommitment> for Commitment {
    type Error = String;
    fn try_from(
        WrittenCommitment { matches, hourly, discount, from, until }: WrittenCommitment,
    ) -> Result<Self, String> {
        match discount.map_or(0.0, |ratio| ratio.0) {
            1.0 => Err("a discount of 100% would make any use free. One percent is written \"1%\"".to_owned()),
            discount => Ok(Self { matches, hourly, discount, term: Term::new(from, until)? }),
        }
    }
}

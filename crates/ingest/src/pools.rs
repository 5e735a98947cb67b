//! The labels and names that many series share, kept once.

use model::Labels;

use crate::pool::Pool;
use crate::state::Fact;
use crate::telemetry::Origin;

#[derive(Default)]
pub(crate) struct Pools {
    pub names: Pool<str>,
    pub facts: Pool<Fact>,
    pub origins: Pool<Origin>,
    pub labels: Pool<Labels>,
}

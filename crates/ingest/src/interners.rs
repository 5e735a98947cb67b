//! The labels and names that many series share, kept once.

use model::Labels;

use crate::interner::Interner;
use crate::state::Fact;
use crate::telemetry::SeriesIdentity;

#[derive(Default)]
pub(crate) struct Interners {
    pub names: Interner<str>,
    pub facts: Interner<Fact>,
    pub identities: Interner<SeriesIdentity>,
    pub labels: Interner<Labels>,
}

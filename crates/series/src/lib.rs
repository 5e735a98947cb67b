//! Labelled series of samples, and selectors that ask for them: what sources deliver and ingest reads.

mod folded;
mod pairs;
mod samples;
mod selector;

use model::Labels;

pub use folded::{Cell, Cells, Folded, ScaleHints, Shape};
pub use pairs::Pairs;
pub use samples::{Run, Samples, SamplesBuilder, ScrapeInterval};
pub use selector::{Comparison, Matcher, Meaning, Selector, is_plain_name};

/// The label that holds a series' metric name.
pub const NAME_LABEL: &str = "__name__";

/// One series, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its labels, the metric name among them.
    pub labels: Labels,
    /// Its samples.
    pub samples: Samples,
}

impl Series {
    /// Its metric name; empty if a query dropped it.
    pub fn name(&self) -> &str {
        self.labels.get(NAME_LABEL).map_or("", |name| name)
    }
}

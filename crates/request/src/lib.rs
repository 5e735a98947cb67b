//! What can be asked of gpuspend, as plain types.
//!
//! The command line builds a [`Request`] from flags, and the crate `questions` builds one from English. A URL and a
//! tool call both name an [`Endpoint`], which builds one from named parameters.

mod command;
mod endpoints;
mod gate;
pub mod parameters;
pub mod parse;
mod request;
mod selection;
mod subject;

pub use self::endpoints::{ENDPOINTS, Endpoint};
pub use self::gate::{Figure, Gate};
pub use self::parameters::{BadParameter, Parameter};
pub use self::request::{
    Against, CheckpointQuery, Closing, CommitTerms, EstimateQuery, ForecastQuery, ListPriceQuery, ManifestSource,
    QueueLimits, Request, WhatIf,
};
pub use self::selection::{LabelSelector, Selection, takes_filter};
pub use self::subject::SubjectName;

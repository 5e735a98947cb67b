//! Finds and reads sources, and passes their series and objects through the ingest to make a history.
//!
//! ```text
//! SourceOptions ─ targets ─ Source ─┬─ clusters ────┬─ ingest ─ Loaded
//!                                   ├─ saved_files ─┤
//!                                   ├─ stored ──────┤
//!                                   └─ synthetic ───┘
//! ```

mod backend;
mod bills;
mod checkpoints;
mod clusters;
mod discovery;
mod error;
mod history_store;
mod listing;
mod options;
mod outcomes;
mod parallel;
mod read_log;
mod request;
mod sampling;
mod saved_files;
mod source;
mod stored;
mod synthetic;
mod targets;

pub use self::bills::read_bill;
pub use self::checkpoints::survey;
pub use self::clusters::{Clusters, Member, Recorded, Target};
pub use self::error::Error;
pub use self::history_store::HistoryStore;
pub use self::options::SourceOptions;
pub use self::read_log::{Attempt, RbacRule, ReadProblem};
pub use self::request::{LoadRequest, Loaded, Progress, series_names};
pub use self::source::Source;
pub use self::synthetic::{demo_series_names, synthetic, synthetic_as, synthetic_piece, synthetic_with_objects};

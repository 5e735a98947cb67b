//! Turns the series of exporters, model servers and trainers, and a cluster's objects, into a [`model::History`].
//!
//! ```text
//! Series ── SeriesParser ──> Record ── RecordSet::add ──> RecordSet ── combine ──> History
//!           on any thread                                   │            ^
//!    ^                                                      │            │
//!    └───────────────── Selectors ── QueryPlan ─────────────┘         Snapshot
//! ```
//!
//! A series is folded as it arrives and its samples are dropped. Records may be added in any order, twice, or cut
//! into pieces by time, and the history is the same. Every dialect of the exporters ends in this crate.

mod app_metrics;
mod assemble;
mod cluster_label;
mod clusters;
mod interner;
mod interners;
mod live;
mod query_plan;
mod record;
mod record_set;
mod recording;
mod redaction;
mod restorer;
mod state;
mod telemetry;

use model::{Millis, Span};

pub use app_metrics::{LatencyTarget, SeriesNames};
pub use assemble::gpu_pods;
pub use clusters::{Combined, Member, Source, combine};
pub use live::{Exporter, WantedOwners, WantedPods};
pub use query_plan::QueryPlan;
pub use record::{Record, SeriesParser};
pub use record_set::RecordSet;
pub use recording::{Recording, are_other_clusters, time_with_data};
pub use redaction::Redactor;
pub use restorer::Restorer;

/// Whether a gap is a few missed scrapes, which the samples around it stand for, and not a hole.
fn is_short_outage(gap: Span) -> bool {
    gap.length() < Millis::STEP
}

/// The one item, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// The time for which state is read: a little more than `window`, to see how things stood at its very edges.
pub fn read_range(window: Span) -> Span {
    window.widened(Millis::STEP)
}

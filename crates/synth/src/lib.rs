//! Synthetic fleets, as the series that their exporters and applications would send, and as objects.
//!
//! A [`Fleet`] is written in code for the demo, and in TOML for the scenario tests. This crate shares no code with
//! the ingest, so that a misreading of an exporter can't cancel itself out.

mod applications;
mod demo;
mod dialect;
mod draft;
mod drafts;
mod fleet;
mod load;
mod objects;
mod state;
mod telemetry;
mod workloads;

pub use self::demo::{DEMO_SETTINGS, DEMO_SPAN, demo, demo_since};
pub use self::dialect::Dialect;
pub use self::draft::{Draft, START};
pub use self::fleet::{Extra, Fleet, Node, Outage, Pod, SharedSeries};
pub use self::load::{Load, Shape};
pub use self::workloads::{Server, Serving, Training, Volume};

//! Synthetic fleets, as the series that dcgm-exporter and kube-state-metrics would send for them, and as objects.
//!
//! A [`Fleet`] is written in code for the demo, and in TOML for the scenario tests. This crate shares no code with
//! the ingest, so that a misreading of an exporter can't cancel itself out.

mod demo;
mod dialect;
mod draft;
mod fleet;
mod load;
mod objects;
mod state;
mod telemetry;

pub use demo::demo;
pub use dialect::Dialect;
pub use draft::Draft;
pub use fleet::{Extra, Fleet, Node, Outage, Pod, START, SharedSeries};
pub use load::{Load, Shape};

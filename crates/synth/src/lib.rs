//! Synthetic fleets, as the series that their exporters and applications would send, and as objects.
//!
//! A [`Fleet`] is written in code for the demo, and in TOML for the scenario tests. This crate shares no code with
//! the ingest, so that a misreading of an exporter can't cancel itself out.

mod applications;
mod demo;
mod dialect;
mod draft;
mod fleet;
mod load;
mod objects;
mod state;
mod telemetry;

pub use applications::{Server, Serving, Training, Volume};
pub use demo::{DEMO_SETTINGS, demo};
pub use dialect::Dialect;
pub use draft::Draft;
pub use fleet::{Extra, Fleet, Node, Outage, Pod, START, SharedSeries};
pub use load::{Load, Shape};

//! Finds the metrics backends and the exporters in a cluster, and a way to reach each.

mod candidates;
pub(crate) mod choice;
mod connect;
pub(crate) mod scrape;

//! Tests of the whole product, in one binary to keep linking short. `scripts/test` fetches the Prometheus they start.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod command_line;
mod docs;
mod faults;
mod files;
mod properties;
mod scenarios;
mod store;
mod support;

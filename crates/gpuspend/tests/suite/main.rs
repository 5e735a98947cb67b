//! Tests of the whole product, in one binary to keep linking short. `scripts/test` fetches the servers that they start.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod access;
mod adjustments;
mod asking;
mod bill_rows;
mod billing;
mod chaos;
mod checkpoints;
mod clusters;
mod command_line;
mod comparisons;
mod docs;
mod doctor;
mod endings;
mod estimates;
mod faults;
mod files;
mod forecasts;
mod guarding;
mod history;
mod inspect;
mod jumps;
mod kubernetes;
mod limits;
mod losses;
mod peaks;
mod plans;
mod prepaid;
mod prices;
mod promises;
mod properties;
mod queueing;
mod redaction;
mod scenarios;
mod serving;
mod slowdowns;
mod steady;
mod store;
mod support;
mod unknowns;

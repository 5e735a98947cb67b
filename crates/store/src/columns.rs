//! The one table of a day's file. `record` says which other columns a row has.

use tables::Kind;

pub(crate) const FORMAT_KEY: &str = "gpuspend.format";
pub(crate) const COVERED_KEY: &str = "gpuspend.covered";
pub(crate) const LISTING_KEY: &str = "gpuspend.listing";

/// The columns of series and objects, which are what gpuspend reads back.
pub(crate) const READ: [(&str, Kind); 14] = [
    ("record", Kind::Text),
    ("start_time", Kind::Time),
    ("end_time", Kind::Time),
    ("metric", Kind::Text),
    ("labels", Kind::Text),
    ("value", Kind::Number),
    ("levels", Kind::Integers),
    ("peaks", Kind::Integers),
    ("weights", Kind::Integers),
    ("is_percent", Kind::Flag),
    ("has_fractions", Kind::Flag),
    ("dropped", Kind::Integer),
    ("steps", Kind::Floats),
    ("object", Kind::Text),
];

/// The further columns of `usage` rows, which are for other programs.
pub(crate) const NAMES: [&str; 11] = [
    "node",
    "provider_id",
    "pool",
    "region",
    "instance_type",
    "capacity_type",
    "gpu_model",
    "namespace",
    "workload_kind",
    "workload",
    "pod",
];
pub(crate) const HOURS: [&str; 7] = [
    "used_hours",
    "underused_hours",
    "idle_hours",
    "failed_hours",
    "unmeasured_hours",
    "unallocated_hours",
    "empty_hours",
];

pub(crate) fn all() -> Vec<(&'static str, Kind)> {
    let usage = NAMES.map(|name| (name, Kind::Text)).into_iter().chain([("node_gpus", Kind::Integer)]);
    READ.into_iter().chain(usage).chain(HOURS.map(|name| (name, Kind::Number))).collect()
}

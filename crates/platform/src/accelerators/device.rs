use model::{MigProfile, Name};

use super::signals::ExporterMetric;

/// The device that a series is about.
pub struct Device {
    /// What the series tells of it, which may be less than its metric promises.
    pub field: &'static ExporterMetric,
    /// What names the physical GPU wherever it is scraped.
    pub gpu: Option<Name>,
    /// The GPU's number on its node.
    pub index: Option<Name>,
    /// The ID and the profile of a MIG instance.
    pub instance: Option<(Name, MigProfile)>,
    /// The GPU's model.
    pub model: Option<Name>,
    /// The time-slice or the partition.
    pub replica: Option<Name>,
    /// Whether `replica` is a partition, which has series even while it is free.
    pub is_partition: bool,
}

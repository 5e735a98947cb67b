//! Accelerators: each vendor's resources, labels and metrics.

mod device;
mod resource;
mod signals;
mod vendors;

pub use self::device::Device;
pub use self::resource::Resource;
pub use self::signals::{ExporterMetric, Signal, Unit};
pub use self::vendors::{VENDORS, Vendor};

//! Accelerators: each vendor's resources, labels and metrics.

mod device;
mod registration;
mod resource;
mod resource_names;
mod signals;
mod vendors;

pub use self::device::Device;
pub use self::registration::Registration;
pub use self::resource::{Part, Resource, Scale, Scope};
pub use self::signals::{ExporterMetric, Signal, Unit};
pub use self::vendors::{VENDORS, Vendor};

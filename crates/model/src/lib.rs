//! What a GPU fleet did over a window, and the units that it is measured in.
//!
//! A [`History`] holds nodes. A node holds its devices, with their usage step by step, and the pods that were bound
//! to it, with what each held. It has no money in it, so any prices can be applied to it.

mod amount;
mod catalog;
mod cents;
mod constraints;
mod controls;
mod gap;
mod gpu;
mod history;
mod labels;
mod limit;
mod machine;
mod mig;
mod money;
mod month;
mod pod;
mod provenance;
mod reading;
mod spans;
mod stepped;
mod sweep;
mod time;
mod timeline;
mod track;
mod usage;
mod vitals;
mod window;

pub use amount::Amount;
pub use catalog::{Catalog, Listing};
pub use cents::Cents;
pub use constraints::{Constraints, MeasuredBudget};
pub use controls::{Autoscaler, Controls, Definition, DisruptionBudget, HandEdit, MinAvailable, NodePool, Requirement};
pub use gap::{Gap, GapCode, counted, listed};
pub use gpu::{Gpu, GpuSpec, Performance};
pub use history::{Cluster, Device, History, Instance, Node, Resources, Taint, Waiting};
pub use labels::{Labels, Meta, Name, fingerprint, label_key, slug};
pub use limit::{Exceeded, Limit};
pub use machine::{CapacityType, InstanceType, Machine, Provider};
pub use mig::MigProfile;
pub use money::{GpuTime, Money, Rate, UnitPrice};
pub use month::Month;
pub use pod::{Grant, Holding, Outcome, Pod, Sidecar, Unknown, Workload};
pub use provenance::{Backend, ClusterMatcher, LoadMetric, Ownership, PodLabels, Provenance};
pub use reading::{GIB, Mebibytes, Reading};
pub use spans::Spans;
pub use stepped::Stepped;
pub use sweep::Sweep;
pub use time::{Millis, Span, Step, Time};
pub use timeline::Timeline;
pub use track::{Merge, Track};
pub use usage::Usage;
pub use vitals::{Health, Punctuality, Served, Server, Vitals};
pub use window::{WindowError, WindowRequest};

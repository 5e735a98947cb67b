//! What a GPU fleet did over a window, and the units that it is measured in.
//!
//! A [`History`] holds nodes. A node holds its devices, with their usage step by step, and the pods that were bound
//! to it, with what each held. It has no money in it, so any prices can be applied to it.

mod amount;
mod app_metrics;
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
mod period;
mod pod;
mod precision;
mod provenance;
mod queue;
mod reading;
mod resources;
mod spans;
mod stepped;
mod sweep;
mod time;
mod timeline;
mod track;
mod usage;
mod window;

pub use self::amount::Amount;
pub use self::app_metrics::{AppMetrics, Health, Punctuality, Served, Server};
pub use self::catalog::{Catalog, Listing};
pub use self::cents::Cents;
pub use self::constraints::{Constraints, MeasuredBudget};
pub use self::controls::{
    Autoscaler, Controls, Definition, DisruptionBudget, HandEdit, MinAvailable, NodePool, Requirement,
};
pub use self::gap::{Gap, GapCode, counted, listed, sentence};
pub use self::gpu::{Gpu, GpuSpec, Performance};
pub use self::history::{Cluster, Device, History, Instance, Node, Taint, Waiting};
pub use self::labels::{Labels, Meta, Name, fingerprint, label_key, slug};
pub use self::limit::{Exceeded, Limit};
pub use self::machine::{CapacityType, InstanceType, Machine, Provider, Purchase};
pub use self::mig::MigProfile;
pub use self::money::{GpuTime, Money, Rate, UnitPrice};
pub use self::month::Month;
pub use self::period::Period;
pub use self::pod::{DeviceKind, Holding, Outcome, Pod, Sidecar, Unknown, Workload};
pub use self::precision::{rounded, significant};
pub use self::provenance::{Backend, ClusterMatcher, LoadMetric, Ownership, PodLabels, Provenance};
pub use self::queue::{JobSize, Policy, Preemption, Queue, QueueSystem, Queueing, Quota, Submission};
pub use self::reading::{GIB, Mebibytes, Reading};
pub use self::resources::Resources;
pub use self::spans::Spans;
pub use self::stepped::Stepped;
pub use self::sweep::Sweep;
pub use self::time::{Millis, Span, Step, Time};
pub use self::timeline::Timeline;
pub use self::track::{Merge, Track};
pub use self::usage::Usage;
pub use self::window::{WindowError, WindowRequest};

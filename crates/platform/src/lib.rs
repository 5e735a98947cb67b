//! What gpuspend knows of other people's systems, as tables. The ingest, the plan, the manifests and the guard read
//! the same rows.

mod accelerators;
mod budgets;
mod declared;
mod hazards;
pub mod kueue;
pub mod node_labels;
mod observed;
mod providers;
pub mod queues;
mod servers;
mod storage;
mod workloads;

use serde_json::Value;

pub use self::accelerators::{
    Device, ExporterMetric, Part, Registration, Resource, Scale, Scope, Signal, Unit, VENDORS, Vendor,
};
pub use self::budgets::fewest_replicas;
pub use self::declared::{Count, Declared, Manifests, Needs};
pub use self::hazards::{Hazard, Operation, is_serving};
pub use self::observed::Observed;
pub use self::providers::{NodeProvider, gke_accelerator, is_gke_partition};
pub use self::servers::ModelServer;
pub use self::storage::{LOCAL_CSI_DRIVERS, is_node_local, nodes_of_volume};
pub use self::workloads::{Pause, PauseMethod, Update, WORKLOAD_KINDS, WorkloadKind, is_jupyterhub_server};

/// The items of a JSON list. Anything else has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

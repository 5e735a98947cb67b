//! What gpuspend knows of other people's systems, as tables. The ingest, the plan, the manifests and the guard read
//! the same rows.

mod budgets;
mod hazards;
pub mod kueue;
mod providers;
mod servers;
mod storage;
mod workloads;

pub use budgets::fewest_replicas;
pub use hazards::{Hazard, Observed, Operation, is_serving};
pub use providers::{NodeProvider, gke_accelerator, is_gke_partition};
pub use servers::ModelServer;
pub use storage::{LOCAL_CSI_DRIVERS, is_node_local, nodes_of_volume};
pub use workloads::{Pause, PauseMethod, Update, WORKLOAD_KINDS, WorkloadKind, is_jupyterhub_server};

use serde_json::Value;

/// The items of a JSON list. Anything else has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

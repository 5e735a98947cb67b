//! What is known of a workload when its hazards are judged.

use std::sync::LazyLock;

use model::{Cluster, Pod, Spans, Workload};

/// A workload as a history shows it.
pub struct Observed<'a> {
    /// Its cluster.
    pub cluster: &'a Cluster,
    /// The workload.
    pub workload: &'a Workload,
    /// Its pods.
    pub pods: &'a [&'a Pod],
    /// When it would have been stopped, for the operations that stop it.
    pub stopped: &'a Spans,
    /// Whether its GPUs showed some load then, though too little to count as work.
    pub has_faint_load: bool,
}

impl<'a> Observed<'a> {
    /// A workload that is not stopped at any time.
    pub fn running(cluster: &'a Cluster, workload: &'a Workload, pods: &'a [&'a Pod]) -> Self {
        static NEVER: LazyLock<Spans> = LazyLock::new(Spans::default);
        Self { cluster, workload, pods, stopped: &NEVER, has_faint_load: false }
    }
}

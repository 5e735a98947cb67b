//! Kueue owns the `suspend` field of the jobs that it admits, and resumes one that somebody else suspends. Such a job
//! is paused by `spec.active: false` on its Workload.

use serde_json::Value;

use crate::{PauseMethod, WorkloadKind};

/// Its API group.
pub const GROUP: &str = crate::workloads::KUEUE_GROUP;
/// The label that puts a job in a queue.
pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// Whether Kueue admits `job`.
pub fn is_queued(job: &Value) -> bool {
    ["labels", "annotations"].iter().any(|place| job["metadata"][place][QUEUE_LABEL].is_string())
}

/// Whether Kueue owns the field that pauses `object`. Of a Deployment it admits only the pods.
pub fn owns_pause(object: &Value) -> bool {
    let row = WorkloadKind::of_object(object).filter(|row| row.kind != "CronJob");
    is_queued(object) && row.and_then(|row| row.pause).is_some_and(|pause| pause.method == PauseMethod::Suspend)
}

/// Whether `job` is suspended in a queue.
pub fn is_held_in_queue(job: &Value) -> bool {
    owns_pause(job) && WorkloadKind::of_object(job).and_then(|row| row.pause).is_some_and(|pause| pause.is_on(job))
}

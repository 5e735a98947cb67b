//! What makes it unsafe to stop, scale or move a workload.
//!
//! The plan declines a change that a hazard forbids, and the guard holds. A hazard may be out of sight, or may come
//! later, so a step's script also looks for it in the cluster.

use model::{Pod, Spans};
use serde_json::Value;

use self::Operation::{Move, Retire, ScaleDown, Stop, TimeSlice};
use crate::observed::Observed;
use crate::{ModelServer, budgets, items, kueue, storage};

/// What a change does to a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// All its pods stop, because nobody needs it.
    Stop,
    /// All its pods stop, after its callers were sent elsewhere.
    Retire,
    /// It keeps fewer replicas.
    ScaleDown,
    /// Its pods start again on other nodes.
    Move,
    /// Its pods share a GPU in time.
    TimeSlice,
}

/// One thing that makes some operations unsafe.
pub struct Hazard {
    /// The operations that it forbids.
    pub forbids: &'static [Operation],
    /// The kind that can have it. With none, any can.
    pub kind: Option<&'static str>,
    /// Why, in a sentence.
    pub reason: &'static str,
    /// The function of a step's `lib.sh` that looks for it in the cluster, if the API shows it.
    pub check: Option<&'static str>,
    in_object: fn(&Value) -> bool,
    in_history: fn(&Observed) -> bool,
}

const ANY: Hazard =
    Hazard { forbids: &[], kind: None, reason: "", check: None, in_object: |_| false, in_history: |_| false };

/// Every hazard, the gravest first.
static HAZARDS: [Hazard; 13] = [
    Hazard {
        forbids: &[Stop, Retire, ScaleDown],
        kind: Some("StatefulSet"),
        reason: "Scaling it down would delete its volumes, because its retention policy has `whenScaled: Delete`.",
        check: Some("require_volumes_retained"),
        in_object: |object| object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete",
        in_history: |seen| seen.cluster.constraints.deleting_volumes.contains(seen.workload),
    },
    Hazard {
        forbids: &[Move, TimeSlice],
        reason: "Its pods keep data on their nodes, in a local volume or a hostPath, and the data would stay behind.",
        check: Some("require_no_local_data"),
        in_object: storage::mounts_host_path,
        in_history: |seen| seen.pods.iter().any(|pod| seen.cluster.has_local_data(pod)),
        ..ANY
    },
    Hazard {
        forbids: &[Move, TimeSlice],
        reason: "Its pods get their GPUs from a plugin that other nodes may not have, or they are virtual machines.",
        in_history: |seen| {
            seen.workload.kind.starts_with("VirtualMachine") || seen.pods.iter().any(|pod| pod.uses_other_plugin)
        },
        ..ANY
    },
    Hazard {
        forbids: &[Stop, Retire, ScaleDown],
        reason: "Its pods request an accelerator that gpuspend does not know, so their work may be out of sight.",
        in_history: |seen| seen.pods.iter().any(|pod| pod.uses_other_plugin && pod.unknown.devices),
        ..ANY
    },
    Hazard {
        forbids: &[Stop],
        kind: Some("Pod"),
        reason: "Its home folder is on no persistent volume, so its files would be lost with the pod.",
        in_object: |pod| !storage::has_persistent_home(pod),
        ..ANY
    },
    Hazard {
        forbids: &[Stop],
        reason: "It answers requests, although its GPUs look idle.",
        in_history: |seen| seen.pods.iter().any(|pod| is_serving(pod, seen.stopped)),
        ..ANY
    },
    Hazard {
        forbids: &[Stop],
        reason: "Its GPUs show a little load, and no request counter shows that nobody calls it.",
        in_history: |seen| {
            let is_counted = |pod: &Pod| pod.app_metrics.served.iter().any(|model| !model.requests.is_empty());
            seen.has_faint_load
                && seen.pods.iter().any(|pod| pod.is_replica() && !pod.holdings.is_empty() && !is_counted(pod))
        },
        ..ANY
    },
    Hazard {
        forbids: &[Stop, Retire],
        reason: "An autoscaler sets its replicas, so it may be a standby. At zero replicas nothing would wake it.",
        check: Some("require_no_autoscaler"),
        in_history: |seen| seen.cluster.constraints.autoscaled.contains(seen.workload),
        ..ANY
    },
    Hazard {
        forbids: &[Stop, Retire],
        reason: "A PodDisruptionBudget asks that some of its pods stay available.",
        check: Some("require_no_minimum"),
        in_history: budgets::has_minimum,
        ..ANY
    },
    Hazard {
        forbids: &[Stop, Retire],
        kind: Some("RayJob"),
        reason: "A RayJob can be suspended only with shutdownAfterJobFinishes, and a cluster of its own.",
        check: Some("require_suspendable_ray_job"),
        in_object: |job| {
            let is_shared = job["spec"]["clusterSelector"].as_object().is_some_and(|selector| !selector.is_empty());
            !kueue::is_queued(job) && (is_shared || job["spec"]["shutdownAfterJobFinishes"] != true)
        },
        ..ANY
    },
    Hazard {
        forbids: &[Stop, Retire],
        kind: Some("Job"),
        reason: "A Volcano Job has no field that suspends it. To stop it by hand, run `vcctl job suspend`.",
        in_object: |job| job["apiVersion"].as_str().is_some_and(|version| version.starts_with("batch.volcano.sh/")),
        in_history: |seen| seen.pods.iter().any(|pod| pod.label("volcano_sh_job_name", pod.bound.end).is_some()),
        ..ANY
    },
    Hazard {
        forbids: &[TimeSlice],
        reason: "Its server (TGI, SGLang, TensorRT-LLM, NIM or Ray Serve) claims most of the GPU memory that is free \
                 as it starts, so the second pod on a GPU gets too little. MIG gives each pod memory of its own.",
        in_history: |seen| {
            let mut served = seen.pods.iter().flat_map(|pod| &pod.app_metrics.served);
            served.any(|model| {
                model.server.reserves_memory()
                    && ModelServer::of(model.server).is_none_or(|server| server.counts_neighbours)
            })
        },
        in_object: |object| {
            let containers = storage::pod_specs(object).into_iter().flat_map(|spec| items(&spec["containers"]));
            containers.filter_map(|container| container["args"].as_array()).any(|args| {
                let mut servers = ModelServer::all().filter(|server| server.counts_neighbours);
                servers.any(|server| objects::flag_among(args, &[server.memory_flag]).is_some())
            })
        },
        ..ANY
    },
    Hazard {
        forbids: &[ScaleDown],
        reason: "An autoscaler sets its replicas already.",
        check: Some("require_no_autoscaler"),
        in_history: |seen| seen.cluster.constraints.autoscaled.contains(seen.workload),
        ..ANY
    },
];

impl Hazard {
    /// The hazards that could forbid `operation` on a workload of this `kind`.
    pub fn possible(operation: Operation, kind: &str) -> impl Iterator<Item = &'static Self> + use<'_> {
        HAZARDS.iter().filter(move |row| row.forbids.contains(&operation) && row.kind.is_none_or(|only| only == kind))
    }

    /// What forbids `operation` on `object`, as far as that object shows.
    pub fn in_object(operation: Operation, object: &Value) -> Option<&'static Self> {
        Self::possible(operation, object["kind"].as_str()?).find(|row| (row.in_object)(object))
    }

    /// What forbids `operation` on a workload, as far as its metrics and the objects that were read show.
    pub fn in_history(operation: Operation, seen: &Observed) -> Option<&'static Self> {
        let object = seen.cluster.definition(seen.workload).and_then(|known| serde_json::from_str(&known.json).ok());
        Self::possible(operation, &seen.workload.kind)
            .find(|row| (row.in_history)(seen) || object.as_ref().is_some_and(row.in_object))
    }
}

/// Whether a model server in `pod` answered a request at any of these `times`.
pub fn is_serving(pod: &Pod, times: &Spans) -> bool {
    let mut counters = pod.app_metrics.served.iter().flat_map(|model| [&model.requests, &model.output_tokens]);
    counters.any(|counter| times.within(pod.bound).any(|span| counter.total(span) > 0.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_forbidden(operation: Operation, api_version: &str, kind: &str, spec: Value) -> bool {
        Hazard::in_object(operation, &json!({ "apiVersion": api_version, "kind": kind, "spec": spec })).is_some()
    }

    #[test]
    fn a_stateful_set_that_deletes_its_claims_may_move_but_not_shrink() {
        let spec = |policy: &str| json!({ "persistentVolumeClaimRetentionPolicy": { "whenScaled": policy } });
        for (operation, expected) in [(Stop, true), (Retire, true), (ScaleDown, true), (Move, false)] {
            assert_eq!(is_forbidden(operation, "apps/v1", "StatefulSet", spec("Delete")), expected);
            assert!(!is_forbidden(operation, "apps/v1", "StatefulSet", spec("Retain")));
        }
    }

    #[test]
    fn only_jobs_that_can_be_suspended_may_stop() {
        let ray_job = |spec| is_forbidden(Stop, "ray.io/v1", "RayJob", spec);
        assert!(!ray_job(json!({ "shutdownAfterJobFinishes": true })));
        assert!(ray_job(json!({})));
        assert!(ray_job(
            json!({ "shutdownAfterJobFinishes": true, "clusterSelector": { "ray.io/cluster": "shared" } })
        ));
        assert!(is_forbidden(Stop, "batch.volcano.sh/v1alpha1", "Job", json!({})));
        assert!(!is_forbidden(Stop, "batch/v1", "Job", json!({})));
    }

    #[test]
    fn a_host_path_in_any_template_forbids_a_move() {
        let template = json!({ "spec": { "containers": [], "volumes": [{ "hostPath": {} }] } });
        assert!(is_forbidden(
            Move,
            "ray.io/v1",
            "RayCluster",
            json!({ "workerGroupSpecs": [{ "template": template }] })
        ));
        assert!(!is_forbidden(Stop, "apps/v1", "Deployment", json!({ "template": template })));
    }

    #[test]
    fn a_notebook_pod_may_stop_only_with_its_home_on_a_volume() {
        let is_forbidden = |claim: &str, path: &str| {
            let spec = json!({
                "containers": [{ "volumeMounts": [{ "name": "files", "mountPath": path }] }],
                "volumes": [{ "name": "files", "persistentVolumeClaim": { "claimName": claim } }],
            });
            let metadata = json!({ "labels": { "hub.jupyter.org/username": "ada" } });
            Hazard::in_object(Stop, &json!({ "kind": "Pod", "metadata": metadata, "spec": spec })).is_some()
        };
        for (claim, path) in [("homes", "/home/jovyan"), ("homes", "/home"), ("claim-ada", "/workspace")] {
            assert!(!is_forbidden(claim, path), "{claim} at {path}");
        }
        for (claim, path) in [("team", "/home/shared"), ("data", "/home/jovyan/data"), ("claim-adam", "/data")] {
            assert!(is_forbidden(claim, path), "{claim} at {path}");
        }
    }
}

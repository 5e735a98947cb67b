//! Jobs that are paused, preempted, replaced or unlabelled.

use report::documents::Plan;
use request::Request;
use serde_json::{Value, json};
use synth::Fleet;

use super::{audited, causes, cluster_queue, job, local_queue, queues, row, stranded, waiting_workload, with_quotas};
use crate::support::{assert_has, fleet};

const QUOTAS: [(&str, u32); 2] = [("busy", 8), ("quiet", 8)];

/// The Workload of the Job `a`, with its quota reserved or lost at `changed`.
fn workload_of_job(created: &str, is_reserved: bool, changed: &str) -> Value {
    let mut workload = waiting_workload("job-a", 1, 8);
    workload["metadata"]["creationTimestamp"] = created.into();
    workload["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": "batch/v1", "kind": "Job", "name": "a", "uid": "uid-ml/Job/a", "controller": true }]);
    let status = if is_reserved { "True" } else { "False" };
    workload["status"] = json!({
        "conditions": [{ "type": "QuotaReserved", "status": status, "lastTransitionTime": changed }],
        "admission": is_reserved.then(|| json!({ "clusterQueue": "busy" })),
    });
    workload
}

fn with_workload(hours: [u32; 2], workload: Value) -> Fleet {
    let mut fleet = with_quotas(2, &QUOTAS, &[job("a", "n1", 8, 0, hours)]);
    fleet.pods[0].waited = None;
    Fleet { given_objects: vec![local_queue(), workload], ..fleet }
}

fn waiting(fleet: &Fleet) -> f64 {
    queues(fleet, &[], &[]).queues.iter().flat_map(causes).sum()
}

#[test]
fn a_pod_that_takes_anothers_place_has_not_waited_since_the_submission() {
    let admitted = workload_of_job("2026-10-01T00:00:00Z", true, "2026-10-01T00:00:00Z");
    assert_eq!(waiting(&with_workload([12, 20], admitted)), 0.0);
}

#[test]
fn a_preempted_job_waits_again_and_a_paused_one_does_not() {
    let mut evicted = workload_of_job("2026-11-02T01:00:00Z", false, "2026-11-02T04:00:00Z");
    assert_eq!(waiting(&with_workload([1, 4], evicted.clone())), 160.0);
    evicted["spec"]["active"] = false.into();
    let suspended = "[[series]]\nname = 'kube_job_status_suspended'\nhours = [4, 25]\nlabels = { namespace = 'ml', job_name = 'a' }";
    let mut paused = with_workload([1, 4], evicted);
    paused.extras.extend(fleet(suspended).extras);
    assert_eq!(waiting(&paused), 0.0);
}

#[test]
fn unlike_pod_sets_count_their_own_gpus() {
    let (mut mixed, head) = (waiting_workload("ray", 2, 8), waiting_workload("head", 1, 1));
    mixed["spec"]["podSets"].as_array_mut().unwrap().push(head["spec"]["podSets"][0].clone());
    let fleet = Fleet { given_objects: vec![local_queue(), mixed], ..with_quotas(3, &[("busy", 20)], &[]) };
    assert_eq!(waiting(&fleet), 17.0 * 12.0);
}

#[test]
fn the_pending_pods_of_a_job_wait_together() {
    let pod =
        |rank| format!("{{ name = 'ml/t-{rank}', workload = 't', kind = 'PyTorchJob', node = '', phase = 'Pending' }}");
    let queues = queues(&fleet(&format!("node = [{{}}]\npod = [{}, {}]", pod(0), pod(1))), &[], &[]);
    assert_eq!((queues.queues[0].jobs, causes(&queues.queues[0])), (1, [0.0, 0.0, 48.0]));
}

#[test]
fn waiting_counts_once_where_no_pod_names_its_queue() {
    let pending = "[[series]]\nname = 'kueue_cluster_queue_resource_pending'\nvalue = 8\nhours = [2, 8]\n\
                   labels = { cluster_queue = 'busy', resource = 'nvidia.com/gpu' }";
    let mut unlabelled = stranded();
    unlabelled.pods.iter_mut().for_each(|pod| pod.labels.clear());
    unlabelled.extras.extend(fleet(pending).extras);
    assert_eq!((waiting(&unlabelled), causes(row(&queues(&unlabelled, &[], &[]), "busy"))), (48.0, [48.0, 0.0, 0.0]));
}

#[test]
fn quota_is_not_shared_where_another_queues_borrowed_jobs_would_be_preempted() {
    let mut serving = job("api", "n3", 4, 0, [0, 1]).replace("busy", "serving");
    serving.push_str(&[job("a", "n1", 8, 0, [2, 8]), job("b", "n1", 8, 6, [8, 14])].concat());
    let given_objects =
        ["quiet", "serving"].map(|name| cluster_queue("v1beta2", name, json!({ "cohortName": "prod" }))).into();
    let fleet = Fleet { given_objects, ..with_quotas(3, &[QUOTAS[0], QUOTAS[1], ("serving", 0)], &[serving]) };
    let Plan { steps, declined, .. } = audited(&fleet).document(Request::Plan(Default::default(), Default::default()));
    assert!(steps.iter().all(|step| step.figures.action != "share-quota"));
    assert_has(&json!(declined).to_string(), &["Another queue of the cohort borrows"]);
}

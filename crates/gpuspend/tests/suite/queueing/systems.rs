//! The queues of Volcano, KAI, ResourceQuota and Slurm.

use ledger::Grouping;
use report::documents::Cost;
use request::Request;
use synth::Fleet;

use super::{audited, causes, queues, row};
use crate::support::prometheus::Prometheus;
use crate::support::{Sandbox, fleet, window_flags};

fn costs(fleet: &Fleet, key: &str) -> Vec<(String, f64)> {
    let Cost { rows, .. } =
        audited(fleet).document(Request::Cost(Default::default(), Grouping::by(key.parse().unwrap())));
    rows.iter().map(|row| (row.key[key].clone(), row.total.amount.cost)).collect()
}

#[test]
fn each_system_gives_its_quota_and_its_waiting() {
    let volcano = "labels = { queue_name = 'ml', resource = 'nvidia.com/gpu' }";
    let hard =
        "labels = { namespace = 'ml', resourcequota = 'gpus', resource = 'requests.nvidia.com/gpu', type = 'hard' }";
    let systems = [
        (
            "volcano",
            "volcano.sh/queue-name",
            format!(
                "{{ name = 'volcano_queue_deserved_scalar_resources', value = 2000, {volcano} }},
                 {{ name = 'volcano_queue_allocated_scalar_resources', value = 2000, {volcano} }},
                 {{ name = 'volcano_queue_request_scalar_resources', value = 3000, {volcano} }}"
            ),
        ),
        (
            "kai",
            "kai.scheduler/queue",
            "{ name = 'kai_queue_deserved_gpus', value = 2, labels.queue_name = 'ml' }".to_owned(),
        ),
        ("resource-quota", "app", format!("{{ name = 'kube_resourcequota', value = 2, {hard} }}")),
    ];
    for (system, label, series) in systems {
        let fleet = fleet(&format!(
            "node = [{{ gpus = 4 }}]
             series = [{series}]
             pod = [{{ name = 'ml/a', gpus = [0, 1], labels.'{label}' = 'ml' }},
                    {{ name = 'ml/b', node = '', phase = 'Pending', labels.'{label}' = 'ml' }}]"
        ));
        let queues = queues(&fleet, &[], &[]);
        let queue = row(&queues, "ml");
        assert_eq!(
            (queue.system, queue.quota_gpus, queue.gpu_hours, causes(queue)),
            (Some(system), Some(2.0), 48.0, [24.0, 0.0, 0.0])
        );
        assert!(costs(&fleet, "queue").contains(&("ml".to_owned(), 96.0)), "{system}");
    }
}

/// Ada's job waits four hours, and runs twelve on one of a worker's two GPUs. Her next job depends on it.
fn slurm(more: &str) -> Fleet {
    let info = |id, hours, state| {
        format!(
            "[[series]]\nname = 'slurm_job_info'\nhours = {hours}\nlabels = {{ job_id = '{id}', job_name = 'train', \
             user_name = 'ada', slurm_partition = 'long', submit_time = '1793584800', job_state = {state} }}\n"
        )
    };
    fleet(&format!(
        "{more}
         node = [{{ gpus = 2 }}]
         pod = [{{ name = 'slurm/worker-0', workload = 'worker', kind = 'StatefulSet', gpus = [0, 1], slurm_jobs = [['7', 0, [6, 18]]] }}]
         {}{}{}",
        info(7, "[2, 6]", "'PENDING'"),
        info(7, "[6, 18]", "'RUNNING'"),
        info(8, "[2, 25]", "'PENDING', job_state_reason = 'Dependency'"),
    ))
}

#[test]
fn a_slurm_job_its_user_and_its_partition_pay_and_the_rest_of_a_worker_is_unallocated() {
    let fleet = slurm("");
    for (key, payer) in [("label:user", "ada"), ("queue", "long")] {
        assert_eq!(costs(&fleet, key), [("(unallocated)".to_owned(), 72.0), (payer.to_owned(), 24.0)]);
    }
    assert!(costs(&fleet, "workload")[1].0.contains("train-7"));
    assert_eq!(row(&queues(&fleet, &[], &[]), "long").wait_hours.unwrap().mean, 4.0);
}

#[test]
fn a_hole_in_telemetry_is_paid_by_the_job_around_it_or_else_by_the_worker() {
    let fleet = slurm("outage = [{ hours = [8, 12], of = 'DCGM' }, { hours = [20, 22], of = 'DCGM' }]");
    let expected = [("(unallocated)", 64.0), ("ada", 24.0), ("(none)", 8.0)];
    assert_eq!(costs(&fleet, "label:user"), expected.map(|(payer, cost)| (payer.to_owned(), cost)));
}

#[test]
fn slurms_waits_are_the_same_in_a_redacted_store() {
    let (fleet, sandbox) = (slurm(""), Sandbox::new());
    let (prometheus, window) = (Prometheus::of(&fleet), window_flags(fleet.window()));
    sandbox.run(&format!("collect --redact --store history --prometheus {} {window}", prometheus.url)).success();
    let queue = sandbox.json(&format!("queues --store history {window}"))["queues"][0].take();
    assert!(queue["name"] != "long" && queue["jobs"] == 1 && queue["wait_hours"]["mean"] == 4.0, "{queue}");
}

#[test]
fn a_prometheus_is_asked_when_the_jobs_under_a_resource_quota_were_submitted() {
    let fleet = fleet(
        "node = [{ gpus = 2 }]
         pod = [{ name = 'ml/a-0', workload = 'a', kind = 'Job', hours = [6, 9], waited = 5 }]
         without = ['kube_job_status_suspended']
         [[series]]
         name = 'kube_resourcequota'
         labels = { namespace = 'ml', resourcequota = 'gpus', resource = 'requests.nvidia.com/gpu', type = 'hard' }",
    );
    let prometheus = Prometheus::of(&fleet);
    let queues =
        Sandbox::new().json(&format!("queues --prometheus {} {}", prometheus.url, window_flags(fleet.window())));
    assert_eq!(queues["queues"][0]["wait_hours"]["mean"], 5.0);
}

//! The queues of Volcano, KAI, ResourceQuota and Slurm.

use ledger::Grouping;
use report::documents::Cost;
use request::Request;
use synth::Fleet;

use super::{audited, causes, queues, row};
use crate::support::fleet;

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

#[test]
fn a_slurm_job_its_user_and_its_partition_pay_and_the_rest_of_a_worker_is_unallocated() {
    let fleet = fleet(
        "node = [{ gpus = 2 }]
         pod = [{ name = 'slurm/worker-0', workload = 'worker', kind = 'StatefulSet', gpus = [0, 1], slurm_jobs = [['7', 0, [6, 18]]] }]
         [[series]]
         name = 'slurm_job_info'
         hours = [2, 6]
         labels = { job_id = '7', job_name = 'train', user_name = 'ada', slurm_partition = 'long', job_state = 'PENDING' }
         [[series]]
         name = 'slurm_job_info'
         hours = [6, 18]
         labels = { job_id = '7', job_name = 'train', user_name = 'ada', slurm_partition = 'long', job_state = 'RUNNING' }",
    );
    for (key, payer) in [("label:user", "ada"), ("queue", "long")] {
        assert_eq!(costs(&fleet, key), [("(unallocated)".to_owned(), 72.0), (payer.to_owned(), 24.0)]);
    }
    assert!(costs(&fleet, "workload")[1].0.contains("train-7"));
    assert_eq!(row(&queues(&fleet, &[], &[]), "long").wait_hours.unwrap().mean, 4.0);
}

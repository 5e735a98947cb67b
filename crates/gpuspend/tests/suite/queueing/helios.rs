//! SenseTime's real quotas, use and waiting, as the series of a cluster under Kueue.

use std::collections::BTreeMap;

use report::documents::Queues;
use request::Request;
use scenarios::Audited;
use synth::{Extra, Fleet, Node, Pod};

use crate::support::traces::{Row, number, rows};

const STEP_HOURS: f64 = 1.0 / 12.0;

/// Each stretch of steps with one value, and its hours.
fn stretches<T: Copy + PartialEq>(values: &[T]) -> impl Iterator<Item = (T, (f64, f64))> {
    values.chunk_by(|a, b| a == b).scan(0, |end, same| {
        *end += same.len();
        Some((same[0], ((*end - same.len()) as f64 * STEP_HOURS, *end as f64 * STEP_HOURS)))
    })
}

#[test]
#[ignore = "needs the published files of GPUSPEND_DATA"]
fn measured_gpus_that_stood_free_while_jobs_waited_match_a_direct_sum() {
    let Some(rows) = rows("helios-queues.csv.gz") else { return };
    let (mut steps, mut pending) = (BTreeMap::<&str, Vec<&Row>>::new(), BTreeMap::<&str, Vec<f64>>::new());
    for row in &rows {
        steps.entry(&row["time"]).or_default().push(row);
    }
    let total =
        |column| Vec::from_iter(steps.values().map(|step| step.iter().map(|row| number(row, column)).sum::<f64>()));
    let free =
        Vec::from_iter(total("quota_gpus").into_iter().zip(total("running_gpus")).map(|(quota, used)| quota - used));
    let direct: f64 =
        free.iter().zip(total("pending_gpus")).map(|(free, pending)| free.min(pending) * STEP_HOURS).sum();

    // The trace names no job and no node. The GPU with the number N is held whenever at most N are free.
    let without = ["kube_pod_status_phase", "kube_pod_annotations", "kube_pod_labels"].map(str::to_owned).into();
    let mut fleet = Fleet { hours: free.len() as f64 * STEP_HOURS, scrape_seconds: 150, without, ..Fleet::default() };
    for gpu in 0..(free.iter().copied().fold(0.0, f64::max) as usize).next_multiple_of(8) {
        let node = format!("n{}", gpu / 8);
        let is_held = Vec::from_iter(free.iter().map(|free| *free <= gpu as f64));
        fleet.pods.extend(stretches(&is_held).filter(|(is_held, _)| *is_held).map(|(_, hours)| Pod {
            name: format!("ml/on-{gpu}-at-{:.0}", hours.0 / STEP_HOURS),
            node: node.clone(),
            hours: Some(hours),
            gpus: vec![gpu % 8],
            kind: String::new(),
            cpus: 0.0,
            memory_gib: 0.0,
            ..Pod::default()
        }));
        fleet.nodes.extend((gpu % 8 == 0).then(|| Node { name: node, gpus: 8, monitored: false, ..Node::default() }));
    }
    for row in steps.values().flatten() {
        pending.entry(&row["vc"]).or_default().push(number(row, "pending_gpus"));
    }
    for (queue, gpus) in &pending {
        let labels = [("cluster_queue", *queue), ("resource", "nvidia.com/gpu")];
        fleet.extras.extend(stretches(gpus).map(|(gpus, hours)| Extra {
            name: "kueue_cluster_queue_resource_pending".to_owned(),
            labels: labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            value: Some(gpus),
            per_hour: None,
            hours: Some(hours),
        }));
    }

    let mut audited = Audited::new(loader::synthetic(&fleet, fleet.window()), Default::default());
    let queues: Queues = audited.document(Request::Queues(Default::default(), Default::default()));
    let (idle, waiting) =
        (queues.idle_while_waiting.gpu_hours, queues.queues.iter().map(|row| row.waiting_gpu_hours.all()).sum::<f64>());
    let all_pending = total("pending_gpus").iter().sum::<f64>() * STEP_HOURS;
    println!(
        "free while jobs waited: {idle:.1} GPU-hours, and {direct:.1} by the rows. Waiting: {waiting:.1} and {all_pending:.1}"
    );
    assert!((idle - direct).abs() < 0.1 && (waiting - all_pending).abs() < 0.1);
}

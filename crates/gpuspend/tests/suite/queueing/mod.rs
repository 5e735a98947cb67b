//! `queues`: what is read of each system, the causes of waiting, and what-ifs.

mod helios;
mod systems;
mod untidy;

use loader::HistoryStore;
use report::documents::{Plan, QueueRow, Queues};
use request::{QueueLimits, Request};
use scenarios::Audited;
use serde_json::{Value, json};
use settings::Settings;
use synth::Fleet;

use crate::support::{Sandbox, assert_has, fleet, window_flags};

const PRICE: &str = "price = [{ gpu_hour = 2 }]";

fn audited(fleet: &Fleet) -> Audited {
    let history = match fleet.given_objects.is_empty() {
        true => loader::synthetic(fleet, fleet.window()),
        false => loader::synthetic_with_objects(fleet, fleet.window()),
    };
    Audited::new(history, Settings::parse(PRICE).unwrap())
}

fn queues(fleet: &Fleet, quotas: &[(&str, u32)], nodes: &[(&str, u32)]) -> Queues {
    let [quotas, nodes] =
        [quotas, nodes].map(|pairs| pairs.iter().map(|(name, count)| ((*name).to_owned(), *count)).collect());
    audited(fleet).document(Request::Queues(Default::default(), QueueLimits { quotas, nodes }))
}

fn row<'q>(queues: &'q Queues, name: &str) -> &'q QueueRow {
    queues.queues.iter().find(|row| row.name == name).unwrap_or_else(|| panic!("no {name} in {}", json!(queues)))
}

/// Its waiting GPU-hours for quota, for fragmentation and for capacity.
fn causes(row: &QueueRow) -> [f64; 3] {
    [row.waiting_gpu_hours.quota, row.waiting_gpu_hours.fragmentation, row.waiting_gpu_hours.capacity].map(f64::round)
}

/// A job of the queue `busy`, on the first GPUs of a node.
fn job(name: &str, node: &str, gpus: usize, waited: u32, hours: [u32; 2]) -> String {
    format!(
        "[[pod]]\nname = 'ml/{name}-0'\nworkload = '{name}'\nkind = 'Job'\nnode = '{node}'\ngpus = {:?}\nwaited = {waited}\n\
         hours = {hours:?}\nends = 'Succeeded'\nlabels.'kueue.x-k8s.io/cluster-queue-name' = 'busy'\n",
        Vec::from_iter(0..gpus)
    )
}

fn with_quotas(nodes: usize, quotas: &[(&str, u32)], jobs: &[String]) -> Fleet {
    let nodes: String = (1..=nodes).map(|number| format!("[[node]]\nname = 'n{number}'\ngpus = 8\n")).collect();
    let quota = |(queue, gpus): &(&str, u32)| {
        format!(
            "[[series]]\nname = 'kueue_cluster_queue_nominal_quota'\nvalue = {gpus}\n\
             labels = {{ cluster_queue = '{queue}', flavor = 'a100', resource = 'nvidia.com/gpu' }}\n"
        )
    };
    fleet(&format!("{nodes}{}{}", quotas.iter().map(quota).collect::<String>(), jobs.concat()))
}

/// The second of two jobs waits six hours, beside the node of the queue `quiet`.
fn stranded() -> Fleet {
    with_quotas(2, &[("busy", 8), ("quiet", 8)], &[job("a", "n1", 8, 0, [2, 8]), job("b", "n1", 8, 6, [8, 14])])
}

/// A Workload that still waits in `busy`, since noon.
fn waiting_workload(name: &str, pods: u32, gpus: u32) -> Value {
    let template =
        json!({ "spec": { "containers": [{ "resources": { "limits": { "nvidia.com/gpu": gpus.to_string() } } }] } });
    json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload",
        "metadata": { "namespace": "ml", "name": name, "uid": name, "creationTimestamp": "2026-11-02T12:00:00Z" },
        "spec": { "queueName": "main", "podSets": [{ "count": pods, "template": template }] },
        "status": { "conditions": [{ "type": "QuotaReserved", "status": "False" }] },
    })
}

fn local_queue() -> Value {
    json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue",
        "metadata": { "namespace": "ml", "name": "main", "uid": "main" }, "spec": { "clusterQueue": "busy" },
    })
}

fn cluster_queue(version: &str, name: &str, mut spec: Value) -> Value {
    let flavor = json!({ "name": "a100", "resources": [{ "name": "nvidia.com/gpu", "nominalQuota": "8" }] });
    spec["resourceGroups"] = json!([{ "coveredResources": ["nvidia.com/gpu"], "flavors": [flavor] }]);
    json!({ "apiVersion": format!("kueue.x-k8s.io/{version}"), "kind": "ClusterQueue", "metadata": { "name": name, "uid": name }, "spec": spec })
}

#[test]
fn each_waiting_gpu_hour_has_one_cause() {
    let by_quota = queues(&stranded(), &[], &[]);
    assert_eq!((causes(row(&by_quota, "busy")), by_quota.idle_while_waiting.cost), ([48.0, 0.0, 0.0], 96.0));
    assert_eq!(
        (row(&by_quota, "quiet").stranded.gpu_hours, row(&by_quota, "busy").wait_hours.unwrap().mean),
        (48.0, 3.0)
    );

    let beside = |gpus| {
        let jobs = [job("a", "n1", gpus, 0, [2, 8]), job("b", "n2", gpus, 0, [2, 8]), job("c", "n1", 8, 6, [8, 14])];
        let queues = queues(&with_quotas(2, &[("busy", 16)], &jobs), &[], &[]);
        (causes(row(&queues, "busy")), queues.idle_while_waiting.gpu_hours)
    };
    assert_eq!((beside(4), beside(5)), (([0.0, 48.0, 0.0], 48.0), ([0.0, 0.0, 48.0], 0.0)));
}

#[test]
fn one_free_gpu_excuses_one_waiting_job() {
    let jobs = [job("a", "n1", 8, 0, [2, 8]), job("b", "n1", 8, 6, [8, 14]), job("c", "n1", 8, 12, [14, 20])];
    let queues = queues(&with_quotas(2, &[("busy", 8)], &jobs), &[], &[]);
    assert_eq!((causes(row(&queues, "busy")), queues.idle_while_waiting.gpu_hours), ([96.0, 0.0, 48.0], 96.0));
}

#[test]
fn a_what_if_gives_the_new_waits_and_the_price_of_an_hour_less() {
    let mean = |queues: &Queues| row(queues, "busy").what_if.as_ref().unwrap().wait_hours.unwrap().mean;
    let more_quota = queues(&stranded(), &[("busy", 16)], &[]);
    let what_if = more_quota.what_if.as_ref().unwrap();
    assert_eq!((mean(&more_quota), what_if.wait_hours_change, what_if.estimate), (0.0, -6.0, false));

    let one_node = with_quotas(1, &[("busy", 16)], &[job("a", "n1", 8, 0, [2, 8]), job("b", "n1", 8, 6, [8, 14])]);
    let what_if = queues(&one_node, &[], &[("gpu", 2)]).what_if.unwrap();
    assert_eq!((what_if.cost_change, what_if.cost_per_wait_hour), (Some(384.0), Some(64.0)));
}

#[test]
fn a_replay_that_misses_the_record_or_a_policy_is_an_estimate() {
    let unexplained = with_quotas(2, &[("busy", 16)], &[job("a", "n1", 8, 6, [8, 14])]);
    let what_if = queues(&unexplained, &[("busy", 8)], &[]).what_if.unwrap();
    assert_eq!(
        (what_if.estimate, what_if.recorded_mean_wait_hours, what_if.unchanged_mean_wait_hours),
        (true, Some(6.0), Some(0.0))
    );

    let given_objects = vec![cluster_queue("v1beta2", "busy", json!({ "fairSharing": { "weight": "2" } }))];
    let what_if = queues(&Fleet { given_objects, ..stranded() }, &[("busy", 16)], &[]).what_if.unwrap();
    assert!(what_if.estimate);
    assert_has(&what_if.doubts.concat(), &["fair sharing"]);
}

#[test]
fn the_cohort_is_read_in_both_versions() {
    for (version, field) in [("v1beta1", "cohort"), ("v1beta2", "cohortName")] {
        let given_objects = ["busy", "quiet"].map(|name| cluster_queue(version, name, json!({ field: "all" }))).into();
        let queues = queues(&Fleet { given_objects, ..stranded() }, &[("quiet", 8)], &[]);
        let busy = row(&queues, "busy");
        assert_eq!(
            (busy.cohort.as_deref(), busy.what_if.as_ref().unwrap().wait_hours.unwrap().mean),
            (Some("all"), 0.0)
        );
    }
}

#[test]
fn a_job_that_still_waits_counts_and_one_that_never_fits_does_not() {
    let workloads =
        [waiting_workload("fits", 1, 8), waiting_workload("too-wide", 1, 9), waiting_workload("over-quota", 2, 8)];
    let queues = queues(
        &Fleet { given_objects: workloads.into_iter().chain([local_queue()]).collect(), ..stranded() },
        &[],
        &[],
    );
    let busy = row(&queues, "busy");
    assert_eq!(
        (busy.jobs, busy.jobs_waiting, busy.wait_hours.unwrap().mean, causes(busy)),
        (3, 1, 6.0, [144.0, 0.0, 0.0])
    );
    assert_eq!(Vec::from_iter(queues.never_fit.iter().map(|job| &job.subject.name)), ["over-quota", "too-wide"]);
}

#[test]
fn the_store_keeps_a_workload_that_kueue_has_deleted() {
    let (sandbox, names) = (Sandbox::new(), loader::series_names(&Settings::default()));
    let (store, whole) = (HistoryStore::open_to_write(&sandbox.path("history"), None, false).unwrap(), stranded());
    let given_objects = vec![local_queue(), waiting_workload("withdrawn", 1, 8)];
    for fleet in [&Fleet { hours: 16.0, given_objects, ..stranded() }, &whole] {
        let read = |piece| loader::synthetic_piece(fleet, piece, &names, true);
        app::Round::new(&store, &names).fill(0, fleet.window(), false, read).unwrap();
    }
    let busy = sandbox.json(&format!("queues --store history {}", window_flags(whole.window())))["queues"][0].take();
    // It waited from noon until it was last listed, at five past five.
    assert_eq!(
        [&busy["jobs"], &busy["jobs_waiting"], &busy["waiting_gpu_hours"]["quota"]],
        [&json!(3), &json!(0), &json!(88.666667)]
    );
}

#[test]
fn sharing_quota_ends_the_waiting_and_saves_no_cash() {
    let Plan { steps, .. } = audited(&stranded()).document(Request::Plan(Default::default(), Default::default()));
    let step = &steps.iter().find(|step| step.figures.action == "share-quota").unwrap().figures;
    assert_eq!((step.waiting_gpu_hours_ended, step.lost_gpu_hours, step.monthly_saving), (48.0, 0.0, 0.0));
}

#[test]
fn a_step_ends_waiting_only_with_nodes_that_were_held() {
    let ended = |second_node: &str| {
        let fleet = fleet(&format!(
            "node = [{{ name = 'n1' }}, {{ name = 'n2' }}]
             pod = [{{ name = 'ml/a' }}, {second_node}]
             series = [{{ name = 'kueue_cluster_queue_resource_pending', labels = {{ cluster_queue = 'q', resource = 'nvidia.com/gpu' }} }}]"
        ));
        let Plan { steps, .. } = audited(&fleet).document(Request::Plan(Default::default(), Default::default()));
        steps.iter().map(|step| step.figures.waiting_gpu_hours_ended).sum::<f64>()
    };
    assert_eq!([ended("{ name = 'ml/idle', node = 'n2', util = 0 }"), ended("")], [24.0, 0.0]);
}

#[test]
fn an_unknown_queue_or_pool_is_an_error_that_lists_the_known_ones() {
    let sandbox = Sandbox::new();
    sandbox.run("queues --demo --window 1d --quota eval=8").assert_error(2, &["`eval`", "evals, robotics"]);
    sandbox.run("queues --demo --window 1d --nodes bach=8").assert_error(2, &["`bach`", "batch"]);
    sandbox.run("queues --demo --quota evals").assert_error(2, &["NAME=COUNT"]);
}

//! What manifests would cost, before they are applied.

use std::collections::BTreeSet;

use platform::WORKLOAD_KINDS;
use report::documents::Estimation;
use request::{EstimateQuery, ManifestSource, Request};
use serde_json::{Value, json};

use crate::billing::stored;
use crate::prepaid::audited;
use crate::support::served::Served;
use crate::support::{assert_has, assert_same};

const MONTH: f64 = 730.0;
const PRICE: &str = "price = [{ gpu_hour = 4 }]";
const HALF_FULL: &str =
    "node = [{ gpus = 8 }]\npod = [{ name = 'serve/api-1', workload = 'api', gpus = [0, 1, 2, 3] }]";
const TWO_REPLICAS: &str = "node = [{ name = 'n1' }, { name = 'n2' }]
    pod = [{ name = 'serve/api-1', workload = 'api' }, { name = 'serve/api-2', workload = 'api', node = 'n2' }]";

/// A Deployment in the namespace `serve`. `spec` is added to its pods'.
pub fn deployment(name: &str, replicas: u32, gpus: u32, spec: Value) -> Value {
    let mut pod = json!({ "containers": [{ "name": "main", "resources": { "limits": { "nvidia.com/gpu": gpus } } }] });
    pod.as_object_mut().unwrap().extend(spec.as_object().cloned().unwrap_or_default());
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name, "namespace": "serve" },
        "spec": { "replicas": replicas, "template": { "spec": pod } },
    })
}

fn against(fleet: &str, settings: &str, manifests: &str, base: Option<&str>) -> Estimation {
    let text = |text: &str| ManifestSource::Text(text.to_owned());
    let query = EstimateQuery { manifests: vec![text(manifests)], base: base.map(text).into_iter().collect() };
    audited(fleet, settings).document(Request::Estimate(Default::default(), query))
}

fn estimate(fleet: &str, settings: &str, manifests: &Value) -> Estimation {
    against(fleet, settings, &manifests.to_string(), None)
}

/// The change of the charge and of the bill, for an hour.
fn hourly(estimation: &Estimation) -> [f64; 2] {
    assert!(estimation.priced, "{estimation:?}");
    [estimation.monthly_charge_change, estimation.monthly_bill_change]
        .map(|monthly| (monthly / MONTH * 10.0).round() / 10.0)
}

fn of(fleet: &str, settings: &str, manifests: Value) -> [f64; 2] {
    hourly(&estimate(fleet, settings, &manifests))
}

#[test]
fn the_bill_moves_only_with_the_nodes() {
    for (replicas, expected) in [(2, [8.0, 0.0]), (6, [24.0, 32.0]), (21, [84.0, 96.0]), (1_000_000, [4e6, 4e6])] {
        assert_eq!(of(HALF_FULL, PRICE, deployment("embed", replicas, 1, json!({}))), expected);
    }
    let apart = json!({ "affinity": { "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [{ "topologyKey": "kubernetes.io/hostname" }],
    } } });
    assert_eq!(of(HALF_FULL, PRICE, deployment("embed", 3, 1, apart)), [12.0, 64.0]);
    let mut hungry = deployment("embed", 2, 1, json!({}));
    hungry["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = json!({ "cpu": "60" });
    assert_eq!(of(HALF_FULL, PRICE, hungry), [8.0, 32.0]);
    let both = json!([deployment("a", 5, 1, json!({})), deployment("b", 1, 7, json!({}))]);
    assert_eq!(of(HALF_FULL, PRICE, both), [48.0, 32.0]);
}

#[test]
fn a_running_workload_is_compared_with_what_it_is_now() {
    for (replicas, gpus, expected) in
        [(1, 4, [0.0, 0.0]), (2, 4, [16.0, 0.0]), (1, 8, [16.0, 0.0]), (1, 1, [-12.0, 0.0])]
    {
        assert_eq!(of(HALF_FULL, PRICE, deployment("api", replicas, gpus, json!({}))), expected);
    }
    assert_eq!(of(HALF_FULL, PRICE, deployment("api", 1, 0, json!({}))), [-16.0, -32.0]);
    let grown = TWO_REPLICAS.replace("node = 'n2'", "node = 'n2', hours = [18, 25]");
    assert_eq!(
        [2, 1, 3].map(|replicas| of(&grown, PRICE, deployment("api", replicas, 1, json!({})))),
        [[0.0; 2], [-4.0; 2], [4.0; 2]]
    );

    let mut bare = deployment("api", 0, 1, json!({}));
    bare["metadata"].as_object_mut().unwrap().remove("namespace");
    bare["spec"].as_object_mut().unwrap().remove("replicas");
    let estimation = estimate(TWO_REPLICAS, PRICE, &bare);
    assert_eq!((hourly(&estimation), estimation.workloads[0].gpus_after), ([0.0; 2], Some(2.0)));
}

#[test]
fn prepaid_nodes_and_commitments_save_no_cash() {
    let fewer = || deployment("api", 1, 1, json!({}));
    assert_eq!(of(TWO_REPLICAS, "price = [{ gpu_hour = 4, committed = true }]", fewer()), [-4.0, 0.0]);
    assert_eq!(of(TWO_REPLICAS, &format!("{PRICE}\ncommitment = [{{ hourly = 7 }}]"), fewer()), [-4.0, -1.0]);
    let more = || deployment("api", 3, 1, json!({}));
    assert_eq!(of(TWO_REPLICAS, &format!("{PRICE}\ncommitment = [{{ hourly = 11 }}]"), more()), [4.0, 1.0]);
    assert_eq!(of(TWO_REPLICAS, "price = [{ gpu_hour = 4, committed = true }]", more()), [4.0, 4.0]);
}

#[test]
fn a_schedule_and_an_autoscaler_keep_their_recorded_hours() {
    let nightly =
        "node = [{ gpus = 8 }]\npod = [{ name = 'serve/etl-1', workload = 'etl', kind = 'CronJob', hours = [2, 8] }]";
    let cron_job = |gpus| {
        let job = json!({ "spec": { "template": deployment("", 0, gpus, json!({}))["spec"]["template"] } });
        json!({ "apiVersion": "batch/v1", "kind": "CronJob", "metadata": { "name": "etl" }, "spec": { "jobTemplate": job } })
    };
    assert_eq!([1, 3].map(|gpus| of(nightly, PRICE, cron_job(gpus))), [[0.0, 0.0], [2.0, 0.0]]);

    let by_day = TWO_REPLICAS.replace("node = 'n2'", "node = 'n2', hours = [6, 18]");
    let scaled = |fewest| {
        let spec = json!({ "scaleTargetRef": { "kind": "Deployment", "name": "api" }, "minReplicas": fewest, "maxReplicas": 5 });
        let autoscaler = json!({ "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "spec": spec });
        json!([deployment("api", 9, 1, json!({})), autoscaler])
    };
    assert_eq!([1, 2].map(|fewest| of(&by_day, PRICE, scaled(fewest))), [[0.0, 0.0], [2.0, 0.0]]);
}

#[test]
fn a_pod_goes_only_where_it_could_run() {
    let fleet = "node = [{ name = 'n1', gpus = 8 }, { name = 'small', pool = 'small', model = 'NVIDIA L4', gpu_mib = 23034 }]\npod = [{ name = 'ml/a' }]";
    let settings = "price = [{ match = { pool = 'small' }, gpu_hour = 1 }, { gpu_hour = 4 }]
        offering = [{ instance_type = 'big', gpu_model = 'H100', gpus = 16, vcpus = 96, memory_gib = 999, node_hour = 80 }]";
    let selecting = |key: &str, value: &str| deployment("new", 2, 1, json!({ "nodeSelector": { key: value } }));
    assert_eq!(of(fleet, settings, selecting("karpenter.sh/nodepool", "small")), [2.0, 1.0]);
    assert_eq!(of(fleet, settings, selecting("cloud.google.com/gke-accelerator", "nvidia-a100-80gb")), [8.0, 0.0]);
    assert_eq!(of(fleet, settings, selecting("node.kubernetes.io/instance-type", "big")), [10.0, 80.0]);
    assert_eq!(of(fleet, settings, deployment("new", 1, 12, json!({}))), [60.0, 80.0]);

    let mut other_vendor = deployment("new", 1, 1, json!({}));
    other_vendor["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = json!({ "amd.com/gpu": 1 });
    for manifest in [deployment("new", 1, 17, json!({})), selecting("karpenter.sh/nodepool", "gone"), other_vendor] {
        let Estimation { priced, workloads, .. } = estimate(fleet, settings, &manifest);
        assert!(!priced && workloads[0].monthly_charge_change.is_none());
        assert_has(workloads[0].problem.unwrap(), &["fits no known machine"]);
    }
}

#[test]
fn a_replica_of_a_shared_gpu_costs_its_share() {
    let sliced = "node = [{ advertises = { 'nvidia.com/gpu' = 4 }, labels = { 'nvidia.com/gpu.replicas' = '4' } }]
        pod = [{ name = 'serve/api-1', workload = 'api' }]";
    assert_eq!(
        [1, 4, 5].map(|replicas| of(sliced, PRICE, deployment("api", replicas, 1, json!({})))),
        [[0.0; 2], [3.0, 0.0], [4.0; 2]]
    );
}

#[test]
fn the_base_shows_what_is_deleted_and_what_is_untouched() {
    let (api, unapplied) = (deployment("api", 2, 1, json!({})), deployment("later", 5, 1, json!({})));
    let base = json!([api, unapplied]).to_string();
    assert_eq!(hourly(&against(TWO_REPLICAS, PRICE, &unapplied.to_string(), Some(&base))), [-8.0; 2]);
    assert!(against(TWO_REPLICAS, PRICE, &base, Some(&base)).workloads.is_empty());
}

#[test]
fn every_kind_of_workload_has_its_gpus_counted() {
    let Estimation { workloads, priced, .. } = against(HALF_FULL, PRICE, include_str!("kinds.yaml"), None);
    for workload in &workloads {
        let asked: f64 = workload.subject.name.rsplit('-').next().unwrap().parse().unwrap();
        assert_eq!(
            (workload.gpus_after, workload.monthly_charge_change),
            (Some(asked), Some(asked * 4.0 * MONTH)),
            "{workload:?}"
        );
    }
    let kinds: BTreeSet<&str> = workloads.iter().map(|workload| &*workload.subject.kind).collect();
    assert_eq!((kinds, priced), (WORKLOAD_KINDS.iter().map(|row| row.kind).collect(), true));
    assert_eq!(workloads.len(), WORKLOAD_KINDS.len() + 3);
}

#[test]
fn the_command_names_what_it_cannot_read_and_gates_on_both_figures() {
    let sandbox = stored(&format!("hours = 48\n{HALF_FULL}"), PRICE);
    let (run, good) =
        (|rest: &str| sandbox.run(&format!("estimate --store history {rest}")), deployment("embed", 2, 1, json!({})));
    for (text, words) in [
        (format!("---\n{good}\n---\nkind: [\n  a: b\nx"), &["bad.yaml", "line"][..]),
        (format!("{good}\n---\n# A comment\nname: x\n"), &["bad.yaml", "line 4", "`kind`"]),
        (format!("\n\n{}", good.to_string().replace(":2,", ":-2,")), &["bad.yaml", "line 3", "`replicas`"]),
        (good.to_string().replace(":1}", ":\"one\"}"), &["line 1", "not a quantity"]),
        ("# nothing\n---\n".to_owned(), &["bad.yaml", "no object"]),
    ] {
        sandbox.write("bad.yaml", text);
        run("bad.yaml").assert_error(2, words);
    }
    sandbox.write("good.json", good.to_string());
    assert_has(
        &run("good.json -o markdown --fail-on monthly_bill_change>0").success(),
        &["$5,840", "paid for already"],
    );
    let trips = |rest: &str, cause: &str| {
        let outcome = run(rest);
        assert!(outcome.status == 3 && outcome.stderr.contains(cause), "{}", outcome.stderr);
    };
    trips("good.json --fail-on monthly_charge_change>5000", "5840");
    sandbox.write("other.json", good.to_string().replace("Deployment", "Trainer"));
    trips("other.json --fail-on monthly_bill_change>1e9", "not known");
    run("good.json --fail-on waste_ratio>0.5").assert_error(2, &["only the gates"]);

    let served = Served::ready(&sandbox, "--store history");
    let post = |path: &str| reqwest::blocking::Client::new().post(served.request(path).build().unwrap().url().clone());
    let reply = post("api/v1/estimate").body(good.to_string()).send().unwrap().text().unwrap();
    assert_same("the route", &serde_json::from_str(&reply).unwrap(), &run("good.json -o json").json());
    let form = post("estimated").header("content-type", "application/x-www-form-urlencoded");
    let typed: String = good.to_string().replace("embed", "<i>").bytes().map(|byte| format!("%{byte:02X}")).collect();
    let page = form.body(format!("manifests={typed}&namespace=")).send().unwrap().text().unwrap();
    assert!(page.contains("+$5,840") && !page.contains("<i>"), "{page}");
}

#[test]
fn gpus_that_are_declared_elsewhere_are_unknown_and_not_none() {
    let object = |api_version: &str, kind: &str, spec| json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "x" }, "spec": spec });
    let claims = deployment("new", 1, 0, json!({ "resourceClaims": [{ "resourceClaimTemplateName": "absent" }] }));
    let runtime =
        object("serving.kserve.io/v1alpha1", "ServingRuntime", deployment("", 1, 1, json!({}))["spec"].clone());
    let served = object(
        "serving.kserve.io/v1beta1",
        "InferenceService",
        json!({ "predictor": { "model": { "runtime": "x" } } }),
    );
    let trained = object("trainer.kubeflow.org/v1alpha1", "TrainJob", json!({ "runtimeRef": { "name": "torch" } }));
    let scaler = object(
        "keda.sh/v1alpha1",
        "ScaledObject",
        json!({ "scaleTargetRef": { "name": "api" }, "minReplicaCount": 9 }),
    );
    for manifests in [claims, json!([runtime, served]), trained, scaler] {
        assert!(!estimate(TWO_REPLICAS, PRICE, &manifests).priced, "{manifests}");
    }
}

#[test]
fn like_groups_generated_names_and_daemon_sets_are_counted_as_they_run() {
    let template = &deployment("", 1, 1, json!({}))["spec"]["template"];
    let groups = [0, 1].map(|fewest| json!({ "minReplicas": fewest, "maxReplicas": fewest + 1, "template": template }));
    let spec = json!({ "enableInTreeAutoscaling": true, "workerGroupSpecs": groups });
    let ray = json!({ "apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": { "name": "api" }, "spec": spec });
    assert_eq!(of(&TWO_REPLICAS.replace("workload =", "kind = 'RayCluster', workload ="), PRICE, ray), [0.0; 2]);

    let of_kind = |api_version: &str, kind: &str| json!({ "apiVersion": api_version, "kind": kind, "metadata": { "generateName": "x-" }, "spec": { "template": template } });
    assert_eq!(of(HALF_FULL, PRICE, json!([of_kind("batch/v1", "Job"), of_kind("batch/v1", "Job")])), [8.0, 0.0]);
    assert_eq!(of(TWO_REPLICAS, PRICE, of_kind("apps/v1", "DaemonSet")), [0.0; 2]);
}

#[test]
fn new_requests_a_new_spread_and_a_rollout_of_a_deployment_are_changes() {
    let packed = "node = [{ gpus = 8 }]\npod = [{ name = 'serve/api-1', workload = 'api' }, { name = 'serve/api-2', workload = 'api', gpus = [1] }]";
    let mut hungry = deployment("api", 2, 1, json!({}));
    hungry["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = json!({ "cpu": "60" });
    let apart =
        json!({ "requiredDuringSchedulingIgnoredDuringExecution": [{ "topologyKey": "kubernetes.io/hostname" }] });
    for manifest in [hungry, deployment("api", 2, 1, json!({ "affinity": { "podAntiAffinity": apart } }))] {
        assert_eq!(of(packed, PRICE, manifest), [0.0, 32.0]);
    }
    let spec = json!({ "replicas": 3, "workloadRef": { "name": "api" } });
    let rollout =
        json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": { "name": "api" }, "spec": spec });
    assert_eq!(of(packed, PRICE, json!([deployment("api", 0, 1, json!({})), rollout])), [4.0, 0.0]);
}

#[test]
fn mig_instances_are_priced_without_telemetry() {
    let fleet = "node = [{ monitored = false, advertises = { 'nvidia.com/mig-1g.10gb' = 7 } }]
        pod = [{ name = 'serve/api-1', workload = 'api', requests = { 'nvidia.com/mig-1g.10gb' = 1 } }]";
    let replicas = |count| deployment("api", count, 1, json!({})).to_string().replace("com/gpu", "com/mig-1g.10gb");
    assert_eq!([1, 8].map(|count| hourly(&against(fleet, PRICE, &replicas(count), Some("")))), [[0.0; 2], [4.0; 2]]);
}

//! Several clusters in one answer.

use serde_json::{Value, json};
use synth::Fleet;

use crate::support::control_plane::{ControlPlane, kubeconfig, user};
use crate::support::lab::Lab;
use crate::support::prometheus::Prometheus;
use crate::support::proxy::Proxy;
use crate::support::server::free_port;
use crate::support::{Sandbox, assert_has, costs, fleet, gap_text, window_flags};

/// A node with `gpus` GPUs that no pod holds, whose cluster is in no label unless it is `labelled`.
fn idle_fleet(gpus: usize, labelled: &str) -> Fleet {
    fleet(&format!("hours = 2\nnode = [{{ gpus = {gpus}, machine = '{gpus}', cluster = '{labelled}' }}]"))
}

fn configured(entries: &[(&str, &str)], flags: &str) -> Value {
    let entries = entries.iter().map(|(name, url)| format!("[[cluster]]\nname = '{name}'\nprometheus = '{url}'\n"));
    let sandbox = Sandbox::with_settings(&format!("[[price]]\ngpu_hour = 1\n{}", entries.collect::<String>()));
    sandbox.json(&format!("{flags} {}", window_flags(idle_fleet(1, "").window())))
}

#[test]
fn configured_stores_are_one_fleet_and_one_that_is_reached_twice_counts_once() {
    let [one, two] = [1, 2].map(|gpus| Prometheus::of(&idle_fleet(gpus, "")));
    let twin = Prometheus::start("global: { external_labels: { cluster: other } }", &[]).filled(&idle_fleet(2, ""));
    let cost = configured(&[("a", &one.url), ("b", &two.url), ("c", &twin.url), ("d", &one.url)], "cost --by cluster");
    assert_eq!((costs(&cost, "cluster"), &cost["complete"]), (json!({ "a": 2.0, "b": 4.0 }), &json!(true)));
}

#[test]
fn a_store_that_fails_is_a_gap_and_the_others_are_still_judged() {
    let [one, two] = [1, 2].map(|gpus| Prometheus::of(&idle_fleet(gpus, "")));
    let damaged = Proxy::before(&two, |exchange| {
        if exchange.request.contains("kube_pod_info") {
            exchange.answer(400, "text/plain", "no");
        }
    });
    let down = format!("http://127.0.0.1:{}", free_port());
    let audit = configured(&[("a", &one.url), ("b", &damaged.url), ("c", &down)], "audit");
    assert_eq!((&audit["complete"], &audit["total"]["cost"]), (&json!(false), &json!(6.0)));
    assert_has(
        &gap_text(&audit, "partial-read"),
        &["Cluster b: The metrics backend rejected", "Cluster c: The metrics backend at", "not in the total"],
    );
    assert_has(&gap_text(&audit, "rule-abstained"), &["No rule was run in b"]);
    let judged: Vec<_> =
        audit["findings"].as_array().unwrap().iter().map(|finding| &finding["subject"]["cluster"]).collect();
    assert_eq!(judged, ["a"]);
}

#[test]
fn a_shared_store_gives_the_clusters_that_are_named() {
    let mut all = idle_fleet(1, "a");
    all.nodes.extend([(2, "b"), (4, "c")].into_iter().flat_map(|(gpus, name)| idle_fleet(gpus, name).nodes));
    let store = Prometheus::of(&all);
    let by_cluster = |names: &[&str]| {
        let entries: Vec<_> = names.iter().map(|name| (*name, store.url.as_str())).collect();
        costs(&configured(&entries, "cost --by cluster"), "cluster")
    };
    assert_eq!(by_cluster(&["a", "c"]), json!({ "a": 2.0, "c": 8.0 }));
    assert_eq!(by_cluster(&["everything"]), json!({ "a": 2.0, "b": 4.0, "c": 8.0 }));
    let mistyped = configured(&[("a", &store.url), ("bb", &store.url)], "cost --by cluster");
    assert_has(&gap_text(&mistyped, "partial-read"), &["Cluster bb", "has no series of it"]);
}

#[test]
fn any_label_can_tell_clusters_apart() {
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let line = |gpu, site| format!("DCGM_FI_DEV_GPU_UTIL{{UUID=\"{gpu}\",Hostname=\"n1\",site=\"{site}\"}} 0\n");
    sandbox.write("scrape", line("a", "east") + &line("b", "west"));
    let cost = sandbox.json("cost --by cluster --file scrape --cluster-label site");
    assert_eq!(costs(&cost, "cluster"), json!({ "east": 1.0, "west": 1.0 }));
}

#[test]
fn a_pods_own_cluster_label_makes_no_cluster() {
    let sandbox = Sandbox::with_settings("[[price]]\ngpu_hour = 1");
    let lines = [
        r#"kube_node_status_capacity{node="n1",resource="nvidia_com_gpu",k8s_cluster_name="prod"} 2"#,
        r#"kube_pod_info{namespace="a",pod="x",node="n1",k8s_cluster_name="prod"} 1"#,
        r#"DCGM_FI_DEV_GPU_UTIL{UUID="a",Hostname="n1",k8s_cluster_name="prod"} 0"#,
        r#"DCGM_FI_DEV_GPU_UTIL{UUID="b",Hostname="n1",k8s_cluster_name="prod",namespace="a",pod="x",cluster="ray"} 9"#,
    ];
    sandbox.write("scrape", lines.join("\n") + "\n");
    assert_eq!(costs(&sandbox.json("cost --by cluster --file scrape"), "cluster"), json!({ "prod": 2.0 }));
}

#[test]
fn a_cluster_whose_token_is_missing_is_a_gap() {
    let (store, sandbox) = (Prometheus::of(&idle_fleet(1, "")), Sandbox::new());
    let entry = |name| format!("[[cluster]]\nname = '{name}'\nprometheus = '{}'\n", store.url);
    sandbox.write("all.toml", entry("a") + &entry("b") + "access.token_file = 'missing'");
    let cost = sandbox.json(&format!("cost --config all.toml {}", window_flags(idle_fleet(1, "").window())));
    assert_eq!((&cost["complete"], &cost["total"]["gpu_hours"]), (&json!(false), &json!(2.0)));
    assert_has(&gap_text(&cost, "partial-read"), &["Cluster b", "can't read missing"]);
}

#[test]
fn contexts_are_one_fleet() {
    let (lab, other, mut other_fleet) = (Lab::shared(), ControlPlane::start(), idle_fleet(8, ""));
    let (home, down) = (lab.home(json!({})), format!("https://127.0.0.1:{}", free_port()));
    let contexts = [
        ("prod", lab.plane.url.as_str(), user("admin")),
        ("prod-again", &lab.plane.url, user("forwarder")),
        ("prod-expired", &lab.plane.url, user("nobody")),
        ("prod-tenant", &lab.plane.url, user("tenant")),
        ("other", &other.url, user("admin")),
        ("down", &down, user("admin")),
    ];
    home.write(".kube/config", kubeconfig(&contexts));
    let by_cluster = |flags: &str| home.run(&lab.line(&format!("cost --by cluster {flags}")));

    let without_gpus = by_cluster("--context prod --context other");
    assert_has(&without_gpus.stderr, &["other: it has no GPU node"]);
    assert_eq!(without_gpus.json()["complete"], true);

    other.populate(&mut other_fleet);
    let without_store = by_cluster("--context prod --context other").json();
    assert_eq!(costs(&without_store, "cluster"), json!({ "prod": 12.0 }));
    assert_has(&gap_text(&without_store, "partial-read"), &["Cluster other: No metrics backend", "not in the total"]);

    let store = Prometheus::of(&other_fleet);
    other.serve("default", "prometheus", json!({}), &[(store.port(), json!({}))]);
    let all = by_cluster("--all-contexts");
    assert_has(&all.stderr, &["prod-again: it is the cluster prod again", "prod-tenant: it is the cluster prod again"]);
    let all = all.json();
    assert_eq!(costs(&all, "cluster"), json!({ "prod": 12.0, "other": 16.0 }));
    assert_has(
        &gap_text(&all, "partial-read"),
        &["Cluster down: The API server of context down can't be reached", "Cluster prod-expired", "unless it is prod"],
    );
    let tenant_first = by_cluster("--context prod-tenant --context prod").json();
    assert_eq!((costs(&tenant_first, "cluster"), &tenant_first["complete"]), (json!({ "prod": 12.0 }), &json!(true)));
    let one_store = by_cluster(&format!("--context prod --context down --prometheus {}", lab.prometheus.url)).json();
    assert_has(&gap_text(&one_store, "partial-read"), &["Cluster down"]);

    home.write(
        "named.toml",
        "[[price]]\ngpu_hour = 1\n[[cluster]]\nname = 'eu'\ncontext = 'other'\n[[cluster]]\nname = 'prod'",
    );
    assert_eq!(costs(&by_cluster("--config named.toml").json(), "cluster"), json!({ "prod": 12.0, "eu": 16.0 }));
    assert_eq!(costs(&by_cluster("--config named.toml --context other").json(), "cluster"), json!({ "eu": 16.0 }));
}

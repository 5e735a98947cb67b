//! `doctor`, and what a report says of its missing inputs.

use serde_json::{Value, json};

use crate::support::prometheus::Prometheus;
use crate::support::server::free_port;
use crate::support::{Sandbox, assert_has, costs, fleet, window_flags};

fn run(text: &str, command: &str) -> Value {
    let fleet = fleet(text);
    let (store, sandbox) = (Prometheus::of(&fleet), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    sandbox.json(&format!("{command} --prometheus {} {}", store.url, window_flags(fleet.window())))
}

/// The share of each input that is not found.
fn lacking(doctor: &Value) -> Value {
    let checks = doctor["inputs"].as_array().unwrap().iter().filter(|check| check["status"] != "found");
    checks.map(|check| (check["name"].as_str().unwrap(), json!([check["status"], check["share"]]))).collect()
}

#[test]
fn each_missing_input_has_its_share_of_the_spend_and_its_fix() {
    let nodes = "hours = 2\nnode = [{ gpus = 3 }, { name = 'n2', monitored = false }]\n";
    let pods = "pod = [{ name = 'a/x', labels = { team = 'a' } }, { name = 'b/x', gpus = [1, 2] }, { name = 'b/y', node = 'n2' }]\n";
    let doctor = run(&format!("{nodes}{pods}"), "doctor");
    assert_eq!(lacking(&doctor), json!({ "telemetry": ["partial", 0.25], "teams": ["partial", 0.75] }));

    let bare = run(
        &format!("without = ['kube_node_labels', 'DCGM_FI_DEV_FB']\noutage = [{{ hours = [-1, 1] }}]\n{nodes}{pods}"),
        "doctor",
    );
    let shares = lacking(&bare);
    assert_eq!(
        [&shares["node-labels"], &shares["gpu-memory"], &shares["history"]],
        [&json!(["missing", 1.0]), &json!(["partial", 0.75]), &json!(["partial", null])]
    );
    for check in bare["inputs"].as_array().unwrap().iter().filter(|check| check["status"] != "found") {
        assert!(
            serde_saphyr::from_str::<Value>(check["fix"]["snippet"].as_str().unwrap()).unwrap().is_object()
                && check["loses"].is_string()
        );
    }
}

#[test]
fn it_still_tells_what_it_tried_when_nothing_can_be_read() {
    let outcome = Sandbox::new().run(&format!("doctor --prometheus http://127.0.0.1:{}", free_port()));
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, &["store", "missing", "can't be reached"]);
}

#[test]
fn gkes_managed_metrics_give_holdings_and_the_cost_of_what_is_unknown() {
    let text = "hours = 2\ndialects = ['gke-managed']\nnode = [{ gpus = 2 }, { name = 'n2' }]\n\
                pod = [{ name = 'a/api-7c9f8b6d5b-x2v4z' }, { name = 'b/x', gpus = [1], hours = [0, 1] }]";
    let cost = run(text, "cost --by workload,node");
    assert_eq!(costs(&cost, "workload"), json!({ "api": 2.0, "x": 1.0, "(unallocated)": 1.0 }));
    assert_eq!(costs(&run(text, "cost --by node"), "node"), json!({ "n1": 4.0, "n2": 2.0 }));
    for (code, words, amount) in
        [("unknown-owner", "unknown owner", 3.0), ("assumed-on-demand", "unknown capacity type", 6.0)]
    {
        let gap = cost["gaps"].as_array().unwrap().iter().find(|gap| gap["code"] == code).unwrap();
        assert_eq!(gap["affects"]["cost"], amount);
        assert_has(gap["message"].as_str().unwrap(), &[words, &format!("They cost {amount:.2} USD")]);
    }
}

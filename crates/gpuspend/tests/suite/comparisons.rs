//! What `compare` credits to a step, and which findings it calls new.

use serde_json::Value;

use crate::billing::stored;
use crate::support::Sandbox;

const LATER: &str = "compare --store history --window 2026-11-03";

fn two_days(fleet: &str, settings: &str) -> Sandbox {
    stored(&format!("hours = 48\nscrape_seconds = 150\n{fleet}"), settings)
}

fn arrived(compared: &Value) -> f64 {
    let savings = compared["savings"].as_array().unwrap();
    assert!(!savings.is_empty());
    savings.iter().map(|saving| saving["arrived_monthly_saving"].as_f64().unwrap_or(0.0)).sum()
}

#[test]
fn a_pool_that_got_cheaper_by_itself_is_no_saving_of_a_step() {
    let sandbox = two_days(
        r#"node = [{}, { name = "n2", hours = [-1, 24] }]
        pod = [{ name = "a/desk-0", kind = "StatefulSet", util = 0 }, { name = "a/run", node = "n2", kind = "Job", hours = [-1, 24] }]"#,
        "price = [{ gpu_hour = 2 }]",
    );
    assert_eq!(arrived(&sandbox.json(LATER)), 0.0);
}

#[test]
fn only_the_replicas_that_are_still_there_save_by_a_move() {
    let sandbox = two_days(
        r#"node = [
            { hours = [-1, 24] },
            { name = "n2", hours = [-1, 24] },
            { name = "small", hours = [24, 49], pool = "gpu-l4", model = "NVIDIA L4", gpu_mib = 23034, instance_type = "small" },
        ]
        pod = [
            { name = "a/one", workload = "api", hours = [-1, 24], util = 8 },
            { name = "a/two", workload = "api", hours = [-1, 24], util = 8, node = "n2" },
            { name = "a/three", workload = "api", hours = [24, 49], util = 70, node = "small" },
        ]"#,
        "price = [{ match.instance_type = 'small', node_hour = 0.5 }, { gpu_hour = 4 }]
        offering = [{ instance_type = 'small', gpu_model = 'L4', gpus = 1, vcpus = 12, memory_gib = 96, node_hour = 0.5 }]",
    );
    let compared = sandbox.json(LATER);
    assert_eq!(compared["savings"][0]["action"], "change-gpu");
    assert!((arrived(&compared) - 3.5 * 730.0).abs() < 1.0, "{}", compared["savings"]);
}

#[test]
fn a_finding_is_not_new_for_a_baselines_filter_or_if_it_is_intended() {
    let sandbox = two_days(
        r#"node = [{}, { name = "old", pool = "a" }, { name = "warm", pool = "warm", hours = [24, 49] }, { name = "new", pool = "b", hours = [24, 49] }]
        pod = [{ name = "a/desk", util = 0 }]"#,
        "price = [{ gpu_hour = 2 }]\nintended = [{ match.pool = 'warm', reason = 'warm-pool' }]",
    );
    let new_with = |flags: &str| {
        sandbox.run(&format!("audit --store history --window 2026-11-02 --save before.json {flags}")).success();
        let compared = sandbox.json(&format!("{LATER} --baseline before.json"));
        let findings = compared["new_findings"].as_array().unwrap().iter();
        findings.map(|finding| finding["subject"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(new_with(""), ["new"]);
    assert_eq!(new_with("--rule idle-gpu"), [""; 0]);
}

#[test]
fn a_budgets_forecast_is_the_same_under_any_window() {
    let sandbox = two_days(
        r#"node = [{}, { name = "n2", gpus = 8, hours = [42, 49] }]
        pod = [{ name = "a/api", labels.team = "a" }, { name = "a/run", node = "n2", hours = [42, 49], labels.team = "a" }]"#,
        "price = [{ gpu_hour = 1 }]\nbudget = [{ team = 'a', monthly = 2000 }]",
    );
    for window in ["2d", "1d", "6h"] {
        let budget = &sandbox.json(&format!("audit --store history --window {window} --fail-on budget"))["budgets"][0];
        assert_eq!([&budget["spent"], &budget["forecast"]], [96.0, 1440.0], "{window}");
    }
}

#[test]
fn a_budget_whose_teams_labels_are_not_exported_trips_its_gate() {
    let sandbox = two_days(
        "without = ['kube_pod_labels']\nnode = [{}]\npod = [{ name = 'a/api', labels.team = 'a' }]",
        "price = [{ gpu_hour = 1 }]\nbudget = [{ team = 'a', monthly = 1 }]",
    );
    let outcome = sandbox.run("audit --store history --fail-on budget");
    assert!(outcome.status == 3 && outcome.stderr.contains("not exported"), "{}", outcome.stderr);
}

//! `inspect`, from a real Prometheus.

use serde_json::{Value, json};

use crate::support::prometheus::Prometheus;
use crate::support::{Sandbox, assert_has, fleet, window_flags};

const FLEET: &str = r#"
    hours = 6
    node = [{ gpus = 4, celsius = 71, xid = [79, [4, 7]], not_ready = [5, 5.75] }]
    pod = [
        { name = "ml/chat", hours = [1, 7], gpus = [0, 1], util = { from = [[0, 60], [4, 0]] }, gpu_gib = 30, serves = { waiting = 3 } },
        { name = "ml/train", kind = "Job", hours = [0, 3], ends = "Failed", gpus = [2], trains = { diverges_after = 2 } },
        { name = "lab/chat", gpus = [3], util = 0, waiting = "CrashLoopBackOff", restarts_every = 10 },
    ]
"#;

fn all(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn one_timeline_holds_every_signal_and_the_cost_is_its_arithmetic() {
    let fleet = fleet(FLEET);
    let (store, sandbox) = (Prometheus::of(&fleet), Sandbox::with_settings("[[price]]\ngpu_hour = 2"));
    let line = |subject: &str| format!("inspect {subject} --prometheus {} {}", store.url, window_flags(fleet.window()));

    let chat = sandbox.json(&line("deploy/chat -n ml"));
    let expected = json!({
        "from": "2026-11-02T02:00:00Z", "to": "2026-11-02T02:05:00Z", "requested_gpus": 2.0, "used_gpus": 1.2,
        "memory_gib": 30.0, "celsius": 71.0, "restarts": 0, "running_requests": 20.0, "queued_requests": 3.0,
        "latency_seconds": 5.6, "loss": null, "read_mib_per_second": null,
    });
    assert_eq!(chat["timeline"][12], expected);
    let figures =
        ["hours", "share", "gpu_hour", "cost", "measured", "source"].map(|key| chat["charges"][0][key].clone());
    assert_eq!(json!(figures), json!([5.0, 2.0, 2.0, 20.0, 1.0, "settings"]));
    assert_eq!(all(&chat["events"], "kind"), ["pod-started", "xid", "node-not-ready"]);
    assert!(all(&chat["findings"], "rule").contains(&json!("broken-gpu-node")));

    let train = sandbox.json(&line("jobs.batch/train"));
    assert_eq!(all(&train["events"], "kind"), ["pod-started", "finding", "loss-not-a-number", "pod-failed"]);
    assert!(train["timeline"][0]["loss"].is_number() && train["timeline"][30]["loss"].is_null());
    assert_has(
        &sandbox.run(&line("pod/lab/chat")).success(),
        &["CrashLoopBackOff", "after OOMKilled", "stuck-pod", "━"],
    );
    assert_eq!(sandbox.json(&line("node/n1"))["total"]["cost"], 48.0);

    sandbox.run(&line("workload/chat")).assert_error(2, &["deployment/lab/chat", "deployment/ml/chat", "-n"]);
    sandbox.run(&line("deploy/train")).assert_error(1, &["Did you mean `job/ml/train`?"]);
    sandbox.run(&line("chat")).assert_error(2, &["KIND/NAME"]);
    sandbox.run(&line("node/n1 --where day=2026-11-02")).assert_error(2, &["Only -n and --cluster"]);
}

//! Measures an audit's memory as a real API server fills with pods that have nothing to do with GPUs.
//!
//! `PODS` sets their number. The same audit runs before and after, on one cluster with its Prometheus.

#![expect(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark prints, and fails by panicking")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::{env, thread};

use reqwest::Method;
use serde_json::{Value, json};
use support::control_plane::{ControlPlane, kubeconfig, user};
use support::prometheus::Prometheus;
use support::server::run_measured;
use support::{Sandbox, window_flags};
use synth::{Fleet, Node, Pod};

const GPU_NODES: usize = 125;
const PODS_A_NODE: usize = 50;
const WRITERS: usize = 4;
const MOST_MIB: f64 = 300.0;

fn main() {
    let pods: usize = env::var("PODS").map_or(50_000, |pods| pods.parse().unwrap());
    let (plane, mut fleet, home) =
        (ControlPlane::start(), gpu_fleet(), Sandbox::with_settings("[[price]]\ngpu_hour = 1"));
    plane.populate(&mut fleet);
    let store = Prometheus::of(&fleet);
    plane.serve("default", "prometheus", json!({}), &[(store.port(), json!({}))]);
    home.write(".kube/config", kubeconfig(&[("default", &plane.url, user("admin"))]));
    let audit = || {
        let (audit, seconds, mib) = run_measured(home.command(&format!("audit {}", window_flags(fleet.window()))));
        assert_eq!(
            (&audit["total"]["cost"], &audit["complete"]),
            (&json!((GPU_NODES * 8) as f64 * fleet.hours), &json!(true))
        );
        (seconds, mib)
    };
    let before = audit();

    println!("Creating {pods} pods, which takes minutes");
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let plane = &plane;
            scope.spawn(move || (writer..pods).step_by(WRITERS).for_each(|number| create_ordinary(plane, number)));
        }
    });
    let one = plane.send(Method::GET, "/api/v1/namespaces/default/pods/web-0", &Value::Null).to_string().len();
    let after = audit();
    println!("{} GPUs, {} hours: {:.1} s in {:.0} MiB", GPU_NODES * 8, fleet.hours, before.0, before.1);
    println!(
        "with {pods} more pods of {one} bytes each: {:.1} s in {:.0} MiB, {:.2} times the memory",
        after.0,
        after.1,
        after.1 / before.1
    );
    assert!(after.1 < MOST_MIB);
}

/// Nodes of eight GPUs, with a pod on each GPU.
fn gpu_fleet() -> Fleet {
    let mut fleet = Fleet { hours: 6.0, scrape_seconds: 120, ..Fleet::default() };
    for index in 0..GPU_NODES {
        let (node, workload) = (format!("n{index}"), Some(format!("api-{index}")));
        fleet.pods.extend((0..8).map(|gpu| Pod {
            name: format!("team-{}/api-{index}-{gpu}", index % 20),
            node: node.clone(),
            gpus: vec![gpu],
            workload: workload.clone(),
            ..Pod::default()
        }));
        fleet.nodes.push(Node { name: node, gpus: 8, ..Node::default() });
    }
    fleet
}

/// A pod of the size that a web service's has, and now and then a node for such pods.
fn create_ordinary(plane: &ControlPlane, number: usize) {
    let node = format!("cpu-{}", number / PODS_A_NODE);
    let labels: Value = (0..8).map(|index| (format!("example.com/label-{index}"), format!("value-{number}"))).collect();
    if number.is_multiple_of(PODS_A_NODE) {
        plane.create(&json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": node, "labels": labels } }));
    }
    let variables: Value =
        (0..20).map(|index| json!({ "name": format!("SETTING_{index}"), "value": "x".repeat(60) })).collect();
    let container =
        json!({ "name": "main", "image": "none", "env": variables, "resources": { "requests": { "cpu": "100m" } } });
    plane.create(&json!({
        "apiVersion": "v1", "kind": "Pod", "spec": { "nodeName": node, "containers": [container] },
        "metadata": { "namespace": "default", "name": format!("web-{number}"), "labels": labels },
    }));
}

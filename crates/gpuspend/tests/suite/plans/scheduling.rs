//! The real kube-scheduler, under the profile that a step writes, needs as many nodes as the replay does.
//!
//! No kubelet or device plugin runs here. The test offers each node's devices as the plugin would under the written
//! configuration, and makes each pod from its Deployment's patched template.

#![expect(clippy::print_stdout, reason = "the manual quotes these figures")]

use std::collections::BTreeSet;
use std::fs;

use plan::Action;
use reqwest::Method;
use serde_json::{Value, json};
use synth::{Fleet, Load, Node, Pod};

use super::applying::{Kubectl, steps_in};
use crate::support::Sandbox;
use crate::support::control_plane::ControlPlane;
use crate::support::server::Server;

const NODES: usize = 104;

/// A workload's GPUs, CPUs, load and GiB of GPU memory.
type Shape = (usize, f64, f64, f64);

/// Each node takes the next shapes while they fit in `filled` of its GPUs.
fn fleet(gpus: usize, filled: usize, shapes: &[Shape]) -> Fleet {
    let mut fleet = Fleet { hours: 2.0, scrape_seconds: 120, ..Fleet::default() };
    let mut next = shapes.iter().enumerate().cycle().peekable();
    for name in (0..NODES).map(|number| format!("n{number}")) {
        let mut taken = 0;
        while let Some((kind, &(gpu_count, cpus, load, gpu_gib))) = next.next_if(|(_, shape)| taken + shape.0 <= filled)
        {
            let (pod, workload) = (format!("ml/w{kind}-{}", fleet.pods.len()), Some(format!("w{kind}")));
            let (gpus, util) = ((taken..taken + gpu_count).collect(), Load::Flat(load));
            fleet.pods.push(Pod {
                name: pod,
                workload,
                node: name.clone(),
                gpus,
                cpus,
                util,
                gpu_gib,
                ..Pod::default()
            });
            taken += gpu_count;
        }
        fleet.nodes.push(Node { name, gpus, ..Node::default() });
    }
    let node_class = json!({ "group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu" });
    let parts = [
        "daemonsets",
        "dcgm",
        "dcgmExporter",
        "devicePlugin",
        "driver",
        "gfd",
        "nodeStatusExporter",
        "operator",
        "toolkit",
    ];
    fleet.given_objects = vec![
        json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": "gpu" },
            "spec": { "template": { "spec": { "nodeClassRef": node_class, "requirements": [] } } },
        }),
        json!({
            "apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": { "name": "cluster-policy" },
            "spec": parts.into_iter().map(|part| (part, json!({}))).collect::<Value>(),
        }),
    ];
    fleet
}

fn assert_scheduled_as_predicted(action: Action, fleet: &Fleet) {
    let (plane, sandbox) = (ControlPlane::start(), Sandbox::new());
    let (kubectl, history) = (Kubectl::of(&plane, &sandbox), loader::synthetic_with_objects(fleet, fleet.window()));
    let predicted = super::with_plan(&history, "price = [{ gpu_hour = 2 }]", &[action], |plan, settings| {
        manifests::files(plan, &history, settings)
            .iter()
            .for_each(|file| sandbox.write(&format!("plan/{}", file.path), &file.text));
        plan.hosts.iter().filter(|host| !host.paid.is_empty()).count()
    });
    assert!(predicted * 5 <= NODES * 4, "{predicted} nodes are no cut of a fifth");
    let objects = fleet.objects("");
    objects
        .iter()
        .filter(|object| object["kind"] != "Pod" && object["kind"] != "ReplicaSet")
        .for_each(|object| drop(plane.create(object)));
    let step = &steps_in(&sandbox.path("plan"))[0];
    kubectl.change_objects(step);

    let list = |path: &str| plane.send(Method::GET, path, &Value::Null)["items"].as_array().unwrap().clone();
    let model = objects.iter().find(|object| object["kind"] == "Node").unwrap();
    // Every old node stays open, and each new pool has as many, so that only the profile keeps the scheduler from spreading.
    for pool in list("/apis/karpenter.sh/v1/nodepools").iter().filter(|pool| pool["metadata"]["name"] != "gpu") {
        let (template, mut node) = (&pool["spec"]["template"], model.clone());
        (node["metadata"]["labels"], node["spec"]["taints"]) =
            (template["metadata"]["labels"].clone(), template["spec"]["taints"].clone());
        let mut offered = model["status"]["capacity"].as_object().unwrap().clone();
        let gpu_count: u64 = offered.remove("nvidia.com/gpu").unwrap().as_str().unwrap().parse().unwrap();
        let per_gpu = devices(
            &node["metadata"]["labels"],
            step,
            &list("/api/v1/configmaps"),
            &list("/apis/nvidia.com/v1/clusterpolicies")[0],
        );
        offered.extend(per_gpu.into_iter().map(|(name, count)| (name, (count * gpu_count).to_string().into())));
        node["status"] = json!({ "capacity": offered, "allocatable": offered });
        for number in 0..NODES {
            node["metadata"]["name"] = format!("{}-{number}", pool["metadata"]["name"].as_str().unwrap()).into();
            plane.create(&node);
        }
    }
    for node in list("/api/v1/nodes") {
        let path = format!("/api/v1/nodes/{}/status", node["metadata"]["name"].as_str().unwrap());
        plane.send(
            Method::PATCH,
            &path,
            &json!({ "status": { "capacity": { "pods": "110" }, "allocatable": { "pods": "110" } } }),
        );
    }
    let deployments = list("/apis/apps/v1/deployments");
    for pod in &fleet.pods {
        let template = &deployments
            .iter()
            .find(|deployment| deployment["metadata"]["name"] == pod.workload.as_deref().unwrap())
            .unwrap()["spec"]["template"];
        plane.create(&json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "namespace": "ml", "name": pod.name[3..] }, "spec": template["spec"] }));
    }

    let connection = json!({ "kubeconfig": sandbox.path(".kube/config"), "qps": 1000, "burst": 1000 });
    let profile = fs::read_to_string(step.join("scheduler-profile.yaml")).unwrap();
    sandbox.write("profile.yaml", format!("{profile}clientConnection: {connection}\n"));
    let mut scheduler = Server::start(
        "kube-scheduler",
        "--config=profile.yaml --leader-elect=false --secure-port=0",
        &sandbox.path(""),
    );
    let used = scheduler.wait_for(|_| {
        std::thread::sleep(std::time::Duration::from_millis(500));
        let pods = list("/api/v1/namespaces/ml/pods");
        assert!(pods.iter().all(|pod| pod["status"]["conditions"][0]["status"] != "False"), "a pod has no place");
        pods.iter().map(|pod| pod["spec"]["nodeName"].as_str().map(str::to_owned)).collect::<Option<BTreeSet<_>>>()
    });
    println!(
        "{}: {} pods from {NODES} nodes, predicted {predicted}, scheduled {}",
        action.as_str(),
        fleet.pods.len(),
        used.len()
    );
    assert!(used.len().abs_diff(predicted) * 20 <= predicted, "predicted {predicted}, scheduled {}", used.len());
}

/// What one GPU is offered as, on a node with these labels.
fn devices(labels: &Value, step: &std::path::Path, config_maps: &[Value], policy: &Value) -> Vec<(String, u64)> {
    let parse = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap();
    if let Some(name) = labels["nvidia.com/device-plugin.config"].as_str() {
        let config_map = config_maps
            .iter()
            .find(|config_map| config_map["metadata"]["name"] == policy["spec"]["devicePlugin"]["config"]["name"]);
        let shared =
            &parse(config_map.unwrap()["data"][name].as_str().unwrap())["sharing"]["timeSlicing"]["resources"][0];
        return vec![(shared["name"].as_str().unwrap().to_owned(), shared["replicas"].as_u64().unwrap())];
    }
    let configs = parse(&fs::read_to_string(step.join("mig-config.yaml")).unwrap());
    let layout = configs["mig-configs"][labels["nvidia.com/mig.config"].as_str().unwrap()][0]["mig-devices"]
        .as_object()
        .unwrap();
    let name = |profile| {
        if policy["spec"]["mig"]["strategy"] == "mixed" {
            format!("nvidia.com/mig-{profile}")
        } else {
            "nvidia.com/gpu".to_owned()
        }
    };
    layout.iter().map(|(profile, count)| (name(profile), count.as_u64().unwrap())).collect()
}

#[test]
fn pack() {
    let shapes = [
        (1, 6.0, 75.0, 60.0),
        (2, 30.0, 75.0, 60.0),
        (4, 32.0, 75.0, 60.0),
        (1, 14.0, 75.0, 60.0),
        (3, 20.0, 75.0, 60.0),
    ];
    assert_scheduled_as_predicted(Action::PACK, &fleet(8, 5, &shapes));
}

#[test]
fn time_slice() {
    let shapes = [(1, 2.0, 12.0, 9.0), (1, 3.0, 18.0, 14.0), (1, 1.0, 9.0, 6.0), (1, 4.0, 35.0, 30.0)];
    assert_scheduled_as_predicted(Action::TIME_SLICE, &fleet(2, 2, &shapes));
}

#[test]
fn mig() {
    let shapes = [(1, 2.0, 8.0, 6.0), (1, 3.0, 20.0, 15.0), (1, 1.0, 9.0, 7.0), (1, 4.0, 30.0, 30.0)];
    assert_scheduled_as_predicted(Action::MIG, &fleet(2, 2, &shapes));
}

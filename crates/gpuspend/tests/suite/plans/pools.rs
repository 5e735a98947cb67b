//! What a step asks of each node provider. No cloud can be reached here, so a stand-in notes each command.

use std::fs;
use std::path::Path;

use plan::Action;
use serde_json::{Value, json};
use synth::Fleet;

use super::{script, write_step};
use crate::support::{Outcome, Sandbox, assert_has, fleet};

const EKS: &str = "eks.amazonaws.com/nodegroup";
const GKE: &str = "cloud.google.com/gke-nodepool";
const AKS: &str = "kubernetes.azure.com/agentpool";

/// Four light servers, each on a node of its own, in a pool that has this label.
fn light_servers(pool_label: &str, node: &str, pod: &str) -> Fleet {
    let labels =
        format!("'karpenter.sh/nodepool' = '', 'topology.kubernetes.io/zone' = 'zone-a', '{pool_label}' = 'gpu'");
    let labels = labels.trim_start_matches(if pool_label.starts_with("karpenter") {
        "'karpenter.sh/nodepool' = '', "
    } else {
        ""
    });
    let each = |line: &dyn Fn(u32) -> String| (1..=4).map(line).collect::<String>();
    fleet(&format!(
        "node = [{}]\npod = [{}]",
        each(&|n| format!("{{ name = 'n{n}', labels = {{ {labels} }}, {node} }},")),
        each(&|n| format!("{{ name = 'ml/api-{n}', workload = 'api', node = 'n{n}', util = 7, {pod} }},")),
    ))
}

/// Runs a script against stand-ins, and gives how it ended and the cloud's commands. `answers` are cases of `case`.
fn calls(home: &Sandbox, step: &Path, name: &str, answers: &str) -> (Outcome, String) {
    home.write("answers.sh", format!("case \"$*\" in {answers} esac"));
    home.write("calls", "");
    super::stand_in(home, "kubectl", "");
    (Outcome::of(&mut script(home, step, name)), fs::read_to_string(home.path("calls")).unwrap())
}

fn written(step: &Path, start: &str) -> Value {
    let path = fs::read_dir(step)
        .unwrap()
        .map(|entry| entry.unwrap())
        .find(|entry| entry.file_name().to_str().unwrap().starts_with(start));
    serde_saphyr::from_str(&fs::read_to_string(path.unwrap().path()).unwrap()).unwrap()
}

#[test]
fn a_new_eks_group_gets_the_old_ones_disk_and_says_what_its_nodes_offer() {
    let home = Sandbox::new();
    let step = write_step(&home, &light_servers(EKS, "", ""), Action::TIME_SLICE, true);
    let (_, plain) = calls(
        &home,
        &step,
        "apply.sh",
        "*diskSize) echo 300 ;; *launchTemplate.id) echo None ;; *subnets) echo s-1 s-2 ;;",
    );
    assert_has(
        &plain,
        &["--disk-size 300", "--subnets s-1 s-2", "node-template/resources/nvidia.com/gpu=4", "Values=zone-a"],
    );
    let (_, templated) = calls(
        &home,
        &step,
        "apply.sh",
        "*launchTemplate.id) echo lt-1 ;; *launchTemplate.version) echo 7 ;; *amiType) echo CUSTOM ;;",
    );
    assert_has(&templated, &["--launch-template id=lt-1,version=7"]);
    assert!(!templated.contains("--disk-size") && !templated.contains("--ami-type"), "{templated}");
    let (unsold, made) = calls(&home, &step, "apply.sh", "*instance-type-offerings*) echo 0 ;;");
    assert_has(&unsold.stderr, &["AWS does not offer metal in zone-a"]);
    assert!(!made.contains("create-nodegroup"));
    let (taken, deleted) = calls(&home, &step, "undo.sh", "*list-nodegroups*) echo gpu-metal-x4 ;;");
    assert_has(&taken.stderr, &["pool gpu-metal-x4 exists, and no step made it"]);
    assert!(!deleted.contains("delete-nodegroup"));
}

#[test]
fn a_pools_own_limits_are_kept_and_come_back() {
    let mut fleet = light_servers(EKS, "", "");
    fleet.pods.truncate(1);
    let home = Sandbox::new();
    let step = write_step(&home, &fleet, Action::SCALE_TO_ZERO, false);
    assert_has(&calls(&home, &step, "apply.sh", "*minSize,*) echo 3 20 4 ;;").1, &["minSize=0,maxSize=20"]);
    assert_has(&calls(&home, &step, "verify.sh", "*minSize,*) echo 3 20 4 ;;").0.stderr, &["it keeps at least 3"]);
    for script in ["apply.sh", "verify.sh"] {
        calls(&home, &step, script, "*minSize,*) echo 0 20 1 ;;").0.success();
    }
    assert_has(
        &calls(&home, &step, "undo.sh", "*minSize,*) echo 0 20 1 ;;").1,
        &["minSize=3,maxSize=20,desiredSize=4"],
    );
    // With no record, the pool gets the size that the plan saw, and keeps its maximum.
    assert_has(
        &calls(&home, &step, "undo.sh", "*minSize,*) echo 0 20 1 ;;").1,
        &["minSize=4,maxSize=20,desiredSize=4"],
    );
}

#[test]
fn an_aks_pool_is_updated_first_and_enabled_only_if_that_fails() {
    let mut fleet = light_servers(AKS, "", "");
    fleet.pods.truncate(1);
    let home = Sandbox::new();
    let step = write_step(&home, &fleet, Action::SCALE_TO_ZERO, false);
    let (_, autoscaled) = calls(&home, &step, "apply.sh", "*minCount*) echo 4 2 9 ;;");
    assert!(
        autoscaled.contains("--update-cluster-autoscaler --min-count 0 --max-count 9")
            && !autoscaled.contains("--enable-")
    );
    let (_, fixed) = calls(&home, &step, "apply.sh", "*--update-cluster*) exit 1 ;; *enableAutoScaling) echo false ;;");
    assert_has(&fixed, &["--enable-cluster-autoscaler --min-count 0 --max-count 4"]);
    assert_eq!(
        calls(&home, &step, "apply.sh", "*--update-cluster*) exit 1 ;; *enableAutoScaling) echo true ;;").0.status,
        1
    );
}

#[test]
fn daemon_sets_tolerate_an_aks_spot_pool() {
    let mut fleet = light_servers(AKS, "", "kind = 'Job', annotations = { 'gpuspend.io/checkpoint-minutes' = '10' }");
    fleet.pods.iter_mut().for_each(|pod| pod.util = synth::Load::Flat(90.0));
    let home = Sandbox::new();
    let step = write_step(&home, &fleet, Action::SPOT, true);
    assert_has(
        &written(&step, "daemonset").to_string(),
        &["kubernetes.azure.com/scalesetpriority", "gpuspend.io/pool"],
    );
}

#[test]
fn gke_gets_only_the_partitions_that_it_knows_in_the_zones_that_sell_the_gpu() {
    // 7 GiB needs 1g.10gb or 2g.10gb, and GKE takes the first for seven instances.
    let (home, a100) = (Sandbox::new(), "model = 'NVIDIA A100-SXM4-40GB', gpu_mib = 40960");
    let step = write_step(&home, &light_servers(GKE, a100, "gpu_gib = 7"), Action::MIG, true);
    assert_has(&calls(&home, &step, "apply.sh", "").1, &["gpu-partition-size=2g.10gb", "--node-locations=zone-a"]);
    assert_has(
        &calls(&home, &step, "apply.sh", "*accelerator-types*) exit 1 ;;").0.stderr,
        &["does not offer nvidia-tesla-a100"],
    );
}

fn with_node_pool(mut fleet: Fleet, disruption: Value) -> Fleet {
    fleet.given_objects.push(json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": "gpu" },
        "spec": { "template": { "spec": { "requirements": [] } }, "disruption": disruption },
    }));
    fleet
}

#[test]
fn a_node_pools_copy_keeps_its_budgets_and_policy_and_has_room_for_a_rollout() {
    let budgets = json!([{ "nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h" }]);
    let disruption =
        json!({ "consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "1h", "budgets": budgets });
    let mut fleet = with_node_pool(light_servers("karpenter.sh/nodepool", "", ""), disruption);
    fleet.given_objects.push(json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": { "namespace": "ml", "name": "api" },
        "spec": { "maxReplicas": 28, "scaleTargetRef": { "kind": "Deployment", "name": "api" } },
    }));
    let home = Sandbox::new();
    let step = write_step(&home, &fleet, Action::MIG, true);
    let copy = &written(&step, "nodepool_gpu-")["spec"];
    assert_eq!(
        (&copy["disruption"]["budgets"], &copy["disruption"]["consolidationPolicy"]),
        (&budgets, &json!("WhenEmptyOrUnderutilized"))
    );
    // 28 replicas and a surge of 7, at 7 to a node of 12 CPUs, and one node that is being replaced.
    assert_eq!(copy["limits"]["cpu"], "72");
    assert_eq!(copy["template"]["metadata"]["labels"]["nvidia.com/mig.config.state"], "success");
    assert_has(&written(&step, "deployment").to_string(), &["nvidia.com/mig.config.state"]);
    assert!(!written(&step, "nodepool_gpu.patch").to_string().contains("consolidationPolicy"));
}

#[test]
fn a_new_taint_drifts_no_node() {
    let mut fleet = with_node_pool(
        light_servers("karpenter.sh/nodepool", "tainted = false", ""),
        json!({ "consolidateAfter": "5m" }),
    );
    fleet.pods[1..].iter_mut().for_each(|pod| (pod.gpus, pod.workload) = (Vec::new(), Some("web".to_owned())));
    let home = Sandbox::new();
    let patch = written(&write_step(&home, &fleet, Action::TAINT, true), "nodepool_gpu.patch");
    let added = |path: &str| {
        patch.as_array().unwrap().iter().find(|op| op["op"] == "add" && op["path"] == path).map(|op| &op["value"])
    };
    assert!(added("/spec/template/spec/taints").is_some());
    assert_eq!(
        added("/spec/disruption/budgets"),
        Some(&json!([{ "nodes": "10%" }, { "nodes": "0", "reasons": ["Drifted"] }]))
    );
}

#[test]
fn a_pod_that_shares_a_node_requests_the_memory_that_it_uses() {
    let mut fleet = light_servers("karpenter.sh/nodepool", "", "");
    for pod in 1..=4 {
        let labels = format!("namespace = 'ml', pod = 'api-{pod}', container = 'main'");
        fleet.extras.push(
            toml::from_str(&format!(
                "name = 'container_memory_working_set_bytes'\nvalue = 2e10\nlabels = {{ {labels} }}"
            ))
            .unwrap(),
        );
    }
    fleet.given_objects.push(json!({
        "kind": "Deployment", "metadata": { "namespace": "ml", "name": "api" },
        "spec": { "template": { "spec": { "containers": [{ "name": "main", "resources": { "limits": { "nvidia.com/gpu": "1" }, "requests": { "memory": "4Gi" } } }] } } },
    }));
    let home = Sandbox::new();
    assert_has(
        &written(&write_step(&home, &fleet, Action::MIG, true), "deployment").to_string(),
        &["requests/memory", "19Gi"],
    );
}

#[test]
fn a_taint_replaces_none_of_a_gke_pools_own() {
    let mut fleet = light_servers(GKE, "tainted = false", "");
    fleet.pods[1..].iter_mut().for_each(|pod| (pod.gpus, pod.workload) = (Vec::new(), Some("web".to_owned())));
    let home = Sandbox::new();
    let step = write_step(&home, &fleet, Action::TAINT, true);
    assert_has(&calls(&home, &step, "apply.sh", "").1, &["--node-taints=nvidia.com/gpu=present:NoSchedule"]);
    for script in ["apply.sh", "undo.sh"] {
        let (outcome, sent) = calls(&home, &step, script, "*config.taints*) echo 'nvidia.com/gpu;team' ;;");
        assert!(
            outcome.stderr.contains("which this would remove: team.") && !sent.contains("--node-taints"),
            "{}",
            outcome.stderr
        );
    }
}

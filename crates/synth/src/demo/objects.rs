//! The demo's objects that no pod or node implies: NodePools, the GPU Operator's policy, who deploys what, and who opted in.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Fleet;

pub(super) fn further_objects(fleet: &Fleet) -> Vec<Value> {
    let serving = fleet.nodes.iter().filter(|node| node.cluster == SERVING);
    let pools: BTreeSet<_> = serving.map(|node| (&node.pool, &node.instance_type)).collect();
    let mut objects: Vec<Value> =
        pools.into_iter().map(|(name, instance_type)| node_pool(name, instance_type)).collect();
    let deployment = |namespace: &str, name: &str, marks: Value, pod_spec: Value| {
        let mut metadata = marks;
        (metadata["namespace"], metadata["name"]) = (namespace.into(), name.into());
        json!({ "kind": "Deployment", "metadata": metadata, "spec": { "template": { "spec": pod_spec } } })
    };
    let by_argo =
        json!({ "annotations": { "argocd.argoproj.io/tracking-id": "assistant:apps/Deployment:assistant/chat" } });
    let by_helm = json!({ "annotations": { "meta.helm.sh/release-name": "embedder" } });
    let by_flux = json!({ "labels": { "kustomize.toolkit.fluxcd.io/name": "support" } });
    let edit = json!({
        "manager": "kubectl-edit", "operation": "Update", "apiVersion": "apps/v1", "time": "2026-11-03T02:14:00Z",
        "fieldsType": "FieldsV1", "fieldsV1": { "f:spec": { "f:replicas": {} } },
    });
    let on_its_pool = json!({ "nodeSelector": { "karpenter.sh/nodepool": "embeddings", "kubernetes.io/os": "linux" } });
    objects.extend([
        cluster_policy(),
        deployment("assistant", "chat", by_argo, json!({})),
        deployment("search", "embedder", by_helm, on_its_pool),
        deployment("trust", "ocr", json!({ "managedFields": [edit] }), json!({})),
        deployment("support", "intent", by_flux, json!({})),
    ]);
    objects.iter_mut().for_each(|object| object["cluster"] = SERVING.into());
    let opted_in = |name| {
        let metadata = json!({ "name": name, "annotations": { "gpuspend.io/guard": "true" } });
        json!({ "cluster": RESEARCH, "kind": "Namespace", "metadata": metadata })
    };
    objects.extend(["labs", "vision"].map(opted_in));
    objects
}

/// Only the ranking pool was ever allowed to shrink.
fn node_pool(name: &str, instance_type: &str) -> Value {
    let requirement = |key: &str, value: &str| json!({ "key": key, "operator": "In", "values": [value] });
    json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": { "name": name },
        "spec": {
            "disruption": { "consolidationPolicy": "WhenEmpty", "consolidateAfter": if name == "ranking" { "10m" } else { "Never" } },
            "template": { "spec": {
                "nodeClassRef": { "group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu" },
                "requirements": [
                    requirement("kubernetes.io/arch", "amd64"),
                    requirement("node.kubernetes.io/instance-type", instance_type),
                    requirement("karpenter.sh/capacity-type", "on-demand"),
                ],
                "taints": [{ "key": "nvidia.com/gpu", "effect": "NoSchedule" }],
            } },
        },
    })
}

fn cluster_policy() -> Value {
    json!({
        "apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": { "name": "cluster-policy" },
        "spec": {
            "daemonsets": { "tolerations": [{ "key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule" }] },
            "mig": { "strategy": "single" },
            "migManager": { "enabled": true }, "devicePlugin": { "enabled": true },
            "dcgm": {}, "dcgmExporter": {}, "driver": {}, "gfd": {}, "nodeStatusExporter": {}, "operator": {}, "toolkit": {},
        },
    })
}

pub(crate) const SERVING: &str = "prod-east";

pub(crate) const RESEARCH: &str = "research";

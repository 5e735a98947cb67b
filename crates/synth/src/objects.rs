//! What the API would list at the end of the window. A real API server accepts each of these.

use std::collections::BTreeMap;

use model::{Span, Time};
use serde_json::{Value, json};

use crate::state::{GIB, direct_owner, workload};
use crate::{Fleet, Node, Pod};

const DRIVER: &str = "gpu.nvidia.com";

impl Fleet {
    /// The objects of `cluster`, each after those that it refers to.
    pub fn objects(&self, cluster: &str) -> Vec<Value> {
        let now = self.window().end;
        let nodes: Vec<&Node> =
            self.nodes.iter().filter(|node| node.cluster == cluster && self.span(node.hours).contains(now)).collect();
        let exporters: Vec<Pod> = nodes.iter().filter_map(|node| node.exporter()).collect();
        let ever: Vec<&Pod> = self.pods.iter().chain(&exporters).filter(|pod| pod.cluster == cluster).collect();
        let mut above = BTreeMap::new();
        for pod in &ever {
            let (namespace, _) = pod.namespace_and_name();
            let made = json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": self.metadata("", namespace, namespace, None) });
            for (depth, object) in [made].into_iter().chain(self.owners_of(pod)).enumerate() {
                above.entry((depth, object["metadata"]["uid"].to_string())).or_insert(object);
            }
        }
        let pods = ever.into_iter().filter(|pod| self.existence(pod).contains(now));
        let mut objects: Vec<Value> = above.into_values().collect();
        objects.extend(nodes.iter().flat_map(|node| [self.node_object(node)].into_iter().chain(slice(node))));
        objects.extend(pods.flat_map(|pod| [self.pod_object(pod)].into_iter().chain(self.claim(pod))));
        // One that is given as it is takes the place of its namesake.
        for mut given in self.given_objects.iter().cloned() {
            if given.as_object_mut().and_then(|fields| fields.remove("cluster")).is_some_and(|named| named != cluster) {
                continue;
            }
            let key = |object: &Value| {
                [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]].map(Value::clone)
            };
            match objects.iter_mut().find(|object| key(object) == key(&given)) {
                Some(object) => merge(object, &given),
                None => objects.insert(objects.partition_point(|object| object["kind"] == "Namespace"), given),
            }
        }
        objects
    }

    fn metadata(&self, namespace: &str, name: &str, uid: &str, hours: Option<(f64, f64)>) -> Value {
        let created = stamp(self.span(hours).start);
        let mut metadata = json!({ "name": name, "uid": format!("uid-{uid}"), "creationTimestamp": created });
        if !namespace.is_empty() {
            metadata["namespace"] = namespace.into();
        }
        metadata
    }

    fn node_object(&self, node: &Node) -> Value {
        let mut metadata = self.metadata("", &node.name, &node.uuid("object"), node.hours);
        (metadata["labels"], metadata["annotations"]) = (json!(node.all_labels()), json!(node.annotations));
        let taints =
            Vec::from_iter(node.is_tainted().then(|| json!({ "key": "nvidia.com/gpu", "effect": "NoSchedule" })));
        let (cpus, memory_gib, devices) = node.offered();
        let capacity = quantities(cpus, memory_gib, &devices);
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": metadata,
            "spec": { "providerID": node.provider_id, "taints": taints },
            "status": { "capacity": capacity, "allocatable": capacity, "nodeInfo": { "systemUUID": node.uuid("system") } },
        })
    }

    /// A pod's owners, the top one first. Those that only a custom resource would be are left out.
    fn owners_of(&self, pod: &Pod) -> Vec<Value> {
        let (namespace, (kind, name)) = (pod.namespace_and_name().0, direct_owner(pod, self));
        let selector = BTreeMap::from([("workload".to_owned(), workload(pod).to_owned())]);
        let labels: BTreeMap<_, _> = selector.iter().chain(&pod.labels).collect();
        let owner = |kind: &str, name: &str, above: Option<Value>| {
            let is_batch = kind.ends_with("Job");
            let mut template = json!({
                "metadata": { "labels": labels },
                "spec": { "containers": [self.main_container(pod)], "restartPolicy": if is_batch { "Never" } else { "Always" } },
            });
            if self
                .nodes
                .iter()
                .any(|node| (&node.cluster, &node.name) == (&pod.cluster, &pod.node) && node.is_tainted())
            {
                template["spec"]["tolerations"] = json!([{ "key": "nvidia.com/gpu", "operator": "Exists" }]);
            }
            let mut spec = match kind {
                "CronJob" => json!({ "schedule": "@daily", "jobTemplate": { "spec": { "template": template } } }),
                "Job" => json!({ "template": template }),
                "ReplicaSet" | "Deployment" | "StatefulSet" | "DaemonSet" => {
                    json!({ "selector": { "matchLabels": selector }, "template": template })
                }
                _ => return None,
            };
            if matches!(kind, "Deployment" | "StatefulSet") {
                let is_sibling = |other: &&Pod| {
                    other.cluster == pod.cluster && other.namespace_and_name().0 == namespace && workload(other) == name
                };
                spec["replicas"] = self
                    .pods
                    .iter()
                    .filter(is_sibling)
                    .filter(|pod| self.span(pod.hours).contains(self.window().end))
                    .count()
                    .into();
            }
            let mut metadata = self.metadata(namespace, name, &format!("{namespace}/{kind}/{name}"), None);
            metadata["ownerReferences"] = above.into_iter().collect();
            Some(json!({ "apiVersion": api_version(kind), "kind": kind, "metadata": metadata, "spec": spec }))
        };
        let top = (kind != pod.kind).then(|| reference(namespace, &pod.kind, workload(pod)));
        [top.as_ref().and_then(|_| owner(&pod.kind, workload(pod), None)), owner(kind, &name, top)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn pod_object(&self, pod: &Pod) -> Value {
        let ((namespace, name), runs) = (pod.namespace_and_name(), self.span(pod.hours));
        let mut metadata = self.metadata(namespace, name, "", pod.hours);
        (metadata["uid"], metadata["labels"], metadata["annotations"]) =
            (pod.uid().into(), json!(pod.labels), json!(pod.annotations));
        let (kind, owner) = direct_owner(pod, self);
        metadata["ownerReferences"] =
            (!kind.is_empty()).then(|| reference(namespace, kind, &owner)).into_iter().collect();
        let sidecars = pod.sidecars.iter().map(|(name, requests)| {
            let mut sidecar = container(name, quantities(0.0, 0.0, requests));
            sidecar["restartPolicy"] = "Always".into();
            sidecar
        });
        let init = (!pod.init_requests.is_empty()).then(|| container("init", quantities(0.0, 0.0, &pod.init_requests)));
        let claims = Vec::from_iter(self.has_claim(pod).then(|| json!({ "name": "gpu", "resourceClaimName": name })));
        let mut status = json!({ "phase": pod.phase, "startTime": stamp(runs.start) });
        if let Some(phase) = pod.ends.as_ref().filter(|_| runs.end <= self.window().end) {
            let state = json!({ "terminated": { "exitCode": 0, "finishedAt": stamp(runs.end) } });
            // Only kube-state-metrics has these two.
            let reason = match pod.reason.as_deref() {
                Some("Other") => Some("DeadlineExceeded"),
                Some("SchedulingGated") => None,
                reason => reason,
            };
            (status["phase"], status["reason"]) = (json!(phase), json!(reason));
            status["containerStatuses"] = json!([{ "name": "main", "state": state }]);
        }
        json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status,
            "spec": {
                "nodeName": pod.node,
                "containers": [self.main_container(pod)],
                "initContainers": init.into_iter().chain(sidecars).collect::<Value>(),
                "resourceClaims": claims,
            },
        })
    }

    fn main_container(&self, pod: &Pod) -> Value {
        let mut main = container("main", quantities(pod.cpus, pod.memory_gib, &self.requests_of(pod)));
        if let Some(serving) = &pod.serves {
            main["args"] = json!(["--model", serving.model, "--api-key=secret"]);
        }
        main
    }

    fn claim(&self, pod: &Pod) -> Option<Value> {
        let ((namespace, name), runs): (_, Span) = (pod.namespace_and_name(), self.span(pod.hours));
        let result = |index: &usize| json!({ "request": "gpu", "driver": DRIVER, "pool": pod.node, "device": format!("gpu-{index}") });
        (self.has_claim(pod) && runs.contains(self.window().end)).then(|| {
            json!({
                "apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim",
                "metadata": self.metadata(namespace, name, &format!("claim/{}", pod.name), pod.hours),
                "spec": { "devices": { "requests": [{ "name": "gpu", "exactly": { "deviceClassName": DRIVER, "count": pod.gpus.len() } }] } },
                "status": {
                    "allocation": { "devices": { "results": pod.gpus.iter().map(result).collect::<Value>() } },
                    "reservedFor": [{ "resource": "pods", "name": name, "uid": pod.uid() }],
                },
            })
        })
    }
}

fn container(name: &str, amounts: Value) -> Value {
    json!({ "name": name, "image": "none", "resources": { "requests": amounts, "limits": amounts } })
}

fn slice(node: &Node) -> Option<Value> {
    let device = |index: usize| {
        let (gpu, text) =
            (format!("GPU-{}", node.uuid(index / node.mig.len().max(1))), |text: &str| json!({ "string": text }));
        let mut attributes = json!({ "productName": text(&node.model), "uuid": text(&gpu) });
        if let Some(profile) = node.mig.get(index % node.mig.len().max(1)) {
            (attributes["uuid"], attributes["parentUUID"], attributes["profile"]) =
                (text(&format!("MIG-{index}")), text(&gpu), text(profile));
        }
        json!({ "name": format!("gpu-{index}"), "attributes": attributes })
    };
    node.dra.then(|| {
        json!({
            "apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": { "name": node.name },
            "spec": {
                "driver": DRIVER, "nodeName": node.name,
                "pool": { "name": node.name, "generation": 1, "resourceSliceCount": 1 },
                "devices": (0..node.gpus * node.mig.len().max(1)).map(device).collect::<Value>(),
            },
        })
    })
}

fn reference(namespace: &str, kind: &str, name: &str) -> Value {
    let uid = format!("uid-{namespace}/{kind}/{name}");
    json!({ "apiVersion": api_version(kind), "kind": kind, "name": name, "uid": uid, "controller": true })
}

fn api_version(kind: &str) -> &'static str {
    match kind {
        "Job" | "CronJob" => "batch/v1",
        "ReplicaSet" | "Deployment" | "StatefulSet" | "DaemonSet" => "apps/v1",
        "Node" => "v1",
        _ => "kubeflow.org/v1",
    }
}

fn quantities(cpus: f64, memory_gib: f64, others: &BTreeMap<String, f64>) -> Value {
    let host = [
        ("cpu", cpus, format!("{}m", cpus * 1000.0)),
        ("memory", memory_gib, format!("{}Ki", memory_gib * GIB / 1024.0)),
    ];
    let host = host.into_iter().filter(|(_, amount, _)| *amount > 0.0).map(|(name, _, text)| (name, text));
    host.chain(others.iter().map(|(name, amount)| (name.as_str(), amount.to_string()))).collect()
}

fn stamp(time: Time) -> String {
    format!("{:.0}", time.timestamp())
}

fn merge(object: &mut Value, patch: &Value) {
    match patch.as_object().filter(|_| object.is_object()) {
        Some(fields) => fields.iter().for_each(|(key, value)| merge(&mut object[key], value)),
        None => *object = patch.clone(),
    }
}

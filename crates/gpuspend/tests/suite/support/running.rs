//! A control plane with the real controller manager and scheduler, on which workloads roll and pods move.
//!
//! Kubelets, a node autoscaler, a volume provisioner and KEDA can't run here. One thread stands in for them all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::Sandbox;
use super::control_plane::{ControlPlane, kubeconfig, user};
use super::server::Server;

const FLAGS: &str =
    "--kubeconfig=.kube/config --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=500";
const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,disruption,garbagecollector,\
                           persistentvolume-binder,pvc-protection";
const POOL: &str = "gpuspend.io/pool";

pub struct Running {
    state: Arc<State>,
    stand_in: Option<JoinHandle<()>>,
    _servers: [Server; 2],
}

pub struct State {
    pub plane: ControlPlane,
    /// Whether the pods that start become ready.
    pub is_healthy: AtomicBool,
    /// Whether a canary becomes ready even if no other pod does.
    pub spares_canaries: AtomicBool,
    /// Whether a pool that was there from the start gains a node for a pod that has none.
    pub can_grow: AtomicBool,
    /// The fewest ready pods that each workload has had, by `NAMESPACE/NAME`.
    fewest_ready: Mutex<BTreeMap<String, usize>>,
    is_over: AtomicBool,
}

impl std::ops::Deref for Running {
    type Target = State;
    fn deref(&self) -> &State {
        &self.state
    }
}

impl Running {
    /// Creates `objects`. The controllers make the pods anew, and each goes to a node that one of its kind was on.
    pub fn start(plane: ControlPlane, home: &Sandbox, objects: &[Value]) -> Self {
        home.write(".kube/config", kubeconfig(&[("test", &plane.url, user("admin"))]));
        let is_live =
            |pod: &&Value| pod["kind"] == "Pod" && !["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]));
        let mut seats: BTreeMap<String, Vec<&Value>> = BTreeMap::new();
        for pod in objects.iter().filter(is_live).filter(|pod| !text(&pod["spec"]["nodeName"]).is_empty()) {
            seats.entry(workload_of(pod)).or_default().push(pod);
        }
        seats.retain(|_, pods| owner_kind(pods[0]) != "DaemonSet");
        for mut object in objects.iter().cloned() {
            let pods = seats.get(&path_of(&object)).map_or(0, Vec::len);
            match text(&object["kind"]) {
                "Pod" | "ReplicaSet" => continue,
                "Job" if pods == 0 => continue,
                "Job" => object["spec"]["parallelism"] = pods.into(),
                "Node" => offer_pods(&mut object),
                _ => {}
            }
            object["metadata"]["ownerReferences"].take();
            plane.create(&object);
        }
        for (_, pods) in
            seats.extract_if(.., |_, pods| !["ReplicaSet", "StatefulSet", "Job"].contains(&owner_kind(pods[0])))
        {
            for mut pod in pods.into_iter().cloned() {
                pod["metadata"]["ownerReferences"].take();
                plane.create(&pod);
            }
        }
        let [is_healthy, spares_canaries, can_grow, is_over] = [true, false, false, false].map(AtomicBool::new);
        let state =
            Arc::new(State { plane, is_healthy, spares_canaries, can_grow, is_over, fewest_ready: Mutex::default() });
        let flags = format!("{FLAGS} --controllers={CONTROLLERS}");
        let mut controllers = Server::start("kube-controller-manager", &flags, &home.path(""));
        let shared = state.clone();
        let stand_in = thread::spawn(move || {
            let mut provided = BTreeSet::new();
            while !shared.is_over.load(Ordering::Relaxed) {
                shared.act(&mut provided);
                thread::sleep(Duration::from_millis(100));
            }
        });
        let seats = std::cell::RefCell::new(seats);
        controllers.wait_for(|_| {
            let mut seats = seats.borrow_mut();
            for pod in state.list("/api/v1/pods").iter().filter(|pod| pod["spec"]["nodeName"].is_null()) {
                let Some(seat) = seats.get_mut(&workload_of(pod)).and_then(Vec::pop) else { continue };
                let binding = json!({ "metadata": { "name": pod["metadata"]["name"] }, "target": { "name": seat["spec"]["nodeName"] } });
                state.plane.send(Method::POST, &format!("{}/binding", url_of(pod)), &binding);
            }
            thread::sleep(Duration::from_millis(100));
            seats.values().all(Vec::is_empty).then_some(())
        });
        let mut scheduler = Server::start("kube-scheduler", FLAGS, &home.path(""));
        scheduler.wait_for(|_| state.is_settled().then_some(()));
        Self { state, stand_in: Some(stand_in), _servers: [controllers, scheduler] }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        let _ = self.stand_in.take().map(JoinHandle::join);
    }
}

impl State {
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.plane.send(Method::GET, path, &Value::Null)["items"].as_array().unwrap().clone()
    }

    /// Whether every pod is ready.
    pub fn is_settled(&self) -> bool {
        thread::sleep(Duration::from_millis(200));
        self.list("/api/v1/pods").iter().all(is_ready)
    }

    /// The ready pods of each workload.
    pub fn ready(&self) -> BTreeMap<String, usize> {
        count_ready(&self.list("/api/v1/pods"))
    }

    /// Runs `change`, and gives the fewest ready pods that each workload had meanwhile. No dip can be missed, since
    /// only the stand-in makes a pod ready, and it counts first.
    pub fn watch<T>(&self, change: impl FnOnce() -> T) -> (T, BTreeMap<String, usize>) {
        let mut fewest = self.fewest_ready.lock().unwrap();
        *fewest = self.ready();
        drop(fewest);
        let outcome = change();
        let mut fewest = self.fewest_ready.lock().unwrap();
        note_fewest(&mut fewest, &self.ready());
        (outcome, fewest.clone())
    }

    fn act(&self, provided: &mut BTreeSet<String>) {
        let mut fewest = self.fewest_ready.lock().unwrap();
        let pods = self.list("/api/v1/pods");
        note_fewest(&mut fewest, &count_ready(&pods));
        drop(fewest);
        let mut has_added = false;
        for pod in &pods {
            let is_spared =
                pod["metadata"]["name"] == "gpuspend-canary" && self.spares_canaries.load(Ordering::Relaxed);
            let is_bound = pod["spec"]["nodeName"].is_string();
            if !pod["metadata"]["deletionTimestamp"].is_null() {
                self.attempt(
                    Method::DELETE,
                    &url_of(pod),
                    json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod["metadata"]["uid"] } }),
                );
            } else if is_bound && !is_ready(pod) && (is_spared || self.is_healthy.load(Ordering::Relaxed)) {
                let status = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
                self.attempt(Method::PATCH, &format!("{}/status", url_of(pod)), json!({ "status": status }));
            } else if pod["status"]["conditions"][0]["reason"] == "Unschedulable" && !has_added {
                has_added = !provided.contains(text(&pod["metadata"]["uid"])) && self.add_node_for(pod, provided.len());
                provided.extend(has_added.then(|| text(&pod["metadata"]["uid"]).to_owned()));
            }
        }
        for claim in
            self.list("/api/v1/persistentvolumeclaims").iter().filter(|claim| claim["spec"]["volumeName"].is_null())
        {
            let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
            let volume = json!({ "metadata": { "name": metadata["uid"] }, "spec": {
                "capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"], "nfs": { "server": "none", "path": "/" },
                "claimRef": { "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"] },
            } });
            self.attempt(Method::POST, "/api/v1/persistentvolumes", volume);
        }
        for scaler in
            self.list("/apis/keda.sh/v1alpha1/scaledobjects").iter().filter(|scaler| scaler["status"].is_null())
        {
            let (metadata, status) =
                (&scaler["metadata"], json!({ "status": { "conditions": [{ "type": "Ready", "status": "True" }] } }));
            let url = format!(
                "/apis/keda.sh/v1alpha1/namespaces/{}/scaledobjects/{}",
                text(&metadata["namespace"]),
                text(&metadata["name"])
            );
            [format!("{url}/status"), url].iter().for_each(|url| self.attempt(Method::PATCH, url, status.clone()));
        }
    }

    /// A node with room for `pod`, and with the labels that it selects.
    fn add_node_for(&self, pod: &Value, number: usize) -> bool {
        let (selector, mut room) = (&pod["spec"]["nodeSelector"], json!({ "cpu": "96", "memory": "1Ti" }));
        if selector[POOL].is_null() && !self.can_grow.load(Ordering::Relaxed) {
            return false;
        }
        let limits = pod["spec"]["containers"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|container| container["resources"]["limits"].as_object());
        limits.flatten().filter(|(name, _)| name.contains('/')).for_each(|(name, _)| room[name] = "8".into());
        let taints = Vec::from_iter(
            selector[POOL].as_str().map(|pool| json!({ "key": POOL, "value": pool, "effect": "NoSchedule" })),
        );
        let mut node = json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": format!("added-{number}"), "labels": selector },
            "spec": { "taints": taints }, "status": { "capacity": room, "allocatable": room },
        });
        offer_pods(&mut node);
        self.plane.create(&node);
        true
    }

    /// The object may be gone by now.
    fn attempt(&self, method: Method, path: &str, body: Value) {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request =
            self.plane.client.request(method, format!("{}{path}", self.plane.url)).bearer_auth("admin-secret");
        request.header("Content-Type", content_type).body(body.to_string()).send().unwrap();
    }
}

fn offer_pods(node: &mut Value) {
    ["capacity", "allocatable"].into_iter().for_each(|side| node["status"][side]["pods"] = "110".into());
}

fn note_fewest(fewest: &mut BTreeMap<String, usize>, ready: &BTreeMap<String, usize>) {
    fewest.iter_mut().for_each(|(workload, count)| *count = ready.get(workload).map_or(0, |now| *now.min(count)));
}

fn count_ready(pods: &[Value]) -> BTreeMap<String, usize> {
    let mut ready = BTreeMap::new();
    let serving = pods
        .iter()
        .filter(|pod| is_ready(pod) && owner_kind(pod) != "DaemonSet" && pod["metadata"]["name"] != "gpuspend-canary");
    serving.for_each(|pod| *ready.entry(workload_of(pod)).or_default() += 1);
    ready
}

fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    pod["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// A pod that a script has taken from its ReplicaSet has no owner, and still has its template's labels.
fn workload_of(pod: &Value) -> String {
    let (metadata, owner) = (&pod["metadata"], text(&pod["metadata"]["ownerReferences"][0]["name"]));
    let name = match owner_kind(pod) {
        "ReplicaSet" => owner.rsplit_once('-').unwrap().0,
        "" => metadata["labels"]["workload"].as_str().unwrap_or(text(&metadata["name"])),
        _ => owner,
    };
    format!("{}/{name}", text(&metadata["namespace"]))
}

fn owner_kind(pod: &Value) -> &str {
    text(&pod["metadata"]["ownerReferences"][0]["kind"])
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

fn url_of(pod: &Value) -> String {
    format!("/api/v1/namespaces/{}/pods/{}", text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

//! Steps applied and undone by their own scripts, on a cluster whose controllers and scheduler are real.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use reqwest::Method;
use serde_json::{Value, json};

use super::applying::{Kubectl, steps_in};
use crate::support::control_plane::ControlPlane;
use crate::support::running::{Running, path_of};
use crate::support::{Outcome, Sandbox, assert_has, assert_same, fleet};

const CLAIMS: &str = "/api/v1/persistentvolumeclaims";
const POOLS: &str = "/apis/karpenter.sh/v1/nodepools";

/// A cluster, and the home from which its scripts are run.
struct Site {
    cluster: Running,
    home: Sandbox,
}

impl Site {
    fn of(objects: &[Value]) -> Self {
        let (plane, home) = (ControlPlane::start(), Sandbox::new());
        Kubectl::of(&plane, &home);
        plane.define("kueue.x-k8s.io", "Workload", "Namespaced");
        Self { cluster: Running::start(plane, &home, objects), home }
    }

    /// The one step that `action` gives for a fleet, read with its objects or from its metrics alone.
    fn step(&self, fleet: &synth::Fleet, action: plan::Action, has_objects: bool) -> PathBuf {
        super::write_step(&self.home, fleet, action, has_objects)
    }

    fn run(&self, step: &Path, script: &str, variables: &[(&str, &str)]) -> Outcome {
        Outcome::of(super::script(&self.home, step, script).env("TIMEOUT", "90").envs(variables.iter().copied()))
    }

    /// Runs a script that must succeed. No Deployment may have fewer ready pods meanwhile than it has before and after.
    #[track_caller]
    fn change(&self, step: &Path, script: &str) {
        let before = self.cluster.ready();
        let (outcome, fewest) = self.cluster.watch(|| self.run(step, script, &[]));
        assert_eq!(outcome.status, 0, "{script} of {}: {}", step.display(), outcome.stderr);
        for deployment in self.cluster.list("/apis/apps/v1/deployments") {
            let (name, replicas) = (path_of(&deployment), deployment["spec"]["replicas"].as_u64().unwrap() as usize);
            let floor = before.get(&name).map_or(0, |count| replicas.min(*count));
            assert!(fewest.get(&name).unwrap_or(&0) >= &floor, "{script} of {} took pods from {name}", step.display());
        }
    }

    /// Runs a script while no new pod becomes ready. It must stop, with every old pod and every pool still there.
    #[track_caller]
    fn stall(&self, step: &Path, script: &str) {
        self.cluster.is_healthy.store(false, Ordering::Relaxed);
        let (ready, pools) = (self.cluster.ready(), self.cluster.list(POOLS).len());
        let (outcome, fewest) = self.cluster.watch(|| self.run(step, script, &[("TIMEOUT", "2")]));
        self.cluster.is_healthy.store(true, Ordering::Relaxed);
        assert_eq!(outcome.status, 1, "{script} of {}: {}", step.display(), outcome.stderr);
        assert_has(&outcome.stderr, &["Stopped: ", "ready"]);
        assert_eq!(fewest, ready, "{script} of {}", step.display());
        assert!(self.cluster.list(POOLS).len() >= pools);
    }

    /// Runs `apply.sh`, which must stop for this reason before it has changed anything.
    #[track_caller]
    fn assert_refused(&self, step: &Path, reason: &str) {
        let (before, outcome) = (self.specs(), self.run(step, "apply.sh", &[]));
        assert_eq!(outcome.status, 1, "{}", outcome.stderr);
        assert_has(&outcome.stderr, &[reason]);
        assert_same(reason, &self.specs(), &before);
    }

    fn specs(&self) -> Value {
        let mut specs = Kubectl::at(&self.home).specs();
        specs.as_object_mut().unwrap().retain(|name, _| !name.contains("\"added-"));
        specs
    }

    fn claims(&self) -> BTreeMap<String, Value> {
        let kept =
            self.cluster.list(CLAIMS).into_iter().filter(|claim| claim["metadata"]["deletionTimestamp"].is_null());
        kept.map(|claim| (path_of(&claim), claim["metadata"]["uid"].clone())).collect()
    }

    fn patch(&self, path: &str, patch: Value) {
        self.cluster.plane.send(Method::PATCH, path, &patch);
    }

    fn settle(&self) {
        assert!((0..300).any(|_| self.cluster.is_settled()), "some pod does not become ready");
    }
}

/// Each StatefulSet gains a volume, and each Deployment a disruption budget.
fn with_claims_and_budgets(mut objects: Vec<Value>) -> Vec<Value> {
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let mut budgets = Vec::new();
    for object in &mut objects {
        if object["kind"] == "StatefulSet" {
            object["spec"]["volumeClaimTemplates"] = json!([{ "metadata": { "name": "home" }, "spec": claim }]);
        } else if object["kind"] == "Deployment" {
            budgets.push(json!({
                "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
                "metadata": { "namespace": object["metadata"]["namespace"], "name": object["metadata"]["name"] },
                "spec": { "maxUnavailable": 1, "selector": object["spec"]["selector"] },
            }));
        }
    }
    [objects, budgets].concat()
}

fn starts_pods(step: &Path, script: &str) -> bool {
    let text = fs::read_to_string(step.join(script)).unwrap();
    text.lines().any(|line| ["roll ", "restart ", "canary_in_pool "].iter().any(|start| line.starts_with(start)))
}

/// The stand-in for `gcloud` tells the limits that it was last given for a pool.
const GKE_LIMITS: &str = r#"case "$*" in
  *--total-min-nodes=*) echo "$*" | sed 's/.*min-nodes=\([0-9]*\).*max-nodes=\([0-9]*\).*/True,\1,\2/' >"$HOME/limits-$4" ;;
  *autoscaling.enabled*) [ ! -e "$HOME/limits-$4" ] || cat "$HOME/limits-$4" ;;
esac"#;

fn apply_and_undo_the_demo(cluster: &str) {
    let site = Site::of(&with_claims_and_budgets(synth::demo().objects(cluster)));
    site.home.write("answers.sh", GKE_LIMITS);
    site.cluster.can_grow.store(true, Ordering::Relaxed);
    // In `prod-east` only Deployments move, and their gate must hold even where a node comes.
    site.cluster.spares_canaries.store(cluster == "prod-east", Ordering::Relaxed);
    site.home.run(&format!("plan --demo --cluster {cluster} --write plan")).success();
    let (steps, claims, mut states) = (steps_in(&site.home.path("plan")), site.claims(), Vec::new());
    for step in &steps {
        states.push(site.specs());
        if starts_pods(step, "apply.sh") {
            site.stall(step, "apply.sh");
        }
        site.change(step, "apply.sh");
        let applied = site.specs();
        assert!(cluster == "research" || Some(&applied) != states.last(), "{} changes nothing", step.display());
        site.change(step, "apply.sh");
        assert_same("a second run", &site.specs(), &applied);
        let verified = site.run(step, "verify.sh", &[]);
        // No job ends here, so a node that waits for one stays.
        assert!(
            verified.status == 0 || verified.stderr.contains("still runs"),
            "{}: {}",
            step.display(),
            verified.stderr
        );
        site.settle();
    }
    if cluster == "prod-east" {
        let args =
            &site.specs()[r#""Deployment" "assistant"/"summarizer""#][0]["template"]["spec"]["containers"][0]["args"];
        assert_eq!([&args[2], &args[3]], ["--api-key=secret", "--gpu-memory-utilization=0.90"]);
    }
    for (step, before) in steps.iter().zip(states).rev() {
        if starts_pods(step, "undo.sh") {
            site.stall(step, "undo.sh");
        }
        site.change(step, "undo.sh");
        assert_same(&step.display().to_string(), &site.specs(), &before);
        site.settle();
    }
    site.change(&steps[0], "undo.sh");
    assert_eq!(site.claims(), claims);
    assert!(cluster == "prod-east" || !claims.is_empty());
}

#[test]
fn the_demos_karpenter_steps_apply_stop_at_unready_pods_and_are_undone() {
    apply_and_undo_the_demo("prod-east");
}

#[test]
fn the_demos_gke_steps_apply_stop_at_unready_pods_and_are_undone() {
    apply_and_undo_the_demo("research");
}

#[test]
fn a_script_finds_the_hazards_that_metrics_did_not_show() {
    let fleet = fleet(
        "node = [{ gpus = 4 }]
         pod = [
            { name = 'ml/notes-0', workload = 'notes', kind = 'StatefulSet', util = 0 },
            { name = 'ml/standby-1', workload = 'standby', gpus = [1], util = 0 },
            { name = 'ml/batch-1', workload = 'batch', kind = 'Job', gpus = [2], util = 0 },
         ]",
    );
    let site = Site::of(&with_claims_and_budgets(fleet.objects("")));
    let (step, claims) = (site.step(&fleet, plan::Action::RELEASE, false), site.claims());
    let (plane, in_ml) =
        (&site.cluster.plane, |version: &str, rest: &str| format!("/apis/{version}/namespaces/ml/{rest}"));

    let retain = |policy: &str| json!({ "spec": { "persistentVolumeClaimRetentionPolicy": { "whenScaled": policy } } });
    site.patch(&in_ml("apps/v1", "statefulsets/notes"), retain("Delete"));
    site.assert_refused(&step, "would delete its volumes");
    site.patch(&in_ml("apps/v1", "statefulsets/notes"), retain("Retain"));

    plane.apply(
        "{ apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: { namespace: ml, name: wakes },
           spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: standby } } }",
    );
    site.assert_refused(&step, "HorizontalPodAutoscaler/wakes sets the replicas");
    plane.send(Method::DELETE, &in_ml("autoscaling/v2", "horizontalpodautoscalers/wakes"), &json!({}));

    let selector = json!({ "matchLabels": null, "matchExpressions": [{ "key": "workload", "operator": "In", "values": ["a", "standby"] }] });
    let budget = in_ml("policy/v1", "poddisruptionbudgets/standby");
    site.patch(&budget, json!({ "spec": { "maxUnavailable": null, "minAvailable": 1, "selector": selector } }));
    site.assert_refused(&step, "PodDisruptionBudget standby asks");
    site.patch(&budget, json!({ "spec": { "maxUnavailable": 0, "minAvailable": null } }));
    site.assert_refused(&step, "PodDisruptionBudget standby asks");
    plane.send(Method::DELETE, &budget, &json!({}));

    let job = plane.send(Method::GET, &in_ml("batch/v1", "jobs/batch"), &Value::Null);
    let owner = json!({ "apiVersion": "batch/v1", "kind": "Job", "name": "batch", "uid": job["metadata"]["uid"] });
    plane.create(&json!({
        "apiVersion": "kueue.x-k8s.io/v1", "kind": "Workload", "spec": { "active": true },
        "metadata": { "namespace": "ml", "name": "job-batch", "ownerReferences": [owner] },
    }));
    let before = site.specs();
    let state = || {
        let spec = |version, rest| plane.send(Method::GET, &in_ml(version, rest), &Value::Null)["spec"].take();
        let (set, deployment) = (spec("apps/v1", "statefulsets/notes"), spec("apps/v1", "deployments/standby"));
        let (job, workload) = (spec("batch/v1", "jobs/batch"), spec("kueue.x-k8s.io/v1", "workloads/job-batch"));
        json!([set["replicas"], deployment["replicas"], job["suspend"], workload["active"]])
    };
    assert_has(&site.run(&step, "apply.sh", &[("YES", "")]).stderr, &["was not yes"]);
    assert_same("without a yes", &site.specs(), &before);
    ["apply.sh", "apply.sh"].into_iter().for_each(|script| site.change(&step, script));
    // Kueue does not run here, so the job's pod stays.
    assert_has(&site.run(&step, "verify.sh", &[]).stderr, &["node n1 still runs ml/batch-"]);
    assert_eq!(state(), json!([0, 0, false, false]));
    ["undo.sh", "undo.sh"].into_iter().for_each(|script| site.change(&step, script));
    assert_eq!(state(), json!([1, 1, false, true]));
    assert_same("after the undo", &site.specs(), &before);
    assert_eq!((site.claims(), claims.len()), (claims, 1));
    assert_has(&site.run(&step, "verify.sh", &[]).stderr, &["is not paused"]);
}

#[test]
fn a_drain_leaves_data_alone_and_moves_a_pod_only_once_its_successor_is_ready() {
    let fleet = fleet(
        "node = [{ name = 'n1', gpus = 4 }, { name = 'n2', gpus = 4 }, { name = 'n3', gpus = 4 }]
         pod = [
            { name = 'ml/api-1', workload = 'api' }, { name = 'ml/api-2', workload = 'api', gpus = [1] },
            { name = 'ml/web-1', workload = 'web', node = 'n2' },
            { name = 'ml/index-0', workload = 'index', kind = 'StatefulSet', node = 'n3' },
         ]
         [[object]]
         apiVersion = 'karpenter.sh/v1'
         kind = 'NodePool'
         metadata.name = 'gpu'
         spec.template.spec = { nodeClassRef = { group = 'a', kind = 'B', name = 'c' }, requirements = [] }
         spec.disruption = { consolidationPolicy = 'WhenEmpty', consolidateAfter = '1h' }",
    );
    let site = Site::of(&with_claims_and_budgets(fleet.objects("")));
    let (step, plane) = (site.step(&fleet, plan::Action::PACK, true), &site.cluster.plane);
    plane.apply(
        "{ apiVersion: v1, kind: PersistentVolume, metadata: { name: disk }, spec: {
           capacity: { storage: 1Gi }, accessModes: [ReadWriteOnce], csi: { driver: lvm.example.com, volumeHandle: a },
           claimRef: { namespace: lab, name: unmounted },
           nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key: example.com/nodeid, operator: In, values: [n2] }] }] } } } }",
    );
    site.assert_refused(&step, "node n2 keeps data");
    site.patch("/api/v1/persistentvolumes/disk", json!({ "spec": { "claimRef": null } }));

    let policy = |policy: &str| json!({ "spec": { "disruption": { "consolidateAfter": policy } } });
    site.patch(&format!("{POOLS}/gpu"), policy("2h"));
    site.assert_refused(&step, "is not as the plan read it");
    site.patch(&format!("{POOLS}/gpu"), policy("1h"));

    let before = site.specs();
    site.stall(&step, "apply.sh");
    site.settle();
    // The StatefulSet has one pod, so its move is an outage, to which the user must agree.
    assert_has(&site.run(&step, "apply.sh", &[("YES", "")]).stderr, &["ml/index-0 is the only one", "was not yes"]);
    ["apply.sh", "verify.sh"].into_iter().for_each(|script| site.change(&step, script));
    assert!(site.cluster.list("/api/v1/namespaces/ml/pods").iter().all(|pod| pod["spec"]["nodeName"] == "n1"));
    site.change(&step, "undo.sh");
    assert_same("after the undo", &site.specs(), &before);
}

#[test]
fn in_a_full_pool_a_pod_stops_early_only_if_the_user_says_so() {
    let fleet = fleet(
        "node = [{ gpus = 6 }]
         pod = [
            { name = 'ml/api-1', workload = 'api', gpus = [0, 1], unused = [1] },
            { name = 'ml/api-2', workload = 'api', gpus = [2, 3], unused = [3] },
            { name = 'ml/index-0', workload = 'index', kind = 'StatefulSet', gpus = [4, 5], unused = [5] },
         ]",
    );
    let site = Site::of(&with_claims_and_budgets(fleet.objects("")));
    let (step, before) = (site.step(&fleet, plan::Action::SHRINK, true), site.specs());
    let (outcome, fewest) = site.cluster.watch(|| site.run(&step, "apply.sh", &[("TIMEOUT", "2")]));
    assert_has(&outcome.stderr, &["IN_PLACE=1"]);
    assert_eq!((outcome.status, fewest["ml/api"], fewest["ml/index"]), (1, 2, 1));
    let (outcome, fewest) = site.cluster.watch(|| site.run(&step, "apply.sh", &[("IN_PLACE", "1")]));
    assert_eq!((outcome.status, fewest["ml/api"]), (0, 1), "{}", outcome.stderr);
    site.change(&step, "verify.sh");
    site.run(&step, "undo.sh", &[("IN_PLACE", "1")]).success();
    assert_same("after the undo", &site.specs(), &before);
}

#[test]
fn after_a_failed_apply_the_old_pods_come_back_and_the_undo_passes() {
    let fleet = fleet(
        "node = [{ gpus = 8, labels = { 'topology.kubernetes.io/zone' = 'a' } }, { name = 'n2', gpus = 2, labels = { 'topology.kubernetes.io/zone' = 'a' } }]
         pod = [
            { name = 'ml/api-1', workload = 'api', gpus = [0, 1], unused = [1] },
            { name = 'ml/index-0', workload = 'index', kind = 'StatefulSet', gpus = [2, 3], unused = [3] },
            { name = 'ml/index-1', workload = 'index', kind = 'StatefulSet', gpus = [4, 5], unused = [5] },
            { name = 'ml/other', node = 'n2' },
         ]",
    );
    let site = Site::of(&with_claims_and_budgets(fleet.objects("")));
    let (step, before, claims) = (site.step(&fleet, plan::Action::SHRINK, true), site.specs(), site.claims());
    let (api, index) =
        ("/apis/apps/v1/namespaces/ml/deployments/api", "/apis/apps/v1/namespaces/ml/statefulsets/index");
    for (path, setting, reason) in [
        (api, &(|on: bool| json!({ "paused": on })) as &dyn Fn(bool) -> Value, "is paused"),
        (
            index,
            &|on| json!({ "updateStrategy": { "rollingUpdate": { "partition": u8::from(on) } } }),
            "would keep its old pods",
        ),
    ] {
        site.patch(path, json!({ "spec": setting(true) }));
        site.assert_refused(&step, reason);
        site.patch(path, json!({ "spec": setting(false) }));
    }
    site.cluster.spares_canaries.store(true, Ordering::Relaxed);
    site.stall(&step, "apply.sh");
    site.change(&step, "undo.sh");
    assert_same("after the Deployment failed", &site.specs(), &before);

    // The Deployment rolls, the canary finds a node, and then the StatefulSet's new pod does not start.
    let script = fs::read_to_string(step.join("apply.sh")).unwrap();
    fs::write(step.join("first.sh"), script.split("\nrestart ").next().unwrap()).unwrap();
    site.change(&step, "first.sh");
    site.cluster.is_healthy.store(false, Ordering::Relaxed);
    let (outcome, fewest) = site.cluster.watch(|| site.run(&step, "apply.sh", &[("TIMEOUT", "3")]));
    assert_has(&outcome.stderr, &["its patch was taken back"]);
    assert_eq!((outcome.status, fewest["ml/index"]), (1, 1));
    site.cluster.is_healthy.store(true, Ordering::Relaxed);
    site.change(&step, "undo.sh");
    assert_same("after the StatefulSet failed", &site.specs(), &before);
    assert_eq!((site.cluster.ready()["ml/index"], site.claims()), (2, claims));
}

#[test]
fn a_drain_evicts_no_pod_that_is_marked_or_that_has_no_other_place() {
    let fleet = fleet(
        "node = [{ name = 'n1', gpus = 4 }, { name = 'n2', gpus = 4 }]
         pod = [
            { name = 'ml/index-0', workload = 'index', kind = 'StatefulSet', gpus = [0, 1] },
            { name = 'ml/index-1', workload = 'index', kind = 'StatefulSet', node = 'n2' },
            { name = 'ml/api-1', workload = 'api', node = 'n2', gpus = [1] },
            { name = 'ml/web-1', workload = 'web', gpus = [] },
         ]",
    );
    let mut objects = fleet.objects("");
    for object in &mut objects {
        let name = object["metadata"]["name"].clone();
        if object["kind"] == "StatefulSet" {
            let apart =
                json!([{ "topologyKey": "kubernetes.io/hostname", "labelSelector": object["spec"]["selector"] }]);
            object["spec"]["template"]["spec"]["affinity"] =
                json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": apart } });
        } else if object["kind"] == "Deployment" && name == "api" {
            object["spec"]["template"]["metadata"]["annotations"] = json!({ "karpenter.sh/do-not-disrupt": "true" });
        } else if object["kind"] == "Node" {
            object["metadata"]["labels"]["kubernetes.io/hostname"] = name;
        }
    }
    let site = Site::of(&objects);
    // Metrics show neither the mark nor the anti-affinity.
    let step = site.step(&fleet, plan::Action::PACK, false);
    let uids = || {
        site.cluster
            .list("/api/v1/namespaces/ml/pods")
            .iter()
            .map(|pod| pod["metadata"]["uid"].clone())
            .collect::<Vec<_>>()
    };
    let (before, outcome) = (uids(), site.run(&step, "apply.sh", &[("TIMEOUT", "3")]));
    assert_has(&outcome.stderr, &["must not be evicted", "a canary pod did not become ready"]);
    assert_eq!(uids(), before);
}

#[test]
fn a_stop_asks_about_scratch_data_and_its_undo_passes_over_what_an_owner_has_changed() {
    let pods = ["kept", "scaled", "deleted"]
        .iter()
        .zip(0..)
        .map(|(name, gpu)| format!("{{ name = 'ml/{name}-1', workload = '{name}', gpus = [{gpu}], util = 0 }},"));
    let fleet = fleet(&format!("node = [{{ gpus = 3 }}]\npod = [{}]", pods.collect::<String>()));
    let mut objects = fleet.objects("");
    for (name, volume) in [("deleted", json!({ "medium": "Memory" })), ("scaled", json!({}))] {
        let deployment = objects
            .iter_mut()
            .find(|object| object["kind"] == "Deployment" && object["metadata"]["name"] == name)
            .unwrap();
        deployment["spec"]["template"]["spec"]["volumes"] = json!([{ "name": "scratch", "emptyDir": volume }]);
    }
    let site = Site::of(&objects);
    let step = site.step(&fleet, plan::Action::RELEASE, true);
    let applied = site.run(&step, "apply.sh", &[]);
    assert_has(&applied.stderr, &["such as ml/scaled-", "The step is applied"]);
    let path = |name: &str| format!("/apis/apps/v1/namespaces/ml/deployments/{name}");
    site.patch(&path("scaled"), json!({ "spec": { "replicas": 2 } }));
    site.cluster.plane.send(Method::DELETE, &path("deleted"), &json!({}));
    let undone = site.run(&step, "undo.sh", &[]);
    assert_has(
        &undone.stderr,
        &["the rest is undone", "deployment.apps/scaled in ml", "deployment.apps/deleted in ml is gone"],
    );
    let replicas = ["kept", "scaled"]
        .map(|name| site.cluster.plane.send(Method::GET, &path(name), &Value::Null)["spec"]["replicas"].take());
    assert_eq!((undone.status, replicas, site.cluster.ready()["ml/kept"]), (1, [json!(1), json!(2)], 1));
}

#[test]
fn a_script_refuses_another_cluster() {
    let mut fleet = fleet("node = [{}]\npod = [{ name = 'ml/api', util = 0 }]");
    let site = Site::of(&[]);
    site.assert_refused(&site.step(&fleet, plan::Action::RELEASE, false), "has no namespace ml");
    fleet.given_objects.push(
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "kube-system", "uid": "another" } }),
    );
    site.assert_refused(&site.step(&fleet, plan::Action::RELEASE, true), "test is not the cluster that the plan read");
}

/// A vLLM whose past is quick. Between two scrapes it answers 40 requests, each in these `seconds`.
fn model_server(seconds: f64) -> u16 {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let port = server.server_addr().to_ip().unwrap().port();
    std::thread::spawn(move || {
        for (request, scrapes) in server.incoming_requests().zip(0_u32..) {
            let line =
                |end, value| format!("vllm:e2e_request_latency_seconds_{end}{{model_name=\"a }} 7\"}} {value:e}\n");
            let requests = f64::from(scrapes * 40);
            let page = line("sum", 1e6 + requests * seconds) + &line("count", 1e6 + requests);
            let _ = request.respond(tiny_http::Response::from_string(page));
        }
    });
    port
}

#[test]
fn a_moved_server_is_verified_by_the_latency_of_its_new_requests() {
    let fleet = fleet(
        "node = [{}, { name = 'n2' }]
         pod = [
            { name = 'ml/api-1', workload = 'api', util = 10, gpu_gib = 8, serves = { slow = 0 } },
            { name = 'ml/api-2', workload = 'api', util = 10, gpu_gib = 8, serves = { slow = 0 }, node = 'n2' },
         ]",
    );
    let site = Site::of(&fleet.objects(""));
    let (step, plane) = (site.step(&fleet, plan::Action::TIME_SLICE, true), &site.cluster.plane);
    assert_has(&site.run(&step, "apply.sh", &[]).stderr, &["No pod of deployment.apps/api in ml shows its latency"]);
    site.settle();
    let verified = |seconds: f64| {
        for pod in site.cluster.list("/api/v1/namespaces/ml/pods") {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let address = plane.network.attach(&format!("{name}-{seconds}"), model_server(seconds));
            let status = json!({ "status": { "podIP": address, "podIPs": [{ "ip": address }] } });
            site.patch(&format!("/api/v1/namespaces/ml/pods/{name}/status"), status);
        }
        site.run(&step, "verify.sh", &[]).stderr
    };
    let quick = verified(2.5);
    assert_has(&quick, &["is 2.500 s. It was 2.000 s, and may be 3.000 s."]);
    assert!(!quick.contains("Run undo.sh"), "{quick}");
    assert_has(&verified(3.5), &["Stopped: The mean request latency of deployment.apps/api in ml is 3.500 s"]);
}

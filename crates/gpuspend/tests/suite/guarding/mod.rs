//! `guard` against a real API server and Prometheus, with the permissions of the chart. No kubelet runs.

mod faults;
mod holds;

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use model::Time;
use reqwest::Method;
use serde_json::{Value, json};
use synth::{Fleet, Outage, START};

use crate::promises::{assert_kept, metrics_in};
use crate::serving::chart::helm;
use crate::support::control_plane::{ControlPlane, kubeconfig, plural, user};
use crate::support::prometheus::{Prometheus, client};
use crate::support::proxy::{Exchange, Proxy};
use crate::support::server::{Server, free_port};
use crate::support::{Outcome, Sandbox, assert_has, fleet};

/// A warning is due for its pause at the next round.
const NO_GRACE: &str = "[[price]]\ngpu_hour = 2\n[guard]\ngrace_minutes = 0.0001\npauses_per_hour = 100";
const OPTED_IN: &str =
    r#"{ kind = "Namespace", metadata = { name = "lab", annotations = { "gpuspend.io/guard" = "true" } } }"#;

type Meddling = Arc<Mutex<Option<Box<dyn FnMut(&mut Exchange) + Send>>>>;

/// The guard reaches the API server through a proxy, which sees each write.
struct Site {
    plane: Arc<ControlPlane>,
    prometheus: Prometheus,
    sandbox: Sandbox,
    /// The path and body of each write that was taken, but for the lease's.
    writes: Arc<Mutex<Vec<(String, String)>>>,
    meddling: Meddling,
    _proxy: Proxy,
}

/// Its six hours end now, and its data goes on for as long as Prometheus takes samples of the future.
fn present(text: &str) -> Fleet {
    let mut fleet = fleet(&format!("hours = 6\n{text}"));
    fleet.starts = (Time::from(Timestamp::now()) - START).hours() - fleet.hours;
    fleet.outages.push(Outage { hours: (6.15, 7.0), of: String::new() });
    fleet
}

impl Site {
    fn of(mut fleet: Fleet) -> Self {
        let plane = ControlPlane::start();
        for (group, kind) in holds::CUSTOM.into_iter().chain([("ray.io", "RayCluster"), ("kueue.x-k8s.io", "Workload")])
        {
            plane.define(group, kind, "Namespaced");
        }
        plane.populate(&mut fleet);
        Self::on(plane, &fleet)
    }

    fn on(plane: ControlPlane, fleet: &Fleet) -> Self {
        let (sandbox, writes, meddling) =
            (Sandbox::with_settings(NO_GRACE), Arc::<Mutex<Vec<_>>>::default(), Meddling::default());
        plane.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "gpus" } }));
        let chart = helm(&sandbox, "auth.behindProxy=true,guard.enabled=true,guard.apply=true").success();
        let objects = serde_saphyr::from_multiple::<Value>(&chart).unwrap();
        let is_right =
            |object: &&Value| object["kind"] == "ServiceAccount" || object["kind"].as_str().unwrap().contains("Role");
        objects.iter().filter(is_right).for_each(|object| drop(plane.create(object)));
        let token = plane.send(
            Method::POST,
            "/api/v1/namespaces/gpus/serviceaccounts/gpuspend-guard/token",
            &json!({ "spec": {} }),
        );
        let (seen, meddle) = (writes.clone(), meddling.clone());
        let proxy = Proxy::to(&plane.url, plane.client.clone(), move |exchange| {
            if exchange.method != "GET"
                && exchange.status < 300
                && !["/leases", "dryRun"].iter().any(|part| exchange.path.contains(part))
            {
                seen.lock().unwrap().push((exchange.path.clone(), exchange.request.clone()));
            }
            meddle.lock().unwrap().iter_mut().for_each(|meddler| meddler(exchange));
        });
        let guard = json!({ "token": token["status"]["token"] });
        sandbox
            .write(".kube/config", kubeconfig(&[("guard", &proxy.url, guard), ("admin", &plane.url, user("admin"))]));
        Self { plane: plane.into(), prometheus: Prometheus::of(fleet), sandbox, writes, meddling, _proxy: proxy }
    }

    fn command(&self, flags: &str) -> Command {
        let lease = if flags.contains("--lease") { "" } else { "--lease gpus/gpuspend-guard" };
        let context = if flags.contains("--context") { "" } else { "--context guard" };
        self.sandbox.command(&format!("guard {context} --prometheus {} {lease} -o json {flags}", self.prometheus.url))
    }

    #[track_caller]
    fn round(&self, flags: &str) -> Value {
        Outcome::of(&mut self.command(&format!("--once {flags}"))).json()
    }

    fn resume(&self, subject: &str) -> Outcome {
        self.sandbox.run(&format!("guard resume {subject} --context admin -o json"))
    }

    fn take_writes(&self) -> Vec<(String, String)> {
        std::mem::take(&mut self.writes.lock().unwrap())
    }

    fn meddle(&self, meddle: impl FnMut(&mut Exchange) + Send + 'static) {
        *self.meddling.lock().unwrap() = Some(Box::new(meddle));
    }

    fn get(&self, path: &str) -> Value {
        self.plane.send(Method::GET, path, &Value::Null)
    }
}

fn path(version: &str, kind: &str, name: &str) -> String {
    format!("/api{}/{version}/namespaces/lab/{}/{name}", if version == "v1" { "" } else { "s" }, plural(kind))
}

/// The step of each workload, or why it is held.
fn steps(round: &Value) -> Value {
    let step =
        |workload: &Value| if workload["hold"].is_null() { workload["step"].clone() } else { workload["hold"].clone() };
    round["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|workload| (workload["subject"]["name"].as_str().unwrap(), step(workload)))
        .collect()
}

#[track_caller]
fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    (0..1200).find_map(|_| look().or_else(|| (sleep(Duration::from_millis(100)), None).1)).expect("it did not happen")
}

fn pods(plane: &ControlPlane) -> Vec<Value> {
    let all = plane.send(Method::GET, "/api/v1/namespaces/lab/pods", &Value::Null)["items"].take();
    all.as_array().unwrap().iter().filter(|object| object["metadata"]["deletionTimestamp"].is_null()).cloned().collect()
}

#[test]
fn a_diverged_job_and_an_idle_statefulset_are_warned_paused_and_resumed_by_their_controllers() {
    let (plane, home) = (ControlPlane::start(), Sandbox::new());
    home.write("config", kubeconfig(&[("admin", &plane.url, user("admin"))]));
    let flags = "--kubeconfig=config --leader-elect=false --secure-port=0 --controllers=job,statefulset";
    let _controllers = Server::start("kube-controller-manager", flags, &home.path(""));
    let mut fleet = present("node = [{ gpus = 3 }]");
    plane.populate(&mut fleet);
    let container = "containers: [{ name: main, image: none, resources: { limits: { nvidia.com/gpu: 1 } } }]";
    plane.apply(&format!(
        "{{ apiVersion: v1, kind: Namespace, metadata: {{ name: lab, annotations: {{ gpuspend.io/guard: 'true' }} }} }}
---
{{ apiVersion: batch/v1, kind: Job, metadata: {{ namespace: lab, name: train }},
  spec: {{ template: {{ spec: {{ nodeName: n1, restartPolicy: Never, {container} }} }} }} }}
---
{{ apiVersion: apps/v1, kind: StatefulSet, metadata: {{ namespace: lab, name: notebook }},
  spec: {{ replicas: 2, podManagementPolicy: Parallel, selector: {{ matchLabels: {{ a: b }} }},
    template: {{ metadata: {{ labels: {{ a: b }} }}, spec: {{ nodeName: n1, {container} }} }} }} }}"
    ));
    for (gpu, pod) in eventually(|| Some(pods(&plane)).filter(|listed| listed.len() == 3)).iter().enumerate() {
        let (name, uid) = (pod["metadata"]["name"].as_str().unwrap(), &pod["metadata"]["uid"]);
        plane.send(Method::PATCH, &(path("v1", "Pod", name) + "/status"), &json!({ "status": { "phase": "Running" } }));
        let what = match name.starts_with("train") {
            true => "kind = 'Job'\nworkload = 'train'\nutil = 90\ntrains = { diverges_after = 6 }",
            false => "kind = 'StatefulSet'\nworkload = 'notebook'\nutil = 0",
        };
        fleet.pods.push(toml::from_str(&format!("name = 'lab/{name}'\nuid = {uid}\ngpus = [{gpu}]\n{what}")).unwrap());
    }
    let (site, job, set) =
        (Site::on(plane, &fleet), path("batch/v1", "Job", "train"), path("apps/v1", "StatefulSet", "notebook"));
    let both = |step: &str| json!({ "train": step, "notebook": step });

    let dry = site.round("");
    assert_eq!(
        (steps(&dry), &dry["workloads"][0]["hourly"]["cost"], site.take_writes()),
        (both("warn"), &json!(4.0), vec![])
    );

    let chat = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let hook = format!("http://{}/hook", chat.server_addr());
    let messages = std::thread::spawn(move || {
        let read = |mut request: tiny_http::Request| {
            (std::io::read_to_string(request.as_reader()).unwrap(), request.respond(tiny_http::Response::empty(200))).0
        };
        chat.incoming_requests().take(2).map(read).collect::<String>()
    });
    site.sandbox.write("slow.toml", "[guard]\ngrace_minutes = 30");
    assert_eq!(
        steps(&Outcome::of(site.command("--once --apply").env("GPUSPEND_GUARD_WEBHOOK", hook)).json()),
        both("warn")
    );
    let words = [
        "Its loss has been NaN",
        "loses the work since its last checkpoint",
        "job/train -n lab gpuspend.io/snooze-until=",
    ];
    assert_has(&messages.join().unwrap(), &words);
    assert_has(&site.get("/api/v1/namespaces/lab/events?fieldSelector=reason=GuardWarning").to_string(), &words);
    assert_eq!((steps(&site.round("--apply --config slow.toml")), pods(&site.plane).len()), (both("wait"), 3));
    site.take_writes();
    assert_eq!((steps(&site.round("")), site.take_writes()), (both("pause"), vec![]));

    let paused =
        eventually(|| Some(site.round("--apply")).filter(|round| round["record"].as_array().unwrap().len() == 2));
    assert_eq!(
        paused["record"].as_array().unwrap().iter().map(|pause| pause["gpus"].as_f64().unwrap()).sum::<f64>(),
        3.0
    );
    assert_eq!((&site.get(&job)["spec"]["suspend"], &site.get(&set)["spec"]["replicas"]), (&json!(true), &json!(0)));
    eventually(|| pods(&site.plane).is_empty().then_some(()));
    assert_eq!(steps(&site.round("")), both("paused"));
    // As the kubelet would.
    site.plane.send(Method::DELETE, "/api/v1/namespaces/lab/pods", &json!({ "gracePeriodSeconds": 0 }));

    for subject in ["job/train", "sts/notebook -n lab"] {
        let record = &site.resume(subject).json()["record"][0];
        assert!(record["is_paused"] == false && record["released_gpu_hours"].as_f64().unwrap() > 0.0, "{record}");
    }
    assert_eq!((&site.get(&job)["spec"]["suspend"], &site.get(&set)["spec"]["replicas"]), (&json!(false), &json!(2)));
    eventually(|| (pods(&site.plane).len() == 3).then_some(()));
    assert_eq!(steps(&site.round("--apply --config slow.toml"))["notebook"], "resumed");
    assert_has(&site.resume("job/train").stderr, &["Nothing was changed"]);
    site.resume("job/absent").assert_error(1, &["does not have it"]);
}

#[test]
fn it_keeps_watch_with_a_lease_and_tells_its_metrics() {
    let site = Site::of(faults::idle_sets(1));
    let port = free_port();
    let _guard =
        Server::of(&mut site.command(&format!("--apply --every 1s --listen {port}")), site.sandbox.path("log"));
    let scrape = || client().get(format!("http://127.0.0.1:{port}/metrics")).send().ok()?.text().ok();
    let metrics = eventually(|| scrape().filter(|text| text.contains("gpuspend_guard_paused_gpus 1")));
    assert_has(
        &metrics,
        &[r#"gpuspend_guard_actions_total{step="pause",rule="idle-gpu"} 1"#, "gpuspend_guard_released_gpu_seconds"],
    );
    assert_kept("guard-metrics", metrics_in(&metrics));
    site.sandbox.write("metrics", metrics);
    let text = std::fs::File::open(site.sandbox.path("metrics")).unwrap();
    Outcome::of(crate::support::tool("promtool", &site.sandbox).args(["check", "metrics"]).stdin(text)).success();
    site.plane.send(
        Method::PATCH,
        &path("apps/v1", "StatefulSet", "s0"),
        &json!({ "spec": { "replicas": 1 }, "metadata": { "annotations": { "gpuspend.io/guard": "false" } } }),
    );
    eventually(|| {
        site.get(&path("apps/v1", "StatefulSet", "s0"))
            .to_string()
            .contains(r#"is_resumed_by_hand\":true"#)
            .then_some(())
    });
    let second = Outcome::of(&mut site.command("--once --apply"));
    assert_has(&second.stderr, &["holds the lease"]);
    assert_eq!(second.success(), "");
}

#[test]
fn the_demo_is_a_dry_run_and_apply_needs_a_cluster() {
    let sandbox = Sandbox::new();
    let round = sandbox.json("guard --once --demo");
    let steps = steps(&round);
    assert_eq!([&steps["segmenter"], &steps["eval-harness"], &steps["cuda-test"]], ["warn", "warn", "not-opted-in"]);
    assert!(round["applied"] == false && round["halted"].is_null());
    let nowhere = format!("--prometheus http://127.0.0.1:{}", free_port());
    for source in ["--demo", &nowhere, "--file a.prom", "--store history"] {
        sandbox.run(&format!("guard --once --apply {source}")).assert_error(2, &["only a cluster"]);
    }
    sandbox.run("guard --once --apply").assert_error(2, &["no kubeconfig"]);
    sandbox.run("guard --once --demo --window 2026-11-03").assert_error(2, &["the present"]);
    sandbox.run("guard resume pod/a").assert_error(2, &["StatefulSet"]);
}

//! Each reason to hold back, and each kind that can be paused.

use reqwest::Method;
use serde_json::{Value, json};
use synth::{Fleet, Load, Shape};

use super::{NO_GRACE, OPTED_IN, Site, faults, path, present, steps};
use crate::support::{Outcome, assert_has, assert_same};

pub(super) const CUSTOM: [(&str, &str); 4] = [
    ("kubeflow.org", "Notebook"),
    ("kubeflow.org", "PyTorchJob"),
    ("trainer.kubeflow.org", "TrainJob"),
    ("ray.io", "RayJob"),
];
const IDLE: &str = "kind = 'StatefulSet', util = 0";
const FLAT: &str = "kind = 'Job', trains = { learns_for = 1 }";

/// A node for each workload in `lab`, given by its name, its pod's keys, and what is merged into its object.
fn fleet_of(workloads: &[(&str, &str, Value)], more: &str) -> Fleet {
    let each = |line: &dyn Fn(&str, &str) -> String| {
        workloads.iter().map(|(name, kind, _)| line(name, kind)).collect::<String>()
    };
    let nodes = each(&|name, _| format!("{{ name = '{name}', gpus = 2 }},"));
    let pods =
        each(&|name, keys| format!("{{ name = 'lab/{name}-0', workload = '{name}', node = '{name}', {keys} }},"));
    let mut fleet = present(&format!("node = [{nodes}]\npod = [{pods}]\nobject = [{OPTED_IN}]\n{more}"));
    for (pod, (name, _, object)) in fleet.pods.iter().zip(workloads).filter(|pair| pair.1.2.is_object()) {
        let mut object = object.clone();
        (object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]) =
            (json!(pod.kind), json!("lab"), json!(name));
        fleet.given_objects.push(object);
    }
    fleet
}

fn annotated(key: &str, value: &str) -> Value {
    json!({ "metadata": { "annotations": { key: value } } })
}

/// A load that changes at these hours of `fleet`.
pub(super) fn load(fleet: &Fleet, from: &[(f64, f64)]) -> Load {
    Load::Shaped(Shape {
        from: from.iter().map(|(hour, load)| (fleet.starts + hour, *load)).collect(),
        ..Shape::default()
    })
}

#[test]
fn nothing_is_written_for_any_reason_to_hold_back() {
    let (none, stuck) = (Value::Null, "kind = 'StatefulSet', waiting = 'CrashLoopBackOff'");
    let cases = [
        ("refuses", IDLE, annotated("gpuspend.io/guard", "false"), "not-opted-in"),
        ("other-rule", IDLE, annotated("gpuspend.io/guard", "stuck-pod"), "not-opted-in"),
        ("mistyped", IDLE, annotated("gpuspend.io/guard", "ture"), "unreadable"),
        ("intended", IDLE, annotated("gpuspend.io/intended", "standby"), "intended"),
        ("in-settings", IDLE, none.clone(), "intended"),
        ("snoozed", IDLE, annotated("gpuspend.io/snooze-until", "2999-01-01"), "snoozed"),
        ("snoozed-badly", IDLE, annotated("gpuspend.io/snooze-until", "monday"), "unreadable"),
        ("wrong-key", IDLE, annotated("gpuspend.io/snooze", "2999-01-01"), "unreadable"),
        ("argo", IDLE, annotated("argocd.argoproj.io/tracking-id", "a"), "would-be-reverted"),
        ("scaled", IDLE, none.clone(), "would-be-reverted"),
        (
            "volumes",
            IDLE,
            json!({ "spec": { "persistentVolumeClaimRetentionPolicy": { "whenScaled": "Delete" } } }),
            "no-pause",
        ),
        ("bare", "kind = '', util = 0", none.clone(), "no-pause"),
        ("woke", IDLE, none.clone(), "busy"),
        ("faint", "util = 2", none.clone(), "no-pause"),
        ("serves", "util = 0, serves = {}", none.clone(), "busy"),
        ("stuck-and-busy", &format!("{stuck}, util = 10"), none.clone(), "busy"),
        ("stuck-and-unseen", stuck, none.clone(), "stale-telemetry"),
        ("no-steps", "kind = 'Job', trains = { diverges_after = 5, steps = 0 }", none.clone(), "stale-loss"),
        ("patient", FLAT, annotated("gpuspend.io/patience", "12h"), "patient"),
        ("patient-in-steps", FLAT, annotated("gpuspend.io/patience", "9000 steps"), "patient"),
        ("trains-on-cpus", "kind = 'Job', util = 0, trains = {}", none.clone(), "busy"),
        ("sidecar", &format!("{stuck}, util = 0, hours = [5, 7]"), none.clone(), "busy"),
        ("head-refuses", IDLE, none.clone(), "not-opted-in"),
        ("two-series", "kind = 'Job', trains = { diverges_after = 5 }", none.clone(), ""),
        ("two-exploding", "kind = 'Job', trains = { explodes_after = 6 }", none.clone(), ""),
        ("grew", IDLE, none.clone(), "changed"),
        ("one-card-works", "kind = 'StatefulSet', gpus = [0, 1], unused = [0]", none.clone(), ""),
        ("no-loss", "kind = 'Job'", none.clone(), ""),
        ("one-trial-learns", "kind = 'Job', trains = { diverges_after = 5 }", none.clone(), ""),
    ];
    let mut fleet = fleet_of(&cases.clone().map(|(name, kind, object, _)| (name, kind, object)), "");
    let place = |name: &str| cases.iter().position(|(case_name, _, _, _)| *case_name == name).unwrap();
    fleet.pods[place("woke")].util = load(&fleet, &[(-1.0, 0.0), (5.95, 80.0)]);
    fleet.nodes[place("stuck-and-unseen")].monitored = false;
    let trial = fleet.pods[place("one-trial-learns")].clone();
    fleet.pods.push(synth::Pod {
        name: "lab/trial".to_owned(),
        gpus: vec![1],
        trains: Some(Default::default()),
        ..trial
    });
    fleet.pods.push(toml::from_str("name = 'elsewhere/stranger'\nnode = 'bare'\ngpus = [1]\nutil = 0").unwrap());
    let head = "name = 'lab/head'\nworkload = 'head-refuses'\nnode = 'bare'\nkind = 'StatefulSet'\ngpus = []\nannotations = { 'gpuspend.io/guard' = 'false' }";
    fleet.pods.push(toml::from_str(head).unwrap());
    for name in ["two-series", "two-exploding"] {
        let loss = format!(
            "name = 'train_loss'\nvalue = 2\nhours = [5.5, 7]\nlabels = {{ namespace = 'lab', pod = '{name}-0', trial = 'b' }}"
        );
        fleet.extras.push(toml::from_str(&loss).unwrap());
    }
    let site = Site::of(fleet);
    let status = json!({ "containerStatuses": [{ "name": "main", "state": { "running": { "startedAt": "2020-01-01T00:00:00Z" } } }] });
    site.plane.send(Method::PATCH, &(path("v1", "Pod", "sidecar-0") + "/status"), &json!({ "status": status }));
    site.sandbox.write(
        "gpuspend.toml",
        format!("{NO_GRACE}\n[[intended]]\nmatch = {{ workload = 'in-settings' }}\nreason = 'other'"),
    );
    site.plane.create(&json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": { "namespace": "lab", "name": "h" },
        "spec": { "maxReplicas": 2, "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "StatefulSet", "name": "scaled" } },
    }));
    let mut new = site.get(&path("v1", "Pod", "grew-0"));
    new["metadata"] =
        json!({ "namespace": "lab", "name": "grew-1", "ownerReferences": new["metadata"]["ownerReferences"] });
    site.plane.create(&new);

    let named = |name: &'static str| if name == "bare" { "bare-0" } else { name };
    let held = cases.iter().filter(|(_, _, _, hold)| !hold.is_empty()).map(|(name, _, _, hold)| (named(name), *hold));
    let mut expected: Value = held.chain([("stranger", "not-opted-in")]).collect();
    let mut found = steps(&site.round("--apply"));
    [&mut expected, &mut found].into_iter().for_each(Value::sort_all_objects);
    assert_same("the holds", &found, &expected);
    assert_eq!(site.take_writes(), []);
}

#[test]
fn nothing_is_written_on_data_that_is_stale() {
    let outages = "outage = [{ hours = [5.8, 7], of = 'DCGM' }, { hours = [5.8, 7], of = 'train' }]";
    let diverged = "kind = 'Job', trains = { diverges_after = 5 }";
    let site = Site::of(fleet_of(&[("idle", IDLE, Value::Null), ("diverged", diverged, Value::Null)], outages));
    assert_eq!(steps(&site.round("--apply")), json!({ "idle": "stale-telemetry", "diverged": "stale-loss" }));
    assert_eq!(site.take_writes(), []);
}

#[test]
fn nothing_is_written_on_data_that_is_partly_read() {
    let site = Site::of(fleet_of(&[("diverged", "kind = 'Job', trains = { diverges_after = 5 }", Value::Null)], ""));
    assert_eq!(steps(&site.round("")), json!({ "diverged": "warn" }));
    site.meddle(|exchange| {
        if exchange.path.starts_with("/api/v1/nodes") {
            exchange.answer(403, "application/json", "{}")
        }
    });
    let outcome = Outcome::of(&mut site.command("--once --apply"));
    assert_has(&outcome.stderr, &["guard stopped. Part of the data could not be read"]);
    assert_eq!((outcome.status, site.take_writes()), (1, vec![]));
}

#[test]
fn a_fleet_that_falls_idle_at_once_stops_it_and_the_cap_holds_across_runs() {
    let mut fleet = faults::idle_sets(3);
    let sudden = load(&fleet, &[(-1.0, 90.0), (0.5, 0.0)]);
    fleet.pods[..3].iter_mut().for_each(|pod| pod.util = sudden.clone());
    let site = Site::of(fleet);
    // The second window is too short to show when it began.
    site.sandbox.write("short.toml", format!("{NO_GRACE}\n[rules.idle-gpu]\nhours = 1"));
    for flags in ["", "--window 2h --config short.toml"] {
        let outcome = Outcome::of(&mut site.command(&format!("--once --apply {flags}")));
        assert_has(&outcome.stderr, &["75% of the held GPUs", "the monitoring is suspected"]);
        assert_eq!((outcome.status, site.take_writes()), (1, vec![]));
    }

    site.sandbox.write("gpuspend.toml", NO_GRACE.replace("100", "2\nidle_share = 0.8"));
    site.round("--apply");
    assert_eq!(steps(&site.round("--apply")), json!({ "s0": "pause", "s1": "pause", "s2": "cap" }));
    site.take_writes();
    assert_eq!(
        (steps(&site.round("--apply")), site.take_writes()),
        (json!({ "s0": "paused", "s1": "paused", "s2": "cap" }), vec![])
    );
}

#[test]
fn each_kind_is_paused_in_its_own_way_and_restored() {
    let custom = |kind: &str| format!("kind = '{kind}', util = 0");
    let keys = CUSTOM.map(|(_, kind)| custom(kind));
    let object = |spec: Value| json!({ "spec": spec });
    let cases = [
        ("notebook", &*keys[0], object(json!({})), "/metadata/annotations/kubeflow-resource-stopped"),
        ("pytorchjob", &keys[1], object(json!({ "runPolicy": { "backoffLimit": 1 } })), "/spec/runPolicy/suspend"),
        ("trainjob", &keys[2], object(json!({ "suspend": false })), "/spec/suspend"),
        ("rayjob", &keys[3], object(json!({ "shutdownAfterJobFinishes": true })), "/spec/suspend"),
        ("stuck", "util = 0, waiting = 'ImagePullBackOff', hours = [5, 7]", Value::Null, "/spec/replicas"),
        ("exploded", "kind = 'Job', trains = { explodes_after = 5.8 }", Value::Null, "/spec/suspend"),
        ("impatient", FLAT, annotated("gpuspend.io/patience", "2000 steps"), "/spec/suspend"),
        ("flat", &format!("{FLAT}, annotations = {{ 'gpuspend.io/patience' = '2h' }}"), Value::Null, ""),
    ];
    let mut fleet = fleet_of(&cases.clone().map(|(name, kind, object, _)| (name, kind, object)), "");
    let mut versions = vec!["apps/v1".to_owned(); cases.len()];
    versions[5..].fill("batch/v1".to_owned());
    for (place, (group, kind)) in CUSTOM.into_iter().enumerate() {
        let (name, version) = (cases[place].0, format!("{group}/v1"));
        let (uid, object) = (format!("uid-lab/{kind}/{name}"), &mut fleet.given_objects[place + 1]);
        (object["apiVersion"], object["metadata"]["uid"]) = (json!(version), json!(uid));
        if kind != "Notebook" {
            let owner = json!([{ "apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": true }]);
            let metadata = json!({ "namespace": "lab", "name": format!("{name}-0"), "ownerReferences": owner });
            fleet.given_objects.push(json!({ "kind": "Pod", "metadata": metadata }));
        }
        versions[place] = version;
    }
    let kinds: Vec<String> = fleet.pods.iter().map(|pod| pod.kind.clone()).collect();
    let site = Site::of(fleet);
    let objects = || {
        (0..cases.len())
            .map(|index| site.get(&path(&versions[index], &kinds[index], cases[index].0)))
            .collect::<Vec<_>>()
    };
    let all = |step: &str, flat: &str| {
        cases.iter().map(|(name, _, _, hold)| (*name, if hold.is_empty() { flat } else { step })).collect::<Value>()
    };
    let before = objects();
    assert_eq!(steps(&site.round("--apply")), all("warn", "warn"));
    assert_eq!(steps(&site.round("--apply")), all("pause", "wait"));
    for (place, (paused, case)) in
        objects().iter().zip(&cases).enumerate().filter(|numbered| !numbered.1.1.3.is_empty())
    {
        assert_ne!(paused.pointer(case.3), before[place].pointer(case.3), "{}", case.0);
        site.resume(&format!("{}/{}", kinds[place], case.0)).success();
    }
    for ((before, after), case) in before.iter().zip(objects()).zip(&cases) {
        assert_eq!(before["spec"], after["spec"], "{}", case.0);
        assert_eq!(after.pointer(cases[0].3), None);
    }
    site.resume("job/flat").assert_error(1, &["no record of a pause"]);

    // A change after the warning starts the grace anew.
    assert_eq!(steps(&site.round("--apply"))["stuck"], "warn");
    site.plane.send(
        Method::PATCH,
        &path("apps/v1", "Deployment", "stuck"),
        &json!({ "spec": { "minReadySeconds": 3 } }),
    );
    assert_eq!(steps(&site.round("--apply"))["stuck"], "warn");
}

#[test]
fn a_ray_cluster_a_queued_job_and_a_hubs_server_are_each_paused_in_their_own_way() {
    let queued = json!({ "metadata": { "labels": { "kueue.x-k8s.io/queue-name": "gpus" } } });
    let hub = "kind = '', util = 0, labels = { component = 'singleuser-server', 'hub.jupyter.org/username' = 'ada' }";
    let cases = [
        (
            "ray",
            "kind = 'RayCluster', util = 0",
            json!({ "apiVersion": "ray.io/v1", "metadata": { "uid": "uid-ray" }, "spec": {} }),
        ),
        ("queued", "kind = 'Job', util = 0", queued.clone()),
        ("unadmitted", "kind = 'Job', util = 0", queued),
        ("jupyter", hub, Value::Null),
        ("homeless", hub, Value::Null),
        ("works", "util = 90", Value::Null),
    ];
    let mut fleet = fleet_of(&cases, "");
    let pod = |name: &str, mut object: Value| {
        (object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]) =
            (json!("Pod"), json!("lab"), json!(name));
        object
    };
    let owner = |version: &str, kind: &str, name: &str, uid: &Value| json!([{ "apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": true }]);
    let container = json!({
        "name": "notebook", "image": "none", "resources": { "limits": { "nvidia.com/gpu": "1" } },
        "volumeMounts": [{ "name": "home", "mountPath": "/home/jovyan" }],
    });
    let volume = json!({ "name": "home", "persistentVolumeClaim": { "claimName": "claim-ada" } });
    fleet.given_objects.extend([
        pod(
            "ray-0",
            json!({ "metadata": { "ownerReferences": owner("ray.io/v1", "RayCluster", "ray", &json!("uid-ray")) } }),
        ),
        pod("jupyter-0", json!({ "spec": { "containers": [container], "volumes": [volume] } })),
    ]);
    let site = Site::of(fleet);
    let (job, workload) = (path("batch/v1", "Job", "queued"), path("kueue.x-k8s.io/v1", "Workload", "job-queued"));
    site.plane.create(&json!({
        "apiVersion": "kueue.x-k8s.io/v1", "kind": "Workload", "spec": { "active": true },
        "metadata": { "namespace": "lab", "name": "job-queued", "ownerReferences": owner("batch/v1", "Job", "queued", &site.get(&job)["metadata"]["uid"]) },
    }));
    for step in ["warn", "pause"] {
        let mut found = steps(&site.round("--apply"));
        found.sort_all_objects();
        let expected = json!({ "homeless-0": "no-pause", "job-queued": step, "jupyter-0": step, "ray": step, "unadmitted": "would-be-reverted" });
        assert_same(step, &found, &expected);
    }
    let state = || {
        json!([
            site.get(&path("ray.io/v1", "RayCluster", "ray"))["spec"],
            site.get(&workload)["spec"],
            site.get(&job)["spec"]["suspend"]
        ])
    };
    assert_eq!(state(), json!([{ "suspend": true }, { "active": false }, false]));
    assert!(site.get(&path("v1", "Pod", "jupyter-0"))["metadata"]["deletionTimestamp"].is_string());
    assert_has(&site.get("/api/v1/namespaces/lab/events").to_string(), &["start the server again in JupyterHub"]);
    ["raycluster/ray", "workload/job-queued"].into_iter().for_each(|subject| drop(site.resume(subject).success()));
    assert_eq!(state(), json!([{}, { "active": true }, false]));
}

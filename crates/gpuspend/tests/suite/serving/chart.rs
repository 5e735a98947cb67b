//! The Helm chart against a real API server. No kubelet runs, so its pods are checked and never started.

use std::fs;

use serde_json::{Value, json};

use super::two_days;
use crate::plans::applying::Kubectl;
use crate::support::control_plane::ControlPlane;
use crate::support::served::Served;
use crate::support::{Outcome, Sandbox, assert_has, repository, tool};

const ALL: &str = "auth.existingSecret=token,serviceMonitor.enabled=true,alerts.enabled=true,grafanaDashboard.enabled=true,\
                   digest.enabled=true,digest.existingSecret=hooks";
const ON_A_BUCKET: &str = "auth.behindProxy=true,store.bucket=s3://b/p,prometheusUrl=http://p:9090,hosts={gpus.example},\
                           digest.enabled=true,digest.existingSecret=hooks,extraArgs={--aws-region=eu-west-1},\
                           extraVolumes[0].name=b,extraVolumes[0].configMap.name=b,extraVolumeMounts[0].name=b,extraVolumeMounts[0].mountPath=/b";
const GUARD: &str =
    "auth.behindProxy=true,guard.enabled=true,guard.apply=true,guard.namespaces={gpus},guard.existingSecret=hooks";
const NO_STORE: &str = "auth.behindProxy=true,store.volume.enabled=false,prometheusUrl=http://p:9090,\
                        digest.enabled=true,digest.existingSecret=hooks";

pub(crate) fn helm(sandbox: &Sandbox, values: &str) -> Outcome {
    Outcome::of(tool("helm", sandbox).args([
        "template",
        "gpuspend",
        "deploy/chart",
        "--namespace=gpus",
        "--set",
        values,
    ]))
}

fn of_kind(yaml: &str, kind: &str) -> Value {
    serde_saphyr::from_multiple::<Value>(yaml).unwrap().into_iter().find(|object| object["kind"] == kind).unwrap()
}

#[test]
fn the_api_server_takes_it_in_a_namespace_that_is_restricted() {
    let (plane, sandbox) = (ControlPlane::start(), Sandbox::new());
    let kubectl = Kubectl::of(&plane, &sandbox);
    // A pod that is not confined draws a warning, which is an error here.
    let labels = json!({ "pod-security.kubernetes.io/warn": "restricted" });
    plane.create(&json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "gpus", "labels": labels } }));
    for (values, objects) in [(ALL, 11), (ON_A_BUCKET, 7), (NO_STORE, 7), (GUARD, 15)] {
        sandbox.write("chart.yaml", helm(&sandbox, values).success());
        let made = kubectl.run(&sandbox.path(""), "apply --server-side --validate=strict --filename=chart.yaml");
        assert_eq!(made.lines().count(), objects, "{made}");
    }
}

#[test]
fn it_has_the_shipped_rights_and_is_not_left_open() {
    let sandbox = Sandbox::new();
    let shipped = fs::read_to_string(repository().join("deploy/rbac.yaml")).unwrap();
    assert_eq!(
        of_kind(&helm(&sandbox, ALL).success(), "ClusterRole")["rules"],
        of_kind(&shipped, "ClusterRole")["rules"]
    );
    assert!(!helm(&sandbox, "auth.behindProxy=true,guard.enabled=true").success().contains("patch"));
    assert_has(&helm(&sandbox, "window=7d").stderr, &["auth.existingSecret"]);
}

#[test]
fn the_binary_takes_the_arguments_of_its_containers() {
    let sandbox = two_days("");
    let rendered = helm(&sandbox, ALL).success();
    let arguments_in = |rendered: &str, kind: &str, pod: &str| {
        let all = of_kind(rendered, kind).pointer(&format!("{pod}/spec/containers/0/args")).unwrap().to_string();
        let local = all.replace("/etc/gpuspend/", "").replace("/data/", "").replace("0.0.0.0:8080", "127.0.0.1:0");
        serde_json::from_str::<Vec<String>>(&local).unwrap().join(" ")
    };
    let arguments = |kind, pod| arguments_in(&rendered, kind, pod);
    for values in [ON_A_BUCKET, NO_STORE] {
        let rendered = helm(&sandbox, values).success();
        for (kind, pod) in [("Deployment", "/spec/template"), ("CronJob", "/spec/jobTemplate/spec/template")] {
            // The flags are parsed before the settings are read, and those before any source is.
            sandbox
                .run(&arguments_in(&rendered, kind, pod).replace("gpuspend.toml", "absent.toml"))
                .assert_error(2, &["absent.toml"]);
        }
    }
    let guard = arguments_in(&helm(&sandbox, GUARD).success(), "Deployment", "/spec/template");
    assert_has(&guard, &["guard --listen", "--apply"]);
    sandbox.run(&guard).assert_error(2, &["no kubeconfig"]);
    let digest = sandbox.run(&arguments("CronJob", "/spec/jobTemplate/spec/template"));
    digest.assert_error(2, &["--send needs a webhook"]);

    let nowhere = json!({
        "current-context": "c", "contexts": [{ "name": "c", "context": { "cluster": "c" } }],
        "clusters": [{ "name": "c", "cluster": { "server": format!("http://127.0.0.1:{}", crate::support::server::free_port()) } }],
    });
    sandbox.write(".kube/config", nowhere.to_string());
    let mut served = Served::start(&sandbox, &mut sandbox.command(&arguments("Deployment", "/spec/template")));
    // What was stored is shown even though nothing can be added to it.
    let status = served.wait_for(|status| status["ready"] == true);
    assert!(status["trouble"].is_string(), "{status}");
    assert_eq!(served.request("readyz").header("host", "gpuspend.gpus.svc:8080").send().unwrap().status(), 200);
}

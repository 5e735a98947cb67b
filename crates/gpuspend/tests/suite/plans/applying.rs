//! The real kubectl, and what a plan makes of the objects that a real API server lists.

use std::fs;
use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::control_plane::{ControlPlane, kubeconfig, plural, user};
use crate::support::prometheus::Prometheus;
use crate::support::{Outcome, Sandbox, assert_has, published, tool};

const KINDS: &str = "deployments,statefulsets,daemonsets,jobs,cronjobs,configmaps,nodes,nodepools,clusterpolicies,scaledobjects,clusterqueues";
const CUSTOM: [(&str, &str, &str, &str); 7] = [
    ("kueue.x-k8s.io_resourceflavors.yaml", "kueue.x-k8s.io/v1beta2", "ResourceFlavor", "Cluster"),
    ("kueue.x-k8s.io_clusterqueues.yaml", "kueue.x-k8s.io/v1beta2", "ClusterQueue", "Cluster"),
    ("monitoring.coreos.com_prometheusrules.yaml", "monitoring.coreos.com", "PrometheusRule", "Namespaced"),
    ("monitoring.coreos.com_servicemonitors.yaml", "monitoring.coreos.com", "ServiceMonitor", "Namespaced"),
    ("karpenter.sh_nodepools.yaml", "karpenter.sh", "NodePool", "Cluster"),
    ("keda.sh_scaledobjects.yaml", "keda.sh/v1alpha1", "ScaledObject", "Namespaced"),
    ("nvidia.com_clusterpolicies.yaml", "nvidia.com", "ClusterPolicy", "Cluster"),
];

/// The real kubectl, for which a field that the server does not know is an error.
pub struct Kubectl<'a>(&'a Sandbox);

impl<'a> Kubectl<'a> {
    /// Also installs the published CRDs of `GPUSPEND_DATA`, or else some that take any fields.
    pub fn of(plane: &ControlPlane, sandbox: &'a Sandbox) -> Self {
        sandbox.write(".kube/config", kubeconfig(&[("test", &plane.url, user("admin"))]));
        let kubectl = Self(sandbox);
        for (file, group, kind, scope) in CUSTOM {
            match published("crds") {
                Some(folder) => drop(kubectl.run(Path::new(&folder), &format!("create --filename={file}"))),
                None => plane.define(group, kind, scope),
            }
            // This waits until the kind is served.
            let version = if group.contains('/') { "" } else { "/v1" };
            plane.send(Method::GET, &format!("/apis/{group}{version}/{}", plural(kind)), &Value::Null);
        }
        if published("crds").is_none() {
            // Written past the test harness, which hides what a passing test prints.
            std::io::Write::write_all(
                &mut std::io::stderr(),
                b"GPUSPEND_DATA is not set: custom resources are not checked against their CRDs\n",
            )
            .unwrap();
        }
        kubectl
    }

    /// With the kubeconfig that `sandbox` has already, if it needs one.
    pub fn at(sandbox: &'a Sandbox) -> Self {
        Self(sandbox)
    }

    #[track_caller]
    pub fn run(&self, folder: &Path, line: &str) -> String {
        let mut command = tool("kubectl", self.0);
        command.args(line.split_whitespace()).arg("--warnings-as-errors").current_dir(folder);
        let outcome = Outcome::of(&mut command);
        assert_eq!(outcome.status, 0, "kubectl {line} in {}: {}", folder.display(), outcome.stderr);
        outcome.stdout
    }

    /// Makes a step's objects and applies its patches, with none of its gates. It is for a cluster that runs no pods.
    pub fn change_objects(&self, step: &Path) {
        for line in fs::read_to_string(step.join("apply.sh")).unwrap().replace("''", "default").lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["create_once", _, _, file] => self.run(step, &format!("create --filename={file}")),
                ["patch_once" | "roll", namespace, object, file, _] => {
                    self.run(step, &format!("patch --namespace={namespace} {object} --type=json --patch-file={file}"))
                }
                _ => continue,
            };
        }
    }

    fn objects(&self) -> Vec<Value> {
        let list: Value =
            serde_json::from_str(&self.run(&self.0.path(""), &format!("get {KINDS} --all-namespaces --output=json")))
                .unwrap();
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|object| object["metadata"]["namespace"] != "kube-system")
            .cloned()
            .collect()
    }

    pub fn specs(&self) -> Value {
        specs(&self.objects())
    }
}

fn specs(objects: &[Value]) -> Value {
    let name = |object: &Value| {
        format!("{} {}/{}", object["kind"], object["metadata"]["namespace"], object["metadata"]["name"])
    };
    objects
        .iter()
        .map(|object| (name(object), json!([object["spec"], object["data"], object["metadata"]["labels"]])))
        .collect()
}

pub fn steps_in(folder: &Path) -> Vec<PathBuf> {
    let mut steps: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    steps.sort();
    steps
}

#[test]
fn the_autoscaler_without_keda_is_accepted() {
    let (plane, sandbox) = (ControlPlane::start(), Sandbox::new());
    let kubectl = Kubectl::of(&plane, &sandbox);
    plane.apply("{ apiVersion: v1, kind: Namespace, metadata: { name: assistant } }");
    sandbox.run("plan --demo --cluster prod-east --only autoscale --write plan").success();
    assert_has(&kubectl.run(&steps_in(&sandbox.path("plan"))[0], "apply --filename=without-keda"), &["chat created"]);
}

#[test]
fn patches_fit_the_objects_that_a_real_api_server_lists() {
    let mut fleet = crate::support::fleet(
        r#"
        node = [{ name = "n1", gpus = 2 }, { name = "n2", gpus = 2 }]
        pod = [
            { name = "ml/api-1", workload = "api", gpus = [0, 1], unused = [1] },
            { name = "ml/api-2", workload = "api", gpus = [0, 1], unused = [1], node = "n2" },
        ]
        [[object]]
        kind = "Deployment"
        metadata = { namespace = "ml", name = "api", annotations = { "meta.helm.sh/release-name" = "serving" } }
        "#,
    );
    let (plane, sandbox) = (ControlPlane::start(), Sandbox::with_settings("price = [{ gpu_hour = 2 }]"));
    let kubectl = Kubectl::of(&plane, &sandbox);
    plane.populate(&mut fleet);
    let prometheus = Prometheus::of(&fleet);
    let line =
        format!("plan --only shrink --prometheus {} {}", prometheus.url, crate::support::window_flags(fleet.window()));
    let readme = |folder: &str| fs::read_to_string(steps_in(&sandbox.path(folder))[0].join("README.md")).unwrap();

    sandbox.run(&format!("{line} --write alone")).success();
    assert_has(&readme("alone"), &["**by hand**, in `Deployment ml/api`", "only metrics were read"]);
    sandbox.run(&format!("{line} --context test --write live")).success();
    assert_has(&readme("live"), &["The Helm release `serving` owns `Deployment ml/api`"]);
    assert_has(&readme("live"), &["The scripts take `test` as the kubectl context"]);
    kubectl.change_objects(&steps_in(&sandbox.path("live"))[0]);
    let api = kubectl.objects().into_iter().find(|object| object["kind"] == "Deployment").unwrap();
    assert_eq!(api["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1");
}

#[test]
fn what_real_kubectl_does_by_hand_is_found_and_what_a_pipeline_applies_is_not() {
    let pods = ["scaled", "patched", "applied", "labelled"]
        .map(|name| format!("{{ name = 'ml/{name}-1', workload = '{name}' }}"));
    let mut fleet = crate::support::fleet(&format!("hours = 2\nnode = [{{ gpus = 4 }}]\npod = [{}]", pods.join(", ")));
    fleet.pods.iter_mut().zip(0..).for_each(|(pod, gpu)| pod.gpus = vec![gpu]);
    let (plane, sandbox) = (ControlPlane::start(), Sandbox::new());
    let kubectl = Kubectl::of(&plane, &sandbox);
    plane.populate(&mut fleet);
    sandbox.write(
        "applied.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: applied }\nspec: { replicas: 3 }",
    );
    for line in [
        "scale deployment/scaled --replicas=2",
        r#"patch deployment/patched --patch={"spec":{"minReadySeconds":5}}"#,
        "apply --server-side --force-conflicts --filename=applied.yaml",
        "label deployment/labelled tier=gold",
    ] {
        kubectl.run(&sandbox.path(""), &format!("{line} --namespace=ml"));
    }
    let prometheus = Prometheus::of(&fleet);
    let window = crate::support::window_flags(fleet.window());
    let audit = sandbox.json(&format!("audit --context test --prometheus {} {window}", prometheus.url));
    let found = audit["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == "manual-operations");
    let found: Value = found
        .map(|finding| {
            (finding["subject"]["name"].as_str().unwrap(), finding["evidence"]["edits"][0]["only_replicas"].clone())
        })
        .collect();
    assert_eq!(found, json!({ "scaled": true, "patched": false }));
}

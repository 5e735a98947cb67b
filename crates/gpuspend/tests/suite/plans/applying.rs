//! The demo's steps against a real API server, by the commands in their READMEs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::control_plane::{ControlPlane, kubeconfig, plural, user};
use crate::support::prometheus::{Prometheus, client};
use crate::support::{Outcome, Sandbox, assert_has, assert_same, tool};

const KINDS: &str =
    "deployments,statefulsets,daemonsets,jobs,cronjobs,configmaps,nodes,nodepools,clusterpolicies,scaledobjects";
const CUSTOM: [(&str, &str, &str, &str); 5] = [
    ("monitoring.coreos.com_prometheusrules.yaml", "monitoring.coreos.com", "PrometheusRule", "Namespaced"),
    ("monitoring.coreos.com_servicemonitors.yaml", "monitoring.coreos.com", "ServiceMonitor", "Namespaced"),
    ("karpenter.sh_nodepools.yaml", "karpenter.sh", "NodePool", "Cluster"),
    ("keda.sh_scaledobjects.yaml", "keda.sh/v1alpha1", "ScaledObject", "Namespaced"),
    ("nvidia.com_clusterpolicies.yaml", "nvidia.com", "ClusterPolicy", "Cluster"),
];

/// The real kubectl, for which a field that the server does not know is an error.
pub struct Kubectl<'a>(&'a Sandbox);

impl<'a> Kubectl<'a> {
    /// Also installs the published CRDs in `GPUSPEND_CRDS`, or else some that take any fields.
    pub fn of(plane: &ControlPlane, sandbox: &'a Sandbox) -> Self {
        sandbox.write(".kube/config", kubeconfig(&[("test", &plane.url, user("admin"))]));
        let kubectl = Self(sandbox);
        for (file, group, kind, scope) in CUSTOM {
            match env::var_os("GPUSPEND_CRDS") {
                Some(folder) => drop(kubectl.run(Path::new(&folder), &format!("create --filename={file}"))),
                None => plane.define(group, kind, scope),
            }
            // This waits until the kind is served.
            let version = if group.contains('/') { "" } else { "/v1" };
            plane.send(Method::GET, &format!("/apis/{group}{version}/{}", plural(kind)), &Value::Null);
        }
        if env::var_os("GPUSPEND_CRDS").is_none() {
            // Written past the test harness, which hides what a passing test prints.
            std::io::Write::write_all(
                &mut std::io::stderr(),
                b"GPUSPEND_CRDS is not set: custom resources are not checked against their CRDs\n",
            )
            .unwrap();
        }
        kubectl
    }

    #[track_caller]
    pub fn run(&self, folder: &Path, line: &str) -> String {
        let mut command = tool("kubectl", self.0);
        command.args(line.split_whitespace()).arg("--warnings-as-errors").current_dir(folder);
        let outcome = Outcome::of(&mut command);
        assert_eq!(outcome.status, 0, "kubectl {line} in {}: {}", folder.display(), outcome.stderr);
        outcome.stdout
    }

    /// Runs the `kubectl` commands of one section. With no kubelet no pod ever ends, so a drain is only a dry run,
    /// and no rollout is waited for.
    pub fn follow(&self, step: &Path, section: &str) -> usize {
        self.follow_but(step, section, &["rollout"])
    }

    pub fn follow_but(&self, step: &Path, section: &str, verbs: &[&str]) -> usize {
        let readme = fs::read_to_string(step.join("README.md")).unwrap();
        let text = readme.split("\n## ").find(|part| part.starts_with(section)).unwrap();
        let lines = text
            .lines()
            .filter_map(|line| line.strip_prefix("kubectl "))
            .filter(|line| !verbs.iter().any(|verb| line.starts_with(verb)));
        let lines = lines.map(|line| line.split(" --context=").next().unwrap());
        lines
            .map(|line| {
                self.run(
                    step,
                    &if line.starts_with("drain") { format!("{line} --dry-run=client") } else { line.to_owned() },
                )
            })
            .count()
    }

    fn objects(&self) -> Vec<Value> {
        let list: Value =
            serde_json::from_str(&self.run(&self.0.path(""), &format!("get {KINDS} --all-namespaces --output=json")))
                .unwrap();
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|own| own["metadata"]["namespace"] != "kube-system")
            .cloned()
            .collect()
    }

    fn specs(&self) -> Value {
        specs(&self.objects())
    }
}

fn specs(objects: &[Value]) -> Value {
    let name = |own: &Value| format!("{} {}/{}", own["kind"], own["metadata"]["namespace"], own["metadata"]["name"]);
    objects.iter().map(|own| (name(own), json!([own["spec"], own["data"], own["metadata"]["labels"]]))).collect()
}

pub fn steps_in(folder: &Path) -> Vec<PathBuf> {
    let mut steps: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    steps.sort();
    steps
}

/// Whether every list in `old` has all its entries in `new`, perhaps changed.
fn keeps_lists(old: &Value, new: &Value) -> bool {
    match old {
        Value::Array(items) => {
            new.as_array().is_some_and(|own| own.len() >= items.len())
                && items.iter().enumerate().all(|(index, item)| keeps_lists(item, &new[index]))
        }
        Value::Object(fields) => fields.iter().all(|(key, value)| keeps_lists(value, &new[key])),
        _ => true,
    }
}

#[test]
fn every_step_of_the_demo_applies_and_its_undo_restores_the_specs() {
    for cluster in ["prod-east", "research"] {
        let (plane, sandbox) = (ControlPlane::start(), Sandbox::new());
        let kubectl = Kubectl::of(&plane, &sandbox);
        plane.populate_as(cluster, &mut synth::demo());
        sandbox.run(&format!("plan --demo --cluster {cluster} --write plan")).success();
        let (steps, mut states) = (steps_in(&sandbox.path("plan")), vec![kubectl.specs()]);

        let originals =
            kubectl.objects().into_iter().filter(|own| own["kind"] != "Node").map(|own| format!("---\n{own}\n"));
        sandbox.write("objects.yaml", originals.collect::<String>());
        let components: Vec<_> = steps.iter().map(|step| step.strip_prefix(sandbox.path("")).unwrap()).collect();
        sandbox.write(
            "kustomization.yaml",
            json!({ "resources": ["objects.yaml"], "components": components }).to_string(),
        );
        let built = serde_saphyr::from_multiple::<Value>(&kubectl.run(&sandbox.path(""), "kustomize .")).unwrap();

        for step in &steps {
            let (commands, after) = (kubectl.follow(step, "Apply"), kubectl.specs());
            assert!(keeps_lists(states.last().unwrap(), &after), "{}", step.display());
            assert!(cluster == "research" || (commands > 0 && Some(&after) != states.last()), "{}", step.display());
            states.push(after);
            kubectl.follow(step, "Verify");
        }
        if cluster == "prod-east" {
            let summarizer = &states.last().unwrap()[r#""Deployment" "assistant"/"summarizer""#][0]["template"];
            let args = &summarizer["spec"]["containers"][0]["args"];
            assert_eq!([&args[2], &args[3]], ["--api-key=secret", "--gpu-memory-utilization=0.90"]);
        }
        // Kustomize comes to the same pods, and leaves the replicas of what autoscales out of Git.
        for (name, spec) in specs(&built).as_object().unwrap().iter().filter(|(name, _)| !name.contains("NodePool")) {
            assert_same(name, &spec[0]["template"], &states.last().unwrap()[name][0]["template"]);
            assert!(
                !name.starts_with("\"Deployment") || spec[0]["replicas"].is_null() == name.ends_with("\"chat\""),
                "{name}"
            );
        }
        for extra in steps.iter().flat_map(|step| fs::read_dir(step.join("without-keda")).into_iter().flatten()) {
            kubectl.run(
                &sandbox.path(""),
                &format!("apply --dry-run=server --filename={}", extra.unwrap().path().display()),
            );
        }
        for step in steps.iter().rev() {
            kubectl.follow(step, "Undo");
            states.pop();
            assert_same(&step.display().to_string(), &kubectl.specs(), states.last().unwrap());
        }
    }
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
    assert_has(&readme("alone"), &["**By hand**, in `Deployment ml/api`", "only metrics were read"]);
    sandbox.run(&format!("{line} --context test --write live")).success();
    assert_has(&readme("live"), &["The Helm release `serving` owns `Deployment ml/api`"]);
    kubectl.follow(&steps_in(&sandbox.path("live"))[0], "Apply");
    let api = kubectl.objects().into_iter().find(|own| own["kind"] == "Deployment").unwrap();
    assert_eq!(api["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1");
}

#[test]
fn what_real_kubectl_does_by_hand_is_found_and_what_a_pipeline_applies_is_not() {
    let pods = ["scaled", "patched", "applied", "labelled"]
        .map(|name| format!("{{ name = 'ml/{name}-1', workload = '{name}' }}"));
    let mut fleet = crate::support::fleet(&format!("hours = 2\nnode = [{{ gpus = 4 }}]\npod = [{}]", pods.join(", ")));
    fleet.pods.iter_mut().zip(0..).for_each(|(pod, card)| pod.gpus = vec![card]);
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
    let found = audit["findings"].as_array().unwrap().iter().filter(|own| own["rule"] == "manual-operations");
    let found: Value = found
        .map(|own| (own["subject"]["name"].as_str().unwrap(), own["evidence"]["edits"][0]["only_replicas"].clone()))
        .collect();
    assert_eq!(found, json!({ "scaled": true, "patched": false }));
}

#[test]
fn kedas_query_gives_the_summed_load_of_the_replicas_that_run() {
    let serving = |server| {
        format!(", serves = {{ server = '{server}', running = {{ from = [[0, 2], [12, 40]] }}, waiting = 0.5 }}")
    };
    let cases = [
        ("[]", String::new(), "110"),
        ("['honor-labels']", String::new(), "110"),
        ("['two-replicas']", serving("vllm"), "81"),
        ("[]", serving("sglang"), "81"),
        ("[]", serving("tgi"), "81"),
    ];
    for (dialects, serves, load) in cases {
        let fleet = crate::support::fleet(&format!(
            r#"
            dialects = {dialects}
            node = [{{ name = "n1", gpus = 4 }}]
            pod = [
                {{ name = "ml/chat-7c9f8b6d5b-aaaaa", workload = "chat", util = {{ from = [[0, 5], [12, 60]] }}{serves} }},
                {{ name = "ml/chat-7c9f8b6d5b-bbbbb", workload = "chat", gpus = [1], util = {{ from = [[0, 5], [12, 50]] }}{serves} }},
                {{ name = "ml/chat-v2-7c9f8b6d5b-ccccc", workload = "chat-v2", gpus = [2], util = 9{serves} }},
            ]
            "#
        ));
        let query = super::with_plan(
            &super::history(&fleet),
            "price = [{ gpu_hour = 2 }]",
            &[plan::Action::Autoscale],
            |plan, settings| {
                let files = manifests::files(plan, &super::history(&fleet), settings);
                let object: Value =
                    serde_saphyr::from_str(&files.iter().find(|file| file.path.contains("scaledobject")).unwrap().text)
                        .unwrap();
                object["spec"]["triggers"][0]["metadata"]["query"].as_str().unwrap().to_owned()
            },
        );
        let prometheus = Prometheus::of(&fleet);
        let form = [("query", query), ("time", fleet.window().end.to_string())];
        let reply =
            client().post(format!("{}/api/v1/query", prometheus.url)).form(&form).send().unwrap().text().unwrap();
        let result = &serde_json::from_str::<Value>(&reply).unwrap()["data"]["result"];
        assert_eq!((&result[0]["value"][1], &result[1]), (&json!(load), &Value::Null), "{reply}");
    }
}

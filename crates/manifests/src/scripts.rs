//! `apply.sh`, `verify.sh` and `undo.sh`: each is a list of calls to the functions of `lib.sh`.

use std::collections::BTreeMap;

use model::Workload;
use platform::Update;
use serde_json::Value;

use crate::call::Call;
use crate::cluster::title;
use crate::diff;
use crate::diff::Target;
use crate::folder::{Folder, Task, stem};
use crate::requests::has_gpu_pods;
use crate::template::template_paths;
use crate::text::{code, codes, line, word, yaml};

const FUNCTIONS: [&str; 5] = [
    include_str!("../shell/base.sh"),
    include_str!("../shell/hazards.sh"),
    include_str!("../shell/workloads.sh"),
    include_str!("../shell/latency.sh"),
    include_str!("../shell/nodes.sh"),
];
const CLOUD_FUNCTIONS: &str = include_str!("../shell/clouds.sh");
const GO_TO_FOLDER: &str = r#"case ${KUBECONFIG:-/} in /*) ;; *) KUBECONFIG=$PWD/$KUBECONFIG ;; esac
cd "$(dirname "$0")"
"#;

/// What each variable is, for the README and for the message when it is not set.
pub(crate) const VARIABLES: [(&str, &str); 5] = [
    ("CONTEXT", "the kubectl context of this cluster"),
    ("CLUSTER", "the name of this cluster in its cloud"),
    ("LOCATION", "the region or zone of this cluster"),
    ("RESOURCE_GROUP", "the resource group of this cluster"),
    ("PROMETHEUS_URL", "the URL at which KEDA reaches your Prometheus"),
];

/// The scripts, and the files that they read.
pub(crate) fn files(folder: &Folder, step_id: &str) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let (mut checks, mut undo_checks) = (folder.checks.clone(), folder.undo_checks.clone());
    let mut questions = [Vec::new(), Vec::new()];
    for task in &folder.tasks {
        match task {
            Task::Create(key) => {
                files.insert(format!("{}.yaml", stem(key)), yaml(&folder.cluster.objects[key]));
                [&mut checks, &mut undo_checks]
                    .into_iter()
                    .for_each(|all| all.push(format!("require_free_name {}", folder.address(key))));
            }
            Task::Patch(key) => {
                let (old, new, path) = (&folder.originals[key], &folder.cluster.objects[key], patch_path(key));
                files.insert(format!("undo/{path}"), yaml(&diff::patch(new, old, Target::Cluster).into()));
                files.insert(path, yaml(&diff::patch(old, new, Target::Cluster).into()));
                let [forward, back] = patch_arguments(folder, key);
                checks.push(format!("require_unchanged {forward}"));
                undo_checks.extend((!stops(folder, key)).then(|| format!("unless_gone require_unchanged {back}")));
                let update = folder
                    .cluster
                    .kind_of(key)
                    .filter(|_| folder.rolls(key) && !key.is_node_agent())
                    .map(|row| row.update);
                if matches!(update, Some(Update::Surge | Update::Replace)) {
                    checks.push(format!("require_rolling {}", folder.address(key)));
                }
                if update.is_some_and(|update| update != Update::NextRun) {
                    questions.iter_mut().for_each(|all| all.push(format!("confirm_scratch {}", folder.address(key))));
                }
                if &*key.kind == "ClusterPolicy" && old["spec"]["daemonsets"] != new["spec"]["daemonsets"] {
                    questions[0].push(format!("confirm_driver_restart {forward}"));
                    questions[1].push(format!("confirm_driver_restart {back}"));
                }
            }
            Task::Say(_) | Task::Call(_) | Task::ByHand { .. } => {}
        }
    }
    let [on_apply, on_undo] = questions;
    let calls: Vec<Call> = folder.tasks.iter().filter_map(|task| call(folder, task)).collect();
    let uid = folder.cluster.facts.provenance.kube_system_uid.as_deref();
    let by_namespace = || {
        Some(line(
            "require_namespace",
            [&*folder.cluster.running().find(|pod| !pod.holdings.is_empty())?.workload.namespace],
        ))
    };
    let cluster = uid.map(|uid| line("require_cluster", [uid])).or_else(by_namespace).unwrap_or_default() + "\n";
    let script = |verb: &str, checks: Vec<String>, lines: Vec<&str>, last: &str| {
        let checks = (!checks.is_empty())
            .then(|| format!("# Nothing changes until these checks have passed.\n{}\n\n", checks.join("\n")));
        let lines: String = lines.into_iter().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
        let body = format!("{}{lines}say {}\n", checks.unwrap_or_default(), word(last));
        format!(
            "#!/usr/bin/env bash\n# {verb} the step {}. README.md describes it.\nset -euo pipefail\n{GO_TO_FOLDER}{}source ./lib.sh\n{cluster}\n{body}",
            word(step_id),
            settings(folder, &body)
        )
    };
    let lines = |pick: fn(&Call) -> &str| calls.iter().map(pick).collect::<Vec<_>>();
    let last_check = folder.originals.keys().any(|key| stops(folder, key)).then_some("require_none_left_alone");
    let undo_lines = lines(|call| &call.undo).into_iter().rev().chain(last_check).collect();
    let cloud = if folder.variables.contains("CLUSTER") { CLOUD_FUNCTIONS } else { "" };
    files.extend([
        (
            "apply.sh".to_owned(),
            script(
                "Applies",
                [checks, on_apply].concat(),
                lines(|call| &call.apply),
                "The step is applied. Run verify.sh next.",
            ),
        ),
        (
            "verify.sh".to_owned(),
            script("Verifies", Vec::new(), lines(|call| &call.verify), "What the scripts change is in place."),
        ),
        ("undo.sh".to_owned(), script("Undoes", [undo_checks, on_undo].concat(), undo_lines, "The step is undone.")),
        (crate::LIBRARY.to_owned(), FUNCTIONS.concat() + cloud),
    ]);
    files
}

/// The lines that read the variables which a script's `body` needs.
fn settings(folder: &Folder, body: &str) -> String {
    let calls_cloud = |line: &str| line.split([' ', '_']).any(|word| ["eks", "gke", "aks"].contains(&word));
    let is_needed = |name: &str| match name {
        "CONTEXT" => true,
        "PROMETHEUS_URL" => body.contains("$prometheus_url"),
        _ => folder.variables.contains(name) && body.lines().any(calls_cloud),
    };
    let setting = |(name, meaning): (&str, &str)| {
        let (inner, outer) = (name.to_ascii_lowercase(), folder.cluster.variable(name));
        let value = match folder.cluster.default_of(name) {
            Some(default) => format!("${{{outer}:-{}}}", word(default)),
            None => format!("${{{outer}:?Set it to {meaning}.}}"),
        };
        format!("{inner}={value}\n")
    };
    let lines: String = VARIABLES.into_iter().filter(|(name, _)| is_needed(name)).map(setting).collect();
    lines + "echo \"In context $context:\" >&2\n"
}

/// What the scripts do for `task`.
pub(crate) fn call(folder: &Folder, task: &Task) -> Option<Call> {
    Some(match task {
        Task::Say(_) => return None,
        Task::Call(call) => call.clone(),
        Task::Create(key) => creation(folder, key),
        Task::Patch(key) => patching(folder, key),
        Task::ByHand { what, why, objects } => {
            let names = codes(objects.iter().map(title));
            let rolled = objects.iter().filter(|key| matches!(&*key.kind, "Deployment" | "StatefulSet"));
            let waits: Vec<String> = rolled.map(|key| format!("await_rollout {}", folder.address(key))).collect();
            let asked = |question: String| [&[line("confirm", [&*question])], &waits[..]].concat().join("\n");
            Call::new(
                format!("Waits while you do this **by hand**, in {names}: {what} There is no patch, because {why}."),
                asked(format!("Do this by hand now, in {names}: {what}")),
            )
            .verified_by(
                [&[line("say", [&*format!("Check by hand, in {names}: {what}")])], &waits[..]].concat().join("\n"),
            )
            .undone_by(asked(format!("Take back by hand what you changed in {names}.")))
        }
    })
}

fn creation(folder: &Folder, key: &Workload) -> Call {
    let (address, file) = (folder.address(key), format!("{}.yaml", stem(key)));
    let (apply, verify) = match &*key.kind {
        "ScaledObject" => {
            (format!("create_scaler {address} {file} \"$prometheus_url\""), format!("await_condition {address} Ready"))
        }
        _ => (format!("create_once {address} {file}"), format!("require_present {address}")),
    };
    Call::new(format!("Makes {} from `{file}`.", code(&title(key))), apply)
        .verified_by(verify)
        .undone_by(format!("remove {address}"))
}

fn patching(folder: &Folder, key: &Workload) -> Call {
    let ([forward, back], name) = (patch_arguments(folder, key), code(&title(key)));
    let update = folder.cluster.kind_of(key).filter(|_| folder.rolls(key)).map(|row| row.update);
    let is_stopped = stops(folder, key);
    let wait = format!("\nawait_rollout {}", folder.address(key));
    let (function, rest, about) = match update {
        Some(Update::Surge) => {
            ("roll", String::new(), format!("Rolls {name}. Each new pod is ready before an old one stops."))
        }
        Some(Update::Replace) if key.is_node_agent() => {
            ("patch_once", wait.clone(), format!("Rolls {name}, node by node."))
        }
        Some(Update::Replace | Update::ByController) => (
            "restart",
            format!(" {}{}", folder.cluster.running_in(key), canary_paths(&folder.cluster.objects[key])),
            format!("Restarts {name}, once a canary pod has found a node."),
        ),
        Some(Update::NextRun | Update::Never) | None => {
            ("patch_once", String::new(), format!("{} {name}.", if is_stopped { "Stops" } else { "Patches" }))
        }
    };
    let is_rolled = matches!(update, Some(Update::Surge | Update::Replace));
    Call::new(format!("{about} The patch is `{}`.", patch_path(key)), format!("{function} {forward}{rest}"))
        .verified_by(format!("require_patched {forward}{}", if is_rolled { &wait } else { "" }))
        .undone_by(format!(
            "unless_gone {} {back}{}",
            if is_stopped { "start_again" } else { function },
            rest.replace("\n", "\nunless_gone ")
        ))
}

/// Whether the patch of `key` pauses it.
fn stops(folder: &Folder, key: &Workload) -> bool {
    let pause = folder.cluster.kind_of(key).and_then(|row| row.pause);
    pause.is_some_and(|pause| pause.is_on(&folder.cluster.objects[key]) && !pause.is_on(&folder.originals[key]))
}

/// The JSONPath of each pod spec that needs a canary: those with GPUs, or else all.
fn canary_paths(object: &Value) -> String {
    let mut all = template_paths(object);
    if all.iter().any(|(_, template)| has_gpu_pods(template)) {
        all.retain(|(_, template)| has_gpu_pods(template));
    }
    all.into_iter().map(|(path, _)| format!(" {}", word(&format!("{path}.spec")))).collect()
}

fn patch_path(key: &Workload) -> String {
    format!("{}.patch.yaml", stem(key))
}

/// `NAMESPACE OBJECT PATCH INVERSE`, to apply and to undo.
fn patch_arguments(folder: &Folder, key: &Workload) -> [String; 2] {
    let (address, path) = (folder.address(key), patch_path(key));
    [format!("{address} {path} undo/{path}"), format!("{address} undo/{path} {path}")]
}

/// The file of the functions that a step's scripts call. It is the last of its step.
pub const LIBRARY: &str = "lib.sh";

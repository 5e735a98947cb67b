//! The README of a step: what its scripts do, how to make the same change in Git, and what is disturbed.

use std::collections::{BTreeMap, BTreeSet};

use model::Workload;
use plan::Step;
use serde_json::Value;
use settings::Settings;

use crate::cluster::{key, title};
use crate::components;
use crate::deployer::deployer_of;
use crate::folder::{Folder, Task};
use crate::scripts::{self, VARIABLES};
use crate::text::{code, codes, prose};

pub(crate) fn of(folder: &Folder, step: &Step, settings: &Settings) -> String {
    let about = if step.is_estimate { "about " } else { "" };
    let said =
        folder.tasks.iter().filter_map(|task| if let Task::Say(text) = task { Some(text.clone()) } else { None });
    let calls =
        folder.tasks.iter().filter_map(|task| scripts::call(folder, task)).filter(|call| !call.about.is_empty());
    let calls: Vec<String> = calls.enumerate().map(|(index, call)| format!("{}. {}", index + 1, call.about)).collect();
    let at_renewal = match step.monthly_saving_at_renewal.amount() {
        ..0.5 => String::new(),
        saving => format!(" Not renewing the freed capacity saves {saving:.0} {} a month.", settings.currency.0),
    };
    let waiting = match step.waiting_ended.hours() {
        ..0.5 => String::new(),
        hours => format!(
            " It ends {hours:.0} GPU-hours of waiting in the window, and loses {:.0} to preemptions.",
            step.work_lost.hours()
        ),
    };
    let mut parts = vec![
        format!("# {}", prose(&step.summary)),
        format!(
            "In cluster {}. After the steps before it, this saves {about}{:.0} {} a month and frees {:.1} GPUs.{at_renewal}{waiting} Risk: {}.",
            code(&step.cluster),
            step.monthly_saving.amount(),
            settings.currency.0,
            step.gpus_freed,
            step.risk.as_str()
        ),
        bullets(
            step.changes.iter().map(|change| format!("{}: {}", code(&change.subject.path()), prose(&change.words))),
        ),
        "## Before you start".to_owned(),
        bullets(step.risks.iter().map(|risk| prose(risk)).chain(preconditions(folder)).chain(variables(folder))),
        "## Apply".to_owned(),
        "```sh\nbash apply.sh\n```".to_owned(),
        match calls.is_empty() {
            true => "The script has nothing to change in the cluster. The saving needs what follows.".to_owned(),
            false => format!(
                "The script first checks the cluster, and stops at the first error. It can be run again. In order, it:\n\n{}",
                calls.join("\n")
            ),
        },
    ];
    parts.extend(said);
    parts.extend([
        "## Verify".to_owned(),
        "```sh\nbash verify.sh\n```".to_owned(),
        step.check.clone(),
        "## Undo".to_owned(),
        "Undo later steps first. The script has the same gates, and refuses an object that has changed since."
            .to_owned(),
        "```sh\nbash undo.sh\n```".to_owned(),
    ]);
    parts.extend(in_git(folder));
    parts.extend([
        "## Nodes that drain".to_owned(),
        or_none(codes(&step.drains), "None of those that were there last."),
        "## Pods that stop or restart".to_owned(),
        or_none(codes(restarts(folder, step)), "None of those that ran last."),
    ]);
    parts.join("\n\n") + "\n"
}

fn preconditions(folder: &Folder) -> Vec<String> {
    let touched = folder.tasks.iter().flat_map(|task| match task {
        Task::ByHand { objects, .. } => objects.clone(),
        Task::Patch(patched) => vec![patched.clone()],
        Task::Create(made) if &*made.kind == "ScaledObject" => vec![key("Deployment", &made.namespace, &made.name)],
        _ => Vec::new(),
    });
    let mut deployed: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for key in touched.collect::<BTreeSet<_>>() {
        if let Some(deployer) = folder.cluster.objects.get(&key).and_then(deployer_of) {
            deployed.entry(deployer).or_default().push(title(&key));
        }
    }
    let deployers = deployed.into_iter().map(|(deployer, objects)| {
        format!("The {deployer} owns {}. Make the change there too, or it will be undone.", codes(objects))
    });
    let needs = folder.needs.iter().map(|(step, objects)| {
        format!(
            "It builds on what {} does to {}. If you skip that step, make those changes from its folder first.",
            code(step),
            codes(objects)
        )
    });
    folder.warnings.iter().cloned().chain(needs).chain(deployers).collect()
}

fn variables(folder: &Folder) -> Vec<String> {
    let needed = VARIABLES.into_iter().filter(|(name, _)| *name == "CONTEXT" || folder.variables.contains(name));
    let sentence = |(name, meaning)| match (folder.cluster.variable(name), folder.cluster.default_of(name)) {
        (variable, Some(default)) => {
            format!("The scripts take {} as {meaning}, unless you set `{variable}`.", code(default))
        }
        (variable, None) => format!("In your shell, export `{variable}` as {meaning}."),
    };
    needed.map(sentence).collect()
}

fn in_git(folder: &Folder) -> Vec<String> {
    let listed = |keys: &[&Workload]| codes(keys.iter().map(|key| title(key)));
    let by_namespace = components::by_namespace(folder);
    if by_namespace.is_empty() {
        return Vec::new();
    }
    let mut parts = vec![
        "## In Git".to_owned(),
        "A sync has none of the script's gates. So pause it, run `apply.sh`, and then commit the same change. With \
         Kustomize, add each folder to `components` in the overlay of its namespace. If that overlay has a `namePrefix` \
         or a `nameSuffix`, take it off each `target.name`, since Kustomize passes over a target that matches nothing."
            .to_owned(),
        bullets(by_namespace.iter().map(|(place, keys)| format!("`{place}`: {}", listed(keys)))),
    ];
    for (place, keys) in components::by_release(folder) {
        let plugin = components::plugin_name(folder, place.trim_start_matches("helm/"));
        parts.push(format!("Helm deploys {}. Set the chart's values so that it renders these fields:", listed(&keys)));
        parts.push(bullets(keys.iter().flat_map(|key| fields(folder, key))));
        parts.push(format!(
            "If the chart has no such values, use a post-renderer. Copy its folder to your own repository first, since a later \
             plan moves this one. Helm 3 takes `--post-renderer {place}/post-render.sh`. \
             For Helm 4, run `helm plugin install {place}`, and pass `--post-renderer {plugin}`."
        ));
    }
    parts
}

/// What a step sets in an object, a line for each field.
fn fields(folder: &Folder, key: &Workload) -> Vec<String> {
    let (operations, name) = (components::git_patch(folder, key), code(&title(key)));
    let field = |operation: &Value| {
        let steps =
            operation["path"].as_str()?.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        let (path, value) = (steps.collect::<Vec<_>>().join("."), code(&operation["value"].to_string()));
        Some(match (operation["op"].as_str()?, path.strip_suffix(".-")) {
            ("test", _) => return None,
            ("remove", _) => format!("{name}: leave out {}.", code(&path)),
            (_, Some(list)) => format!("{name}: add {value} to {}.", code(list)),
            _ => format!("{name}: set {} to {value}.", code(&path)),
        })
    };
    if operations.is_empty() {
        vec![format!("{name}: add it whole.")]
    } else {
        operations.iter().filter_map(field).collect()
    }
}

/// Those that the replay moves, and those whose template is changed.
fn restarts(folder: &Folder, step: &Step) -> BTreeSet<String> {
    let rolled: BTreeSet<_> = folder.originals.keys().filter(|key| folder.rolls(key)).collect();
    let pods = folder.cluster.running().filter(|pod| !pod.is_batch && rolled.contains(&pod.workload));
    pods.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).chain(step.restarts.iter().cloned()).collect()
}

fn bullets(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn or_none(text: String, none: &str) -> String {
    if text.is_empty() { none.to_owned() } else { text }
}

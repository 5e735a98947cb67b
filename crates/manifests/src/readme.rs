//! The README of a step: apply, verify, undo, and what is disturbed.

use std::collections::{BTreeMap, BTreeSet};

use plan::Step;
use settings::Settings;

use crate::cluster::title;
use crate::folder::{Folder, Task, stem};
use crate::owner::owner_of;
use crate::text::{code, codes, prose, word};

/// A paragraph, or a line of a shell.
enum Part {
    Text(String),
    Command(String),
}

pub(crate) fn of(folder: &Folder, step: &Step, settings: &Settings) -> String {
    let about = if step.is_estimate { "about " } else { "" };
    let mut parts = vec![
        format!("# {}", prose(&step.summary)),
        format!(
            "In cluster {}. After the steps before it, this saves {about}{:.0} {} a month and frees {:.1} GPUs. Risk: {}.",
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
        bullets(step.risks.iter().map(|risk| prose(risk)).chain(preconditions(folder))),
        "## Apply".to_owned(),
        "Run the commands in this folder. Where the objects are kept in Git, add the folder to `components` in their \
         `kustomization.yaml`, in place of `kubectl apply` and `kubectl patch`."
            .to_owned(),
    ];
    parts.extend(paragraphs(folder, folder.tasks.iter().map(|task| doing(folder, task))));
    parts.extend([
        "## Verify".to_owned(),
        format!("No pod should stay pending, or restart again and again. {}", step.check),
    ]);
    let namespaces: BTreeSet<_> = step.changes.iter().filter_map(|change| change.subject.namespace.as_ref()).collect();
    let in_namespaces =
        namespaces.into_iter().map(|name| format!("kubectl get pods --namespace={} --output=wide", word(name)));
    let pending = "kubectl get pods --all-namespaces --field-selector=status.phase=Pending".to_owned();
    parts.extend(paragraphs(folder, in_namespaces.chain([pending]).map(Part::Command)));
    parts.extend([
        "## Undo".to_owned(),
        "Undo later steps first. A node that was removed has to be started again.".to_owned(),
    ]);
    parts.extend(paragraphs(folder, folder.tasks.iter().rev().filter_map(|task| undoing(folder, task))));
    parts.extend([
        "## Nodes that drain".to_owned(),
        or_none(codes(&step.drains), "None of those that were there last."),
    ]);
    parts.extend([
        "## Pods that stop or restart".to_owned(),
        or_none(codes(restarts(folder, step)), "None of those that ran last."),
    ]);
    parts.join("\n\n") + "\n"
}

fn preconditions(folder: &Folder) -> Vec<String> {
    let mut owned: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let by_hand =
        folder.tasks.iter().flat_map(|task| if let Task::ByHand { objects, .. } = task { &objects[..] } else { &[] });
    let scaled = folder.tasks.iter().filter_map(|task| match task {
        Task::Create(key) if &*key.kind == "ScaledObject" => {
            Some(crate::cluster::key("Deployment", &key.namespace, &key.name))
        }
        _ => None,
    });
    for key in folder.originals.keys().chain(by_hand).cloned().chain(scaled).collect::<BTreeSet<_>>() {
        if let Some(owner) = folder.cluster.objects.get(&key).and_then(owner_of) {
            owned.entry(owner).or_default().push(title(&key));
        }
    }
    let owners = owned.into_iter().map(|(owner, objects)| {
        format!("The {owner} owns {}. Make the change there, or it will be undone.", codes(objects))
    });
    let needs = folder.needs.iter().map(|(step, objects)| {
        format!(
            "It builds on what {} does to {}. If you skip that step, make those changes from its folder first.",
            code(step),
            codes(objects)
        )
    });
    let commands =
        folder.tasks.iter().filter_map(|task| if let Task::Run(command, _) = task { Some(&**command) } else { None });
    let commands: String = commands.chain(["kubectl "]).map(|command| in_cluster(folder, command)).collect();
    let variables: BTreeSet<&str> =
        commands.split("${").filter_map(|rest| rest.split_once(":?}")).map(|(name, _)| name).collect();
    let variables =
        (!variables.is_empty()).then(|| format!("In your shell, set {} for this cluster.", codes(variables)));
    folder.warnings.iter().cloned().chain(needs).chain(owners).chain(variables).collect()
}

/// Where there are several clusters, each has its own variables, so that no command can reach another by mistake.
fn in_cluster(folder: &Folder, command: &str) -> String {
    let Some(prefix) = &folder.cluster.prefix else { return command.to_owned() };
    let command = command
        .strip_prefix("kubectl ")
        .map_or(command.to_owned(), |rest| format!("kubectl {rest} --context=\"${{CONTEXT:?}}\""));
    command.replace("${", &format!("${{{prefix}_"))
}

fn doing(folder: &Folder, task: &Task) -> Part {
    match task {
        Task::Say(text) => Part::Text(text.clone()),
        Task::Run(command, _) => Part::Command(command.clone()),
        Task::Create(key) => Part::Command(format!("kubectl apply --filename={}.yaml", stem(key))),
        Task::Patch(key) => Part::Command(folder.patch_command(key, "")),
        Task::ByHand { what, why, objects } => Part::Text(format!(
            "**By hand**, in {}: {what} There is no patch, because {why}.",
            codes(objects.iter().map(title))
        )),
    }
}

fn undoing(folder: &Folder, task: &Task) -> Option<Part> {
    Some(match task {
        Task::Say(_) => return None,
        Task::Run(_, undo) => Part::Command(undo.clone()?),
        Task::Create(key) => Part::Command(format!("kubectl delete --filename={}.yaml", stem(key))),
        Task::Patch(key) => Part::Command(folder.patch_command(key, "undo/")),
        Task::ByHand { objects, .. } => {
            Part::Text(format!("Take back what you changed in {}.", codes(objects.iter().map(title))))
        }
    })
}

/// Those that the replay moves, and those whose template is changed.
fn restarts(folder: &Folder, step: &Step) -> BTreeSet<String> {
    let rolled: BTreeSet<_> = folder.rolled().collect();
    let pods = folder.cluster.running().filter(|pod| !pod.is_batch && rolled.contains(&pod.workload));
    pods.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).chain(step.restarts.iter().cloned()).collect()
}

fn paragraphs(folder: &Folder, parts: impl IntoIterator<Item = Part>) -> Vec<String> {
    let aimed =
        |part| if let Part::Command(command) = part { Part::Command(in_cluster(folder, &command)) } else { part };
    let parts: Vec<Part> = parts.into_iter().map(aimed).collect();
    let paragraph = |run: &[Part]| {
        let lines: Vec<&str> = run.iter().map(|(Part::Text(line) | Part::Command(line))| line.as_str()).collect();
        if matches!(run[0], Part::Command(_)) { format!("```sh\n{}\n```", lines.join("\n")) } else { lines.concat() }
    };
    parts.chunk_by(|a, b| matches!((a, b), (Part::Command(_), Part::Command(_)))).map(paragraph).collect()
}

fn bullets(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn or_none(text: String, none: &str) -> String {
    if text.is_empty() { none.to_owned() } else { text }
}

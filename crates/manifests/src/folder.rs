//! The folder of one step: what it does, in order, and the files that follow from that.

use std::collections::{BTreeMap, BTreeSet};

use model::{Workload, fingerprint, slug};
use plan::Step;
use serde_json::{Value, json};
use settings::Settings;

use crate::cluster::{Cluster, title};
use crate::template::templates;
use crate::text::{word, yaml};
use crate::{File, diff, readme};

const LONGEST_FILE_NAME: usize = 120;

pub(crate) struct Folder<'f, 'a> {
    pub name: String,
    pub cluster: &'f mut Cluster<'a>,
    pub tasks: Vec<Task>,
    /// The folders that this one builds on, each with the objects that it shares with them.
    pub needs: BTreeMap<String, BTreeSet<String>>,
    /// Markdown that must be read before any command is run.
    pub warnings: Vec<String>,
    /// Each object that it patches, as it was.
    pub originals: BTreeMap<Workload, Value>,
    /// Files that are not applied as they are.
    extras: BTreeMap<String, String>,
    /// Patches for the files in Git, which must not be applied to the cluster.
    git_only: Vec<(Workload, Value)>,
}

#[derive(PartialEq)]
pub(crate) enum Task {
    /// Markdown of ours.
    Say(String),
    /// A command, and the one that undoes it.
    Run(String, Option<String>),
    Create(Workload),
    Patch(Workload),
    /// What to do to some objects, and why there is no patch for it.
    ByHand {
        what: String,
        why: &'static str,
        objects: Vec<Workload>,
    },
}

impl<'f, 'a> Folder<'f, 'a> {
    pub fn new(name: String, cluster: &'f mut Cluster<'a>) -> Self {
        let (tasks, needs, warnings, originals, extras, git_only) = Default::default();
        Self { name, cluster, tasks, needs, warnings, originals, extras, git_only }
    }

    pub fn say(&mut self, markdown: impl Into<String>) {
        self.add(Task::Say(markdown.into()));
    }

    pub fn warn(&mut self, markdown: &str) {
        if self.warnings.iter().all(|own| own != markdown) {
            self.warnings.push(markdown.to_owned());
        }
    }

    /// Waits for the new pods of each patched workload, before any node is taken from the old ones.
    pub fn await_rollouts(&mut self) {
        let rolled: Vec<Workload> =
            self.rolled().filter(|key| matches!(&*key.kind, "Deployment" | "StatefulSet")).cloned().collect();
        for key in rolled {
            self.run(format!("kubectl rollout status {}", self.address(&key)), None);
        }
    }

    /// The workloads whose pod templates it changes.
    pub fn rolled(&self) -> impl Iterator<Item = &Workload> {
        let is_rolled = |(key, old): &(&Workload, &Value)| {
            templates(&mut (*old).clone()) != templates(&mut self.cluster.objects[*key].clone())
        };
        self.originals.iter().filter(is_rolled).map(|(key, _)| key)
    }

    pub fn run(&mut self, command: String, undo: Option<String>) {
        self.add(Task::Run(command, undo));
    }

    pub fn attach(&mut self, path: &str, content: &Value) {
        self.extras.insert(path.to_owned(), yaml(content));
    }

    pub fn patch_in_git(&mut self, key: &Workload, operations: Value) {
        self.git_only.push((key.clone(), operations));
    }

    pub fn by_hand(&mut self, key: &Workload, what: &str, why: &'static str) {
        for task in &mut self.tasks {
            if let Task::ByHand { what: own, why: reason, objects } = task
                && (own.as_str(), *reason) == (what, why)
            {
                return objects.push(key.clone());
            }
        }
        self.tasks.push(Task::ByHand { what: what.to_owned(), why, objects: vec![key.clone()] });
    }

    /// Why an object that [`Self::edit`] does not find is not known.
    pub fn why_unknown(&self) -> &'static str {
        match self.cluster.controls {
            None => "only metrics were read, and they don't show the spec",
            Some(_) => "the cluster's API did not show the spec, or another controller writes it",
        }
    }

    /// Notes that the step rests on `key`, and says whether a step has made or changed it already.
    pub fn claim(&mut self, key: &Workload) -> bool {
        let earlier = self.cluster.changed_by.get(key).cloned();
        self.cluster.changed_by.entry(key.clone()).or_insert_with(|| self.name.clone());
        if let Some(earlier) = earlier.clone().filter(|earlier| *earlier != self.name) {
            self.needs.entry(earlier).or_default().insert(title(key));
        }
        earlier.is_some()
    }

    pub fn create(&mut self, object: Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let key = crate::cluster::key(
            &text(&object["kind"]),
            &text(&object["metadata"]["namespace"]),
            &text(&object["metadata"]["name"]),
        );
        if !self.claim(&key) {
            self.cluster.objects.insert(key.clone(), object);
            self.tasks.push(Task::Create(key));
        }
    }

    /// Changes an object, unless its spec is not known or `change` gives up. Says whether it is now as wanted.
    pub fn edit(&mut self, key: &Workload, change: impl FnOnce(&mut Value) -> Option<()>) -> bool {
        let Some(old) = self.cluster.object(key).cloned() else { return false };
        let mut new = old.clone();
        if change(&mut new).is_none() {
            return false;
        }
        if self.cluster.changed_by.contains_key(key) {
            self.claim(key);
        }
        if new != old {
            self.cluster.changed_by.insert(key.clone(), self.name.clone());
            self.cluster.objects.insert(key.clone(), new);
            if !self.tasks.contains(&Task::Create(key.clone())) {
                self.originals.entry(key.clone()).or_insert(old);
                self.add(Task::Patch(key.clone()));
            }
        }
        true
    }

    /// The command that applies the patch of `key` from the folder `within`.
    pub fn patch_command(&self, key: &Workload, within: &str) -> String {
        format!("kubectl patch {} --type=json --patch-file={within}{}.patch.yaml", self.address(key), stem(key))
    }

    /// An object as kubectl's arguments.
    fn address(&self, key: &Workload) -> String {
        let (group, _) = self.group_and_version(key);
        let resource = format!("{}.{group}", key.kind.to_ascii_lowercase());
        let object = word(&format!("{}/{}", resource.trim_end_matches('.'), key.name));
        let namespace =
            if key.namespace.is_empty() { String::new() } else { format!(" --namespace={}", word(&key.namespace)) };
        object + &namespace
    }

    pub fn into_files(self, step: &Step, settings: &Settings) -> Vec<File> {
        let (mut files, mut resources, mut patches) = (self.extras.clone(), Vec::new(), Vec::new());
        let mut add_patch = |key: &Workload, path: String| {
            let (group, version) = self.group_and_version(key);
            let mut target = json!({ "group": group, "version": version, "kind": &*key.kind, "name": &*key.name });
            if !key.namespace.is_empty() {
                target["namespace"] = (*key.namespace).into();
            }
            patches.push(json!({ "path": path, "target": target }));
            path
        };
        for task in &self.tasks {
            match task {
                Task::Create(key) => {
                    resources.push(format!("{}.yaml", stem(key)));
                    files.insert(format!("{}.yaml", stem(key)), yaml(&self.cluster.objects[key]));
                }
                Task::Patch(key) => {
                    let (old, new) = (&self.originals[key], &self.cluster.objects[key]);
                    let path = add_patch(key, format!("{}.patch.yaml", stem(key)));
                    files.insert(format!("undo/{path}"), yaml(&diff::patch(new, old).into()));
                    files.insert(path, yaml(&diff::patch(old, new).into()));
                }
                Task::Say(_) | Task::Run(..) | Task::ByHand { .. } => {}
            }
        }
        for (key, operations) in &self.git_only {
            files.insert(add_patch(key, format!("git-only/{}.patch.yaml", stem(key))), yaml(operations));
        }
        let component = json!({
            "apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": resources, "patches": patches,
        });
        files.insert("kustomization.yaml".to_owned(), yaml(&component));
        files.insert("README.md".to_owned(), readme::of(&self, step, settings));
        files.into_iter().map(|(path, text)| File { path: format!("{}/{path}", self.name), text }).collect()
    }

    fn group_and_version(&self, key: &Workload) -> (&str, &str) {
        let api_version =
            self.cluster.objects.get(key).and_then(|object| object["apiVersion"].as_str()).unwrap_or("v1");
        api_version.split_once('/').unwrap_or(("", api_version))
    }

    fn add(&mut self, task: Task) {
        if !self.tasks.contains(&task) {
            self.tasks.push(task);
        }
    }
}

/// The start of the names of an object's files. No two objects have the same.
pub(crate) fn stem(key: &Workload) -> String {
    let parts = [key.kind.to_ascii_lowercase(), key.namespace.to_string(), key.name.to_string()];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    if parts.iter().all(|part| slug(part, LONGEST_FILE_NAME / 2) == *part) {
        parts.join("_")
    } else {
        format!("{}_{:08x}", slug(&title(key), LONGEST_FILE_NAME), fingerprint(title(key).as_bytes()) >> 32)
    }
}

//! The folder of one step: what it does, in order.

use std::collections::{BTreeMap, BTreeSet};

use model::{Workload, fingerprint, slug};
use platform::{Hazard, Operation};
use serde_json::Value;

use crate::call::Call;
use crate::cluster::{Cluster, key, title};
use crate::template::templates;
use crate::text::{word, yaml};

const LONGEST_FILE_NAME: usize = 120;
/// The label of each object that a step makes. A script replaces no object without it.
const MADE_BY: (&str, &str) = ("gpuspend.io/made-by", "plan");

pub(crate) struct Folder<'f, 'a> {
    pub name: String,
    pub cluster: &'f mut Cluster<'a>,
    pub tasks: Vec<Task>,
    /// The lines that `apply.sh` runs before it changes anything.
    pub checks: Vec<String>,
    /// The same for `undo.sh`.
    pub undo_checks: Vec<String>,
    /// The variables that the user must set for the scripts.
    pub variables: BTreeSet<&'static str>,
    /// The folders that this one builds on, each with the objects that it shares with them.
    pub needs: BTreeMap<String, BTreeSet<String>>,
    /// Markdown that must be read before any command is run.
    pub warnings: Vec<String>,
    /// Each object that it patches, as it was.
    pub originals: BTreeMap<Workload, Value>,
    /// Files that are not applied as they are.
    pub extras: BTreeMap<String, String>,
    /// What was said, called or checked, so that none is added twice.
    known: BTreeSet<String>,
}

pub(crate) enum Task {
    /// Markdown of ours.
    Say(String),
    Call(Call),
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
        let (tasks, checks, undo_checks, variables, needs, warnings, originals, extras, known) = Default::default();
        Self { name, cluster, tasks, checks, undo_checks, variables, needs, warnings, originals, extras, known }
    }

    pub fn say(&mut self, markdown: impl Into<String>) {
        let text = markdown.into();
        self.tasks.extend(self.known.insert(text.clone()).then_some(Task::Say(text)));
    }

    pub fn warn(&mut self, markdown: &str) {
        if self.warnings.iter().all(|known| known != markdown) {
            self.warnings.push(markdown.to_owned());
        }
    }

    pub fn call(&mut self, call: Call) {
        self.tasks.extend(
            self.known.insert(format!("{}\n{}\n{}", call.apply, call.verify, call.undo)).then_some(Task::Call(call)),
        );
    }

    pub fn check(&mut self, line: String) {
        self.checks.extend(self.known.insert(line.clone()).then_some(line));
    }

    pub fn check_both_ways(&mut self, line: String) {
        self.undo_checks.push(line.clone());
        self.check(line);
    }

    /// Has the script look in the cluster for each hazard that would forbid `operation` on a workload.
    pub fn check_hazards(&mut self, key: &Workload, operation: Operation) {
        for function in Hazard::possible(operation, &key.kind).filter_map(|hazard| hazard.check) {
            self.check(format!("{function} {}", self.address(key)));
        }
    }

    /// Whether it changes the pod templates of `key`.
    pub fn rolls(&self, key: &Workload) -> bool {
        let is_changed = |old: &Value| templates(&mut old.clone()) != templates(&mut self.cluster.objects[key].clone());
        self.originals.get(key).is_some_and(is_changed)
    }

    pub fn attach(&mut self, path: &str, content: &Value) {
        self.extras.insert(path.to_owned(), yaml(content));
    }

    pub fn by_hand(&mut self, key: &Workload, what: &str, why: &'static str) {
        for task in &mut self.tasks {
            if let Task::ByHand { what: known, why: reason, objects } = task
                && (known.as_str(), *reason) == (what, why)
            {
                return objects.push(key.clone());
            }
        }
        self.tasks.push(Task::ByHand { what: what.to_owned(), why, objects: vec![key.clone()] });
    }

    /// Why an object that [`Self::edit`] does not find is not known.
    pub fn why_unknown(&self) -> &'static str {
        match self.cluster.facts.controls {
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

    pub fn create(&mut self, mut object: Value) {
        object["metadata"]["labels"][MADE_BY.0] = MADE_BY.1.into();
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let key = key(text("/kind"), text("/metadata/namespace"), text("/metadata/name"));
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
            let is_first = self.cluster.changed_by.insert(key.clone(), self.name.clone()).as_ref() != Some(&self.name);
            self.cluster.objects.insert(key.clone(), new);
            if is_first {
                self.originals.insert(key.clone(), old);
                self.tasks.push(Task::Patch(key.clone()));
            }
        }
        true
    }

    /// An object as two words of shell: its namespace, and its name as kubectl takes it.
    pub fn address(&self, key: &Workload) -> String {
        format!("{} {}", word(&key.namespace), word(&self.resource(key)))
    }

    /// `KIND.GROUP/NAME`.
    pub fn resource(&self, key: &Workload) -> String {
        let kind = format!("{}.{}", key.kind.to_ascii_lowercase(), self.cluster.group_of(key));
        format!("{}/{}", kind.trim_end_matches('.'), key.name)
    }
}

/// The start of the names of an object's files. No two objects have the same.
pub(crate) fn stem(key: &Workload) -> String {
    let parts = [key.kind.to_ascii_lowercase(), key.namespace.to_string(), key.name.to_string()];
    file_name(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>(), &title(key))
}

/// `parts` between underscores, if they are plain. If not, a name that is made of `title`.
pub(crate) fn file_name(parts: &[String], title: &str) -> String {
    if parts.iter().all(|part| slug(part, LONGEST_FILE_NAME / 2) == *part) {
        parts.join("_")
    } else {
        format!("{}_{:08x}", slug(title, LONGEST_FILE_NAME), fingerprint(title.as_bytes()) >> 32)
    }
}

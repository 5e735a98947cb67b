//! A step's changes for those who deploy from Git: a Kustomize component for each namespace, and one for each Helm
//! release, with a post-renderer.
//!
//! A component runs before its overlay's `namespace:`, which then moves all that the component adds. So a component
//! has the objects of one namespace, and its targets name none.

use std::collections::BTreeMap;

use model::Workload;
use serde_json::{Value, json};

use crate::cluster::key;
use crate::deployer::helm_release_of;
use crate::diff::{self, Target};
use crate::folder::{Folder, Task, file_name, stem};
use crate::text::yaml;

const POST_RENDERER: &str = include_str!("../shell/post-render.sh");
/// No namespace can have this name.
const CLUSTER_SCOPED: &str = "_cluster";

/// The objects of each namespace's component, by its folder.
pub(crate) fn by_namespace<'f>(folder: &'f Folder) -> BTreeMap<String, Vec<&'f Workload>> {
    grouped(folder, |key| {
        let name = if key.namespace.is_empty() {
            CLUSTER_SCOPED.to_owned()
        } else {
            file_name(&[key.namespace.to_string()], &key.namespace)
        };
        Some(format!("kustomize/{name}"))
    })
}

/// The same for each Helm release. An autoscaler belongs to the release of its Deployment.
pub(crate) fn by_release<'f>(folder: &'f Folder) -> BTreeMap<String, Vec<&'f Workload>> {
    grouped(folder, |changed| {
        let deployed = if &*changed.kind == "ScaledObject" {
            key("Deployment", &changed.namespace, &changed.name)
        } else {
            changed.clone()
        };
        let (namespace, name) = helm_release_of(folder.cluster.objects.get(&deployed)?)?;
        let parts: Vec<String> =
            [namespace, name].into_iter().filter(|part| !part.is_empty()).map(str::to_owned).collect();
        Some(format!("helm/{}", file_name(&parts, &parts.join(" "))))
    })
}

pub(crate) fn files(folder: &Folder) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for (place, keys) in by_namespace(folder).into_iter().chain(by_release(folder)) {
        let mut inner = component(folder, &keys);
        if let Some(release) = place.strip_prefix("helm/") {
            let plugin = json!({
                "apiVersion": "v1", "type": "postrenderer/v1", "name": plugin_name(folder, release), "version": "1.0.0",
                "runtime": "subprocess",
                "runtimeConfig": { "platformCommand": [{ "command": "bash", "args": ["${HELM_PLUGIN_DIR}/post-render.sh"] }] },
            });
            inner.extend([
                ("post-render.sh".to_owned(), POST_RENDERER.to_owned()),
                ("plugin.yaml".to_owned(), yaml(&plugin)),
            ]);
        }
        files.extend(inner.into_iter().map(|(path, text)| (format!("{place}/{path}"), text)));
    }
    files
}

/// The name under which Helm 4 installs a release's post-renderer.
pub(crate) fn plugin_name(folder: &Folder, release: &str) -> String {
    format!("gpuspend-{}-{release}", folder.name)
}

/// The patch for the files in Git that hold `key`.
pub(crate) fn git_patch(folder: &Folder, key: &Workload) -> Vec<Value> {
    folder.originals.get(key).map(|old| diff::patch(old, &folder.cluster.objects[key], Target::Git)).unwrap_or_default()
}

fn grouped<'f>(
    folder: &'f Folder,
    place_of: impl Fn(&Workload) -> Option<String>,
) -> BTreeMap<String, Vec<&'f Workload>> {
    let changed = folder.tasks.iter().filter_map(|task| match task {
        Task::Create(key) | Task::Patch(key) => Some(key),
        _ => None,
    });
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for key in changed {
        place_of(key).into_iter().for_each(|place| groups.entry(place).or_default().push(key));
    }
    groups
}

fn component(folder: &Folder, keys: &[&Workload]) -> BTreeMap<String, String> {
    let (mut files, mut resources, mut patches) = (BTreeMap::new(), Vec::new(), Vec::new());
    for key in keys {
        let operations = git_patch(folder, key);
        if operations.is_empty() {
            files
                .insert(resources.push_mut(format!("{}.yaml", stem(key))).clone(), yaml(&folder.cluster.objects[*key]));
            continue;
        }
        let mut target = json!({ "group": folder.cluster.group_of(key), "kind": &*key.kind, "name": &*key.name });
        // One overlay may hold several namespaces. Kustomize takes an object that has none to be in `default`.
        if folder.cluster.has_namesake(key) {
            target["namespace"] = format!("{}|default", key.namespace).into();
        }
        let path = format!("{}.patch.yaml", stem(key));
        patches.push(json!({ "path": path, "target": target }));
        files.insert(path, yaml(&operations.into()));
    }
    let component = json!({
        "apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": resources, "patches": patches,
    });
    files.insert("kustomization.yaml".to_owned(), yaml(&component));
    files
}

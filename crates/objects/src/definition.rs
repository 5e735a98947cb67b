//! An object cut down to what a change reads or writes. Images, commands and environments are never kept, and of
//! the arguments only a model server's few flags.

use serde_json::{Map, Value};

use crate::{ApiKind, arguments};

/// Of a pod's spec.
const PLACING: [&str; 5] = ["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "schedulerName"];
/// Of the object's own spec: by its kind, and last a workload's.
const SETTINGS: [(&str, &[&str]); 7] = [
    ("NodePool", &["template", "disruption", "limits"]),
    ("ClusterPolicy", &["daemonsets", "mig", "migManager", "devicePlugin"]),
    ("ClusterQueue", &QUEUE_FIELDS),
    ("LocalQueue", &["clusterQueue"]),
    ("ResourceFlavor", &["nodeLabels"]),
    ("Cohort", &["parentName", "resourceGroups"]),
    ("", &WORKLOAD_FIELDS),
];
const QUEUE_FIELDS: [&str; 11] = [
    "cohort",
    "cohortName",
    "resourceGroups",
    "queueingStrategy",
    "preemption",
    "flavorFungibility",
    "fairSharing",
    "admissionScope",
    "admissionChecks",
    "admissionChecksStrategy",
    "stopPolicy",
];
/// The first four size or pause a workload, and the rest show whether it can be stopped.
const WORKLOAD_FIELDS: [&str; 7] = [
    "replicas",
    "parallelism",
    "suspend",
    "runPolicy",
    "persistentVolumeClaimRetentionPolicy",
    "shutdownAfterJobFinishes",
    "clusterSelector",
];
/// How those begin that a change reads or writes. Any other may hold a password.
const ANNOTATIONS: [&str; 4] = ["argocd.", "meta.helm.sh/", "linkerd.io/inject", "kueue.x-k8s.io/queue-name"];
/// Custom resources nest their templates, but not deeper than this.
const DEEPEST: usize = 8;

/// None for an object that another one writes, since a change to it would be undone.
pub(crate) fn of(kind: &ApiKind, object: &Value) -> Option<Value> {
    let (api_version, kind) = (object["apiVersion"].as_str()?, &*kind.kind);
    let is_owned = object["metadata"]["ownerReferences"].as_array().is_some_and(|owners| !owners.is_empty());
    if is_owned && !matches!(kind, "DaemonSet" | "LocalQueue" | "ResourceFlavor") {
        return None;
    }
    let (_, keys) = SETTINGS.iter().find(|(row_kind, _)| *row_kind == kind || row_kind.is_empty())?;
    let mut spec = templates(&object["spec"], DEEPEST).unwrap_or_else(|| Map::new().into());
    spec.as_object_mut()?.extend(picked(&object["spec"], keys));
    if kind == "ClusterPolicy" {
        for part in spec.as_object_mut()?.values_mut() {
            *part = picked(part, &["tolerations", "strategy", "config"]).into();
        }
    }
    let metadata =
        lean_metadata(&object["metadata"], &["name", "namespace", "labels", "annotations", "ownerReferences"]);
    Some(serde_json::json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec }))
}

/// `value` with only the pod templates in it, each at its own path. None if it has none.
fn templates(value: &Value, depth: usize) -> Option<Value> {
    if let Some(containers) = value["spec"]["containers"].as_array() {
        let mut spec = picked(&value["spec"], &PLACING);
        let lean = |container| {
            let mut lean = picked(container, &["name", "resources"]);
            lean.extend(arguments::masked(container).map(|masked| ("args".to_owned(), masked)));
            Value::from(lean)
        };
        spec.insert("containers".to_owned(), containers.iter().map(lean).collect());
        let host_paths =
            value["spec"]["volumes"].as_array().into_iter().flatten().filter(|volume| volume["hostPath"].is_object());
        let host_paths: Vec<Value> = host_paths.map(|volume| picked(volume, &["name", "hostPath"]).into()).collect();
        spec.extend((!host_paths.is_empty()).then(|| ("volumes".to_owned(), host_paths.into())));
        let mut template = Map::from_iter([("spec".to_owned(), spec.into())]);
        let metadata = value.get("metadata").map(|metadata| lean_metadata(metadata, &["labels", "annotations"]).into());
        template.extend(metadata.map(|metadata| ("metadata".to_owned(), metadata)));
        return Some(template.into());
    }
    let inner = |value| templates(value, depth.checked_sub(1)?);
    match value {
        Value::Object(fields) => {
            let kept: Map<_, _> = fields.iter().filter_map(|(key, field)| Some((key.clone(), inner(field)?))).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Array(items) => {
            let kept: Vec<_> = items.iter().map(inner).collect();
            kept.iter().any(Option::is_some).then(|| kept.into())
        }
        _ => None,
    }
}

fn lean_metadata(metadata: &Value, keys: &[&str]) -> Map<String, Value> {
    let mut lean = picked(metadata, keys);
    if let Some(Value::Object(annotations)) = lean.get_mut("annotations") {
        annotations.retain(|key, _| ANNOTATIONS.iter().any(|start| key.starts_with(start)));
    }
    lean
}

fn picked(object: &Value, keys: &[&str]) -> Map<String, Value> {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), object.get(key)?.clone()))).collect()
}

//! Changes to the pod templates of a workload, wherever its kind keeps them.

use serde_json::{Value, json};

/// The pod templates in an object, each with its JSONPath.
pub(crate) fn template_paths(value: &Value) -> Vec<(String, &Value)> {
    if value["spec"]["containers"].is_array() {
        return vec![(String::new(), value)];
    }
    let fields = value.as_object().into_iter().flatten().map(|(key, inner)| (format!(".{key}"), inner));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, inner)| (format!("[{index}]"), inner));
    let below = |(step, inner): (String, _)| {
        template_paths(inner).into_iter().map(move |(path, found)| (step.clone() + &path, found))
    };
    fields.chain(items).flat_map(below).collect()
}

/// The pod templates in an object.
pub(crate) fn templates(value: &mut Value) -> Vec<&mut Value> {
    if value["spec"]["containers"].is_array() {
        return vec![value];
    }
    match value {
        Value::Object(fields) => fields.values_mut().flat_map(templates).collect(),
        Value::Array(items) => items.iter_mut().flat_map(templates).collect(),
        _ => Vec::new(),
    }
}

/// The value at `path`, with objects made on the way. None if something else is in the way.
pub(crate) fn at<'v>(value: &'v mut Value, path: &[&str]) -> Option<&'v mut Value> {
    path.iter().try_fold(value, |value, key| {
        if value.is_null() {
            *value = json!({});
        }
        Some(value.as_object_mut()?.entry(*key).or_insert(Value::Null))
    })
}

/// The list at `path`, made if there is none.
pub(crate) fn list_at<'v>(value: &'v mut Value, path: &[&str]) -> Option<&'v mut Vec<Value>> {
    let list = at(value, path)?;
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut()
}

/// Lets the pods of `spec` onto nodes with a `NoSchedule` taint of this key, and of this value or any.
pub(crate) fn tolerate(spec: &mut Value, key: &str, value: Option<&str>) -> Option<()> {
    let covers = |toleration: &Value| {
        let is_any = |field: &str| toleration[field].as_str().is_none_or(str::is_empty);
        let has_value = toleration["operator"] == "Exists" || value.is_some_and(|value| toleration["value"] == value);
        (is_any("key") || toleration["key"] == key)
            && has_value
            && (is_any("effect") || toleration["effect"] == "NoSchedule")
    };
    if !spec["tolerations"].as_array().is_some_and(|all| all.iter().any(covers)) {
        list_at(spec, &["tolerations"])?.push(match value {
            Some(value) => json!({ "key": key, "operator": "Equal", "value": value, "effect": "NoSchedule" }),
            None => json!({ "key": key, "operator": "Exists", "effect": "NoSchedule" }),
        });
    }
    Some(())
}

/// Where a pod's spec has the terms of which a node must meet one.
pub(crate) const NODE_TERMS: [&str; 4] =
    ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

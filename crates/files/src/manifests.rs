//! What `kustomize build` and `helm template` print: YAML or JSON, with any number of objects.

use model::Limit;
use serde_json::Value;
use serde_saphyr::Spanned;

const OBJECTS: Limit = Limit::count("it", 50_000, "objects");

/// An object, and the line at which it starts. An item of a list has the list's.
pub type Manifest = (u64, Value);

/// The objects in `text`. An error names its line.
pub fn parse_manifests(text: &str) -> Result<Vec<Manifest>, String> {
    // The size of the text bounds these. The library has limits of its own on nesting and aliases.
    let budget = serde_saphyr::budget! { max_events: 8 << 20, max_nodes: 4 << 20, max_documents: 100_000 };
    let options = serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
    let documents = serde_saphyr::from_multiple_with_options::<Spanned<Value>>(text, options).map_err(|error| {
        let is_template = text.lines().any(|line| line.contains("{{") && line.contains(".Values"));
        format!("{error}{}", if is_template { ". Render a chart with `helm template` first" } else { "" })
    })?;
    let mut manifests = Vec::new();
    for Spanned { value, referenced, .. } in documents {
        add(value, referenced.line(), &mut manifests)?;
    }
    OBJECTS.check(manifests.len())?;
    Ok(manifests)
}

fn add(mut value: Value, line: u64, manifests: &mut Vec<Manifest>) -> Result<(), String> {
    if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && value["items"].is_array() {
        value = value["items"].take();
    }
    match value {
        Value::Null => {}
        Value::Array(items) => return items.into_iter().try_for_each(|item| add(item, line, manifests)),
        _ if value["kind"] == "Kustomization" => {
            return Err(format!("line {line} starts a Kustomization. Give the output of `kustomize build`"));
        }
        _ if value["kind"].is_string() && value["apiVersion"].is_string() => manifests.push((line, value)),
        _ => return Err(format!("line {line} starts no object of Kubernetes, since it lacks `apiVersion` or `kind`")),
    }
    Ok(())
}

//! What `kubectl get -o json` and `-o yaml` print: one object, or a list of any.

use std::collections::HashSet;
use std::io::Read;

use objects::{ApiKind, Object, Snapshot};
use serde_json::Value;

/// Far above what real objects need, yet it stops a file of aliases from filling memory.
const MOST_YAML_BYTES: usize = 1 << 30;

/// The objects of some files. One that is in several counts once.
#[derive(Default)]
pub(super) struct Lists {
    pub snapshot: Option<Snapshot>,
    seen: HashSet<(ApiKind, String)>,
}

impl Lists {
    /// Whether a text that starts so is YAML of Kubernetes. A line of metrics has no colon before a space.
    pub fn is_yaml(start: &str) -> bool {
        let mut lines = start.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        lines.next().is_some_and(|line| {
            ["---", "apiVersion:", "kind:", "items:", "metadata:"].iter().any(|key| line.starts_with(key))
        })
    }

    /// Whether JSON that starts so, without its white space, is of Kubernetes.
    pub fn is_json(start: &[u8]) -> bool {
        ["apiVersion", "kind", "items", "metadata"]
            .iter()
            .any(|key| start[1..].starts_with(format!("\"{key}\"").as_bytes()))
    }

    pub fn read_json(&mut self, reader: impl Read) -> Result<(), String> {
        let mut documents = serde_json::Deserializer::from_reader(reader).into_iter::<Value>();
        documents
            .try_for_each(|document| self.add(document.map_err(|error| format!("its JSON is broken: {error}"))?, None))
    }

    pub fn read_yaml(&mut self, mut reader: impl Read) -> Result<(), String> {
        let budget = serde_saphyr::budget! {
            max_reader_input_bytes: Some(MOST_YAML_BYTES),
            max_total_scalar_bytes: MOST_YAML_BYTES,
            max_events: MOST_YAML_BYTES / 4,
            max_nodes: MOST_YAML_BYTES / 4,
            max_documents: MOST_YAML_BYTES / 64,
        };
        let options = serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
        let mut documents = serde_saphyr::read_with_options::<_, Value>(&mut reader, options);
        documents
            .try_for_each(|document| self.add(document.map_err(|error| format!("its YAML is broken: {error}"))?, None))
    }

    /// The items of a list that the API itself sent take their kind from `list`.
    fn add(&mut self, mut json: Value, list: Option<&ApiKind>) -> Result<(), String> {
        let own = json["kind"].as_str().map(|kind| ApiKind::of(json["apiVersion"].as_str().unwrap_or_default(), kind));
        // kubectl writes a list's kind after its items, so a list without one was cut short.
        let kind = own.or(list.cloned()).ok_or("an object or its list has no kind, as when the file is cut off")?;
        let snapshot = self.snapshot.get_or_insert_default();
        if let Some(item_kind) = kind.kind.strip_suffix("List").filter(|_| json.get("items").is_some()) {
            let item_kind = (!item_kind.is_empty()).then(|| ApiKind::new(&kind.group, item_kind));
            let mut items = if let Value::Array(items) = json["items"].take() { items } else { Vec::new() };
            for fields in items.iter_mut().filter_map(Value::as_object_mut).filter(|_| item_kind.is_some()) {
                fields.entry("apiVersion").or_insert_with(|| json["apiVersion"].clone());
            }
            return items.into_iter().try_for_each(|item| self.add(item, item_kind.as_ref()));
        }
        let (metadata, text) = (&json["metadata"], |key| json["metadata"][key].as_str().unwrap_or_default());
        if !metadata["name"].is_string() {
            return Err(format!("a {} in it has no name", kind.kind));
        }
        let name = format!("{}/{}", text("namespace"), text("name"));
        if self.seen.insert((kind.clone(), name.clone())) {
            let object = Object::of(&kind, json);
            snapshot.add(object.map_err(|error| format!("{} {}: {error}", kind.kind, name.trim_start_matches('/')))?);
        }
        Ok(())
    }
}

//! What `kubectl get -o json` and `-o yaml` print: one object, or a list of any.

use std::collections::HashSet;
use std::io;
use std::io::{BufReader, Read};

use model::Limit;
use objects::{ApiKind, Object, Snapshot};
use serde_json::Value;
use wire::capped::capped;

use crate::document::{Document, OBJECTS};

/// A cluster at Kubernetes' own limit of 150,000 pods prints about 2 GiB, most of it indentation.
const FILE: Limit = Limit::mebibytes("it", 4096);
const WORD: Limit = Limit::mebibytes("a text in it", 16);
/// For the YAML library, which has limits of its own on nesting and aliases.
const MOST_YAML_BYTES: usize = 1 << 31;

/// The objects of some files. One that is in several counts once.
#[derive(Default)]
pub(crate) struct Lists {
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
        let mut documents = serde_json::Deserializer::from_reader(BufReader::new(Wordwise::new(capped(reader, FILE))))
            .into_iter::<Document>();
        documents.try_for_each(|document| {
            self.add_document(document.map_err(|error| format!("its JSON can't be used: {error}"))?)
        })
    }

    pub fn read_yaml(&mut self, reader: impl Read) -> Result<(), String> {
        let mut reader = Wordwise::new(reader);
        let budget = serde_saphyr::budget! {
            max_reader_input_bytes: Some(MOST_YAML_BYTES),
            max_total_scalar_bytes: MOST_YAML_BYTES,
            max_events: MOST_YAML_BYTES / 4,
            max_nodes: MOST_YAML_BYTES / 4,
            max_documents: MOST_YAML_BYTES / 64,
        };
        let options = serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
        let mut documents = serde_saphyr::read_with_options::<_, Document>(&mut reader, options);
        documents.try_for_each(|document| {
            self.add_document(document.map_err(|error| format!("its YAML can't be used: {error}"))?)
        })
    }

    fn add_document(&mut self, Document { fields, items }: Document) -> Result<(), String> {
        let json = Value::Object(fields);
        match items {
            Some(items) if is_list(&json) => {
                items.parsed().try_for_each(|item| self.add(item.map_err(|error| error.to_string())?, &json))?;
                self.snapshot.get_or_insert_default();
                Ok(())
            }
            _ => self.add(json, &Value::Null),
        }
    }

    /// The items of a list that the API itself sent take their kind and version from `list`.
    fn add(&mut self, mut json: Value, list: &Value) -> Result<(), String> {
        let listed = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
        if let Some(fields) = json.as_object_mut().filter(|_| listed.is_some()) {
            fields.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
        }
        // kubectl writes a list's kind after its items, so a list without one was cut short.
        let kind =
            json["kind"].as_str().or(listed).ok_or("an object or its list has no kind, as when the file is cut off")?;
        let kind = ApiKind::of(json["apiVersion"].as_str().unwrap_or_default(), kind);
        let snapshot = self.snapshot.get_or_insert_default();
        if is_list(&json) && json.get("items").is_some() {
            let items = if let Value::Array(items) = json["items"].take() { items } else { Vec::new() };
            return items.into_iter().try_for_each(|item| self.add(item, &json));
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
        Ok(OBJECTS.check(self.seen.len())?)
    }
}

/// Fails after a long stretch with no line break, and no quote that could end a text. A parser would hold all of it.
struct Wordwise<R> {
    reader: R,
    length: usize,
    last: u8,
}

impl<R> Wordwise<R> {
    fn new(reader: R) -> Self {
        Self { reader, length: 0, last: 0 }
    }
}

impl<R: Read> Read for Wordwise<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        for &byte in &buffer[..count] {
            let is_end = byte == b'\n' || (byte == b'"' && self.last != b'\\');
            (self.length, self.last) = (if is_end { 0 } else { self.length + 1 }, byte);
        }
        WORD.check(self.length)?;
        Ok(count)
    }
}

fn is_list(json: &Value) -> bool {
    json["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
}

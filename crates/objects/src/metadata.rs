use std::collections::BTreeMap;

use model::{Name, Time};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{ApiKind, definition};

pub type Map<T = Name> = BTreeMap<Name, T>;

/// Longer annotations are whole documents, such as the last applied configuration.
const LONGEST_ANNOTATION: usize = 256;
/// HAMi lists a node's GPUs in one annotation.
const LONGEST_REGISTRATION: usize = 1 << 16;

parts! {
    Metadata {
        name: Name,
        namespace: Name,
        uid: Option<Name>,
        creation_timestamp: Option<Moment>,
        labels: Map,
        #[serde(deserialize_with = "short_values")]
        annotations: Map,
        owner_references: Vec<OwnerReference>,
        /// When it was last listed, if it is from the store.
        #[serde(skip)]
        last_seen: Option<Time>,
    }

    OwnerReference {
        api_version: Name,
        kind: Name,
        name: Name,
        uid: Option<Name>,
        controller: bool,
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(from = "jiff::Timestamp", into = "jiff::Timestamp")]
pub struct Moment(pub Time);

impl From<jiff::Timestamp> for Moment {
    fn from(timestamp: jiff::Timestamp) -> Self {
        Self(timestamp.into())
    }
}

impl From<Moment> for jiff::Timestamp {
    fn from(moment: Moment) -> Self {
        moment.0.timestamp()
    }
}

impl Metadata {
    /// Its controller, or else any owner.
    pub fn owner(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().max_by_key(|owner| (owner.controller, &owner.kind, &owner.name))
    }
}

fn short_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map, D::Error> {
    let mut all: Map = Deserialize::deserialize(deserializer)?;
    let longest = |key: &str| if key.ends_with("-register") { LONGEST_REGISTRATION } else { LONGEST_ANNOTATION };
    all.retain(|key, value| value.len() <= longest(key));
    Ok(all)
}

/// Any object that may own pods, or own their owners.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Owner {
    pub kind: Name,
    pub metadata: Metadata,
    /// What it gives to the pods that it makes.
    pub template: Metadata,
    /// What a change may be written against.
    pub definition: Option<Value>,
    /// Who wrote its fields. None where the list left that out, as kubectl's does.
    pub managers: Option<Vec<Manager>>,
}

/// An entry of `managedFields`.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manager {
    pub name: Name,
    /// Whether it wrote by server-side apply.
    pub applies: bool,
    /// The fields of the spec that it owns.
    pub spec_fields: Vec<Name>,
    pub time: Option<Moment>,
}

impl Manager {
    fn of(entry: &Value) -> Self {
        let keys = entry["fieldsV1"]["f:spec"].as_object().into_iter().flat_map(|fields| fields.keys());
        Self {
            name: entry["manager"].as_str().unwrap_or_default().into(),
            applies: entry["operation"] == "Apply",
            spec_fields: keys.filter_map(|key| key.strip_prefix("f:")).map(Name::from).collect(),
            time: Moment::deserialize(&entry["time"]).ok(),
        }
    }
}

impl Owner {
    /// A custom resource may have anything under `spec`, so a template that is none is no error.
    pub(crate) fn of(kind: &ApiKind, object: &Value) -> serde_json::Result<Self> {
        let template = ["/spec/template/metadata", "/spec/jobTemplate/spec/template/metadata"]
            .into_iter()
            .find_map(|path| Metadata::deserialize(object.pointer(path)?).ok());
        let metadata = Metadata::deserialize(&object["metadata"])?;
        let definition = definition::of(kind, object);
        let managers = object["metadata"]["managedFields"].as_array().map(|all| all.iter().map(Manager::of).collect());
        Ok(Self { kind: kind.kind.clone(), metadata, template: template.unwrap_or_default(), definition, managers })
    }
}

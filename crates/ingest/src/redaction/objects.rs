//! The objects of a redacted history.

use model::{MigProfile, Name, label_key};
use objects::{Object, Snapshot};
use serde_json::{Map, Value};

use super::Redactor;

/// The fields whose texts name a kind, a state, a driver or a time.
const KEPT_FIELDS: [&str; 12] = [
    "type",
    "phase",
    "reason",
    "status",
    "effect",
    "restartPolicy",
    "driver",
    "creationTimestamp",
    "startTime",
    "lastTransitionTime",
    "finishedAt",
    "productName",
];
/// What a plan writes its changes against. It has images, arguments and addresses.
const DROPPED_FIELDS: [&str; 4] = ["definition", "managers", "ports", "apiVersion"];
/// The attributes of a DRA device that name hardware.
const KEPT_ATTRIBUTES: [&str; 3] = ["productName", "type", "profile"];

impl Redactor {
    pub(super) fn snapshot(&mut self, snapshot: Snapshot) -> Snapshot {
        let mut redacted = Snapshot { has_all_pods: snapshot.has_all_pods, ..Snapshot::default() };
        for object in snapshot.into_objects().filter(|object| !object.is_control()) {
            let json = serde_json::to_value(object).map(|json| self.field("", json));
            json.and_then(serde_json::from_value::<Object>).into_iter().for_each(|object| redacted.add(object));
        }
        redacted
    }

    /// The value of the field `name`.
    fn field(&mut self, name: &str, value: Value) -> Value {
        let text = |text: Name| Value::from(&*text);
        match (name, value) {
            ("labels" | "nodeSelector", Value::Object(labels)) => {
                self.pairs(labels, |redactor, key, value| Some(redactor.label(key, value)))
            }
            ("annotations", Value::Object(annotations)) => self.pairs(annotations, Self::annotation),
            ("capacity" | "allocatable" | "requests" | "limits", Value::Object(amounts)) => {
                let amount = |(resource, amount): (String, Value)| {
                    (
                        self.resource(&resource).to_string(),
                        if amount.is_number() { amount } else { self.field("", amount) },
                    )
                };
                amounts.into_iter().map(amount).collect()
            }
            ("kind", Value::String(kind)) => text(self.kind(&kind)),
            ("attributes", Value::Object(attributes)) => {
                let attribute = |(key, value): (String, Value)| {
                    let is_kept = key.rsplit('/').next().is_some_and(|name| KEPT_ATTRIBUTES.contains(&name));
                    (key, if is_kept { value } else { self.field("", value) })
                };
                attributes.into_iter().map(attribute).collect()
            }
            (_, Value::Object(fields)) => {
                let kept = fields.into_iter().filter(|(key, _)| !DROPPED_FIELDS.contains(&&**key));
                kept.map(|(key, value)| (key.clone(), self.field(&key, value))).collect()
            }
            (_, Value::Array(items)) => items.into_iter().map(|item| self.field(name, item)).collect(),
            ("providerID", Value::String(id)) => text(self.provider_id(&id)),
            ("key", Value::String(key)) => text(self.taint(&key.into())),
            (_, Value::String(kept)) if KEPT_FIELDS.contains(&name) => kept.into(),
            // The name of a MIG instance has its profile.
            (_, Value::String(name)) => {
                match name.split_once("-mig-").and_then(|(_, rest)| MigProfile::find(&rest.replacen('g', "g.", 1))) {
                    Some(MigProfile { compute, memory_gb }) => {
                        format!("{}-mig-{compute}g{memory_gb}gb", self.hasher.word(&name)).into()
                    }
                    None => text(self.hasher.name(&name)),
                }
            }
            (_, other) => other,
        }
    }

    fn pairs(
        &mut self,
        pairs: Map<String, Value>,
        redact: fn(&mut Self, &str, &Name) -> Option<(Name, Name)>,
    ) -> Value {
        let redacted = pairs.iter().filter_map(|(key, value)| redact(self, &label_key(key), &value.as_str()?.into()));
        redacted.map(|(key, value)| (key.to_string(), Value::from(&*value))).collect()
    }
}

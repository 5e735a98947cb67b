//! The state that lives on a workload, as JSON in two annotations. Later releases must read it.

use jiff::Timestamp;
use model::{GpuTime, Time};
use platform::PauseMethod;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Target;
use crate::target::{annotation, text};

/// The label of every workload that was ever paused, by which the record is listed.
pub const PAUSED_LABEL: &str = "gpuspend.io/has-record";
const WARNED: &str = "gpuspend.io/warned";
const PAUSED: &str = "gpuspend.io/paused";

/// A warning that was delivered.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Warned {
    pub at: Timestamp,
    pub fault: String,
    /// Of the object and its pods at that time.
    pub identity: String,
    /// The earliest pause that it announced, if any.
    pub pause_at: Option<Timestamp>,
}

/// The last pause of a workload, with the way back.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Paused {
    /// When.
    pub at: Timestamp,
    /// Under which rule.
    pub rule: String,
    /// The GPUs that it held.
    pub gpus: f64,
    /// When `guard resume` undid it, or it was seen that somebody else had.
    pub resumed_at: Option<Timestamp>,
    #[serde(default)]
    is_resumed_by_hand: bool,
    /// The object's, since annotations are copied with a manifest.
    uid: String,
    /// What the field was before.
    was: Value,
}

impl Target {
    pub(crate) fn warned(&self) -> Option<Warned> {
        self.mark(WARNED)
    }

    /// Its last pause by the guard.
    pub fn paused(&self) -> Option<Paused> {
        self.mark(PAUSED).filter(|paused: &Paused| paused.uid == text(&self.object, "uid"))
    }

    /// Whether that pause still stands.
    pub fn is_paused(&self) -> bool {
        self.paused().is_some_and(|paused| paused.resumed_at.is_none()) && self.kind.pause.is_on(&self.object)
    }

    /// What that pause released up to `now`. It is not known if somebody undid it by hand.
    pub fn released(&self, now: Time) -> Option<GpuTime> {
        let paused = self.paused().filter(|paused| !paused.is_resumed_by_hand)?;
        let end = paused.resumed_at.map(Time::from).or(self.is_paused().then_some(now))?;
        Some(GpuTime::of(paused.gpus, end.max(paused.at.into()) - Time::from(paused.at)))
    }

    pub(crate) fn warning_patch(&self, warned: &Warned) -> Value {
        self.marking(WARNED, warned)
    }

    pub(crate) fn pausing_patch(&self, rule: &str, gpus: f64, now: Time) -> Value {
        let (uid, was) = (text(&self.object, "uid").to_owned(), self.kind.pause.value(&self.object).clone());
        let mut patch = self.marking(
            PAUSED,
            &Paused {
                at: now.timestamp(),
                rule: rule.to_owned(),
                gpus,
                resumed_at: None,
                is_resumed_by_hand: false,
                uid,
                was,
            },
        );
        patch["metadata"]["annotations"][WARNED] = Value::Null;
        patch["metadata"]["labels"] = json!({ PAUSED_LABEL: "true" });
        // Kubeflow's culler writes the time there.
        let is_annotation = self.kind.pause.method == PauseMethod::Annotate;
        let value =
            if is_annotation { json!(format!("{:.0}", now.timestamp())) } else { self.kind.pause.paused_value() };
        self.kind.pause.set(&mut patch, value);
        patch
    }

    /// The eviction of this version of the pod.
    pub(crate) fn eviction(&self) -> Value {
        json!({
            "apiVersion": "policy/v1", "kind": "Eviction",
            "metadata": { "name": self.name(), "namespace": self.namespace() },
            "deleteOptions": { "preconditions": self.patch()["metadata"] },
        })
    }

    /// The patch that restores what was there. There is none unless the guard's pause stands.
    pub fn resuming_patch(&self, now: Time) -> Option<Value> {
        let paused = self.paused().filter(|_| self.is_paused())?;
        let mut patch = self.marking(PAUSED, &Paused { resumed_at: Some(now.timestamp()), ..paused.clone() });
        self.kind.pause.set(&mut patch, paused.was);
        Some(patch)
    }

    /// The patch that ends the record of a pause that was undone by hand, so that it does not claim the owner's next one.
    pub fn closing_patch(&self, now: Time) -> Option<Value> {
        let paused = self.paused().filter(|paused| paused.resumed_at.is_none() && !self.is_paused())?;
        Some(self.marking(PAUSED, &Paused { resumed_at: Some(now.timestamp()), is_resumed_by_hand: true, ..paused }))
    }

    fn mark<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(annotation(&self.object, key)?).ok()
    }

    fn marking(&self, key: &str, mark: &impl Serialize) -> Value {
        let mut patch = self.patch();
        patch["metadata"]["annotations"] = json!({ key: json!(mark).to_string() });
        patch
    }
}

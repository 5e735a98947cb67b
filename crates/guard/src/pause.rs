//! How each kind of workload is paused, and how that is undone.

use model::Time;
use objects::ApiKind;
use serde_json::{Value, json};

/// One kind's pause. Each removes the pods, and keeps the object.
#[derive(Debug, PartialEq)]
pub struct Pause {
    group: &'static str,
    /// The kind.
    pub kind: &'static str,
    field: &'static [&'static str],
    way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Suspend,
    ScaleToZero,
    /// By an annotation that is there at all.
    Stop,
}

/// The kinds that can be paused. The chart grants `patch` on the same.
pub static PAUSES: [Pause; 7] = [
    Pause { group: "apps", kind: "Deployment", field: &["spec", "replicas"], way: Way::ScaleToZero },
    Pause { group: "apps", kind: "StatefulSet", field: &["spec", "replicas"], way: Way::ScaleToZero },
    Pause { group: "batch", kind: "Job", field: &["spec", "suspend"], way: Way::Suspend },
    Pause { group: "kubeflow.org", kind: "PyTorchJob", field: &["spec", "runPolicy", "suspend"], way: Way::Suspend },
    Pause {
        group: "kubeflow.org",
        kind: "Notebook",
        field: &["metadata", "annotations", "kubeflow-resource-stopped"],
        way: Way::Stop,
    },
    Pause { group: "trainer.kubeflow.org", kind: "TrainJob", field: &["spec", "suspend"], way: Way::Suspend },
    Pause { group: "ray.io", kind: "RayJob", field: &["spec", "suspend"], way: Way::Suspend },
];

impl Pause {
    pub(crate) fn of(kind: &ApiKind) -> Option<&'static Self> {
        PAUSES.iter().find(|own| own.api_kind() == *kind)
    }

    /// Its kind, with the group.
    pub fn api_kind(&self) -> ApiKind {
        ApiKind::new(self.group, self.kind)
    }

    /// Its name in documents.
    pub fn action(&self) -> &'static str {
        ["suspend", "scale-to-zero", "stop"][self.way as usize]
    }

    /// What a workload then is.
    pub fn done(&self) -> &'static str {
        ["suspended", "scaled to zero", "stopped"][self.way as usize]
    }

    /// What its owner loses by it.
    pub fn loss(&self) -> &'static str {
        match self.way {
            Way::Suspend => "A paused job loses the work since its last checkpoint.",
            Way::ScaleToZero | Way::Stop => "What is only in its memory, or outside its volumes, is lost.",
        }
    }

    /// The value of the field that it sets. Null if there is none.
    pub(crate) fn value<'v>(&self, object: &'v Value) -> &'v Value {
        self.field.iter().fold(object, |own, key| &own[key])
    }

    pub(crate) fn is_on(&self, object: &Value) -> bool {
        match self.way {
            Way::Suspend => self.value(object) == true,
            Way::ScaleToZero => self.value(object) == 0,
            Way::Stop => !self.value(object).is_null(),
        }
    }

    pub(crate) fn paused_value(&self, now: Time) -> Value {
        match self.way {
            Way::Suspend => json!(true),
            Way::ScaleToZero => json!(0),
            Way::Stop => json!(format!("{:.0}", now.timestamp())),
        }
    }

    /// Adds to a merge `patch` that the field becomes `value`.
    pub(crate) fn set(&self, patch: &mut Value, value: Value) {
        *self.field.iter().fold(patch, |own, key| &mut own[key]) = value;
    }

    /// Why it would fail for `object`, or would destroy something.
    pub(crate) fn hazard(&self, object: &Value) -> Option<&'static str> {
        let spec = &object["spec"];
        let has_own_cluster = spec["clusterSelector"].as_object().is_none_or(|own| own.is_empty());
        match self.kind {
            "StatefulSet" if spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete" => {
                Some("To scale it down would delete its volumes")
            }
            "RayJob" if spec["shutdownAfterJobFinishes"] != true || !has_own_cluster => {
                Some("A RayJob can be suspended only with shutdownAfterJobFinishes, and a cluster of its own")
            }
            _ => None,
        }
    }
}

//! What a workload's owners are told.

use model::{Millis, Time};
use serde_json::{Value, json};
use settings::Settings;

use crate::consent::{PATIENCE, SNOOZE};
use crate::target::text;
use crate::{Step, Target, Verdict};

/// A message about one workload.
pub struct Notice<'a> {
    target: &'a Target,
    reason: &'static str,
    at: Time,
    /// Its text.
    pub words: String,
}

impl Verdict<'_> {
    /// What goes with this step, if it is taken `now`.
    pub fn notice(&self, settings: &Settings, now: Time) -> Option<Notice<'_>> {
        let target = self.target.as_ref()?;
        let (done, loss, arguments) = (target.kind.done(), target.kind.loss(), target.arguments());
        let before = target
            .kind
            .pause
            .value(&target.object)
            .as_u64()
            .map(|replicas| format!(" from {replicas}"))
            .unwrap_or_default();
        let (reason, outlook) = match (&self.step, self.pause_at(settings, now)) {
            (Step::Pause, _) if self.evicts() => {
                ("GuardPaused", format!("It was {done}. {loss} To restore it, start the server again in JupyterHub."))
            }
            (Step::Pause, _) => (
                "GuardPaused",
                format!("It was {done}{before}. {loss} To restore it: gpuspend guard resume {arguments}"),
            ),
            (Step::Warn { .. }, Some(due)) => {
                let (due, later) = (due.timestamp(), (due + Millis::DAY).timestamp());
                let snooze = format!("kubectl annotate --overwrite {arguments} {SNOOZE}={later:.0}");
                (
                    "GuardWarning",
                    format!("If that goes on, it will be {done} after {due:.0}. {loss} To snooze: {snooze}"),
                )
            }
            (Step::Warn { .. }, None) => {
                ("GuardWarning", format!("It will not be paused, since it declares no {PATIENCE}."))
            }
            _ => return None,
        };
        let words = format!("{}: {} {outlook}", self.suspect.fault.rule().as_str(), self.suspect.evidence());
        Some(Notice { target, reason, at: now, words })
    }
}

impl<'a> Notice<'a> {
    /// That `target`, which is still paused, is resumed `now`.
    pub fn of_resuming(target: &'a Target, now: Time) -> Self {
        let hours = target.released(now).unwrap_or_default().hours();
        Self {
            target,
            reason: "GuardResumed",
            at: now,
            words: format!("It was resumed. Its pause released {hours:.1} GPU-hours."),
        }
    }

    /// Whom it is about.
    pub fn title(&self) -> String {
        format!("{} {}/{}", self.target.kind.row.kind, self.target.namespace(), self.target.name())
    }

    /// As a Kubernetes Event.
    pub fn event(&self) -> Value {
        let (object, at) = (&self.target.object, format!("{:.0}", self.at.timestamp()));
        json!({
            "apiVersion": "v1", "kind": "Event",
            "metadata": { "generateName": "gpuspend-guard-", "namespace": self.target.namespace() },
            "involvedObject": {
                "apiVersion": object["apiVersion"], "kind": object["kind"],
                "namespace": self.target.namespace(), "name": self.target.name(), "uid": text(object, "uid"),
            },
            "type": if self.reason == "GuardResumed" { "Normal" } else { "Warning" },
            "reason": self.reason, "message": self.words, "source": { "component": "gpuspend-guard" },
            "firstTimestamp": at, "lastTimestamp": at, "count": 1,
        })
    }
}

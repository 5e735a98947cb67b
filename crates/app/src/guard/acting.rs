//! The writes, in an order that a kill can cut anywhere.
//!
//! A warning is delivered before it is noted, so it may be repeated and is never skipped. A pause is counted before it is
//! made, so the cap may be met early and is never passed.

use guard::{Hold, Notice, Step, Target, Verdict};
use kubernetes::{ApiError, Resource, Writer};
use model::{Millis, Time};
use serde_json::Value;
use services::Webhook;
use settings::Settings;

use super::lease::Lease;
use crate::answers::guard::Outcome;
use crate::environment::now;
use crate::error::{Error, Result};

/// What was read longer ago is no ground for a write.
const OLDEST_VERDICT: Millis = Millis(5 * Millis::MINUTE.0);

pub(super) struct Actor<'a> {
    pub writer: &'a Writer,
    pub lease: Lease<'a>,
    pub webhook: Option<&'a Webhook>,
    pub settings: &'a Settings,
}

/// Why a step was not taken in full.
pub(super) enum Failure {
    /// The object is not the one that was judged any more.
    Changed,
    Other(String),
}

impl Actor<'_> {
    /// One workload's failure does not spare the others. Without the lease, it ends.
    pub fn take_all(&mut self, outcomes: &mut [Outcome], judged_at: Time) -> Result<()> {
        for Outcome { verdict, written, error } in outcomes {
            if verdict.step == Step::Pause && self.lease.pauses_in_last_hour() >= self.settings.guard.pauses_per_hour {
                verdict.step = Step::Hold(Hold::Cap);
            }
            let Some((target, patch)) = verdict.target.as_ref().zip(verdict.patch(self.settings, now())) else {
                continue;
            };
            if now() - judged_at > OLDEST_VERDICT {
                return Err(Error::failed("The round took more than 5 minutes"));
            }
            // A write that is always refused must neither use up the cap nor be announced in every round.
            let rehearse: Patching = if verdict.evicts() { Writer::rehearse_eviction } else { Writer::rehearse };
            let mut taken = write(self.writer, rehearse, target, &patch).map(drop);
            if taken.is_ok() {
                if verdict.step == Step::Pause { self.lease.count_pause() } else { self.lease.renew() }?;
                taken = self.take(verdict, target, written);
            }
            match taken {
                Ok(()) => {}
                Err(Failure::Changed) => verdict.step = Step::Hold(Hold::Changed),
                Err(Failure::Other(words)) => *error = Some(words),
            }
        }
        Ok(())
    }

    /// If that fails, the next round tries again.
    pub fn close_record(&self, target: &mut Target) {
        if let Some(Ok(object)) =
            target.closing_patch(now()).map(|patch| write(self.writer, Writer::patch, target, &patch))
        {
            target.object = object;
        }
    }

    fn take(&self, verdict: &Verdict, target: &Target, written: &mut Option<Time>) -> Result<(), Failure> {
        let notice = verdict.notice(self.settings, now());
        let announce = || notice.iter().try_for_each(|notice| tell(self.writer, self.webhook, notice));
        if verdict.step != Step::Pause {
            announce()?;
        }
        let (at, send): (_, Patching) = (now(), if verdict.evicts() { Writer::evict } else { Writer::patch });
        verdict.patch(self.settings, at).map(|patch| write(self.writer, send, target, &patch)).transpose()?;
        *written = Some(at);
        if verdict.step == Step::Pause { announce() } else { Ok(()) }
    }
}

type Patching = fn(&Writer, &Resource, &str, &str, &Value) -> Result<Value, ApiError>;

/// The object after `patch`.
pub(super) fn write(writer: &Writer, send: Patching, target: &Target, patch: &Value) -> Result<Value, Failure> {
    let resource =
        writer.0.resource(&target.kind.row.api_kind()).and_then(|resource| resource.ok_or(ApiError::Conflict));
    resource.and_then(|resource| send(writer, &resource, target.namespace(), target.name(), patch)).map_err(|error| {
        match error {
            ApiError::Conflict | ApiError::NotFound(_) => Failure::Changed,
            _ => Failure::Other(format!(
                "Asked to change {}/{}, the API server {error}.",
                target.namespace(),
                target.name()
            )),
        }
    })
}

pub(super) fn tell(writer: &Writer, webhook: Option<&Webhook>, notice: &Notice) -> Result<(), Failure> {
    let (event, title) = (notice.event(), notice.title());
    let namespace = event["metadata"]["namespace"].as_str().unwrap_or_default();
    let made = writer.create(&Resource::core("Event"), namespace, &event);
    made.map_err(|error| Failure::Other(format!("Asked for an Event on {title}, the API server {error}.")))?;
    let posted = webhook.map(|webhook| webhook.post(&report::chat_message(&format!("{title}: {}", notice.words))));
    posted
        .transpose()
        .map(drop)
        .map_err(|cause| Failure::Other(format!("The message about {title} was not delivered: {cause}")))
}

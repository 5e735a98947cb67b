//! The Lease that lets one instance act. It also keeps what is of no single workload: the pauses of the last hour, and
//! since when the monitoring is suspected.
//!
//! Every write to it is on condition that nobody else wrote, and one comes before each step. So an instance that lost it
//! stops, whatever its clock says.

use std::time::Duration;

use jiff::Timestamp;
use kubernetes::{ApiError, Resource, Writer};
use model::{Millis, Time};
use objects::ApiKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::environment::now;
use crate::error::{Error, Result};

const USUAL_NAME: &str = "gpuspend-guard";
const MEMORY: &str = "gpuspend.io/memory";

pub(super) struct Lease<'a> {
    writer: &'a Writer,
    resource: Resource,
    namespace: String,
    name: String,
    /// As it was last read or written.
    object: Value,
    memory: Memory,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Memory {
    pauses: Vec<Timestamp>,
    blackout: Option<Timestamp>,
}

/// The name of this instance.
pub(super) fn holder() -> String {
    format!("{}_{}_{}", std::env::var("HOSTNAME").unwrap_or("gpuspend".to_owned()), std::process::id(), now().0)
}

impl<'a> Lease<'a> {
    /// The lease at `[NAMESPACE/]NAME` for two rounds and a bit, or else who has it.
    pub fn take(
        writer: &'a Writer,
        place: Option<&str>,
        holder: &str,
        pause: Duration,
    ) -> Result<Result<Self, String>> {
        let (place, own_namespace) = (place.unwrap_or(USUAL_NAME), writer.0.namespace());
        let (namespace, name) = place.split_once('/').unwrap_or((&own_namespace, place));
        let failed =
            |error: ApiError| Error::Failed(format!("asked for the lease {namespace}/{name}, the API server {error}"));
        let kind = ApiKind::new("coordination.k8s.io", "Lease");
        let resource =
            writer.0.resource(&kind).map_err(failed)?.ok_or_else(|| Error::failed("the cluster has no Leases"))?;
        let mut spec =
            json!({ "holderIdentity": holder, "leaseDurationSeconds": pause.as_secs() * 2 + 15, "renewTime": stamp() });
        let taken = match writer.0.read(&resource, namespace, name) {
            Err(ApiError::NotFound(_)) => {
                let new = json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": { "name": name }, "spec": spec });
                writer.create(&resource, namespace, &new)
            }
            Ok(old) => match current_holder(&old).filter(|(other, _)| *other != holder) {
                Some((other, until)) => return Ok(Err(format!("{other}, until {:.0},", until.timestamp()))),
                None => writer.patch(&resource, namespace, name, &conditional(&old, spec.take())),
            },
            Err(error) => Err(error),
        };
        let object = match taken {
            Err(ApiError::Conflict) => return Ok(Err("another instance".to_owned())),
            taken => taken.map_err(failed)?,
        };
        let memory = serde_json::from_str(object["metadata"]["annotations"][MEMORY].as_str().unwrap_or("{}")).map_err(
            |error| {
                Error::Failed(format!(
                    "{MEMORY} on the lease {namespace}/{name} can't be read ({error}). Remove that annotation"
                ))
            },
        )?;
        Ok(Ok(Self { writer, resource, namespace: namespace.to_owned(), name: name.to_owned(), object, memory }))
    }

    pub fn renew(&mut self) -> Result<()> {
        self.write(json!({ "renewTime": stamp() }))
    }

    /// If this fails, the lease runs out by itself.
    pub fn release(mut self) {
        let _ = self.write(json!({ "holderIdentity": null }));
    }

    pub fn pauses_in_last_hour(&mut self) -> usize {
        self.memory.pauses.retain(|time| Time::from(*time) + Millis::HOUR > now());
        self.memory.pauses.len()
    }

    pub fn count_pause(&mut self) -> Result<()> {
        self.memory.pauses.push(now().timestamp());
        self.renew()
    }

    pub fn blackout(&self) -> Option<Time> {
        self.memory.blackout.map(Time::from)
    }

    pub fn remember(&mut self, blackout: Option<Time>) -> Result<()> {
        self.memory.blackout = blackout.map(Time::timestamp);
        self.renew()
    }

    fn write(&mut self, spec: Value) -> Result<()> {
        let mut patch = conditional(&self.object, spec);
        patch["metadata"]["annotations"] = json!({ MEMORY: json!(self.memory).to_string() });
        self.object =
            self.writer.patch(&self.resource, &self.namespace, &self.name, &patch).map_err(|error| match error {
                ApiError::Conflict => Error::failed("Another instance took the lease"),
                error => Error::Failed(format!("Asked to renew the lease, the API server {error}")),
            })?;
        Ok(())
    }
}

fn current_holder(lease: &Value) -> Option<(&str, Time)> {
    let spec = &lease["spec"];
    let renewed: Timestamp = spec["renewTime"].as_str()?.parse().ok()?;
    let seconds = i32::try_from(spec["leaseDurationSeconds"].as_i64()?).ok()?;
    let until = Time::from(renewed) + Millis::SECOND * i64::from(seconds);
    Some((spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty() && now() < until)?, until))
}

fn conditional(old: &Value, spec: Value) -> Value {
    json!({ "metadata": { "resourceVersion": old["metadata"]["resourceVersion"] }, "spec": spec })
}

fn stamp() -> String {
    format!("{:.6}", Timestamp::now())
}

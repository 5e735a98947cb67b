//! `guard resume`: restores what a pause changed. It needs no metrics and no lease.

use guard::{Notice, Pausable, Target};
use kubernetes::Writer;
use report::documents::Guarding;
use request::SubjectName;
use tracing::{info, warn};

use super::acting::{Failure, tell, write};
use super::connect::{cluster_to_write, webhook};
use crate::answers::guard::pauses;
use crate::environment::{Environment, now};
use crate::error::{Error, Result};

/// A controller may write the status between the read and the write.
const MOST_TRIES: usize = 5;

pub(super) fn run(environment: &Environment, wanted: &SubjectName) -> Result<Guarding> {
    let resumable = || Pausable::all().filter(Pausable::keeps_object);
    let kinds = || resumable().map(|kind| kind.row.kind).collect::<Vec<_>>().join(", ");
    let kind = resumable().find(|kind| kind.row.kind.eq_ignore_ascii_case(&wanted.kind)).ok_or_else(|| {
        Error::usage(format!(
            "guard resumes no {}. Its kinds are {}, and `guard --once` lists what is paused",
            wanted.kind,
            kinds()
        ))
    })?;
    let (webhook, writer) = (webhook()?, Writer(cluster_to_write(&environment.live_source()?)?));
    let namespace = match wanted.namespace.iter().chain(&environment.sources.namespaces).collect::<Vec<_>>()[..] {
        [] => writer.0.namespace().to_string(),
        [first, ref others @ ..] if others.iter().all(|other| *other == first) => first.clone(),
        _ => return Err(Error::usage("name one namespace")),
    };
    let title = format!("{} {namespace}/{}", kind.row.kind, wanted.name);
    let failed = |error| Error::Failed(format!("asked for {title}, the API server {error}"));
    let resource = writer
        .0
        .resource(&kind.row.api_kind())
        .map_err(failed)?
        .ok_or_else(|| Error::Failed(format!("the cluster has no {}s", kind.row.kind)))?;
    for _ in 0..MOST_TRIES {
        let (target, at) =
            (Target { kind, object: writer.0.read(&resource, &namespace, &wanted.name).map_err(failed)? }, now());
        if target.paused().is_none() {
            return Err(Error::Failed(format!(
                "{title} has no record of a pause by guard, so there is nothing to restore. If it had one, its Event GuardPaused says what it was before"
            )));
        }
        let Some(patch) = target.resuming_patch(at) else {
            info!("{title} is not paused by guard any more. Nothing was changed.");
            return Ok(pauses(&[target], &environment.settings, at));
        };
        let object = match write(&writer, Writer::patch, &target, &patch) {
            Ok(object) => object,
            Err(Failure::Changed) => continue,
            Err(Failure::Other(words)) => return Err(Error::failed(words)),
        };
        if let Err(Failure::Other(words)) = tell(&writer, webhook.as_ref(), &Notice::of_resuming(&target, at)) {
            warn!("{}", words);
        }
        info!("resumed {title}. It is left alone for a grace period, and warned before another pause.");
        return Ok(pauses(&[Target { kind, object }], &environment.settings, at));
    }
    Err(Error::Failed(format!("{title} keeps changing. Try again")))
}

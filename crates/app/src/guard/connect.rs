//! The cluster that the guard watches, and the webhook that it warns.

use kubernetes::Api;
use loader::Source;
use services::Webhook;

use crate::error::{Error, Result};
use crate::webhook::from_variable;

pub(super) fn webhook() -> Result<Option<Webhook>> {
    from_variable("GPUSPEND_GUARD_WEBHOOK")
}

/// The one cluster of `source`, which must have one.
pub(super) fn cluster_to_write(source: &Source) -> Result<Api> {
    cluster(source)?.ok_or_else(needs_cluster)
}

pub(super) fn needs_cluster() -> Error {
    Error::usage(
        "only a cluster can be written to, and none is named. Give --context or --kubeconfig, or no source at all",
    )
}

/// The one cluster of `source`, if it has any.
pub(super) fn cluster(source: &Source) -> Result<Option<Api>> {
    let Source::Clusters(clusters) = source else { return Ok(None) };
    let [member] = &clusters.targets.iter().flat_map(|target| &target.members).collect::<Vec<_>>()[..] else {
        return Err(Error::usage("guard watches one cluster. Choose it with --context"));
    };
    let Some((config, context)) = clusters.kubeconfig.as_ref().zip(member.context.as_ref()) else { return Ok(None) };
    config.check(context).map_err(Error::usage)?;
    config
        .connect(context)
        .map(Some)
        .map_err(|error| Error::Failed(format!("the API server of context {context} {error}")))
}

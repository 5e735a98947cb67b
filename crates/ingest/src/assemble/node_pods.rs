//! Builds the pods of one node: what each held, and what is not known of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use model::{AppMetrics, Holding, Labels, Meta, Name, Pod, Timeline, Unknown};
use platform::{Resource, Signal};

use super::containers::{Claim, Meaning};
use super::holders::Naming;
use super::holdings::NodeDevices;
use super::owners::Lineage;
use super::pods::PodLife;
use super::signals::SignalSeries;
use super::{Context, app_metrics, fractions};
use crate::state;
use crate::state::Fact;
use crate::telemetry::JOB_LABEL;

pub(crate) static NO_APP_METRICS: LazyLock<Arc<AppMetrics>> = LazyLock::new(Arc::default);

/// Each of `holders`, with what it held.
pub(crate) fn pods(
    holders: &[PodLife],
    gpus: &NodeDevices,
    naming: &Naming,
    signals: &[&SignalSeries],
    meaning: Meaning,
    context: &Context,
) -> Vec<Pod> {
    let held = |holder: &PodLife| {
        let (containers, named) = (holder.containers(), naming.get(&holder.object_key).map_or(&[][..], Vec::as_slice));
        let claims = containers.claims(meaning);
        let holdings = match (claims.is_empty(), holder.devices().is_empty()) {
            (false, _) => gpus.requested(holder, &claims, named),
            (true, false) => gpus.claimed(holder, holders, named),
            (true, true) => gpus.named(holder, named),
        };
        let (asks_beyond, mut unknown) =
            (containers.asks_beyond(meaning), unknown(holder, &holdings, !claims.is_empty()));
        let is_guessed = claims.iter().any(|claim| claim.resource == Resource::Unknown);
        unknown.devices |= is_guessed || (asks_beyond && holdings.is_empty());
        let is_usual = |claim: &Claim| matches!(claim.resource, Resource::Gpu | Resource::SharedGpu | Resource::Mig(_));
        (holdings, (unknown, asks_beyond || !claims.iter().all(is_usual)))
    };
    let (mut holdings, mut traits): (Vec<_>, Vec<_>) = holders.iter().map(held).unzip();
    for suspect in fractions::hand_over(holders, &mut holdings, gpus.machine, context.sharers) {
        traits[suspect].0.devices = true;
    }
    let copied_labels = copied_labels(signals, &context.scrape_labels);
    let built = |((holder, held), (unknown, uses_other_plugin)): ((&PodLife, _), _)| Pod {
        uses_other_plugin,
        ..pod(holder, held, unknown, copied_labels.get(&holder.object_key), context)
    };
    holders.iter().zip(holdings).zip(traits).map(built).collect()
}

pub(crate) fn unknown(pod: &PodLife, holdings: &[Holding], has_claims: bool) -> Unknown {
    let is_requested = has_claims || pod.requests_gpus();
    Unknown {
        owner: !pod.has_known_owner(),
        request: !holdings.is_empty() && !is_requested,
        labels: !pod.is_from_api(),
        phase: !pod.has_phases(),
        devices: holdings.is_empty() && pod.has_unknown_claims() && !pod.is_node_agent(),
        sharers: fractions::is_reservation(&pod.object_key),
    }
}

pub(crate) fn pod(
    life: &PodLife,
    holdings: Vec<Holding>,
    unknown: Unknown,
    copied: Option<&Labels>,
    context: &Context,
) -> Pod {
    let mut merged = state::meta(life.facts.iter(), life.existed);
    if let Some(copied) = copied.filter(|_| merged.labels.values().all(Labels::is_empty)) {
        merged.labels = Timeline::default();
        merged.labels.set(life.bound.start, copied.clone());
    }
    let (Lineage { workload, is_batch, metas: above }, containers) = (context.owners.above(life), life.containers());
    let meta = (merged != Meta::default()).then(|| context.metas.intern(merged)).into_iter().chain(above).collect();
    let app_metrics = if holdings.is_empty() { app_metrics::storage(life) } else { app_metrics::of(life, context) };
    Pod {
        name: life.object_key.name.clone(),
        workload,
        parent: life.owner().map(|owner| owner.name),
        is_batch,
        bound: life.bound,
        created: app_metrics::created(life, context).filter(|_| !holdings.is_empty()),
        ready: life.first_set(&Fact::Ready).filter(|_| !holdings.is_empty()),
        outcome: life.outcome,
        requests: containers.host_requests(),
        sidecars: containers.mesh_sidecars().into(),
        meta,
        app_metrics: if app_metrics == **NO_APP_METRICS { NO_APP_METRICS.clone() } else { app_metrics.into() },
        holdings: holdings.into(),
        uses_other_plugin: false,
        is_of_slurm: false,
        node_selector: life.node_selector().cloned().unwrap_or_default(),
        unknown,
    }
}

/// The pod labels that the exporter copied to its series.
pub(crate) fn copied_labels<'a>(
    signals: &[&SignalSeries<'a>],
    scrapes: &BTreeSet<Name>,
) -> BTreeMap<&'a state::ObjectKey, Labels> {
    let mut pairs: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for signal_series in signals.iter().filter(|signal_series| signal_series.signal <= Signal::Engine) {
        for (holder, pair) in signal_series
            .extras
            .iter()
            .filter(|(key, _)| !scrapes.contains(key) && &**key != JOB_LABEL)
            .filter_map(|extra| signal_series.holder.zip(Some(extra)))
        {
            pairs.entry(holder).or_default().insert(pair.clone());
        }
    }
    pairs.into_iter().map(|(holder, pairs)| (holder, pairs.into_iter().collect())).collect()
}

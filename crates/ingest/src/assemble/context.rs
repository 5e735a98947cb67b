//! What the parts of the assembly share.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::{Cluster, Meta, Name, Span, Spans};
use platform::Resource;

use super::fractions::Sharers;
use super::owners::Owners;
use super::pods::PodLife;
use super::reports::AppSeriesByObject;
use super::signals::SignalSeries;
use crate::interner::Interner;
use crate::state::{Fact, Kind, State};

/// What every node of a cluster is assembled against.
pub(crate) struct Context<'a> {
    pub(crate) window: Span,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) state: &'a State,
    /// The window, and whatever state was read around it.
    pub(crate) bounds: Span,
    pub(crate) node_holes: Spans,
    pub(crate) pod_holes: Spans,
    pub(crate) owners: Owners<'a>,
    /// The pods of a workload mostly have the same labels.
    pub(crate) metas: Interner<Meta>,
    /// Whether the metrics list pods. If not, those in `state` are the API's, which says exactly when they came.
    pub(crate) lists_pods: bool,
    pub(crate) has_hami: bool,
    pub(crate) sharers: Sharers,
    /// Whether DRA may offer GPUs, which no metric of state then shows.
    pub(crate) has_dra: bool,
    pub(crate) reports: AppSeriesByObject,
    /// The namespaces and models whose prefill is split off.
    pub(crate) decoded_models: BTreeSet<(Name, Option<Name>)>,
    /// The labels of telemetry that are no holder's.
    pub(crate) scrape_labels: BTreeSet<Name>,
}

/// Everything that was seen under one node name.
pub(crate) struct NodeInputs<'a> {
    pub(crate) signals: Vec<SignalSeries<'a>>,
    pub(crate) pods: Vec<PodLife<'a>>,
}

/// The resources that pods request.
pub(crate) fn requests(state: &State) -> impl Iterator<Item = Resource> {
    state.of_kind(Kind::Pod).flat_map(|(_, pod)| pod.facts()).filter_map(|(fact, _)| match fact {
        Fact::Request(request) => Resource::named(&request.resource),
        _ => None,
    })
}

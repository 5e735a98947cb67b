//! When a cluster's state could be seen.

use model::{Millis, Span, Spans};
use rayon::prelude::*;

use crate::state::{Kind, State};
use crate::telemetry::Telemetry;
use crate::{is_short_outage, read_range};

pub(crate) struct ObservedPeriods {
    /// The window, and whatever state was read around it.
    pub bounds: Span,
    /// When kube-state-metrics was being scraped.
    pub state: Spans,
    /// When it listed nodes.
    pub nodes: Spans,
    /// When it would have listed a pod.
    pub pods: Spans,
    /// When there is telemetry.
    pub measured: Spans,
}

impl ObservedPeriods {
    pub fn of(state: &State, telemetry: &[Telemetry], window: Span) -> Self {
        let (nodes, listed) = (state.listed(Kind::Node), state.listed(Kind::Pod));
        let measured = measured_by(telemetry, |_| true);
        let all = nodes.union(&listed).joined_across(is_short_outage);
        // If telemetry names a pod that state knows, while state lists no pod at all, the pods' series are missing.
        let is_all_listed = measured.minus(&listed).is_empty();
        let names_known_pod = |series: &Telemetry| series.pods().any(|pod| state.pod(pod).is_some());
        let named = if is_all_listed { Spans::default() } else { measured_by(telemetry, names_known_pod) };
        let unlisted = named.minus(&listed).lasting(Millis::STEP);
        Self {
            bounds: all.hull().map_or(read_range(window), |all| all.hull(read_range(window))),
            pods: all.minus(&unlisted),
            measured,
            nodes: if nodes.is_empty() { all.clone() } else { nodes },
            state: all,
        }
    }

    /// When there is no data on nodes.
    pub fn node_holes(&self) -> Spans {
        Spans::from(self.bounds).minus(&self.nodes)
    }

    /// When there is no data on pods.
    pub fn pod_holes(&self) -> Spans {
        Spans::from(self.bounds).minus(&self.pods)
    }
}

/// When any of the series that are `chosen` has samples.
fn measured_by(telemetry: &[Telemetry], chosen: impl Fn(&Telemetry) -> bool + Sync) -> Spans {
    const SERIES_AT_ONCE: usize = 1024;
    let measured =
        |some: &[Telemetry]| some.iter().filter(|series| chosen(series)).flat_map(Telemetry::measured).collect();
    telemetry.par_chunks(SERIES_AT_ONCE).map(measured).reduce(Spans::default, |all: Spans, more| all.union(&more))
}

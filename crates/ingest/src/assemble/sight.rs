//! When a cluster's state could be seen.

use model::{Millis, Span, Spans};

use crate::state::{Kind, State};
use crate::telemetry::Telemetry;
use crate::{is_brief, reach};

pub(crate) struct Sight {
    /// The window, and whatever state was read around it.
    pub bounds: Span,
    /// When kube-state-metrics was being scraped.
    pub state: Spans,
    /// When it also listed pods.
    pub pods: Spans,
    /// When there is telemetry.
    pub measured: Spans,
}

impl Sight {
    pub fn of(state: &State, telemetry: &[Telemetry], window: Span) -> Self {
        let seen = |kind| {
            let facts = state.of_kind(kind).flat_map(|(_, object)| object.facts());
            facts.flat_map(|(_, values)| values.spans()).collect::<Spans>()
        };
        let listed = seen(Kind::Pod).bridged(is_brief);
        let all = seen(Kind::Node).union(&listed).bridged(is_brief);
        let measured: Spans = telemetry.iter().flat_map(|series| series.trace.steps.stretches()).collect();
        // A node with telemetry runs some pod, if only the exporter. With none listed, the pods' series are missing.
        let unlisted = if listed.is_empty() { Spans::default() } else { measured.minus(&listed).lasting(Millis::STEP) };
        Self {
            bounds: all.hull().map_or(reach(window), |all| all.hull(reach(window))),
            pods: all.minus(&unlisted),
            state: all,
            measured,
        }
    }

    /// When nodes were out of sight.
    pub fn node_holes(&self) -> Spans {
        Spans::from(self.bounds).minus(&self.state)
    }

    /// When pods were out of sight.
    pub fn pod_holes(&self) -> Spans {
        Spans::from(self.bounds).minus(&self.pods)
    }
}

use model::{Name, Span};
use series::{Cadence, Series};

use crate::state::Observation;
use crate::telemetry::Telemetry;

/// What is kept of one series.
#[derive(Debug)]
pub struct Record {
    pub(crate) cluster: Option<Name>,
    pub(crate) cadence: Option<Cadence>,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    State(Observation),
    Telemetry(Telemetry),
}

impl Record {
    /// Whether series of this metric are of any use.
    pub fn is_wanted(metric: &str) -> bool {
        Observation::reads(metric) || Telemetry::reads(metric)
    }

    /// Folds the samples of `series` for the time `piece`. Samples just outside it help to judge its edges.
    pub fn fold(series: &Series, piece: Span) -> Option<Self> {
        series.samples.extent()?;
        let cadence = series.samples.cadence();
        let interval = cadence.filter(|cadence| cadence.is_sure).map(|cadence| cadence.interval);
        let body = match Observation::of(series, interval) {
            Some(observation) => Body::State(observation),
            None => Body::Telemetry(Telemetry::of(series, interval, piece)?),
        };
        Some(Self { cluster: series.labels.get("cluster").cloned(), cadence, body })
    }
}

//! Decides whether a series that never rises above 1 is a ratio or a very low percentage.
//!
//! Some collectors rescale `GPU_UTIL` to a ratio, and some exporters fill `GPU_UTIL_RATIO` with percentages. A steady
//! 1 is then a full card or an idle one, and only the series around it can tell.

use std::collections::BTreeMap;

use model::{Name, Reading};

use super::signals::Unit;
use super::{Signal, Target, Telemetry};
use crate::state::Path;

/// What the series of one metric, from one target or one job, look like.
#[derive(Clone, Copy, Default)]
struct Votes {
    percent: bool,
    /// DCGM's percentages are whole numbers, so fractions mean a ratio, unless something averaged them.
    fractional_percent: bool,
    fractions: bool,
}

pub(crate) fn settle_scales(all: &mut [Telemetry]) {
    let mut by_target: BTreeMap<(&str, &Target), Votes> = BTreeMap::new();
    let mut by_job: BTreeMap<(&str, &Option<Name>), Votes> = BTreeMap::new();
    let mut engines: BTreeMap<(&Name, &[Path]), Vec<&Telemetry>> = BTreeMap::new();
    for series in all.iter().filter(|series| series.signal().is_activity()) {
        let (name, evidence) = (series.field.name, series.trace.evidence);
        let target = by_target.entry((name, &series.target)).or_default();
        for votes in [target, by_job.entry((name, &series.target.job)).or_default()] {
            votes.percent |= evidence.is_percent;
            votes.fractional_percent |= evidence.is_percent && evidence.has_fractions;
            votes.fractions |= evidence.has_fractions;
        }
        if series.signal() == Signal::Engine && series.instance.is_none() {
            engines.entry((&series.card, &series.pods)).or_default().push(series);
        }
    }
    let is_percent = |series: &Telemetry| {
        let (target, job) =
            (by_target[&(series.field.name, &series.target)], by_job[&(series.field.name, &series.target.job)]);
        let engines = engines.get(&(&series.card, &series.pods)).filter(|_| series.signal() == Signal::Utilization);
        engines.and_then(|engines| is_percent_beside(series, engines)).unwrap_or(if target.percent {
            true
        } else if target.fractions && !job.fractional_percent {
            false
        } else {
            job.percent || (!job.fractions && series.field.unit == Unit::Percent)
        })
    };
    let rescaled: Vec<bool> = all.iter().map(|series| is_in_doubt(series) && is_percent(series)).collect();
    for (series, _) in all.iter_mut().zip(rescaled).filter(|(_, rescaled)| *rescaled) {
        super::trace::rescale_as_percent(&mut series.trace);
    }
}

pub(super) fn is_in_doubt(series: &Telemetry) -> bool {
    let evidence = series.trace.evidence;
    let is_plain_ratio = series.field.unit == Unit::Ratio && evidence.has_fractions;
    series.signal().is_activity() && !evidence.is_percent && !is_plain_ratio
}

/// Compares with engine activity, which measures nearly the same thing, unless that is stuck at zero.
fn is_percent_beside(series: &Telemetry, engines: &[&Telemetry]) -> Option<bool> {
    let (mut own, mut engine) = (0_u64, 0_u64);
    let extent = series.extent();
    for other in engines {
        for (_, time, cell) in other.trace.steps.cells(extent) {
            if let Some(same) = series.trace.steps.at(time.start).filter(|same| same.value > Reading::FULL / 20) {
                (own, engine) = (own + u64::from(same.value), engine + u64::from(cell.value));
            }
        }
    }
    (engine > 0).then_some(engine * 10 < own)
}

//! Decides whether a series that never rises above 1 is a ratio or a very low percentage.
//!
//! Some collectors rescale `GPU_UTIL` to a ratio, and some exporters fill `GPU_UTIL_RATIO` with percentages. A steady
//! 1 is then a full GPU or an idle one, and only the series around it can tell.

use std::collections::BTreeMap;

use model::{Name, Reading};
use platform::{Signal, Unit};
use rayon::prelude::*;
use series::ScaleHints;

use super::{Packed, ScrapeTarget, Telemetry};
use crate::state::ObjectKey;

/// What the series of one metric, from one target or one job, look like.
#[derive(Clone, Copy, Default)]
struct Votes {
    percent: bool,
    /// DCGM's percentages are whole numbers, so fractions mean a ratio, unless something averaged them.
    fractional_percent: bool,
    fractions: bool,
}

impl Votes {
    fn add(&mut self, other: Self) {
        self.percent |= other.percent;
        self.fractional_percent |= other.fractional_percent;
        self.fractions |= other.fractions;
    }
}

pub(crate) fn resolve_scales(all: &mut [Telemetry]) {
    let doubts = |series: &Telemetry| -> Vec<usize> {
        // One piece of a series that is plainly a ratio settles it for the others.
        let is_plain_ratio = |packed: &Packed| !packed.scale_hints.is_percent && !is_in_doubt(*packed);
        let mut ratios: Vec<&str> =
            series.all_downsampled().filter(is_plain_ratio).map(|packed| packed.field.name).collect();
        ratios.dedup();
        let numbered = series.all_downsampled().enumerate().filter(|(_, packed)| packed.stretches().next().is_some());
        let doubtful = numbered.filter(|(_, packed)| is_in_doubt(*packed) && !ratios.contains(&packed.field.name));
        doubtful.map(|(number, _)| number).collect()
    };
    let doubtful: Vec<(usize, Vec<usize>)> =
        all.par_iter().map(doubts).enumerate().filter(|(_, numbers)| !numbers.is_empty()).collect();
    if doubtful.is_empty() {
        return;
    }
    let by_target = votes_by_target(all);
    let mut by_job: BTreeMap<(&str, &Option<Name>), Votes> = BTreeMap::new();
    by_target.iter().for_each(|((metric, target), votes)| by_job.entry((metric, &target.job)).or_default().add(*votes));
    let has_doubtful_utilization = |series: &&Telemetry| {
        series.measuring().any(|packed| packed.field.signal == Signal::Utilization && is_in_doubt(packed))
    };
    let in_doubt = doubtful.iter().map(|(index, _)| &all[*index]).filter(has_doubtful_utilization);
    let mut engines: BTreeMap<Place, Vec<Packed>> = in_doubt.map(|series| (place(series), Vec::new())).collect();
    for series in all.iter().filter(|series| series.instance.is_none()) {
        if let Some(found) = engines.get_mut(&place(series)) {
            found.extend(series.measuring().filter(|packed| packed.field.signal == Signal::Engine));
        }
    }
    let is_percent = |series: &Telemetry, downsampled: Packed| {
        let name = downsampled.field.name;
        let (target, job) = (by_target[&(name, &series.target)], by_job[&(name, &series.target.job)]);
        let engines = engines.get(&place(series)).filter(|_| downsampled.field.signal == Signal::Utilization);
        engines.and_then(|engines| is_percent_beside(downsampled, engines)).unwrap_or(if target.percent {
            true
        } else if target.fractions && !job.fractional_percent {
            false
        } else {
            job.percent || (!job.fractions && downsampled.field.unit == Unit::Percent)
        })
    };
    let percentages = |(index, numbers): (usize, Vec<usize>)| {
        let numbered = all[index].all_downsampled().enumerate();
        let chosen = numbered.filter(|(number, packed)| numbers.contains(number) && is_percent(&all[index], *packed));
        Some((index, chosen.map(|(number, _)| number).collect::<Vec<_>>())).filter(|(_, chosen)| !chosen.is_empty())
    };
    let rescaled: Vec<_> = doubtful.into_par_iter().filter_map(percentages).collect();
    for (index, numbers) in rescaled {
        all[index].change(|number, downsampled| {
            if numbers.contains(&number) {
                super::downsampled::rescale_as_percent(&mut downsampled.cells);
            }
        });
    }
}

fn votes_by_target<'a>(all: &'a [Telemetry]) -> BTreeMap<(&'static str, &'a ScrapeTarget), Votes> {
    let count = |mut by_target: BTreeMap<_, Votes>, series: &'a Telemetry| {
        for Packed { field, scale_hints, .. } in series.measuring().filter(|packed| packed.field.signal.is_activity()) {
            let ScaleHints { is_percent: percent, has_fractions: fractions } = scale_hints;
            let votes = Votes { percent, fractional_percent: percent && fractions, fractions };
            by_target.entry((field.name, &series.target)).or_default().add(votes);
        }
        by_target
    };
    all.par_iter().fold(BTreeMap::new, count).reduce(BTreeMap::new, |mut sum, part| {
        part.into_iter().for_each(|(key, votes)| sum.entry(key).or_default().add(votes));
        sum
    })
}

pub(crate) fn is_in_doubt(Packed { field, scale_hints, .. }: Packed) -> bool {
    let is_plain_ratio = field.unit == Unit::Ratio && scale_hints.has_fractions;
    field.signal.is_activity() && !scale_hints.is_percent && !is_plain_ratio
}

/// A GPU, and the pods that are named on it.
type Place<'a> = (&'a Name, &'a Option<ObjectKey>, &'a [ObjectKey]);

fn place(series: &Telemetry) -> Place<'_> {
    (&series.gpu, &series.first_pod, &series.later_pods)
}

/// Compares with engine activity, which measures nearly the same thing, unless that is stuck at zero.
fn is_percent_beside(downsampled: Packed, engines: &[Packed]) -> Option<bool> {
    let (mut of_signal, mut engine, steps) = (0_u64, 0_u64, downsampled.unpacked().cells.steps);
    let extent = steps.extent()?;
    for other in engines.iter().filter(|other| other.stretches().any(|span| span.overlaps(extent))) {
        for (_, time, cell) in other.unpacked().cells.steps.cells(extent) {
            if let Some(same) = steps.at(time.start).filter(|same| same.value > Reading::FULL / 20) {
                (of_signal, engine) = (of_signal + u64::from(same.value), engine + u64::from(cell.value));
            }
        }
    }
    (engine > 0).then_some(engine * 10 < of_signal)
}

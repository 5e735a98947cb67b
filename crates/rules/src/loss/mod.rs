//! The ways in which a training loss fails.

mod patience;
mod statistics;

use std::f64::consts::SQRT_2;

use ledger::median;
use model::{AppMetrics, Millis, Span};
use settings::Settings;

pub use self::patience::Patience;
use self::statistics::{SURE, error, fall, is_falling, noise};

/// Mixed precision overflows now and then, and a loss spikes. Both recover.
pub const SURELY_DIVERGED: Millis = Millis(15 * Millis::MINUTE.0);
/// To call a run stalled that still learns is the worse mistake.
const SURER: f64 = 4.0;
/// The steps whose median is the level from which a loss explodes, at least and at most.
const LEVEL_STEPS: (usize, usize) = (3, 12);
/// An explosion stands this many standard deviations above that level.
const CLEAR: f64 = 10.0;
/// So many new values show where a loss is going. After the second number, it has had its time in any case.
const TELLING_STEPS: (usize, usize) = (5, 36);
/// A loss has settled if it keeps within this factor, and falls by less than this share.
const SETTLED: (f64, f64) = (1.3, 0.05);
/// No spike keeps a loss at this many times its level.
const FAR: f64 = 100.0;
/// A loss has got worse if it keeps to this many times its best, beyond its noise. A warm-up may raise it by less.
const WORSE: f64 = 1.45;
/// It must have been level for so many new values. Spikes that follow each other are not level for two hours.
const WORSE_STEPS: usize = 24;
/// That is, the medians of their quarters keep within this factor.
const LEVEL: f64 = 1.15;
/// Or it must still be climbing, beyond this many times its best.
const CLIMBED: f64 = 3.0;
/// A loss that has never been above this has had nothing to learn.
const NEAR_ZERO: f64 = 0.1;

/// How a loss ends badly, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// It is NaN or infinite.
    NoNumber,
    /// It leapt, and is not coming back.
    Exploded,
    /// It has stayed well above its best for hours, however it got there.
    Worse,
    /// It leapt, and may yet come back.
    Leapt,
    /// It does not improve.
    Plateau,
}

impl Failure {
    /// For how long it must last to show that a run has failed. None if it never does.
    pub fn is_sure_after(self) -> Option<Millis> {
        match self {
            Self::NoNumber | Self::Exploded => Some(SURELY_DIVERGED),
            Self::Worse => Some(Millis::STEP * WORSE_STEPS as i64),
            Self::Leapt | Self::Plateau => None,
        }
    }
}

/// What is wrong with a pod's loss as it ends, and since when. That may be less than [`SURELY_DIVERGED`].
pub fn failure(app_metrics: &AppMetrics, settings: &Settings) -> Option<(Failure, Span)> {
    let (loss, thresholds) = (&app_metrics.loss, &settings.rules.stalled_training);
    let seen = loss.seen().hull()?;
    let nan = loss.when(|value| !value.is_finite()).iter().next_back().filter(|span| span.end == seen.end);
    match (nan.filter(|span| span.length() >= Millis::STEP), divergence(app_metrics, thresholds.explosion.0)) {
        (Some(nan), Some((failure, before))) if before.end == nan.start => {
            Some((if nan.length() >= SURELY_DIVERGED { Failure::NoNumber } else { failure }, before.hull(nan)))
        }
        (Some(nan), _) => Some((Failure::NoNumber, nan)),
        (None, Some((failure, span))) => Some((failure, span.hull(nan.unwrap_or(span)))),
        (None, None) => {
            let numbers: Vec<_> = loss.numbers(seen).collect();
            Some((Failure::Plateau, plateau(&numbers, thresholds.hours.0, thresholds.improvement.0)?))
        }
    }
}

/// How a loss that is a number has gone up for good, or may have. `times` makes a leap.
pub(crate) fn divergence(AppMetrics { lowest_loss, steps, .. }: &AppMetrics, times: f64) -> Option<(Failure, Span)> {
    let loss: Vec<_> = lowest_loss.numbers(lowest_loss.seen().hull()?).collect();
    // A loss that can be negative has no scale.
    let lowest = loss.iter().map(|(_, value)| *value).reduce(f64::min).filter(|lowest| *lowest > 0.0)?;
    // A gauge keeps its last value while the trainer evaluates, which shows nothing.
    let is_new = |place: &usize| match steps.is_empty() {
        true => *place == 0 || loss[*place].1 != loss[place - 1].1,
        false => steps.total(loss[*place].0) > 0.0,
    };
    let new: Vec<_> = (0..loss.len()).filter(is_new).map(|place| loss[place]).collect();
    let worse = worse_since(&new).map(|start| (Failure::Worse, start.hull(loss[loss.len() - 1].0)));
    leap(&loss, &new, lowest, times).into_iter().chain(worse).min().filter(|_| !rises_from_zero(&loss))
}

/// Such a loss is no measure of progress. That of reinforcement learning starts at zero, and grows as the policy moves.
fn rises_from_zero(loss: &[(Span, f64)]) -> bool {
    let size = |(_, value): &(Span, f64)| value.abs();
    let Some(best) = (0..loss.len()).min_by(|a, b| loss[*a].1.total_cmp(&loss[*b].1)) else { return false };
    let lately = median(loss[loss.len().saturating_sub(LEVEL_STEPS.0)..].iter().map(size));
    let is_small = loss[..=best].iter().all(|step| size(step) < NEAR_ZERO);
    // Where its start is not in the window, its size alone tells.
    lately > loss[best].1 * WORSE && lately < if is_small { 1.0 } else { NEAR_ZERO / 2.0 }
}

/// The first of the `new` values from which all are well above the best, if they are not on their way back.
fn worse_since(new: &[(Span, f64)]) -> Option<Span> {
    let best = best_of(new)?;
    let logarithms: Vec<_> = new.iter().map(|(span, value)| (*span, value.ln())).collect();
    let bound = best * WORSE * (SURE * noise(&logarithms)).exp();
    let since = &new[new.iter().rposition(|(_, value)| *value < bound)? + 1..];
    let quarters = since[since.len().checked_sub(WORSE_STEPS)?..].chunks(WORSE_STEPS / 4);
    let levels: Vec<f64> = quarters.map(|quarter| median(quarter.iter().map(|(_, value)| *value))).collect();
    let [least, most] = [f64::min, f64::max].map(|pick| levels.iter().copied().fold(levels[0], pick));
    // At the pace of its later half, it would be back within four times the time that it has been up.
    let later = &since[since.len() / 2..];
    let comes_back = is_falling(later) && fall(later) * 16.0 > least - best;
    // A new stage of training, such as other data, starts higher and learns.
    let is_new_stage = least < best * 2.0 && (is_falling(since) || is_falling(later));
    let climbs = least > best * CLIMBED && levels.is_sorted();
    let is_worse = (most < least * LEVEL || climbs) && !comes_back && !is_new_stage;
    (is_worse && (most >= 1.0 || !has_only_risen(&new[..new.len() - since.len()], best))).then_some(since[0].0)
}

/// The lowest value, apart from a dip after which the loss is back on its curve, as on an easy shard of data.
fn best_of(new: &[(Span, f64)]) -> Option<f64> {
    let level = |from: Option<usize>| Some(median(new.get(from?..from? + 3)?.iter().map(|(_, value)| *value)));
    let is_dip = |place: usize| {
        let around = level(place.checked_sub(4)).zip(level(Some(place + 2)));
        around.is_some_and(|(before, after)| new[place].1 * LEVEL < before.min(after) && after < before * LEVEL)
    };
    (0..new.len()).filter(|place| !is_dip(*place)).map(|place| new[place].1).reduce(f64::min)
}

/// Whether it never came down to its `best` and never stayed there. A window may open on a small loss that grows by design.
fn has_only_risen(loss: &[(Span, f64)], best: f64) -> bool {
    let has_fallen = median(loss.iter().take(LEVEL_STEPS.0).map(|(_, value)| *value)) > best * LEVEL
        && loss.iter().skip(LEVEL_STEPS.0).any(|(_, value)| *value <= best);
    let upside_down: Vec<_> = loss[..loss.len().div_ceil(2)].iter().map(|(span, value)| (*span, -value)).collect();
    !has_fallen && (upside_down.len() < LEVEL_STEPS.0 || is_falling(&upside_down))
}

/// From when the loss has stayed at `times` its level of the hour before or more, unless it learns up there.
fn leap(loss: &[(Span, f64)], new: &[(Span, f64)], lowest: f64, times: f64) -> Option<(Failure, Span)> {
    let (mut lowest_since, mut onset) = (f64::INFINITY, None);
    for place in (LEVEL_STEPS.0..loss.len()).rev().take_while(|index| loss[*index].1 >= lowest * times) {
        lowest_since = lowest_since.min(loss[place].1);
        let before = &loss[place.saturating_sub(LEVEL_STEPS.1)..place];
        let level = median(before.iter().map(|(_, value)| *value));
        if lowest_since >= level * times && lowest_since > level + CLEAR * noise(before) {
            onset = Some((place, level));
        }
    }
    let (onset, level) = onset?;
    let since = &new[new.partition_point(|(span, _)| span.start < loss[onset].0.start)..];
    let heights: Vec<_> = since.iter().map(|(span, value)| (*span, (value / level).ln())).collect();
    let learns = heights.len() >= LEVEL_STEPS.1 && is_falling(&heights[heights.len() / 2..]);
    let failure = if is_for_good(&heights) { Failure::Exploded } else { Failure::Leapt };
    (!learns).then(|| (failure, loss[onset].0.hull(loss[loss.len() - 1].0)))
}

/// By the logarithms of its heights. Spikes that follow each other can do anything else.
fn is_for_good(heights: &[(Span, f64)]) -> bool {
    let Some(lately) = heights.len().checked_sub(TELLING_STEPS.0).map(|start| &heights[start..]) else { return false };
    let [least, most] = [f64::min, f64::max].map(|pick| lately.iter().map(|(_, value)| *value).fold(lately[0].1, pick));

    let has_settled = most - least < SETTLED.0.ln() && fall(lately) < SETTLED.1;
    let grows = lately.is_sorted_by(|a, b| a.1 + SETTLED.1 < b.1);
    let is_far = least > FAR.ln() && !lately[lately.len() - 3..].is_sorted_by(|a, b| a.1 > b.1);
    let last_hour = &heights[heights.len().saturating_sub(LEVEL_STEPS.1)..];
    let has_faded = last_hour.windows(TELLING_STEPS.0).any(|steps| steps.is_sorted_by(|a, b| a.1 - SETTLED.1 > b.1));
    !has_faded && (has_settled || grows || is_far || heights.len() >= TELLING_STEPS.1)
}

/// From when the loss first came as low as it ever got, if that is `patience` before its end and it is not falling.
pub(crate) fn plateau(loss: &[(Span, f64)], patience: Millis, improvement: f64) -> Option<Span> {
    let end = loss.last().filter(|_| !rises_from_zero(loss))?.0.end;
    let lately = &loss[loss.partition_point(|(span, _)| span.end <= end - patience)..];
    let best = loss.iter().map(|(_, value)| *value).reduce(f64::min)?;
    let tolerance = (best.abs() * improvement).max(noise(lately) * SURE).min(best.abs() * 0.1);
    let since = &loss[loss.iter().position(|(_, value)| *value <= best + tolerance)?..];
    // A trainer that logs once an epoch holds each value for that long.
    let longest_held = loss[..loss.len() - since.len()].chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max().unwrap_or(0);
    let is_long =
        since.iter().map(|(span, _)| span.length()).sum::<Millis>() >= patience && since.len() > longest_held * 2;
    // Its first step may have the last of the fall.
    (is_long && !is_falling(&since[1..]) && !is_falling(lately) && !goes_on_falling(loss, since.len()))
        .then(|| Span::new(since[0].0.start, end))
}

/// A slow fall does not show in its `last` steps alone. It goes on unless they are surely flatter than those before.
fn goes_on_falling(loss: &[(Span, f64)], last: usize) -> bool {
    let [since, twice, wide] = [1, 2, 4].map(|times| &loss[loss.len().saturating_sub(last * times)..]);
    let flattening = fall(&twice[..twice.len() - last]) - fall(since);
    (is_falling(twice) || is_falling(wide)) && flattening < SURER * SQRT_2 * error(noise(wide), last)
}

#[cfg(test)]
mod tests {
    use model::{Time, fingerprint};

    use super::*;

    /// The hours of the plateau of a day's `loss`, with a noise of 1%.
    fn stalled(seed: u64, loss: impl Fn(f64) -> f64) -> Option<f64> {
        let noise = |step: i64| fingerprint(&fingerprint(format!("{step}/{seed}").as_bytes()).to_le_bytes()) >> 54;
        let steps = Span::starting(Time(0), Millis::DAY).steps();
        let noisy = steps.map(|(step, span)| (span, loss(step.0 as f64 / 12.0) * (0.99 + noise(step.0) as f64 * 2e-5)));
        plateau(&noisy.collect::<Vec<_>>(), Millis::HOUR, 0.001).map(|span| span.length().hours())
    }

    #[test]
    fn a_plateau_with_no_noise_is_found_wherever_in_a_step_it_begins() {
        let steps = Span::starting(Time(0), Millis::HOUR * 6).steps();
        let loss: Vec<_> = steps.map(|(step, span)| (span, (3.001 - step.0 as f64 / 10.0).max(2.0))).collect();
        assert!(plateau(&loss, Millis::HOUR, 0.001).is_some_and(|span| span.length() > Millis::HOUR * 5));
    }

    #[test]
    fn a_slow_fall_beneath_the_noise_is_no_plateau() {
        let count = |test: &dyn Fn(u64) -> bool| (0..200).filter(|seed| test(*seed)).count();
        assert_eq!(count(&|seed| stalled(seed, |hour| 2.0 - 0.002 * hour).is_some()), 0);
        assert_eq!(count(&|seed| stalled(seed, |hour| 4.0 - 0.02 * hour).is_some()), 0);
        assert_eq!(count(&|seed| stalled(seed, |hour| 2.0 + 8.0 / (1.0 + hour).sqrt()).is_some()), 0);
        let by_epoch =
            Span::starting(Time(0), Millis::DAY).steps().map(|(step, span)| (span, 9.0 - (step.0 / 24) as f64 / 2.0));
        assert_eq!(plateau(&by_epoch.collect::<Vec<_>>(), Millis::HOUR, 0.001), None);
        let finds_it = |seed| stalled(seed, |hour| (4.0 - hour / 2.0).max(2.0)).is_some_and(|hours| hours > 18.0);
        assert!(count(&finds_it) >= 190, "{}", count(&finds_it));
    }
}

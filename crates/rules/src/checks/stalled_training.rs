use std::f64::consts::SQRT_2;

use ledger::{Amount, Optional, runs};
use model::{Merge, Millis, Span, Spans, Track, counted};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Tenant};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::StalledTraining,
    category: Category::Compute,
    title: "A run goes on after it has stopped learning",
    subject: "workload",
    action: "stop-early",
    fires_when: "A run's loss is NaN or infinite for 15 minutes. Or it has not improved by 0.1% for the run's last hour \
                 or more. A loss that still falls beneath its noise is improving, and a plateau that it later left is \
                 no stall. VictoriaMetrics stores no NaN, so there only a plateau shows.",
    why: "A run that diverges in five minutes burns for hours, since its GPUs look as busy as ever.",
    at_stake: "What the run paid since its loss last improved, or while it was no number.",
    fix: "Have the trainer stop on a NaN, and give it an early-stopping callback. Mark as intended a run whose loss \
          is not meant to fall, as in reinforcement learning or a GAN.",
    settings: "[rules.stalled-training]\nhours = 1\nimprovement = 0.001",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Loss),
    check,
};

/// Mixed precision overflows now and then, and recovers.
const NAN_PATIENCE: Millis = Millis(15 * Millis::MINUTE.0);
/// A fall of this many standard errors is no chance.
const SURE: f64 = 3.0;
/// To call a run stalled that still learns is the worse mistake.
const SURER: f64 = 4.0;

struct Stall<'a> {
    run: Vec<Tenant<'a>>,
    wasted: Spans,
    /// What a trainer that stops by itself would have been spared.
    spared: Span,
    is_nan: bool,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let reporting = fleet.workloads.iter().filter(|(_, all)| all.iter().any(|own| !own.pod.vitals.loss.is_empty()));
    Verdicts::of(reporting.filter_map(|(subject, tenants)| judge(subject, tenants, fleet.settings)))
}

fn judge<'a>(subject: &Subject, tenants: &[Tenant<'a>], settings: &Settings) -> Option<Finding<'a>> {
    let stalls: Vec<Stall> =
        runs(tenants.to_vec(), |own| own.pod).into_iter().filter_map(|run| stall(run, settings)).collect();
    let longest = stalls.iter().filter_map(|stall| stall.wasted.longest()).max_by_key(|span| span.length())?;
    let time: Millis = stalls.iter().map(|stall| stall.wasted.length()).sum();
    let diverged = stalls.iter().filter(|stall| stall.is_nan).count();
    let what = match diverged {
        0 => "did not improve",
        all if all == stalls.len() => "was NaN",
        _ => "was NaN or did not improve",
    };
    let within = if stalls.len() > 1 { format!(" in {}", counted(stalls.len(), "run")) } else { String::new() };
    let summary = format!("Its loss {what} for {}{within}, while its GPUs stayed held.", duration(time));
    let mut evidence = vec![
        ("stalled_hours", Evidence::hours(time)),
        ("runs", Evidence::Number(stalls.len() as f64)),
        ("diverged_runs", Evidence::Number(diverged as f64)),
    ];
    evidence.extend(Evidence::longest(longest));
    let paid = |stall: &Stall| stall.run.iter().map(|tenant| tenant.shares_during(&stall.wasted)).sum::<Amount>();
    let cuts = stalls.iter().flat_map(|stall| stall.run.iter().map(|tenant| (tenant.pod, stall.spared)));
    Some(Finding {
        evidence,
        pods: stalls.iter().flat_map(|stall| stall.run.iter().copied()).collect(),
        remedy: Some(Remedy::Cut(cuts.filter(|(pod, spared)| spared.overlaps(pod.bound)).collect())),
        ..Finding::new(RULE.name, subject, summary, stalls.iter().map(paid).sum())
    })
}

fn stall<'a>(run: Vec<Tenant<'a>>, settings: &Settings) -> Option<Stall<'a>> {
    let thresholds = &settings.rules.stalled_training;
    // The pods of one job may be trials of their own, so it has a loss while any of them has.
    let losses = || run.iter().map(|tenant| &tenant.pod.vitals.loss);
    let numbers_of = |own: &Track| Track::over(&own.when(f64::is_finite), |part| own.mean(part).unwrap_or(f64::NAN));
    let mean = Track::merged(&losses().map(numbers_of).collect::<Vec<_>>(), Merge::Mean);
    let loss = Track::over(&losses().flat_map(Track::seen).collect(), |part| mean.mean(part).unwrap_or(f64::NAN));
    let (seen, run_end) = (loss.seen().hull()?, run.iter().map(|tenant| tenant.pod.bound.end).max()?);
    let nan = loss.when(|value| !value.is_finite()).lasting(NAN_PATIENCE);
    let final_nan = nan.iter().next_back().filter(|span| span.end == seen.end);
    let numbers: Vec<_> = loss.numbers(seen).collect();
    let flat = plateau(&numbers, thresholds.hours.0, thresholds.improvement.0);
    let stop = flat.map(|span| span.start + thresholds.hours.0).or(final_nan.map(|span| span.start + NAN_PATIENCE));
    // What a run does after its last loss is not known to be waste.
    let end = if run_end - seen.end <= Millis::STEP { run_end } else { seen.end };
    let wasted: Spans = nan.iter().chain(flat).collect::<Spans>().intersect(&loss.seen());
    let spared = stop.map(|stop| Span::new(stop, end)).unwrap_or_default();
    (!wasted.is_empty()).then_some(Stall { run, wasted, spared, is_nan: !nan.is_empty() })
}

/// From when the loss first came as low as it ever got, if that is `patience` before its end and it is not falling.
fn plateau(loss: &[(Span, f64)], patience: Millis, improvement: f64) -> Option<Span> {
    let end = loss.last()?.0.end;
    let lately = &loss[loss.partition_point(|(span, _)| span.end <= end - patience)..];
    let best = loss.iter().map(|(_, value)| *value).reduce(f64::min)?;
    let tolerance = (best.abs() * improvement).max(noise(lately) * SURE).min(best.abs() * 0.1);
    let since = &loss[loss.iter().position(|(_, value)| *value <= best + tolerance)?..];
    // A trainer that logs once an epoch holds each value for that long.
    let longest_held = loss[..loss.len() - since.len()].chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max().unwrap_or(0);
    let is_long =
        since.iter().map(|(span, _)| span.length()).sum::<Millis>() >= patience && since.len() > longest_held * 2;
    (is_long && !is_falling(since) && !is_falling(lately) && !goes_on_falling(loss, since.len()))
        .then(|| Span::new(since[0].0.start, end))
}

/// A slow fall does not show in its `last` steps alone. It goes on unless they are surely flatter than those before.
fn goes_on_falling(loss: &[(Span, f64)], last: usize) -> bool {
    let [since, twice, wide] = [1, 2, 4].map(|times| &loss[loss.len().saturating_sub(last * times)..]);
    let flattening = fall(&twice[..twice.len() - last]) - fall(since);
    (is_falling(twice) || is_falling(wide)) && flattening < SURER * SQRT_2 * error(noise(wide), last)
}

/// Whether it falls by more than its noise explains.
fn is_falling(loss: &[(Span, f64)]) -> bool {
    fall(loss) > SURE * error(noise(loss), loss.len()) + mean(loss).abs() * f64::from(f32::EPSILON)
}

/// How far its later half lies below its earlier one.
fn fall(loss: &[(Span, f64)]) -> f64 {
    let (earlier, later) = loss.split_at(loss.len() / 2);
    mean(earlier) - mean(later)
}

/// The standard error of a [`fall`] over so many steps.
fn error(noise: f64, steps: usize) -> f64 {
    2.0 * noise / (steps as f64).sqrt()
}

fn mean(loss: &[(Span, f64)]) -> f64 {
    loss.iter().map(|(_, value)| value).sum::<f64>() / loss.len() as f64
}

/// The standard deviation about its trend, by the median of its second differences.
fn noise(loss: &[(Span, f64)]) -> f64 {
    /// That median, for a normal noise of one.
    const MEDIAN: f64 = 1.652;
    let mut bends: Vec<f64> = loss.windows(3).map(|own| (own[0].1 - 2.0 * own[1].1 + own[2].1).abs()).collect();
    bends.sort_by(f64::total_cmp);
    bends.get(bends.len() / 2).map_or(0.0, |median| median / MEDIAN)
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

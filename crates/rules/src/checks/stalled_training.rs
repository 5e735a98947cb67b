use ledger::{Amount, Optional, runs};
use model::{Merge, Millis, Span, Spans, Track, counted};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::loss::{Failure, SURELY_DIVERGED, leap, plateau};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::StalledTraining,
    category: Category::Compute,
    title: "A run goes on after it has stopped learning",
    subject: "workload",
    action: "stop-early",
    fires_when: "A run's loss is NaN or infinite for 15 minutes. Or it ends at 3 times its level of the hour before, \
                 and has settled or grows there. Or it has not improved by 0.1% for the run's last hour or more. A loss \
                 that still falls beneath its noise is improving, and a plateau that it later left is no stall. \
                 VictoriaMetrics stores no NaN, so that does not show there.",
    why: "A run that diverges in five minutes burns for hours, since its GPUs look as busy as ever.",
    at_stake: "What the run paid since its loss last improved, or while it was no number.",
    fix: "Have the trainer stop on a NaN, and give it an early-stopping callback. Mark as intended a run whose loss \
          is not meant to fall, as in reinforcement learning or a GAN.",
    settings: "[rules.stalled-training]\nhours = 1\nimprovement = 0.001\nexplosion = 3",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Loss),
    check,
};

struct Stall<'a> {
    run: Vec<Holder<'a>>,
    wasted: Spans,
    /// What a trainer that stops by itself would have been spared.
    spared: Span,
    is_nan: bool,
    has_exploded: bool,
}

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let reporting =
        fleet.workloads.iter().filter(|(_, all)| all.iter().any(|holder| !holder.pod.app_metrics.loss.is_empty()));
    Verdicts::of(reporting.filter_map(|(subject, holders)| judge(subject, holders, fleet.settings)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], settings: &Settings) -> Option<Finding<'a>> {
    let stalls: Vec<Stall> =
        runs(holders.to_vec(), |holder| holder.pod).into_iter().filter_map(|run| stall(run, settings)).collect();
    let longest = stalls.iter().filter_map(|stall| stall.wasted.longest()).max_by_key(|span| span.length())?;
    let time: Millis = stalls.iter().map(|stall| stall.wasted.length()).sum();
    let diverged = stalls.iter().filter(|stall| stall.is_nan || stall.has_exploded).count();
    let ways = [
        (stalls.iter().any(|stall| stall.is_nan), "was NaN"),
        (stalls.iter().any(|stall| stall.has_exploded && !stall.is_nan), "had exploded"),
        (diverged < stalls.len(), "did not improve"),
    ];
    let what = ways.iter().filter(|(applies, _)| *applies).map(|(_, way)| *way).collect::<Vec<_>>().join(" or ");
    let within = if stalls.len() > 1 { format!(" in {}", counted(stalls.len(), "run")) } else { String::new() };
    let summary = format!("Its loss {what} for {}{within}, while its GPUs stayed held.", duration(time));
    let mut evidence = vec![
        ("stalled_hours", Evidence::hours(time)),
        ("runs", Evidence::Number(stalls.len() as f64)),
        ("diverged_runs", Evidence::Number(diverged as f64)),
    ];
    evidence.extend(Evidence::longest(longest));
    let paid = |stall: &Stall| stall.run.iter().map(|holder| holder.shares_during(&stall.wasted)).sum::<Amount>();
    let cuts = stalls.iter().flat_map(|stall| stall.run.iter().map(|holder| (holder.pod, stall.spared)));
    Some(Finding {
        evidence,
        pods: stalls.iter().flat_map(|stall| stall.run.iter().copied()).collect(),
        remedy: Some(Remedy::Cut(cuts.filter(|(pod, spared)| spared.overlaps(pod.bound)).collect())),
        ..Finding::new(RULE.name, subject, summary, stalls.iter().map(paid).sum())
    })
}

fn stall<'a>(run: Vec<Holder<'a>>, settings: &Settings) -> Option<Stall<'a>> {
    let thresholds = &settings.rules.stalled_training;
    // The pods of one job may be trials of their own, so it has a loss while any of them has.
    let app_metrics = || run.iter().map(|holder| &*holder.pod.app_metrics);
    let loss = Track::merged_numbers(app_metrics().map(|app_metrics| &app_metrics.loss), Merge::Mean);
    let (seen, run_end) = (loss.seen().hull()?, run.iter().map(|holder| holder.pod.bound.end).max()?);
    let nan = loss.when(|value| !value.is_finite()).lasting(SURELY_DIVERGED);
    let final_nan = nan.iter().next_back().filter(|span| span.end == seen.end);
    let numbers: Vec<_> = loss.numbers(seen).collect();
    let flat = plateau(&numbers, thresholds.hours.0, thresholds.improvement.0);
    let explosion = |app_metrics| {
        leap(app_metrics, thresholds.explosion.0)
            .filter(|(failure, _)| *failure == Failure::Exploded)
            .map(|(_, span)| span)
    };
    let to_the_end = app_metrics()
        .filter(|app_metrics| app_metrics.loss.seen().overlaps(Span::new(seen.end - Millis::STEP, seen.end)));
    let exploded = to_the_end.map(explosion).reduce(|a, b| Some(a?.intersect(b?))).flatten();
    let diverged = exploded.or(final_nan).map(|span| span.start + SURELY_DIVERGED);
    let stop = flat.map(|span| span.start + thresholds.hours.0).into_iter().chain(diverged).min();
    // What a run does after its last loss is not known to be waste.
    let end = if run_end - seen.end <= Millis::STEP { run_end } else { seen.end };
    let wasted: Spans = nan.iter().chain(flat).chain(exploded).collect::<Spans>().intersect(&loss.seen());
    let spared = stop.map(|stop| Span::new(stop, end)).unwrap_or_default();
    (!wasted.is_empty()).then_some(Stall {
        run,
        wasted,
        spared,
        is_nan: !nan.is_empty(),
        has_exploded: exploded.is_some(),
    })
}

use ledger::{Amount, Optional, runs};
use model::{Merge, Millis, Span, Spans, Time, Track, counted};
use settings::{RuleName, Settings};

use crate::fleet::{Fleet, Holder};
use crate::loss::{Patience, SURELY_DIVERGED, divergence, plateau};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::StalledTraining,
    category: Category::Compute,
    title: "A run goes on after it has stopped learning",
    subject: "workload",
    action: "stop-early",
    fires_when: "A run's loss is NaN or infinite for 15 minutes. Or it ends at 3 times its level of the hour before, \
                 and has settled or grows there. Or it has been level for 2 hours at 1.45 times its best or more, and \
                 is not coming back. Or it has not improved by 0.1% for the run's last hour or more. A loss \
                 that still falls beneath its noise is improving, and a plateau that it later left is no stall. \
                 A loss that rises from zero, as in reinforcement learning, is judged only if it reaches 1 or is NaN. \
                 The plan stops a plateau only if the workload has the annotation gpuspend.io/patience. \
                 VictoriaMetrics stores no NaN, so that does not show there.",
    why: "A run that diverges in five minutes burns for hours, since its GPUs look as busy as ever.",
    at_stake: "What the run paid since its loss last improved, or while it was no number.",
    fix: "Have the trainer stop on a NaN, and give it an early-stopping callback. Mark as intended a run whose loss \
          is not meant to fall, as in a GAN.",
    settings: "[rules.stalled-training]\nhours = 1\nimprovement = 0.001\nexplosion = 3",
    needs_history: true,
    needs_telemetry: false,
    optional: Some(Optional::Loss),
    check,
};

const PATIENCE: &str = "gpuspend_io_patience";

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
    // With the moment from which that is sure.
    let explosion = |app_metrics| {
        let (failure, span) = divergence(app_metrics, thresholds.explosion.0)?;
        Some((span, span.start + failure.is_sure_after()?))
    };
    let to_the_end = app_metrics()
        .filter(|app_metrics| app_metrics.loss.seen().overlaps(Span::new(seen.end - Millis::STEP, seen.end)));
    let both = |(a, sure_a): (Span, Time), (b, sure_b): (Span, Time)| (a.intersect(b), sure_a.max(sure_b));
    let (exploded, sure) = to_the_end.map(explosion).reduce(|a, b| Some(both(a?, b?))).flatten().unzip();
    // The slow fall before an explosion is no plateau, unless it is one by itself.
    let until = |span: Span| &numbers[..numbers.partition_point(|(step, _)| step.end <= span.start)];
    let flat = plateau(exploded.map_or(&numbers[..], until), thresholds.hours.0, thresholds.improvement.0);
    let given_up = flat.and_then(|flat| out_of_patience(&run, flat)).zip(flat);
    let given_up = given_up.map(|(time, flat)| time.max(flat.start + thresholds.hours.0));
    let stop = [sure, final_nan.map(|span| span.start + SURELY_DIVERGED), given_up].into_iter().flatten().min();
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

/// When a `plateau` has lasted as long as its owner allows. None if no patience is declared, or it is not over.
fn out_of_patience(run: &[Holder], plateau: Span) -> Option<Time> {
    let time = match Patience::parse(run.first()?.pod.annotation(PATIENCE)?)? {
        Patience::Time(length) => plateau.start + length,
        Patience::Steps(count) => {
            let made = |span| run.iter().map(|holder| holder.pod.app_metrics.steps.total(span)).fold(0.0, f64::max);
            let mut so_far = plateau.steps().scan(0.0, |sum, (_, span)| {
                *sum += made(span);
                Some((span.end, *sum))
            });
            so_far.find(|(_, sum)| *sum >= count)?.0
        }
    };
    (time < plateau.end).then_some(time)
}

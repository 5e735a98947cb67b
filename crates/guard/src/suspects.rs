//! The workloads whose waste goes on now, by the audit's rules, and what the history says against acting.

use std::collections::BTreeMap;

use jiff::civil::Date;
use ledger::{Amount, Ledger};
use model::{GpuTime, Holding, Millis, Span, Spans, Time};
use platform::{Hazard, Observed, Operation, is_serving};
use rules::fit::has_any_load;
use rules::loss::{self, Failure};
use rules::{Finding, Holder, Remedy, Subject, duration};
use settings::{RuleName, Settings};

use crate::Hold;

/// Data that ends earlier is no evidence of the present.
const STALE: Millis = Millis::STEP;
/// For this long, every GPU must have been at rest, and a trainer must have made steps.
const LATELY: Millis = Millis(15 * Millis::MINUTE.0);
/// Waste that was seen this lately is still reported.
const REPORTED: Millis = Millis::HOUR;

/// What is wrong with a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its loss.
    Loss(Failure),
    /// All its pods are stuck.
    Stuck,
    /// All its GPUs are idle.
    Idle,
}

impl Fault {
    /// The rule that finds it.
    pub fn rule(self) -> RuleName {
        match self {
            Self::Loss(_) => RuleName::StalledTraining,
            Self::Stuck => RuleName::StuckPod,
            Self::Idle => RuleName::IdleGpu,
        }
    }

    /// A warning of one counts for another of the same name.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Loss(Failure::Plateau) => "plateau",
            Self::Loss(_) => "diverged",
            // A pod that crashes is stuck and idle in turns.
            Self::Stuck | Self::Idle => "at-rest",
        }
    }
}

/// One workload, or under a schedule one of its jobs, that wastes its GPUs.
pub struct Suspect<'a> {
    /// The workload.
    pub subject: Subject,
    /// What is wrong.
    pub fault: Fault,
    /// For how long it was so on end.
    pub span: Span,
    /// Its pods that hold GPUs as the data ends.
    pub pods: Vec<Holder<'a>>,
    /// What the history says against acting.
    pub doubt: Option<Hold>,
}

impl Suspect<'_> {
    /// What was seen, in a sentence.
    pub fn evidence(&self) -> String {
        let what = match self.fault {
            Fault::Loss(Failure::NoNumber) => "Its loss has been NaN or infinite",
            Fault::Loss(Failure::Exploded) => "Its loss has exploded, and has not come back",
            Fault::Loss(Failure::Worse) => "Its loss has stayed well above its best",
            Fault::Loss(Failure::Leapt) => "Its loss has been far above its level",
            Fault::Loss(Failure::Plateau) => "Its loss has not improved",
            Fault::Stuck => "Its pods have held GPUs without running",
            Fault::Idle => "All its GPUs have been idle",
        };
        format!("{what} for {}.", duration(self.span.length()))
    }

    /// What it holds, for an hour.
    pub fn hourly(&self) -> Amount {
        let of = |holder: &Holder| {
            holder
                .node_ledger
                .amount(GpuTime::of(last_holdings(holder).map(|holding| holding.share).sum(), Millis::HOUR))
        };
        self.pods.iter().map(of).sum()
    }

    /// What the history shows against stopping it. Requests that it answers are a doubt already.
    pub(crate) fn hazard(&self) -> Option<&'static Hazard> {
        let (first, pods) = (self.pods.first()?, self.pods.iter().map(|holder| holder.pod).collect::<Vec<_>>());
        let has_faint_load =
            self.fault == Fault::Idle && self.pods.iter().any(|holder| has_any_load(holder, &self.span.into()));
        let seen = Observed::running(&first.node_ledger.node.cluster, &first.pod.workload, &pods);
        Hazard::in_history(Operation::Stop, &Observed { has_faint_load, ..seen })
    }

    /// The steps that it made meanwhile, if it counts them.
    pub(crate) fn steps(&self) -> Option<f64> {
        let counted = self.pods.iter().map(|holder| &holder.pod.app_metrics.steps).filter(|track| !track.is_empty());
        counted.map(|track| track.total(self.span)).reduce(f64::min)
    }
}

/// Each suspect as of `now`, with its gravest fault. `day` is when `[[intended]]` is judged.
pub fn suspects<'a>(ledger: &'a Ledger<'a>, now: Time, day: Date) -> Vec<Suspect<'a>> {
    let stretches = |rule| -> BTreeMap<Subject, Span> {
        let last = |finding: Finding| match finding.remedy? {
            Remedy::Release(spans) => Some((finding.subject, spans.iter().next_back()?)),
            _ => None,
        };
        rules::findings_of(rule, ledger).into_iter().filter_map(last).collect()
    };
    let (stuck, idle) = (stretches(RuleName::StuckPod), stretches(RuleName::IdleGpu));
    let of_job = |(subject, pods): (Subject, Vec<Holder<'a>>)| {
        let of_rest = |fault, all: &BTreeMap<Subject, Span>, least: Millis| {
            // The stretch is the whole workload's, and may have begun with other pods.
            let (whole, first) = (*all.get(&subject)?, pods.iter().map(|holder| holder.pod.bound.start).min()?);
            at_rest(
                fault,
                Some(Span::new(whole.start.max(first), whole.end)).filter(|span| span.length() >= least)?,
                &pods,
                now,
            )
        };
        let rules = &ledger.settings.rules;
        let faults = [
            by_loss(&pods, ledger.settings, now),
            of_rest(Fault::Stuck, &stuck, rules.stuck_pod.hours.0),
            of_rest(Fault::Idle, &idle, rules.idle_gpu.hours.0),
        ];
        let Symptom { fault, span, doubt } = faults
            .into_iter()
            .flatten()
            .filter(|sign| sign.span.end + REPORTED >= now)
            .min_by_key(|sign| (sign.doubt.is_some(), sign.fault == Fault::Loss(Failure::Plateau)))?;
        let excuse = pods.iter().find_map(|holder| rules::excuse(fault.rule(), holder, &ledger.settings.intended, day));
        Some(Suspect { subject, fault, span, pods, doubt: excuse.map(Hold::Intended).or(doubt) })
    };
    running(ledger).into_iter().filter_map(of_job).collect()
}

/// The pods that hold GPUs as the data ends, job by job.
pub(crate) fn running<'a>(ledger: &'a Ledger<'a>) -> Vec<(Subject, Vec<Holder<'a>>)> {
    let mut jobs: BTreeMap<_, Vec<Holder>> = BTreeMap::new();
    for holder in ledger.node_ledgers.iter().flat_map(Holder::all_on) {
        let end = ledger.history.window_of(&holder.node_ledger.node.cluster).end;
        if held_until(&holder).is_some_and(|time| time + STALE >= end) {
            jobs.entry((holder.workload(), holder.pod.job())).or_default().push(holder);
        }
    }
    jobs.into_iter().map(|((subject, _), pods)| (subject, pods)).collect()
}

fn held_until(holder: &Holder) -> Option<Time> {
    holder.pod.holdings.iter().map(|holding| holding.span.end).max()
}

pub(crate) fn last_holdings<'a>(holder: &Holder<'a>) -> impl Iterator<Item = &'a Holding> + use<'a> {
    // The exporters are scraped at other moments, so the very end is ragged.
    let moment = held_until(holder).map(|time| time - STALE);
    holder.pod.holdings.iter().filter(move |holding| moment.is_some_and(|moment| holding.span.contains(moment)))
}

struct Symptom {
    fault: Fault,
    span: Span,
    doubt: Option<Hold>,
}

/// The pods of one job may be trials of their own, so each that has a loss must have failed.
fn by_loss(pods: &[Holder], settings: &Settings, now: Time) -> Option<Symptom> {
    let reporting =
        || pods.iter().map(|holder| &*holder.pod.app_metrics).filter(|app_metrics| !app_metrics.loss.is_empty());
    let each: Vec<(Failure, Span)> =
        reporting().map(|app_metrics| loss::failure(app_metrics, settings)).collect::<Option<_>>()?;
    let (failure, span) = each.into_iter().reduce(|a, b| (a.0.max(b.0), a.1.intersect(b.1)))?;
    // A gauge keeps its last value while the trainer evaluates.
    let lately = Span::new(now - LATELY, now).intersect(span);
    let stands_still =
        |app_metrics: &model::AppMetrics| !app_metrics.steps.is_empty() && app_metrics.steps.total(lately) == 0.0;
    let is_stale = span.end + STALE < now || reporting().any(stands_still);
    (span.length() >= Millis::STEP).then_some(Symptom {
        fault: Fault::Loss(failure),
        span,
        doubt: is_stale.then_some(Hold::StaleLoss),
    })
}

fn at_rest(fault: Fault, span: Span, pods: &[Holder], now: Time) -> Option<Symptom> {
    let serves = |holder: &Holder| is_serving(holder.pod, &Span::new(span.start, now).into());
    let trains = |holder: &Holder| holder.pod.app_metrics.steps.total(Span::new(now - LATELY, now)) > 0.0;
    let unrest = |holder: &Holder| Spans::from(Span::new(now - LATELY, now)).minus(&holder.activity.idle);
    let doubt = if pods.iter().any(|holder| serves(holder) || trains(holder) || has_worked(holder, &unrest(holder))) {
        Some(Hold::Busy)
    } else {
        pods.iter().any(|holder| unrest(holder).length() > STALE).then_some(Hold::StaleTelemetry)
    };
    // A pod that has just got its image is idle too, while it starts.
    let slack = if fault == Fault::Stuck { Millis::MINUTE } else { STALE };
    let goes_on = span.end + STALE >= now && pods.iter().filter_map(held_until).all(|end| span.end + slack >= end);
    (goes_on || doubt.is_some()).then_some(Symptom { fault, span, doubt })
}

/// Whether any device that it may be on was active in `time`.
fn has_worked(holder: &Holder, time: &Spans) -> bool {
    let Holder { node_ledger, pod, .. } = holder;
    let lately = time.hull().unwrap_or_default().widened(STALE);
    let places: Vec<Option<usize>> =
        pod.holdings.iter().filter(|holding| holding.span.overlaps(lately)).map(|holding| holding.device).collect();
    node_ledger.node.devices.iter().enumerate().any(|(index, device)| {
        let spans = if places.contains(&Some(index)) {
            time.clone()
        } else if places.contains(&None) {
            time.minus(&node_ledger.placed[index])
        } else {
            Spans::default()
        };
        spans.iter().flat_map(|span| device.usage.cells(span)).any(|(_, _, reading)| !reading.is_idle())
    })
}

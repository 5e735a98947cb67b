use ledger::{Amount, attempts};
use model::{counted, listed};
use settings::RuleName;

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::FailedRuns,
    category: Category::Compute,
    title: "Runs fail after hours of GPU time",
    subject: "workload",
    action: "advice",
    fires_when: "A workload's pods in the failed bucket burned a GPU-hour or more. Eviction, preemption and the loss \
                 of a node are not a pod's failure.",
    why: "What a run did since its last checkpoint is paid for twice.",
    at_stake: "What the failed pods paid. Metrics don't show how much of their work a checkpoint kept.",
    fix: "Try the job for a few steps on one GPU first, checkpoint often, and lower `backoffLimit` so that a fault \
          which repeats is not paid for six times.",
    settings: "[rules.failed-runs]\ngpu_hours = 1",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of_workloads(fleet, |subject, holders| {
        judge(subject, holders, fleet.settings.rules.failed_runs.gpu_hours.0)
    })
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], least: f64) -> Result<Option<Finding<'a>>, Lack> {
    if holders.iter().all(|holder| holder.pod.is_batch && holder.pod.unknown.phase) {
        return Err(Lack::PHASES);
    }
    let pods: Vec<Holder> = holders.iter().filter(|holder| holder.pod.failed_run()).copied().collect();
    let at_stake: Amount = pods.iter().map(Holder::paid).sum();
    if at_stake.time.hours() < least {
        return Ok(None);
    }
    let share = at_stake.time.over(holders.iter().map(|holder| holder.paid().time).sum()).unwrap_or(1.0);
    let failures = attempts(pods.clone(), |holder| holder.pod).len();
    let reasons = listed(pods.iter().flat_map(|holder| &holder.pod.app_metrics.crashes).map(|(reason, _)| reason));
    let summary = format!(
        "It failed {}, after {:.1} GPU-hours in all: {} of its time.{}",
        if failures == 1 { "once".to_owned() } else { counted(failures, "time") },
        at_stake.time.hours(),
        percent(share),
        if reasons.is_empty() { String::new() } else { format!(" Its containers ended with {reasons}.") }
    );
    let evidence = vec![
        ("failures", Evidence::Number(failures as f64)),
        ("failed_pods", Evidence::Number(pods.len() as f64)),
        ("failed_share", Evidence::Number(share)),
    ];
    Ok(Some(Finding { evidence, pods, ..Finding::new(RULE.name, subject, summary, at_stake) }))
}

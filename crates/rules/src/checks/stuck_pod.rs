use model::{Millis, Name, Span, Spans, counted, listed};
use settings::RuleName;

use crate::fit::each_reading;
use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Lack, Remedy, Rule, Subject, Verdicts, duration};

pub(super) const RULE: Rule = Rule {
    name: RuleName::StuckPod,
    category: Category::Operations,
    title: "A pod holds GPUs and can't start",
    subject: "workload",
    action: "release",
    fires_when: "For 30 minutes a pod held GPUs while it pulled an image, could not be set up, or crashed again and \
                 again with pauses of 15 minutes at most. A pod whose GPUs were 20% utilized or more meanwhile is \
                 spared: what is stuck there is a sidecar.",
    why: "A pod has its GPUs from the moment that it is scheduled, and Kubernetes tries again for ever.",
    at_stake: "What its stuck pods paid meanwhile.",
    fix: "`kubectl describe pod` and `kubectl logs --previous` show the cause. Stop the workload until it is mended. \
          For jobs, `activeDeadlineSeconds` puts an end to it.",
    settings: "[rules.stuck-pod]\nhours = 0.5",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

/// The kubelet's longest back-off, and the time in which a server loads its model and fails.
const LONGEST_TRY: Millis = Millis(15 * Millis::MINUTE.0);
const WORKING: f64 = 0.2;
/// An init container is at work.
const INITIALIZING: &str = "PodInitializing";

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of_workloads(fleet, |subject, holders| judge(subject, holders, fleet.settings.rules.stuck_pod.hours.0))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], least: Millis) -> Result<Option<Finding<'a>>, Lack> {
    let all: Vec<(Holder, Spans)> = holders.iter().map(|holder| (*holder, stuck(holder, least))).collect();
    let found: Vec<_> = all.iter().filter(|(_, spans)| !spans.is_empty()).collect();
    let any: Spans = found.iter().flat_map(|(_, spans)| spans.iter()).collect();
    let Some(longest) = any.longest() else {
        return if holders.iter().all(|holder| holder.pod.unknown.phase) { Err(Lack::PHASES) } else { Ok(None) };
    };
    let reasons: Vec<&Name> = found
        .iter()
        .flat_map(|(holder, spans)| reasons(holder).filter(|(_, during)| !during.intersect(spans).is_empty()))
        .map(|(reason, _)| reason)
        .collect();
    let reasons = if reasons.is_empty() { "restarts".to_owned() } else { listed(reasons) };
    let restarts: usize = found.iter().map(|(holder, _)| holder.pod.app_metrics.restarts.len()).sum();
    let summary =
        format!("{} held GPUs for {} without running: {reasons}.", counted(found.len(), "pod"), duration(any.length()));
    let mut evidence = vec![("reasons", Evidence::text(reasons)), ("restarts", Evidence::Number(restarts as f64))];
    evidence.extend(Evidence::longest(longest));
    let running: Spans = all.iter().flat_map(|(holder, spans)| holder.held().minus(spans)).collect();
    Ok(Some(Finding {
        evidence,
        pods: found.iter().map(|(holder, _)| *holder).collect(),
        remedy: Some(Remedy::Release(any.minus(&running))),
        ..Finding::new(
            RULE.name,
            subject,
            summary,
            found.iter().map(|(holder, spans)| holder.shares_during(spans)).sum(),
        )
    }))
}

fn reasons<'a>(holder: &Holder<'a>) -> impl Iterator<Item = &'a (Name, Spans)> + use<'a> {
    holder.pod.app_metrics.waits.iter().filter(|(reason, _)| !reason.eq_ignore_ascii_case(INITIALIZING))
}

fn stuck(holder: &Holder, least: Millis) -> Spans {
    let restarts = holder.pod.app_metrics.restarts.iter().map(|time| Span::starting(*time, Millis::SECOND));
    let signs: Spans = reasons(holder).flat_map(|(_, spans)| spans.iter()).chain(restarts).collect();
    let is_working = |span: &Span| {
        let (mut utilized, mut measured) = (0.0, 0.0);
        each_reading(holder, |_, part, reading| {
            let hours = part.intersect(*span).length().hours();
            (utilized, measured) = (utilized + reading.utilization() * hours, measured + hours);
        });
        let serving: Spans =
            holder.pod.app_metrics.served.iter().flat_map(|served| served.requests.when(|rate| rate > 0.0)).collect();
        (utilized > 0.0 && utilized >= measured * WORKING) || serving.length_within(*span) * 2 > span.length()
    };
    let stretches = signs.joined_across(|gap| gap.length() <= LONGEST_TRY).intersect(&holder.held()).lasting(least);
    stretches.iter().filter(|span| !is_working(span)).collect()
}

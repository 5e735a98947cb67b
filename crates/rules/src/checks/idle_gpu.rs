use model::{Spans, counted};
use settings::RuleName;

use crate::finding::duration;
use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::IdleGpu,
    category: Category::Compute,
    title: "A workload holds GPUs and does nothing with them",
    subject: "workload",
    action: "release",
    fires_when: "All of a workload's GPUs were idle for 4 hours or more on end. A 5-minute step is idle when every \
                 activity signal peaks below 5%. Time without telemetry is not idle, and ends a stretch.",
    why: "A GPU that is held can't be given to anyone else, and keeps its node from being removed. The usual cause is \
          a notebook left overnight, or a server that nobody calls any more.",
    at_stake: "What the workload paid during those stretches.",
    fix: "Stop the workload or scale it to zero while it is not needed, and let notebooks be culled when idle. What is \
          only in its memory is lost. The bill falls once a whole node can go.",
    settings: "[rules.idle-gpu]\nhours = 4",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.workloads.iter().filter_map(|(subject, holders)| judge(subject, holders, fleet)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], fleet: &Fleet) -> Option<Finding<'a>> {
    let some_idle: Spans = holders.iter().flat_map(|holder| holder.activity.idle.iter()).collect();
    let not_idle = |holder: &Holder| holder.held().minus(&holder.activity.idle);
    let idle =
        some_idle.minus(&holders.iter().flat_map(not_idle).collect()).lasting(fleet.settings.rules.idle_gpu.hours.0);
    let longest = idle.longest()?;

    let pods: Vec<Holder> = holders.iter().filter(|holder| idle.overlaps(holder.pod.bound)).copied().collect();
    let at_stake = pods.iter().map(|holder| holder.shares_during(&idle)).sum();
    let stretches = idle.iter().count();
    let mut summary = match stretches {
        1 => format!("All its GPUs were idle for {} on end.", duration(longest.length())),
        _ => format!(
            "All its GPUs were idle for {} in all: {}, the longest {}.",
            duration(idle.length()),
            counted(stretches, "time"),
            duration(longest.length())
        ),
    };
    if pods.iter().any(|holder| platform::is_serving(holder.pod, &idle)) {
        summary += " It answered requests meanwhile, so give it a smaller or a shared GPU, and do not stop it.";
    }
    let mut evidence =
        vec![("idle_hours", Evidence::hours(idle.length())), ("stretches", Evidence::Number(stretches as f64))];
    evidence.extend(Evidence::longest(longest));
    Some(Finding {
        evidence,
        pods,
        during: idle.clone(),
        remedy: Some(Remedy::Release(idle)),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    })
}

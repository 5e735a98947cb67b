use ledger::Optional;
use model::{HandEdit, listed};
use settings::RuleName;

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::ManualOperations,
    category: Category::Operations,
    title: "A workload is scaled or edited by hand",
    subject: "workload",
    action: "advice",
    fires_when: "Part of a workload's spec is owned by the field manager of `kubectl scale`, `edit`, `patch`, `set` or \
                 `rollout`, or of a console such as k9s. `kubectl apply` does not count, since pipelines run it. An \
                 object shows only the last edit of each tool, and only until something else writes that field.",
    why: "What is scaled up by hand is seldom scaled down, and the next sync undoes a fix that is not in Git.",
    at_stake: "What the workload paid for and did not use.",
    fix: "Put the change in Git, and leave the replicas to an autoscaler. If a script of yours runs these commands, mark \
          the finding as intended.",
    settings: "",
    needs_history: false,
    needs_telemetry: false,
    optional: Some(Optional::Managers),
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.workloads.iter().filter_map(|(subject, holders)| judge(subject, holders)))
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>]) -> Option<Finding<'a>> {
    let controls = holders[0].node_ledger.node.cluster.controls.as_ref()?;
    let edits = controls.hand_edits.get(&holders[0].pod.workload).filter(|edits| !edits.is_empty())?;
    let what = match edits.iter().filter(|edit| edit.is_scaling).count() {
        0 => "edited",
        all if all == edits.len() => "scaled",
        _ => "scaled and edited",
    };
    let last = edits.iter().filter_map(|edit| edit.time).max().map(|time| format!(", last at {time}"));
    let summary = format!(
        "It was {what} by hand, with {}{}.",
        listed(edits.iter().map(|edit| &edit.tool)),
        last.unwrap_or_default()
    );
    let row = |edit: &HandEdit| {
        let known = [("manager", Evidence::text(&edit.tool)), ("only_replicas", Evidence::Flag(edit.is_scaling))];
        known.into_iter().chain(edit.time.map(|time| ("time", Evidence::text(time)))).collect()
    };
    Some(Finding {
        evidence: vec![("edits", Evidence::List(edits.iter().map(row).collect()))],
        pods: holders.to_vec(),
        ..Finding::new(RULE.name, subject, summary, holders.iter().map(Holder::unused).sum())
    })
}

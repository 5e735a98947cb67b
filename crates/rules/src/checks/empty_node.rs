use ledger::{Amount, NodeLedger};
use model::{Millis, Spans};
use settings::RuleName;

use crate::finding::duration;
use crate::fleet::Fleet;
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::EmptyNode,
    category: Category::Compute,
    title: "A GPU node runs with no GPU work on it",
    subject: "node",
    action: "scale-to-zero",
    fires_when: "No GPU of a node was held or busy for an hour or more on end. Time in which its pods could not be \
                 seen does not count.",
    why: "A node costs the same empty as full. An autoscaler removes it within minutes, unless its pool has a minimum \
          size, or pods that need no GPU keep it alive.",
    at_stake: "The node's price during those stretches.",
    fix: "Let the pool shrink to zero, and move off whatever keeps the node. The next pod then waits for a node to \
          start, and a scarce GPU may not be there to be had.",
    settings: "[rules.empty-node]\nhours = 1",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut verdicts = Verdicts::default();
    for (subject, node_ledgers) in &fleet.nodes {
        verdicts.add(subject, judge(subject, node_ledgers, fleet.settings.rules.empty_node.hours.0));
    }
    verdicts
}

fn judge<'a>(
    subject: &Subject,
    node_ledgers: &[&'a NodeLedger<'a>],
    least: Millis,
) -> Result<Option<Finding<'a>>, Lack> {
    let (mut empty, mut measured, mut at_stake) = (Spans::default(), Millis::ZERO, Amount::default());
    let mut is_known = false;
    for node_ledger in node_ledgers {
        let (node, known) = (node_ledger.node, node_ledger.node.holders_known());
        let spans = known.minus(&node.held()).minus(&node_ledger.busy_unheld).lasting(least);
        is_known |= !known.is_empty() || node.life.length() < least;
        measured = measured + spans.intersect(&node.measured()).length();
        at_stake += node_ledger.amount(spans.iter().map(|span| node.gpu_time(span)).sum());
        empty = empty.union(&spans);
    }
    let Some(longest) = empty.longest() else { return if is_known { Ok(None) } else { Err(Lack::REQUESTS) } };

    let life: Millis = node_ledgers.iter().map(|node_ledger| node_ledger.node.life.length()).sum();
    let is_measured = measured * 2 > empty.length();
    let how_long = match (duration(empty.length()), duration(life), duration(longest.length())) {
        (empty, life, _) if empty == life => format!("in all its {life}"),
        (empty, life, longest) if longest == empty => format!("for {empty} of its {life}"),
        (empty, life, longest) => format!("for {empty} of its {life}, {longest} of them on end"),
    };
    let mut summary = format!("No GPU was held{} {how_long}.", if is_measured { " or busy" } else { "" });
    if !is_measured {
        summary += " It has no telemetry to show work outside Kubernetes.";
    }
    let mut evidence = vec![
        ("empty_hours", Evidence::hours(empty.length())),
        ("node_hours", Evidence::hours(life)),
        ("has_telemetry", Evidence::Flag(is_measured)),
    ];
    evidence.extend(Evidence::longest(longest));
    let node = node_ledgers[0].node;
    let mut pools = node.cluster.controls.iter().flat_map(|controls| &controls.node_pools);
    if let Some(pool) = pools.find(|pool| node.machine.pool.as_ref() == Some(&pool.name)) {
        let (policy, after) = (&pool.consolidation_policy, &pool.consolidate_after);
        summary += &format!(" Its NodePool has consolidationPolicy {policy} and consolidateAfter {after}.");
        evidence
            .extend([("consolidation_policy", Evidence::text(policy)), ("consolidate_after", Evidence::text(after))]);
    }
    Ok(Some(Finding {
        evidence,
        during: empty,
        nodes: node_ledgers.to_vec(),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    }))
}

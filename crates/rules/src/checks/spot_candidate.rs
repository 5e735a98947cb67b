use std::collections::BTreeMap;

use ledger::Amount;
use model::{CapacityType, Millis};
use settings::RuleName;

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts, duration, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::SpotCandidate,
    category: Category::Compute,
    title: "A batch job runs on demand where spot exists",
    subject: "workload",
    action: "spot",
    fires_when: "A batch job ran for an hour or more on on-demand nodes that are not committed, and the catalog or a \
                 [[price]] has a lower spot price for that machine.",
    why: "A job that saves checkpoints loses only minutes when its node is taken back, and spot costs much less.",
    at_stake: "The difference in price, before any work that interruptions would lose.",
    fix: "Make sure that the job resumes from its checkpoints, and declare how often it writes them: with the annotation \
          gpuspend.io/checkpoint-minutes, or checkpoint_minutes under [training]. Keep on-demand nodes as the fallback.",
    settings: "",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let (pricer, mut discounts) = (fleet.pricer, BTreeMap::new());
    let mut discount = |Holder { node_ledger, pod, .. }: &Holder<'a>| {
        let (node, price) =
            (node_ledger.node, node_ledger.price.as_ref().filter(|price| pod.is_batch && !price.committed)?);
        *discounts.entry((&node.cluster.name, &node.name, node.life)).or_insert_with(|| {
            let is_on_demand = node.machine.capacity_type() == CapacityType::OnDemand;
            let spot = pricer.spot_price(&node.cluster.name, &node.machine).filter(|_| is_on_demand)?;
            // A bill's rate may lie below the list's for spot.
            Some(1.0 - spot.node_hour.per_hour() / price.node_hour.per_hour()).filter(|off| *off > 0.0)
        })
    };
    let findings = fleet.workloads.iter().filter_map(|(subject, holders)| {
        judge(subject, holders.iter().filter_map(|holder| Some((*holder, discount(holder)?))).collect())
    });
    Verdicts::of(findings)
}

fn judge<'a>(subject: &Subject, discounted: Vec<(Holder<'a>, f64)>) -> Option<Finding<'a>> {
    let ran: Millis = discounted.iter().map(|(holder, _)| holder.pod.bound.length()).sum();
    let paid: Amount = discounted.iter().map(|(holder, _)| holder.paid()).sum();
    let cost = discounted.iter().map(|(holder, off)| holder.paid().cost.scaled(*off)).sum();
    let at_stake = Amount { cost, ..paid };
    let off = at_stake.cost.over(paid.cost).filter(|_| ran >= Millis::HOUR)?;
    let summary = format!("Its pods ran for {} on demand. Spot costs {} less.", duration(ran), percent(off));
    Some(Finding {
        evidence: vec![("pod_hours", Evidence::hours(ran)), ("spot_discount", Evidence::Number(off))],
        pods: discounted.into_iter().map(|(holder, _)| holder).collect(),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    })
}

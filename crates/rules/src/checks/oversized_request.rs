use model::{GpuTime, Millis, counted};
use settings::RuleName;

use crate::fleet::{Fleet, Tenant, cards_of};
use crate::{Category, Evidence, Finding, Remedy, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::OversizedRequest,
    category: Category::Compute,
    title: "A workload requests GPUs that it never uses",
    subject: "workload",
    action: "shrink",
    fires_when: "Over an hour or more, each of a workload's pods worked on fewer whole cards than it held. A card \
                 counts as unused only if it was measured for 90% of the pod's time, and was idle in every step.",
    why: "A request is often copied from a larger job, or the code was never told to use more than one device.",
    at_stake: "What the cards cost that its busiest pod did not need.",
    fix: "Lower the request, or make the code use all its cards. Some frameworks keep data in the memory of a card on \
          which they never compute, so check that what is left has room.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

const LEAST_MEASURED: f64 = 0.9;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.workloads.iter().filter_map(|(subject, tenants)| judge(subject, tenants)))
}

fn judge<'a>(subject: &Subject, tenants: &[Tenant<'a>]) -> Option<Finding<'a>> {
    let held = tenants.iter().map(Tenant::whole_cards).collect::<Option<Vec<u32>>>()?;
    // A request that was lowered within the window has been mended.
    let (_, latest) = tenants.iter().zip(&held).max_by_key(|(tenant, cards)| (tenant.pod.bound.end, **cards))?;
    let ran: Millis = tenants.iter().map(|tenant| tenant.pod.bound.length()).sum();
    if *latest < 2 || ran < Millis::HOUR || !tenants.iter().any(|tenant| tenant.activity.has_worked()) {
        return None;
    }
    let needed = tenants.iter().zip(&held).map(|(tenant, cards)| needed(tenant, *cards)).max()?.max(1);
    if needed >= *latest {
        return None;
    }
    let larger: Vec<_> = tenants.iter().zip(&held).filter(|(_, cards)| **cards > needed).collect();
    let spare = |(tenant, cards): &(&Tenant, &u32)| {
        tenant.account.amount(GpuTime::of(f64::from(**cards - needed), tenant.held().length()))
    };
    let summary = format!("Each pod holds {}, and worked on at most {needed}.", counted(*latest as usize, "GPU"));
    Some(Finding {
        evidence: vec![
            ("gpus_requested", Evidence::Number((*latest).into())),
            ("gpus_used", Evidence::Number(needed.into())),
        ],
        pods: larger.iter().map(|(tenant, _)| **tenant).collect(),
        remedy: Some(Remedy::Shrink(needed)),
        ..Finding::new(RULE.name, subject, summary, larger.iter().map(spare).sum())
    })
}

/// How many of its cards a pod may have worked on.
fn needed(tenant: &Tenant, held: u32) -> u32 {
    let (time, mut seen, mut active) = (tenant.held().length().hours(), 0, 0);
    for (device, spans) in cards_of(tenant).filter(|(_, spans)| !spans.is_empty()) {
        let parts = || spans.iter().flat_map(|span| device.usage.within(span));
        let measured: Millis = parts().map(|(span, _)| span.length()).sum();
        let is_active = parts().flat_map(|(_, cells)| cells).any(|reading| !reading.is_idle());
        active += u32::from(is_active);
        seen += u32::from(is_active || measured.hours() >= time * LEAST_MEASURED);
    }
    // It may also have worked on the cards that were not seen.
    let unseen = if tenant.pod.holdings.iter().all(|holding| holding.device.is_some()) {
        held.saturating_sub(seen)
    } else {
        let taken = tenant
            .account
            .placed
            .iter()
            .filter(|spans| spans.length_within(tenant.pod.bound) == tenant.pod.bound.length());
        tenant.account.node.machine.cards.saturating_sub(seen + taken.count() as u32)
    };
    (active + unseen).min(held)
}

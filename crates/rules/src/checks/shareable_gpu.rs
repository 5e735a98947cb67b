use ledger::Amount;
use model::Millis;
use settings::{RuleName, Settings};

use crate::fit::{high_load, is_unsized_server, may_share, needed_memory};
use crate::fleet::{Fleet, Tenant};
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::ShareableGpu,
    category: Category::Compute,
    title: "A workload has a whole card, and needs a part of one",
    subject: "workload",
    action: "time-slice",
    fires_when: "Its pods are no batch job's, hold one whole card each, and two or more like them fit on that card: \
                 the memory that they need plus 10% does, and their load is at most 80% in 99% of steps.",
    why: "Kubernetes hands out whole cards unless it is told otherwise, however small the model.",
    at_stake: "What it paid beyond its part of a shared card.",
    fix: "Share cards by time-slicing, or by MIG where the card has it. Time-sliced pods are not isolated: one can take \
          the memory of all. Latency rises with the number of sharers.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

const MOST_TO_A_CARD: f64 = 8.0;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let (mut verdicts, fit) = (Verdicts::default(), &fleet.settings.fit);
    for (subject, tenants) in fleet.workloads.iter().filter(|(_, tenants)| may_share(tenants, 1, fit)) {
        verdicts.add(subject, judge(subject, tenants, fleet.settings));
    }
    verdicts
}

fn judge<'a>(subject: &Subject, tenants: &[Tenant<'a>], settings: &Settings) -> Result<Option<Finding<'a>>, Lack> {
    let fit = &settings.fit;
    if tenants.iter().map(|tenant| tenant.pod.bound.length()).sum::<Millis>() < Millis::HOUR {
        return Ok(None);
    }
    let sizes = tenants.iter().map(|tenant| tenant.account.node.machine.gpu.memory);
    let (peak, card) = needed_memory(tenants, settings).zip(sizes.min().flatten()).ok_or(Lack::MEMORY)?;
    let load = high_load(tenants, fit);
    let by_memory = card.gib() / (peak.gib() * (1.0 + fit.memory_headroom.0));
    let to_a_card = (by_memory.min(fit.load_at_most.0 / load).min(MOST_TO_A_CARD) + 1e-9).floor();
    if by_memory < 2.0 && is_unsized_server(tenants, settings) {
        return Err(Lack::MODEL_SIZE);
    }
    let summary = format!(
        "It stays within {} utilization and {:.1} GiB of GPU memory, so {to_a_card} such pods fit on a card.",
        percent(load),
        peak.gib()
    );
    let evidence = vec![
        ("high_utilization", Evidence::Number(load)),
        ("peak_memory_gib", Evidence::Number(peak.gib())),
        ("pods_per_card", Evidence::Number(to_a_card)),
    ];
    Ok((to_a_card >= 2.0).then(|| {
        let at_stake = tenants.iter().map(Tenant::paid).sum::<Amount>().scaled(1.0 - 1.0 / to_a_card);
        Finding { evidence, pods: tenants.to_vec(), ..Finding::new(RULE.name, subject, summary, at_stake) }
    }))
}

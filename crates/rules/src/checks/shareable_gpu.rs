use ledger::Amount;
use model::Millis;
use settings::{RuleName, Settings};

use crate::fit::{high_load, is_unsized_server, may_share, needed_memory};
use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts, percent};

pub(super) const RULE: Rule = Rule {
    name: RuleName::ShareableGpu,
    category: Category::Compute,
    title: "A workload has a whole GPU, and needs a part of one",
    subject: "workload",
    action: "time-slice",
    fires_when: "Its pods are no batch job's, hold one whole GPU each, and two or more like them fit on that GPU: \
                 the memory that they need plus 10% does, and their load is at most 80% in 99% of steps.",
    why: "Kubernetes hands out whole GPUs unless it is told otherwise, however small the model.",
    at_stake: "What it paid beyond its part of a shared GPU.",
    fix: "Share GPUs by time-slicing, or by MIG where the GPU has it. Time-sliced pods are not isolated: one can take \
          the memory of all. Latency rises with the number of sharers.",
    settings: "",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

const MOST_TO_A_GPU: f64 = 8.0;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let (mut verdicts, fit) = (Verdicts::default(), &fleet.settings.fit);
    for (subject, holders) in fleet.workloads.iter().filter(|(_, holders)| may_share(holders, 1, fit)) {
        verdicts.add(subject, judge(subject, holders, fleet.settings));
    }
    verdicts
}

fn judge<'a>(subject: &Subject, holders: &[Holder<'a>], settings: &Settings) -> Result<Option<Finding<'a>>, Lack> {
    let fit = &settings.fit;
    if holders.iter().map(|holder| holder.pod.bound.length()).sum::<Millis>() < Millis::HOUR {
        return Ok(None);
    }
    let sizes = holders.iter().map(|holder| holder.node_ledger.node.machine.gpu.memory);
    let (peak, gpu) = needed_memory(holders, settings).zip(sizes.min().flatten()).ok_or(Lack::MEMORY)?;
    let load = high_load(holders, fit);
    let by_memory = gpu.gib() / (peak.gib() * (1.0 + fit.memory_headroom.0));
    let to_a_gpu = (by_memory.min(fit.load_at_most.0 / load).min(MOST_TO_A_GPU) + 1e-9).floor();
    if by_memory < 2.0 && is_unsized_server(holders, settings) {
        return Err(Lack::MODEL_SIZE);
    }
    let summary = format!(
        "It stays within {} utilization and {:.1} GiB of GPU memory, so {to_a_gpu} such pods fit on a GPU.",
        percent(load),
        peak.gib()
    );
    let evidence = vec![
        ("high_utilization", Evidence::Number(load)),
        ("peak_memory_gib", Evidence::Number(peak.gib())),
        ("pods_per_card", Evidence::Number(to_a_gpu)),
    ];
    Ok((to_a_gpu >= 2.0).then(|| {
        let at_stake = holders.iter().map(Holder::paid).sum::<Amount>().scaled(1.0 - 1.0 / to_a_gpu);
        Finding { evidence, pods: holders.to_vec(), ..Finding::new(RULE.name, subject, summary, at_stake) }
    }))
}

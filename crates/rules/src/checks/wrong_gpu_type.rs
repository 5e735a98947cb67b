use std::collections::BTreeMap;

use ledger::{Amount, Offering};
use model::CapacityType;
use settings::{RuleName, Settings};

use crate::finding::percent;
use crate::fit::{Demand, Unknown, is_unsized_server};
use crate::fleet::{Fleet, Holder};
use crate::market::{cost_on, replicas_over_time, underused};
use crate::slowdown::Timing;
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::WrongGpuType,
    category: Category::Compute,
    title: "A workload runs on a larger GPU than it needs",
    subject: "workload",
    action: "change-gpu",
    fires_when: "A workload on whole GPUs has a mean utilization under 30%, and fits a cheaper machine with another \
                 model: an [[offering]], or one of the catalog's in its own cloud and region. It fits when its peak \
                 GPU memory plus 10% does, its pods' requests do, and its projected load is at most 80% in 99% of \
                 steps. The projected load is the largest of its utilization, its tensor activity times the ratio of \
                 FLOPS, and its memory activity times the ratio of bandwidth. The new GPU must keep BF16 and, for \
                 pods with several GPUs, NVLink. A model server needs its weights, its peak KV cache and one request \
                 of full length, whatever it holds.",
    why: "The largest GPU is the easy default, and costs several times as much as one that would do.",
    at_stake: "What the workload paid, less the price of enough of the cheaper machines for the same work. A job runs \
               longer there.",
    fix: "Move it to the cheaper machine. The plan predicts the slowdown, and declines a move that is too slow. \
          Metrics don't show whether a workload computes in FP8 either: check that before leaving an Ada or Hopper GPU.",
    settings: "[rules.wrong-gpu-type]\nutilization_below = 0.3\n\n[fit]\nmemory_headroom = 0.1\nload_at_most = 0.8\nshare_of_steps = 0.99\nslowdown_at_most = 1.5",
    needs_history: true,
    needs_telemetry: true,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let pricer = fleet.pricer;
    let (mut verdicts, mut markets) = (Verdicts::default(), BTreeMap::new());
    for (subject, holders) in &fleet.workloads {
        let Some((pods, utilization)) = underused(holders, fleet.settings) else { continue };
        // What ran on demand at all is not compared with spot prices.
        let machines = pods.iter().map(|holder| &holder.node_ledger.node.machine);
        let Some(machine) = machines.min_by_key(|machine| machine.capacity_type() == CapacityType::Spot) else {
            continue;
        };
        let market = (&subject.cluster, machine.provider, &machine.region, machine.capacity_type());
        let offerings = markets.entry(market).or_insert_with(|| pricer.offerings(&subject.cluster, machine));
        verdicts.add(subject, judge(subject, pods, utilization, offerings, fleet.settings));
    }
    verdicts
}

fn judge<'a>(
    subject: &Subject,
    pods: Vec<Holder<'a>>,
    utilization: f64,
    offerings: &[Offering],
    settings: &Settings,
) -> Result<Option<Finding<'a>>, Lack> {
    let gpu = &pods[0].node_ledger.node.machine.gpu;
    let paid: Amount = pods.iter().map(Holder::paid).sum();
    let others: Vec<&Offering> = offerings.iter().filter(|offering| !offering.gpu.is_priced_like(gpu)).collect();
    if others.is_empty() {
        return Err(Lack {
            what: "other machines to compare with",
            remedy: "Add an [[offering]] to gpuspend.toml for each machine that you could use.",
        });
    }
    if paid.unpriced > Default::default() {
        return Err(Lack { what: "their nodes' prices", remedy: "Add a [[price]] for them to gpuspend.toml." });
    }
    let demand = Demand::of(&pods, settings).map_err(|unknown| match unknown {
        Unknown::Speed => {
            Lack { what: "their GPU model's specification", remedy: "docs/prices.md lists the models that are rated." }
        }
        Unknown::Memory => Lack::MEMORY,
    })?;

    let replicas = replicas_over_time(&pods);
    let timing = Timing::of(&pods, settings);
    let stretch = |offering: &Offering| timing.as_ref().map_or(1.0, |timing| timing.stretch_on(&offering.gpu));
    let cost = |offering| Some(cost_on(offering, &demand, &replicas)?.scaled(stretch(offering)));
    let priced = others.into_iter().filter_map(|offering| Some((cost(offering)?, offering)));
    let mut cheaper: Vec<_> = priced.filter(|(cost, _)| *cost < paid.cost).collect();
    cheaper.sort_by_key(|(cost, _)| *cost);
    let mut fits = BTreeMap::new();
    let fitting = cheaper.into_iter().find_map(|(cost, offering)| {
        let spec = offering.gpu.spec?;
        Some((cost, offering, fits.entry(spec.name).or_insert_with(|| demand.on(spec, &settings.fit)).ok()?))
    });
    let Some((cost, offering, load)) = fitting else {
        return if is_unsized_server(&pods, settings) { Err(Lack::MODEL_SIZE) } else { Ok(None) };
    };

    let summary = format!(
        "It is {} utilized on {}, and needs at most {:.1} GiB of GPU memory. It fits {} ({}), which costs {} less.",
        percent(utilization),
        gpu.name,
        demand.peak_memory.gib(),
        offering.gpu.name,
        offering.instance_type,
        percent(1.0 - cost.over(paid.cost).unwrap_or(1.0)),
    );
    let mut evidence = vec![
        ("utilization", Evidence::Number(utilization)),
        ("peak_memory_gib", Evidence::Number(demand.peak_memory.gib())),
        ("gpu_model", Evidence::text(&gpu.name)),
        ("paid", Evidence::Number(paid.cost.amount())),
        ("fits_gpu_model", Evidence::text(&offering.gpu.name)),
        ("fits_instance_type", Evidence::text(&offering.instance_type)),
        ("fits_node_hour", Evidence::Number(offering.node_hour.per_hour())),
        ("projected_load", Evidence::Number(load)),
        ("would_pay", Evidence::Number(cost.amount())),
    ];
    let speed = timing.and_then(|timing| timing.on(&offering.gpu));
    evidence.extend(speed.map(|speed| ("expected_slowdown", Evidence::Number(speed.slowdown.expected))));
    let at_stake = Amount { cost: paid.cost - cost, ..paid };
    Ok(Some(Finding { evidence, pods, ..Finding::new(RULE.name, subject, summary, at_stake) }))
}

use std::collections::BTreeMap;

use ledger::{Amount, HourlyLoad, Offering, Pricer};
use model::{Grant, Millis, Money, Sweep};
use settings::{RuleName, Settings};

use crate::finding::percent;
use crate::fit::{Demand, Unknown};
use crate::fleet::{Fleet, Tenant};
use crate::{Evidence, Finding, Lack, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::WrongGpuType,
    title: "A workload runs on a larger GPU than it needs",
    subject: "workload",
    action: "change-gpu",
    fires_when: "A workload on whole cards has a mean utilization under 30%, and fits a cheaper machine with another \
                 model: an [[offering]], or one of the catalog's in its own cloud and region. It fits when its peak \
                 GPU memory plus 10% does, its pods' requests do, and its projected load is at most 80% in 99% of \
                 steps. The projected load is the largest of its utilization, its tensor activity times the ratio of \
                 FLOPS, and its memory activity times the ratio of bandwidth. The new card must keep BF16 and, for \
                 pods with several GPUs, NVLink.",
    why: "The largest card is the easy default, and costs several times as much as one that would do.",
    at_stake: "What the workload paid, less the price of enough of the cheaper machines for the same time.",
    fix: "Move one replica to the cheaper machine and compare its latency, which utilization does not show. Metrics \
          don't show whether a workload computes in FP8 either: check that before leaving an Ada or Hopper card.",
    settings: "[rules.wrong-gpu-type]\nutilization_below = 0.3\n\n[fit]\nmemory_headroom = 0.1\nload_at_most = 0.8\nshare_of_steps = 0.99",
    needs_history: true,
    needs_telemetry: true,
    check,
};

/// A shorter run is mostly start-up, which says little of what the work needs.
const SHORTEST_RUN: Millis = Millis::HOUR;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let pricer = Pricer::new(fleet.settings);
    let (mut verdicts, mut markets) = (Verdicts::default(), BTreeMap::new());
    for (subject, tenants) in &fleet.workloads {
        let Some((pods, utilization)) = underused(tenants, fleet.settings) else { continue };
        let machine = &pods[0].account.node.machine;
        let market = (&subject.cluster, machine.provider, &machine.region, machine.capacity_type());
        let offerings = markets.entry(market).or_insert_with(|| pricer.offerings(&subject.cluster, machine));
        verdicts.add(subject, judge(subject, pods, utilization, offerings, fleet.settings));
    }
    verdicts
}

/// The workload's pods on the model that it ran on last, with their utilization, if that is low.
fn underused<'a>(tenants: &[Tenant<'a>], settings: &Settings) -> Option<(Vec<Tenant<'a>>, f64)> {
    let price = |tenant: &Tenant| tenant.account.price.as_ref().map(|price| price.gpu_hour);
    let latest = tenants.iter().max_by_key(|tenant| (tenant.pod.bound.end, price(tenant)))?;
    let is_alike = |tenant: &&Tenant| tenant.account.node.machine.gpu.name == latest.account.node.machine.gpu.name;
    let pods: Vec<Tenant> = tenants.iter().filter(is_alike).copied().collect();
    let mut load = HourlyLoad::default();
    pods.iter().flat_map(|tenant| &tenant.activity.hours).for_each(|hour| load.add(hour));
    let utilization = load.utilized.over(load.measured)?;
    let is_whole = pods
        .iter()
        .flat_map(|tenant| &tenant.pod.holdings)
        .all(|holding| holding.grant == Grant::Card && holding.share == 1.0);
    let ran_long = pods.iter().map(|tenant| tenant.pod.bound.length()).sum::<Millis>() >= SHORTEST_RUN;
    // What never worked says nothing of what its work would need.
    let has_worked = pods.iter().any(|tenant| tenant.activity.has_worked);
    (is_whole && ran_long && has_worked && utilization < settings.rules.wrong_gpu_type.utilization_below.0)
        .then_some((pods, utilization))
}

fn judge<'a>(
    subject: &Subject,
    pods: Vec<Tenant<'a>>,
    utilization: f64,
    offerings: &[Offering],
    settings: &Settings,
) -> Result<Option<Finding<'a>>, Lack> {
    let gpu = &pods[0].account.node.machine.gpu;
    let paid: Amount = pods.iter().map(Tenant::paid).sum();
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
    let demand = Demand::of(&pods).map_err(|unknown| match unknown {
        Unknown::Speed => {
            Lack { what: "their GPU model's specification", remedy: "docs/prices.md lists the models that are rated." }
        }
        Unknown::Memory => Lack {
            what: "their use of GPU memory",
            remedy: "Keep DCGM_FI_DEV_FB_USED in dcgm-exporter's list and in the store.",
        },
    })?;

    let replicas = replicas_over_time(&pods);
    let priced = others.into_iter().filter_map(|offering| Some((cost_on(offering, &demand, &replicas)?, offering)));
    let mut cheaper: Vec<_> = priced.filter(|(cost, _)| *cost < paid.cost).collect();
    cheaper.sort_by_key(|(cost, _)| *cost);
    let mut fits = BTreeMap::new();
    let fitting = cheaper.into_iter().find_map(|(cost, offering)| {
        let spec = offering.gpu.spec?;
        Some((cost, offering, fits.entry(spec.name).or_insert_with(|| demand.on(spec, &settings.fit)).ok()?))
    });
    let Some((cost, offering, load)) = fitting else { return Ok(None) };

    let summary = format!(
        "It is {} utilized on {}, with at most {:.1} GiB of GPU memory. It fits {} ({}), which costs {} less.",
        percent(utilization),
        gpu.name,
        demand.peak_memory.gib(),
        offering.gpu.name,
        offering.instance_type,
        percent(1.0 - cost.over(paid.cost).unwrap_or(1.0)),
    );
    let evidence = vec![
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
    let at_stake = Amount { cost: paid.cost - cost, ..paid };
    Ok(Some(Finding { evidence, pods, ..Finding::new(RULE.name, subject, summary, at_stake) }))
}

/// How long the workload ran with each number of pods.
fn replicas_over_time(pods: &[Tenant]) -> BTreeMap<u32, Millis> {
    let spans: Vec<_> = pods.iter().flat_map(Tenant::held).collect();
    let all = spans.iter().copied().reduce(model::Span::hull).unwrap_or_default();
    let (mut sweep, mut lengths) = (Sweep::new(spans.iter().map(|span| (*span, ()))), BTreeMap::new());
    for period in all.cut_at(spans.iter().flat_map(|span| span.edges())) {
        let length = lengths.entry(sweep.during(period).count() as u32).or_insert(Millis::ZERO);
        *length = *length + period.length();
    }
    lengths
}

/// The price of whole machines for the workload's pods, since nothing else is known to fill them.
fn cost_on(offering: &Offering, demand: &Demand, replicas: &BTreeMap<u32, Millis>) -> Option<Money> {
    let per_node = Some(demand.pods_per_node(offering.cards, offering.capacity)).filter(|pods| *pods > 0)?;
    Some(
        replicas
            .iter()
            .map(|(pods, length)| offering.node_hour.for_length(*length * pods.div_ceil(per_node).into()))
            .sum(),
    )
}

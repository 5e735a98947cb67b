//! Which workloads are light for their GPU, and what they would cost on another machine.

use std::collections::BTreeMap;

use ledger::{HourlyLoad, Offering};
use model::{Millis, Money, Sweep};
use settings::Settings;

use crate::Tenant;
use crate::fit::Demand;

/// A shorter run is mostly start-up, which says little of what the work needs.
const SHORTEST_RUN: Millis = Millis::HOUR;

/// The workload's pods on the model that it ran on last, with their utilization, if that is low.
pub fn underused<'a>(tenants: &[Tenant<'a>], settings: &Settings) -> Option<(Vec<Tenant<'a>>, f64)> {
    let price = |tenant: &Tenant| tenant.account.price.as_ref().map(|price| price.gpu_hour);
    let latest = tenants.iter().max_by_key(|tenant| (tenant.pod.bound.end, price(tenant)))?;
    let is_alike = |tenant: &&Tenant| tenant.account.node.machine.gpu.name == latest.account.node.machine.gpu.name;
    let pods: Vec<Tenant> = tenants.iter().filter(is_alike).copied().collect();
    let mut load = HourlyLoad::default();
    pods.iter().for_each(|tenant| load.add(&tenant.load()));
    let utilization = load.utilized.over(load.measured)?;
    let is_whole = pods.iter().all(|tenant| tenant.whole_cards().is_some());
    let ran_long = pods.iter().map(|tenant| tenant.pod.bound.length()).sum::<Millis>() >= SHORTEST_RUN;
    // What never worked says nothing of what its work would need.
    let has_worked = pods.iter().any(|tenant| tenant.activity.has_worked());
    (is_whole && ran_long && has_worked && utilization < settings.rules.wrong_gpu_type.utilization_below.0)
        .then_some((pods, utilization))
}

/// How long the workload ran with each number of pods.
pub fn replicas_over_time(pods: &[Tenant]) -> BTreeMap<u32, Millis> {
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
pub fn cost_on(offering: &Offering, demand: &Demand, replicas: &BTreeMap<u32, Millis>) -> Option<Money> {
    let per_node = Some(demand.pods_per_node(offering.cards, offering.capacity)).filter(|pods| *pods > 0)?;
    Some(
        replicas
            .iter()
            .map(|(pods, length)| offering.node_hour.for_length(*length * pods.div_ceil(per_node).into()))
            .sum(),
    )
}

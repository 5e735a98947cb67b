//! Which workloads are light for their GPU, and what they would cost on another machine.

use std::collections::BTreeMap;

use ledger::{HourlyLoad, Offering};
use model::{Millis, Money, Sweep};
use settings::Settings;

use crate::Holder;
use crate::fit::Demand;

/// A shorter run is mostly start-up, which says little of what the work needs.
const SHORTEST_RUN: Millis = Millis::HOUR;

/// The workload's pods on the model that it ran on last, with their utilization, if that is low.
pub fn underused<'a>(holders: &[Holder<'a>], settings: &Settings) -> Option<(Vec<Holder<'a>>, f64)> {
    let price = |holder: &Holder| holder.node_ledger.price.as_ref().map(|price| price.gpu_hour);
    let latest = holders.iter().max_by_key(|holder| (holder.pod.bound.end, price(holder)))?;
    let is_alike =
        |holder: &&Holder| holder.node_ledger.node.machine.gpu.name == latest.node_ledger.node.machine.gpu.name;
    let pods: Vec<Holder> = holders.iter().filter(is_alike).copied().collect();
    let mut load = HourlyLoad::default();
    pods.iter().for_each(|holder| load.add(&holder.load()));
    let utilization = load.utilized.over(load.measured)?;
    let is_whole = pods.iter().all(|holder| holder.whole_gpus().is_some());
    let ran_long = pods.iter().map(|holder| holder.pod.bound.length()).sum::<Millis>() >= SHORTEST_RUN;
    // What never worked says nothing of what its work would need.
    let has_worked = pods.iter().any(|holder| holder.activity.has_worked());
    (is_whole && ran_long && has_worked && utilization < settings.rules.wrong_gpu_type.utilization_below.0)
        .then_some((pods, utilization))
}

/// How long the workload ran with each number of pods.
pub fn replicas_over_time(pods: &[Holder]) -> BTreeMap<u32, Millis> {
    let spans: Vec<_> = pods.iter().flat_map(Holder::held).collect();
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
    let per_node = Some(demand.pods_per_node(offering.gpu_count, offering.capacity)).filter(|pods| *pods > 0)?;
    Some(
        replicas
            .iter()
            .map(|(pods, length)| offering.node_hour.for_length(*length * pods.div_ceil(per_node).into()))
            .sum(),
    )
}

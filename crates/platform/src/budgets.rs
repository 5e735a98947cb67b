//! How few replicas a workload's PodDisruptionBudgets allow. Scaling down asks none of them, so a change must.

use model::{DisruptionBudget, MeasuredBudget, MinAvailable};

use crate::Observed;

/// With one replica, each eviction is an outage.
const FEWEST_REPLICAS: u32 = 2;

/// The fewest replicas at which every budget still lets a pod be evicted, so that a node can drain.
pub fn fewest_replicas(seen: &Observed) -> u32 {
    let stated = stated(seen).map(|budget| match budget.min_available {
        Some(MinAvailable::Pods(pods)) => pods.saturating_add(1),
        Some(MinAvailable::Percent(percent @ ..100)) => 100_u32.div_ceil(100 - percent),
        Some(MinAvailable::Percent(_)) => u32::MAX,
        None => 0,
    });
    let measured = measured(seen).map(|budget| budget.desired_healthy.saturating_add(1));
    stated.chain(measured).fold(FEWEST_REPLICAS, u32::max)
}

/// Whether a budget asks for a number of pods, or for all of them.
pub(crate) fn has_minimum(seen: &Observed) -> bool {
    stated(seen)
        .any(|budget| matches!(budget.min_available, Some(MinAvailable::Pods(1..) | MinAvailable::Percent(100..))))
        || measured(seen).any(|budget| budget.desired_healthy > 0)
}

fn stated<'a>(seen: &'a Observed) -> impl Iterator<Item = &'a DisruptionBudget> {
    let all = seen.cluster.controls.iter().flat_map(|controls| &controls.budgets);
    all.filter(|budget| seen.pods.iter().any(|pod| budget.covers(pod)))
}

/// Metrics show no selector. So a budget counts if it bears the workload's name, or expects as many pods as that has.
fn measured<'a>(seen: &'a Observed) -> impl Iterator<Item = &'a MeasuredBudget> {
    let last = seen.pods.iter().map(|pod| pod.bound.end).max();
    let replicas = seen.pods.iter().filter(|pod| Some(pod.bound.end + model::Millis::STEP) >= last).count();
    let in_namespace = seen.cluster.constraints.budgets.get(&seen.workload.namespace).into_iter().flatten();
    in_namespace.filter(move |budget| {
        let is_named_alike = format!("-{}-", budget.name).contains(&format!("-{}-", seen.workload.name));
        is_named_alike || (budget.expected_pods as usize == replicas && seen.pods.iter().any(|pod| pod.is_replica()))
    })
}

//! What a step takes for granted, and what can go wrong, beyond what its action says.

use model::{CapacityType, Millis, Money, Span, listed};

use crate::action::Effect;
use crate::bill::Item;
use crate::edit::{Edit, What};
use crate::host::Host;
use crate::kind::Cost;
use crate::replays::StepReplays;
use crate::{Action, Risk, Step};

/// The families that a cloud often has none of.
const SCARCE: [&str; 8] = ["A100", "H100", "H200", "GH200", "B200", "GB200", "B300", "MI300X"];

/// Adds the assumptions and risks that come from the step's own edits and nodes.
pub(crate) fn qualify(step: &mut Step, replays: &StepReplays, edits: &[Edit]) {
    step.assumptions.extend(step.changes.iter().find_map(|change| of_servers(&change.what)).map(str::to_owned));
    let freed: Vec<(&Host, &Host)> =
        replays.recorded().filter(|(before, after)| before.paid.length() > after.paid.length()).collect();
    let nodes = || freed.iter().filter_map(|(host, _)| host.recorded);

    let is_scarce = |(host, _): &&(&Host, &Host)| {
        let machine = &host.kind.machine;
        host.kind.cost != Cost::Committed
            && (machine.capacity_type() == CapacityType::Reserved
                || machine.gpu.spec.is_some_and(|spec| SCARCE.contains(&spec.family)))
    };
    let scarce: Vec<_> = freed.iter().filter(is_scarce).map(|(host, _)| &host.kind.machine.gpu.name).collect();
    if !scarce.is_empty() {
        step.risk = step.risk.max(Risk::Medium);
        step.risks.push(format!("{} nodes are scarce: one that is given up may not come back.", listed(scarce)));
    }
    let blind: Vec<_> = nodes().filter(|node| node.devices.is_empty()).map(|node| &node.name).collect();
    if !blind.is_empty() {
        step.risks.push(format!("No telemetry rules out work outside Kubernetes on {}.", listed(blind)));
    }
    let moves_pods = step.action.about.effect != Effect::Stop && step.action != Action::SCALE_TO_ZERO;
    if moves_pods && replays.pool_group.cluster().controls.is_none() {
        step.risks
            .push("Selectors, spread rules and disruption budgets are not known without the cluster's API.".to_owned());
    }
    if step.changes.iter().any(|change| matches!(change.what, What::Relocate { .. })) {
        step.risks.push(
            "DaemonSets must tolerate the new pool's taint, which restarts them. If the GPU Operator runs the driver, \
             that drains every GPU node in turn, so the script asks first."
                .to_owned(),
        );
    }
    for pool in step.resized.iter().filter(|pool| !pool.follows) {
        let lives = replays
            .recorded()
            .filter(|(host, _)| host.kind.pool == pool.pool)
            .filter_map(|(host, _)| Some(host.recorded?.life));
        let mean = lives.clone().map(Span::length).sum::<Millis>().hours() / replays.pool_group.window.length().hours();
        if lives.filter(|life| life.contains(replays.pool_group.now())).count() as f64 <= mean - 0.25 {
            step.is_estimate = true;
            step.assumptions.push(format!(
                "Pool {} has shrunk within the window, so part of this may be saved already.",
                pool.pool
            ));
        }
    }
    let overload = |edit| replays.schedule(edit).map(|schedule| schedule.overload_a_day);
    if let Some(most) = edits.iter().filter_map(overload).max() {
        step.risks
            .push(format!("Overload while replicas start, in the replay: {:.0} minutes a day.", most.hours() * 60.0));
    }

    for line in &step.lines {
        let (is_estimate, note) = match &line.item {
            Item::Nodes { cost: Cost::Committed, .. } => (false, "Committed nodes save no cash until their term ends."),
            Item::Nodes { cost: Cost::Unpriced, .. } => {
                (false, "Some nodes have no price, so no cash is claimed for them.")
            }
            Item::Nodes { is_estimate: true, .. } => (true, "Some of the prices are estimates."),
            Item::WaitingPods => (false, "Pods or queued jobs waited for GPUs, and would take freed nodes."),
            Item::UnusedCommitment => (false, "Under a commitment, only the spend above it can be saved."),
            Item::CpuCapacity if replays.pool_group.cpu_rates.is_some_and(|rates| rates.is_estimate) => {
                (true, "The cloud is not known, so the CPU rates are AWS's.")
            }
            _ => continue,
        };
        step.is_estimate |= is_estimate;
        if !step.assumptions.iter().any(|assumption| assumption == note) {
            step.assumptions.push(note.to_owned());
        }
    }
    let note = match (freed.is_empty(), step.gpus_freed < 0.05) {
        (true, true) => "No node goes by this step alone. It opens the way for a later one.",
        (true, false) => "No node goes by this step, so it frees GPUs and no cash.",
        (false, true) if step.action.is_on_pools() => "An earlier step has counted the GPUs of these nodes as freed.",
        (false, _) => return,
    };
    step.assumptions.extend((!freed.is_empty() || step.monthly_saving == Money::ZERO).then(|| note.to_owned()));
}

fn of_servers(what: &What) -> Option<&'static str> {
    match what {
        What::Relocate { memory: Some(_), .. } => Some(
            "A model server needs its weights, its peak KV cache and one request of full length, or else what it holds. \
             Its cache of prefixes shrinks with its memory.",
        ),
        What::Replicas { requests: Some(_), .. } => Some(
            "A model server's load is its running and waiting requests, over the most that a replica is seen to carry.",
        ),
        _ => None,
    }
}

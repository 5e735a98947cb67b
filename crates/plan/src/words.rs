//! What a step says of itself: its changes, what it takes for granted, and what can go wrong.

use model::{CapacityType, Millis, Money, Span, Spans, counted, listed};
use rules::{duration, percent};

use crate::bill::Item;
use crate::edit::{Detail, Edit};
use crate::kind::{Cost, Division};
use crate::placement::Gpus;
use crate::replay::Host;
use crate::step::{Contrast, What};
use crate::{Action, Risk, Step};

/// The families that a cloud often has none of.
const SCARCE: [&str; 8] = ["A100", "H100", "H200", "GH200", "B200", "GB200", "B300", "MI300X"];

pub(crate) fn of_change(contrast: &Contrast, edit: &Edit, what: &What) -> String {
    let estate = contrast.estate;
    match what {
        What::Stop { comes_back: false, .. } => "stop it".to_owned(),
        What::Stop { .. } => format!("stop it after {} of idling", duration(estate.settings.rules.idle_gpu.hours.0)),
        What::StopEarly { .. } => "stop a run that has stalled".to_owned(),
        What::ServeForAll(None) => "it serves for all, with the replicas that it has".to_owned(),
        What::ServeForAll(Some(replicas)) => {
            format!("it serves for all, with {}", counted(*replicas as usize, "replica"))
        }
        What::Retire(keeper) => format!("send its callers to {}, and stop it", keeper.path()),
        What::Cards(cards) => format!("{} a pod", counted(*cards as usize, "GPU")),
        What::Relocate { to, gpus, memory, host_memory_gib, .. } => {
            let part = match (&to.division, gpus) {
                (Division::Sliced(replicas), _) => format!(", {replicas} pods to a card"),
                (_, Some(Gpus::Instance(profile))) => format!(", as {profile} instances"),
                _ => String::new(),
            };
            let spot = if to.is_spot() { "spot " } else { "" };
            let flag = memory
                .map(|(server, fraction)| format!("; {} claims {} of the memory", server.as_str(), percent(fraction)));
            let flag = flag.unwrap_or_default();
            let host = host_memory_gib
                .map(|gib| format!("; each pod requests the {gib:.0} GiB that it uses"))
                .unwrap_or_default();
            format!("to {spot}{} ({}){part}{flag}{host}", to.machine_name(), to.machine.gpu.name)
        }
        What::Replicas { fewest, most, requests } => {
            let run_time =
                contrast.schedule(edit).map_or(Millis::ZERO, |own| own.levels.iter().map(Spans::length).sum());
            let mean = run_time.hours() / estate.window.length().hours();
            let each = requests.map(|(_, each)| format!(", one for every {each:.1} requests")).unwrap_or_default();
            format!("{fewest} to {most} replicas{each}, {mean:.1} on average")
        }
        What::Evict(workloads) => format!("{} must leave", listed(workloads.iter().map(|own| own.path()))),
        What::Pool => {
            let name = &estate.pools[edit.target].subject.name;
            let [before, after] = [contrast.before, contrast.after].map(|replay| {
                let nodes = replay.hosts.iter().filter(|host| host.kind.pool == *name);
                nodes.map(|host| host.paid.length()).sum::<Millis>().hours() / estate.window.length().hours()
            });
            format!("from {before:.1} to {after:.1} nodes on average")
        }
    }
}

/// Adds the assumptions and risks that come from the step's own edits and nodes.
pub(crate) fn qualify(step: &mut Step, contrast: &Contrast, edits: &[Edit]) {
    step.assumptions = assumptions(step.action, contrast, edits);
    step.assumptions.extend(step.changes.iter().find_map(|change| of_servers(&change.what)).map(str::to_owned));
    let freed: Vec<(&Host, &Host)> =
        contrast.recorded().filter(|(before, after)| before.paid.length() > after.paid.length()).collect();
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
    let moves_pods = !matches!(step.action, Action::Release | Action::StopEarly | Action::ScaleToZero);
    if moves_pods && contrast.estate.cluster().controls.is_none() {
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
        let lives = contrast
            .recorded()
            .filter(|(host, _)| host.kind.pool == pool.pool)
            .filter_map(|(host, _)| Some(host.recorded?.life));
        let mean = lives.clone().map(Span::length).sum::<Millis>().hours() / contrast.estate.window.length().hours();
        if lives.filter(|life| life.contains(contrast.estate.now())).count() as f64 <= mean - 0.25 {
            step.is_estimate = true;
            step.assumptions.push(format!(
                "Pool {} has shrunk within the window, so part of this may be saved already.",
                pool.pool
            ));
        }
    }
    let overload = |edit| contrast.schedule(edit).map(|own| own.overload_a_day);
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
            Item::CpuCapacity if contrast.estate.cpu_rates.is_some_and(|rates| rates.is_estimate) => {
                (true, "The cloud is not known, so the CPU rates are AWS's.")
            }
            _ => continue,
        };
        step.is_estimate |= is_estimate;
        if !step.assumptions.iter().any(|own| own == note) {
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

fn assumptions(action: Action, contrast: &Contrast, edits: &[Edit]) -> Vec<String> {
    let settings = contrast.estate.settings;
    let fit = format!(
        "with {} more memory than at its peak, and at most {} load in {} of steps",
        percent(settings.fit.memory_headroom.0),
        percent(settings.fit.load_at_most.0),
        percent(settings.fit.share_of_steps.0)
    );
    let new_nodes =
        "The new nodes come and go with their pods, and are paid for 10 minutes before and after.".to_owned();
    match action {
        Action::Release if edits.iter().any(|edit| matches!(edit.detail, Detail::Stop { comes_back: true, .. })) => {
            vec!["What is stopped each time it idles is a notebook, which its owner starts again.".to_owned()]
        }
        Action::Release => vec!["Nobody needs what is stopped.".to_owned()],
        Action::StopEarly => vec![
            format!(
                "A run is stopped 15 minutes after its loss is NaN, or {} after it last improved, and is not run again.",
                duration(settings.rules.stalled_training.hours.0)
            ),
            "Runs to come stall as often as those in the window.".to_owned(),
        ],
        Action::MergeModels => vec![format!(
            "The copies are alike, and the replicas that stay carry all their requests at {} load in {} of steps.",
            percent(settings.plan.target_load.0),
            percent(settings.fit.share_of_steps.0)
        )],
        Action::Shrink => {
            vec!["Each pod does the same work in the same time, and keeps its other requests.".to_owned()]
        }
        Action::ChangeGpu => vec![format!("Each pod fits the new card {fit}. It takes no longer there."), new_nodes],
        Action::TimeSlice => {
            vec![format!("However the scheduler groups the pods, each group fits its card {fit}."), new_nodes]
        }
        Action::Mig => vec![format!("Each pod fits its instance {fit}."), new_nodes],
        Action::Spot => {
            let minutes = |edit: &Edit| match edit.detail {
                Detail::Spot { checkpoint_minutes, is_assumed, .. } => Some((checkpoint_minutes, is_assumed)),
                _ => None,
            };
            let assumed = edits.iter().filter_map(minutes).find(|(_, is_assumed)| *is_assumed);
            let mut all = vec![format!(
                "{} interruptions a node-hour. Each restarts the whole job from its last checkpoint, after 10 minutes.",
                settings.plan.spot_interruptions.0
            )];
            all.extend(assumed.map(|(minutes, _)| {
                format!("Where no checkpoints are declared, one every {minutes} minutes is assumed.")
            }));
            all.push(new_nodes);
            all
        }
        Action::Autoscale => vec![
            format!(
                "Replicas are sized for {} load, up to today's count, and kept for 30 minutes after it falls.",
                percent(settings.plan.target_load.0)
            ),
            "Load spreads evenly over the replicas, and nodes follow them within 10 minutes.".to_owned(),
        ],
        Action::Taint => vec!["The pods that leave pay for their requests at the catalog's CPU rates.".to_owned()],
        Action::Pack => {
            vec!["Each pod goes to the fullest node of its pool and zone that has room. Running jobs stay.".to_owned()]
        }
        Action::ScaleToZero => {
            vec!["A node is paid for 10 minutes before its first pod and after its last. No pod moves.".to_owned()]
        }
    }
}

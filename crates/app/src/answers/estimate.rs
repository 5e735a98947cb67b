use std::collections::BTreeMap;

use ledger::Pricer;
use model::{CapacityType, Millis, Money, Name, Pod, Workload, listed, rounded};
use plan::{Action, Estimated, NodeChange};
use platform::{Count, Declared};
use report::documents::{self, AddedNodes, EstimatedWorkload, Estimation, WorkloadAdvice};
use request::WhatIf;
use rules::{Subject, percent};

use super::plan::replayed;
use crate::analysis::Analysis;
use crate::convert::{money, subject};
use crate::error::{Error, Result};
use crate::estimate::Totals;

/// What applying `declared` to `cluster` would change. The filter of `analysis` is that cluster.
pub(crate) fn estimation(analysis: &Analysis, cluster: &Name, declared: &[Declared]) -> Result<(Estimation, Totals)> {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let made = plan::estimate(&ledger, cluster, declared, analysis.last_day()).ok_or_else(|| {
        Error::Failed(format!(
            "cluster {cluster} could not be read whole, so its free GPUs are not known. Run `gpuspend doctor`"
        ))
    })?;
    let is_running = made.workloads.iter().any(|workload| workload.gpus.0 > 0.0 && workload.is_changed);
    let review = is_running.then(|| analysis.review(&ledger, filter));
    let plan = review.as_ref().and_then(|review| replayed(analysis, &ledger, &review.findings, &WhatIf::default()));
    let pods = analysis.history.nodes.iter().filter(|node| node.cluster.name == *cluster).flat_map(|node| &node.pods);
    let mut latest = BTreeMap::<&Workload, &Pod>::new();
    for pod in pods.filter(|pod| !pod.holdings.is_empty()) {
        latest
            .entry(&pod.workload)
            .and_modify(|last| *last = if last.bound.end < pod.bound.end { pod } else { last })
            .or_insert(pod);
    }
    let workload = |estimated: &Estimated| {
        let Workload { namespace, name, kind } = estimated.declared.workload.clone();
        let inherited = |key: &str| {
            latest.get(&estimated.declared.workload).and_then(|pod| pod.label(key, pod.bound.end - Millis(1)))
        };
        let team =
            analysis.settings.teams.of_labels(|key| estimated.declared.label(key).or(inherited(key)), &namespace);
        let about = Subject { cluster: cluster.clone(), namespace: Some(namespace), name, kind };
        let steps =
            plan.iter().flat_map(|plan| &plan.steps).filter(|_| estimated.is_changed && estimated.gpus.1 != Some(0.0));
        let advice = steps.flat_map(|step| {
            step.changes.iter().filter(|change| change.subject == about).map(move |change| WorkloadAdvice {
                action: step.action.as_str(),
                step: Some(step.id.clone()),
                summary: model::sentence(&change.words),
            })
        });
        EstimatedWorkload {
            subject: subject(&about),
            team: team.as_deref().map(str::to_owned),
            changed: estimated.is_changed,
            gpus_before: rounded(estimated.gpus.0),
            gpus_after: estimated.gpus.1.map(rounded),
            monthly_charge_change: estimated.monthly_charge_change.ok().map(money),
            problem: estimated.monthly_charge_change.err(),
            pools: estimated.pools.keys().map(ToString::to_string).collect(),
            notes: notes(estimated),
            advice: advice.chain(for_new(estimated, cluster, ledger.pricer())).collect(),
        }
    };
    let is_unpriced = |workload: &Estimated| workload.monthly_charge_change.is_err();
    let totals = Totals {
        charge: made.workloads.iter().filter_map(|workload| workload.monthly_charge_change.ok()).sum(),
        bill: made.monthly_bill_change,
        is_priced: !made.workloads.iter().any(is_unpriced) && made.nodes.iter().all(|change| change.monthly.is_some()),
        is_complete: analysis.history.is_complete(),
    };
    let unread = declared.iter().filter(|one| {
        one.pods.is_err() && !one.is_only_scaled() && made.workloads.iter().all(|made| made.declared != *one)
    });
    let unread = listed(unread.map(|one| format!("{} {}", one.workload.kind, one.workload.name)));
    let is_short = made.replayed < Millis::DAY.min(analysis.history.seen().length() - Millis::HOUR);
    let caveats = [
        (!unread.is_empty())
            .then(|| format!("The pods of {unread} are declared elsewhere, and are taken to have no GPUs.")),
        is_short.then(|| {
            format!(
                "The workloads have been as they are for only {}, so only that time was replayed.",
                rules::duration(made.replayed)
            )
        }),
    ];
    let document = Estimation {
        header: documents::Header { filters: Vec::new(), ..analysis.header(Estimation::SCHEMA, ledger.gaps(filter)) },
        cluster: cluster.to_string(),
        monthly_charge_change: money(totals.charge),
        monthly_bill_change: money(totals.bill),
        priced: totals.is_priced,
        workloads: made.workloads.iter().map(workload).collect(),
        nodes: made.nodes.iter().map(nodes).collect(),
        caveats: caveats.into_iter().flatten().chain(made.nodes.iter().filter_map(caveat)).collect(),
    };
    Ok((document, totals))
}

fn notes(estimated: &Estimated) -> Vec<String> {
    let Estimated { declared, follows_record, other_pools, unseen_labels, .. } = estimated;
    if !estimated.is_changed || estimated.monthly_charge_change.is_err() || estimated.gpus.1 == Some(0.0) {
        return Vec::new();
    }
    let counts = || declared.pods.iter().flatten().map(|(_, count)| *count);
    let range = counts()
        .filter_map(|count| if let Count::Between(_, most) = count { Some(most) } else { None })
        .reduce(u32::saturating_add);
    let notes = [
        match range {
            _ if *follows_record => Some("It is priced for the hours in which its pods ran in the window.".to_owned()),
            _ if Workload::is_batch_kind(&declared.workload.kind) => Some(
                "Its run time is not known, so it is priced as if it ran all month. An hour is 1/730 of that."
                    .to_owned(),
            ),
            Some(u32::MAX) => {
                Some("It autoscales with no upper limit, and is priced at its fewest replicas.".to_owned())
            }
            Some(most) => Some(format!("It autoscales up to {most} pods, and is priced at its fewest replicas.")),
            None => None,
        },
        counts()
            .any(|count| count == Count::EachNode)
            .then(|| "Only the nodes that have room get a pod of it.".to_owned()),
        (estimated.has_ended)
            .then(|| "A job of this name has ended. It runs again only if that Job is deleted first.".to_owned()),
        (!other_pools.is_empty()).then(|| {
            format!("Its pods may also land in {}, at other prices. A nodeSelector would choose.", listed(other_pools))
        }),
        (!unseen_labels.is_empty()).then(|| {
            format!("The metrics lack the node label {}, so every node is taken to match it.", listed(unseen_labels))
        }),
    ];
    notes.into_iter().flatten().collect()
}

/// A workload with no record has no load to judge by, so only what its manifest shows is advised.
fn for_new(estimated: &Estimated, cluster: &str, pricer: Pricer) -> Option<WorkloadAdvice> {
    let Declared { workload, pods, .. } = estimated.declared;
    let is_charged = estimated.monthly_charge_change.is_ok_and(|charge| charge > Money::ZERO);
    let machine = estimated.pools.values().next().filter(|_| estimated.gpus.0 == 0.0 && is_charged)?;
    let price = pricer.price(cluster, machine).filter(|price| !price.committed)?;
    if Workload::is_batch_kind(&workload.kind) {
        let spot = pricer.spot_price(cluster, machine).filter(|_| machine.capacity_type() == CapacityType::OnDemand)?;
        let off = percent(1.0 - spot.node_hour.per_hour() / price.node_hour.per_hour());
        let summary = format!("Spot nodes of its type cost {off} less. It needs checkpoints to run there.");
        return Some(WorkloadAdvice { action: Action::SPOT.as_str(), step: None, summary });
    }
    let is_fixed = pods.iter().flatten().any(|(_, count)| matches!(count, Count::Exactly(2..)));
    let summary = "Its replicas are fixed. If its load varies over the day, give it an autoscaler.".to_owned();
    (is_fixed && &*workload.kind == "Deployment").then(|| WorkloadAdvice {
        action: Action::AUTOSCALE.as_str(),
        step: None,
        summary,
    })
}

fn nodes(change: &NodeChange) -> AddedNodes {
    AddedNodes {
        pool: if change.is_new_type { "(new)".to_owned() } else { change.pool.to_string() },
        instance_type: change.machine.clone(),
        nodes: rounded(change.nodes),
        monthly_cost_change: change.monthly.map(money),
    }
}

fn caveat(
    NodeChange { pool, machine, nodes, is_prepaid, is_new_type, is_autoscaled, .. }: &NodeChange,
) -> Option<String> {
    Some(match *nodes > 0.0 {
        true if *is_new_type => format!(
            "No node of the cluster takes these pods. They are priced on {machine}, which a pool must offer first."
        ),
        true if *is_prepaid => format!(
            "The pool {pool} is prepaid or owned, and has no room. More nodes are priced like those that it has."
        ),
        false if *is_prepaid => {
            format!("The pool {pool} is prepaid or owned, so its freed nodes save no cash before renewal.")
        }
        _ if *is_autoscaled => return None,
        true => format!("The pool {pool} did not autoscale in the window. Unless it can grow, the new pods wait."),
        false => format!(
            "The pool {pool} did not autoscale in the window. Its emptied nodes save money once they are removed."
        ),
    })
}

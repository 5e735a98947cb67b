use ledger::NodeLedger;
use model::{Millis, Taint, counted};
use settings::{RuleName, Settings};

use super::cpu_pods_on_gpu_nodes::{cpu_workloads, share_of_nodes};
use crate::fleet::Fleet;
use crate::{Category, Evidence, Finding, Lack, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::UntaintedGpuPool,
    category: Category::Compute,
    title: "Nothing keeps ordinary pods off a GPU pool",
    subject: "pool",
    action: "taint",
    fires_when: "Some of a pool's latest nodes have no NoSchedule or NoExecute taint, apart from those that \
                 Kubernetes and the autoscalers set for a while.",
    why: "GPU nodes are large and mostly have CPUs to spare, so the scheduler likes to put ordinary pods there. \
          These then take the room that GPU pods need, and keep empty nodes alive.",
    at_stake: "The share of the nodes' price that such pods took. It is zero if none has come yet.",
    fix: "Taint the pool with nvidia.com/gpu:NoSchedule. First give the toleration to GPU pods and to the DaemonSets \
          that must run there, or they won't be scheduled.",
    settings: "",
    needs_history: false,
    needs_telemetry: false,
    optional: None,
    check,
};

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    let mut verdicts = Verdicts::default();
    for (subject, node_ledgers) in &fleet.pools {
        let mut verdict = judge(subject, node_ledgers, fleet.settings);
        let knows_taints = node_ledgers.iter().any(|node_ledger| node_ledger.node.cluster.knows_taints);
        if let (Ok(Some(finding)), false) = (&mut verdict, knows_taints) {
            finding.summary += " No GPU node shows a taint, so first check that kube_node_spec_taint is kept.";
        }
        verdicts.add(subject, verdict);
    }
    verdicts
}

fn judge<'a>(
    subject: &Subject,
    node_ledgers: &[&'a NodeLedger<'a>],
    settings: &Settings,
) -> Result<Option<Finding<'a>>, Lack> {
    // A pool that was tainted within the window has been mended.
    let end = node_ledgers.iter().map(|node_ledger| node_ledger.node.life.end).max().unwrap_or_default();
    let latest: Vec<_> = node_ledgers
        .iter()
        .filter(|node_ledger| node_ledger.node.life.end + Millis::STEP >= end && node_ledger.node.taints.is_some())
        .collect();
    if latest.is_empty() {
        return Err(Lack { what: "nodes' taints", remedy: "Scrape kube-state-metrics and keep kube_node_spec_taint." });
    }
    let keeps_off = |taint: &Taint| &*taint.effect != "PreferNoSchedule";
    let open: Vec<&NodeLedger> = latest
        .iter()
        .map(|node_ledger| **node_ledger)
        .filter(|node_ledger| !node_ledger.node.taints.iter().flatten().any(keeps_off))
        .collect();
    if open.is_empty() {
        return Ok(None);
    }
    let workloads = cpu_workloads(node_ledgers, settings);
    let nodes = match open.len() {
        all if all == latest.len() => "It has".to_owned(),
        some => format!("{some} of its {} {}", counted(latest.len(), "node"), if some == 1 { "has" } else { "have" }),
    };
    let summary = format!("{nodes} no taint to keep off pods that need no GPU.");
    let evidence = vec![
        ("untainted_nodes", Evidence::Number(open.len() as f64)),
        ("nodes", Evidence::Number(latest.len() as f64)),
        ("cpu_workloads", Evidence::Number(workloads.len() as f64)),
    ];
    let at_stake = share_of_nodes(workloads.values().flatten());
    Ok(Some(Finding { evidence, nodes: open, ..Finding::new(RULE.name, subject, summary, at_stake) }))
}

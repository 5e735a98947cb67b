use std::collections::BTreeMap;

use ledger::{Amount, NodeLedger};
use model::{GpuTime, Millis, Resources, Span, Time};
use settings::RuleName;

use crate::fleet::{Fleet, Holder};
use crate::{Category, Evidence, Finding, Rule, Subject, Verdicts};

pub(super) const RULE: Rule = Rule {
    name: RuleName::Fragmentation,
    category: Category::Compute,
    title: "The same pods would fit on fewer nodes",
    subject: "pool",
    action: "pack",
    fires_when: "At 48 moments spread over the window, the GPU pods on a pool's like nodes are packed anew by their \
                 GPUs, CPUs and memory. On average that needs at least half a node less. Nodes with shared \
                 GPUs are left out, and so are those that were empty.",
    why: "By default the scheduler spreads pods over nodes, so that each has a few GPUs free and none can be removed.",
    at_stake: "The price of the nodes that would not have been needed, if every pod could move at once.",
    fix: "Let the scheduler score nodes by their allocated GPUs, and the autoscaler consolidate. Running jobs stay \
          where they are, so the gain comes as they end.",
    settings: "",
    needs_history: true,
    needs_telemetry: false,
    optional: None,
    check,
};

const MOMENTS: i64 = 48;
const LEAST_NODES: f64 = 0.5;

fn check<'a>(fleet: &Fleet<'a>) -> Verdicts<'a> {
    Verdicts::of(fleet.pools.iter().filter_map(|(subject, node_ledgers)| judge(subject, node_ledgers)))
}

fn judge<'a>(subject: &Subject, node_ledgers: &[&'a NodeLedger<'a>]) -> Option<Finding<'a>> {
    let mut alike: BTreeMap<_, Vec<&NodeLedger>> = BTreeMap::new();
    for node_ledger in node_ledgers.iter().filter(|node_ledger| node_ledger.node.machine.gpu_count > 1) {
        let machine = &node_ledger.node.machine;
        if Holder::all_on(node_ledger).all(|holder| holder.whole_gpus().is_some()) {
            let kind = (&machine.gpu.name, machine.gpu_count, &machine.instance_type, machine.capacity_type());
            alike.entry(kind).or_default().push(node_ledger);
        }
    }
    let life = node_ledgers.iter().map(|node_ledger| node_ledger.node.life).reduce(Span::hull)?;
    let period = Millis(life.length().0 / MOMENTS);
    let (mut spare, mut at_stake) = (0, Amount::default());
    for nodes in alike.values() {
        let moments = (0..MOMENTS).map(|index| life.start + period * index + Millis(period.0 / 2));
        let spare_count: usize = moments.map(|time| spare_nodes(nodes, time)).sum();
        spare += spare_count;
        at_stake +=
            nodes[0].amount(GpuTime::of(spare_count as f64 * f64::from(nodes[0].node.machine.gpu_count), period));
    }
    let mean = spare as f64 / MOMENTS as f64;
    let summary = format!("Its GPU pods would fit on {mean:.1} nodes fewer, on average.");
    (mean >= LEAST_NODES).then(|| Finding {
        evidence: vec![("spare_nodes", Evidence::Number(mean))],
        nodes: node_ledgers.to_vec(),
        ..Finding::new(RULE.name, subject, summary, at_stake)
    })
}

/// The nodes in use at `time`, less those that first-fit needs for their GPU pods, the largest first.
fn spare_nodes(nodes: &[&NodeLedger], time: Time) -> usize {
    let (mut pods, mut in_use) = (Vec::new(), 0_usize);
    for node_ledger in nodes.iter().filter(|node_ledger| node_ledger.node.life.contains(time)) {
        let (known, running) =
            (pods.len(), Holder::all_on(node_ledger).filter(|holder| holder.pod.bound.contains(time)));
        pods.extend(
            running.filter_map(|holder| {
                Some((holder.whole_gpus().filter(|gpu_count| *gpu_count > 0)?, holder.pod.requests))
            }),
        );
        in_use += usize::from(pods.len() > known);
    }
    pods.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.cpus.total_cmp(&a.1.cpus)));
    let (node, mut open, mut opened) = (nodes[0].node, Vec::<(u32, Resources)>::new(), 0);
    for (gpu_count, requests) in pods {
        let fits = |(taken, host): &(u32, Resources)| {
            taken + gpu_count <= node.machine.gpu_count && (*host + requests).share_of(node.allocatable) <= 1.0
        };
        let (taken, host) = open.iter().position(fits).map(|index| open.swap_remove(index)).unwrap_or_else(|| {
            opened += 1;
            Default::default()
        });
        open.extend((taken + gpu_count < node.machine.gpu_count).then_some((taken + gpu_count, host + requests)));
    }
    in_use.saturating_sub(opened)
}

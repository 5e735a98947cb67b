//! The nodes that whole-GPU jobs can run on.

use std::collections::BTreeMap;

use ledger::{NONE, NodeLedger};
use model::{Machine, Name, Node, Rate, Span, Spans, Timeline};

/// The nodes of one pool that have the same GPUs.
pub struct NodeClass<'a> {
    /// Their pool.
    pub pool: Name,
    /// The latest of them.
    pub machine: &'a Machine,
    /// What one costs, if that is known.
    pub node_hour: Option<Rate>,
    /// All of them.
    pub nodes: Vec<&'a NodeLedger<'a>>,
    /// How many there were.
    pub count: Timeline<f64>,
}

pub(crate) fn is_divided(node: &Node) -> bool {
    node.has_mig()
        || node.pods.iter().any(|pod| !pod.is_of_slurm && pod.holdings.iter().any(|holding| holding.share < 1.0))
}

pub(crate) fn classes<'a>(node_ledgers: &[&'a NodeLedger<'a>]) -> Vec<NodeClass<'a>> {
    let mut classes: BTreeMap<_, Vec<&NodeLedger>> = BTreeMap::new();
    for node_ledger in node_ledgers.iter().filter(|node_ledger| !is_divided(node_ledger.node)) {
        let machine = &node_ledger.node.machine;
        let pool = machine.pool.clone().unwrap_or_else(|| NONE.into());
        classes.entry((pool, &machine.gpu.name, machine.gpu_count)).or_default().push(node_ledger);
    }
    let class = |((pool, ..), nodes): ((Name, _, _), Vec<&'a NodeLedger<'a>>)| {
        let latest = *nodes.iter().max_by_key(|node_ledger| node_ledger.node.life.end)?;
        let count = Timeline::summed(nodes.iter().map(|node_ledger| (node_ledger.node.life, 1.0)));
        Some(NodeClass {
            pool,
            machine: &latest.node.machine,
            node_hour: latest.price.as_ref().map(|price| price.node_hour),
            nodes,
            count,
        })
    };
    classes.into_iter().filter_map(class).collect()
}

/// The GPUs of a node that a job could have had. None are free while it is out of order, or its pods are not known.
pub(crate) fn free_gpus(node: &Node) -> Timeline<f64> {
    let out_of_order: Spans = node.health.withheld.iter().map(|(span, _)| *span).collect();
    let usable = node.holders_known().minus(&out_of_order.union(&node.health.not_ready).union(&node.health.cordoned));
    let held = node.pods.iter().flat_map(|pod| &pod.holdings).map(|holding| (holding.span, -holding.share));
    let all = usable.within(node.life).map(|span: Span| (span, f64::from(node.machine.gpu_count)));
    Timeline::summed(all.chain(held)).map(|free| (free + 1e-3).floor().max(0.0))
}

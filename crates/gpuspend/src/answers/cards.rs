use ledger::{NONE, Part, Totals};
use report::documents::{Card, Cards, NodeCards};

use super::{Question, amount, buckets, rounded};

/// Every card of the nodes that the filter touches.
pub fn cards(question: &Question) -> Cards {
    let ledger = question.ledger(&[]);
    let card = |own: ledger::Card| Card {
        uuid: own.uuid.map(ToString::to_string),
        utilization: own.utilization.map(rounded),
        last_holder: own.last_holder.map(|own| format!("{}/{}", own.namespace, own.name)),
    };
    let node = |Part { account, .. }: Part| {
        let (node, totals): (_, Totals) = (account.node, account.entries().map(|entry| entry.totals).sum());
        NodeCards {
            cluster: node.cluster.name.to_string(),
            pool: node.machine.pool.as_deref().unwrap_or(NONE).to_owned(),
            name: node.name.to_string(),
            gpu_model: node.machine.gpu.name.to_string(),
            present: question.history.lasts_to_the_end(&node.cluster, node.life),
            amount: amount(totals.all()),
            buckets: buckets(&totals),
            cards: ledger::cards(node).into_iter().map(card).collect(),
        }
    };
    let mut nodes: Vec<NodeCards> = ledger.parts(question.filter).into_iter().map(node).collect();
    nodes.sort_by(|a, b| (&a.cluster, &a.pool).cmp(&(&b.cluster, &b.pool)));
    Cards { header: question.header(Cards::SCHEMA, ledger.gaps(question.filter)), nodes }
}

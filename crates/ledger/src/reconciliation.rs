//! What is left over when the ledger are held against a bill.

use bills::Bill;
use model::{Cents, Gap, GapCode, Money, counted, listed};

use crate::{Amount, Ledger, NodeLedger};

/// Less than this share of the ledger is the skew between a scrape and the cloud's own clock.
const SKEW: f64 = 0.001;

/// The ledger's side of a bill. Its total is what the bill matches, and these two.
pub struct Reconciliation<'a> {
    /// The bill's side.
    pub bill: &'a Bill,
    /// The time of billed nodes that no row covers, at their mean rates.
    pub unbilled_time: Money,
    /// The nodes that are in no row, each with what it cost at its other price.
    pub unbilled_nodes: Vec<(&'a NodeLedger<'a>, Amount)>,
}

impl<'a> Ledger<'a> {
    /// None without a bill. It is of the whole fleet, since a row belongs to no team.
    pub fn reconciliation(&'a self) -> Option<Reconciliation<'a>> {
        let bill = self.bill?;
        let paid = |node_ledger: &'a NodeLedger<'a>| {
            (node_ledger, node_ledger.entries().map(|entry| entry.totals.all()).sum::<Amount>())
        };
        let (billed, unbilled_nodes): (Vec<_>, Vec<_>) =
            self.node_ledgers.iter().map(paid).partition(|(node_ledger, _)| node_ledger.billed_rates().is_some());
        let unbilled_time = billed.iter().map(|(_, paid)| paid.cost).sum::<Money>() - bill.matched;
        let unbilled_time = if Cents::nearest(unbilled_time) == Cents::default() { Money::ZERO } else { unbilled_time };
        Some(Reconciliation { bill, unbilled_time, unbilled_nodes })
    }

    pub(crate) fn bill_gaps(&self) -> Vec<Gap> {
        let Some(Reconciliation { bill, unbilled_time, unbilled_nodes }) = self.reconciliation() else {
            return Vec::new();
        };
        let money = |cost: Money| format!("{:.2} {}", cost.amount(), self.settings.currency.0);
        let nodes = (!unbilled_nodes.is_empty()).then(|| {
            let names = listed(unbilled_nodes.iter().map(|(node_ledger, _)| &node_ledger.node.name));
            let message = format!(
                "The bill has no cost for {} ({names}). The settings or the list prices stand in.",
                counted(unbilled_nodes.len(), "node")
            );
            let remedy =
                "Add the bill of their account. Nodes are found by their provider ID, which kube_node_info has.";
            Gap {
                affects: Some(unbilled_nodes.iter().map(|(_, paid)| *paid).sum()),
                ..Gap::new(GapCode::Unbilled, message, remedy)
            }
        });
        let time = (unbilled_time > bill.matched.scaled(SKEW)).then(|| {
            let message = format!(
                "Some time of the billed nodes is in no row. At their mean rates it cost {}. The bill runs from {}.",
                money(unbilled_time),
                bill.period
            );
            Gap::new(GapCode::Unbilled, message, "A bill is a day or two behind. Export it again later.")
        });
        let strays = (!bill.strays.is_empty()).then(|| {
            let message = format!(
                "The bill has {} for machines with GPUs that are no node here ({}). That is in no total.",
                money(bill.unmatched()),
                listed(bill.strays.iter().map(|item| if item.id.is_empty() { "no resource ID" } else { &item.id }))
            );
            Gap::new(GapCode::UnmatchedBill, message, "Read their clusters too, or look for GPUs outside Kubernetes.")
        });
        let repeats = (bill.repeated > Money::ZERO).then(|| {
            let message = format!(
                "Rows that come to {} bill some machines for more hours than they can have run. All of that is in their rates.",
                money(bill.repeated)
            );
            Gap::new(GapCode::RepeatedBill, message, "Check that no export was added to the file twice.")
        });
        [nodes, time, strays, repeats].into_iter().flatten().collect()
    }
}

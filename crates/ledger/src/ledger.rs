//! The ledger of one history, and its entries.

use bills::Bill;
use model::{Amount, History, Node};
use rayon::prelude::*;
use settings::Settings;

use crate::filter::Filter;
use crate::key::Key;
use crate::node_ledger::{Entry, NodeLedger};
use crate::periods::Periods;
use crate::pricing::Pricer;
use crate::totals::Totals;
use crate::units::{Unit, WorkDone};
use crate::{Price, meter};

/// The ledger of one history.
pub struct Ledger<'a> {
    /// What the fleet did.
    pub history: &'a History,
    /// The settings that it is priced under.
    pub settings: &'a Settings,
    /// What the cloud charged for it, if that is known.
    pub bill: Option<&'a Bill>,
    /// One for each node, in the history's order.
    pub node_ledgers: Vec<NodeLedger<'a>>,
}

impl Entry<'_> {
    /// The work that was done in it.
    pub fn output(&self) -> Option<WorkDone> {
        let node_ledger = self.node_ledger;
        let cost =
            |time, billed| if node_ledger.billed_rates.is_some() { billed } else { node_ledger.amount(time).cost };
        self.line.counts.as_ref().map(|counts| counts.priced(node_ledger.price.is_some(), cost))
    }

    /// The time of a model server in which its requests could not be counted.
    pub(crate) fn uncounted(&self) -> Amount {
        let counted = self.line.counts.as_ref().map(|counts| counts.time(Unit::Request)).unwrap_or_default();
        self.model.map(|_| self.node_ledger.amount(self.totals.all().time - counted)).unwrap_or_default()
    }
}

impl<'a> Ledger<'a> {
    /// Draws up the ledger. `keys` are all those that they will be grouped or filtered by: time is only kept apart as
    /// finely as these need.
    pub fn new(history: &'a History, settings: &'a Settings, keys: &[Key]) -> Self {
        Self::with_bill(history, settings, None, keys)
    }

    /// The same, with the rates of a `bill` that was joined to this history in place of any other price.
    pub fn with_bill(history: &'a History, settings: &'a Settings, bill: Option<&'a Bill>, keys: &[Key]) -> Self {
        let (pricer, periods) = (Pricer::new(settings), Periods::new(history.window, settings.zone(), keys));
        let node_ledger = |(index, (node, meters)): (usize, (&'a Node, _))| {
            let billed_rates = bill.and_then(|bill| bill.billed_rates_by_node.get(index)?.as_ref());
            let is_reserved = bill.is_some_and(|bill| bill.reserved_nodes.contains(&index));
            let price = pricer.billed(&node.cluster.name, &node.machine, billed_rates);
            NodeLedger::new(
                node,
                price.map(|price| Price { committed: price.committed || is_reserved, ..price }),
                billed_rates,
                meters,
                &periods,
            )
        };
        let node_ledgers = history.nodes.par_iter().zip(meter::meters(history, settings)).enumerate().map(node_ledger);
        Self { history, settings, bill, node_ledgers: node_ledgers.collect() }
    }

    /// The entries that pass `filter`.
    pub fn entries(&self, filter: &Filter) -> impl Iterator<Item = Entry<'_>> {
        self.node_ledgers.iter().flat_map(NodeLedger::entries).filter(|entry| filter.passes(entry, self.settings))
    }

    /// The sum of the entries that pass `filter`.
    pub fn total(&self, filter: &Filter) -> Totals {
        self.entries(filter).map(|entry| entry.totals).sum()
    }

    /// The work of the entries that pass `filter`.
    pub fn output(&self, filter: &Filter) -> WorkDone {
        self.entries(filter).filter_map(|entry| entry.output()).sum()
    }
}

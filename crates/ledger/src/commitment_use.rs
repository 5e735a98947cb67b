//! The commitments of a ledger: those that a plan must reckon with, and what went unused.

use jiff::civil::Date;
use model::Money;
use settings::Commitment;

use crate::{Commitments, Ledger};

/// What was paid for a commitment and not used.
pub struct Unused {
    /// Its ID in the bill, or its number in the settings.
    pub name: String,
    /// The money.
    pub cost: Money,
}

impl<'a> Commitments<'a> {
    /// Those that hold in the month from `day` on, as if they and the nodes' latest prices held for the whole window. One
    /// that follows another is left out.
    pub fn in_force(ledger: &'a Ledger<'a>, day: Date) -> Self {
        let soon = day.saturating_add(jiff::Span::new().months(1));
        let holds = |one: &&Commitment| one.term.includes(one.term.from.unwrap_or(day).clamp(day, soon));
        let running = || ledger.settings.commitments.iter().filter(holds);
        let due = |one: &Commitment| {
            let follows =
                |other: &Commitment| other.term.until.zip(one.term.from).is_some_and(|(end, start)| end < start);
            let is_first = !running().any(|other| other.matches == one.matches && follows(other));
            (is_first && running().any(|other| other == one)).then(|| ledger.history.window.into())
        };
        let nodes = ledger.node_ledgers.iter().map(|node_ledger| (node_ledger.node, &node_ledger.prices));
        let mut commitments = Self::new(ledger.history.window, ledger.settings, nodes, due);
        for node_ledger in &ledger.node_ledgers {
            if let Some(price) = node_ledger.price.as_ref().filter(|price| !price.committed) {
                let node = node_ledger.node;
                commitments.book(&node.cluster.name, &node.machine, price.node_hour, &node.life.into());
            }
        }
        commitments
    }
}

impl Ledger<'_> {
    /// The commitments that were not used up: the bill's if it shows any for GPUs, and else those of the settings.
    pub fn unused_commitments(&self) -> Vec<Unused> {
        let mut all: Vec<Unused> = match self.bill.filter(|bill| !bill.commitments.is_empty()) {
            Some(bill) => {
                bill.commitments.iter().map(|item| Unused { name: item.id.clone(), cost: item.cost }).collect()
            }
            None => {
                let prices: Vec<_> = self.node_ledgers.iter().map(|node_ledger| &node_ledger.prices).collect();
                let day = self.is_of_one_day.then_some(self.day);
                let commitments = Commitments::as_recorded(self.history, self.settings, &prices, day);
                let named = |((number, ..), unused): (&(usize, _, _), Vec<Money>)| Unused {
                    name: format!("[[commitment]] number {}", number + 1),
                    cost: unused.into_iter().sum(),
                };
                commitments.all.iter().zip(commitments.drawn().unused).map(named).collect()
            }
        };
        all.retain(|unused| unused.cost > Money::ZERO);
        all
    }
}

//! The ledger of one history, and its entries.

use bills::Bill;
use model::{Amount, History, Node};
use rayon::prelude::*;
use settings::Settings;

use crate::account::{Account, Entry};
use crate::filter::Filter;
use crate::key::Key;
use crate::meter;
use crate::periods::Periods;
use crate::pricing::Pricer;
use crate::totals::Totals;
use crate::units::{Output, Unit};

/// The ledger of one history.
pub struct Ledger<'a> {
    /// What the fleet did.
    pub history: &'a History,
    /// The settings that it is priced under.
    pub settings: &'a Settings,
    /// What the cloud charged for it, if that is known.
    pub bill: Option<&'a Bill>,
    /// One for each node, in the history's order.
    pub accounts: Vec<Account<'a>>,
}

impl Entry<'_> {
    /// The work that was done in it.
    pub fn output(&self) -> Option<Output> {
        let account = self.account;
        let cost = |time, billed| if account.tariff.is_some() { billed } else { account.amount(time).cost };
        self.line.counts.as_ref().map(|counts| counts.priced(account.price.is_some(), cost))
    }

    /// The time of a model server in which its requests could not be counted.
    pub(crate) fn uncounted(&self) -> Amount {
        let counted = self.line.counts.as_ref().map(|counts| counts.time(Unit::Request)).unwrap_or_default();
        self.model.map(|_| self.account.amount(self.totals.all().time - counted)).unwrap_or_default()
    }
}

impl<'a> Ledger<'a> {
    /// Draws up the ledger. `keys` are all those that they will be grouped or filtered by: time is only kept apart as
    /// finely as these need.
    pub fn new(history: &'a History, settings: &'a Settings, keys: &[Key]) -> Self {
        Self::billed(history, settings, None, keys)
    }

    /// The same, with the rates of a `bill` that was joined to this history in place of any other price.
    pub fn billed(history: &'a History, settings: &'a Settings, bill: Option<&'a Bill>, keys: &[Key]) -> Self {
        let (pricer, periods) = (Pricer::new(settings), Periods::new(history.window, settings.zone(), keys));
        let account = |(index, (node, meters)): (usize, (&'a Node, _))| {
            let tariff = bill.and_then(|bill| bill.tariffs.get(index)?.as_ref());
            Account::new(node, pricer.billed(&node.cluster.name, &node.machine, tariff), tariff, meters, &periods)
        };
        let accounts = history.nodes.par_iter().zip(meter::meters(history, settings)).enumerate().map(account);
        Self { history, settings, bill, accounts: accounts.collect() }
    }

    /// The entries that pass `filter`.
    pub fn entries(&self, filter: &Filter) -> impl Iterator<Item = Entry<'_>> {
        self.accounts.iter().flat_map(Account::entries).filter(|entry| filter.passes(entry, self.settings))
    }

    /// The sum of the entries that pass `filter`.
    pub fn total(&self, filter: &Filter) -> Totals {
        self.entries(filter).map(|entry| entry.totals).sum()
    }

    /// The work of the entries that pass `filter`.
    pub fn output(&self, filter: &Filter) -> Output {
        self.entries(filter).filter_map(|entry| entry.output()).sum()
    }
}

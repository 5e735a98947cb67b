//! Puts every GPU-hour of a [`History`] into one bucket, with one payer, at one price.
//!
//! A node's time is first divided among its pods, step by step, and summed into lines of whole GPU-microseconds.
//! A line is priced only when a report groups it, so the totals of all groupings are equal to the last digit.

mod account;
mod attribution;
mod cards;
mod commitments;
mod coverage;
mod deploys;
mod events;
mod filter;
mod gaps;
mod grouping;
mod hourly;
mod key;
mod kpi;
mod meter;
mod optional;
mod overhead;
mod pricing;
mod reconciliation;
mod runs;
mod timeline;
mod totals;
mod units;

use bills::Bill;
pub use model::Amount;
use model::{History, Name, Node, Pod, Time};
use rayon::prelude::*;
use settings::Settings;

pub use self::account::{Account, Activity, HourlyLoad};
use self::account::{Line, Periods};
pub use self::cards::{Card, cards};
pub use self::commitments::{Commitments, Unused};
pub use self::coverage::Input;
pub use self::events::{Event, events};
pub use self::filter::{Condition, Filter, FilterError};
pub use self::grouping::{Grouping, Row, Sort, Table};
pub use self::key::{Key, KeyError, NONE, UNALLOCATED};
pub use self::kpi::Kpi;
pub use self::optional::Optional;
pub use self::overhead::{pool_of, running_shares};
pub use self::pricing::{CpuRates, Estimate, Offering, Price, PriceSource, Pricer};
pub use self::reconciliation::Reconciliation;
pub use self::runs::{attempts, runs};
pub use self::timeline::{Charge, Part, Point, charges, timeline};
pub use self::totals::{Bucket, Totals};
pub use self::units::{Output, Unit};

/// The books of one history.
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

/// The time of one payer on one node in one period, priced.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The node's account.
    pub account: &'a Account<'a>,
    /// The pod that pays; none for time that no pod held.
    pub pod: Option<&'a Pod>,
    /// A moment of the period.
    pub at: Time,
    /// The time and its cost.
    pub totals: Totals,
    /// The model that the pod serves.
    pub model: Option<&'a Name>,
    line: &'a Line,
}

impl Entry<'_> {
    /// The work that was done in it.
    pub fn output(&self) -> Option<Output> {
        self.line.counts.as_ref().map(|counts| counts.priced(self.account))
    }

    /// The time of a model server in which its requests could not be counted.
    pub(crate) fn uncounted(&self) -> Amount {
        let counted = self.line.counts.as_ref().map(|counts| counts.time(Unit::Request)).unwrap_or_default();
        self.model.map(|_| self.account.amount(self.totals.all().time - counted)).unwrap_or_default()
    }
}

impl<'a> Ledger<'a> {
    /// Draws up the books. `keys` are all those that they will be grouped or filtered by: time is only kept apart as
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

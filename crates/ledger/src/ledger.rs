//! The ledger of one history, and its entries.

use bills::Bill;
use jiff::civil::Date;
use model::{Amount, GpuTime, History, Millis, Node};
use rayon::prelude::*;
use settings::Settings;

use crate::commitments::Commitments;
use crate::filter::Filter;
use crate::key::Key;
use crate::node_ledger::{Entry, NodeLedger};
use crate::periods::Periods;
use crate::pricing::{NodePrices, Pricer};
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
    /// The keys that it can be grouped by, as far as they are of time.
    pub(crate) keys: Vec<Key>,
    /// The day whose prices stand for the time to come.
    pub(crate) day: Date,
    /// Whether the prices and commitments of that day hold for the whole window.
    pub(crate) is_of_one_day: bool,
}

impl Entry<'_> {
    /// The work that was done in it.
    pub fn output(&self) -> Option<WorkDone> {
        let node_ledger = self.node_ledger;
        let cost = |time, summed| if node_ledger.has_varying_rate() { summed } else { node_ledger.amount(time).cost };
        let is_priced = node_ledger.price.is_some() && self.totals.all().unpriced == GpuTime::ZERO;
        self.line.counts.as_ref().map(|counts| counts.priced(is_priced, cost))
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
        Self::as_of(settings.day_of(history.window.end - Millis(1)), history, settings, bill, keys)
    }

    /// The same, where `day` is the last of the history. One instant may have no date of its own.
    pub fn as_of(
        day: Date,
        history: &'a History,
        settings: &'a Settings,
        bill: Option<&'a Bill>,
        keys: &[Key],
    ) -> Self {
        let is_of_one_day = history.is_one_instant();
        Self { history, settings, bill, node_ledgers: Vec::new(), keys: keys.to_vec(), day, is_of_one_day }
            .drawn_up(day)
    }

    /// The same history, had the prices and the commitments of `day` held throughout.
    pub fn at_prices_of(&self, day: Date, keys: &[Key]) -> Self {
        Self { node_ledgers: Vec::new(), keys: keys.to_vec(), day, is_of_one_day: true, ..*self }.drawn_up(self.day)
    }

    /// The same, once every term has ended: only owned nodes are still paid for when they are not needed.
    pub fn with_terms_ended(mut self) -> Self {
        let prices = self.node_ledgers.iter_mut().filter_map(|node_ledger| node_ledger.price.as_mut());
        prices.for_each(|price| price.committed = price.is_owned);
        self
    }

    /// Prices machines for the time to come.
    pub fn pricer(&self) -> Pricer<'a> {
        Pricer::new(self.settings, self.day)
    }

    /// The bill holds only for the nodes whose price and discounts are the same as on `billed_day`.
    fn drawn_up(self, billed_day: Date) -> Self {
        let Self { history, settings, bill, is_of_one_day, .. } = self;
        let (pricer, on) = (self.pricer(), |day| Pricer::new(settings, day));
        let changes = if is_of_one_day { Vec::new() } else { settings.price_changes() };
        let changes: Vec<_> = changes.into_iter().map(|day| (settings.start_of(day), on(day))).collect();
        let prices_of = |(index, node): (usize, &Node)| {
            let rate = |pricer: Pricer| pricer.price(&node.cluster.name, &node.machine).map(|price| price.node_hour);
            let billed = bill.and_then(|bill| bill.billed_rates_by_node.get(index)?.as_ref());
            let discounts = settings.commitments.iter().filter(|commitment| commitment.discount > 0.0);
            let mut changed = discounts.filter(|one| one.term.includes(billed_day) != one.term.includes(self.day));
            let billed = billed.filter(|_| {
                rate(on(billed_day)) == rate(pricer)
                    && !changed.any(|commitment| commitment.matches.holds_for(&node.cluster.name, &node.machine))
            });
            let first = if is_of_one_day { pricer } else { on(settings.day_of(node.life.start)) };
            let later = &changes[changes.partition_point(|(start, _)| *start <= node.life.start)..];
            let mut prices = NodePrices::of(node, billed, first, later);
            let latest = pricer.billed(&node.cluster.name, &node.machine, billed);
            let mut price = latest.or_else(|| prices.latest().cloned());
            for price in prices.periods.iter_mut().flat_map(|(_, price)| price).chain(&mut price) {
                price.committed |= bill.is_some_and(|bill| bill.reserved_nodes.contains(&index));
            }
            (price, prices)
        };
        let priced: Vec<(Option<Price>, NodePrices)> = history.nodes.par_iter().enumerate().map(prices_of).collect();
        let all_prices: Vec<&NodePrices> = priced.iter().map(|(_, prices)| prices).collect();
        let day = is_of_one_day.then_some(self.day);
        let commitments = Commitments::as_recorded(history, settings, &all_prices, day);
        let (drawn, periods) = (commitments.drawn(), Periods::new(history.window, settings.zone(), &self.keys));
        let nodes = history.nodes.par_iter().zip(meter::meters(history, settings)).zip(priced);
        let node_ledgers = nodes.map(|((node, meters), (price, prices))| {
            let prices = NodePrices { paid_shares: drawn.paid_shares_of(node).cloned(), ..prices };
            NodeLedger::new(node, price, prices, meters, &periods)
        });
        Self { node_ledgers: node_ledgers.collect(), ..self }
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

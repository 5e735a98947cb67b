//! Corrections: what has changed in a closed month is charged in a later one.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Ledger, NodeLedger};
use model::{Cents, GpuTime};
use settings::{Settings, SettingsError};

use crate::statement::{Line, LineKind, Statement};

/// A cluster, and a node in it.
type NodeName<'a> = (&'a str, &'a str);

impl Statement {
    /// Today's `settings` for this closed month: it keeps its prices, but for those that are dated into it. `later` has
    /// the closed statements in order.
    pub fn settings_for_check(&self, settings: Settings, later: &[Self]) -> Result<Settings, SettingsError> {
        let (own, day) = (self.bases.first(), self.month.first_day());
        let checks = later.iter().flat_map(|statement| statement.bases.iter().skip(1));
        let bases = own.into_iter().chain(checks.filter(|basis| basis.month == self.month));
        let list_prices = own.map(|basis| basis.list_prices.clone()).unwrap_or_default();
        settings.for_closed_month(day, list_prices, bases.filter_map(|basis| basis.price_keys.as_deref()))
    }

    /// For a month that was closed without a record of its prices: whether that of a node has changed, with no bill and
    /// no dated price that asks for that. `ledger` is that of `again`.
    pub fn is_repriced_unasked(&self, again: &Self, ledger: &Ledger) -> bool {
        let (settings, day) = (ledger.settings, self.month.first_day());
        let prices = settings.prices.iter().map(|rule| (&rule.matches, rule.term));
        let discounts =
            settings.commitments.iter().filter(|one| one.discount > 0.0).map(|one| (&one.matches, one.term));
        let dated: Vec<_> = prices.chain(discounts).filter(|(_, term)| term.is_dated_into_month_of(day)).collect();
        let is_asked = |node_ledger: &&NodeLedger| {
            let node = node_ledger.node;
            node_ledger.billed_rates().is_some()
                || dated.iter().any(|(matches, _)| matches.holds_for(&node.cluster.name, &node.machine))
        };
        let asked = ledger.node_ledgers.iter().filter(is_asked).map(|node_ledger| node_ledger.node);
        let asked: BTreeSet<_> = asked.flat_map(|node| [Some((&*node.cluster.name, &*node.name)), None]).collect();
        let (rates_then, rates_now) = (self.priced_time_by_node(), again.priced_time_by_node());
        let differs = |(node, (time, cost, lines)): (&Option<NodeName>, &(GpuTime, f64, f64))| {
            rates_now.get(node).is_some_and(|(time_now, cost_now, lines_now)| {
                // The mean of the whole fleet also moves when time is added.
                let is_comparable = node.is_some() || (time.hours() - time_now.hours()).abs() < 0.01;
                let at_todays_rate = cost_now * time.over(*time_now).unwrap_or_default();
                is_comparable && (at_todays_rate - cost).abs() > (lines + lines_now) * 0.01
            })
        };
        rates_then.iter().filter(|(node, _)| !asked.contains(node)).any(differs)
    }

    /// Whether it has a record of the prices that it was worked out at.
    pub fn keeps_its_prices(&self) -> bool {
        self.bases.first().is_some_and(|basis| basis.price_keys.is_some())
    }

    /// The time, the cost and the number of the priced lines of each node, and under None of all nodes.
    fn priced_time_by_node(&self) -> BTreeMap<Option<NodeName<'_>>, (GpuTime, f64, f64)> {
        let mut sums: BTreeMap<_, (GpuTime, f64, f64)> = BTreeMap::new();
        for line in self.lines.iter().filter(|line| line.unpriced == GpuTime::ZERO) {
            let Some(node) = &line.node else { continue };
            let own = (line.kind != LineKind::Shared).then_some(Some((&*node.cluster, &*node.name)));
            for key in own.into_iter().chain([None]) {
                let sum = sums.entry(key).or_default();
                *sum = (sum.0 + line.time, sum.1 + line.cost.amount(), sum.2 + 1.0);
            }
        }
        sums
    }

    /// Adds what has changed in a `closed` month, now that it was worked out `again`.
    ///
    /// `later` has the closed statements in order, which may have corrected that month already. The error says why
    /// `again` is only a loss of knowledge, and no correction.
    pub fn adjust_for(&mut self, closed: &Self, again: Self, later: &[Self]) -> Result<(), &'static str> {
        let best_known = later.iter().flat_map(|statement| &statement.bases).rfind(|basis| basis.month == closed.month);
        let (then, now) = best_known.zip(again.bases.first()).ok_or("what it was made from is not known")?;
        if again.currency != closed.currency {
            return Err("it was in another currency");
        } else if !again.is_complete {
            return Err("part of its history can't be read");
        } else if let Some(loss) = now.lost_since(then) {
            return Err(loss);
        }
        let correction = LineKind::Adjustment(closed.month);
        let charged = closed.lines.iter().filter(|line| !matches!(line.kind, LineKind::Adjustment(_)));
        let corrected = later.iter().flat_map(|statement| &statement.lines).filter(|line| line.kind == correction);
        let mut owed: BTreeMap<&String, Cents> = BTreeMap::new();
        again.lines.iter().for_each(|line| *owed.entry(&line.team).or_default() += line.cost);
        charged.chain(corrected).for_each(|line| *owed.entry(&line.team).or_default() += Cents::default() - line.cost);
        let line = |(team, cost): (&String, Cents)| Line {
            team: team.clone(),
            kind: correction.clone(),
            period: closed.period,
            time: GpuTime::default(),
            unpriced: GpuTime::default(),
            cost,
            node: None,
        };
        self.lines.extend(owed.into_iter().filter(|(_, cost)| *cost != Cents::default()).map(line));
        self.bases.extend(again.bases);
        Ok(())
    }
}

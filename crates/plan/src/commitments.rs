//! A commitment follows the spend, not the node: only the spend above it can be saved.

use std::collections::BTreeMap;

use jiff::civil::Date;
use ledger::Ledger;
use model::{CapacityType, Machine, Millis, Money, Rate, Span, Spans};
use settings::Commitment;

use crate::replay::Host;

/// The commitments in force, and the spend that they cover.
#[derive(Clone)]
pub(crate) struct Commitments<'a> {
    window: Span,
    all: Vec<&'a Commitment>,
    /// For each set of commitments, the spend in each hour that just those cover.
    spend: BTreeMap<Vec<usize>, Vec<Money>>,
}

impl<'a> Commitments<'a> {
    pub fn of(ledger: &'a Ledger<'a>, day: Date) -> Self {
        let in_force = ledger.settings.commitments.iter().filter(|own| own.until.is_none_or(|until| day <= until.0));
        let mut own = Self { window: ledger.history.window, all: in_force.collect(), spend: BTreeMap::new() };
        for account in &ledger.accounts {
            if let Some(price) = account.price.as_ref().filter(|price| !price.committed) {
                own.book(&account.node.cluster.name, &account.node.machine, price.node_hour, &account.node.life.into());
            }
        }
        own
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The same, with `hosts` in place of their recorded nodes.
    pub fn with(&self, cluster: &str, hosts: &[Host]) -> Self {
        let mut after = self.clone();
        for host in hosts.iter().filter(|_| !self.is_empty()) {
            let (rate, machine) = (host.kind.cost.rate().unwrap_or_default(), host.machine());
            after.book(cluster, machine, rate, &host.paid);
            host.recorded
                .into_iter()
                .for_each(|node| after.book(cluster, machine, rate.scaled(-1.0), &node.life.into()));
        }
        after
    }

    /// What is promised and not spent. No spend counts toward two commitments, and the narrowest draws first.
    pub fn unused(&self) -> Money {
        let mut narrowest_first: Vec<usize> = (0..self.all.len()).collect();
        narrowest_first.sort_by_key(|number| self.spend.keys().filter(|covers| covers.contains(number)).count());
        let in_hour = |hour: usize| {
            let mut left: Vec<(&Vec<usize>, Money)> =
                self.spend.iter().map(|(covers, own)| (covers, own[hour])).collect();
            let draw = |number: &usize| {
                let mut owed = self.all[*number].hourly.0.for_length(self.hour(hour).intersect(self.window).length());
                for (_, spend) in left.iter_mut().filter(|(covers, _)| covers.contains(number)) {
                    let drawn = owed.min(*spend);
                    (owed, *spend) = (owed - drawn, *spend - drawn);
                }
                owed
            };
            narrowest_first.iter().map(draw).sum::<Money>()
        };
        (0..self.hours()).filter(|_| !self.is_empty()).map(in_hour).sum()
    }

    fn book(&mut self, cluster: &str, machine: &Machine, rate: Rate, spans: &Spans) {
        let covers: Vec<usize> =
            (0..self.all.len()).filter(|own| self.all[*own].matches.holds_for(cluster, machine)).collect();
        if covers.is_empty() || machine.capacity_type() == CapacityType::Spot {
            return;
        }
        let mut hours = self.spend.remove(&covers).unwrap_or_else(|| vec![Money::ZERO; self.hours()]);
        for span in spans.within(self.window) {
            let first = ((span.start - self.window.start).0 / Millis::HOUR.0) as usize;
            for (hour, spend) in
                hours.iter_mut().enumerate().skip(first).take_while(|(hour, _)| self.hour(*hour).overlaps(span))
            {
                *spend += rate.for_length(self.hour(hour).intersect(span).length());
            }
        }
        self.spend.insert(covers, hours);
    }

    fn hours(&self) -> usize {
        self.window.length().hours().ceil() as usize
    }

    fn hour(&self, number: usize) -> Span {
        Span::starting(self.window.start + Millis::HOUR * number as i64, Millis::HOUR)
    }
}

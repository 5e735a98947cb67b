//! What one node costs from time to time.

use std::sync::Arc;

use bills::BilledRates;
use model::{Millis, Node, Rate, Span, Time};

use super::{Price, Pricer};

/// The prices of one node during its life.
#[derive(Clone)]
pub(crate) struct NodePrices<'a> {
    /// Its rates in the bill, which come before any other price.
    pub billed: Option<&'a BilledRates>,
    /// Its life, cut wherever its price changes.
    pub periods: Vec<(Span, Option<Price>)>,
    /// What commitments leave of its price.
    pub paid_shares: Option<PaidShares>,
}

/// The share of their price that some nodes cost in each hour, after discounts.
#[derive(Clone)]
pub(crate) struct PaidShares {
    /// The first hour.
    pub start: Time,
    pub by_hour: Arc<[f64]>,
}

impl PaidShares {
    pub fn during(&self, span: Span) -> f64 {
        let first = ((span.start - self.start).0 / Millis::HOUR.0) as usize;
        let hour = |number: usize| Span::starting(self.start + Millis::HOUR * number as i64, Millis::HOUR);
        let hours = self.by_hour.iter().enumerate().skip(first).take_while(|(number, _)| hour(*number).overlaps(span));
        let off = hours.map(|(number, share)| (1.0 - share) * hour(number).intersect(span).length().hours());
        1.0 - off.sum::<f64>() / span.length().hours().max(f64::MIN_POSITIVE)
    }
}

impl<'a> NodePrices<'a> {
    /// `changes` has each moment at which any price changes, with the pricer from then on. `first` is the one before.
    pub fn of(node: &Node, billed: Option<&'a BilledRates>, first: Pricer, changes: &[(Time, Pricer)]) -> Self {
        let mut periods: Vec<(Span, Option<Price>)> = Vec::with_capacity(1);
        let pricer_at = |time| changes.iter().rfind(|(start, _)| *start <= time).map_or(first, |(_, pricer)| *pricer);
        let later = changes.iter().map(|(start, _)| *start).filter(|start| node.life.contains(*start));
        for start in [node.life.start].into_iter().chain(later) {
            let price = pricer_at(start).billed(&node.cluster.name, &node.machine, billed);
            match periods.last_mut() {
                Some((_, same)) if *same == price => continue,
                Some((before, _)) => before.end = start,
                None => {}
            }
            periods.push((Span::new(start, node.life.end), price));
        }
        Self { billed, periods, paid_shares: None }
    }

    /// The last price that it had.
    pub fn latest(&self) -> Option<&Price> {
        self.periods.iter().rev().find_map(|(_, price)| price.as_ref())
    }

    /// Whether it costs anything but `price` at any time.
    pub fn differs_from(&self, price: Option<&Price>) -> bool {
        let rate = |price: Option<&Price>| price.map(|price| price.node_hour);
        let has_other = self.periods.iter().any(|(_, other)| rate(other.as_ref()) != rate(price));
        self.billed.is_some() || self.paid_shares.is_some() || has_other
    }

    /// What the whole node costs during a step, if it has a price then.
    pub fn during(&self, step: Span) -> Option<Rate> {
        if let Some(billed) = self.billed {
            return Some(billed.during(step));
        }
        let price = self.periods.iter().rfind(|(period, _)| period.start <= step.start)?.1.as_ref()?;
        let paid_shares = self.paid_shares.as_ref().filter(|_| !price.committed);
        Some(paid_shares.map_or(price.node_hour, |shares| price.node_hour.scaled(shares.during(step))))
    }
}

//! A commitment follows the spend, not the node: what is promised for an hour and not spent in it is lost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use model::{CapacityType, History, Machine, Millis, Money, Node, Rate, Span, Spans, Time};
use settings::{Commitment, Settings};

use crate::pricing::{NodePrices, PaidShares};

/// The places, among some commitments, of those that cover a machine.
type Covers = Vec<usize>;

/// Some `[[commitment]]`s, and the spend that they cover.
#[derive(Clone)]
pub struct Commitments<'a> {
    window: Span,
    /// Each with its place in the settings, and the time for which it is due.
    pub(crate) all: Vec<(usize, &'a Commitment, Spans)>,
    /// For each set of commitments, the spend in each hour that just those cover, before their discounts.
    spend: BTreeMap<Covers, Vec<Money>>,
    /// The discount of each. That of one whose nodes are in the bill is in their rates already.
    discounts: Vec<f64>,
}

/// How the spend has drawn on the commitments.
pub struct Drawn<'c> {
    commitments: &'c Commitments<'c>,
    /// For each commitment, what was promised and not spent in each hour.
    pub(crate) unused: Vec<Vec<Money>>,
    paid_shares: BTreeMap<&'c Covers, PaidShares>,
}

impl<'a> Commitments<'a> {
    /// Each for its own term, or with a `day` those of that day for the whole window.
    pub(crate) fn as_recorded(
        history: &History,
        settings: &'a Settings,
        prices: &[&NodePrices],
        day: Option<Date>,
    ) -> Self {
        let nodes = || history.nodes.iter().zip(prices.iter().copied());
        let due = |commitment: &Commitment| {
            let term = match day {
                Some(day) => commitment.term.includes(day).then_some(history.window)?,
                None => term_of(commitment, settings, history.window),
            };
            Some(known_time(commitment, history, nodes()).intersect(&term.into()))
        };
        let mut commitments = Self::new(history.window, settings, nodes(), due);
        for (node, prices) in nodes() {
            for (span, price) in &prices.periods {
                if let Some(price) = price.as_ref().filter(|price| !price.committed) {
                    commitments.book(&node.cluster.name, &node.machine, price.node_hour, &Spans::from(*span));
                }
            }
        }
        commitments
    }

    pub(crate) fn new<'n>(
        window: Span,
        settings: &'a Settings,
        nodes: impl Iterator<Item = (&'n Node, &'n NodePrices<'n>)>,
        due: impl Fn(&Commitment) -> Option<Spans>,
    ) -> Self {
        let all = settings.commitments.iter().enumerate();
        let all: Vec<_> = all.filter_map(|(number, commitment)| Some((number, commitment, due(commitment)?))).collect();
        let discounts = all.iter().map(|(_, commitment, _)| commitment.discount).collect();
        let mut commitments = Self { window, all, spend: BTreeMap::new(), discounts };
        for (node, _) in nodes.filter(|(_, prices)| prices.billed.is_some()) {
            for place in commitments.covers(&node.cluster.name, &node.machine) {
                commitments.discounts[place] = 0.0;
            }
        }
        commitments
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Settles each hour. No spend counts toward two commitments. The narrowest draws first, and then the one with the
    /// highest discount.
    pub fn drawn(&self) -> Drawn<'_> {
        let mut order: Vec<usize> = (0..self.all.len()).collect();
        let breadth = |place: &usize| self.spend.keys().filter(|covers| covers.contains(place)).count();
        order.sort_by_key(|place| (breadth(place), Reverse(self.discounts[*place].to_bits())));
        let mut unused = vec![vec![Money::ZERO; self.hours()]; self.all.len()];
        let mut shares = vec![Vec::with_capacity(self.hours()); self.spend.len()];
        for hour in (0..self.hours()).filter(|_| !self.is_empty()) {
            let mut left: Vec<Money> = self.spend.values().map(|by_hour| by_hour[hour]).collect();
            let mut paid = left.clone();
            for place in order.iter().copied() {
                let ((_, commitment, due), discount) = (&self.all[place], self.discounts[place]);
                let covered = || self.spend.keys().enumerate().filter(|(_, covers)| covers.contains(&place));
                let owed = commitment.hourly.0.for_length(due.length_within(self.hour(hour)));
                let open: Money = covered().map(|(set, _)| left[set]).sum();
                let at_discount = open - open.scaled(discount);
                let part = owed.over(at_discount).map_or(0.0, |part| part.min(1.0));
                for (set, _) in covered() {
                    let drawn = if part == 1.0 { left[set] } else { left[set].scaled(part) };
                    (left[set], paid[set]) = (left[set] - drawn, paid[set] - drawn.scaled(discount));
                }
                unused[place][hour] = (owed - at_discount).max(Money::ZERO);
            }
            for ((shares, paid), by_hour) in shares.iter_mut().zip(paid).zip(self.spend.values()) {
                shares.push(paid.over(by_hour[hour]).unwrap_or(1.0));
            }
        }
        let discounted = self.spend.keys().zip(shares).filter(|(_, shares)| shares.iter().any(|share| *share < 1.0));
        let start = self.hour(0).start;
        let paid_shares = discounted.map(|(covers, shares)| (covers, PaidShares { start, by_hour: shares.into() }));
        Drawn { commitments: self, unused, paid_shares: paid_shares.collect() }
    }

    /// Adds the spend on a machine during `spans`. A rate below zero takes it back.
    pub fn book(&mut self, cluster: &str, machine: &Machine, rate: Rate, spans: &Spans) {
        let covers = self.covers(cluster, machine);
        if covers.is_empty() {
            return;
        }
        let mut hours = self.spend.remove(&covers).unwrap_or_else(|| vec![Money::ZERO; self.hours()]);
        for span in spans.within(self.window) {
            let first = ((span.start - self.hour(0).start).0 / Millis::HOUR.0) as usize;
            for (hour, spend) in
                hours.iter_mut().enumerate().skip(first).take_while(|(hour, _)| self.hour(*hour).overlaps(span))
            {
                *spend += rate.for_length(self.hour(hour).intersect(span).length());
            }
        }
        self.spend.insert(covers, hours);
    }

    fn covers(&self, cluster: &str, machine: &Machine) -> Covers {
        let places = (0..self.all.len()).filter(|_| machine.capacity_type() != CapacityType::Spot);
        places.filter(|place| self.all[*place].1.matches.holds_for(cluster, machine)).collect()
    }

    fn hours(&self) -> usize {
        (self.window.end - self.hour(0).start).hours().ceil() as usize
    }

    /// The clouds settle by the hour on the clock.
    fn hour(&self, number: usize) -> Span {
        let first = self.window.start.0.div_euclid(Millis::HOUR.0);
        Span::starting(Time((first + number as i64) * Millis::HOUR.0), Millis::HOUR)
    }
}

impl Drawn<'_> {
    /// The further spend that the commitments would have covered, at the prices before their discounts.
    pub fn room(&self) -> Money {
        let room = |(place, unused): (usize, &Vec<Money>)| {
            let (unused, discount) = (unused.iter().copied().sum::<Money>(), self.commitments.discounts[place]);
            unused + unused.scaled(discount / (1.0 - discount))
        };
        self.unused.iter().enumerate().map(room).sum()
    }

    /// For each commitment, its last day and the part of it that no whole hour of `during` used.
    pub fn never_used(&self, during: Span) -> impl Iterator<Item = (Option<Date>, Rate)> {
        self.commitments.all.iter().zip(&self.unused).map(move |((_, commitment, _), unused)| {
            let is_whole = |hour: Span| hour.intersect(during) == hour;
            let whole = unused.iter().enumerate().filter(|(hour, _)| is_whole(self.commitments.hour(*hour)));
            let least = whole.map(|(_, unused)| *unused).min().unwrap_or_default();
            (commitment.term.until, Rate::hourly(least.amount()))
        })
    }

    /// The share of its price that `node` costs after discounts, on average over its life.
    pub fn paid_share(&self, node: &Node) -> f64 {
        self.paid_shares_of(node).map_or(1.0, |shares| shares.during(node.life))
    }

    pub(crate) fn paid_shares_of(&self, node: &Node) -> Option<&PaidShares> {
        self.paid_shares.get(&self.commitments.covers(&node.cluster.name, &node.machine))
    }
}

fn term_of(commitment: &Commitment, settings: &Settings, window: Span) -> Span {
    let start = commitment.term.from.map_or(window.start, |day| settings.start_of(day));
    let after = commitment.term.until.and_then(|day| day.tomorrow().ok());
    Span::new(start, after.map_or(window.end, |day| settings.start_of(day)))
}

/// The time in which all its clusters had data, with a price for each node. At other times what was spent under it is
/// not known.
fn known_time<'n>(
    Commitment { matches, .. }: &Commitment,
    history: &History,
    nodes: impl Iterator<Item = (&'n Node, &'n NodePrices<'n>)>,
) -> Spans {
    let (mut seen, mut unpriced) = (None::<Span>, Vec::new());
    for (node, prices) in nodes.filter(|(node, _)| matches.allows_cluster(&node.cluster.name)) {
        let of_cluster = if node.cluster.is_partial { Span::default() } else { history.window_of(&node.cluster) };
        seen = Some(seen.unwrap_or(of_cluster).intersect(of_cluster));
        let periods = prices.periods.iter().filter(|(_, price)| price.is_none());
        unpriced
            .extend(periods.filter(|_| matches.holds_for(&node.cluster.name, &node.machine)).map(|(span, _)| *span));
    }
    Spans::from(seen.unwrap_or_default()).minus(&unpriced.into_iter().collect())
}

//! A commitment follows the spend, not the node: what is promised for an hour and not spent in it is lost.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;
use model::{CapacityType, History, Machine, Millis, Money, Node, Rate, Span, Spans, Time};
use settings::{Commitment, Settings};

use crate::Ledger;
use crate::pricing::NodePrices;

/// The places, among some commitments, of those that cover a machine.
type Covers = Vec<usize>;

/// Some `[[commitment]]`s, and the spend that they cover.
#[derive(Clone)]
pub struct Commitments<'a> {
    window: Span,
    /// Each with its place in the settings, and the time for which it is due.
    all: Vec<(usize, &'a Commitment, Spans)>,
    /// For each set of commitments, the spend in each hour that just those cover, before their discounts.
    spend: BTreeMap<Covers, Vec<Money>>,
    /// The discount of each. That of one whose nodes are in the bill is in their rates already.
    discounts: Vec<f64>,
}

/// How the spend has drawn on the commitments.
pub struct Drawn<'c> {
    commitments: &'c Commitments<'c>,
    /// For each commitment, what was promised and not spent in each hour.
    unused: Vec<Vec<Money>>,
    paid_shares: BTreeMap<&'c Covers, PaidShares>,
}

/// The share of their price that some nodes cost in each hour, after discounts.
#[derive(Clone)]
pub(crate) struct PaidShares {
    start: Time,
    by_hour: Arc<[f64]>,
}

/// What was paid for a commitment and not used.
pub struct Unused {
    /// Its ID in the bill, or its number in the settings.
    pub name: String,
    /// The money.
    pub cost: Money,
}

impl<'a> Commitments<'a> {
    /// Those that have not ended on `day`, as if they and the nodes' latest prices held for the whole window. One that
    /// follows another is left out.
    pub fn in_force(ledger: &'a Ledger<'a>, day: Date) -> Self {
        let running =
            || ledger.settings.commitments.iter().filter(|one| one.term.until.is_none_or(|until| day <= until));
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

    fn new<'n>(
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

impl PaidShares {
    pub fn during(&self, span: Span) -> f64 {
        let first = ((span.start - self.start).0 / Millis::HOUR.0) as usize;
        let hour = |number: usize| Span::starting(self.start + Millis::HOUR * number as i64, Millis::HOUR);
        let hours = self.by_hour.iter().enumerate().skip(first).take_while(|(number, _)| hour(*number).overlaps(span));
        let off = hours.map(|(number, share)| (1.0 - share) * hour(number).intersect(span).length().hours());
        1.0 - off.sum::<f64>() / span.length().hours().max(f64::MIN_POSITIVE)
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

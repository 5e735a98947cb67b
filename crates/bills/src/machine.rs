//! The rows of one machine, summed by period, and the rates that they come to.

use std::collections::BTreeMap;

use model::{History, Millis, Money, Rate, Span, Spans};

use crate::charge::Meter;

/// A bill's clock and a scrape's differ by less than this ratio.
const SKEW: f64 = 1.01;

/// What rows name: one machine, which is several nodes if it was made anew, or a scale set.
#[derive(Default)]
pub(crate) struct Machine {
    pub nodes: Vec<usize>,
    pub is_set: bool,
    /// Whether a row says that it ran in a capacity reservation.
    pub is_reserved: bool,
    sums: BTreeMap<Span, Sum>,
    /// Corrections and discounts. They change the price of time that other rows cover.
    amendments: BTreeMap<Span, f64>,
    /// The part of the cost that commitments paid.
    covered: f64,
}

/// One row for a machine's time.
pub(crate) struct Row {
    pub cost: f64,
    pub meter: Meter,
    pub is_covered: bool,
    pub origin: Origin,
}

/// The file of a row, and a fingerprint of all that it says but its cost.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Origin {
    pub file: u32,
    pub mark: u32,
}

#[derive(Default)]
struct Sum {
    cost: f64,
    /// Of the rows that name a machine with GPUs, and of those that don't say what they are for.
    hours: [f64; 2],
    gpu_hours: f64,
    first: Option<Origin>,
    /// The file of the last row, and whether a row of another file was just like the first.
    last: (u32, bool),
    /// Whether any later row was just like the first.
    has_twin: bool,
}

/// What a machine's rows come to.
#[derive(Default)]
pub(crate) struct Settlement {
    /// Each a node, some of its time, and what that adds to its rate.
    pub rates: Vec<(usize, Span, Rate)>,
    pub matched: Money,
    pub outside: Money,
    /// The amendments that have no row to amend.
    pub left_out: Money,
    /// For each period that is billed twice: the two files, which may be one, and its cost.
    pub repeats: Vec<([u32; 2], Money)>,
    pub is_committed: bool,
}

impl Machine {
    pub fn new(nodes: Vec<usize>, is_set: bool) -> Self {
        Self { nodes, is_set, ..Self::default() }
    }

    pub fn book(&mut self, period: Span, Row { cost, meter, is_covered, origin }: Row) {
        // A free extra does not show that the machine itself was billed.
        if cost == 0.0 && !matches!(meter, Meter::Machine(_) | Meter::Gpus(_)) {
            return;
        }
        let sum = self.sums.entry(period).or_default();
        sum.cost += cost;
        self.covered += if is_covered { cost } else { 0.0 };
        match meter {
            _ if cost == 0.0 => return,
            Meter::Extra => return,
            Meter::Machine(hours) => sum.hours[0] += hours,
            Meter::Unnamed(hours) => sum.hours[1] += hours,
            Meter::Gpus(hours) => sum.gpu_hours += hours,
        }
        sum.has_twin |= sum.first == Some(origin);
        let first = *sum.first.get_or_insert(origin);
        sum.last = (origin.file, sum.last.1 || (first.file != origin.file && first.mark == origin.mark));
    }

    pub fn amend(&mut self, period: Span, cost: f64) {
        *self.amendments.entry(period).or_default() += cost;
    }

    pub fn settle(mut self, history: &History) -> Settlement {
        let (billed, amended) =
            (self.sums.values().map(|sum| sum.cost).sum::<f64>(), self.amendments.values().sum::<f64>());
        let mut settlement =
            Settlement { is_committed: billed > 0.0 && self.covered * 2.0 > billed, ..Settlement::default() };
        // A node is not free for being billed elsewhere, as a capacity block is, and no node earns money.
        if billed <= 0.0 || Money::of(billed + amended) < Money::ZERO {
            let amendments = std::mem::take(&mut self.amendments);
            settlement.left_out =
                amendments.iter().map(|(period, cost)| part_within(*cost, *period, history.window)).sum();
            self.sums.retain(|_, _| billed > 0.0);
        }
        let in_rows: Spans = self.sums.keys().copied().collect();
        for (period, cost) in std::mem::take(&mut self.amendments) {
            match self.sums.get_mut(&period) {
                Some(sum) => sum.cost += cost,
                None => self.spread(period, cost, &in_rows, history, &mut settlement),
            }
        }
        let mut longest: Option<(Span, u32)> = None;
        for (period, sum) in &self.sums {
            let lives: Vec<(usize, Span)> = self.lives(*period, history).collect();
            let (seen, ran) = (hours_of(lives.iter().copied(), history), self.hours_run(*period, sum, history));
            let part = if seen > 0.0 { (seen / ran).min(1.0) } else { 0.0 };
            settlement.matched += Money::of(sum.cost * part);
            // The rest of a period that reaches beyond the window is taken to lie there.
            if period.intersect(history.window) == *period {
                settlement.outside += Money::of(sum.cost * (1.0 - part));
            }
            settlement.rates.extend(
                lives.into_iter().map(|(node, life)| (node, life, Rate::hourly(sum.cost / ran * share(node, history)))),
            );

            let Some(first) = sum.first else { continue };
            // One export by the hour and another by the day.
            let coarser = longest
                .filter(|(other, file)| other.overlaps(*period) && *file != first.file)
                .map(|(_, file_number)| file_number);
            let twin = coarser.or(self.is_repeated(*period, sum, history).then_some(sum.last.0));
            settlement.repeats.extend(twin.map(|twin| ([first.file, twin], Money::of(sum.cost))));
            longest = longest.filter(|(other, _)| other.end >= period.end).or(Some((*period, first.file)));
        }
        settlement
    }

    /// Spreads an amendment over the time within its period that has rows.
    fn spread(&self, period: Span, cost: f64, in_rows: &Spans, history: &History, settlement: &mut Settlement) {
        let lives =
            self.lives(period, history).flat_map(|(node, life)| in_rows.within(life).map(move |span| (node, span)));
        let (lives, cost): (Vec<(usize, Span)>, _) = (lives.collect(), part_within(cost, period, history.window));
        if lives.is_empty() {
            settlement.left_out += cost;
        } else {
            let rate = Rate::hourly(cost.amount() / hours_of(lives.iter().copied(), history));
            settlement.matched += cost;
            settlement
                .rates
                .extend(lives.into_iter().map(|(node, life)| (node, life, rate.scaled(share(node, history)))));
        }
    }

    fn lives<'a>(&'a self, period: Span, history: &'a History) -> impl Iterator<Item = (usize, Span)> + 'a {
        let lives = self.nodes.iter().map(move |node| (*node, history.nodes[*node].life.intersect(period)));
        lives.filter(|(_, life)| !life.is_empty())
    }

    /// The hours of `period` for which it was billed.
    fn hours_run(&self, period: Span, sum: &Sum, history: &History) -> f64 {
        let (is_cut, gpu_count) =
            (period.intersect(history.window) != period, history.nodes[self.nodes[0]].machine.gpu_count);
        let by_gpus = sum.gpu_hours / f64::from(gpu_count.max(1));
        let seen = hours_of(self.lives(period, history), history);
        match sum.hours() {
            Some(hours) if self.is_set => hours,
            Some(hours) => hours.min(period.length().hours()),
            None if is_cut && by_gpus >= seen => by_gpus.min(period.length().hours()),
            None => self.hours_seen_uncut(period, history),
        }
    }

    /// A node that the window cuts is taken to have lasted through the period.
    fn hours_seen_uncut(&self, period: Span, history: &History) -> f64 {
        let uncut = |(node, life): (usize, Span)| {
            let start = if life.start == history.window.start { period.start } else { life.start };
            (node, Span::new(start, if life.end == history.window.end { period.end } else { life.end }))
        };
        hours_of(self.lives(period, history).map(uncut), history)
    }

    /// Parts of one export may each have a row for a period, but together no more than the machine ran.
    fn is_repeated(&self, period: Span, sum: &Sum, history: &History) -> bool {
        let is_one_meter = sum.hours[0] > 0.0 || sum.first.is_some_and(|first| first.file != sum.last.0);
        let exceeds = |most: f64| sum.hours().map(|hours| hours > most * SKEW);
        (!self.is_set && is_one_meter && exceeds(period.length().hours()) == Some(true))
            || (sum.has_twin && exceeds(self.hours_seen_uncut(period, history) * 1.5) == Some(true))
            || (sum.last.1 && exceeds(self.hours_seen_uncut(period, history) * 1.5) != Some(false))
    }
}

impl Sum {
    fn hours(&self) -> Option<f64> {
        self.hours.into_iter().find(|hour| *hour > 0.0)
    }
}

/// The part of the `cost` of `period` that falls in `window`.
pub(crate) fn part_within(cost: f64, period: Span, window: Span) -> Money {
    Money::of(cost * period.intersect(window).length().hours() / period.length().hours())
}

/// The hours of the machines behind some nodes' `lives`.
fn hours_of(lives: impl Iterator<Item = (usize, Span)>, history: &History) -> f64 {
    lives.map(|(node, life)| life.length().0 as f64 * share(node, history)).sum::<f64>() / Millis::HOUR.0 as f64
}

/// A host with two models of GPU is two nodes.
fn share(node: usize, history: &History) -> f64 {
    history.nodes[node].machine.share_of_host()
}

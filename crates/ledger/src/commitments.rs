//! A commitment follows the spend, not the node: what is promised for an hour and not spent in it is lost.

use std::collections::BTreeMap;

use jiff::civil::Date;
use model::{CapacityType, Machine, Millis, Money, Rate, Span, Spans, Time};
use settings::Commitment;

use crate::Ledger;

/// Some `[[commitment]]`s, and the spend that they cover.
#[derive(Clone)]
pub struct Commitments<'a> {
    window: Span,
    /// Each with its place in the settings, and the time for which it is due.
    all: Vec<(usize, &'a Commitment, Spans)>,
    /// For each set of commitments, the spend in each hour that just those cover.
    spend: BTreeMap<Vec<usize>, Vec<Money>>,
}

/// What was paid for a commitment and not used.
pub struct Unused {
    /// Its ID in the bill, or its number in the settings.
    pub name: String,
    /// The money.
    pub cost: Money,
}

impl<'a> Commitments<'a> {
    /// Those that are in force on `day`, as if they were for the whole window.
    pub fn in_force(ledger: &'a Ledger<'a>, day: Date) -> Self {
        Self::of(ledger, |commitment| {
            commitment.until.is_none_or(|until| day <= until.0).then(|| ledger.history.window.into())
        })
    }

    fn of(ledger: &'a Ledger, due: impl Fn(&Commitment) -> Option<Spans>) -> Self {
        let all = ledger
            .settings
            .commitments
            .iter()
            .enumerate()
            .filter_map(|(number, commitment)| Some((number, commitment, due(commitment)?)));
        let mut commitments = Self { window: ledger.history.window, all: all.collect(), spend: BTreeMap::new() };
        for node_ledger in &ledger.node_ledgers {
            if let Some(price) = node_ledger.price.as_ref().filter(|price| !price.committed) {
                commitments.book(
                    &node_ledger.node.cluster.name,
                    &node_ledger.node.machine,
                    price.node_hour,
                    &node_ledger.node.life.into(),
                );
            }
        }
        commitments
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// What is promised and not spent.
    pub fn unused(&self) -> Money {
        self.unused_of_each().into_iter().sum()
    }

    /// No spend counts toward two commitments, and the narrowest draws first.
    fn unused_of_each(&self) -> Vec<Money> {
        let mut narrowest_first: Vec<usize> = (0..self.all.len()).collect();
        narrowest_first.sort_by_key(|number| self.spend.keys().filter(|covers| covers.contains(number)).count());
        let mut unused = vec![Money::ZERO; self.all.len()];
        for hour in (0..self.hours()).filter(|_| !self.is_empty()) {
            let mut left: Vec<(&Vec<usize>, Money)> =
                self.spend.iter().map(|(covers, by_hour)| (covers, by_hour[hour])).collect();
            for number in &narrowest_first {
                let (_, commitment, due) = &self.all[*number];
                let mut owed = commitment.hourly.0.for_length(due.length_within(self.hour(hour)));
                for (_, spend) in left.iter_mut().filter(|(covers, _)| covers.contains(number)) {
                    let drawn = owed.min(*spend);
                    (owed, *spend) = (owed - drawn, *spend - drawn);
                }
                unused[*number] += owed;
            }
        }
        unused
    }

    /// Adds the spend on a machine during `spans`. A rate below zero takes it back.
    pub fn book(&mut self, cluster: &str, machine: &Machine, rate: Rate, spans: &Spans) {
        let covers: Vec<usize> =
            (0..self.all.len()).filter(|index| self.all[*index].1.matches.holds_for(cluster, machine)).collect();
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

impl Ledger<'_> {
    /// The commitments that were not used up: the bill's if it shows any for GPUs, and else those of the settings.
    pub fn unused_commitments(&self) -> Vec<Unused> {
        let mut all: Vec<Unused> = match self.bill.filter(|bill| !bill.commitments.is_empty()) {
            Some(bill) => {
                bill.commitments.iter().map(|item| Unused { name: item.id.clone(), cost: item.cost }).collect()
            }
            None => {
                let commitments = Commitments::of(self, |commitment| Some(self.due(commitment)));
                let named = |((number, ..), cost): (&(usize, _, _), Money)| Unused {
                    name: format!("[[commitment]] number {}", number + 1),
                    cost,
                };
                commitments.all.iter().zip(commitments.unused_of_each()).map(named).collect()
            }
        };
        all.retain(|unused| unused.cost > Money::ZERO);
        all
    }

    /// The time in which it ran and all its clusters had data, with a price for each node. At other times what
    /// was spent under it is not known.
    fn due(&self, commitment: &Commitment) -> Spans {
        let midnight = |day: Date| Some(Time::from(self.settings.zone().to_timestamp(day.into()).ok()?));
        let (window, matches) = (self.history.window, &commitment.matches);
        let start = commitment.from.and_then(|day| midnight(day.0)).unwrap_or(window.start);
        let end = commitment.until.and_then(|day| midnight(day.0.tomorrow().ok()?)).unwrap_or(window.end);
        let mut due = None::<Span>;
        let mut unknown = Vec::new();
        for node_ledger in
            self.node_ledgers.iter().filter(|node_ledger| matches.allows_cluster(&node_ledger.node.cluster.name))
        {
            let (node, seen) = (node_ledger.node, self.history.window_of(&node_ledger.node.cluster));
            due = Some(due.unwrap_or(Span::new(start, end)).intersect(if node.cluster.is_partial {
                Span::default()
            } else {
                seen
            }));
            unknown.extend(
                (node_ledger.price.is_none() && matches.holds_for(&node.cluster.name, &node.machine))
                    .then_some(node.life),
            );
        }
        Spans::from(due.unwrap_or_default()).minus(&unknown.into_iter().collect())
    }
}

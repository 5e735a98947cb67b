//! Sums rows by the node that they name, and makes rates of the sums.

use std::collections::{BTreeMap, HashMap};

use model::{History, Millis, Money, Rate, Span, fingerprint};

use crate::charge::{Charge, Purpose};
use crate::dialect::Field;
use crate::{Bill, Cells, Dialect, Item, Tariff, keys};

/// A bill that is being read.
pub struct Join<'a> {
    history: &'a History,
    currency: &'a str,
    files: Vec<(String, Dialect)>,
    by_key: HashMap<String, usize>,
    machines: Vec<Machine>,
    strays: BTreeMap<String, Item>,
    commitments: BTreeMap<String, Commitment>,
    period: Option<Span>,
    has_window: bool,
    rows: u64,
    gpu_rows: u64,
}

/// A bill that can't be used.
#[derive(Debug, thiserror::Error)]
pub enum BillError {
    /// It has no row with a period.
    #[error("the bill has no rows")]
    Empty,
    /// None of its rows is in the window.
    #[error("the bill is for {period}, and has nothing for {window}. Give the bill of that time, or choose its window")]
    OtherTime {
        /// The bill's.
        period: Span,
        /// The history's.
        window: Span,
    },
}

/// What rows name: one machine, which is several nodes if its price changed, or a scale set.
#[derive(Default)]
struct Machine {
    nodes: Vec<usize>,
    is_set: bool,
    sums: BTreeMap<Span, Sum>,
    /// The part of the cost that commitments paid.
    covered: f64,
}

struct Sum {
    cost: f64,
    hours: f64,
    /// The file of its first row, and what that row said.
    first: (u32, u32),
}

#[derive(Default)]
struct Commitment {
    unused: Item,
    /// What was used of it, and of that on GPUs.
    used: (f64, f64),
    names_gpus: bool,
}

impl<'a> Join<'a> {
    /// A join with `history`, for a bill in `currency`.
    pub fn new(history: &'a History, currency: &'a str) -> Self {
        let mut named: BTreeMap<(String, bool), Vec<usize>> = BTreeMap::new();
        for (index, node) in history.nodes.iter().enumerate() {
            keys::of_node(node).into_iter().for_each(|key| named.entry(key).or_default().push(index));
        }
        let (mut by_key, mut numbers, mut machines) = (HashMap::new(), BTreeMap::new(), Vec::new());
        for ((key, is_set), mut nodes) in named {
            nodes.dedup();
            // A name that nodes of two clusters share says nothing of which is meant.
            if is_set
                || nodes.iter().all(|own| history.nodes[*own].cluster.name == history.nodes[nodes[0]].cluster.name)
            {
                let number = *numbers.entry((nodes.clone(), is_set)).or_insert_with(|| {
                    machines.push(Machine { nodes, is_set, ..Machine::default() });
                    machines.len() - 1
                });
                by_key.insert(key, number);
            }
        }
        let (files, strays, commitments, period, has_window, rows, gpu_rows) = Default::default();
        Self { history, currency, files, by_key, machines, strays, commitments, period, has_window, rows, gpu_rows }
    }

    /// Begins the next file.
    pub fn begin(&mut self, name: String, dialect: Dialect) {
        self.files.push((name, dialect));
    }

    /// Adds a row of that file.
    pub fn add(&mut self, cells: &dyn Cells) -> Result<(), String> {
        let Some((_, dialect)) = self.files.last() else { return Ok(()) };
        let charge = Charge { dialect: *dialect, cells };
        self.rows += 1;
        let currency = charge.text(Field::Currency);
        if !currency.is_empty() && !currency.eq_ignore_ascii_case(self.currency) {
            return Err(format!(
                "it is in {currency}, and reports are in {}. Set currency = \"{currency}\" in the settings",
                self.currency
            ));
        }
        let (period, window) = (charge.period()?, self.history.window);
        self.period = self.period.into_iter().chain(period).reduce(Span::hull);
        self.has_window |= period.is_some_and(|own| own.overlaps(window));
        let is_elsewhere = period.is_some_and(|own| !own.overlaps(window) && !window.contains(own.start));
        let purpose = if is_elsewhere { Purpose::Other } else { charge.purpose() };
        if purpose == Purpose::Other {
            return Ok(());
        }
        let machine = keys::of_charge(&charge).iter().find_map(|key| self.by_key.get(key).copied());
        let (is_gpus, commitment) = (machine.is_some() || charge.names_gpus(), charge.commitment());
        if !is_gpus && commitment.is_empty() && purpose == Purpose::Usage {
            return Ok(());
        }
        let period = period.filter(|own| !own.is_empty()).ok_or("its period is missing, or ends where it starts")?;
        let cost = charge.cost()?;
        let within = cost * period.intersect(window).length().hours() / period.length().hours();
        if purpose == Purpose::Unused {
            let own = self.commitments.entry(commitment.into()).or_default();
            own.names_gpus |= is_gpus;
            own.unused.add(&charge, within);
            return Ok(());
        }
        if !commitment.is_empty() {
            let own = &mut self.commitments.entry(commitment.to_string()).or_default().used;
            *own = (own.0 + within, own.1 + if is_gpus { within } else { 0.0 });
        }
        self.gpu_rows += u64::from(is_gpus);
        match machine {
            Some(machine) => self.book(machine, period, cost, &charge)?,
            None if is_gpus => self.strays.entry(charge.text(Field::Resource).into()).or_default().add(&charge, within),
            None => {}
        }
        Ok(())
    }

    fn book(&mut self, machine: usize, period: Span, cost: f64, charge: &Charge) -> Result<(), String> {
        let (own, hours) = (&mut self.machines[machine], charge.hours()?);
        let first = (self.files.len() as u32, fingerprint(format!("{cost:.6} {hours:?}").as_bytes()) as u32);
        if cost == 0.0 {
            return Ok(());
        }
        let sum = own.sums.entry(period).or_insert(Sum { cost: 0.0, hours: 0.0, first });
        // Parts of one export may each have a row for the hour, but together no more than the hour.
        let is_too_long = hours.is_none_or(|hours| sum.hours + hours > period.length().hours() * 1.01);
        if !own.is_set && sum.first.0 != first.0 && (sum.first.1 == first.1) && is_too_long {
            let other = &self.files[sum.first.0 as usize - 1].0;
            return Err(format!("{other} has the same row, so it would count twice. Give only one copy of each month"));
        }
        (sum.cost, sum.hours) = (sum.cost + cost, sum.hours + hours.unwrap_or(0.0));
        own.covered += if charge.commitment().is_empty() { 0.0 } else { cost };
        Ok(())
    }

    /// The bill, once every row was added.
    pub fn finish(self) -> Result<Bill, BillError> {
        let (history, period) = (self.history, self.period.ok_or(BillError::Empty)?);
        // A month in another time zone reaches a few hours into the next.
        let shared = period.intersect(history.window).length();
        if !self.has_window || (shared < Millis::DAY && shared * 40 < history.window.length().min(period.length())) {
            return Err(BillError::OtherTime { period, window: history.window });
        }
        let (mut parts, mut is_committed) = (vec![Vec::new(); history.nodes.len()], vec![false; history.nodes.len()]);
        let (mut matched, mut outside) = (Money::ZERO, Money::ZERO);
        for machine in &self.machines {
            let all: f64 = machine.sums.values().map(|sum| sum.cost).sum();
            for (period, sum) in machine.sums.iter().filter(|_| all > 0.0) {
                let lives = machine.nodes.iter().map(|node| (*node, history.nodes[*node].life.intersect(*period)));
                let lives: Vec<(usize, Span)> = lives.filter(|(_, life)| !life.is_empty()).collect();
                let (seen, ran) = machine.hours(*period, sum, &lives, history.window);
                let part = if seen > 0.0 { (seen / ran).min(1.0) } else { 0.0 };
                matched += Money::of(sum.cost * part);
                // The rest of a period that reaches beyond the window is taken to lie there.
                outside +=
                    Money::of(if period.intersect(history.window) == *period { sum.cost * (1.0 - part) } else { 0.0 });
                lives.into_iter().for_each(|(node, life)| parts[node].push((life, Rate::hourly(sum.cost / ran))));
            }
            machine.nodes.iter().for_each(|node| is_committed[*node] |= all > 0.0 && machine.covered * 2.0 > all);
        }
        let mut strays: Vec<Item> = self.strays.into_iter().map(|(id, item)| Item { id, ..item }).collect();
        strays.sort_by_key(|own| std::cmp::Reverse(own.cost));
        Ok(Bill {
            formats: self.files.iter().map(|(_, dialect)| dialect.as_str()).collect(),
            period,
            rows: self.rows,
            gpu_rows: self.gpu_rows,
            tariffs: parts
                .iter()
                .zip(is_committed)
                .map(|(parts, is_committed)| Tariff::of(parts, is_committed))
                .collect(),
            matched,
            outside,
            strays,
            commitments: self.commitments.into_iter().filter_map(|(id, own)| own.for_gpus(id)).collect(),
        })
    }
}

impl Machine {
    /// The hours of `period` in which its nodes were seen, and those for which it was billed.
    fn hours(&self, period: Span, sum: &Sum, lives: &[(usize, Span)], window: Span) -> (f64, f64) {
        let total =
            |length: &dyn Fn(Span) -> Millis| lives.iter().map(|(_, life)| length(*life)).sum::<Millis>().hours();
        // Where the bill does not say, a node that the window cuts is taken to have lasted through the period.
        let uncut = |life: Span| {
            let start = if life.start == window.start { period.start } else { life.start };
            Span::new(start, if life.end == window.end { period.end } else { life.end }).length()
        };
        let most = if self.is_set { f64::INFINITY } else { period.length().hours() };
        (total(&Span::length), if sum.hours > 0.0 { sum.hours.min(most) } else { total(&uncut) })
    }
}

impl Commitment {
    /// One that also covers other machines is shared by what each used of it.
    fn for_gpus(self, id: String) -> Option<Item> {
        let share = if self.used.0 > 0.0 { self.used.1 / self.used.0 } else { f64::from(self.names_gpus) };
        (share > 0.0).then(|| Item { id, cost: self.unused.cost.scaled(share), ..self.unused })
    }
}

impl Item {
    fn add(&mut self, charge: &Charge, cost: f64) {
        if self.rows == 0 {
            self.description = charge.text(Field::Description).into();
        }
        (self.rows, self.cost) = (self.rows + 1, self.cost + Money::of(cost));
    }
}

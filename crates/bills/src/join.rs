//! Sums rows by the node that they name, and makes rates of the sums.

use std::collections::{BTreeMap, HashMap};

use model::{History, Limit, Millis, Money, Span};

use crate::charge::{Charge, Meter, Purpose};
use crate::dialect::Field;
use crate::machine::{Machine, Origin, Row, part_within};
use crate::reservations::Reservations;
use crate::{Bill, BilledRates, Cells, Dialect, Item, keys};

/// Files that both bill one in this many of the smaller one's rows are two exports of one time.
const REPEATS_OF_A_COPY: u64 = 20;
/// Only these are kept one by one. Rows for the fleet's nodes are summed, and the rest passed over.
const UNMATCHED: Limit = Limit::count("the bill", 1_000_000, "commitments and GPU machines that are no nodes");

/// A bill that is being read.
pub struct Join<'a> {
    history: &'a History,
    currency: &'a str,
    files: Vec<File>,
    by_key: HashMap<String, usize>,
    machines: Vec<Machine>,
    strays: BTreeMap<String, Item>,
    commitments: BTreeMap<String, Commitment>,
    reservations: Reservations,
    period: Option<Span>,
    has_window: bool,
    rows: u64,
    gpu_rows: u64,
    credits: Money,
}

struct File {
    name: String,
    dialect: Dialect,
    /// Those for the time of a node.
    rows: u64,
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
    /// Two of its files are for the same time.
    #[error(
        "{0} and {1} both have the same time of the same machines, so it would count twice. Give only the latest export of each month"
    )]
    Twice(String, String),
}

#[derive(Default)]
struct Commitment {
    unused: Item,
    /// What was used of it, and of that on GPUs.
    used: (Money, Money),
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
                || nodes.iter().all(|node| history.nodes[*node].cluster.name == history.nodes[nodes[0]].cluster.name)
            {
                let number = *numbers.entry((nodes.clone(), is_set)).or_insert_with(|| {
                    machines.push(Machine::new(nodes, is_set));
                    machines.len() - 1
                });
                by_key.insert(key, number);
            }
        }
        let (files, strays, commitments, period, has_window, rows, gpu_rows, credits) = Default::default();
        Self {
            history,
            currency,
            files,
            by_key,
            machines,
            strays,
            commitments,
            reservations: Reservations::default(),
            period,
            has_window,
            rows,
            gpu_rows,
            credits,
        }
    }

    /// Begins the next file.
    pub fn begin(&mut self, name: String, dialect: Dialect) {
        self.files.push(File { name, dialect, rows: 0 });
    }

    /// Adds a row of that file.
    pub fn add(&mut self, cells: &dyn Cells) -> Result<(), String> {
        let Some(File { dialect, .. }) = self.files.last() else { return Ok(()) };
        let charge = Charge { dialect: *dialect, cells };
        self.rows += 1;
        UNMATCHED.check(self.strays.len() + self.commitments.len() + self.reservations.len())?;
        let currency = charge.text(Field::Currency);
        if !currency.is_empty() && !currency.eq_ignore_ascii_case(self.currency) {
            if currency.len() != 3 || !currency.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                return Err(format!("`{currency:.40}` is not a currency. If this is a row of totals, remove it"));
            }
            return Err(format!(
                "it is in {currency}, and reports are in {}. Set currency = \"{currency}\" in the settings",
                self.currency
            ));
        }
        let (period, window) = (charge.period()?, self.history.window);
        // A later bill corrects an earlier month, and is not that month's bill for it.
        if !charge.is_correction() {
            self.period = self.period.into_iter().chain(period).reduce(Span::hull);
            self.has_window |= period.is_some_and(|span| span.overlaps(window));
        }
        let is_elsewhere = period.is_some_and(|span| !span.overlaps(window) && !window.contains(span.start));
        let purpose = charge.purpose();
        // A block is paid for once, perhaps long before the window.
        if matches!(purpose, Purpose::Reserved | Purpose::UnusedReservation | Purpose::BlockFee) {
            // The row of a purchase may have only its moment.
            let lasting = |span: Span| if span.is_empty() { Span::starting(span.start, Millis::HOUR) } else { span };
            let period = period.filter(|_| charge.names_gpus()).map(lasting);
            return period.map_or(Ok(()), |period| self.reservations.add(&charge, purpose, period, window));
        } else if is_elsewhere || purpose == Purpose::Other {
            return Ok(());
        }
        let machine = keys::of_charge(&charge).iter().find_map(|key| self.by_key.get(key).copied());
        if purpose == Purpose::Credit {
            let period = period.filter(|span| machine.is_some() && !span.is_empty());
            self.credits += period.map_or(Money::ZERO, |span| part_within(charge.cost().unwrap_or(0.0), span, window));
            return Ok(());
        }
        let (is_gpus, commitment) = (machine.is_some() || charge.names_gpus(), charge.commitment());
        if !is_gpus && commitment.is_empty() && purpose != Purpose::Unused {
            return Ok(());
        }
        let period = period.filter(|span| !span.is_empty()).ok_or("its period is missing, or ends where it starts")?;
        let cost = charge.cost()?;
        let within = part_within(cost, period, window);
        if purpose == Purpose::Unused {
            let commitment = self.commitments.entry(commitment.into()).or_default();
            commitment.names_gpus |= is_gpus;
            commitment.unused.add(&charge, within);
            return Ok(());
        }
        if !commitment.is_empty() {
            let sums = &mut self.commitments.entry(commitment.to_string()).or_default().used;
            *sums = (sums.0 + within, sums.1 + if is_gpus { within } else { Money::ZERO });
        }
        self.gpu_rows += u64::from(is_gpus);
        match machine {
            Some(machine) if purpose == Purpose::Amendment || cost < 0.0 => self.machines[machine].amend(period, cost),
            Some(machine) => self.book(machine, period, cost, &charge)?,
            None if is_gpus => self.add_stray(period, cost, &charge)?,
            None => {}
        }
        Ok(())
    }

    fn book(&mut self, machine: usize, period: Span, cost: f64, charge: &Charge) -> Result<(), String> {
        let (file, is_covered) = (self.files.len() - 1, !charge.commitment().is_empty());
        let origin = Origin { file: file as u32, mark: charge.mark() };
        self.files[file].rows += 1;
        self.machines[machine].is_reserved |= charge.is_in_reservation();
        self.machines[machine].book(period, Row { cost, meter: charge.meter()?, is_covered, origin });
        Ok(())
    }

    /// Only the time that can't lie outside the window counts, since it may be a node that came later or left before.
    fn add_stray(&mut self, period: Span, cost: f64, charge: &Charge) -> Result<(), String> {
        let (whole, window) = (period.length().hours(), self.history.window);
        let beyond = whole - period.intersect(window).length().hours();
        let within = match charge.meter()? {
            Meter::Machine(hours) if hours > 0.0 && hours < whole => Money::of(cost * (1.0 - beyond / hours).max(0.0)),
            _ => part_within(cost, period, window),
        };
        if within != Money::ZERO || cost == 0.0 {
            self.strays.entry(charge.text(Field::Resource).into()).or_default().add(charge, within);
        }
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
        let mut bill =
            Bill { period, rows: self.rows, gpu_rows: self.gpu_rows, credits: self.credits, ..Bill::default() };
        let mut repeats: BTreeMap<[u32; 2], u64> = BTreeMap::new();
        for machine in self.machines {
            bill.reserved_nodes.extend(machine.nodes.iter().filter(|_| machine.is_reserved));
            let settlement = machine.settle(history);
            for (node, span, rate) in settlement.rates {
                parts[node].push((span, rate));
                is_committed[node] |= settlement.is_committed;
            }
            for (files, cost) in settlement.repeats {
                *repeats.entry([files[0].min(files[1]), files[0].max(files[1])]).or_default() += 1;
                bill.repeated += cost;
            }
            (bill.matched, bill.outside) = (bill.matched + settlement.matched, bill.outside + settlement.outside);
            bill.credits += settlement.left_out;
        }
        for (files, count) in repeats.into_iter().filter(|([first, second], _)| first != second) {
            let [first, second] = files.map(|index| &self.files[index as usize]);
            if count * REPEATS_OF_A_COPY >= first.rows.min(second.rows) {
                return Err(BillError::Twice(first.name.clone(), second.name.clone()));
            }
        }
        let settled = self.reservations.settle(history, period, |node| !parts[node].is_empty());
        bill.reserved_nodes.extend(settled.reserved.into_keys());
        bill.repeated += settled.repeated;
        for (node, span, rate) in settled.rates {
            parts[node].push((span, rate));
            bill.matched += rate.for_length(span.length());
        }
        let commitments = self.commitments.into_iter().filter_map(|(id, commitment)| commitment.for_gpus(id));
        let mut strays: Vec<Item> = self.strays.into_iter().map(|(id, item)| Item { id, ..item }).collect();
        strays.extend(settled.undated);
        strays.sort_by_key(|item| std::cmp::Reverse(item.cost));
        Ok(Bill {
            formats: self.files.iter().map(|file| file.dialect.as_str()).collect(),
            billed_rates_by_node: parts
                .iter()
                .zip(is_committed)
                .map(|(parts, is_committed)| BilledRates::of(parts, is_committed))
                .collect(),
            strays,
            commitments: commitments.chain(settled.unused).collect(),
            ..bill
        })
    }
}

impl Commitment {
    /// One that also covers other machines is shared by what each used of it.
    fn for_gpus(self, id: String) -> Option<Item> {
        let share = self.used.1.over(self.used.0).unwrap_or(self.names_gpus.into());
        (share > 0.0).then(|| Item { id, cost: self.unused.cost.scaled(share), ..self.unused })
    }
}

impl Item {
    pub(crate) fn add(&mut self, charge: &Charge, cost: Money) {
        if self.rows == 0 {
            self.description = charge.text(Field::Description).into();
        }
        (self.rows, self.cost) = (self.rows + 1, self.cost + cost);
    }
}

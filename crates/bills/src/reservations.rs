//! Capacity reservations. A bill says how many hours of each were kept and how many went unused, but not by whom.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::{CapacityType, History, Millis, Money, Node, Rate, Span, Spans};

use crate::Item;
use crate::charge::{Charge, Meter, Purpose};
use crate::machine::part_within;

/// The reservations of machines with GPUs, by their IDs.
#[derive(Default)]
pub(crate) struct Reservations(BTreeMap<String, Reservation>);

#[derive(Default)]
struct Reservation {
    instance_type: Option<String>,
    /// The hours in the window that it kept, less those that went unused.
    used_hours: f64,
    /// The most machines that it kept at once, and when it kept any.
    machines: f64,
    kept: Option<Span>,
    unused: Item,
    /// The prices of a Capacity Block and of its extensions, by the time of their rows.
    fees: BTreeMap<Span, f64>,
    /// The time and the cost of each row that has a cost, and the cost of those that came twice.
    seen: BTreeSet<(Span, u64)>,
    repeated: Money,
}

/// What the reservations mean for a history's nodes.
#[derive(Default)]
pub(crate) struct Settled {
    /// The nodes that ran in one, each with that time.
    pub reserved: BTreeMap<usize, Spans>,
    /// Each a node in a Capacity Block, some of its time, and its rate then.
    pub rates: Vec<(usize, Span, Rate)>,
    pub unused: Vec<Item>,
    /// The fees of blocks whose time the bill does not give.
    pub undated: Vec<Item>,
    pub repeated: Money,
}

impl Reservations {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, charge: &Charge, purpose: Purpose, period: Span, window: Span) -> Result<(), String> {
        let reservation = self.0.entry(charge.reservation()).or_default();
        reservation.instance_type = reservation.instance_type.take().or(charge.instance_type());
        let hours = if let Meter::Machine(hours) = charge.meter()? { hours } else { 0.0 };
        let hours_within = hours * period.intersect(window).length().hours() / period.length().hours();
        let cost = match purpose {
            Purpose::BlockFee => {
                *reservation.fees.entry(period).or_default() += charge.cost()?;
                charge.cost()?
            }
            Purpose::UnusedReservation if period.overlaps(window) => {
                reservation.used_hours -= hours_within;
                reservation.unused.add(charge, part_within(charge.cost()?, period, window));
                charge.cost()?
            }
            Purpose::Reserved => {
                reservation.used_hours += hours_within;
                reservation.machines = reservation.machines.max((hours / period.length().hours()).round());
                reservation.kept = Some(reservation.kept.map_or(period, |kept| kept.hull(period)));
                0.0
            }
            _ => 0.0,
        };
        if cost > 0.0 && !reservation.seen.insert((period, cost.to_bits())) {
            reservation.repeated += Money::of(cost);
        }
        Ok(())
    }

    /// The bill's rows cover `period`. `has_cost` says whether other rows charge for a node. Those of a Capacity Block don't.
    pub fn settle(self, history: &History, period: Span, has_cost: impl Fn(usize) -> bool) -> Settled {
        let mut settled = Settled::default();
        let mut all = Vec::from_iter(self.0);
        // Blocks go first, since their nodes have no other price.
        all.sort_by_key(|(_, reservation)| reservation.fees.is_empty());
        for (id, mut reservation) in all {
            let mut nodes = reservation.nodes_of_its_type(history);
            let (blocks, undated) = reservation.blocks(period, history.window);
            if blocks.is_empty() {
                settled.add_longest(reservation.used_hours, &nodes);
            }
            nodes.retain(|(index, _)| !has_cost(*index));
            for (block, fee) in blocks {
                reservation.unused.cost += settled.add_block(fee, block, reservation.machines, &nodes, history.window);
            }
            let fee = Item { id: id.clone(), cost: undated, rows: 1, ..Item::default() };
            settled.undated.extend((undated > Money::ZERO).then_some(fee));
            settled.repeated += reservation.repeated;
            settled.unused.extend((reservation.unused.cost > Money::ZERO).then_some(Item { id, ..reservation.unused }));
        }
        settled
    }
}

impl Reservation {
    /// Each with its place in the history, those that are labelled as reserved first, and then the longest-running.
    fn nodes_of_its_type<'a>(&self, history: &'a History) -> Vec<(usize, &'a Node)> {
        let may_be_in_it = |(_, node): &(usize, &Node)| {
            let name = node.machine.instance_type.as_deref().or_else(|| Some(node.machine.shape()?.name));
            name.is_some()
                && name == self.instance_type.as_deref()
                && node.machine.capacity_type() != CapacityType::Spot
        };
        let mut nodes: Vec<_> = history.nodes.iter().enumerate().filter(may_be_in_it).collect();
        nodes.sort_by_key(|(_, node)| {
            Reverse((node.machine.capacity_type() == CapacityType::Reserved, node.life.length()))
        });
        nodes
    }

    /// The time and the fee of each block, and what was paid within `window` for blocks of no known time.
    fn blocks(&self, bill_period: Span, window: Span) -> (BTreeMap<Span, f64>, Money) {
        // A block is sold by the day. One that is kept until the bill ends may go on beyond it.
        let whole = self.kept.filter(|kept| kept.end < bill_period.end || kept.length().0 % Millis::DAY.0 == 0);
        let (mut blocks, mut undated) = (BTreeMap::new(), Money::ZERO);
        for (billed, fee) in &self.fees {
            // A fee's row has the block's time, or only the hour in which it was paid.
            match Some(*billed).filter(|span| span.length() >= Millis::DAY).or(whole) {
                Some(block) => *blocks.entry(block).or_default() += fee,
                None => undated += part_within(*fee, *billed, window),
            }
        }
        (blocks, undated)
    }
}

impl Settled {
    /// Spreads a block's `fee` over its machines and hours, and returns the part in `window` that no node used.
    fn add_block(&mut self, fee: f64, block: Span, machines: f64, nodes: &[(usize, &Node)], window: Span) -> Money {
        let unclaimed = |(index, node): &(usize, &Node)| {
            let within = Spans::from(node.life.intersect(block));
            (*index, within.minus(self.reserved.get(index).unwrap_or(&Spans::default())))
        };
        let times: Vec<(usize, Spans)> = nodes.iter().map(unclaimed).filter(|(_, time)| !time.is_empty()).collect();
        let spans = || times.iter().flat_map(|(_, time)| time.iter());
        let most_at_once = || spans().map(|span| spans().filter(|other| other.contains(span.start)).count()).max();
        let machines = if machines > 0.0 { machines } else { most_at_once().unwrap_or(1) as f64 };
        let rate = Rate::hourly(fee / machines / block.length().hours());
        let mut unused = part_within(fee, block, window);
        for (index, time) in times {
            // A node for most of whose time there is no room ran in another block.
            if unused.scaled(2.0) >= rate.for_length(time.length()) {
                unused = unused - rate.for_length(time.length());
                self.rates.extend(time.iter().map(|span| (index, span, rate)));
                let claimed = self.reserved.entry(index).or_default();
                *claimed = claimed.union(&time);
            }
        }
        unused.max(Money::ZERO)
    }

    /// Takes the nodes that ran longest to be in a reservation, as far as its `used_hours` reach.
    fn add_longest(&mut self, used_hours: f64, nodes: &[(usize, &Node)]) {
        let mut left = used_hours;
        for (index, node) in nodes {
            // A node that was in it for most of its time counts as in it.
            if left * 2.0 > node.life.length().hours() && !self.reserved.contains_key(index) {
                self.reserved.insert(*index, node.life.into());
                left -= node.life.length().hours();
            }
        }
    }
}

//! Capacity reservations. A bill says how many hours of each were kept and how many went unused, but not by whom.

use std::collections::BTreeMap;

use model::{History, Millis, Money, Node, Rate, Span};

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
    /// The price of a Capacity Block, and the time of its row.
    fee: Option<(f64, Span)>,
}

/// What the reservations mean for a history's nodes.
#[derive(Default)]
pub(crate) struct Settled {
    /// The nodes that ran in one.
    pub reserved_nodes: Vec<usize>,
    /// Each a node in a Capacity Block, some of its time, and its rate then.
    pub rates: Vec<(usize, Span, Rate)>,
    pub unused: Vec<Item>,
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
        match purpose {
            Purpose::BlockFee => {
                reservation.fee = Some((reservation.fee.map_or(0.0, |(fee, _)| fee) + charge.cost()?, period))
            }
            Purpose::UnusedReservation if period.overlaps(window) => {
                reservation.used_hours -= hours_within;
                reservation.unused.add(charge, part_within(charge.cost()?, period, window));
            }
            Purpose::Reserved => {
                reservation.used_hours += hours_within;
                reservation.machines = reservation.machines.max((hours / period.length().hours()).round());
                reservation.kept = Some(reservation.kept.map_or(period, |kept| kept.hull(period)));
            }
            _ => {}
        }
        Ok(())
    }

    /// `has_cost` says whether other rows charge for a node. Those of a Capacity Block don't.
    pub fn settle(self, history: &History, has_cost: impl Fn(usize) -> bool) -> Settled {
        let mut settled = Settled::default();
        for (id, mut reservation) in self.0 {
            let is_of_type = |node: &Node| {
                let name = node.machine.instance_type.as_deref().or_else(|| Some(node.machine.shape()?.name));
                name.is_some() && name == reservation.instance_type.as_deref()
            };
            let mut nodes: Vec<(usize, &Node)> =
                history.nodes.iter().enumerate().filter(|(_, node)| is_of_type(node)).collect();
            nodes.retain(|(index, _)| !settled.reserved_nodes.contains(index));
            if let Some((fee, billed)) = reservation.fee {
                // The fee's row has the block's time, or only the hour in which it was paid.
                let Some(block) = Some(billed).filter(|span| span.length() >= Millis::DAY).or(reservation.kept) else {
                    continue;
                };
                nodes.retain(|(index, node)| !has_cost(*index) && node.life.overlaps(block));
                let unused = settled.add_block(fee, block, reservation.machines, &nodes, history.window);
                reservation.unused.cost += unused;
            } else {
                settled.add_longest(reservation.used_hours, nodes);
            }
            settled.unused.extend((reservation.unused.cost > Money::ZERO).then_some(Item { id, ..reservation.unused }));
        }
        settled
    }
}

impl Settled {
    /// Spreads a block's `fee` over its machines and hours, and returns the part in `window` that no node used.
    fn add_block(&mut self, fee: f64, block: Span, machines: f64, nodes: &[(usize, &Node)], window: Span) -> Money {
        let at_once = |node: &Node| nodes.iter().filter(|(_, other)| other.life.contains(node.life.start)).count();
        let machines = if machines > 0.0 {
            machines
        } else {
            nodes.iter().map(|(_, node)| at_once(node)).max().unwrap_or(1) as f64
        };
        let rate = Rate::hourly(fee / machines / block.length().hours());
        let mut unused = part_within(fee, block, window);
        for (index, node) in nodes {
            self.reserved_nodes.push(*index);
            self.rates.push((*index, node.life.intersect(block), rate));
            unused = unused - rate.for_length(node.life.intersect(block).length());
        }
        unused.max(Money::ZERO)
    }

    /// Takes the nodes that ran longest to be in a reservation, as far as its `used_hours` reach.
    fn add_longest(&mut self, used_hours: f64, mut nodes: Vec<(usize, &Node)>) {
        nodes.retain(|(_, node)| node.machine.capacity_type() != model::CapacityType::Spot);
        nodes.sort_by_key(|(_, node)| std::cmp::Reverse(node.life.length()));
        let mut left = used_hours;
        for (index, node) in nodes {
            // A node that was in it for most of its time counts as in it.
            if left * 2.0 > node.life.length().hours() {
                self.reserved_nodes.push(index);
                left -= node.life.length().hours();
            }
        }
    }
}

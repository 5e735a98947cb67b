//! What a replay saves once prepaid capacity is not renewed. That is paid for around the clock, so only what no hour
//! needs can go.

use std::collections::BTreeMap;

use jiff::civil::Date;
use model::{Millis, Money, Name, Rate, Span};

use crate::pool_group::PoolGroup;
use crate::replayed::Replay;
use crate::workload::most_at_once;

/// The saving in the window, by the last day of the term where that is known.
#[derive(Default)]
pub(crate) struct AtRenewal(BTreeMap<Option<Date>, Money>);

/// Prepaid nodes that can stand in for each other.
#[derive(Default)]
struct Alike {
    recorded: Vec<Span>,
    needed: Vec<Span>,
    cheapest: Option<Rate>,
}

impl AtRenewal {
    pub fn of(pool_group: &PoolGroup, Replay { hosts, bill, .. }: &Replay) -> Self {
        let mut kinds: BTreeMap<(&Name, String), BTreeMap<Option<Date>, Alike>> = BTreeMap::new();
        for (number, (candidate, host)) in pool_group.candidates.iter().zip(hosts).enumerate() {
            let Some(price) = candidate.node_ledger.price.as_ref().filter(|price| price.committed) else { continue };
            let terms = kinds.entry((&host.kind.pool, host.kind.machine_name())).or_default();
            let (alike, life) = (terms.entry(price.until).or_default(), candidate.node().life);
            alike.recorded.push(life);
            match bill.taken_by_waiting_pods.binary_search(&number) {
                Ok(_) => alike.needed.push(life),
                Err(_) => alike.needed.extend(host.paid.iter()),
            }
            alike.cheapest = Some(alike.cheapest.map_or(price.node_hour, |rate| rate.min(price.node_hour)));
        }
        // A prepaid node that a replay adds is a recorded one that is set up anew.
        for host in hosts.iter().filter(|host| host.recorded.is_none() && host.kind.cost.rate().is_none()) {
            let terms = kinds.get_mut(&(&host.kind.pool, host.kind.machine_name()));
            if let Some(alike) = terms.and_then(|terms| terms.values_mut().next()) {
                alike.needed.extend(host.paid.iter());
            }
        }
        let (mut savings, length): (Self, Millis) = (Self::default(), pool_group.window.length());
        for (until, alike) in kinds.into_values().flatten() {
            let fewer = f64::from(most_at_once(alike.recorded)) - f64::from(most_at_once(alike.needed));
            *savings.0.entry(until).or_default() += alike.cheapest.unwrap_or_default().scaled(fewer).for_length(length);
        }
        for (until, rate) in &bill.commitments_never_used {
            *savings.0.entry(*until).or_default() += rate.for_length(length);
        }
        savings
    }

    pub fn total(&self) -> Money {
        self.0.values().copied().sum()
    }

    /// The day by which all of the difference from `before` has arrived, if each of its terms has a known end.
    pub fn last_day_since(&self, before: &Self) -> Option<Date> {
        let of = |savings: &Self, until| savings.0.get(until).copied().unwrap_or_default();
        let changed = self.0.keys().chain(before.0.keys()).filter(|until| of(self, *until) != of(before, *until));
        changed.copied().collect::<Option<Vec<Date>>>()?.into_iter().max()
    }
}

//! The ledger hour by hour. They are drawn up for one node at a time, since all at once would be large.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use model::Time;
use rayon::prelude::*;

use crate::meter::Meter;
use crate::periods::Periods;
use crate::{Filter, Key, Ledger, NodeLedger, Totals};

impl Ledger<'_> {
    /// What passes `filter`, by the hour on the local clock in which it lies.
    pub fn by_hour(&self, filter: &Filter) -> BTreeMap<DateTime, Totals> {
        let (settings, zone) = (self.settings, self.settings.zone());
        let periods = Periods::new(self.history.window, zone, &[Key::Hour]);
        let has_part = |node_ledger: &&NodeLedger| {
            node_ledger.entries().any(|entry| filter.passes_on(|key| !key.is_of_time(), &entry, settings))
        };
        let add = |mut sums: BTreeMap<Time, Totals>, node_ledger: &NodeLedger| {
            let meters = node_ledger.meters.iter().map(Meter::without_work).collect();
            let hourly = NodeLedger::new(
                node_ledger.node,
                node_ledger.price.clone(),
                node_ledger.prices.clone(),
                meters,
                &periods,
            );
            hourly
                .entries()
                .filter(|entry| filter.passes(entry, settings))
                .for_each(|entry| *sums.entry(entry.at.step().span().start).or_default() += entry.totals);
            sums
        };
        let parts: Vec<BTreeMap<Time, Totals>> =
            self.node_ledgers.par_iter().filter(has_part).fold(BTreeMap::new, add).collect();
        let mut hours = BTreeMap::new();
        for (time, totals) in parts.into_iter().flatten() {
            let local = zone.to_datetime(time.timestamp());
            *hours.entry(local.date().at(local.hour(), 0, 0, 0)).or_default() += totals;
        }
        hours
    }
}

//! What a month was worked out from. To know less of it later is no correction.

use std::collections::{BTreeMap, BTreeSet};

use ledger::Ledger;
use model::{Amount, GpuTime, Month, Pod, Rate};

/// A month that is worked out again with this much less of its hours has lost data.
const TOLERANCE: f64 = 0.001;

/// How much was known of a month.
#[derive(Clone)]
pub struct Basis {
    /// The month.
    pub month: Month,
    /// Its clusters.
    pub clusters: BTreeSet<String>,
    /// All its GPU time.
    pub time: GpuTime,
    /// The time that has no price.
    pub unpriced: GpuTime,
    /// The time of pods whose labels are known.
    pub labelled: GpuTime,
    /// The time that the bill covers. None without a bill.
    pub billed: Option<GpuTime>,
    /// The list price of each kind of machine, in US dollars. A closed month keeps these.
    pub list_prices: BTreeMap<String, Rate>,
    /// The settings' prices, commitments and exchange rate, as TOML. Not every closed month has them.
    pub price_keys: Option<String>,
}

impl Basis {
    pub(crate) fn of(ledger: &Ledger, month: Month) -> Self {
        let (node_ledgers, pricer) = (|| ledger.node_ledgers.iter(), ledger.pricer());
        let entries = || node_ledgers().flat_map(|node_ledger| node_ledger.entries());
        let all: Amount = entries().map(|entry| entry.totals.all()).sum();
        let labelled = entries().filter(|entry| entry.pod.is_some_and(Pod::has_labels));
        let billed = node_ledgers().filter_map(|node_ledger| {
            Some(GpuTime::of(node_ledger.node.machine.gpu_count.into(), node_ledger.billed_rates()?.length()))
        });
        Self {
            month,
            clusters: node_ledgers().map(|node_ledger| node_ledger.node.cluster.name.to_string()).collect(),
            time: all.time,
            unpriced: all.unpriced,
            labelled: labelled.map(|entry| entry.totals.all().time).sum(),
            billed: ledger.bill.map(|_| billed.sum()),
            price_keys: Some(ledger.settings.price_keys.clone()),
            list_prices: node_ledgers()
                .filter_map(|node_ledger| pricer.list_price_to_keep(&node_ledger.node.machine))
                .collect(),
        }
    }

    /// What is known less well now than it was in `earlier`.
    pub(crate) fn lost_since(&self, earlier: &Self) -> Option<&'static str> {
        let is_less = |less: GpuTime, more: GpuTime| less < more - earlier.time.scaled(TOLERANCE);
        Some(match (earlier.billed, self.billed) {
            _ if is_less(self.time, earlier.time) => "it now has fewer GPU-hours, so part of its history may be gone",
            _ if self.clusters.len() < earlier.clusters.len() => "one of its clusters was not read",
            _ if is_less(earlier.unpriced, self.unpriced) => "some of its nodes have no price any more",
            _ if is_less(self.labelled, earlier.labelled) => "the labels of its pods are not known any more",
            (Some(_), None) => "it was charged by a bill, and none is given for it",
            (Some(then), Some(now)) if is_less(now, then) => "part of its bill is missing",
            _ => return None,
        })
    }
}

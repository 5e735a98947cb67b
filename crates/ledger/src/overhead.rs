//! Hands each pool's unallocated time to its holders. That changes who pays, not where or when the money was spent.

use std::collections::BTreeMap;

use model::Name;

use crate::{Amount, Bucket, Entry, Filter, Key, Ledger, Totals};

/// The values of some columns, and whether they pass the filter's conditions on such columns.
type ColumnValues = (Vec<Option<Name>>, bool);

#[derive(Default)]
struct Pool {
    /// By the columns of the holder.
    holders: BTreeMap<ColumnValues, Amount>,
    /// By the columns of the node and the time.
    unheld: BTreeMap<ColumnValues, Totals>,
}

/// What each row is handed.
pub(crate) struct Overhead<'a> {
    columns: &'a [Key],
    pools: BTreeMap<(&'a Name, Option<&'a Name>), Pool>,
}

impl<'a> Overhead<'a> {
    /// Every entry is weighed, whether it passes `filter` or not, so that a filter does not change what a row costs.
    pub fn of(ledger: &'a Ledger, columns: &'a [Key], filter: &Filter) -> Self {
        let mut pools: BTreeMap<_, Pool> = BTreeMap::new();
        for entry in ledger.node_ledgers.iter().flat_map(|node_ledger| node_ledger.entries()) {
            let is_own = |key: &Key| key.is_of_holder() == entry.pod.is_some();
            let values = columns.iter().map(|key| is_own(key).then(|| key.value(&entry, ledger.settings))).collect();
            let (half, pool) = (
                (values, filter.passes_on(is_own, &entry, ledger.settings)),
                pools.entry(pool_of(&entry)).or_default(),
            );
            match entry.pod {
                Some(_) => *pool.holders.entry(half).or_default() += entry.totals.all(),
                None => *pool.unheld.entry(half).or_default() += entry.totals,
            }
        }
        pools.retain(|_, pool| pool.holders.values().any(|paid| *paid != Amount::default()));
        Self { columns, pools }
    }

    /// Whether `entry` is handed out. In a pool with no holder it keeps its row.
    pub fn takes(&self, entry: &Entry<'a>) -> bool {
        entry.pod.is_none() && self.pools.contains_key(&pool_of(entry))
    }

    /// Calls `add` with the values of a row and what it is handed, for the rows that pass the filter.
    pub fn hand_out(&self, mut add: impl FnMut(Vec<Option<Name>>, Totals)) {
        for pool in self.pools.values() {
            for ((place, _), unheld) in pool.unheld.iter().filter(|((_, passes), _)| *passes) {
                let mut handed = Totals::default();
                for ((holder, passes), reached) in pool.holders.keys().zip(running_shares(pool.holders.values())) {
                    let mut part = Totals::default();
                    for bucket in [Bucket::Unallocated, Bucket::Empty] {
                        part[bucket] = unheld[bucket].scaled(reached) - handed[bucket];
                    }
                    handed += part;
                    if *passes {
                        add(
                            (0..self.columns.len())
                                .map(|index| holder[index].clone().or(place[index].clone()))
                                .collect(),
                            part,
                        );
                    }
                }
            }
        }
    }
}

/// The share of each holder and those before it, by cost or else by time. Rounding what these come to, and not each
/// part, makes the parts add up to the whole.
pub fn running_shares<'a>(paid: impl Iterator<Item = &'a Amount> + Clone) -> impl Iterator<Item = f64> {
    let all: Amount = paid.clone().copied().sum();
    paid.scan(Amount::default(), move |served, amount| {
        *served += *amount;
        Some(served.cost.over(all.cost).or(served.time.over(all.time)).unwrap_or(0.0))
    })
}

/// The cluster and the pool of an entry, within which unallocated time is shared.
pub fn pool_of<'a>(entry: &Entry<'a>) -> (&'a Name, Option<&'a Name>) {
    (&entry.node_ledger.node.cluster.name, entry.node_ledger.node.machine.pool.as_ref())
}

//! Hands each pool's unallocated time to its holders. That changes who pays, not where or when the money was spent.

use std::collections::BTreeMap;

use model::Name;
use settings::Shared;

use crate::key::NONE;
use crate::{Amount, Bucket, Entry, Filter, Key, Ledger, Totals};

/// The holder of a team's part in a pool where it held nothing.
const SHARED: &str = "(shared)";

/// The values of some columns, and whether they pass the filter's conditions on such columns.
type ColumnValues = (Vec<Option<Name>>, bool);

#[derive(Default)]
struct Pool {
    /// By the columns of the holder, and by its team where the split depends on that.
    holders: BTreeMap<(ColumnValues, Name), Amount>,
    /// By the columns of the node and the time.
    unheld: BTreeMap<ColumnValues, Totals>,
}

/// What each row is handed.
pub(crate) struct Overhead<'a> {
    columns: &'a [Key],
    split: &'a Shared,
    pools: BTreeMap<(&'a Name, Option<&'a Name>), Pool>,
}

impl<'a> Overhead<'a> {
    /// Every entry is weighed, whether it passes `filter` or not, so that a filter does not change what a row costs.
    pub fn of(ledger: &'a Ledger, columns: &'a [Key], filter: &Filter) -> Self {
        let (mut pools, split) = (BTreeMap::<_, Pool>::new(), &ledger.settings.shared);
        for entry in ledger.node_ledgers.iter().flat_map(|node_ledger| node_ledger.entries()) {
            let is_own = |key: &Key| key.is_of_holder() == entry.pod.is_some();
            let values = columns.iter().map(|key| is_own(key).then(|| key.value(&entry, ledger.settings))).collect();
            let (half, pool) = (
                (values, filter.passes_on(is_own, &entry, ledger.settings)),
                pools.entry(pool_of(&entry)).or_default(),
            );
            match entry.pod {
                Some(_) => {
                    let team =
                        if *split == Shared::ByCost { NONE.into() } else { Key::Team.value(&entry, ledger.settings) };
                    *pool.holders.entry((half, team)).or_default() += entry.totals.all();
                }
                None => *pool.unheld.entry(half).or_default() += entry.totals,
            }
        }
        for pool in pools.values_mut() {
            pool.holders.retain(|_, paid| *paid != Amount::default());
            for team in split.standing_payers() {
                if pool.holders.keys().all(|(_, holding_team)| **holding_team != *team) {
                    pool.holders.insert((without_holder(team, columns, filter), team.into()), Amount::default());
                }
            }
        }
        pools.retain(|_, pool| !pool.holders.is_empty());
        Self { columns, split, pools }
    }

    /// Whether `entry` is handed out. In a pool with no holder it keeps its row.
    pub fn takes(&self, entry: &Entry<'a>) -> bool {
        entry.pod.is_none() && self.pools.contains_key(&pool_of(entry))
    }

    /// Calls `add` with the values of a row and what it is handed, for the rows that pass the filter.
    pub fn hand_out(&self, mut add: impl FnMut(Vec<Option<Name>>, Totals)) {
        for pool in self.pools.values() {
            let shares = running_shares(self.split, pool.holders.iter().map(|((_, team), paid)| (team, *paid)));
            for ((place, _), unheld) in pool.unheld.iter().filter(|((_, passes), _)| *passes) {
                let mut handed = Totals::default();
                for (((holder, passes), _), &reached) in pool.holders.keys().zip(&shares) {
                    let mut part = Totals::default();
                    for bucket in [Bucket::Unallocated, Bucket::Empty] {
                        part[bucket] = unheld[bucket].scaled(reached) - handed[bucket];
                    }
                    part.energy = unheld.energy.scaled(reached) - handed.energy;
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

/// The row of a team that pays its part of a pool in which it held nothing.
fn without_holder(team: &str, columns: &[Key], filter: &Filter) -> ColumnValues {
    let value = |key: &Key| key.is_of_holder().then(|| if *key == Key::Team { team.into() } else { SHARED.into() });
    let mut others =
        filter.conditions().iter().filter(|condition| condition.key.is_of_holder() && condition.key != Key::Team);
    (columns.iter().map(value).collect(), filter.passes_team(team) && others.all(|condition| !condition.is_among))
}

/// The share of each holder and those before it, given its team and what it paid. Rounding what these come to, and not
/// each part, makes the parts add up to the whole.
pub fn running_shares<'a>(split: &Shared, holders: impl Iterator<Item = (&'a Name, Amount)> + Clone) -> Vec<f64> {
    let part_of = |part: Amount, whole: Amount| part.cost.over(whole.cost).or(part.time.over(whole.time));
    if *split == Shared::ByCost {
        let all: Amount = holders.clone().map(|(_, paid)| paid).sum();
        let reach = |served: &mut Amount, (_, paid)| {
            *served += paid;
            Some(part_of(*served, all).unwrap_or(0.0))
        };
        return holders.scan(Amount::default(), reach).collect();
    }
    let mut by_team: BTreeMap<&Name, Amount> = BTreeMap::new();
    holders.clone().for_each(|(team, paid)| *by_team.entry(team).or_default() += paid);
    let reach = |served: &mut f64, (team, paid): (&Name, Amount)| {
        let weight =
            if let Shared::ByWeights(weights) = split { weights.get(&**team).copied().unwrap_or(0.0) } else { 1.0 };
        // Within a team it goes by cost.
        *served += weight * part_of(paid, by_team[team]).unwrap_or(1.0);
        Some(*served)
    };
    let reached: Vec<f64> = holders.scan(0.0, reach).collect();
    reached.iter().map(|served| served / reached[reached.len() - 1]).collect()
}

/// The cluster and the pool of an entry, within which unallocated time is shared.
pub fn pool_of<'a>(entry: &Entry<'a>) -> (&'a Name, Option<&'a Name>) {
    (&entry.node_ledger.node.cluster.name, entry.node_ledger.node.machine.pool.as_ref())
}

//! The ledger as lines that teams are billed by, in cents that add up however the lines are summed.

use std::collections::BTreeMap;

use model::{Cents, Money, Name, Workload};

use ledger::pool_of;
use ledger::{Amount, Key, Ledger, NodeLedger, UNALLOCATED};

/// The payer of commitments that were not used.
pub(crate) const UNUSED_COMMITMENT: &str = "(unused commitment)";

/// One line of a statement.
pub(crate) struct ChargeLine<'a> {
    /// Who pays.
    pub team: Name,
    /// For what.
    pub item: ChargeItem<'a>,
    /// Its time, and its exact cost.
    pub amount: Amount,
    /// What is billed.
    pub cents: Cents,
}

/// What a line is for.
pub(crate) enum ChargeItem<'a> {
    /// The time that a workload held on a node.
    Held(&'a NodeLedger<'a>, &'a Workload),
    /// A team's part of the time that no pod held there.
    Shared(&'a NodeLedger<'a>),
    /// That time, in a pool that had no holder.
    Unallocated(&'a NodeLedger<'a>),
    /// The commitment of this name.
    Unused(String),
}

/// Every line, node by node. Time is shared as `--share-unallocated` does.
pub fn charge_lines<'a>(ledger: &'a Ledger<'a>) -> Vec<ChargeLine<'a>> {
    let (mut lines, mut holders) = (Vec::new(), BTreeMap::<_, BTreeMap<Name, Amount>>::new());
    let mut add = |team, item, amount| lines.push(ChargeLine { team, item, amount, cents: Cents::default() });
    let mut unheld = Vec::new();
    for node_ledger in &ledger.node_ledgers {
        let mut held: BTreeMap<(Name, &Workload), Amount> = BTreeMap::new();
        let mut free = None;
        for entry in node_ledger.entries() {
            let (paid, team) = (entry.totals.all(), Key::Team.value(&entry, ledger.settings));
            if let Some(pod) = entry.pod {
                *holders.entry(pool_of(&entry)).or_default().entry(team.clone()).or_default() += paid;
                *held.entry((team, &pod.workload)).or_default() += paid;
            } else {
                free.get_or_insert((node_ledger, pool_of(&entry), Amount::default())).2 += paid;
            }
        }
        held.into_iter().for_each(|((team, workload), paid)| add(team, ChargeItem::Held(node_ledger, workload), paid));
        unheld.extend(free);
    }
    for (node_ledger, pool, free) in unheld {
        let teams = holders.entry(pool).or_default();
        teams.retain(|_, paid| *paid != Amount::default());
        ledger.settings.shared.standing_payers().for_each(|team| _ = teams.entry(team.into()).or_default());
        if teams.is_empty() {
            add(UNALLOCATED.into(), ChargeItem::Unallocated(node_ledger), free);
            continue;
        }
        let shares = ledger::running_shares(&ledger.settings.shared, teams.iter().map(|(team, paid)| (team, *paid)));
        let mut handed = Amount::default();
        for (team, reached) in teams.keys().zip(shares) {
            let before = std::mem::replace(&mut handed, free.scaled(reached));
            add(team.clone(), ChargeItem::Shared(node_ledger), handed - before);
        }
    }
    for unused in ledger.unused_commitments() {
        add(
            UNUSED_COMMITMENT.into(),
            ChargeItem::Unused(unused.name),
            Amount { cost: unused.cost, ..Amount::default() },
        );
    }
    lines.retain(|line| line.amount != Amount::default());
    round(&mut lines);
    lines
}

/// From the top down, so that the total and each team's two figures are within a cent of what they really are.
fn round(lines: &mut [ChargeLine]) {
    let mut cells: BTreeMap<(Name, bool), Vec<&mut ChargeLine>> = BTreeMap::new();
    for line in lines {
        cells.entry((line.team.clone(), matches!(line.item, ChargeItem::Shared(_)))).or_default().push(line);
    }
    let costs = |lines: &[&mut ChargeLine]| lines.iter().map(|line| line.amount.cost).collect::<Vec<_>>();
    let sums: Vec<Money> = cells.values().map(|cell| costs(cell).into_iter().sum()).collect();
    for (cell, cents) in cells.into_values().zip(Cents::nearest(sums.iter().copied().sum()).apportion(&sums)) {
        let parts = cents.apportion(&costs(&cell));
        cell.into_iter().zip(parts).for_each(|(line, cents)| line.cents = cents);
    }
}

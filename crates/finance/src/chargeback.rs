//! The ledger as lines that teams are billed by, in cents that add up however the lines are summed.

use std::collections::BTreeMap;

use model::{Cents, GpuTime, Money, Name, Workload};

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

/// Time whose rates are within a percent of each other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RateClass {
    Unpriced,
    Free,
    Priced(i64),
}

impl RateClass {
    fn of(amount: Amount) -> Self {
        match amount {
            _ if amount.unpriced > GpuTime::ZERO => Self::Unpriced,
            _ if amount.cost <= Money::ZERO => Self::Free,
            _ => Self::Priced((amount.cost.amount() / amount.time.hours()).log(1.01).round() as i64),
        }
    }
}

/// Every line. Each team's shared cost is what `--share-unallocated` gives it.
pub fn charge_lines<'a>(ledger: &'a Ledger<'a>) -> Vec<ChargeLine<'a>> {
    let (mut lines, mut holders) = (Vec::new(), BTreeMap::<_, BTreeMap<Name, Amount>>::new());
    let mut add = |team, item, amount| lines.push(ChargeLine { team, item, amount, cents: Cents::default() });
    let mut unheld = BTreeMap::<_, BTreeMap<RateClass, Vec<_>>>::new();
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
        if let Some((node_ledger, pool, free)) = free {
            unheld.entry(pool).or_default().entry(RateClass::of(free)).or_default().push((node_ledger, free));
        }
    }
    for (pool, classes) in unheld {
        let teams = holders.entry(pool).or_default();
        teams.retain(|_, paid| *paid != Amount::default());
        ledger.settings.shared.standing_payers().for_each(|team| _ = teams.entry(team.into()).or_default());
        if teams.is_empty() {
            for (node_ledger, free) in classes.into_values().flatten() {
                add(UNALLOCATED.into(), ChargeItem::Unallocated(node_ledger), free);
            }
            continue;
        }
        let shares = ledger::running_shares(&ledger.settings.shared, teams.iter().map(|(team, paid)| (team, *paid)));
        let payers: Vec<&Name> = teams.keys().collect();
        for nodes in classes.into_values() {
            for (node, payer, part) in split(&Vec::from_iter(nodes.iter().map(|(_, free)| *free)), &shares) {
                add(payers[payer].clone(), ChargeItem::Shared(nodes[node].0), part);
            }
        }
    }
    for unused in ledger.unused_commitments() {
        add(
            UNUSED_COMMITMENT.into(),
            ChargeItem::Unused(unused.name),
            Amount { cost: unused.cost, ..Amount::default() },
        );
    }
    lines.retain(|line| line.amount.rounded() != Amount::default());
    round(&mut lines);
    lines
}

/// Splits `amounts` among payers whose shares run up to `reached`: each the place of an amount, of its payer, and the
/// part. The payers take the amounts in turn, since a part of every amount for every payer would grow with their product.
fn split(amounts: &[Amount], reached: &[f64]) -> Vec<(usize, usize, Amount)> {
    let whole: Amount = amounts.iter().copied().sum();
    let share = |amount: Amount| amount.cost.over(whole.cost).or(amount.time.over(whole.time)).unwrap_or(0.0);
    let (mut parts, mut payer, mut before) = (Vec::new(), 0, Amount::default());
    for (place, amount) in amounts.iter().copied().enumerate() {
        let (start, end, mut handed) = (share(before), share(before + amount), Amount::default());
        while payer + 1 < reached.len() && reached[payer] < end {
            let fraction = ((reached[payer] - start) / share(amount)).max(0.0);
            let earlier = std::mem::replace(&mut handed, amount.scaled(fraction.min(1.0)));
            parts.push((place, payer, handed - earlier));
            payer += 1;
        }
        parts.push((place, payer, amount - handed));
        before += amount;
    }
    parts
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_amount_and_each_payer_keeps_its_sum_in_few_parts() {
        let amounts: Vec<Amount> =
            (1..=200).map(|hours| Amount::of_figures(hours.into(), f64::from(hours) * 3.0, 0.0)).collect();
        let reached: Vec<f64> = (0..=300).map(|payer| (f64::from(payer) / 300.0).powi(2)).collect();
        let (parts, whole) = (split(&amounts, &reached), amounts.iter().copied().sum::<Amount>());
        assert!(parts.len() <= amounts.len() + reached.len());
        for (place, amount) in amounts.iter().enumerate() {
            assert_eq!(parts.iter().filter(|part| part.0 == place).map(|part| part.2).sum::<Amount>(), *amount);
        }
        for (payer, share) in reached.iter().enumerate() {
            let paid: Amount = parts.iter().filter(|part| part.1 <= payer).map(|part| part.2).sum();
            assert!((paid.cost - whole.cost.scaled(*share)).amount().abs() < 1e-5, "{payer}");
        }
    }
}

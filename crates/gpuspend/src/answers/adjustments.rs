//! What has changed in a closed month, and whether that is a correction or only a loss of knowledge.

use std::collections::BTreeMap;

use ledger::{Ledger, Pricer};
use model::{Cents, Gap, GapCode, GpuTime, Month};
use report::documents::{Basis, Line, LineKind, Statement};

use super::statement::summed;
use super::{gap, rounded};

/// A month that is worked out again with this much less of its hours has lost data.
const TOLERANCE: f64 = 0.001;

/// Adds what has changed in a `closed` month, now that it was worked out `again`. `later` are the statements that were
/// closed since, in order, which may have corrected it already.
pub fn adjusted(
    mut statement: Statement,
    closed: &Statement,
    again: Result<Statement, String>,
    later: &[Statement],
) -> Statement {
    let best_known = later.iter().flat_map(|own| &own.bases).rfind(|own| own.month == closed.month);
    let again =
        again.and_then(|again| loss(closed, best_known, &again).map_or(Ok(again), |cause| Err(cause.to_owned())));
    let again = match again {
        Ok(again) => again,
        Err(cause) => {
            let message = format!("{} is closed, and could not be checked for corrections: {cause}.", closed.month);
            let remedy = "Give the history and the bill of that month too.";
            statement.header.gaps.push(gap(Gap::new(GapCode::NoAdjustment, message, remedy)));
            return statement;
        }
    };
    let mut owed: BTreeMap<&String, Cents> = BTreeMap::new();
    let corrections = later.iter().flat_map(|own| &own.lines).filter(|own| own.charge == LineKind::Adjustment);
    let billed = closed.lines.iter().filter(|own| own.charge != LineKind::Adjustment);
    let billed = billed.chain(corrections.filter(|own| own.item.as_ref() == Some(&closed.month)));
    again.lines.iter().for_each(|line| *owed.entry(&line.team).or_default() += Cents::of(line.cost));
    billed.for_each(|line| *owed.entry(&line.team).or_default() += Cents::of(-line.cost));
    let line = |(team, cents): (&String, Cents)| Line {
        team: team.clone(),
        charge: LineKind::Adjustment,
        period: closed.period.clone(),
        gpu_hours: 0.0,
        unpriced_gpu_hours: 0.0,
        cost: cents.amount(),
        item: Some(closed.month.clone()),
        node: None,
    };
    statement.lines.extend(owed.into_iter().filter(|(_, cents)| *cents != Cents::default()).map(line));
    statement.bases.extend(again.bases);
    summed(statement)
}

pub(super) fn basis(ledger: &Ledger, month: Month) -> Basis {
    let (accounts, pricer) = (|| ledger.accounts.iter(), Pricer::new(ledger.settings));
    let entries = || accounts().flat_map(|account| account.entries());
    let all: ledger::Amount = entries().map(|entry| entry.totals.all()).sum();
    let labelled = entries().filter(|entry| entry.pod.is_some_and(model::Pod::has_labels));
    let billed = accounts().filter_map(|own| Some(GpuTime::of(own.node.machine.cards.into(), own.tariff?.length())));
    let list_prices = accounts().filter_map(|own| pricer.list_price_to_keep(&own.node.machine));
    Basis {
        month: month.to_string(),
        clusters: accounts().map(|own| own.node.cluster.name.to_string()).collect(),
        gpu_hours: rounded(all.time.hours()),
        unpriced_gpu_hours: rounded(all.unpriced.hours()),
        labelled_gpu_hours: rounded(labelled.map(|entry| entry.totals.all().time.hours()).sum()),
        billed_gpu_hours: ledger.bill.map(|_| rounded(billed.map(GpuTime::hours).sum())),
        list_prices: list_prices.map(|(kind, node_hour)| (kind, node_hour.per_hour())).collect(),
    }
}

/// What is known less well than when the month was last charged for.
fn loss(closed: &Statement, then: Option<&Basis>, again: &Statement) -> Option<&'static str> {
    let Some((then, now)) = then.zip(again.bases.first()) else { return Some("what it was made from is not known") };
    let is_less = |now: f64, before: f64| now < before - then.gpu_hours * TOLERANCE;
    Some(match (then.billed_gpu_hours, now.billed_gpu_hours) {
        _ if again.header.currency != closed.header.currency => "it was in another currency",
        _ if !again.header.complete => "part of its history can't be read",
        _ if is_less(now.gpu_hours, then.gpu_hours) => "part of its history is gone",
        _ if now.clusters.len() < then.clusters.len() => "one of its clusters was not read",
        _ if is_less(then.unpriced_gpu_hours, now.unpriced_gpu_hours) => "some of its nodes have no price any more",
        _ if is_less(now.labelled_gpu_hours, then.labelled_gpu_hours) => {
            "the labels of its pods are not known any more"
        }
        (Some(_), None) => "it was charged by a bill, and none is given for it",
        (Some(then), Some(now)) if is_less(now, then) => "part of its bill is missing",
        _ => return None,
    })
}

//! The parts of a page that are about money beside the GPU-hours: the bill, commitments and budgets.

use crate::documents::{Budget, Reconciliation, UnusedCommitment};
use crate::page::{Block, Page, Table, Text, Tone};
use crate::words::{MoneyFormat, apportioned, counted, number};

pub(crate) fn reconciliation(page: &mut Page, bill: Option<&Reconciliation>, currency: &str) {
    let (Some(reconciliation), money_format) = (bill, MoneyFormat { currency, decimals: 2 }) else { return };
    let rows =
        format!("{} of {}", number(reconciliation.gpu_rows as f64, 0), counted(reconciliation.rows as usize, "row"));
    page.heading(format!("The bill ({}; {rows} are for GPUs in the window)", reconciliation.formats.join(" and ")));
    let strays = counted(reconciliation.unmatched_resources.len(), "machine");
    let billed = apportioned(
        &[
            reconciliation.matched,
            reconciliation.outside_history,
            reconciliation.unmatched,
            reconciliation.unused_commitment,
        ],
        2,
    );
    let parts = [
        (Tone::Strong, "billed for GPUs".to_owned(), billed.iter().sum()),
        (Tone::Plain, "- matched to nodes".to_owned(), billed[0]),
        (Tone::Plain, "- the same nodes, outside the history".to_owned(), billed[1]),
        (Tone::Plain, format!("- GPU rows that match no node ({strays})"), billed[2]),
        (Tone::Plain, "- unused commitment".to_owned(), billed[3]),
        (
            Tone::Strong,
            "in the ledger".to_owned(),
            reconciliation.matched + reconciliation.unbilled_time + reconciliation.unbilled.cost,
        ),
        (Tone::Plain, "- matched to nodes".to_owned(), billed[0]),
        (Tone::Plain, "- their time that is in no row".to_owned(), reconciliation.unbilled_time),
        (
            Tone::Plain,
            format!("- nodes in no row ({})", reconciliation.unbilled_nodes.len()),
            reconciliation.unbilled.cost,
        ),
    ];
    let credits = (reconciliation.credits != 0.0)
        .then(|| (Tone::Plain, "credits on the nodes, in neither".to_owned(), reconciliation.credits));
    let rows = parts
        .into_iter()
        .chain(credits)
        .map(|(tone, words, cost)| vec![tone.of(words), tone.of(money_format.money(cost))]);
    page.add(Block::Table(Table::new(["part", ">cost"], rows).summary()));
}

pub(crate) fn commitments(page: &mut Page, unused: &[UnusedCommitment], money_format: MoneyFormat) {
    if !unused.is_empty() {
        page.heading("Unused commitments, paid on top of the total");
        let row =
            |commitment: &UnusedCommitment| vec![(&commitment.name).into(), money_format.money(commitment.cost).into()];
        page.add(Block::Table(Table::new(["commitment", ">unused"], unused.iter().map(row)).summary()));
    }
}

pub(crate) fn budgets(page: &mut Page, budgets: &[Budget], money_format: MoneyFormat) {
    for budgets in budgets.chunk_by(|a, b| a.period == b.period) {
        page.heading(format!("Budgets for {}", budgets[0].period));
        let row = |budget: &Budget| {
            let figures = [(&budget.team).into(), money_format.money(budget.spent).into()];
            figures.into_iter().chain(standing(Some(budget.limit), budget.forecast, money_format)).collect()
        };
        page.add(Block::Table(Table::new(["team", ">seen", ">budget", ">forecast", ""], budgets.iter().map(row))));
    }
}

/// A budget, its forecast, and whether that is over it.
pub(crate) fn standing(budget: Option<f64>, forecast: Option<f64>, money_format: MoneyFormat) -> [Text; 3] {
    let money = |amount: Option<f64>| amount.map_or("-".to_owned(), |amount| money_format.money(amount)).into();
    let is_over = budget.zip(forecast).is_some_and(|(budget, forecast)| forecast > budget);
    [money(budget), money(forecast), Tone::Alarm.of(if is_over { "over" } else { "" })]
}

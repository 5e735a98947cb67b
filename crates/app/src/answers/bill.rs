//! The money beside the GPU-hours: the bill, commitments and budgets.

use finance::BudgetStatus;
use ledger::{Key, Ledger};
use model::{Gap, GapCode, Period, listed};
use report::documents::{Budget, Reconciliation, UnbilledNode, UnmatchedResource, UnusedCommitment};

use crate::analysis::Analysis;
use crate::convert::{amount, money};

pub(crate) fn reconciliation(ledger: &Ledger) -> Option<Reconciliation> {
    let ledger::Reconciliation { bill, unbilled_time, unbilled_nodes } = ledger.reconciliation()?;
    let stray = |item: &bills::Item| UnmatchedResource {
        resource: item.id.clone(),
        description: item.description.clone(),
        rows: item.rows,
        cost: money(item.cost),
    };
    let node = |(node_ledger, paid): &(&ledger::NodeLedger, ledger::Amount)| UnbilledNode {
        cluster: node_ledger.node.cluster.name.to_string(),
        node: node_ledger.node.name.to_string(),
        provider_id: node_ledger.node.provider_id.as_deref().map(str::to_owned),
        amount: amount(*paid),
    };
    Some(Reconciliation {
        formats: bill.formats.iter().map(ToString::to_string).collect(),
        rows: bill.rows,
        gpu_rows: bill.gpu_rows,
        billed: money(bill.billed()),
        matched: money(bill.matched),
        outside_history: money(bill.outside),
        unmatched: money(bill.unmatched()),
        unused_commitment: money(bill.unused()),
        credits: money(bill.credits),
        unbilled_time: money(unbilled_time),
        unbilled: amount(unbilled_nodes.iter().map(|(_, paid)| *paid).sum()),
        unmatched_resources: bill.strays.iter().map(stray).collect(),
        unbilled_nodes: unbilled_nodes.iter().map(node).collect(),
    })
}

/// They belong to no part of the fleet, so a filter leaves them out.
pub(crate) fn unused_commitments(analysis: &Analysis, ledger: &Ledger) -> Vec<UnusedCommitment> {
    let all = if analysis.filter.conditions().is_empty() { ledger.unused_commitments() } else { Vec::new() };
    all.into_iter().map(|unused| UnusedCommitment { name: unused.name, cost: money(unused.cost) }).collect()
}

/// What `read` makes of each budget's standing, and the gap for budgets whose team may be mistyped.
pub(crate) fn with_budget_statuses<T>(
    analysis: &Analysis,
    read: impl FnOnce(&[BudgetStatus]) -> T,
) -> (T, Option<Gap>) {
    if analysis.settings.budgets.is_empty() {
        return (read(&[]), None);
    }
    let ledger = analysis.ledger(&[Key::Day]);
    let budget_statuses = finance::budget_statuses(&ledger);
    let unknown = listed(
        budget_statuses.iter().filter(|budget_status| !budget_status.is_known).map(|budget_status| budget_status.team),
    );
    let gap = budget_statuses.iter().any(|budget_status| !budget_status.is_known).then(|| {
        let message = format!("No GPU in the window was paid for by {unknown}, which a [[budget]] names.");
        Gap::new(GapCode::IdleBudget, message, "`gpuspend cost --by team` shows how the teams are spelled.")
    });
    (read(&budget_statuses), gap)
}

pub(crate) fn budget(budget_status: &BudgetStatus) -> Budget {
    let (limit, is_monthly) = (money(budget_status.limit), matches!(budget_status.period, Period::Month(_)));
    Budget {
        team: budget_status.team.to_owned(),
        month: budget_status.month.to_string(),
        period: budget_status.period.to_string(),
        limit,
        monthly: is_monthly.then_some(limit),
        spent: money(budget_status.spent),
        forecast: budget_status.forecast.map(money),
    }
}

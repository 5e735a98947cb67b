//! The money beside the GPU-hours: the bill, commitments and budgets.

use finance::Standing;
use ledger::{Key, Ledger};
use model::{Gap, GapCode, listed};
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
    let node = |(account, paid): &(&ledger::Account, ledger::Amount)| UnbilledNode {
        cluster: account.node.cluster.name.to_string(),
        node: account.node.name.to_string(),
        provider_id: account.node.provider_id.as_deref().map(str::to_owned),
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
pub(crate) fn with_standings<T>(analysis: &Analysis, read: impl FnOnce(&[Standing]) -> T) -> (T, Option<Gap>) {
    if analysis.settings.budgets.is_empty() {
        return (read(&[]), None);
    }
    let ledger = analysis.ledger(&[Key::Day]);
    let standings = finance::standings(&ledger);
    let unknown = listed(standings.iter().filter(|standing| !standing.is_known).map(|standing| &standing.budget.team));
    let gap = standings.iter().any(|standing| !standing.is_known).then(|| {
        let message = format!("No GPU in the window was paid for by {unknown}, which a [[budget]] names.");
        Gap::new(GapCode::IdleBudget, message, "`gpuspend cost --by team` shows how the teams are spelled.")
    });
    (read(&standings), gap)
}

pub(crate) fn budget(standing: &Standing) -> Budget {
    Budget {
        team: standing.budget.team.clone(),
        month: standing.month.to_string(),
        monthly: standing.budget.monthly.0,
        spent: money(standing.spent),
        forecast: standing.forecast.map(money),
    }
}

//! The money beside the GPU-hours: the bill, commitments and budgets.

use ledger::{Key, Ledger};
use report::documents::{Budget, Reconciliation, UnbilledNode, UnmatchedResource, UnusedCommitment};

use super::{Question, amount, money};

pub(super) fn reconciliation(ledger: &Ledger) -> Option<Reconciliation> {
    let ledger::Reconciliation { bill, unbilled_time, unbilled_nodes } = ledger.reconciliation()?;
    let stray = |own: &bills::Item| UnmatchedResource {
        resource: own.id.clone(),
        description: own.description.clone(),
        rows: own.rows,
        cost: money(own.cost),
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
pub(super) fn unused_commitments(question: &Question, ledger: &Ledger) -> Vec<UnusedCommitment> {
    let all = if question.filter.conditions().is_empty() { ledger.unused_commitments() } else { Vec::new() };
    all.into_iter().map(|own| UnusedCommitment { name: own.name, cost: money(own.cost) }).collect()
}

/// Each budget, and the teams among them that paid for nothing.
pub fn budgets(question: &Question) -> (Vec<Budget>, Vec<String>) {
    if question.settings.budgets.is_empty() {
        return Default::default();
    }
    let ledger = question.ledger(&[Key::Day]);
    let standings = ledger.standings();
    let budget = |own: &ledger::Standing| Budget {
        team: own.budget.team.clone(),
        month: own.month.to_string(),
        monthly: own.budget.monthly.0,
        spent: money(own.spent),
        forecast: own.forecast.map(money),
    };
    let unknown = standings.iter().filter(|own| !own.is_known).map(|own| own.budget.team.clone());
    (standings.iter().map(budget).collect(), unknown.collect())
}

/// The gap for budgets whose team may be mistyped.
pub(super) fn unknown_teams(teams: Vec<String>) -> Option<model::Gap> {
    let message = format!("No GPU in the window was paid for by {}, which a [[budget]] names.", model::listed(&teams));
    (!teams.is_empty()).then(|| {
        model::Gap::new(
            model::GapCode::IdleBudget,
            message,
            "`gpuspend cost --by team` shows how the teams are spelled.",
        )
    })
}

//! A closed statement, from the history store.

use finance::{Basis, Line, LineKind, LineNode, Statement, TeamBudget};
use loader::HistoryStore;
use model::{Cents, GpuTime, Money, Month, Rate};
use report::documents;

use super::time::span_between;
use crate::answers::statement::MonthEnd;
use crate::error::{Error, Result};

/// The statement of `month`, if it is closed.
pub(crate) fn read(history_store: &HistoryStore, month: Month) -> Result<Option<MonthEnd>> {
    let damaged = || Error::Failed(format!("the closed statement of {month} has a month or a time that can't be read"));
    history_store.closed(month)?.map(|document| parsed(document).ok_or_else(damaged)).transpose()
}

fn parsed(document: documents::Statement) -> Option<MonthEnd> {
    let statement = Statement {
        month: Month::parse(&document.month)?,
        period: span_between(&document.period[0], &document.period[1])?,
        currency: document.header.currency.clone(),
        is_complete: document.header.complete,
        lines: document.lines.into_iter().map(line).collect::<Option<_>>()?,
        budgets: document.teams.into_iter().filter_map(budget).collect(),
        bases: document.bases.into_iter().map(basis).collect::<Option<_>>()?,
    };
    Some(MonthEnd {
        statement,
        header: document.header,
        bill: document.bill,
        closed_at: document.closed_at,
        missing: Vec::new(),
    })
}

fn line(line: documents::Line) -> Option<Line> {
    let kind = match line.charge {
        documents::LineKind::Direct => LineKind::Direct(line.item?),
        documents::LineKind::Shared => LineKind::Shared,
        documents::LineKind::Unallocated => LineKind::Unallocated,
        documents::LineKind::UnusedCommitment => LineKind::UnusedCommitment(line.item?),
        documents::LineKind::Adjustment => LineKind::Adjustment(Month::parse(&line.item?)?),
    };
    Some(Line {
        team: line.team,
        kind,
        period: span_between(&line.period[0], &line.period[1])?,
        time: GpuTime::of_hours(line.gpu_hours),
        unpriced: GpuTime::of_hours(line.unpriced_gpu_hours),
        cost: Cents::of(line.cost),
        node: line.node.map(node),
    })
}

fn node(node: documents::LineNode) -> LineNode {
    let documents::LineNode { cluster, name, provider_id, provider, region, gpu_model, share, list_cost } = node;
    LineNode { cluster, name, provider_id, provider, region, gpu_model, share, list_cost: list_cost.map(Money::of) }
}

fn budget(team: documents::TeamCharges) -> Option<TeamBudget> {
    let forecast = team.forecast.map(|forecast| Cents::of(forecast) - Cents::of(team.charges.adjustments));
    Some(TeamBudget { team: team.team, monthly: Money::of(team.budget?), forecast })
}

fn basis(basis: documents::Basis) -> Option<Basis> {
    Some(Basis {
        month: Month::parse(&basis.month)?,
        clusters: basis.clusters,
        time: GpuTime::of_hours(basis.gpu_hours),
        unpriced: GpuTime::of_hours(basis.unpriced_gpu_hours),
        labelled: GpuTime::of_hours(basis.labelled_gpu_hours),
        billed: basis.billed_gpu_hours.map(GpuTime::of_hours),
        price_keys: basis.price_settings,
        list_prices: basis.list_prices.into_iter().map(|(machine, price)| (machine, Rate::hourly(price))).collect(),
    })
}

use finance::{Basis, Charges, Item, Line, LineKind, LineNode, Statement, TeamCharges};
use ledger::{Filter, Key};
use model::{Cents, GpuTime, Millis, Month, Name, Span, Spans, rounded};
use report::documents;
use report::documents::{Header, Reconciliation};

use super::bill;
use crate::analysis::Analysis;
use crate::convert::money;

/// A statement, with the parts of its document that take no part in any sum.
pub(crate) struct MonthEnd {
    pub statement: Statement,
    pub header: Header,
    pub bill: Option<Reconciliation>,
    pub closed_at: Option<String>,
    /// For each cluster, the part of the month that its history lacks. It is empty once the month is closed.
    pub missing: Vec<(Name, Spans)>,
}

impl MonthEnd {
    /// The statement of `month`, which runs for `period`, with no corrections.
    pub fn of(analysis: &Analysis, month: Month, period: Span) -> Self {
        let ledger = analysis.ledger(&[]);
        let (statement, budget_gap) = bill::with_budget_statuses(analysis, |budget_statuses| {
            Statement::new(&ledger, month, period, if analysis.now < period.end { budget_statuses } else { &[] })
        });
        let gaps = ledger.gaps(analysis.filter).into_iter().chain(ledger.label_gaps([Key::Team].into_iter()));
        let header = analysis.header(documents::Statement::SCHEMA, gaps.chain(budget_gap).collect());
        let lacking = |(cluster, known): (&Name, &Spans)| (cluster.clone(), Spans::from(period).minus(known));
        let missing = analysis.history.coverage().into_iter().map(lacking).collect();
        Self { statement, header, bill: bill::reconciliation(&ledger), closed_at: None, missing }
    }

    /// Whether all of its month was read.
    fn is_whole(&self) -> bool {
        let lacks_time = self.missing.iter().any(|(_, time)| time.length() > Millis::HOUR);
        self.statement.is_complete && !lacks_time && self.header.holes().next().is_none()
    }

    /// The document of the teams that pass `filter`. With a filter it has their items, beside those of the month `before`.
    pub fn document(&self, filter: &Filter, before: Option<&Self>) -> documents::Statement {
        let filters: Vec<String> = filter.conditions().iter().map(ToString::to_string).collect();
        let part = (!filters.is_empty()).then(|| self.statement.of_teams(filter));
        let statement = part.as_ref().unwrap_or(&self.statement);
        let before = before.filter(|before| before.statement.currency == statement.currency);
        let earlier = before.map(|before| (before, before.statement.of_teams(filter)));
        let items = part.iter().flat_map(|part| part.items_beside(earlier.as_ref().map(|(_, part)| part)));
        documents::Statement {
            items: items.map(item).collect(),
            month_before: earlier.as_ref().map(|(before, part)| documents::MonthBefore {
                month: part.month.to_string(),
                is_whole: before.is_whole(),
                total: charges(part.total()),
            }),
            header: Header { filters, ..self.header.clone() },
            month: statement.month.to_string(),
            period: period(statement.period),
            closed_at: self.closed_at.clone(),
            total: charges(statement.total()),
            teams: statement.teams().into_iter().map(team).collect(),
            lines: statement.lines.iter().map(line).collect(),
            bill: self.bill.clone().filter(|_| part.is_none()),
            bases: statement.bases.iter().map(basis).collect(),
        }
    }
}

fn item(Item { team, kind, now, before }: Item) -> documents::Item {
    let (charge, item) = kind_and_name(&kind);
    let amount = |charges: Charges| documents::Amount {
        gpu_hours: hours(charges.time),
        cost: charges.cost().amount(),
        unpriced_gpu_hours: hours(charges.unpriced),
    };
    documents::Item { team, charge, item, amount: amount(now), before: before.map(amount) }
}

fn team(TeamCharges { team, charges: sums, budget, forecast }: TeamCharges) -> documents::TeamCharges {
    let (budget, forecast) = (budget.map(money), forecast.map(Cents::amount));
    documents::TeamCharges { team: team.to_owned(), charges: charges(sums), budget, forecast }
}

fn charges(charges: Charges) -> documents::Charges {
    documents::Charges {
        gpu_hours: hours(charges.time),
        unpriced_gpu_hours: hours(charges.unpriced),
        direct_cost: charges.direct.amount(),
        shared_cost: charges.shared.amount(),
        adjustments: charges.adjustments.amount(),
        cost: charges.cost().amount(),
    }
}

fn kind_and_name(kind: &LineKind) -> (documents::LineKind, Option<String>) {
    match kind {
        LineKind::Direct(workload) => (documents::LineKind::Direct, Some(workload.clone())),
        LineKind::Shared => (documents::LineKind::Shared, None),
        LineKind::Unallocated => (documents::LineKind::Unallocated, None),
        LineKind::UnusedCommitment(name) => (documents::LineKind::UnusedCommitment, Some(name.clone())),
        LineKind::Adjustment(month) => (documents::LineKind::Adjustment, Some(month.to_string())),
    }
}

fn line(line: &Line) -> documents::Line {
    let (charge, item) = kind_and_name(&line.kind);
    documents::Line {
        team: line.team.clone(),
        charge,
        period: period(line.period),
        gpu_hours: hours(line.time),
        unpriced_gpu_hours: hours(line.unpriced),
        cost: line.cost.amount(),
        item,
        node: line.node.clone().map(node),
    }
}

fn node(node: LineNode) -> documents::LineNode {
    let LineNode { cluster, name, provider_id, provider, region, gpu_model, share, list_cost } = node;
    documents::LineNode {
        cluster,
        name,
        provider_id,
        provider,
        region,
        gpu_model,
        share,
        list_cost: list_cost.map(money),
    }
}

fn basis(basis: &Basis) -> documents::Basis {
    documents::Basis {
        month: basis.month.to_string(),
        clusters: basis.clusters.clone(),
        gpu_hours: hours(basis.time),
        unpriced_gpu_hours: hours(basis.unpriced),
        labelled_gpu_hours: hours(basis.labelled),
        billed_gpu_hours: basis.billed.map(hours),
        price_settings: basis.price_keys.clone(),
        list_prices: basis.list_prices.iter().map(|(machine, rate)| (machine.clone(), rate.per_hour())).collect(),
    }
}

fn hours(time: GpuTime) -> f64 {
    rounded(time.hours())
}

fn period(span: Span) -> [String; 2] {
    span.edges().map(|time| format!("{:.0}", time.timestamp()))
}

use std::collections::BTreeMap;

use ledger::{Account, ChargeItem, ChargeLine, Filter, Key, Pricer};
use model::{Cents, Month, Provider, Span};
use report::documents::{Charges, Line, LineKind, LineNode, Statement, TeamCharges};
use settings::Settings;

use super::{Question, adjustments, bill, money, rounded};

/// The statement of `month`, which runs for `span`, with no adjustment. `question` has its history.
pub fn statement(question: &Question, month: Month, span: Span) -> Statement {
    let (ledger, settings) = (question.ledger(&[]), question.settings);
    let (budgets, unknown_teams) = bill::budgets(question);
    let gaps = ledger.gaps(question.filter).into_iter().chain(ledger.label_gap([Key::Team].into_iter()));
    let gaps = gaps.chain(bill::unknown_teams(unknown_teams));
    let mut statement = Statement {
        header: question.header(Statement::SCHEMA, gaps.collect()),
        month: month.to_string(),
        period: period(span),
        closed_at: None,
        total: Charges::default(),
        teams: Vec::new(),
        lines: ledger.charge_lines().iter().map(|own| line(own, span, settings)).collect(),
        bill: bill::reconciliation(&ledger),
        bases: vec![adjustments::basis(&ledger, month)],
    };
    for own in &settings.budgets {
        let forecast = budgets.iter().find(|budget| budget.team == own.team).and_then(|budget| budget.forecast);
        // Of a month that is over, the forecast is the charge.
        let forecast = forecast.filter(|_| question.now < span.end).map(|own| Cents::of(own).amount());
        statement.teams.push(TeamCharges {
            team: own.team.clone(),
            charges: Charges::default(),
            budget: Some(own.monthly.0),
            forecast,
        });
    }
    summed(statement)
}

/// The part of `statement` whose teams pass `filter`.
pub fn of_teams(mut statement: Statement, filter: &Filter) -> Statement {
    if filter.conditions().is_empty() {
        return statement;
    }
    statement.lines.retain(|own| filter.passes_team(&own.team));
    statement.teams.retain(|own| filter.passes_team(&own.team));
    statement.bases.clear();
    (statement.header.filters, statement.bill) = (filter.conditions().iter().map(ToString::to_string).collect(), None);
    summed(statement)
}

/// Makes the teams and the total the sums of the lines.
pub(super) fn summed(mut statement: Statement) -> Statement {
    let mut by_team: BTreeMap<&String, Vec<&Line>> =
        statement.teams.iter().filter(|own| own.budget.is_some()).map(|own| (&own.team, Vec::new())).collect();
    statement.lines.iter().for_each(|line| by_team.entry(&line.team).or_default().push(line));
    let team = |(team, lines): (&String, Vec<&Line>)| {
        let (old, charges) = (statement.teams.iter().find(|own| own.team == *team), charges(&lines));
        let forecast = old.filter(|own| own.budget.is_some()).map(|old| match old.forecast {
            Some(forecast) => (Cents::of(forecast) - Cents::of(old.charges.adjustments)
                + Cents::of(charges.adjustments))
            .amount()
            .max(charges.cost),
            None => charges.cost,
        });
        let forecast = forecast.filter(|_| charges.cost != 0.0 || charges.unpriced_gpu_hours == 0.0);
        TeamCharges { team: team.clone(), charges, budget: old.and_then(|own| own.budget), forecast }
    };
    let mut teams: Vec<TeamCharges> = by_team.into_iter().map(team).collect();
    teams.sort_by(|a, b| b.charges.cost.total_cmp(&a.charges.cost));
    (statement.total, statement.teams) = (charges(&statement.lines.iter().collect::<Vec<_>>()), teams);
    statement
}

fn charges(lines: &[&Line]) -> Charges {
    let cents = |is_in: fn(LineKind) -> bool| {
        lines.iter().filter(|own| is_in(own.charge)).map(|own| Cents::of(own.cost)).sum::<Cents>().amount()
    };
    Charges {
        gpu_hours: rounded(lines.iter().map(|own| own.gpu_hours).sum()),
        unpriced_gpu_hours: rounded(lines.iter().map(|own| own.unpriced_gpu_hours).sum()),
        direct_cost: cents(|kind| !matches!(kind, LineKind::Shared | LineKind::Adjustment)),
        shared_cost: cents(|kind| kind == LineKind::Shared),
        adjustments: cents(|kind| kind == LineKind::Adjustment),
        cost: cents(|_| true),
    }
}

fn line(own: &ChargeLine, month: Span, settings: &Settings) -> Line {
    let (charge, account, item) = match &own.item {
        ChargeItem::Held(account, own) => {
            (LineKind::Direct, Some(*account), Some(format!("{}/{}/{}", own.namespace, own.kind, own.name)))
        }
        ChargeItem::Shared(account) => (LineKind::Shared, Some(*account), None),
        ChargeItem::Unallocated(account) => (LineKind::Unallocated, Some(*account), None),
        ChargeItem::Unused(name) => (LineKind::UnusedCommitment, None, Some(name.clone())),
    };
    let node = |Account { node, .. }: &Account| LineNode {
        cluster: node.cluster.name.to_string(),
        name: node.name.to_string(),
        provider_id: node.provider_id.as_deref().map(str::to_owned),
        provider: node.machine.provider.map(Provider::as_str).map(str::to_owned),
        region: node.machine.region.as_deref().map(str::to_owned),
        gpu_model: node.machine.gpu.name.to_string(),
        share: own.amount.time.over(node.gpu_time(node.life)).unwrap_or(0.0),
        list_cost: node
            .machine
            .provider
            .and_then(|_| Pricer::new(settings).listed(&node.machine))
            .map(|price| money(price.gpu_hour * own.amount.time)),
    };
    Line {
        team: own.team.to_string(),
        charge,
        period: period(account.map_or(month, |own| own.node.life)),
        gpu_hours: rounded(own.amount.time.hours()),
        unpriced_gpu_hours: rounded(own.amount.unpriced.hours()),
        cost: own.cents.amount(),
        item,
        node: account.map(node),
    }
}

fn period(span: Span) -> [String; 2] {
    span.edges().map(|time| format!("{:.0}", time.timestamp()))
}

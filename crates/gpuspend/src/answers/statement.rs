use std::collections::{BTreeMap, BTreeSet};

use ledger::{Account, ChargeItem, ChargeLine, Filter, Key, Pricer};
use model::{Cents, Gap, GapCode, Month, Provider, Span};
use report::documents::{Charges, Line, LineKind, LineNode, Statement, TeamCharges};
use settings::Settings;

use super::{Question, bill, gap, money, rounded};

/// A month that is worked out again with this much less of its hours, or of its bill, has lost data.
const TOLERANCE: f64 = 0.001;

/// The statement of `month` by itself, with no adjustment. `question` has its history.
pub fn statement(question: &Question, month: Month) -> Statement {
    let (ledger, settings, span) = (question.ledger(&[]), question.settings, month.span(question.settings.zone()));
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

/// Adds what has changed in a `closed` month, now that it was worked out `again`. `later` are the statements that were
/// closed since, which may have corrected it already.
pub fn adjusted(
    mut statement: Statement,
    closed: &Statement,
    again: Result<Statement, String>,
    later: &[Statement],
) -> Statement {
    let again = again.and_then(|again| loss(closed, &again).map_or(Ok(again), |cause| Err(cause.to_owned())));
    let again = match again {
        Ok(again) => again,
        Err(cause) => {
            let message = format!("{} is closed, and could not be checked for corrections: {cause}.", closed.month);
            statement.header.gaps.push(gap(Gap::new(
                GapCode::NoAdjustment,
                message,
                "Give the history and the bill of that month too.",
            )));
            return statement;
        }
    };
    let mut owed: BTreeMap<&String, Cents> = BTreeMap::new();
    let corrections = later.iter().flat_map(|own| &own.lines).filter(|own| own.charge == LineKind::Adjustment);
    let billed = closed.lines.iter().filter(|own| own.charge != LineKind::Adjustment);
    let billed = billed.chain(corrections.filter(|own| own.item.as_ref() == Some(&closed.month)));
    again.lines.iter().for_each(|line| *owed.entry(&line.team).or_default() += Cents::of(line.cost));
    billed.for_each(|line| *owed.entry(&line.team).or_default() += Cents::of(-line.cost));
    statement.lines.extend(owed.into_iter().filter(|(_, cents)| *cents != Cents::default()).map(|(team, cents)| {
        Line {
            team: team.clone(),
            charge: LineKind::Adjustment,
            period: closed.period.clone(),
            gpu_hours: 0.0,
            unpriced_gpu_hours: 0.0,
            cost: cents.amount(),
            item: Some(closed.month.clone()),
            node: None,
        }
    }));
    summed(statement)
}

/// The part of `statement` whose teams pass `filter`.
pub fn of_teams(mut statement: Statement, filter: &Filter) -> Statement {
    if filter.conditions().is_empty() {
        return statement;
    }
    statement.lines.retain(|own| filter.passes_team(&own.team));
    statement.teams.retain(|own| filter.passes_team(&own.team));
    (statement.header.filters, statement.bill) = (filter.conditions().iter().map(ToString::to_string).collect(), None);
    summed(statement)
}

/// What is known less well than when the month was closed. Such a change is no correction.
fn loss(closed: &Statement, again: &Statement) -> Option<&'static str> {
    let unbilled = |own: &Statement| own.bill.as_ref().map(|bill| bill.unbilled_time + bill.unbilled.cost);
    let clusters = |own: &Statement| {
        own.lines.iter().filter_map(|line| Some(line.node.as_ref()?.cluster.clone())).collect::<BTreeSet<_>>()
    };
    let (then, now) = (&closed.total, &again.total);
    Some(match () {
        _ if again.header.currency != closed.header.currency => "it was in another currency",
        _ if !again.header.complete => "part of its history can't be read",
        _ if now.gpu_hours < then.gpu_hours * (1.0 - TOLERANCE) => "part of its history is gone",
        _ if clusters(again).len() < clusters(closed).len() => "one of its clusters was not read",
        _ if now.unpriced_gpu_hours > then.unpriced_gpu_hours + then.gpu_hours * TOLERANCE => {
            "some of its nodes have no price any more"
        }
        _ if closed.bill.is_some() && again.bill.is_none() => "it was closed with a bill, and none is given for it",
        _ if closed.bill.as_ref().zip(again.bill.as_ref()).is_some_and(|(then, now)| now.gpu_rows < then.gpu_rows)
            && unbilled(again) > unbilled(closed).map(|own| own + then.cost * TOLERANCE) =>
        {
            "part of its bill is missing"
        }
        _ => return None,
    })
}

/// Makes the teams and the total the sums of the lines.
fn summed(mut statement: Statement) -> Statement {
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

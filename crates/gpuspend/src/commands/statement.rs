//! `statement`: a closed month as it was frozen, and an open one with the corrections of those before it.

use anyhow::{Result, bail};
use bills::Bill;
use ledger::{Filter, Key};
use model::{GapCode, History, Month, Rate, Span};
use report::documents::Statement;

use super::session::{Books, Session, announce};
use crate::archive::Archive;
use crate::cli::{Scope, StatementArgs};
use crate::gates::{self, Gate, Readings};
use crate::load::{self, Loaded, Source};
use crate::output::Destination;
use crate::{BadUsage, answers, console};

/// Each closed month that is checked for corrections is read again.
const MONTHS_CHECKED: usize = 3;

pub(super) fn run(
    session: &Session,
    StatementArgs { month, close, scope }: &StatementArgs,
    destination: &Destination,
) -> Result<()> {
    let (zone, filter) = (session.settings.zone(), scope.filter());
    let month = named(session, month)?;
    check_filter(&filter)?;
    let refusals = [
        (!scope.window().is_default(), "a statement is for its month, and takes no window"),
        (
            scope.gates.iter().any(|own| matches!(own, Gate::Figure { .. })),
            "a statement has only the gates budget and incomplete",
        ),
        (*close && scope.source.store.is_none(), "a closed statement is kept in the store. Add --store"),
        (*close && session.now < month.span(zone).end, "a month can be closed once it is over"),
    ];
    if let Some((_, refusal)) = refusals.iter().find(|own| own.0) {
        return Err(BadUsage::error(refusal));
    }
    let region = scope.store.aws_region.as_deref();
    let open = |place| match scope.source.is_live() {
        true if *close => Archive::open_to_write(place, region, scope.source.demo),
        _ => Archive::open(place, region),
    };
    let archive = scope.source.store.as_deref().map(open).transpose()?;
    let statement = match archive.as_ref().map(|own| own.closed(month)).transpose()?.flatten() {
        Some(closed) => {
            let is_ignored = *close || !scope.bills.is_empty();
            is_ignored
                .then(|| console::note(&format!("{month} is closed already. A correction shows in the next month.")));
            closed
        }
        None => {
            let source = if scope.source.is_live() { session.live_source(scope)? } else { session.source(scope)? };
            let statement = worked_out(session, scope, &source, month, archive.as_ref())?;
            archive
                .filter(|_| *close)
                .map_or(Ok(statement.clone()), |archive| closed(session, statement, month, &archive))?
        }
    };
    let statement = answers::of_teams(statement, &filter);
    destination.warn_of_gaps(&statement.header);
    destination.write_statement(&statement)?;
    let budgets =
        statement.teams.iter().filter_map(|own| Some((own.team.clone(), own.budget?, own.forecast))).collect();
    gates::judge(&scope.gates, &Readings { figures: Vec::new(), budgets, is_complete: statement.header.complete })
}

/// The statement of `month` as it stands, with the history from the store if there is one.
pub(crate) fn current(session: &Session, scope: &Scope, month: &str) -> Result<Statement> {
    let (month, open) = (named(session, month)?, |place| Archive::open(place, scope.store.aws_region.as_deref()));
    let Some(place) = scope.source.store.as_deref() else {
        return worked_out(session, scope, &session.source(scope)?, month, None);
    };
    let archive = open(place)?;
    archive
        .closed(month)?
        .map_or_else(|| worked_out(session, scope, &Source::Stored(open(place)?), month, Some(&archive)), Ok)
}

pub(crate) fn check_filter(filter: &Filter) -> Result<()> {
    let picks_teams = filter.keys().all(|key| key == Key::Team);
    picks_teams
        .then_some(())
        .ok_or_else(|| BadUsage::error("a statement ties as a whole. Only --where team=NAME picks a part of it"))
}

fn named(session: &Session, month: &str) -> Result<Month> {
    let refusal =
        || BadUsage::error(format!("`{month}` is not a month. Write it as 2026-11, last-month or this-month"));
    Month::named(month, session.now, session.settings.zone()).ok_or_else(refusal)
}

fn worked_out(
    session: &Session,
    scope: &Scope,
    source: &Source,
    month: Month,
    archive: Option<&Archive>,
) -> Result<Statement> {
    let closed = archive.map(|own| closed_around(own, month)).transpose()?.unwrap_or_default();
    let of = |month: Month| closed.iter().find(|own| own.month == month.to_string());
    // It meets the closed months beside it, even if the time zone has changed since.
    let own = month.span(session.settings.zone());
    let span = Span::new(
        of(month.previous()).and_then(span_of).map_or(own.start, |before| before.end),
        of(month.later(1)).and_then(span_of).map_or(own.end, |after| after.start),
    );
    let Loaded { history, failure, notes, .. } = load_span(session, source, span)?;
    if history.is_one_instant() {
        bail!("the data is of one instant, and a statement needs the history of {month}");
    }
    // A month with no GPUs still carries the corrections of the one before, and its unused commitments.
    if let Some(failure) = failure.filter(|_| of(month.previous()).is_none()) {
        bail!(failure);
    }
    announce(&history, &notes);
    let bill = if history.nodes.is_empty() {
        bill_if_any(session, scope, &history)?
    } else {
        session.bill(scope, &history)?
    };
    let mut statement = of_month(session, &Books { history, bill, is_synthetic: source.is_synthetic() }, month, span);

    let checked: Vec<(Month, &Statement)> = months_before(month).map_while(|own| Some((own, of(own)?))).collect();
    for (earlier, own) in checked.into_iter().rev() {
        statement = answers::adjusted(statement, own, again(session, scope, source, earlier, own)?, &closed);
    }
    Ok(statement)
}

fn months_before(month: Month) -> impl Iterator<Item = Month> {
    std::iter::successors(Some(month.previous()), |own| Some(own.previous())).take(MONTHS_CHECKED)
}

/// The closed statements that `month` checks, and all later ones, in order.
fn closed_around(archive: &Archive, month: Month) -> Result<Vec<Statement>> {
    let (mut months, first) = (archive.closed_months()?, months_before(month).last());
    months.sort();
    months.into_iter().filter(|own| Some(*own) >= first).filter_map(|own| archive.closed(own).transpose()).collect()
}

/// A closed month under today's settings and its own list prices, or why it can't be had.
fn again(
    session: &Session,
    scope: &Scope,
    source: &Source,
    month: Month,
    closed: &Statement,
) -> Result<Result<Statement, String>> {
    let span = span_of(closed).unwrap_or(month.span(session.settings.zone()));
    let Ok(Loaded { history, failure, .. }) = load_span(session, source, span) else {
        return Ok(Err("its history is not there".to_owned()));
    };
    if failure.is_some() && closed.total.gpu_hours > 0.0 {
        return Ok(Err("its history is not there".to_owned()));
    }
    let (mut settings, kept) = (session.settings.clone(), closed.bases.iter().take(1).flat_map(|own| &own.list_prices));
    settings.kept_list_prices = kept.map(|(kind, node_hour)| (kind.clone(), Rate::hourly(*node_hour))).collect();
    let books = Books { bill: bill_if_any(session, scope, &history)?, history, is_synthetic: source.is_synthetic() };
    Ok(Ok(of_month(&Session { settings: &settings, ..*session }, &books, month, span)))
}

/// None if the bills are for other months.
fn bill_if_any(session: &Session, scope: &Scope, history: &History) -> Result<Option<Bill>> {
    Ok(load::bill(&scope.bills, history, &session.settings.currency.0)?.ok())
}

fn span_of(statement: &Statement) -> Option<Span> {
    answers::span_between(&statement.period[0], &statement.period[1])
}

fn load_span(session: &Session, source: &Source, span: Span) -> Result<Loaded> {
    session.load(source, span.into(), session.light_below())
}

fn of_month(session: &Session, books: &Books, month: Month, span: Span) -> Statement {
    answers::statement(&session.question(books, &Filter::default()), month, span)
}

/// The statement as the store has it afterwards, which is another's if that came first.
fn closed(session: &Session, statement: Statement, month: Month, archive: &Archive) -> Result<Statement> {
    let hole = statement.header.gaps.iter().find(|own| own.code == GapCode::NotCollected.as_str());
    if let Some(gap) = hole.filter(|_| statement.total.gpu_hours == 0.0) {
        bail!("{month} was not closed, since nothing of it is in the store. {}", gap.remedy);
    } else if let Some(gap) = statement.header.gaps.first().filter(|_| !statement.header.complete) {
        bail!("{month} was not closed, since it could not be read whole. {} {}", gap.message, gap.remedy);
    } else if statement.header.synthetic != archive.is_synthetic {
        return Err(BadUsage::error("the demo and a real fleet can't share a store"));
    }
    if hole.is_some() {
        console::warn(
            "part of the month is not in the store. If it is collected later, it is charged as a correction.",
        );
    }
    archive.close(&Statement { closed_at: Some(format!("{:.0}", session.now.timestamp())), ..statement })?;
    console::note(&format!("closed {month}. From now on a correction shows in the next month."));
    archive
        .closed(month)?
        .ok_or_else(|| anyhow::anyhow!("the store took the statement of {month}, and does not have it"))
}

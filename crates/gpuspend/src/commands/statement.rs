//! `statement`: a closed month as it was frozen, and an open one with the corrections of those before it.

use anyhow::{Result, bail};
use ledger::{Filter, Key};
use model::{Month, WindowRequest};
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
    let month = Month::named(month, session.now, zone).ok_or_else(|| {
        BadUsage::error(format!("`{month}` is not a month. Write it as 2026-11, last-month or this-month"))
    })?;
    let refusals = [
        (!scope.window().is_default(), "a statement is for its month, and takes no window"),
        (
            filter.keys().any(|key| key != Key::Team),
            "a statement ties as a whole. Only --where team=NAME picks a part of it",
        ),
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
            let statement = worked_out(session, scope, month, archive.as_ref())?;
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

fn worked_out(session: &Session, scope: &Scope, month: Month, archive: Option<&Archive>) -> Result<Statement> {
    let source = if scope.source.is_live() { session.live_source(scope)? } else { session.source(scope)? };
    let Loaded { history, failure, notes, .. } = load_month(session, &source, month)?;
    if history.is_one_instant() {
        bail!("the data is of one instant, and a statement needs the history of {month}");
    }
    let closed_months = archive.map(Archive::closed_months).transpose()?.unwrap_or_default();
    // A month with no GPUs still carries the corrections of the one before.
    if let Some(failure) = failure.filter(|_| !closed_months.contains(&month.previous())) {
        bail!(failure);
    }
    announce(&history, &notes);
    let bill = if history.nodes.is_empty() { None } else { session.bill(scope, &history)? };
    let mut statement = of_month(session, &Books { history, bill, is_synthetic: source.is_synthetic() }, month);

    let before = std::iter::successors(Some(month.previous()), |own| Some(own.previous()));
    let checked: Vec<Month> = before.take_while(|own| closed_months.contains(own)).take(MONTHS_CHECKED).collect();
    let since = closed_months.iter().filter(|own| checked.last().is_some_and(|first| *own >= first));
    let closed: Vec<Statement> = archive
        .into_iter()
        .flat_map(|archive| since.clone().filter_map(|own| archive.closed(*own).transpose()))
        .collect::<Result<_>>()?;
    for earlier in checked.into_iter().rev() {
        if let Some(own) = closed.iter().find(|own| own.month == earlier.to_string()) {
            statement = answers::adjusted(statement, own, again(session, scope, &source, earlier)?, &closed);
        }
    }
    Ok(statement)
}

/// A closed month under today's settings, or why it can't be had.
fn again(session: &Session, scope: &Scope, source: &Source, month: Month) -> Result<Result<Statement, String>> {
    let Ok(Loaded { history, failure: None, .. }) = load_month(session, source, month) else {
        return Ok(Err("its history is not there".to_owned()));
    };
    let bill = (!scope.bills.is_empty())
        .then(|| load::bill(&scope.bills, &history, &session.settings.currency.0))
        .transpose()?;
    let books = Books { bill: bill.and_then(Result::ok), history, is_synthetic: source.is_synthetic() };
    Ok(Ok(of_month(session, &books, month)))
}

fn load_month(session: &Session, source: &Source, month: Month) -> Result<Loaded> {
    session.load(
        source,
        WindowRequest { window: Some(month.to_string()), ..WindowRequest::default() },
        session.light_below(),
    )
}

fn of_month(session: &Session, books: &Books, month: Month) -> Statement {
    answers::statement(&session.question(books, &Filter::default()), month)
}

/// The statement as the store has it afterwards, which is another's if that came first.
fn closed(session: &Session, statement: Statement, month: Month, archive: &Archive) -> Result<Statement> {
    if let Some(gap) = statement.header.gaps.first().filter(|_| !statement.header.complete) {
        bail!("{month} was not closed, since it could not be read whole. {} {}", gap.message, gap.remedy);
    } else if statement.header.synthetic != archive.is_synthetic {
        return Err(BadUsage::error("the demo and a real fleet can't share a store"));
    }
    archive.close(&Statement { closed_at: Some(format!("{:.0}", session.now.timestamp())), ..statement })?;
    console::note(&format!("closed {month}. From now on a correction shows in the next month."));
    archive
        .closed(month)?
        .ok_or_else(|| anyhow::anyhow!("the store took the statement of {month}, and does not have it"))
}

//! `statement`: a closed month as it was frozen, and an open one with the corrections of those before it.

use std::iter;
use std::sync::Arc;

use finance::Statement;
use ledger::{Filter, Key};
use loader::{HistoryStore, Loaded, Source};
use model::{Gap, GapCode, GpuTime, History, Millis, Month, Span, Time, listed};
use report::documents;
use request::{Closing, Selection};
use tracing::{info, warn};

use crate::answers::prices::note_odd_prices;
use crate::answers::statement::MonthEnd;
use crate::app::App;
use crate::convert::gap;
use crate::environment::{Environment, Signals, announce};
use crate::error::{Error, Result};
use crate::loaded_window::PricedHistory;
use crate::saved;
use crate::session::Session;

/// Each closed month that is checked for corrections is read again.
const MONTHS_CHECKED: usize = 3;
/// A month that lacks no more than this is whole. A restart of the metrics backend takes minutes.
const LONGEST_MISSING: Millis = Millis::HOUR;
const NO_HISTORY: &str = "its history is not there";
const REPRICED: &str = "its prices have changed, and it has no record of those that it was closed at";

/// Works out months from one source.
struct Accounting<'a> {
    environment: &'a Environment,
    source: Source,
    /// The history store, where it is named beside a live source. It is read in place of one that has less.
    stored: Option<Source>,
    now: Time,
}

pub(crate) fn run(
    app: &App,
    selection: &Selection,
    month_name: &str,
    close: Option<Closing>,
    session: &mut Session,
) -> Result<documents::Statement> {
    let (filter, now) = (selection.filter(), app.environment.present(session.now));
    let month = Month::named(month_name, now, app.settings().zone()).ok_or_else(|| {
        Error::parameter(
            "month",
            format!("`{month_name}` is not a month. Write it as 2026-11, last-month or this-month"),
        )
    })?;
    if filter.keys().any(|key| key != Key::Team) {
        return Err(Error::parameter(
            "where",
            "a statement ties as a whole. Only --where team=NAME picks a part of it",
        ));
    } else if !selection.window.is_default() {
        return Err(Error::usage("a statement is for its month, and takes no window"));
    }
    let month_end = month_end(app, month, close, session.now)?;
    // Standard input can be read only once.
    let before = (selection.is_filtered() && !app.environment.sources.reads_stdin()).then(|| {
        info!("reading {} too, to show it beside {month}.", month.previous());
        self::month_end(app, month.previous(), None, session.now)
    });
    let before = before.and_then(|read| read.inspect_err(|error| info!("that month is left out: {error}")).ok());
    session.take_worker(app)?;
    Ok(session.statement.insert(month_end).document(&filter, before.as_deref()))
}

fn month_end(app: &App, month: Month, close: Option<Closing>, now: Time) -> Result<Arc<MonthEnd>> {
    let Some(caches) = app.caches.as_ref().filter(|_| close.is_none()) else {
        return of_command(&app.environment, month, close, now).map(Arc::new);
    };
    // Months are read one at a time, and outside the worker pool.
    let read = || {
        let _source_lock = caches.source.lock();
        of_server(&app.environment, month, now).map(Arc::new)
    };
    caches.statements.try_get_with(month, read).map_err(|error| Error::clone(&error).blaming("month"))
}

/// A server takes the history from its history store if it has one, since that reaches further back.
fn of_server(environment: &Environment, month: Month, now: Time) -> Result<MonthEnd> {
    let Some(place) = environment.sources.store.as_deref() else {
        return Accounting { environment, source: environment.source()?, stored: None, now }.open_month(month, None);
    };
    let open = || HistoryStore::open(place, environment.sources.aws_region());
    let history_store = open()?;
    match saved::statement::read(&history_store, month)? {
        Some(closed) => Ok(closed),
        None => Accounting { environment, source: Source::Stored(open()?), stored: None, now }
            .open_month(month, Some(&history_store)),
    }
}

fn of_command(environment: &Environment, month: Month, closing: Option<Closing>, now: Time) -> Result<MonthEnd> {
    let (sources, close) = (&environment.sources, closing.is_some());
    if close && sources.store.is_none() {
        return Err(Error::usage("a closed statement is kept in the store. Add --store"));
    } else if close && now < month.span(environment.settings.zone()).end {
        return Err(Error::usage("a month can be closed once it is over"));
    }
    let open = |place| match close && sources.is_live() {
        true => HistoryStore::open_to_write(place, sources.aws_region(), sources.demo),
        false => HistoryStore::open(place, sources.aws_region()),
    };
    let history_store = sources.store.as_deref().map(open).transpose()?;
    if let Some(closed) =
        history_store.as_ref().map(|store| saved::statement::read(store, month)).transpose()?.flatten()
    {
        if close || !sources.bills.is_empty() {
            info!("{month} is closed already. A correction shows in the next month.");
        }
        return Ok(closed);
    }
    let source = if sources.is_live() { environment.live_source()? } else { environment.source()? };
    let stored = sources.store.as_deref().filter(|_| sources.is_live()).map(open).transpose()?.map(Source::Stored);
    let stored = stored.filter(|stored| stored.is_synthetic() == source.is_synthetic());
    let month_end = Accounting { environment, source, stored, now }.open_month(month, history_store.as_ref())?;
    match history_store.zip(closing) {
        Some((history_store, closing)) => close_month(month_end, closing, &history_store, now),
        None => Ok(month_end),
    }
}

impl Accounting<'_> {
    /// The statement of a month that is not closed, with the corrections of the closed months before it.
    fn open_month(&self, month: Month, history_store: Option<&HistoryStore>) -> Result<MonthEnd> {
        let environment = self.environment;
        let closed = history_store.map(|store| closed_around(store, month)).transpose()?.unwrap_or_default();
        let closed_in = |month: Month| closed.iter().find(|statement| statement.month == month);
        // It meets the closed months beside it, even if the time zone has changed since.
        let in_zone = month.span(environment.settings.zone());
        let period = Span::new(
            closed_in(month.previous()).map_or(in_zone.start, |before| before.period.end),
            closed_in(month.later(1)).map_or(in_zone.end, |after| after.period.start),
        );
        let Loaded { history, failure, notes, .. } = self.load(period)?;
        if history.is_one_instant() {
            return Err(Error::Failed(format!(
                "the data is of one instant, and a statement needs the history of {month}"
            )));
        }
        // A month with no GPUs still carries the corrections of the one before, and its unused commitments.
        if let Some(failure) = failure.filter(|_| closed_in(month.previous()).is_none()) {
            return Err(Error::Failed(failure));
        }
        announce(&history, &notes);
        let bill = match history.nodes.is_empty() {
            true => environment.bill_for_any_time(&history)?.and_then(Result::ok),
            false => environment.bill(&history)?,
        };
        let (settings, is_synthetic) = (environment.settings.clone(), self.source.is_synthetic());
        let priced = PricedHistory { history, bill, settings, is_synthetic, read_at: self.now };
        note_odd_prices(&priced.analysis(&Filter::default()));
        let mut month_end = MonthEnd::of(&priced.analysis(&Filter::default()), month, period);
        drop(priced);

        let checked: Vec<&Statement> = months_before(month).map_while(closed_in).collect();
        for earlier in checked.into_iter().rev() {
            let again = self.again(earlier, &closed)?;
            if let Err(cause) = again.and_then(|again| month_end.statement.adjust_for(earlier, again, &closed)) {
                let message =
                    format!("{} is closed, and could not be checked for corrections: {cause}.", earlier.month);
                let remedy = match cause {
                    REPRICED => "Give that month's prices in a [[price]] with `from` and `until`.",
                    _ => "Give the history and the bill of that month too.",
                };
                month_end.header.gaps.push(gap(Gap::new(GapCode::NoAdjustment, message, remedy)));
            }
        }
        Ok(month_end)
    }

    /// A closed month under today's settings and its own prices, or why it can't be checked. `later` has the closed
    /// statements in order.
    fn again(&self, closed: &Statement, later: &[Statement]) -> Result<Result<Statement, &'static str>> {
        let Ok(Loaded { history, failure, .. }) = self.load(closed.period) else { return Ok(Err(NO_HISTORY)) };
        if failure.is_some() && closed.total().time > GpuTime::ZERO {
            return Ok(Err(NO_HISTORY));
        }
        let today = &self.environment.settings;
        let Ok(settings) = closed.settings_for_check(Arc::unwrap_or_clone(today.clone()), later) else {
            return Ok(Err("the prices that it was closed at can't be read"));
        };
        let bill = self.environment.bill_for_any_time(&history)?.and_then(Result::ok);
        let (settings, is_synthetic) = (Arc::new(settings), self.source.is_synthetic());
        let priced = PricedHistory { history, bill, settings, is_synthetic, read_at: self.now };
        let filter = Filter::default();
        let analysis = priced.analysis(&filter);
        let again = MonthEnd::of(&analysis, closed.month, closed.period).statement;
        let is_repriced = !closed.keeps_its_prices() && closed.is_repriced_unasked(&again, &analysis.ledger(&[]));
        Ok(if is_repriced { Err(REPRICED) } else { Ok(again) })
    }

    fn load(&self, period: Span) -> Result<Loaded> {
        let load = |source| self.environment.load(source, period.into(), Signals::OfLightWorkloads, self.now);
        let Some(stored) = &self.stored else { return load(&self.source) };
        let (live, mut stored) = (load(&self.source)?, load(stored)?);
        let has_more = known_hours(&stored.history) > known_hours(&live.history) + LONGEST_MISSING.hours();
        stored.notes.push(format!("the store has more of {period} than the other source, so the store was read."));
        Ok(if has_more { stored } else { live })
    }
}

fn known_hours(history: &History) -> f64 {
    history.coverage().values().map(|known| known.length().hours()).sum()
}

fn months_before(month: Month) -> impl Iterator<Item = Month> {
    iter::successors(Some(month.previous()), |month| Some(month.previous())).take(MONTHS_CHECKED)
}

/// The closed statements that `month` checks, and all later ones, in order.
fn closed_around(history_store: &HistoryStore, month: Month) -> Result<Vec<Statement>> {
    let (mut months, first) = (history_store.closed_months()?, months_before(month).last());
    months.retain(|month| Some(*month) >= first);
    months.sort();
    let closed = months.into_iter().filter_map(|month| saved::statement::read(history_store, month).transpose());
    closed.map(|month_end| Ok(month_end?.statement)).collect()
}

/// Why a month is not whole, and what to do about it.
fn flaw(MonthEnd { header, missing, .. }: &MonthEnd) -> Option<String> {
    let gap = |code: GapCode| header.gaps.iter().find(|gap| gap.code == code.as_str());
    let lacking = missing.iter().find(|(_, time)| time.length() > LONGEST_MISSING).map(|(cluster, time)| {
        let (hours, when) = (time.length().hours(), listed(time.iter()));
        format!(
            "cluster {cluster} has no data for {hours:.1} h of it ({when}). Collect that time while a source has it."
        )
    });
    // A cluster that was not collected at all has no node in the month.
    let uncollected = header
        .gaps
        .iter()
        .filter(|gap| gap.code == GapCode::NotCollected.as_str())
        .find(|gap| missing.iter().all(|(cluster, _)| !gap.message.starts_with(&format!("Cluster {cluster}:"))));
    let told = |gap: &documents::Gap, cause: &str| format!("{cause}. {} {}", gap.message, gap.remedy);
    lacking
        .or(uncollected.map(|gap| told(gap, "part of it is not in the store")))
        .or(gap(GapCode::RepeatedBill).map(|gap| told(gap, "its bill has repeated rows")))
}

/// Freezes a statement. The result is the one that the history store has afterwards, which may be another process's.
fn close_month(month_end: MonthEnd, closing: Closing, history_store: &HistoryStore, now: Time) -> Result<MonthEnd> {
    let MonthEnd { statement, header, .. } = &month_end;
    let month = statement.month;
    let hole = header.gaps.iter().find(|gap| gap.code == GapCode::NotCollected.as_str());
    let refuse = |cause: String| Err(Error::Failed(format!("{month} was not closed, since {cause}")));
    if let Some(gap) = hole.filter(|_| statement.total().time == GpuTime::ZERO) {
        return refuse(format!("nothing of it is in the store. {}", gap.remedy));
    } else if let Some(gap) = header.gaps.first().filter(|_| !statement.is_complete) {
        return refuse(format!("it could not be read whole. {} {}", gap.message, gap.remedy));
    } else if header.synthetic != history_store.is_synthetic {
        return Err(Error::usage("the demo and a real fleet can't share a store"));
    }
    match (flaw(&month_end), closing) {
        (Some(flaw), Closing::Whole) => return refuse(format!("{flaw} To close it as it is, add --partial.")),
        (Some(_), Closing::Partial) => warn!("{month} is not whole. What is mended later is charged as a correction."),
        (None, _) => {}
    }
    let closed = MonthEnd { closed_at: Some(format!("{:.0}", now.timestamp())), ..month_end };
    history_store.close(month, &closed.document(&Filter::default(), None))?;
    info!("closed {month}. From now on a correction shows in the next month.");
    saved::statement::read(history_store, month)?
        .ok_or_else(|| Error::Failed(format!("the store took the statement of {month}, and does not have it")))
}

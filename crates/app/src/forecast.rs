//! `forecast`: which history it reads, and its document.

use std::cmp::Reverse;

use jiff::tz::TimeZone;
use ledger::{Grouping, Key};
use model::{GpuTime, Millis, Money, Month, Period, Span, Time, WindowRequest, listed, rounded};
use report::documents::{Forecast, ForecastDay, ForecastRow, Outlook};
use request::{ForecastQuery, Selection};

use crate::analysis::Analysis;
use crate::app::App;
use crate::convert::money;
use crate::error::{Error, Result};
use crate::session::{DetailLevel, Session};

/// A period may end this long after the data.
const FURTHEST: Millis = Millis(460 * Millis::DAY.0);

pub(crate) fn run(app: &App, selection: &Selection, query: &ForecastQuery, session: &mut Session) -> Result<Forecast> {
    let filter = selection.filter();
    if filter.keys().any(|key| key.is_of_time()) {
        return Err(Error::parameter("where", "a forecast is for its whole period, so no condition may be on time"));
    } else if query.keys.iter().any(Key::is_finer_than_day) {
        return Err(Error::parameter("by", "a forecast is made day by day, so it can't be grouped by the hour"));
    }
    let window = window(app, selection, query, session)?;
    let loaded = session.window(app, &window, DetailLevel::Costs)?;
    session.take_worker(app)?;
    // A name such as last-month that has chosen the window must not be read again as of that window's end.
    let named_at =
        (window != selection.window && query.period.is_some()).then_some(app.environment.present(session.now));
    forecast(&loaded.analysis(&filter), query, named_at)
}

/// By default the last eight weeks, and all of the period that has passed.
pub(crate) fn window(
    app: &App,
    selection: &Selection,
    query: &ForecastQuery,
    session: &Session,
) -> Result<WindowRequest> {
    let (zone, now) = (app.settings().zone(), app.environment.present(session.now));
    let period = period(query, now, zone)?.span(zone);
    if !selection.window.is_default() || session.has_all_by_default(app) {
        return Ok(selection.window.clone());
    }
    let from = finance::forecast_history_start(period, now.min(period.end), zone);
    Ok(WindowRequest {
        window: None,
        from: Some(from.to_string()),
        to: (period.end < now).then(|| period.end.to_string()),
    })
}

fn period(query: &ForecastQuery, now: Time, zone: &TimeZone) -> Result<Period> {
    let Some(name) = &query.period else { return Ok(Period::Month(Month::of(now, zone))) };
    Period::named(name, now, zone).ok_or_else(|| {
        let problem =
            format!("`{name}` is not a month or a quarter. Write it as 2026-12, 2026-Q4, this-quarter or next-month");
        Error::parameter("period", problem)
    })
}

fn forecast(analysis: &Analysis, query: &ForecastQuery, named_at: Option<Time>) -> Result<Forecast> {
    let (zone, filter) = (analysis.settings.zone(), analysis.filter);
    let seen = analysis.require_history("a forecast", Millis::DAY * 7, "a week")?;
    let period = period(query, named_at.unwrap_or(seen.end - Millis::HOUR), zone)?;
    let span = period.span(zone);
    if span.end <= seen.start || span.end - seen.end > FURTHEST {
        let problem =
            format!("{period} is before the data, or ends over 15 months after it. The data runs from {seen}");
        return Err(Error::parameter("period", problem));
    }
    let ledger = analysis.ledger(&[Key::Day]);
    let grouping =
        Grouping { keys: query.keys.clone(), share_unallocated: query.share_unallocated, ..Grouping::default() };
    let made = finance::forecast(&ledger, span, &grouping, filter);
    let is_shown = |outlook: &finance::Outlook| {
        outlook.rest > Money::ZERO || outlook.spent.time + outlook.unpriced_rest > GpuTime::ZERO
    };
    let mut rows: Vec<_> =
        made.rows.iter().filter(|(values, outlook)| !values.is_empty() && is_shown(outlook)).collect();
    let of_time = made.columns.iter().filter(|key| key.is_of_time()).count();
    rows.sort_by_key(|(values, outlook)| (&values[..of_time], Reverse(outlook.expected())));
    let row = |(values, figures): (&Vec<Option<model::Name>>, _)| {
        let key = made
            .columns
            .iter()
            .zip(values)
            .filter_map(|(key, value)| Some((key.to_string(), value.as_ref()?.to_string())));
        ForecastRow { key: key.collect(), outlook: outlook(figures) }
    };
    let day = |(day, outlook): (&jiff::civil::Date, &finance::Outlook)| ForecastDay {
        day: day.to_string(),
        spent: money(outlook.spent.cost),
        expected: money(outlook.expected()),
    };
    let gaps =
        ledger.gaps(filter).into_iter().chain(ledger.label_gaps(query.keys.iter().cloned().chain(filter.keys())));
    Ok(Forecast {
        header: analysis.header(Forecast::SCHEMA, gaps.collect()),
        period: period.to_string(),
        total: outlook(&made.total),
        rows: rows.into_iter().map(row).collect(),
        days: made.days.iter().map(day).collect(),
        unused_commitment: if filter.conditions().is_empty() { money(made.unused_commitment) } else { 0.0 },
        caveats: over_budget(analysis, query, period, &made)
            .chain(caveats(analysis, &made.total, span, seen))
            .collect(),
        columns: made.columns.iter().map(ToString::to_string).collect(),
    })
}

/// A budget has the team's share of unallocated time, so only such rows can be held against it.
fn over_budget<'a>(
    analysis: &'a Analysis,
    query: &ForecastQuery,
    period: Period,
    made: &'a finance::Forecast,
) -> impl Iterator<Item = String> + 'a {
    let is_comparable =
        query.keys == [Key::Team] && query.share_unallocated && analysis.filter.keys().all(|key| key == Key::Team);
    analysis.settings.budgets.iter().filter(move |_| is_comparable).filter_map(move |budget| {
        let limit = if let Period::Month(_) = period { budget.monthly } else { budget.quarterly }?.0;
        let expected = made.rows.get(&vec![Some(budget.team.as_str().into())])?.expected().amount();
        (expected > limit)
            .then(|| format!("{} is heading for {:.0}% of its budget.", budget.team, expected / limit * 100.0))
    })
}

fn caveats(analysis: &Analysis, total: &finance::Outlook, period: Span, seen: Span) -> Vec<String> {
    let Analysis { history, settings, .. } = analysis;
    let mut changes = settings.price_changes();
    changes.retain(|day| (seen.end..period.end).contains(&settings.start_of(*day)));
    let repriced = (!changes.is_empty()).then(|| {
        format!(
            "A [[price]] or a [[commitment]] starts or has ended on {}, and the forecast follows that.",
            listed(changes)
        )
    });
    let far = (period.end - seen.end > Millis::DAY * 14)
        .then(|| "The range was tested only one week ahead, and knows nothing of planned work.".to_owned());
    let before = (seen.start - period.start).hours();
    let unseen = (before >= 1.0).then(|| {
        format!(
            "The first {before:.0} hours of the period are before the data. They are estimated, and are not in `spent`."
        )
    });
    let is_short = seen.length() < Millis::DAY * 13 && seen.end < period.end;
    let short = is_short.then(|| {
        "With under two weeks of history, the forecast repeats the last week, and its range may be too narrow."
            .to_owned()
    });
    let unpriced = (total.unpriced_rest > GpuTime::ZERO).then(|| {
        format!(
            "About {:.0} GPU-hours to come have no price, and are in no cost. Add a [[price]] for those days.",
            total.unpriced_rest.hours()
        )
    });
    let clusters = history.nodes.iter().map(|node| &node.cluster);
    let ended = listed(
        clusters.filter(|cluster| seen.end - history.window_of(cluster).end > Millis::DAY).map(|cluster| &cluster.name),
    );
    let ended = (!ended.is_empty()).then(|| {
        format!(
            "The data of {ended} ends early. The days after that count as no spend, so the forecast may be too low."
        )
    });
    [unseen, short, far, repriced, unpriced, ended].into_iter().flatten().collect()
}

fn outlook(outlook: &finance::Outlook) -> Outlook {
    let [low, high] = outlook.range().map(money);
    let (spent, expected) = (money(outlook.spent.cost), money(outlook.expected()));
    Outlook {
        spent,
        expected,
        low,
        high,
        unpriced_gpu_hours: rounded((outlook.spent.unpriced + outlook.unpriced_rest).hours()),
    }
}

//! Where each team with a budget stands, and where it will end the month.

use jiff::tz::TimeZone;
use ledger::{Filter, Grouping, Key, Ledger};
use model::{Millis, Money, Month, Span, Time};
use settings::Budget;

/// A week has each weekday once.
const RECENT_DAYS: i64 = 7;

/// One budget in the month in which the data ends.
pub struct BudgetStatus<'a> {
    /// The budget.
    pub budget: &'a Budget,
    /// The month.
    pub month: Month,
    /// What the team has spent in it, as far as the history reaches.
    pub spent: Money,
    /// That, and the rest of the month at the pace of the last days. None for a team that has no price.
    pub forecast: Option<Money>,
    /// Whether the team paid for anything in the window. If not, its name may be mistyped.
    pub is_known: bool,
}

/// From when a history that runs until `end` is needed for its budgets: the month so far, and the last days.
pub fn budget_history_start(end: Time, zone: &TimeZone) -> Time {
    Month::of(end - Millis(1), zone).span(zone).start.min(recent_start(end, zone))
}

fn recent_start(end: Time, zone: &TimeZone) -> Time {
    let day = end - Millis(1) - Millis::DAY * (RECENT_DAYS - 1);
    day.timestamp().to_zoned(zone.clone()).start_of_day().map_or(day, |start| start.timestamp().into())
}

/// One for each `[[budget]]`. The ledger must keep days apart.
pub fn budget_statuses<'a>(ledger: &'a Ledger<'a>) -> Vec<BudgetStatus<'a>> {
    let (history, zone) = (ledger.history, ledger.settings.zone());
    let seen = history.nodes.iter().map(|node| history.window_of(&node.cluster)).reduce(Span::hull);
    let Some(seen) = seen.filter(|_| !ledger.settings.budgets.is_empty()) else { return Vec::new() };
    let (last, grouping) = (
        seen.end - Millis(1),
        Grouping { keys: vec![Key::Team, Key::Day], share_unallocated: true, ..Grouping::default() },
    );
    let (month, rows) = (Month::of(last, zone), ledger.group(&grouping, &Filter::default()).rows);
    let recent = Span::new(recent_start(seen.end, zone), seen.end).intersect(seen);
    let whole = month.span(zone);
    let budget_status = |budget| {
        let Budget { team, .. }: &Budget = budget;
        let team_rows = || rows.iter().filter(|row| row.values[0].as_deref() == Some(team));
        let since = |time| {
            let day = Key::Day.period(time, zone);
            team_rows()
                .filter(|row| row.values[1].as_deref() >= day.as_deref())
                .map(|row| row.totals.all())
                .sum::<ledger::Amount>()
        };
        let (spent, lately) = (since(whole.start), since(recent.start));
        let rest = (whole.length() - whole.intersect(seen).length()).hours() / recent.length().hours();
        let is_priced = spent.cost > Money::ZERO || spent.unpriced == Default::default();
        let forecast = is_priced.then(|| spent.cost + lately.cost.scaled(rest));
        BudgetStatus { budget, month, spent: spent.cost, forecast, is_known: team_rows().next().is_some() }
    };
    ledger.settings.budgets.iter().map(budget_status).collect()
}

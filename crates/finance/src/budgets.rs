//! Where each team with a budget stands, and where it will end the month.

use model::{Millis, Money, Month, Span, Time};
use settings::Budget;

use ledger::{Filter, Grouping, Key, Ledger};

/// A week has each weekday once.
const RECENT_DAYS: i64 = 7;

/// One budget in the month in which the data ends.
pub struct BudgetStatus<'a> {
    /// The budget.
    pub budget: &'a Budget,
    /// The month.
    pub month: Month,
    /// What the team spent in the part of it that the window has.
    pub spent: Money,
    /// That, and the rest of the month at the pace of the last days. None for a team that has no price.
    pub forecast: Option<Money>,
    /// Whether the team paid for anything in the window. If not, its name may be mistyped.
    pub is_known: bool,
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
    let first_recent = (last - Millis::DAY * (RECENT_DAYS - 1)).timestamp().to_zoned(zone.clone()).start_of_day();
    let recent =
        Span::new(first_recent.map_or(seen.start, |time| Time::from(time.timestamp())), seen.end).intersect(seen);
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

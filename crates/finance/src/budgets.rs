//! Where each team with a budget stands, and where it will end the month or the quarter.

use ledger::{Filter, Grouping, Key, Ledger};
use model::{GpuTime, Millis, Money, Month, Period, Time};
use settings::Settings;

use crate::forecast::{forecast, forecast_history_start};

/// One budget, in the month or the quarter in which the data ends.
pub struct BudgetStatus<'a> {
    /// The team.
    pub team: &'a str,
    /// The month in which the data ends.
    pub month: Month,
    /// That month, or its quarter.
    pub period: Period,
    /// The most that the team may spend in it.
    pub limit: Money,
    /// What the team has spent in it, as far as the history reaches.
    pub spent: Money,
    /// The team's forecast for it. None for a team that has no price.
    pub forecast: Option<Money>,
    /// Whether the team paid for anything in the window. If not, its name may be mistyped.
    pub is_known: bool,
}

/// From when a history that runs until `end` is needed for the budgets, if there are any.
pub fn budget_history_start(end: Time, settings: &Settings) -> Option<Time> {
    let zone = settings.zone();
    let budgets = by_period(Month::of(end - Millis(1), zone), settings);
    budgets.map(|(period, _)| forecast_history_start(period.span(zone), end, zone)).min()
}

/// The budgets for the month, and then those for the quarter. The ledger must keep days apart.
pub fn budget_statuses<'a>(ledger: &'a Ledger<'a>) -> Vec<BudgetStatus<'a>> {
    let (zone, mut statuses) = (ledger.settings.zone(), Vec::new());
    let month = Month::of(ledger.history.seen().end - Millis(1), zone);
    let by_team = Grouping { share_unallocated: true, ..Grouping::by(Key::Team) };
    for (period, limits) in by_period(month, ledger.settings).filter(|_| !ledger.history.nodes.is_empty()) {
        let rows = forecast(ledger, period.span(zone), &by_team, &Filter::default()).rows;
        statuses.extend(limits.into_iter().map(|(team, limit)| {
            let known = rows.get(&vec![Some(team.into())]);
            let outlook = known.copied().unwrap_or_default();
            let is_priced = match outlook.spent.unpriced {
                GpuTime::ZERO => outlook.unpriced_rest == GpuTime::ZERO,
                _ => outlook.spent.cost > Money::ZERO,
            };
            let forecast = is_priced.then(|| outlook.expected());
            BudgetStatus { team, month, period, limit, spent: outlook.spent.cost, forecast, is_known: known.is_some() }
        }));
    }
    statuses
}

/// `month` and its quarter, each with the teams that have a limit for it, if there are any.
fn by_period(month: Month, settings: &Settings) -> impl Iterator<Item = (Period, Vec<(&str, Money)>)> {
    let limits = |period| {
        let limits = settings.budgets.iter().filter_map(|budget| {
            let limit = if let Period::Month(_) = period { budget.monthly } else { budget.quarterly };
            Some((&*budget.team, Money::of(limit?.0)))
        });
        Some((period, limits.collect::<Vec<_>>())).filter(|(_, limits)| !limits.is_empty())
    };
    [Period::Month(month), Period::quarter_of(month)].into_iter().filter_map(limits)
}

//! Where each team with a budget stands, and where it will end the month.

use jiff::tz::TimeZone;
use ledger::{Filter, Grouping, Key, Ledger};
use model::{GpuTime, Millis, Money, Month, Time};
use settings::Budget;

use crate::forecast::{forecast, forecast_history_start, seen};

/// One budget in the month in which the data ends.
pub struct BudgetStatus<'a> {
    /// The budget.
    pub budget: &'a Budget,
    /// The month.
    pub month: Month,
    /// What the team has spent in it, as far as the history reaches.
    pub spent: Money,
    /// The team's forecast for the month. None for a team that has no price.
    pub forecast: Option<Money>,
    /// Whether the team paid for anything in the window. If not, its name may be mistyped.
    pub is_known: bool,
}

/// From when a history that runs until `end` is needed for its budgets.
pub fn budget_history_start(end: Time, zone: &TimeZone) -> Time {
    forecast_history_start(Month::of(end - Millis(1), zone).span(zone), end, zone)
}

/// One for each `[[budget]]`. The ledger must keep days apart.
pub fn budget_statuses<'a>(ledger: &'a Ledger<'a>) -> Vec<BudgetStatus<'a>> {
    if ledger.history.nodes.is_empty() {
        return Vec::new();
    }
    let zone = ledger.settings.zone();
    let month = Month::of(seen(ledger.history).end - Millis(1), zone);
    let by_team = Grouping { share_unallocated: true, ..Grouping::by(Key::Team) };
    let rows = forecast(ledger, month.span(zone), &by_team, &Filter::default()).rows;
    let budget_status = |budget: &'a Budget| {
        let known = rows.get(&vec![Some(budget.team.as_str().into())]);
        let outlook = known.copied().unwrap_or_default();
        let is_priced = match outlook.spent.unpriced {
            GpuTime::ZERO => outlook.unpriced_rest == GpuTime::ZERO,
            _ => outlook.spent.cost > Money::ZERO,
        };
        let forecast = is_priced.then(|| outlook.expected());
        BudgetStatus { budget, month, spent: outlook.spent.cost, forecast, is_known: known.is_some() }
    };
    ledger.settings.budgets.iter().map(budget_status).collect()
}

//! `--fail-on`: judges the gates of a command that has done its work.

use ledger::Key;
use model::{Money, rounded};
use request::{Against, Figure, Gate, Request, Selection, WhatIf};

use crate::analysis::Analysis;
use crate::answers::{bill, plan};
use crate::app::App;
use crate::compare::later_window;
use crate::error::{Error, Result};
use crate::session::{DetailLevel, Session};

const INCOMPLETE: &str = "the answer is incomplete";

impl App {
    /// Refuses the `gates` that can't be judged for `request`, before anything is read.
    pub fn validate_gates(&self, gates: &[Gate], request: &Request) -> Result<()> {
        let names_figure = gates.iter().any(|gate| matches!(gate, Gate::Above(..) | Gate::Below(..)));
        if gates.contains(&Gate::Budget) && self.settings().budgets.is_empty() {
            Err(Error::usage("--fail-on budget needs a [[budget]] in the settings"))
        } else if names_figure && matches!(request, Request::Statement { .. }) {
            Err(Error::usage("a statement has only the gates budget and incomplete"))
        } else {
            Ok(())
        }
    }

    /// Fails if any of `gates` trips on the data with which `session` answered `request`. An unknown figure trips too.
    pub fn judge_gates(&self, gates: &[Gate], request: &Request, session: &mut Session) -> Result<()> {
        let Some(selection) = request.selection().filter(|_| !gates.is_empty()) else { return Ok(()) };
        let causes = if let Request::Statement { .. } = request {
            of_statement(gates, selection, session)
        } else {
            let window = match request {
                Request::Compare(_, Against::SavedAudit(_)) => selection.window.clone(),
                Request::Compare(..) | Request::Digest(_) => later_window(self, &selection.window),
                Request::Forecast(_, query) => crate::forecast::window(self, selection, query, session)?,
                _ => selection.window.clone(),
            };
            let what_if = match request {
                Request::Plan(_, what_if) | Request::Manifests { what_if, .. } => what_if,
                _ => &WhatIf::default(),
            };
            let (loaded, filter) = (session.window(self, &window, DetailLevel::Costs)?, selection.filter());
            let is_complete = loaded.history().is_complete() && !session.has_incomplete_baseline;
            let month =
                if gates.contains(&Gate::Budget) { session.budget_window(self, &window, &loaded)? } else { None };
            let judged = |gate: &Gate| month.as_ref().filter(|_| *gate == Gate::Budget).unwrap_or(&loaded);
            gates.iter().flat_map(|gate| causes(*gate, &judged(gate).analysis(&filter), what_if, is_complete)).collect()
        };
        if causes.is_empty() { Ok(()) } else { Err(Error::GateTripped(causes)) }
    }
}

fn causes(gate: Gate, analysis: &Analysis, what_if: &WhatIf, is_complete: bool) -> Vec<String> {
    let (figure, bound, side) = match gate {
        Gate::Incomplete => return Vec::from_iter((!is_complete).then(|| INCOMPLETE.to_owned())),
        Gate::Budget => {
            let lacks_labels = !analysis.ledger(&[]).label_gaps([Key::Team].into_iter()).is_empty();
            let cause = |budget_status: &finance::BudgetStatus| {
                if lacks_labels && !budget_status.is_known {
                    let team = &budget_status.budget.team;
                    return Some(format!(
                        "the spend of {team} is not known, because the labels of teams are not exported"
                    ));
                }
                let forecast = budget_status.forecast.map(|forecast| rounded(forecast.amount()));
                over_budget(&budget_status.budget.team, budget_status.budget.monthly.0, forecast)
            };
            return bill::with_budget_statuses(analysis, |budget_statuses| {
                budget_statuses.iter().filter_map(cause).collect()
            })
            .0;
        }
        Gate::Above(figure, bound) => (figure, bound, "above"),
        Gate::Below(figure, bound) => (figure, bound, "below"),
    };
    let name = figure.as_str();
    Vec::from_iter(match value(figure, analysis, what_if) {
        Ok(value) => {
            let trips = if let Gate::Above(..) = gate { value > bound } else { value < bound };
            trips.then(|| format!("{name} is {value}, {side} {bound}"))
        }
        Err(needs) => Some(format!("{name} is not known. It needs {needs}")),
    })
}

/// The value of `figure` as a document would show it, or the input that it needs.
fn value(figure: Figure, analysis: &Analysis, what_if: &WhatIf) -> Result<f64, &'static str> {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    match figure {
        Figure::Kpi(kpi) => kpi.value(&ledger, filter, &ledger.total(filter)).ok_or(kpi.needs()),
        Figure::MonthlySaving => {
            let review = analysis.review(&ledger, filter);
            let plan = plan::replayed(analysis, &ledger, &review.findings, what_if);
            plan.map(|plan| rounded(plan.monthly_saving().amount())).ok_or("a history, with no filter on time")
        }
    }
}

fn of_statement(gates: &[Gate], selection: &Selection, session: &Session) -> Vec<String> {
    let Some(month_end) = &session.statement else { return Vec::new() };
    let (statement, filter) = (&month_end.statement, selection.filter());
    let cause = |team: finance::TeamCharges| {
        over_budget(team.team, team.budget.map(Money::amount)?, team.forecast.map(|forecast| forecast.amount()))
    };
    let causes = |gate: &Gate| match gate {
        Gate::Budget => {
            statement.teams().into_iter().filter(|team| filter.passes_team(team.team)).filter_map(cause).collect()
        }
        _ => Vec::from_iter((!statement.is_complete).then(|| INCOMPLETE.to_owned())),
    };
    gates.iter().flat_map(causes).collect()
}

fn over_budget(team: &str, budget: f64, forecast: Option<f64>) -> Option<String> {
    match forecast {
        Some(cost) => {
            (cost > budget).then(|| format!("{team} is heading for {cost:.2}, over its budget of {budget:.2}"))
        }
        None => Some(format!("the spend of {team} is not known, because its GPUs have no price")),
    }
}

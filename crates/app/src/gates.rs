//! `--fail-on`: judges the gates of a command that has done its work.

use ledger::Key;
use model::{Period, rounded};
use request::{Against, Figure, Gate, Request, Selection, WhatIf};

use crate::analysis::Analysis;
use crate::answers::{bill, plan};
use crate::app::App;
use crate::compare::later_window;
use crate::error::{Error, Result};
use crate::estimate::Totals;
use crate::session::{DetailLevel, Session};

const INCOMPLETE: &str = "the answer is incomplete";

impl App {
    /// Refuses the `gates` that can't be judged for `request`, before anything is read.
    pub fn validate_gates(&self, gates: &[Gate], request: &Request) -> Result<()> {
        let names_figure = gates.iter().any(|gate| matches!(gate, Gate::Above(..) | Gate::Below(..)));
        let (budgets, is_statement) = (&self.settings().budgets, matches!(request, Request::Statement { .. }));
        if gates.contains(&Gate::Budget) && budgets.is_empty() {
            Err(Error::usage("--fail-on budget needs a [[budget]] in the settings"))
        } else if gates.contains(&Gate::Budget) && is_statement && budgets.iter().all(|budget| budget.monthly.is_none())
        {
            Err(Error::usage(
                "a statement judges only budgets with `monthly`. Use `gpuspend forecast --fail-on budget`",
            ))
        } else if let Request::Estimate(..) = request {
            let is_its = |gate: &Gate| is_of_estimate(gate) || *gate == Gate::Incomplete;
            let problem = "an estimate has only the gates monthly_charge_change, monthly_bill_change and incomplete";
            gates.iter().all(is_its).then_some(()).ok_or_else(|| Error::usage(problem))
        } else if gates.iter().any(is_of_estimate) {
            Err(Error::usage("monthly_charge_change and monthly_bill_change are gates of `gpuspend estimate`"))
        } else if names_figure && is_statement {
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
        } else if let Some(totals) = session.estimate {
            gates.iter().filter_map(|gate| of_estimate(*gate, totals)).collect()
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
    let figure = match gate {
        Gate::Incomplete => return Vec::from_iter((!is_complete).then(|| INCOMPLETE.to_owned())),
        Gate::Budget => {
            let lacks_labels = !analysis.ledger(&[]).label_gaps([Key::Team].into_iter()).is_empty();
            let cause = |budget_status: &finance::BudgetStatus| {
                if lacks_labels && !budget_status.is_known {
                    let team = budget_status.team;
                    return Some(format!(
                        "the spend of {team} is not known, because the labels of teams are not exported"
                    ));
                }
                let forecast = budget_status.forecast.map(|forecast| rounded(forecast.amount()));
                over_budget(budget_status.team, budget_status.period, budget_status.limit.amount(), forecast)
            };
            return bill::with_budget_statuses(analysis, |budget_statuses| {
                budget_statuses.iter().filter_map(cause).collect()
            })
            .0;
        }
        Gate::Above(figure, _) | Gate::Below(figure, _) => figure,
    };
    Vec::from_iter(past_bound(gate, value(figure, analysis, what_if)))
}

/// Why a gate on a figure trips at `value`, which may be the input that the figure needs.
fn past_bound(gate: Gate, value: Result<f64, &str>) -> Option<String> {
    match (gate, value) {
        (Gate::Above(figure, _) | Gate::Below(figure, _), Err(needs)) => {
            Some(format!("{} is not known. It needs {needs}", figure.as_str()))
        }
        (Gate::Above(figure, bound), Ok(value)) if value > bound => {
            Some(format!("{} is {value}, above {bound}", figure.as_str()))
        }
        (Gate::Below(figure, bound), Ok(value)) if value < bound => {
            Some(format!("{} is {value}, below {bound}", figure.as_str()))
        }
        _ => None,
    }
}

fn is_of_estimate(gate: &Gate) -> bool {
    matches!(gate, Gate::Above(figure, _) | Gate::Below(figure, _) if figure.is_of_estimate())
}

fn of_estimate(gate: Gate, Totals { charge, bill, is_priced, is_complete }: Totals) -> Option<String> {
    let (Gate::Above(figure, _) | Gate::Below(figure, _)) = gate else {
        return (!is_complete || !is_priced).then(|| INCOMPLETE.to_owned());
    };
    let change = if figure == Figure::MonthlyChargeChange { charge } else { bill };
    past_bound(gate, is_priced.then(|| rounded(change.amount())).ok_or("a price for every workload that changes"))
}

/// The value of `figure` as a document would show it, or the input that it needs.
fn value(figure: Figure, analysis: &Analysis, what_if: &WhatIf) -> Result<f64, &'static str> {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    match figure {
        Figure::Kpi(kpi) => kpi.value(&ledger, filter, &ledger.total(filter)).ok_or(kpi.needs()),
        Figure::MonthlyChargeChange | Figure::MonthlyBillChange => Err("`gpuspend estimate`"),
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
        let forecast = team.forecast.map(|forecast| forecast.amount());
        over_budget(team.team, Period::Month(statement.month), team.budget?.amount(), forecast)
    };
    let causes = |gate: &Gate| match gate {
        Gate::Budget => {
            statement.teams().into_iter().filter(|team| filter.passes_team(team.team)).filter_map(cause).collect()
        }
        _ => Vec::from_iter((!statement.is_complete).then(|| INCOMPLETE.to_owned())),
    };
    gates.iter().flat_map(causes).collect()
}

fn over_budget(team: &str, period: Period, budget: f64, forecast: Option<f64>) -> Option<String> {
    match forecast {
        Some(cost) => (cost > budget)
            .then(|| format!("{team} is heading for {cost:.2}, over its budget of {budget:.2} for {period}")),
        None => Some(format!("the spend of {team} is not known, because its GPUs have no price")),
    }
}

//! What each team is charged for a month. The lines are the record, and every total is their sum.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ledger::{Filter, Ledger, NodeLedger};
use model::{Cents, GpuTime, Money, Month, Period, Provider, Span};

use crate::basis::Basis;
use crate::budgets::BudgetStatus;
use crate::chargeback::{ChargeItem, ChargeLine, charge_lines};

/// The charges of one month.
#[derive(Clone)]
pub struct Statement {
    /// The month.
    pub month: Month,
    /// The time that it runs for.
    pub period: Span,
    /// The currency of all its money.
    pub currency: String,
    /// Whether every source could be read.
    pub is_complete: bool,
    /// What is charged.
    pub lines: Vec<Line>,
    /// The teams that have a budget.
    pub budgets: Vec<TeamBudget>,
    /// What was known of this month, and then of each closed month that it checked for corrections.
    pub bases: Vec<Basis>,
}

/// One charge to one team.
#[derive(Clone)]
pub struct Line {
    /// Who pays.
    pub team: String,
    /// What for.
    pub kind: LineKind,
    /// The node's time, or the month.
    pub period: Span,
    /// The GPU time.
    pub time: GpuTime,
    /// The part of that time which has no price.
    pub unpriced: GpuTime,
    /// What is billed.
    pub cost: Cents,
    /// The node, unless the line is for a commitment or a correction.
    pub node: Option<LineNode>,
}

/// What a line is for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineKind {
    /// Time that the workload `NAMESPACE/KIND/NAME` held.
    Direct(String),
    /// A team's part of the time that no pod held.
    Shared,
    /// Such time in a pool with no holder.
    Unallocated,
    /// The unused part of the commitment with this name.
    UnusedCommitment(String),
    /// A correction of this closed month.
    Adjustment(Month),
}

/// The node of a line.
#[derive(Clone)]
pub struct LineNode {
    /// Its cluster.
    pub cluster: String,
    /// Its name.
    pub name: String,
    /// What its cloud calls it.
    pub provider_id: Option<String>,
    /// Its cloud.
    pub provider: Option<String>,
    /// Its region.
    pub region: Option<String>,
    /// The model of its GPUs.
    pub gpu_model: String,
    /// The line's part of all the node's time.
    pub share: f64,
    /// The line's cost at the list price, if there is one.
    pub list_cost: Option<Money>,
}

/// A team's budget for the month.
#[derive(Clone)]
pub struct TeamBudget {
    /// The team.
    pub team: String,
    /// The budget.
    pub monthly: Money,
    /// The team's cost at the month's end, without corrections. None once the month is over.
    pub forecast: Option<Cents>,
}

/// The sum of some lines.
#[derive(Clone, Copy, Default)]
pub struct Charges {
    /// The GPU time.
    pub time: GpuTime,
    /// The part of that time which has no price.
    pub unpriced: GpuTime,
    /// The cost of all lines that are neither shared nor corrections.
    pub direct: Cents,
    /// The shared cost.
    pub shared: Cents,
    /// The corrections of closed months.
    pub adjustments: Cents,
}

/// What one team is charged.
pub struct TeamCharges<'a> {
    /// The team.
    pub team: &'a str,
    /// The sum of its lines.
    pub charges: Charges,
    /// Its budget.
    pub budget: Option<Money>,
    /// With a budget and a price, its cost at the month's end.
    pub forecast: Option<Cents>,
}

impl Statement {
    /// The statement of `month`, with no corrections. `forecasts` has none once the month is over.
    pub fn new(ledger: &Ledger, month: Month, period: Span, forecasts: &[BudgetStatus]) -> Self {
        let budget = |budget: &settings::Budget| {
            let is_its = |status: &&BudgetStatus| status.team == budget.team && status.period == Period::Month(month);
            let forecast = forecasts.iter().find(is_its).and_then(|status| status.forecast).map(Cents::nearest);
            Some(TeamBudget { team: budget.team.clone(), monthly: Money::of(budget.monthly?.0), forecast })
        };
        Self {
            month,
            period,
            currency: ledger.settings.currency.0.clone(),
            is_complete: ledger.history.is_complete(),
            lines: charge_lines(ledger).iter().map(|charge| Line::new(charge, period, ledger)).collect(),
            budgets: ledger.settings.budgets.iter().filter_map(budget).collect(),
            bases: vec![Basis::of(ledger, month)],
        }
    }

    /// The part whose teams pass `filter`.
    pub fn of_teams(&self, filter: &Filter) -> Self {
        Self {
            lines: self.lines.iter().filter(|line| filter.passes_team(&line.team)).cloned().collect(),
            budgets: self.budgets.iter().filter(|budget| filter.passes_team(&budget.team)).cloned().collect(),
            bases: Vec::new(),
            currency: self.currency.clone(),
            ..*self
        }
    }

    /// The sum of all lines.
    pub fn total(&self) -> Charges {
        self.lines.iter().fold(Charges::default(), Charges::with)
    }

    /// Each team that has a line or a budget, the most expensive first.
    pub fn teams(&self) -> Vec<TeamCharges<'_>> {
        let mut by_team: BTreeMap<&str, Charges> =
            self.budgets.iter().map(|budget| (&*budget.team, Charges::default())).collect();
        for line in &self.lines {
            let charges = by_team.entry(&line.team).or_default();
            *charges = charges.with(line);
        }
        let with_budget = |(team, charges)| {
            let budget = self.budgets.iter().find(|budget| budget.team == team);
            let forecast = budget.and_then(|budget| budget.forecast_after(charges));
            TeamCharges { team, charges, budget: budget.map(|budget| budget.monthly), forecast }
        };
        let mut teams: Vec<TeamCharges> = by_team.into_iter().map(with_budget).collect();
        teams.sort_by_key(|team| Reverse(team.charges.cost()));
        teams
    }
}

impl TeamBudget {
    /// The forecast with the corrections in `charges`, and never less than what is charged already.
    fn forecast_after(&self, charges: Charges) -> Option<Cents> {
        let is_priced = charges.cost() != Cents::default() || charges.unpriced == GpuTime::default();
        let corrected = self.forecast.map(|forecast| forecast + charges.adjustments);
        corrected.max(Some(charges.cost())).filter(|_| is_priced)
    }
}

impl Charges {
    /// All that is billed.
    pub fn cost(self) -> Cents {
        self.direct + self.shared + self.adjustments
    }

    pub(crate) fn with(mut self, line: &Line) -> Self {
        (self.time, self.unpriced) = (self.time + line.time, self.unpriced + line.unpriced);
        *match line.kind {
            LineKind::Shared => &mut self.shared,
            LineKind::Adjustment(_) => &mut self.adjustments,
            _ => &mut self.direct,
        } += line.cost;
        self
    }
}

impl Line {
    fn new(charge: &ChargeLine, month: Span, ledger: &Ledger) -> Self {
        let (kind, node_ledger) = match &charge.item {
            ChargeItem::Held(node_ledger, workload) => (
                LineKind::Direct(format!("{}/{}/{}", workload.namespace, workload.kind, workload.name)),
                Some(*node_ledger),
            ),
            ChargeItem::Shared(node_ledger) => (LineKind::Shared, Some(*node_ledger)),
            ChargeItem::Unallocated(node_ledger) => (LineKind::Unallocated, Some(*node_ledger)),
            ChargeItem::Unused(name) => (LineKind::UnusedCommitment(name.clone()), None),
        };
        let node = |NodeLedger { node, .. }: &NodeLedger| {
            let list_price = node.machine.provider.and_then(|_| ledger.pricer().listed(&node.machine));
            LineNode {
                cluster: node.cluster.name.to_string(),
                name: node.name.to_string(),
                provider_id: node.provider_id.as_deref().map(str::to_owned),
                provider: node.machine.provider.map(Provider::as_str).map(str::to_owned),
                region: node.machine.region.as_deref().map(str::to_owned),
                gpu_model: node.machine.gpu.name.to_string(),
                share: charge.amount.time.over(node.gpu_time(node.life)).unwrap_or(0.0),
                list_cost: list_price.map(|price| price.gpu_hour * charge.amount.time),
            }
        };
        // A total is the sum of the hours that its lines show.
        let shown = charge.amount.rounded();
        Self {
            team: charge.team.to_string(),
            kind,
            period: node_ledger.map_or(month, |node_ledger| node_ledger.node.life),
            time: shown.time,
            unpriced: shown.unpriced,
            cost: charge.cents,
            node: node_ledger.map(node),
        }
    }
}

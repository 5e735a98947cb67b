//! One side of a comparison, from a window's history.

use finance::{FindingSummary, ModelSummary, Slice, StepSummary, Summary, WorkloadSummary};
use ledger::{Kpi, Row, Unit};
use model::{Money, rounded, significant};
use report::documents::{Comparison, Header};
use request::WhatIf;

use super::{audit, bill, plan, units};
use crate::analysis::Analysis;

/// A summary, and the header that the audit of its window has.
pub(crate) struct Side {
    pub header: Header,
    pub summary: Summary,
}

/// The figures that an audit of `analysis` would save.
pub(crate) fn side(analysis: &Analysis) -> Side {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let (totals, review) = (ledger.total(filter), analysis.review(&ledger, filter));
    let gaps = audit::gaps(analysis, &ledger, review.gaps.clone(), bill::with_budget_statuses(analysis, |_| ()).1);
    let steps = plan::replayed(analysis, &ledger, &review.findings, &WhatIf::default()).map(|plan| plan.steps);
    let steps: Vec<StepSummary> = steps.into_iter().flatten().map(step).collect();
    let strays = units::stray_servers(analysis).into_keys();
    let strays = strays.map(|name| ModelSummary { model: name.to_string(), ..ModelSummary::default() });
    let summary = Summary {
        window: analysis.history.window,
        currency: analysis.settings.currency.0.clone(),
        filters: filter.conditions().iter().map(ToString::to_string).collect(),
        is_synthetic: analysis.is_synthetic,
        is_billed: analysis.bill.is_some(),
        total: totals.all().rounded(),
        slices: Slice::all(&ledger, filter),
        kpis: Kpi::ALL.map(|kpi| (kpi.as_str().to_owned(), kpi.value(&ledger, filter, &totals))).into(),
        findings: review.findings.iter().map(finding).collect(),
        rules: Vec::new(),
        workloads: WorkloadSummary::all(&ledger, steps.iter().flat_map(|step| &step.subjects)),
        steps,
        models: units::model_rows(analysis, &ledger).iter().map(served).chain(strays).collect(),
    };
    Side { header: analysis.header(Comparison::SCHEMA, gaps), summary }
}

fn finding(finding: &rules::Finding) -> FindingSummary {
    FindingSummary {
        id: finding.id(),
        rule: finding.rule.as_str().to_owned(),
        subject: finding.subject.clone(),
        summary: finding.summary.clone(),
        is_intended: finding.intended.is_some(),
        cost: finding.at_stake.rounded().cost,
    }
}

fn step(step: ::plan::Step) -> StepSummary {
    StepSummary {
        id: step.id,
        action: step.action.as_str().to_owned(),
        summary: step.summary,
        subjects: step.changes.into_iter().map(|change| change.subject).collect(),
        pools: step.pools.iter().map(ToString::to_string).collect(),
        monthly_saving: Money::of(rounded(step.monthly_saving.amount())),
    }
}

fn served(Row { values, output, .. }: &Row) -> ModelSummary {
    ModelSummary {
        model: values[0].as_deref().unwrap_or_default().to_owned(),
        requests: output.count(Unit::Request).map(units::counted),
        output_tokens: output.count(Unit::Token).map(units::counted),
        cost_per_request: output.cost_of_one(Unit::Request).map(significant),
        cost_per_1k_tokens: output.cost_of_one(Unit::Token).map(|cost| significant(cost * 1000.0)),
        mean_latency_seconds: output.latency().map(significant),
    }
}

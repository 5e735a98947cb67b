//! An audit that was saved as JSON, as the earlier side of a comparison.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use finance::{FindingSummary, ModelSummary, Slice, StepSummary, Summary, WorkloadSummary};
use model::{Amount, Limit, Money};
use report::documents;
use report::documents::{Audit, FindingInBrief, Header, PlannedWorkload, ServedModel};
use rules::Subject;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::time::span_between;
use crate::answers::summary::Side;
use crate::error::{Error, Result};

const FILE: Limit = Limit::mebibytes("it", 1024);
/// No audit has larger figures, and sums of these still fit their types.
const MOST_HOURS: f64 = 1e9;
const MOST_MONEY: f64 = 1e16;

#[derive(Deserialize)]
struct Named {
    schema: Option<String>,
}

/// The fields of an audit that a comparison reads.
#[derive(Deserialize)]
struct SavedAudit {
    #[serde(flatten)]
    header: Header,
    total: documents::Amount,
    kpis: BTreeMap<String, SavedKpi>,
    findings: Vec<SavedFinding>,
    #[serde(default)]
    rules: Vec<String>,
    breakdown: Vec<documents::Slice>,
    models: Vec<ServedModel>,
    plan: Option<SavedPlan>,
    bill: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct SavedKpi {
    value: Option<f64>,
}

#[derive(Deserialize)]
struct SavedPlan {
    steps: Vec<SavedStep>,
    #[serde(default)]
    workloads: Vec<PlannedWorkload>,
}

#[derive(Deserialize)]
struct SavedFinding {
    #[serde(flatten)]
    brief: FindingInBrief,
    intended: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct SavedStep {
    id: String,
    action: String,
    summary: String,
    subjects: Vec<documents::Subject>,
    pools: Vec<String>,
    monthly_saving: f64,
}

/// The audit in the file at `path`.
pub(crate) fn read(path: &Path) -> Result<Side> {
    let refuse = |cause: &dyn Display| {
        let remedy = "Save one with `gpuspend audit --save audit.json`";
        Error::Usage(format!("{} is not an audit: {cause}. {remedy}", path.display()))
    };
    let mut json = Vec::new();
    files::open_text(path, FILE).map_err(Error::usage)?.read_to_end(&mut json).map_err(|error| refuse(&error))?;
    let Named { schema } = serde_json::from_slice(&json).map_err(|error| refuse(&error))?;
    if schema.as_deref() != Some(Audit::SCHEMA) {
        return Err(refuse(&format_args!("its schema is {}", serde_json::json!(schema))));
    }
    parsed(serde_json::from_slice(&json).map_err(|error| refuse(&error))?).map_err(|cause| refuse(&cause))
}

fn parsed(audit: SavedAudit) -> Result<Side, &'static str> {
    let header = audit.header;
    let window = header.window.as_ref().and_then(|window| span_between(&window.from, &window.to));
    let amounts = || audit.breakdown.iter().map(|slice| slice.amount).chain([audit.total]);
    let hours: f64 = amounts().map(|amount| amount.gpu_hours.abs() + amount.unpriced_gpu_hours.abs()).sum();
    if hours > MOST_HOURS || amounts().map(|amount| amount.cost.abs()).sum::<f64>() > MOST_MONEY {
        return Err("its figures are impossibly large");
    }
    let (steps, workloads) = audit.plan.map(|plan| (plan.steps, plan.workloads)).unwrap_or_default();
    let summary = Summary {
        window: window.ok_or("it has no window")?,
        currency: header.currency.clone(),
        filters: header.filters.clone(),
        is_synthetic: header.synthetic,
        is_billed: audit.bill.is_some(),
        total: amount(audit.total),
        slices: audit.breakdown.into_iter().map(slice).collect(),
        kpis: audit.kpis.into_iter().map(|(name, kpi)| (name, kpi.value)).collect(),
        findings: audit.findings.into_iter().map(finding).collect(),
        rules: audit.rules,
        steps: steps.into_iter().map(step).collect(),
        workloads: workloads.into_iter().map(workload).collect(),
        models: audit.models.into_iter().map(served).collect(),
    };
    Ok(Side { header, summary })
}

fn amount(amount: documents::Amount) -> Amount {
    Amount::of_figures(amount.gpu_hours, amount.cost, amount.unpriced_gpu_hours)
}

fn slice(slice: documents::Slice) -> Slice {
    let documents::Slice { team, cluster, pool, gpu_model, capacity_type, amount: paid, data_hours } = slice;
    Slice { team, cluster, pool, gpu_model, capacity_type, amount: amount(paid), data_hours }
}

fn subject(documents::Subject { kind, name, namespace, cluster }: documents::Subject) -> Subject {
    Subject { cluster: cluster.into(), namespace: namespace.map(Into::into), name: name.into(), kind: kind.into() }
}

fn finding(SavedFinding { brief, intended }: SavedFinding) -> FindingSummary {
    let FindingInBrief { id, rule, subject: about, summary, cost } = brief;
    FindingSummary {
        id,
        rule,
        subject: subject(about),
        summary,
        is_intended: intended.is_some(),
        cost: Money::of(cost),
    }
}

fn workload(PlannedWorkload { subject: about, mean_pods, monthly_cost }: PlannedWorkload) -> WorkloadSummary {
    WorkloadSummary { subject: subject(about), mean_pods, monthly_cost }
}

fn step(SavedStep { id, action, summary, subjects, pools, monthly_saving }: SavedStep) -> StepSummary {
    let subjects = subjects.into_iter().map(subject).collect();
    StepSummary { id, action, summary, subjects, pools, monthly_saving: Money::of(monthly_saving) }
}

fn served(ServedModel { model, units, .. }: ServedModel) -> ModelSummary {
    ModelSummary {
        model,
        requests: units.requests,
        output_tokens: units.output_tokens,
        cost_per_request: units.cost_per_request,
        cost_per_1k_tokens: units.cost_per_1k_tokens,
        mean_latency_seconds: units.mean_latency_seconds,
    }
}

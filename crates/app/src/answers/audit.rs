use std::collections::{BTreeMap, BTreeSet};

use ledger::{Filter, Grouping, Key, Ledger, NONE, NodeLedger, Table, Totals, UNALLOCATED};
use model::{Gap, GapCode, rounded};
use report::documents::{Audit, Estimate, Finding, Fleet, HourOfDay, Kpi, Row, Slice};
use rules::{Evidence, Rule};
use serde_json::Value;
use settings::RuleName;

use super::{bill, cost, plan, units};
use crate::analysis::Analysis;
use crate::convert::{amount, buckets, gap, subject};

const TOP_PAYERS: usize = 8;
const TOP_WORKLOADS: usize = 5;

/// What the GPUs cost, who paid, which part was waste and why.
pub(crate) fn audit(analysis: &Analysis) -> Audit {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let totals = ledger.total(filter);
    let review = analysis.review(&ledger, filter);
    let (budgets, budget_gap) =
        bill::with_budget_statuses(analysis, |budget_statuses| budget_statuses.iter().map(bill::budget).collect());
    let gaps = gaps(analysis, &ledger, review.gaps, budget_gap);
    let mut workloads =
        ledger.group(&Grouping { limit: Some(TOP_WORKLOADS + 1), ..Grouping::by(Key::Workload) }, filter);
    workloads.rows.retain(|row| !is_named(row, UNALLOCATED));
    Audit {
        header: analysis.header(Audit::SCHEMA, gaps),
        fleet: fleet(analysis, &ledger, &totals),
        total: amount(totals.all()),
        waste: amount(totals.waste()),
        buckets: buckets(&totals),
        kpis: ledger::Kpi::ALL.map(|name| (name.as_str(), kpi(name, name.value(&ledger, filter, &totals)))).into(),
        plan: plan::headline(analysis, &ledger, &review.findings),
        by_hour_of_day: by_hour_of_day(&ledger, filter),
        top_payers: top(analysis, payers(&ledger, filter), TOP_PAYERS),
        top_workloads: top(analysis, workloads, TOP_WORKLOADS),
        models: units::models(analysis, &ledger),
        rules: Vec::new(),
        bill: bill::reconciliation(&ledger),
        unused_commitments: bill::unused_commitments(analysis, &ledger),
        budgets,
        breakdown: finance::Slice::all(&ledger, filter).into_iter().map(slice).collect(),
        pool_findings: review.of_pools.iter().map(|found| finding(analysis, found)).collect(),
        // Made last, since these and the plan take the most memory, and the allocator is slow to give the plan's back.
        findings: review.findings.into_iter().map(|found| finding(analysis, &found)).collect(),
    }
}

/// With its budgets as they stand in `month`, which reaches further back than its own window.
pub(crate) fn with_budgets_of(mut audit: Audit, month: &Analysis) -> Audit {
    let (budgets, idle) = bill::with_budget_statuses(month, |statuses| statuses.iter().map(bill::budget).collect());
    audit.header.gaps.retain(|gap| gap.code != GapCode::IdleBudget.as_str());
    audit.header.gaps.extend(idle.map(gap));
    audit.header.complete &= month.history.is_complete();
    Audit { budgets, ..audit }
}

/// With only the findings of `rules`, if there are any.
pub(crate) fn of_rules(mut audit: Audit, rules: &[RuleName]) -> Audit {
    audit.rules = rules.iter().map(|rule| rule.as_str()).collect();
    for findings in [&mut audit.findings, &mut audit.pool_findings] {
        findings.retain(|finding| audit.rules.is_empty() || audit.rules.contains(&finding.rule));
    }
    audit
}

/// The gaps of an audit: those of its ledger, of its rules and of its budgets.
pub(crate) fn gaps(analysis: &Analysis, ledger: &Ledger, of_rules: Vec<Gap>, of_budgets: Option<Gap>) -> Vec<Gap> {
    let filter = analysis.filter;
    ledger.gaps(filter).into_iter().chain(of_rules).chain(ledger.label_gaps(filter.keys())).chain(of_budgets).collect()
}

fn kpi(kpi: ledger::Kpi, value: Option<f64>) -> Kpi {
    let (goal, target) = match kpi {
        ledger::Kpi::GpuUtilization => ("above", Some(0.7)),
        ledger::Kpi::WasteRatio => ("below", Some(0.2)),
        ledger::Kpi::CostPerInference => ("falling", None),
        ledger::Kpi::TimeToDeploy => ("below", Some(1.0)),
        ledger::Kpi::PlatformOpsShare => ("below", Some(0.15)),
    };
    Kpi { value, target, goal, needs: value.is_none().then_some(kpi.needs()) }
}

fn slice(slice: finance::Slice) -> Slice {
    let finance::Slice { team, cluster, pool, gpu_model, capacity_type, amount: paid, data_hours } = slice;
    Slice { team, cluster, pool, gpu_model, capacity_type, amount: amount(paid), data_hours }
}

/// The teams, or the namespaces where no pod has a team.
pub(crate) fn payers(ledger: &Ledger, filter: &Filter) -> Table {
    let teams = ledger.group(&Grouping::by(Key::Team), filter);
    let has_teams = teams.rows.iter().any(|row| !is_named(row, NONE) && !is_named(row, UNALLOCATED));
    if has_teams { teams } else { ledger.group(&Grouping::by(Key::Namespace), filter) }
}

pub(crate) fn is_named(row: &ledger::Row, name: &str) -> bool {
    row.values[0].as_deref() == Some(name)
}

fn top(analysis: &Analysis, mut table: Table, count: usize) -> Vec<Row> {
    table.rows.truncate(count);
    cost::rows(&table, analysis.settings)
}

fn fleet(analysis: &Analysis, ledger: &Ledger, totals: &Totals) -> Fleet {
    let nodes: BTreeMap<_, &NodeLedger> = ledger
        .entries(analysis.filter)
        .map(|entry| entry.node_ledger)
        .map(|priced| ((&priced.node.cluster.name, &priced.node.name, priced.node.life), priced))
        .collect();
    let clusters: BTreeSet<_> = nodes.keys().map(|(cluster, ..)| cluster).collect();
    Fleet {
        is_prepaid: nodes.values().any(|priced| priced.price.as_ref().is_some_and(|price| price.committed)),
        has_queues: nodes.values().any(|NodeLedger { node, .. }| {
            !node.cluster.queueing.queues.is_empty() || node.pods.iter().any(|pod| pod.is_of_slurm)
        }),
        clusters: clusters.len(),
        nodes: nodes.len(),
        mean_gpus: rounded(totals.all().time.mean_gpus(analysis.history.window.length())),
    }
}

fn by_hour_of_day(ledger: &Ledger, filter: &Filter) -> Vec<HourOfDay> {
    let mut hours: BTreeMap<u8, Totals> = BTreeMap::new();
    for (time, totals) in ledger.by_hour(filter) {
        *hours.entry(time.hour().unsigned_abs()).or_default() += totals;
    }
    let hour = |(hour, totals): (u8, Totals)| HourOfDay {
        hour,
        total: amount(totals.all()),
        waste: amount(totals.waste()),
        utilization: totals.utilization().map(rounded),
    };
    hours.into_iter().map(hour).collect()
}

pub(crate) fn finding(analysis: &Analysis, finding: &rules::Finding) -> Finding {
    let rule = Rule::named(finding.rule);
    let node_ledger = finding.nodes.first().copied().or(finding.pods.first().map(|holder| holder.node_ledger));
    let goes_on = |span: &model::Span| {
        node_ledger.is_some_and(|node_ledger| analysis.history.lasts_to_the_end(&node_ledger.node.cluster, *span))
    };
    Finding {
        id: finding.id(),
        rule: finding.rule.as_str(),
        subject: subject(&finding.subject),
        summary: finding.summary.clone(),
        evidence: finding.evidence.iter().map(|(name, evidence)| (*name, value(evidence))).collect(),
        at_stake: amount(finding.at_stake),
        ongoing_hours: finding.during.iter().next_back().filter(goes_on).map(|span| rounded(span.length().hours())),
        action: rule.action,
        category: rule.category.as_str(),
        estimate: finding
            .estimate
            .as_ref()
            .map(|estimate| Estimate { saving: rounded(estimate.saving.amount()), basis: estimate.basis.clone() }),
        intended: finding.intended.as_deref().map(str::to_owned),
    }
}

fn value(evidence: &Evidence) -> Value {
    match evidence {
        Evidence::Number(number) => rounded(*number).into(),
        Evidence::Text(text) => text.as_str().into(),
        Evidence::Time(time) => time.to_string().into(),
        Evidence::Flag(flag) => (*flag).into(),
        Evidence::List(rows) => rows
            .iter()
            .map(|row| row.iter().map(|(name, evidence)| (*name, value(evidence))).collect::<Value>())
            .collect(),
    }
}

use finance::WorkloadSummary;
use ledger::{Filter, Ledger};
use model::{Millis, Money, listed, rounded};
use plan::{Action, Cost, Item, Line};
use report::documents::{
    Advice, AutoscaledPool, Declined, File, Files, Header, Headline, Plan, PlanTotals, PlannedWorkload, Step,
    StepFigures, Term,
};
use report::{Detail, Format, Render};
use request::WhatIf;
use rules::Finding;

use super::speeds::speeds;
use crate::analysis::Analysis;
use crate::convert::{money, subject};
use crate::error::{Error, Result};

/// Refuses a filter that can't go with a plan.
pub(crate) fn check_filter(filter: &Filter) -> Result<()> {
    if filter.keys().any(|key| key.is_of_time()) {
        return Err(Error::parameter(
            "where",
            "a plan replays a whole window. Choose the time with --window, or --from and --to",
        ));
    }
    Ok(())
}

/// What to change, in order.
pub(crate) fn plan(analysis: &Analysis, what_if: &WhatIf) -> Result<Plan> {
    with_plan(analysis, what_if, |document, _| Ok(document))
}

/// The files of every step with the plan in words, or the files of the one `step`.
pub(crate) fn files(analysis: &Analysis, what_if: &WhatIf, step: Option<&str>) -> Result<Files> {
    with_plan(analysis, what_if, |document, made| {
        let unknown = || Error::parameter("step", "the plan with these parameters has no step of that ID");
        let folder = step.map(|id| manifests::folder_of(made, id).ok_or_else(unknown)).transpose()?;
        let text = document.render(Format::Markdown, Detail::Full).map_err(Error::failed)?;
        let of_steps = manifests::files(made, analysis.history, analysis.settings);
        let of_steps = of_steps.into_iter().map(|file| File { path: file.path, text: file.text });
        let is_wanted =
            |file: &File| folder.as_deref().is_none_or(|folder| file.path.split('/').next() == Some(folder));
        let files = of_steps.chain([File { path: "PLAN.md".to_owned(), text }]).filter(is_wanted).collect();
        Ok(Files { header: Header { schema: Files::SCHEMA.into(), ..document.header.clone() }, files, plan: document })
    })
}

/// The plan, unless the history is of one instant or the filter takes some hours out of it.
pub(crate) fn replayed<'a>(
    analysis: &Analysis,
    ledger: &'a Ledger<'a>,
    findings: &'a [Finding<'a>],
    WhatIf { only, without }: &WhatIf,
) -> Option<plan::Plan<'a>> {
    let can_replay = !analysis.history.is_one_instant() && check_filter(analysis.filter).is_ok();
    let request = plan::Request { only, without, filter: analysis.filter, day: analysis.last_day() };
    can_replay.then(|| plan::plan(ledger, findings, &request))
}

pub(crate) fn headline<'a>(
    analysis: &Analysis,
    ledger: &'a Ledger<'a>,
    findings: &'a [Finding<'a>],
) -> Option<Headline> {
    let made = replayed(analysis, ledger, findings, &WhatIf::default())?;
    let subjects = made.steps.iter().flat_map(|step| &step.changes).map(|change| &change.subject);
    let workloads = WorkloadSummary::all(ledger, subjects).into_iter().map(|workload| PlannedWorkload {
        subject: subject(&workload.subject),
        mean_pods: workload.mean_pods,
        monthly_cost: workload.monthly_cost,
    });
    Some(Headline {
        totals: totals(&made),
        steps: made.steps.iter().map(figures).collect(),
        workloads: workloads.collect(),
    })
}

/// Hands the plan to `finish`, both as a document and as it was made.
fn with_plan<T>(
    analysis: &Analysis,
    WhatIf { only, without }: &WhatIf,
    finish: impl FnOnce(Plan, &plan::Plan) -> Result<T>,
) -> Result<T> {
    let (ledger, filter) = (analysis.ledger(&[]), analysis.filter);
    let review = analysis.review(&ledger, filter);
    let made =
        plan::plan(&ledger, &review.findings, &plan::Request { only, without, filter, day: analysis.last_day() });
    // A mistyped ID must not pass for a step that changes nothing.
    if let Some(id) = without.iter().find(|id| !made.switched_off.contains(id)) {
        let problem =
            format!("`{id}` is not the ID of a step. Write its ID as ACTION:CLUSTER/POOL, as the plan's JSON has it");
        return Err(Error::parameter("without", problem));
    }
    let mut bill = made.monthly.cost;
    let step = |step: &plan::Step| {
        bill = bill - step.monthly_saving;
        Step {
            figures: figures(step),
            monthly_cost_after: money(bill),
            changes: step.changes.iter().map(|change| change.words.clone()).collect(),
            speeds: speeds(
                step.changes.iter().filter_map(|change| Some((&change.subject, change.prediction.as_deref()?))),
            ),
            arithmetic: step.lines.iter().map(term).collect(),
            assumptions: step.assumptions.clone(),
            risks: step.risks.clone(),
            check: step.check.clone(),
            drains: step.drains.iter().map(ToString::to_string).collect(),
            restarts: step.restarts.clone(),
        }
    };
    let declined = |declined: &plan::Declined| Declined {
        action: declined.action.as_str(),
        subjects: declined.subjects.iter().map(subject).collect(),
        reason: declined.reason.clone(),
        speeds: speeds(declined.predictions.iter().map(|(subject, prediction)| (subject, prediction))),
        forgone_monthly_saving: declined.forgone_monthly_saving.map(money),
    };
    let pool = |fidelity: &plan::Fidelity| AutoscaledPool {
        pool: subject(&fidelity.pool),
        actual_node_hours: rounded(fidelity.actual.hours()),
        replayed_node_hours: rounded(fidelity.replayed.hours()),
        is_close: fidelity.is_close(),
    };
    let gaps =
        ledger.gaps(filter).into_iter().chain(review.gaps.iter().cloned()).chain(ledger.label_gaps(filter.keys()));
    let document = Plan {
        header: analysis.header(Plan::SCHEMA, gaps.collect()),
        totals: totals(&made),
        only: Action::ALL.into_iter().filter(|action| only.contains(action)).map(Action::as_str).collect(),
        without: made.switched_off.clone(),
        steps: made.steps.iter().map(step).collect(),
        declined: made.declined.iter().map(declined).collect(),
        advice: made.advice.iter().map(advice).collect(),
        autoscaled_pools: made.fidelity.iter().map(pool).collect(),
        caveats: caveats(analysis, &made, !ledger.unused_commitments().is_empty()),
    };
    finish(document, &made)
}

fn caveats(analysis: &Analysis, made: &plan::Plan, has_unused_commitment: bool) -> Vec<String> {
    let (history, clusters) = (analysis.history, || analysis.history.nodes.iter().map(|node| &node.cluster));
    if history.is_one_instant() {
        return vec!["One instant can't be replayed. Read a history from a metrics backend.".to_owned()];
    }
    let partial: Vec<_> = clusters().filter(|cluster| cluster.is_partial).map(|cluster| &cluster.name).collect();
    let is_short = clusters().any(|cluster| history.window_of(cluster).length() < Millis::DAY * 6);
    [
        (!partial.is_empty())
            .then(|| format!("Nothing is planned for {}, which could not be read whole.", listed(partial))),
        is_short.then(|| "A month is worked out from less than a week, so it may miss peaks and weekends.".to_owned()),
        has_unused_commitment
            .then(|| "The bill here leaves out commitments that go unused. `gpuspend audit` lists them.".to_owned()),
        (made.monthly.unpriced > Default::default())
            .then(|| "Some nodes have no price, and are in no cost or saving.".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn advice((finding, saving): &(&Finding, Money)) -> Advice {
    Advice {
        rule: finding.rule.as_str(),
        subject: subject(&finding.subject),
        summary: finding.summary.clone(),
        estimated_monthly_saving: money(*saving),
        basis: finding.estimate.as_ref().map(|estimate| estimate.basis.clone()).unwrap_or_default(),
    }
}

fn totals(made: &plan::Plan) -> PlanTotals {
    PlanTotals {
        monthly_cost: money(made.monthly.cost),
        monthly_unpriced_gpu_hours: rounded(made.monthly.unpriced.hours()),
        monthly_saving: money(made.monthly_saving()),
        monthly_saving_at_renewal: money(made.monthly_saving_at_renewal()),
        renews_on: made.renews_on().map(|day| day.to_string()),
        gpus_freed: rounded(made.steps.iter().map(|step| step.gpus_freed).sum()),
    }
}

fn figures(step: &plan::Step) -> StepFigures {
    StepFigures {
        id: step.id.clone(),
        action: step.action.as_str(),
        summary: step.summary.clone(),
        subjects: step.changes.iter().map(|change| subject(&change.subject)).collect(),
        pools: step.pools.iter().map(ToString::to_string).collect(),
        monthly_saving: money(step.monthly_saving),
        monthly_saving_at_renewal: money(step.monthly_saving_at_renewal),
        renews_on: step.renews_on.map(|day| day.to_string()),
        standalone_monthly_saving: money(step.standalone_monthly_saving),
        gpus_freed: rounded(step.gpus_freed),
        waiting_gpu_hours_ended: rounded(step.waiting_ended.hours()),
        lost_gpu_hours: rounded(step.work_lost.hours()),
        effort_hours: step.effort_hours,
        risk: step.risk.as_str(),
        estimate: step.is_estimate,
    }
}

fn term(line: &Line) -> Term {
    let plain = |item, words: &str| (item, words.to_owned(), None);
    let (item, description, node_hour) = match &line.item {
        Item::Nodes { is_new, pool, machine, cost, .. } => {
            let place = if *is_new { format!("new pool {pool}") } else { format!("{machine} in {pool}") };
            match cost {
                Cost::Hourly(rate) => ("nodes", place, Some(rounded(rate.per_hour()))),
                Cost::Committed => ("nodes", format!("{place}, committed"), None),
                Cost::Unpriced => ("nodes", format!("{place}, unpriced"), None),
            }
        }
        Item::WaitingPods => plain("waiting-pods", "nodes that waiting pods take"),
        Item::CpuCapacity => plain("cpu-capacity", "ordinary nodes for the pods that leave"),
        Item::RepeatedWork => plain("repeated-work", "work repeated after interruptions"),
        Item::UnusedCommitment => plain("unused-commitment", "commitment that goes unused"),
    };
    Term { item, description, node_hours: rounded(line.node_hours), node_hour, monthly_saving: money(line.saving) }
}

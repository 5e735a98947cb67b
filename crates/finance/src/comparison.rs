//! What changed from one window to another.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ledger::{Filter, Grouping, Key, Ledger};
use model::{Amount, Gap, GapCode, Money, listed};

use crate::causes::{Causes, Prediction, arrivals, weighted_mean};
use crate::progress::Workloads;
use crate::summary::{FindingSummary, ModelSummary, Slice, StepSummary, Summary, WorkloadSummary};

/// A figure in the earlier window and in the later one.
pub type BeforeAndAfter = [Option<f64>; 2];

/// The differences between two summaries.
pub struct Comparison<'a> {
    /// The whole bill.
    pub total: Change,
    /// Each team, the largest change first.
    pub teams: Vec<(&'a str, Change)>,
    /// Each KPI.
    pub kpis: Vec<(&'a str, BeforeAndAfter)>,
    /// The findings that only the later window has, the largest first.
    pub new_findings: Vec<&'a FindingSummary>,
    /// The findings that only the earlier window has, the largest first.
    pub gone_findings: Vec<&'a FindingSummary>,
    /// Each step of the earlier plan.
    pub savings: Vec<Saving<'a>>,
    /// Each model that was served in either window.
    pub models: Vec<ModelChange<'a>>,
    /// How the windows are unlike.
    pub gaps: Vec<Gap>,
}

/// A change in cost.
pub struct Change {
    /// In the earlier window.
    pub before: Amount,
    /// In the later window.
    pub after: Amount,
    /// Why the cost moved.
    pub causes: Causes,
}

/// A step of the earlier plan, and what came of it.
pub struct Saving<'a> {
    /// The step.
    pub step: &'a StepSummary,
    /// Its part of the fall in its pools' monthly cost, if that can be known.
    pub arrived: Option<f64>,
    /// Whether the later plan still has the step.
    pub is_still_proposed: bool,
}

/// One served model in both windows.
pub struct ModelChange<'a> {
    /// Its name.
    pub model: &'a str,
    /// The cost of a request.
    pub cost_per_request: BeforeAndAfter,
    /// The cost of 1,000 generated tokens.
    pub cost_per_1k_tokens: BeforeAndAfter,
    /// The mean time of a request.
    pub mean_latency_seconds: BeforeAndAfter,
}

/// Why the earlier side can't be compared with the later one.
#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    /// The currencies of the earlier and the later side differ.
    #[error("it is in {0}, and reports are in {1}")]
    Currency(String, String),
    /// The earlier side has these other filters.
    #[error("it has the filters [{0}]. Give the same ones")]
    Filters(String),
    /// One is real and the other invented.
    #[error("only one of the two is the demo")]
    Demo,
}

impl Change {
    /// The later cost less the earlier.
    pub fn difference(&self) -> Money {
        self.after.cost - self.before.cost
    }
}

/// Compares two windows. `ledger` and `filter` are those of the later one.
pub fn compare<'a>(
    before: &'a Summary,
    after: &'a Summary,
    ledger: &Ledger,
    filter: &Filter,
) -> Result<Comparison<'a>, Incomparable> {
    if before.currency != after.currency {
        return Err(Incomparable::Currency(before.currency.clone(), after.currency.clone()));
    } else if before.filters != after.filters {
        return Err(Incomparable::Filters(before.filters.join(", ")));
    } else if before.is_synthetic != after.is_synthetic {
        return Err(Incomparable::Demo);
    }
    let earlier_kpi = |name: &str| before.kpis.get(name).copied().flatten();
    let causes = Causes::of(&before.slices, &after.slices, |_| true);
    Ok(Comparison {
        total: Change { before: before.total, after: after.total, causes },
        teams: teams(&before.slices, &after.slices),
        kpis: after.kpis.iter().map(|(name, value)| (&**name, [earlier_kpi(name), *value])).collect(),
        new_findings: only_in(after, before),
        gone_findings: only_in(before, after),
        savings: savings(before, after, ledger, filter),
        models: models([before, after]),
        gaps: differences(before, after),
    })
}

fn teams<'a>(before: &'a [Slice], after: &'a [Slice]) -> Vec<(&'a str, Change)> {
    let change = |team: &'a str| {
        let paid = |slices: &[Slice]| slices.iter().filter(|slice| slice.team == team).map(|slice| slice.amount).sum();
        let causes = Causes::of(before, after, |slice| slice.team == team);
        (team, Change { before: paid(before), after: paid(after), causes })
    };
    let names: BTreeSet<&str> = before.iter().chain(after).map(|slice| &*slice.team).collect();
    let mut teams: Vec<_> = names.into_iter().map(change).collect();
    teams.sort_by_key(|(_, change)| Reverse(change.difference().max(Money::ZERO - change.difference())));
    teams
}

fn only_in<'a>(summary: &'a Summary, other: &Summary) -> Vec<&'a FindingSummary> {
    let others: BTreeSet<&String> = other.findings.iter().map(|finding| &finding.id).collect();
    let was_looked_for = |finding: &FindingSummary| other.rules.is_empty() || other.rules.contains(&finding.rule);
    let is_news =
        |finding: &&FindingSummary| !finding.is_intended && was_looked_for(finding) && !others.contains(&finding.id);
    let mut findings: Vec<_> = summary.findings.iter().filter(is_news).collect();
    findings.sort_by_key(|finding| Reverse(finding.cost));
    findings
}

fn savings<'a>(before: &'a Summary, after: &Summary, ledger: &Ledger, filter: &Filter) -> Vec<Saving<'a>> {
    let grouping = Grouping { keys: vec![Key::Workload, Key::Pool], ..Grouping::default() };
    let rows = ledger.group(&grouping, &Filter::default()).rows;
    let placements: Vec<[&str; 5]> =
        rows.iter().map(|row| std::array::from_fn(|index| row.values[index].as_deref().unwrap_or_default())).collect();
    let later = WorkloadSummary::all(ledger, before.steps.iter().flat_map(|step| &step.subjects));
    let workloads = Workloads { before: &before.workloads, after: &later };
    let predict = |step| prediction(step, workloads.progress(step, &after.steps), &placements);
    let predictions: Vec<Prediction> = before.steps.iter().map(predict).collect();
    // Without the time that no pod held, a node that stayed would pass for one that went.
    let arrived = if filter.keys().all(|key| key == Key::Cluster) {
        arrivals(&predictions, &before.slices, &after.slices)
    } else {
        vec![None; predictions.len()]
    };
    let is_proposed = |step: &StepSummary| {
        let mut same = after.steps.iter().filter(|other| other.action == step.action);
        same.any(|other| other.subjects.iter().any(|subject| step.subjects.contains(subject)))
    };
    let saving = |(step, arrived)| Saving { step, arrived, is_still_proposed: is_proposed(step) };
    before.steps.iter().zip(arrived).map(saving).collect()
}

/// `placements` has each workload of the later window with a pool that it ran in, and its cluster, namespace and kind.
fn prediction<'a>(step: &'a StepSummary, progress: f64, placements: &[[&'a str; 5]]) -> Prediction<'a> {
    let is_subject = |[name, _, cluster, namespace, kind]: &&[&str; 5]| {
        step.subjects.iter().any(|subject| {
            [&*subject.name, &subject.cluster, subject.namespace.as_deref().unwrap_or_default(), &subject.kind]
                == [*name, cluster, namespace, kind]
        })
    };
    let earlier_pools =
        step.subjects.first().into_iter().flat_map(|first| step.pools.iter().map(|pool| (&*first.cluster, &**pool)));
    let later_pools = placements.iter().filter(is_subject).map(|[_, pool, cluster, ..]| (*cluster, *pool));
    Prediction { pools: earlier_pools.chain(later_pools).collect(), predicted: step.monthly_saving.amount(), progress }
}

fn models(summaries: [&Summary; 2]) -> Vec<ModelChange<'_>> {
    let names: BTreeSet<&str> =
        summaries.iter().flat_map(|summary| &summary.models).map(|served| &*served.model).collect();
    let change = |model| {
        let mean = |weighted: fn(&ModelSummary) -> Option<(f64, f64)>| {
            summaries.map(|summary| {
                weighted_mean(summary.models.iter().filter(|served| served.model == model).filter_map(weighted))
            })
        };
        ModelChange {
            model,
            cost_per_request: mean(|served| served.cost_per_request.zip(served.requests)),
            cost_per_1k_tokens: mean(|served| served.cost_per_1k_tokens.zip(served.output_tokens)),
            mean_latency_seconds: mean(|served| served.mean_latency_seconds.zip(served.requests)),
        }
    };
    names.into_iter().map(change).collect()
}

fn differences(before: &Summary, after: &Summary) -> Vec<Gap> {
    let [earlier, later] =
        [before, after].map(|summary| summary.slices.iter().map(|slice| &slice.cluster).collect::<BTreeSet<_>>());
    let lone = listed(earlier.symmetric_difference(&later));
    let (hours_then, hours_now) = (before.window.length().hours(), after.window.length().hours());
    let mut gaps = Vec::new();
    let mut add = |message: &str, remedy| gaps.push(Gap::new(GapCode::UnlikeWindows, message, remedy));
    if (hours_then / hours_now - 1.0).abs() > 0.01 {
        add(
            &format!(
                "The earlier window has {hours_then:.0} h and the later {hours_now:.0} h. That shows under hours."
            ),
            "Savings are for a month of each, and are not affected.",
        );
    }
    if before.window.overlaps(after.window) {
        add("The two windows overlap, so a change shows only in part.", "Choose two that don't.");
    }
    if !lone.is_empty() {
        add(&format!("Only one of the windows has {lone}."), "Read the same clusters for both.");
    }
    if before.is_billed != after.is_billed {
        add(
            "Only one of the windows is priced by a bill. That shows under rate.",
            "Give --bill for both, or for neither.",
        );
    }
    gaps
}

//! What a comparison needs to know of one window.
//!
//! A summary comes from a ledger, or from an audit that was saved. Its figures have the precision of a document, so a
//! window and its saved audit compare as equal.

use std::collections::BTreeMap;

use ledger::{Filter, Grouping, Key, Ledger, NONE};
use model::{Amount, Millis, Money, Name, Span, Workload, rounded};
use rules::Subject;

/// One side of a comparison.
pub struct Summary {
    /// The window.
    pub window: Span,
    /// The currency of all its money.
    pub currency: String,
    /// The conditions that narrow it, as text.
    pub filters: Vec<String>,
    /// Whether the fleet is the demo's.
    pub is_synthetic: bool,
    /// Whether a bill priced it.
    pub is_billed: bool,
    /// The whole bill.
    pub total: Amount,
    /// The parts of the total.
    pub slices: Vec<Slice>,
    /// Each KPI's name, and its value if that is known.
    pub kpis: BTreeMap<String, Option<f64>>,
    /// The findings.
    pub findings: Vec<FindingSummary>,
    /// The rules that the findings are of, if not of all.
    pub rules: Vec<String>,
    /// The steps of the plan.
    pub steps: Vec<StepSummary>,
    /// The workloads that those steps change.
    pub workloads: Vec<WorkloadSummary>,
    /// Each served model, on each GPU model.
    pub models: Vec<ModelSummary>,
}

/// What one team paid for one kind of GPU in one pool.
pub struct Slice {
    /// The team.
    pub team: String,
    /// The cluster.
    pub cluster: String,
    /// The pool.
    pub pool: String,
    /// The GPU model.
    pub gpu_model: String,
    /// On-demand, spot or reserved.
    pub capacity_type: String,
    /// The time and its cost.
    pub amount: Amount,
    /// The hours of the window for which the cluster has data.
    pub data_hours: f64,
}

/// A finding.
pub struct FindingSummary {
    /// The ID, which is the same from run to run.
    pub id: String,
    /// The rule's name.
    pub rule: String,
    /// What it is about.
    pub subject: Subject,
    /// What was found.
    pub summary: String,
    /// Whether the waste is chosen.
    pub is_intended: bool,
    /// What was at stake.
    pub cost: Money,
}

/// A step of a plan.
pub struct StepSummary {
    /// The step's ID.
    pub id: String,
    /// The action's name.
    pub action: String,
    /// The change in a line.
    pub summary: String,
    /// The workloads or pools that it changes.
    pub subjects: Vec<Subject>,
    /// The pools whose bill it changes.
    pub pools: Vec<String>,
    /// What it is to save in a month.
    pub monthly_saving: Money,
}

/// How much of a workload ran, and what that cost.
pub struct WorkloadSummary {
    /// The workload.
    pub subject: Subject,
    /// Its pods with GPUs, on average.
    pub mean_pods: f64,
    /// What a month like the window costs.
    pub monthly_cost: f64,
}

/// The work of one served model on one GPU model.
#[derive(Default)]
pub struct ModelSummary {
    /// The model's name.
    pub model: String,
    /// The requests that it answered.
    pub requests: Option<f64>,
    /// The tokens that it generated.
    pub output_tokens: Option<f64>,
    /// The cost of a request.
    pub cost_per_request: Option<f64>,
    /// The cost of 1,000 generated tokens.
    pub cost_per_1k_tokens: Option<f64>,
    /// The mean time of a request.
    pub mean_latency_seconds: Option<f64>,
}

impl Slice {
    /// The total that passes `filter`, in slices.
    pub fn all(ledger: &Ledger, filter: &Filter) -> Vec<Self> {
        let keys = vec![Key::Team, Key::Cluster, Key::Pool, Key::GpuModel, Key::CapacityType];
        let slice = |row: ledger::Row| {
            let [team, cluster, pool, gpu_model, capacity_type] =
                std::array::from_fn(|index| row.values[index].as_deref().unwrap_or(NONE).to_owned());
            let node = ledger.history.nodes.iter().find(|node| *node.cluster.name == cluster);
            let data_hours = rounded(node.map_or(0.0, |node| ledger.history.window_of(&node.cluster).length().hours()));
            Self { team, cluster, pool, gpu_model, capacity_type, amount: row.totals.all().rounded(), data_hours }
        };
        ledger.group(&Grouping { keys, ..Grouping::default() }, filter).rows.into_iter().map(slice).collect()
    }
}

impl WorkloadSummary {
    /// Those of `subjects` that held GPUs.
    pub fn all<'a>(ledger: &Ledger, subjects: impl Iterator<Item = &'a Subject>) -> Vec<Self> {
        let workload = |subject: &Subject| {
            Some(Workload {
                namespace: subject.namespace.clone()?,
                name: subject.name.clone(),
                kind: subject.kind.clone(),
            })
        };
        let mut by_cluster: BTreeMap<Name, BTreeMap<Workload, Self>> = BTreeMap::new();
        for (workload, subject) in subjects.filter_map(|subject| Some((workload(subject)?, subject))) {
            let blank = Self { subject: subject.clone(), mean_pods: 0.0, monthly_cost: 0.0 };
            by_cluster.entry(subject.cluster.clone()).or_default().insert(workload, blank);
        }
        for node_ledger in &ledger.node_ledgers {
            let node = node_ledger.node;
            let Some(sums) = by_cluster.get_mut(&node.cluster.name) else { continue };
            let hours = ledger.history.window_of(&node.cluster).length().hours();
            for pod in node.pods.iter().filter(|pod| !pod.holdings.is_empty()) {
                sums.get_mut(&pod.workload)
                    .into_iter()
                    .for_each(|sum| sum.mean_pods += pod.bound.length().hours() / hours);
            }
            for entry in node_ledger.entries() {
                let Some(sum) = entry.pod.and_then(|pod| sums.get_mut(&pod.workload)) else { continue };
                sum.monthly_cost += entry.totals.all().cost.amount() / hours * Millis::MONTH.hours();
            }
        }
        let all = by_cluster.into_values().flat_map(BTreeMap::into_values).filter(|sum| sum.mean_pods > 0.0);
        all.map(|sum| Self { mean_pods: rounded(sum.mean_pods), monthly_cost: rounded(sum.monthly_cost), ..sum })
            .collect()
    }
}

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, Header, Subject};

/// What to change, in order, and what each change saves when the window is replayed with it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Plan {
    /// The common fields.
    #[serde(flatten)]
    pub header: Header,
    /// The bill, and what the plan takes off it.
    #[serde(flatten)]
    pub totals: PlanTotals,
    /// The only actions that it was allowed. Empty if it was allowed all.
    pub only: Vec<&'static str>,
    /// The IDs of the steps that it had to do without.
    pub without: Vec<String>,
    /// By saving per hour of effort: cash now, then cash at renewal, then GPUs. A step that pays only after another follows that one.
    pub steps: Vec<Step>,
    /// The changes that are unsafe or don't pay.
    pub declined: Vec<Declined>,
    /// Changes that no replay can price, the largest first. They overlap, and are in no total. Empty for a what-if.
    pub advice: Vec<Advice>,
    /// Each pool that autoscales, replayed unchanged.
    pub autoscaled_pools: Vec<AutoscaledPool>,
    /// What limits the whole plan.
    pub caveats: Vec<String>,
}

impl Plan {
    /// The name of its schema.
    pub const SCHEMA: &'static str = "gpuspend.plan/v1";
}

/// A plan in brief.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Headline {
    /// The bill, and what the plan takes off it.
    #[serde(flatten)]
    pub totals: PlanTotals,
    /// Its steps, in order.
    pub steps: Vec<StepFigures>,
    /// The workloads that they change. `compare` tells by these whether a step was taken.
    pub workloads: Vec<PlannedWorkload>,
}

/// A workload that a step changes, as it ran in the window.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PlannedWorkload {
    /// The workload.
    pub subject: Subject,
    /// Its pods with GPUs, on average.
    pub mean_pods: f64,
    /// What a month like the window costs.
    pub monthly_cost: f64,
}

/// The figures of a whole plan. A month is 730 hours.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlanTotals {
    /// A month of the nodes that the filter touches, before the plan.
    pub monthly_cost: f64,
    /// The GPU-hours of that month which have no price, and so are in no cost and no saving.
    pub monthly_unpriced_gpu_hours: f64,
    /// The sum of the steps' savings.
    pub monthly_saving: f64,
    /// The sum of the steps' savings at renewal. It is no part of `monthly_saving`.
    pub monthly_saving_at_renewal: f64,
    /// The day by which all of that arrives. Null if the end of any of its terms is not known.
    pub renews_on: Option<String>,
    /// The sum of the GPUs that the steps free.
    pub gpus_freed: f64,
}

/// The figures of one step.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StepFigures {
    /// The same from run to run.
    pub id: String,
    /// The kind of change.
    pub action: &'static str,
    /// The change in a line.
    pub summary: String,
    /// The workloads or pools that it changes.
    pub subjects: Vec<Subject>,
    /// The pools of its cluster that were planned together with it.
    pub pools: Vec<String>,
    /// What it takes off the bill after the steps before it, net of the nodes that it adds.
    pub monthly_saving: f64,
    /// What it saves beyond that, once the prepaid capacity that it frees is not renewed. Below zero if it fills such
    /// capacity.
    pub monthly_saving_at_renewal: f64,
    /// The last day of that capacity's term, if it is known.
    pub renews_on: Option<String>,
    /// What it would save alone. These overlap: never sum them.
    pub standalone_monthly_saving: f64,
    /// A mean over the window: the GPUs of removed nodes less new ones of that model, and holdings ended on the rest.
    pub gpus_freed: f64,
    /// The GPU-hours of waiting that it ends in the window.
    #[serde(default)]
    pub waiting_gpu_hours_ended: f64,
    /// The GPU-hours of work that its preemptions lose in the window.
    #[serde(default)]
    pub lost_gpu_hours: f64,
    /// A rough guess at the work, from the action and the number of its subjects.
    pub effort_hours: f64,
    /// `low`, `medium` or `high`.
    pub risk: &'static str,
    /// Whether the saving rests on an estimated price, an autoscaler that the replay does not match, or a pool that has shrunk.
    pub estimate: bool,
}

/// One step.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    /// Its figures.
    #[serde(flatten)]
    pub figures: StepFigures,
    /// The bill once it and the steps before it are made.
    pub monthly_cost_after: f64,
    /// What is done to each of its subjects, in their order.
    pub changes: Vec<String>,
    /// What it does to the speed of its subjects.
    #[serde(flatten)]
    pub speeds: Speeds,
    /// The parts of its saving, which add up to it.
    pub arithmetic: Vec<Term>,
    /// What the saving takes for granted.
    pub assumptions: Vec<String>,
    /// What can go wrong.
    pub risks: Vec<String>,
    /// How to see afterwards that it worked.
    pub check: String,
    /// The nodes that go, of those that were there as the window ended.
    pub drains: Vec<String>,
    /// The pods that stop or move, of those that ran as the window ended.
    pub restarts: Vec<String>,
}

/// One part of a saving.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Term {
    /// `nodes`, `waiting-pods`, `cpu-capacity`, `repeated-work` or `unused-commitment`.
    pub item: &'static str,
    /// The same in words.
    pub description: String,
    /// The node-hours that it saves in a month. Below zero for those that it adds.
    pub node_hours: f64,
    /// The price of a node for an hour. Null where no cash follows the node.
    pub node_hour: Option<f64>,
    /// The cash that it saves in a month. Below zero for a cost.
    pub monthly_saving: f64,
}

/// A change that is not in the plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Declined {
    /// The kind of change.
    pub action: &'static str,
    /// The workloads or pools.
    pub subjects: Vec<Subject>,
    /// Why.
    pub reason: String,
    /// What it would have done to their speed.
    #[serde(flatten)]
    pub speeds: Speeds,
    /// What it would have saved beside the plan's steps, if it is declined only for being too slow. These overlap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forgone_monthly_saving: Option<f64>,
}

/// What a change of GPU, a shared GPU or merged copies do to the speed of some workloads.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Speeds {
    /// That of the workload which is slowed most. Null for other changes, and where no GPU with a rating was weighed.
    pub slowdown: Option<Slowdown>,
    /// Each workload for which it is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub speeds: Vec<Speed>,
}

/// The time of a request or of a job afterwards, over that before.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Slowdown {
    /// The bottom of its range.
    pub low: f64,
    /// What is most likely.
    pub expected: f64,
    /// The top of its range.
    pub high: f64,
}

/// The speed of one workload after a change.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Speed {
    /// The workload.
    pub subject: Subject,
    /// That of a whole request or job.
    pub slowdown: Slowdown,
    /// Null where it is not measured.
    pub latency: Option<Latency>,
    /// For `change-gpu`, the best machine with each cheaper GPU model, by the cost of the same work.
    pub machines: Vec<WeighedMachine>,
}

/// A server's mean latency in its busy times: only 5% of its requests came in slower steps of 5 minutes.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Latency {
    /// Whether it is the time to the first token, and not that of a whole request.
    pub is_first_token: bool,
    /// As it was measured.
    pub seconds_before: f64,
    /// As it is expected.
    pub seconds_after: f64,
    /// The target of the settings, if that applies.
    pub target_seconds: Option<f64>,
}

/// A machine that a workload could have moved to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WeighedMachine {
    /// Its instance type.
    pub instance_type: String,
    /// The model of its GPUs.
    pub gpu_model: String,
    /// Its price.
    pub node_hour: f64,
    /// The workload's slowdown on it.
    pub slowdown: Slowdown,
    /// Why it was not chosen. Null for the one that was.
    pub objection: Option<&'static str>,
}

/// A change with an estimate.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Advice {
    /// The rule that found it.
    pub rule: &'static str,
    /// What it is about.
    pub subject: Subject,
    /// What was found.
    pub summary: String,
    /// What it might save in a month.
    pub estimated_monthly_saving: f64,
    /// What that assumes.
    pub basis: String,
}

/// How well the replay matches a real autoscaler.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AutoscaledPool {
    /// The pool.
    pub pool: Subject,
    /// Its node-hours in the window.
    pub actual_node_hours: f64,
    /// The same, replayed with no change.
    pub replayed_node_hours: f64,
    /// Whether they are within 5%. If not, savings there are estimates.
    pub is_close: bool,
}

impl PlanTotals {
    pub(crate) fn today(&self) -> Amount {
        Amount { gpu_hours: 0.0, cost: self.monthly_cost, unpriced_gpu_hours: self.monthly_unpriced_gpu_hours }
    }

    /// Steps on nodes without a price save more than it says.
    pub(crate) fn saving(&self) -> Amount {
        Amount { cost: self.monthly_saving, ..self.today() }
    }
}

//! How far a step of an earlier plan was taken, for the work that is still there.

use plan::{Action, Aftermath};
use rules::Subject;

use crate::summary::{StepSummary, WorkloadSummary};

/// A cost that fell by less than this ratio is the same cost.
const LOWER: f64 = 0.98;

/// The two windows, as far as the steps' workloads go.
pub(crate) struct Workloads<'a> {
    /// Empty for a saved audit that does not have them.
    pub before: &'a [WorkloadSummary],
    pub after: &'a [WorkloadSummary],
}

impl Workloads<'_> {
    /// The part of the saving of `step` that can have arrived, from 0 to 1. `later` has the steps of the later plan.
    pub fn progress(&self, step: &StepSummary, later: &[StepSummary]) -> f64 {
        let is_open = |subject: &Subject| {
            later.iter().any(|other| other.action == step.action && other.subjects.contains(subject))
        };
        let action = Action::ALL.into_iter().find(|action| action.as_str() == step.action);
        let cost = |all: &[WorkloadSummary]| -> f64 {
            all.iter()
                .filter(|workload| step.subjects.contains(&workload.subject))
                .map(|workload| workload.monthly_cost)
                .sum()
        };
        let has_fallen = self.before.is_empty() || cost(self.after) < cost(self.before) * LOWER;
        let taken = |subject: &Subject| {
            let (then, now) = (find(self.before, subject), find(self.after, subject));
            match (action.map(Action::aftermath), then, now) {
                _ if is_open(subject) => 0.0,
                (Some(Aftermath::CheaperPods), Some(then), Some(now)) => {
                    let is_cheaper = now.monthly_cost / now.mean_pods < then.monthly_cost / then.mean_pods * LOWER;
                    if is_cheaper { (now.mean_pods / then.mean_pods).min(1.0) } else { 0.0 }
                }
                (Some(Aftermath::CheaperPods), _, now) => f64::from(now.is_some()),
                (Some(Aftermath::FewerPods), ..) => {
                    f64::from(has_fallen && step.subjects.iter().any(|subject| find(self.after, subject).is_some()))
                }
                (Some(Aftermath::NoPods), Some(then), Some(now)) => {
                    f64::from(now.monthly_cost < then.monthly_cost * LOWER)
                }
                _ => 1.0,
            }
        };
        let weight = |subject: &Subject| find(self.before, subject).map_or(0.0, |then| then.monthly_cost).max(1e-9);
        let sum = |of: &dyn Fn(&Subject) -> f64| step.subjects.iter().map(of).sum::<f64>();
        sum(&|subject| weight(subject) * taken(subject)) / sum(&weight).max(f64::MIN_POSITIVE)
    }
}

fn find<'a>(all: &'a [WorkloadSummary], subject: &Subject) -> Option<&'a WorkloadSummary> {
    all.iter().find(|workload| workload.subject == *subject)
}

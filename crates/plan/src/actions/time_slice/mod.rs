//! Time-slices GPUs among light workloads.

mod tiers;

use std::collections::BTreeSet;

use platform::Operation;
use settings::RuleName;

use super::definition::Definition;
use super::{relocation, sharing};
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "time-slice",
    verb: "Time-slice GPUs among",
    effect: Effect::Share,
    aftermath: Aftermath::CheaperPods,
    fixes: &[RuleName::ShareableGpu],
    effort: (6.0, 1.0),
    risk: Risk::High,
    danger: "Sharers are not isolated: one can take the memory of all, or crash the GPU. The slowdown is \
             a prediction, so start with one workload on the new pool, as a canary.",
    sign: "fewer GPU-hours for them, and a higher utilization",
};

pub(super) struct TimeSlice;

impl Definition for TimeSlice {
    fn propose(&self, proposer: Proposer, taken: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![sharing::judge(proposer, taken, Operation::TimeSlice, tiers::tiers)]
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        proposer.found_unless_what_if(RuleName::ShareableGpu)
    }

    fn edit_pods<'a>(
        &self,
        pool_group: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        relocation::edit_pods(pool_group, edit, drafts)
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)> {
        relocation::describe(replays, edit, target)
    }

    fn assumptions(&self, replays: &StepReplays, _: &[Edit]) -> Vec<String> {
        let fit = relocation::fit(replays.pool_group.settings);

        vec![
            format!("However the scheduler groups the pods, each group fits its GPU {fit}."),
            relocation::NEW_NODES.to_owned(),
        ]
    }
}

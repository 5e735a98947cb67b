//! Moves workloads to a cheaper GPU model that they fit.

mod propose;

use std::collections::BTreeSet;

use settings::RuleName;

use super::definition::Definition;
use super::relocation;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "change-gpu",
    verb: "Use a cheaper GPU for",
    effect: Effect::Move,
    aftermath: Aftermath::CheaperPods,
    fixes: &[RuleName::WrongGpuType],
    effort: (4.0, 2.0),
    risk: Risk::Medium,
    danger: "The slowdown is a prediction, and metrics don't show the use of FP8. Compare one canary replica first.",
    sign: "no wrong-gpu-type finding for them",
};

pub(super) struct ChangeGpu;

impl Definition for ChangeGpu {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        propose::judge(proposer)
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        proposer.found_unless_what_if(RuleName::WrongGpuType)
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
            format!(
                "Each pod fits the new GPU {fit}. A job runs longer by its expected slowdown, and pays for that time."
            ),
            relocation::NEW_NODES.to_owned(),
        ]
    }
}

//! Removes the nodes of a pool while they are empty.

use std::collections::BTreeSet;

use settings::RuleName;

use super::definition::Definition;
use super::pools;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::PoolEdits;
use crate::edit::{Detail, Edit, What};
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "scale-to-zero",
    verb: "Remove empty nodes from",
    effect: Effect::Pool,
    aftermath: Aftermath::FewerNodes,
    fixes: &[RuleName::EmptyNode],
    effort: (0.5, 0.5),
    risk: Risk::Low,
    danger: "A pod that finds no node waits about 10 minutes for one.",
    sign: "no empty-node finding",
};

pub(super) struct ScaleToZero;

impl Definition for ScaleToZero {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        pools::judge_each(proposer, |pool, candidates| {
            let may_shrink = !pools::is_excused(proposer, pool, RuleName::NoAutoscaling);
            pools::refusal_for_data(candidates).or(may_shrink.then_some(Ok(Detail::Pool)))
        })
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        pools::found(proposer, ABOUT.fixes)
    }

    fn edit_pool(&self, pool: &mut PoolEdits) {
        pool.goes_to_zero = true;
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        Some((What::Pool, pools::mean_nodes(replays, edit)))
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        vec!["A node is paid for 10 minutes before its first pod and after its last. No pod moves.".to_owned()]
    }
}

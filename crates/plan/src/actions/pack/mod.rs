//! Packs the pods of a pool onto fewer nodes.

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
    name: "pack",
    verb: "Pack pods onto fewer nodes in",
    effect: Effect::Pool,
    aftermath: Aftermath::FewerNodes,
    fixes: &[RuleName::Fragmentation],
    effort: (3.0, 1.0),
    risk: Risk::Medium,
    danger: "Replicas restart as their nodes drain, and the loss of one node then takes more of them.",
    sign: "less in the unallocated bucket",
};

pub(super) struct Pack;

impl Definition for Pack {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        pools::judge_each(proposer, |pool, candidates| {
            let may_pack = candidates.len() > 1 && !pools::is_excused(proposer, pool, RuleName::Fragmentation);
            pools::refusal_for_data(candidates).or(may_pack.then_some(Ok(Detail::Pool)))
        })
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        pools::found(proposer, ABOUT.fixes)
    }

    fn edit_pool(&self, pool: &mut PoolEdits) {
        pool.is_packed = true;
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        Some((What::Pool, pools::mean_nodes(replays, edit)))
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        vec!["Each pod goes to the fullest node of its pool and zone that has room. Running jobs stay.".to_owned()]
    }
}

//! Keeps pods that have no GPU off a pool.

use std::collections::BTreeSet;

use model::listed;
use settings::RuleName;

use super::definition::Definition;
use super::pools;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::PoolEdits;
use crate::edit::{Detail, Edit, What};
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "taint",
    verb: "Keep pods without GPUs off",
    effect: Effect::Pool,
    aftermath: Aftermath::FewerNodes,
    fixes: &[RuleName::UntaintedGpuPool, RuleName::CpuPodsOnGpuNodes],
    effort: (1.0, 1.0),
    risk: Risk::Low,
    danger: "Other nodes must have room for the pods that leave, and a GPU pod that lacks the toleration stays pending.",
    sign: "no cpu-pods-on-gpu-nodes finding",
};
const NONE_LEAVES: &str = "No pod would leave: none ran there without a GPU, but for those that select these nodes, \
                           forbid their eviction or are intended.";

pub(super) struct Taint;

impl Definition for Taint {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        let (pool_group, found) = (proposer.pool_group, self.expected(proposer));
        pools::judge_each(proposer, |pool, _| {
            if !found.contains(&pool) || ABOUT.fixes.iter().any(|rule| pools::is_excused(proposer, pool, *rule)) {
                None
            } else if pool_group.cpu_rates.is_none() {
                Some(Err("The pods that would leave can't be priced in this currency. Set usd_rate.".into()))
            } else if pool_group.workloads.iter().any(|workload| workload.is_evicted_from(pool, &pool_group.candidates))
            {
                Some(Ok(Detail::Pool))
            } else {
                Some(Err(NONE_LEAVES.into()))
            }
        })
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        pools::found(proposer, ABOUT.fixes)
    }

    fn edit_pool(&self, pool: &mut PoolEdits) {
        pool.is_tainted = true;
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        let pool_group = replays.pool_group;
        let evicted = pool_group
            .workloads
            .iter()
            .filter(|workload| workload.is_evicted_from(edit.target, &pool_group.candidates));
        let evicted: Vec<_> = evicted.map(|workload| workload.subject.clone()).collect();
        let words = format!("{} must leave", listed(evicted.iter().map(|subject| subject.path())));
        Some((What::Evict(evicted), words))
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        vec!["The pods that leave pay for their requests at the catalog's CPU rates.".to_owned()]
    }
}

//! Keeps pods that have no GPU off a pool.

use std::collections::BTreeSet;

use model::listed;
use settings::RuleName;

use super::definition::Definition;
use super::pools;
use crate::action::{About, Effect, Risk};
use crate::contrast::Contrast;
use crate::draft::PoolEdits;
use crate::edit::{Detail, Edit, What};
use crate::proposer::{Proposer, Verdicts};

pub(super) const ABOUT: About = About {
    name: "taint",
    verb: "Keep pods without GPUs off",
    effect: Effect::Pool,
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
        let (estate, found) = (proposer.estate, self.expected(proposer));
        pools::judge_each(proposer, |pool, _| {
            if !found.contains(&pool) || ABOUT.fixes.iter().any(|rule| pools::is_excused(proposer, pool, *rule)) {
                None
            } else if estate.cpu_rates.is_none() {
                Some(Err("The pods that would leave can't be priced in this currency. Set usd_rate.".to_owned()))
            } else if estate.works.iter().any(|work| work.is_evicted_from(pool, &estate.sites)) {
                Some(Ok(Detail::Pool))
            } else {
                Some(Err(NONE_LEAVES.to_owned()))
            }
        })
    }

    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        pools::found(proposer, ABOUT.fixes)
    }

    fn edit_pool(&self, pool: &mut PoolEdits) {
        pool.is_tainted = true;
    }

    fn describe(&self, contrast: &Contrast, edit: &Edit, _: usize) -> Option<(What, String)> {
        let estate = contrast.estate;
        let evicted = estate.works.iter().filter(|work| work.is_evicted_from(edit.target, &estate.sites));
        let evicted: Vec<_> = evicted.map(|work| work.subject.clone()).collect();
        let words = format!("{} must leave", listed(evicted.iter().map(|subject| subject.path())));
        Some((What::Evict(evicted), words))
    }

    fn assumptions(&self, _: &Contrast, _: &[Edit]) -> Vec<String> {
        vec!["The pods that leave pay for their requests at the catalog's CPU rates.".to_owned()]
    }
}

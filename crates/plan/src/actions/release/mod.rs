//! Stops the workloads that hold GPUs and do nothing with them.

mod idle;
mod stuck;

use std::collections::BTreeSet;

use rules::duration;
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits, stopped};
use crate::edit::{Detail, Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "release",
    verb: "Release the idle GPUs of",
    effect: Effect::Stop,
    aftermath: Aftermath::NoPods,
    fixes: &[RuleName::IdleGpu, RuleName::StuckPod],
    effort: (0.5, 0.25),
    risk: Risk::Low,
    danger: "What a pod has only in memory is lost. Ask its owner first.",
    sign: "no idle-gpu or stuck-pod finding for them",
};

pub(super) struct Release;

impl Definition for Release {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        let mut verdicts =
            proposer.by_rule(RuleName::IdleGpu, |workload, finding| idle::judge(proposer, workload, finding));
        verdicts.extend(
            proposer
                .by_rule(RuleName::StuckPod, |workload, finding| stuck::judge(proposer.pool_group, workload, finding)),
        );
        verdicts.sort_by_key(|(workload, verdict)| (*workload, verdict.is_err()));
        verdicts.dedup_by_key(|(workload, _)| *workload);
        vec![verdicts]
    }

    fn edit_pods<'a>(
        &self,
        _: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Stop { cut, .. } = &edit.detail else { return None };
        *drafts = drafts.iter().flat_map(|draft| stopped(draft, cut)).collect();
        Some(())
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        let Detail::Stop { comes_back, is_idle_now, .. } = edit.detail else { return None };
        let patience = duration(replays.pool_group.settings.rules.idle_gpu.hours.0);
        let words = if comes_back { format!("stop it after {patience} of idling") } else { "stop it".to_owned() };
        Some((What::Stop { comes_back, is_idle_now }, words))
    }

    fn assumptions(&self, _: &StepReplays, edits: &[Edit]) -> Vec<String> {
        if edits.iter().any(|edit| matches!(edit.detail, Detail::Stop { comes_back: true, .. })) {
            vec!["What is stopped each time it idles is a notebook, which its owner starts again.".to_owned()]
        } else {
            vec!["Nobody needs what is stopped.".to_owned()]
        }
    }
}

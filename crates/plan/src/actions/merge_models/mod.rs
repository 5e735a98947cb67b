//! Lets one workload serve for all the copies of a model.

mod propose;

use std::collections::BTreeSet;

use model::counted;
use rules::percent;
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits, stopped};
use crate::edit::{Detail, Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;
use crate::workload::Run;

pub(super) const ABOUT: About = About {
    name: "merge-models",
    verb: "Serve one model once for",
    effect: Effect::Reduce,
    aftermath: Aftermath::FewerPods,
    fixes: &[RuleName::DuplicateModel],
    effort: (4.0, 4.0),
    risk: Risk::Medium,
    danger: "One name can hide other weights, adapters or settings. The slowdown is a prediction, so move one \
             team's callers first, as a canary.",
    sign: "no duplicate-model finding for that model",
};

pub(super) struct MergeModels;

impl Definition for MergeModels {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![propose::judge(proposer)]
    }

    fn edit_pods<'a>(
        &self,
        pool_group: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Merge { replicas, during, .. } = &edit.detail else { return None };
        let latest = drafts.iter().filter(|draft| draft.holds_gpus()).max_by_key(|draft| draft.run.span.end)?.clone();
        let replicas = if latest.workload == edit.target { *replicas } else { Some(0) };
        if let Some(replicas) = replicas {
            *drafts = drafts.iter().flat_map(|draft| stopped(draft, during)).collect();
            let replica = |span| Draft {
                run: Run { span, ..latest.run },
                needs: Some(latest.recorded_kind(pool_group).clone()),
                ..latest
            };
            drafts.extend((0..replicas).flat_map(|_| during.iter().map(replica)));
        }
        Some(())
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)> {
        let Detail::Merge { replicas, .. } = edit.detail else { return None };
        if target != edit.target {
            let keeper = replays.pool_group.workloads[edit.target].subject.clone();
            let words = format!("send its callers to {}, and stop it", keeper.path());
            return Some((What::Retire(keeper), words));
        }
        let count = replicas.map_or("the replicas that it has".to_owned(), |count| counted(count as usize, "replica"));
        Some((What::ServeForAll(replicas), format!("it serves for all, with {count}")))
    }

    fn assumptions(&self, replays: &StepReplays, _: &[Edit]) -> Vec<String> {
        let settings = replays.pool_group.settings;
        vec![format!(
            "The copies are alike, and the replicas that stay carry all their requests at {} load in {} of steps.",
            percent(settings.plan.target_load.0),
            percent(settings.fit.share_of_steps.0)
        )]
    }
}

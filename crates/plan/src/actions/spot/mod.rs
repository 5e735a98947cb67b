//! Moves jobs that resume from checkpoints to spot nodes.

mod propose;

use std::collections::BTreeSet;

use model::Millis;
use settings::RuleName;

use super::definition::Definition;
use super::relocation;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Detail, Edit, What};
use crate::kind::NodeKind;
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "spot",
    verb: "Use spot nodes for",
    effect: Effect::Move,
    aftermath: Aftermath::CheaperPods,
    fixes: &[RuleName::SpotCandidate],
    effort: (4.0, 0.25),
    risk: Risk::Medium,
    danger: "Spot prices move, and where no spot node is to be had the fallback saves nothing. Interrupt one run \
             first, and see that it resumes.",
    sign: "no spot-candidate finding for them, and no rise in the failed bucket",
};

pub(super) struct Spot;

impl Definition for Spot {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![proposer.by_rule(RuleName::SpotCandidate, |workload, _| {
            propose::judge(proposer.pool_group, workload, proposer.is_what_if)
        })]
    }

    fn edit_pods<'a>(
        &self,
        pool_group: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        pools: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Spot { from, stretch, .. } = &edit.detail else { return None };
        let is_like = |kind: &NodeKind| kind.cost == from.cost && kind.machine_name() == from.machine_name();
        for draft in drafts.iter_mut().filter(|draft| draft.holds_gpus() && is_like(draft.recorded_kind(pool_group))) {
            let moved = draft.needs.as_ref().filter(|kind| kind.new_pool.is_some());
            let Some(spot) = moved.unwrap_or(from).on_spot.clone() else { continue };
            let node_time = draft.run.span.length().hours() * draft.run.share / f64::from(spot.machine.gpu_count);
            let repeated = Millis::from_hours(node_time * (stretch - 1.0));
            pools[pool_group.pool(&spot.pool)].repeated_work +=
                spot.cost.rate().unwrap_or_default().for_length(repeated);
            draft.needs = Some(spot);
        }
        Some(())
    }

    fn describe(&self, replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)> {
        relocation::describe(replays, edit, target)
    }

    fn assumptions(&self, replays: &StepReplays, edits: &[Edit]) -> Vec<String> {
        let settings = replays.pool_group.settings;

        let minutes = |edit: &Edit| match edit.detail {
            Detail::Spot { checkpoint_minutes, is_assumed, .. } => Some((checkpoint_minutes, is_assumed)),
            _ => None,
        };
        let assumed = edits.iter().filter_map(minutes).find(|(_, is_assumed)| *is_assumed);
        let mut all = vec![format!(
            "{} interruptions a node-hour. Each restarts the whole job from its last checkpoint, after 10 minutes.",
            settings.plan.spot_interruptions.0
        )];
        all.extend(
            assumed.map(|(minutes, _)| {
                format!("Where no checkpoints are declared, one every {minutes} minutes is assumed.")
            }),
        );
        all.push(relocation::NEW_NODES.to_owned());
        all
    }
}

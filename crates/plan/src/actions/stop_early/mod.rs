//! Ends the training runs that have stopped learning.

use std::collections::BTreeSet;

use rules::{Finding, Remedy};
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::candidate::MARGIN;
use crate::draft::{Draft, PoolEdits, stopped};
use crate::edit::{Detail, Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdict, Verdicts};
use crate::replays::StepReplays;
use crate::workload::Workload;

pub(super) const ABOUT: About = About {
    name: "stop-early",
    verb: "Stop the stalled runs of",
    effect: Effect::Stop,
    aftermath: Aftermath::NoPods,
    fixes: &[RuleName::StalledTraining],
    effort: (1.0, 1.0),
    risk: Risk::Medium,
    danger: "A run that is stopped loses its work since its last checkpoint, and a loss that rose may be that of a \
             new stage of training. Ask its owner first.",
    sign: "no run that goes on for long after its loss has failed",
};

pub(super) struct StopEarly;

impl Definition for StopEarly {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![
            proposer
                .by_rule(RuleName::StalledTraining, |workload, finding| judge(proposer.pool_group, workload, finding)),
        ]
    }

    fn edit_pods<'a>(
        &self,
        _: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Cut { cuts, .. } = &edit.detail else { return None };
        let cuts_of = |draft: &Draft| {
            cuts.iter().filter(|(pod, _)| *pod == draft.run.holder.pod.name).map(|(_, cut)| *cut).collect()
        };
        *drafts = drafts.iter().flat_map(|draft| stopped(draft, &cuts_of(draft))).collect();
        Some(())
    }

    fn describe(&self, _: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        let Detail::Cut { is_running, .. } = edit.detail else { return None };
        Some((What::StopEarly { is_running }, "stop a run that has stalled".to_owned()))
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        vec![
            "A run is stopped 15 minutes after its loss is NaN or explodes, after 2 hours well above its best, or when a \
             plateau outlasts its declared patience. It is not run again."
                .to_owned(),
            "Runs to come stall as often as those in the window.".to_owned(),
        ]
    }
}

fn judge(pool_group: &PoolGroup, workload: &Workload, finding: &Finding) -> Option<Verdict> {
    let Some(Remedy::Cut(cuts)) = &finding.remedy else { return None };
    Some(if cuts.is_empty() {
        Err("Nothing shows that it has failed for good. A plateau may end by itself, so it is stopped only if it outlasts \
             the annotation gpuspend.io/patience."
            .into())
    } else if !(workload.latest()?.holder.pod.is_batch || workload.latest()?.holder.pod.workload.is_bare_pod()) {
        Err("It is not a job, so its pods would stay after its training had stopped.".into())
    } else {
        let is_running = cuts.iter().any(|(_, cut)| cut.end + MARGIN >= pool_group.window.end);
        Ok(Detail::Cut { cuts: cuts.iter().map(|(pod, cut)| (pod.name.clone(), *cut)).collect(), is_running })
    })
}

//! Lowers the request of pods that never use some of their GPUs.

use std::collections::BTreeSet;

use model::counted;
use rules::Remedy;
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Aftermath, Effect, Risk};
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Detail, Edit, What};
use crate::placement::Gpus;
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

pub(super) const ABOUT: About = About {
    name: "shrink",
    verb: "Request fewer GPUs for",
    effect: Effect::Reduce,
    aftermath: Aftermath::CheaperPods,
    fixes: &[RuleName::OversizedRequest],
    effort: (0.5, 0.5),
    risk: Risk::Medium,
    danger: "A GPU that never worked may hold data in its memory, which then has to fit on the others.",
    sign: "no oversized-request finding for them",
};

pub(super) struct Shrink;

impl Definition for Shrink {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![proposer.by_rule(RuleName::OversizedRequest, |_, finding| match finding.remedy {
            Some(Remedy::Shrink(gpu_count)) => Some(Ok(Detail::GpuCount(gpu_count))),
            _ => None,
        })]
    }

    fn edit_pods<'a>(
        &self,
        pool_group: &PoolGroup<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::GpuCount(most) = &edit.detail else { return None };
        for draft in
            drafts.iter_mut().filter(|draft| matches!(draft.run.gpus, Gpus::Whole(gpu_count) if gpu_count > *most))
        {
            (draft.run.gpus, draft.run.share) = (Gpus::Whole(*most), f64::from(*most));
            let keeps_spread = pool_group.workloads[draft.workload].spreads;
            draft.needs = (draft.run.is_portable && !keeps_spread).then(|| draft.recorded_kind(pool_group).clone());
        }
        Some(())
    }

    fn describe(&self, _: &StepReplays, edit: &Edit, _: usize) -> Option<(What, String)> {
        let Detail::GpuCount(gpu_count) = edit.detail else { return None };
        Some((What::GpuCount(gpu_count), format!("{} a pod", counted(gpu_count as usize, "GPU"))))
    }

    fn assumptions(&self, _: &StepReplays, _: &[Edit]) -> Vec<String> {
        vec!["Each pod does the same work in the same time, and keeps its other requests.".to_owned()]
    }
}

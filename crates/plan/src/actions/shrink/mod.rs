//! Lowers the request of pods that never use some of their GPUs.

use std::collections::BTreeSet;

use model::counted;
use rules::Remedy;
use settings::RuleName;

use super::definition::Definition;
use crate::action::{About, Effect, Risk};
use crate::contrast::Contrast;
use crate::draft::{Draft, PoolEdits};
use crate::edit::{Detail, Edit, What};
use crate::estate::Estate;
use crate::placement::Gpus;
use crate::proposer::{Proposer, Verdicts};

pub(super) const ABOUT: About = About {
    name: "shrink",
    verb: "Request fewer GPUs for",
    effect: Effect::Reduce,
    fixes: &[RuleName::OversizedRequest],
    effort: (0.5, 0.5),
    risk: Risk::Medium,
    danger: "A card that never worked may hold data in its memory, which then has to fit on the others.",
    sign: "no oversized-request finding for them",
};

pub(super) struct Shrink;

impl Definition for Shrink {
    fn propose(&self, proposer: Proposer, _: &BTreeSet<usize>) -> Vec<Verdicts> {
        vec![proposer.by_rule(RuleName::OversizedRequest, |_, finding| match finding.remedy {
            Some(Remedy::Shrink(cards)) => Some(Ok(Detail::Cards(cards))),
            _ => None,
        })]
    }

    fn edit_pods<'a>(
        &self,
        estate: &Estate<'a>,
        edit: &Edit,
        drafts: &mut Vec<Draft<'a>>,
        _: &mut [PoolEdits],
    ) -> Option<()> {
        let Detail::Cards(most) = &edit.detail else { return None };
        for draft in drafts.iter_mut().filter(|draft| matches!(draft.run.gpus, Gpus::Whole(cards) if cards > *most)) {
            (draft.run.gpus, draft.run.share) = (Gpus::Whole(*most), f64::from(*most));
            let keeps_spread = estate.works[draft.work].spreads;
            draft.needs = (draft.run.is_portable && !keeps_spread).then(|| draft.recorded_kind(estate).clone());
        }
        Some(())
    }

    fn describe(&self, _: &Contrast, edit: &Edit, _: usize) -> Option<(What, String)> {
        let Detail::Cards(cards) = edit.detail else { return None };
        Some((What::Cards(cards), format!("{} a pod", counted(cards as usize, "GPU"))))
    }

    fn assumptions(&self, _: &Contrast, _: &[Edit]) -> Vec<String> {
        vec!["Each pod does the same work in the same time, and keeps its other requests.".to_owned()]
    }
}

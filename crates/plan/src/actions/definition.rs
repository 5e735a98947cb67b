//! The trait of an action.

use std::collections::BTreeSet;

use crate::draft::{Draft, PoolEdits};
use crate::edit::{Edit, What};
use crate::pool_group::PoolGroup;
use crate::proposer::{Proposer, Verdicts};
use crate::replays::StepReplays;

/// What an action does. The crate `manifests` writes the files for each [`What`] that it describes.
pub(crate) trait Definition {
    /// Its edits or its refusals, in each of the ways in which it could choose them. Other actions have `taken` some
    /// workloads already.
    fn propose(&self, proposer: Proposer, taken: &BTreeSet<usize>) -> Vec<Verdicts>;

    /// The workloads or pools on which the user expects a word, if the action leaves them alone.
    fn expected(&self, proposer: Proposer) -> BTreeSet<usize> {
        proposer.all_workloads()
    }

    /// Makes an edit to the pods of one workload. None if it needs another edit that is not made.
    fn edit_pods<'a>(&self, _: &PoolGroup<'a>, _: &Edit, _: &mut Vec<Draft<'a>>, _: &mut [PoolEdits]) -> Option<()> {
        None
    }

    /// Makes an edit to a pool.
    fn edit_pool(&self, _: &mut PoolEdits) {}

    /// What one of its edits does to `target`, and the same in words.
    fn describe(&self, replays: &StepReplays, edit: &Edit, target: usize) -> Option<(What, String)>;

    /// What its saving takes for granted.
    fn assumptions(&self, replays: &StepReplays, edits: &[Edit]) -> Vec<String>;
}

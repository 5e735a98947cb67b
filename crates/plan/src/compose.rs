//! Applies edits to the recorded pods, in the order of the actions. It places nothing.

use crate::actions::definition;
use crate::draft::{Draft, PoolEdits};
use crate::edit::Edit;
use crate::placement::Gpus;
use crate::pool_group::PoolGroup;
use crate::workload::{Run, Workload};

/// Hands each pod to `take`, workload by workload. None if an edit needs another that is not made.
pub(crate) fn compose<'a>(
    pool_group: &PoolGroup<'a>,
    edits: &[&Edit],
    mut take: impl FnMut(Draft<'a>),
) -> Option<Vec<PoolEdits>> {
    let (mut pools, mut by_workload) = (vec![PoolEdits::default(); pool_group.pools.len()], Vec::new());
    for edit in edits {
        if edit.action.is_on_pools() {
            definition(edit.action).edit_pool(&mut pools[edit.target]);
        } else {
            by_workload.extend(edit.targets().map(|target| (target, *edit)));
        }
    }
    by_workload.sort_by_key(|(target, edit)| (*target, edit.action));
    let (mut by_workload, mut drafts) = (by_workload.into_iter().peekable(), Vec::new());
    for (number, workload) in pool_group.workloads.iter().enumerate() {
        let draft = |run: &Run<'a>| Draft { workload: number, run: *run, needs: None, is_packed: false };
        drafts.extend(workload.runs.iter().map(draft));
        while let Some((_, edit)) = by_workload.next_if(|(target, _)| *target == number) {
            definition(edit.action).edit_pods(pool_group, edit, &mut drafts, &mut pools)?;
        }
        drafts
            .drain(..)
            .filter_map(|draft| under_pool_edits(pool_group, workload, draft, &mut pools))
            .for_each(&mut take);
    }
    Some(pools)
}

/// None if the pod leaves the GPU nodes.
fn under_pool_edits<'a>(
    pool_group: &PoolGroup<'a>,
    workload: &Workload,
    draft: Draft<'a>,
    pools: &mut [PoolEdits],
) -> Option<Draft<'a>> {
    let (candidate, run) = (&pool_group.candidates[draft.run.home], &draft.run);
    let pool = &mut pools[candidate.pool];
    if let Some(rates) = pool_group.cpu_rates.filter(|_| pool.is_tainted && workload.is_evicted(run)) {
        pool.cpu_cost += rates.for_resources(run.holder.pod.requests).for_length(run.span.length());
        return None;
    }
    // Where nodes come and go with their pods, a pod that fills a node has nothing to gain.
    let fills_its_own = candidate.follows && run.gpus == Gpus::Whole(candidate.kind.machine.gpu_count);
    let is_movable = candidate.is_chosen && !candidate.open.is_empty() && !fills_its_own;
    if pool.is_packed && draft.needs.is_none() && is_movable && workload.may_pack(run) {
        return Some(Draft { needs: Some(candidate.kind.clone()), is_packed: true, ..draft });
    }
    Some(draft)
}

//! Applies edits to the recorded pods, in the order of the actions. It places nothing.

use crate::actions::definition;
use crate::draft::{Draft, PoolEdits};
use crate::edit::Edit;
use crate::estate::Estate;
use crate::placement::Gpus;
use crate::work::{Run, Work};

/// Hands each pod to `take`, workload by workload. None if an edit needs another that is not made.
pub(crate) fn compose<'a>(
    estate: &Estate<'a>,
    edits: &[&Edit],
    mut take: impl FnMut(Draft<'a>),
) -> Option<Vec<PoolEdits>> {
    let (mut pools, mut by_work) = (vec![PoolEdits::default(); estate.pools.len()], Vec::new());
    for edit in edits {
        if edit.action.is_on_pools() {
            definition(edit.action).edit_pool(&mut pools[edit.target]);
        } else {
            by_work.extend(edit.targets().map(|target| (target, *edit)));
        }
    }
    by_work.sort_by_key(|(target, edit)| (*target, edit.action));
    let (mut by_work, mut drafts) = (by_work.into_iter().peekable(), Vec::new());
    for (number, work) in estate.works.iter().enumerate() {
        let draft = |run: &Run<'a>| Draft { work: number, run: *run, needs: None, is_packed: false };
        drafts.extend(work.runs.iter().map(draft));
        while let Some((_, edit)) = by_work.next_if(|(target, _)| *target == number) {
            definition(edit.action).edit_pods(estate, edit, &mut drafts, &mut pools)?;
        }
        drafts.drain(..).filter_map(|draft| under_pool_edits(estate, work, draft, &mut pools)).for_each(&mut take);
    }
    Some(pools)
}

/// None if the pod leaves the GPU nodes.
fn under_pool_edits<'a>(
    estate: &Estate<'a>,
    work: &Work,
    draft: Draft<'a>,
    pools: &mut [PoolEdits],
) -> Option<Draft<'a>> {
    let (site, run) = (&estate.sites[draft.run.home], &draft.run);
    let pool = &mut pools[site.pool];
    if let Some(rates) = estate.cpu_rates.filter(|_| pool.is_tainted && work.is_evicted(run)) {
        pool.cpu_cost += rates.for_resources(run.tenant.pod.requests).for_length(run.span.length());
        return None;
    }
    // Where nodes come and go with their pods, a pod that fills a node has nothing to gain.
    let fills_its_own = site.follows && run.gpus == Gpus::Whole(site.kind.machine.cards);
    let is_movable = site.is_chosen && !site.open.is_empty() && !fills_its_own;
    if pool.is_packed && draft.needs.is_none() && is_movable && work.may_pack(run) {
        return Some(Draft { needs: Some(site.kind.clone()), is_packed: true, ..draft });
    }
    Some(draft)
}

//! Puts steps in order of saving per hour of effort, where each saving is on top of the steps before it.

use model::Money;

use crate::Step;
use crate::bill::Gain;
use crate::edit::effort_hours;
use crate::replay::Replayer;
use crate::search::{Choice, edits_of};

/// The steps of one pool group in order, or else the number of one that raises the bill in any order that was tried.
pub(crate) fn in_order(replayer: Replayer, chosen: &Choice) -> Result<Vec<usize>, usize> {
    let gain_of = |steps: &[usize]| {
        replayer.replay(&edits_of(steps.iter().map(|step| &chosen[*step]))).map(|replay| replay.bill.gain())
    };
    let pays = |steps: &[usize], before: Gain| gain_of(steps).filter(|after| after.cash >= before.cash);
    let (all, mut order, mut before): (Vec<usize>, _, _) = ((0..chosen.len()).collect(), Vec::new(), Gain::default());
    while order.len() < chosen.len() {
        let open = all.iter().filter(|step| !order.contains(*step));
        let tried = open.filter_map(|step| Some((*step, pays(&[&order[..], &[*step]].concat(), before)?)));
        let rate = |(step, after): &(usize, Gain)| {
            let (gain, hourly) = (*after - before, 1.0 / effort_hours(&chosen[*step]));
            (gain.cash.scaled(hourly), gain.gpus.scaled(hourly))
        };
        let Some((step, after)) = tried.rev().max_by_key(rate) else {
            // The rest pay only together, so the order of the search stands.
            let check = |before, step: &usize| pays(&all[..=*step], before).ok_or(*step);
            return all.iter().try_fold(Gain::default(), check).map(|_| all.clone());
        };
        order.push(step);
        before = after;
    }
    Ok(order)
}

/// The steps of all pool groups in one list, each pool group's in their own order. A step that opens the way for a better
/// one is ranked by both together.
pub(crate) fn merged(pool_groups: Vec<Vec<Step>>) -> Vec<Step> {
    let mut ranked = Vec::new();
    for steps in pool_groups {
        let best_from = |first: usize| {
            let sums = steps[first..].iter().scan((Money::ZERO, 0.0), |sum, step| {
                *sum = (sum.0 + step.monthly_saving, sum.1 + step.effort_hours);
                Some(sum.0.scaled(1.0 / sum.1))
            });
            sums.max().unwrap_or_default()
        };
        let ranks = (0..steps.len()).scan(None::<Money>, |least, first| {
            *least = Some(least.map_or(best_from(first), |least| least.min(best_from(first))));
            *least
        });
        ranked.extend(ranks.collect::<Vec<_>>().into_iter().zip(steps));
    }
    ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    ranked.into_iter().map(|(_, step)| step).collect()
}

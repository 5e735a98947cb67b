//! Puts steps in order of saving per hour of effort, where each saving is on top of the steps before it. Cash now
//! comes first, then cash at renewal, and then GPUs.

use model::{GpuTime, Money};

use crate::Step;
use crate::bill::Gain;
use crate::edit::effort_hours;
use crate::renewal::AtRenewal;
use crate::replay::Replayer;
use crate::search::{Choice, edits_of};

/// A gain now, and the saving at renewal.
type Gains = (Gain, Money);

/// The steps of one pool group in order, or else the number of one that raises the bill in any order that was tried.
pub(crate) fn in_order(replayer: Replayer, chosen: &Choice) -> Result<Vec<usize>, usize> {
    let gain_of = |steps: &[usize]| {
        let replay = replayer.replay(&edits_of(steps.iter().map(|step| &chosen[*step])))?;
        Some((replay.bill.gain(), AtRenewal::of(replayer.pool_group, &replay).total()))
    };
    let pays = |steps: &[usize], (before, _): Gains| gain_of(steps).filter(|(after, _)| after.cash >= before.cash);
    let (all, mut order, mut before): (Vec<usize>, _, _) = ((0..chosen.len()).collect(), Vec::new(), Gains::default());
    while order.len() < chosen.len() {
        let open = all.iter().filter(|step| !order.contains(*step));
        let tried = open.filter_map(|step| Some((*step, pays(&[&order[..], &[*step]].concat(), before)?)));
        let rate = |(step, after): &(usize, Gains)| {
            let (gain, at_renewal) = (after.0 - before.0, after.1 - before.1);
            let hourly = 1.0 / effort_hours(&chosen[*step]);
            (gain.cash.scaled(hourly), at_renewal.scaled(hourly), gain.gpus.scaled(hourly))
        };
        let Some((step, after)) = tried.rev().max_by_key(rate) else {
            // The rest pay only together, so the order of the search stands.
            let check = |before, step: &usize| pays(&all[..=*step], before).ok_or(*step);
            return all.iter().try_fold(Gains::default(), check).map(|_| all.clone());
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
            let sums = steps[first..].iter().scan((Money::ZERO, Money::ZERO, 0.0, 0.0), |sum, step| {
                let (cash, at_renewal, gpus, hours) = sum;
                *cash += step.monthly_saving;
                *at_renewal += step.monthly_saving_at_renewal;
                (*gpus, *hours) = (*gpus + step.gpus_freed, *hours + step.effort_hours);
                Some((cash.scaled(1.0 / *hours), at_renewal.scaled(1.0 / *hours), GpuTime::of_hours(*gpus / *hours)))
            });
            sums.max().unwrap_or_default()
        };
        let ranks = (0..steps.len()).scan(None::<(Money, Money, GpuTime)>, |least, first| {
            *least = Some(least.map_or(best_from(first), |least| least.min(best_from(first))));
            *least
        });
        ranked.extend(ranks.collect::<Vec<_>>().into_iter().zip(steps));
    }
    ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    ranked.into_iter().map(|(_, step)| step).collect()
}

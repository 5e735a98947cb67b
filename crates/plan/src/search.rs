//! Chooses the edits of a pool group: the action that saves most, then the next best beside it, and so on.

use std::collections::{BTreeMap, BTreeSet};

use model::{GpuTime, Money, Name, Rate};

use crate::actions::definition;
use crate::bill::Gain;
use crate::bounds::Bounds;
use crate::edit::{Detail, Edit};
use crate::proposer::{Proposal, Proposer, Refusal};
use crate::replay::Replayer;
use crate::replayed::Replay;
use crate::speed::too_slow;
use crate::{Action, Declined};

/// These only end holdings, which is worth doing whenever it costs nothing.
const REDUCERS: &[Action] = &[Action::RELEASE, Action::STOP_EARLY, Action::SHRINK];
/// These remove the nodes that other actions empty in part, so the others are judged with them in place.
const ENABLERS: &[Action] = &[Action::SCALE_TO_ZERO, Action::PACK];
/// How often an action may be extended by edits that did not pay before.
const TURNS: usize = 2;
/// A change to a pool in which no rule found waste must gain this much of the pool.
const LEAST_OF_POOL: f64 = 0.01;
const LEAST_MONTHLY_CASH: f64 = 0.01;
const LEAST_GPUS: f64 = 0.05;
/// Up to this many groups of edits, or single ones, are each tried with and without.
const MOST_GROUPS: usize = 12;

/// The edits of each action that is taken, in an order in which each pays.
pub(crate) type Choice = Vec<(Action, Vec<Edit>)>;

pub(crate) struct Search<'r, 'a> {
    replayer: Replayer<'r, 'a>,
    bounds: &'r Bounds<'a>,
    is_what_if: bool,
    shrunk: BTreeMap<usize, u32>,
    proposals: BTreeMap<Action, Proposal>,
    /// Why the last attempt at each action left edits out.
    setbacks: BTreeMap<Action, &'static str>,
    pub chosen: Choice,
}

pub(crate) fn edits_of<'e>(steps: impl IntoIterator<Item = &'e (Action, Vec<Edit>)>) -> Vec<&'e Edit> {
    steps.into_iter().flat_map(|(_, edits)| edits).collect()
}

impl<'r, 'a> Search<'r, 'a> {
    pub fn run(replayer: Replayer<'r, 'a>, bounds: &'r Bounds<'a>, is_what_if: bool, actions: &[Action]) -> Self {
        let (shrunk, proposals, setbacks, chosen) = Default::default();
        let mut search = Self { replayer, bounds, is_what_if, shrunk, proposals, setbacks, chosen };
        let allowed = |some: &'static [Action]| some.iter().copied().filter(|action| actions.contains(action));
        for action in allowed(REDUCERS) {
            search.propose(action);
            let ((edits, after), before) = (search.attempt(action), search.gain_with(&[]));
            if after.map(|gain| gain.cash) >= before.map(|gain| gain.cash) {
                search.take(action, edits);
            }
        }
        let gpus = |edit: &Edit| {
            if let Detail::GpuCount(gpu_count) = edit.detail { Some((edit.target, gpu_count)) } else { None }
        };
        search.shrunk = edits_of(&search.chosen).into_iter().filter_map(gpus).collect();
        actions.iter().filter(|action| !REDUCERS.contains(action)).for_each(|action| search.propose(*action));
        for action in allowed(ENABLERS) {
            search.take(action, search.on_pools(action, |_, gain| gain >= Gain::default()));
        }
        let others: Vec<Action> = actions.iter().copied().filter(|action| !ENABLERS.contains(action)).collect();
        for _ in 0..TURNS {
            let (mut open, before) = (others.clone(), edits_of(&search.chosen).len());
            while let Some((action, edits)) = search.best_of(&open) {
                open.retain(|other| *other != action);
                search.take(action, edits);
            }
            search.best_together(&others).into_iter().for_each(|(action, edits)| search.take(action, edits));
            if edits_of(&search.chosen).len() == before {
                break;
            }
        }
        allowed(ENABLERS).rev().for_each(|action| search.trim_enabler(action));
        search.chosen.retain(|(_, edits)| !edits.is_empty());
        search
    }

    /// What was proposed and not taken, by action and reason.
    pub fn declined(&self) -> Vec<Declined> {
        let (made, mut declined) = (by_target(edits_of(&self.chosen)), BTreeMap::new());
        let (pool_group, beside) = (self.replayer.pool_group, |target: usize| made.get(&target).into_iter().flatten());
        for (action, proposal) in &self.proposals {
            let reason = |edit: &Edit| match edit.targets().flat_map(beside).find(|other| other.clashes_with(edit)) {
                Some(other) => format!("The {} step saves more, and rules this out.", other.action.as_str()),
                None => self.setbacks.get(action).copied().unwrap_or(NO_NODE_GOES).to_owned(),
            };
            let expected = definition(*action).expected(self.proposer());
            let is_declined =
                |target: &usize| expected.contains(target) && beside(*target).all(|edit| edit.action != *action);
            let mut causes: BTreeMap<usize, Result<&Edit, &Refusal>> =
                proposal.refusals.iter().map(|(target, refusal)| (*target, Err(refusal))).collect();
            causes.extend(proposal.ways.iter().flatten().map(|edit| (edit.target, Ok(edit))));
            for (target, cause) in causes.into_iter().filter(|(target, _)| is_declined(target)) {
                let (reason, predictions) = match cause {
                    Ok(edit) => (reason(edit), edit.detail.predictions()),
                    Err(refusal) => (refusal.reason.clone(), &refusal.predictions[..]),
                };
                let blank = || Declined::new(*action, Vec::new(), reason.clone());
                let entry = declined.entry((*action, reason.clone())).or_insert_with(blank);
                let subject = |target: usize| pool_group.subject(*action, target).clone();
                entry.subjects.push(subject(target));
                entry.predictions.extend(predictions.iter().map(|(target, one)| (subject(*target), one.clone())));
            }
        }
        let too_slow = too_slow(pool_group.settings);
        for declined in declined.values_mut().filter(|declined| declined.reason == too_slow) {
            declined.forgone_monthly_saving = Some(self.forgone(declined.action).scaled(pool_group.to_month()));
        }
        declined.into_values().collect()
    }

    /// What `action` would save beyond the chosen edits, if no change were too slow.
    fn forgone(&self, action: Action) -> Money {
        let ways = definition(action).propose(Proposer { keeps_speed: false, ..self.proposer() }, &BTreeSet::new());
        let others = edits_of(self.chosen.iter().filter(|(other, _)| *other != action));
        let made = by_target(others.iter().copied());
        let is_free = |edit: &&Edit| {
            edit.targets().filter_map(|target| made.get(&target)).flatten().all(|other| !other.clashes_with(edit))
        };
        let cash = |edits: &Vec<Edit>| {
            let all: Vec<&Edit> = others.iter().copied().chain(edits.iter().filter(is_free)).collect();
            Some(self.replayer.replay(&all)?.bill.gain().cash)
        };
        let best = Proposal::new(action, ways, 0).ways.iter().filter_map(cash).max();
        best.zip(self.gain_with(&[])).map_or(Money::ZERO, |(best, chosen)| (best - chosen.cash).max(Money::ZERO))
    }

    /// Takes back a step that, in the order of the plan, would raise the bill.
    pub fn give_up(&mut self, index: usize) {
        self.setbacks.insert(self.chosen.remove(index).0, RAISES_THE_BILL);
    }

    fn proposer(&self) -> Proposer<'_, 'a> {
        Proposer {
            pool_group: self.replayer.pool_group,
            bounds: self.bounds,
            is_what_if: self.is_what_if,
            shrunk: &self.shrunk,
            keeps_speed: true,
        }
    }

    fn proposal(&self, action: Action, taken: &BTreeSet<usize>) -> Proposal {
        Proposal::new(action, definition(action).propose(self.proposer(), taken), taken.len())
    }

    fn propose(&mut self, action: Action) {
        self.proposals.insert(action, self.proposal(action, &BTreeSet::new()));
        self.regroup(action);
    }

    fn take(&mut self, action: Action, edits: Vec<Edit>) {
        let index = self.index_of(action);
        self.chosen[index].1.extend(edits);
        self.chosen[index].1.sort_by_key(|edit| edit.target);
        Action::ALL.into_iter().for_each(|other| self.regroup(other));
    }

    fn index_of(&mut self, action: Action) -> usize {
        self.chosen.iter().position(|(other, _)| *other == action).unwrap_or_else(|| {
            self.chosen.push((action, Vec::new()));
            self.chosen.len() - 1
        })
    }

    fn best_of(&mut self, open: &[Action]) -> Option<(Action, Vec<Edit>)> {
        let open: Vec<Action> =
            open.iter().copied().filter(|action| !self.free_ways(*action, &[]).is_empty()).collect();
        let before = open.first().and_then(|_| self.gain_with(&[]))?;
        let mut worthy = Vec::new();
        for action in open {
            let (edits, gain) = self.attempt(action);
            let gain = gain.map(|gain| gain - before);
            self.setbacks.insert(action, setback(gain));
            worthy.extend(gain.filter(|gain| self.is_worth_a_step(*gain)).map(|gain| (gain, action, edits)));
        }
        // Where they save the same, MIG is safer than time-slicing.
        let best = worthy.into_iter().rev().max_by_key(|(gain, action, _)| (*gain, *action == Action::MIG));
        best.map(|(_, action, edits)| (action, edits))
    }

    /// Two actions may each empty half a node. So all that is left is tried at once, less what adds nothing to that.
    fn best_together(&self, actions: &[Action]) -> Choice {
        let mut all = Choice::new();
        for action in actions {
            all.extend(self.free_ways(*action, &edits_of(&all)).into_iter().next().map(|edits| (*action, edits)));
        }
        let gain_of =
            |some: &[(Action, Vec<Edit>)]| self.gain_with(&edits_of(some).into_iter().cloned().collect::<Vec<_>>());
        let Some(before) = all.get(1).and_then(|_| self.gain_with(&[])) else { return Choice::new() };
        let mut best = gain_of(&all);
        for index in (0..all.len()).rev() {
            let fewer = [&all[..index], &all[index + 1..]].concat();
            let gain = gain_of(&fewer);
            if gain.map(|gain| gain.cash) >= best.map(|gain| gain.cash) {
                (all, best) = (fewer, gain);
            }
        }
        if best.is_some_and(|best| self.is_worth_a_step(best - before)) { all } else { Choice::new() }
    }

    /// The edits of `action` that gain most beside the chosen ones, and what all then gain together.
    fn attempt(&self, action: Action) -> (Vec<Edit>, Option<Gain>) {
        let ways = self.free_ways(action, &[]).into_iter().map(|edits| self.pruned(action, edits));
        ways.rev().max_by_key(|(_, gain)| *gain).unwrap_or_default()
    }

    fn pruned(&self, action: Action, all: Vec<Edit>) -> (Vec<Edit>, Option<Gain>) {
        let (groups, mut best): (BTreeSet<Name>, _) =
            (all.iter().map(|edit| self.group(edit)).collect(), (all.clone(), self.gain_with(&all)));
        let offer = |best: &mut (Vec<Edit>, Option<Gain>), fewer: Vec<Edit>| {
            if !fewer.is_empty() && fewer.len() < best.0.len() {
                let gain = self.gain_with(&fewer);
                if gain >= best.1 {
                    *best = (fewer, gain);
                }
            }
        };
        if all.len() > 1 && all.iter().any(|edit| matches!(edit.detail, Detail::Relocate { .. } | Detail::Spot { .. }))
        {
            offer(&mut best, self.that_free_their_nodes(&self.that_free_their_nodes(&all)));
        }
        for group in groups.iter().take(MOST_GROUPS) {
            let others = best.0.iter().filter(|edit| self.group(edit) != *group).cloned().collect();
            offer(&mut best, others);
        }
        let few: Vec<usize> = best.0.iter().map(|edit| edit.target).collect();
        for target in few.iter().filter(|_| few.len() <= MOST_GROUPS && !REDUCERS.contains(&action)) {
            let others = best.0.iter().filter(|edit| edit.target != *target).cloned().collect();
            offer(&mut best, others);
        }
        best
    }

    /// The edits of `action` that are not made, and that clash with none that is, nor with those `beside`.
    fn free_ways(&self, action: Action, beside: &[&Edit]) -> Vec<Vec<Edit>> {
        let made = by_target(edits_of(&self.chosen).into_iter().chain(beside.iter().copied()));
        let is_free = |edit: &&Edit| {
            edit.targets()
                .filter_map(|target| made.get(&target))
                .flatten()
                .all(|other| other.action != action && !other.clashes_with(edit))
        };
        let ways =
            self.proposals[&action].ways.iter().map(|edits| edits.iter().filter(is_free).cloned().collect::<Vec<_>>());
        ways.filter(|edits| !edits.is_empty()).collect()
    }

    /// Edits pay or fail together if they fill one new pool, or else if they are in one pool.
    fn group(&self, edit: &Edit) -> Name {
        let pool_group = self.replayer.pool_group;
        match &edit.detail {
            Detail::Pool => pool_group.pools[edit.target].subject.name.clone(),
            Detail::Relocate { to, .. } => to.pool_shown().clone(),
            _ => pool_group.candidates[pool_group.workloads[edit.target].runs[0].home].kind.pool.clone(),
        }
    }

    /// The edits whose pods, when they all move, leave nodes that go. The others only add to the bill.
    fn that_free_their_nodes(&self, edits: &[Edit]) -> Vec<Edit> {
        let unpacked = edits_of(&self.chosen).into_iter().filter(|edit| edit.action != Action::PACK);
        let Some(after) = self.replayer.replay(&unpacked.chain(edits).collect::<Vec<_>>()) else { return Vec::new() };
        let frees = |edit: &&Edit| {
            let runs = self.replayer.pool_group.workloads[edit.target].gpu_runs();
            let still_paid: model::Millis =
                runs.clone().map(|run| after.hosts[run.home].paid.length_within(run.span)).sum();
            still_paid * 2 < runs.map(|run| run.span.length()).sum()
        };
        edits.iter().filter(frees).cloned().collect()
    }

    /// Finds the sharers new company, if another action took some of them. Once some share, the groups must stand.
    fn regroup(&mut self, action: Action) {
        let is_open = action.is_sharing() && self.chosen.iter().all(|(other, _)| *other != action);
        let Some(old) = self.proposals.get(&action).filter(|_| is_open) else { return };
        let free: BTreeSet<usize> = self.free_ways(action, &[]).iter().flatten().map(|edit| edit.target).collect();
        let lost: Vec<Edit> = old.ways.iter().flatten().filter(|edit| !free.contains(&edit.target)).cloned().collect();
        if lost.len() > old.left_out {
            let mut new = self.proposal(action, &lost.iter().map(|edit| edit.target).collect());
            // They are never free again, and stay only to be listed as declined.
            new.ways.push(lost);
            self.proposals.insert(action, new);
        }
    }

    /// Leaves an enabler only the pools in which it gains beside all else that was chosen.
    fn trim_enabler(&mut self, action: Action) {
        let index = self.index_of(action);
        let all = std::mem::take(&mut self.chosen[index].1);
        let Some(without) = self.gain_with(&[]) else { return self.chosen[index].1 = all };
        let (pool_group, expected) = (self.replayer.pool_group, definition(action).expected(self.proposer()));
        let useful = self.on_pools(action, |pool, gain| {
            let candidates = pool_group.candidates.iter().filter(|candidate| candidate.pool == pool);
            let size: model::Amount = candidates
                .map(|candidate| candidate.node_ledger.amount(candidate.node().gpu_time(candidate.node().life)))
                .sum();
            let is_large = gain.cash > size.cost.scaled(LEAST_OF_POOL) || gain.gpus > size.time.scaled(LEAST_OF_POOL);
            self.is_worth_a_step(gain) && (is_large || expected.contains(&pool))
        });
        if self.gain_with(&useful).is_some_and(|with| self.is_worth_a_step(with - without)) {
            self.chosen[index].1 = useful;
        }
    }

    /// The edits of an action on pools whose gain in their own pool is `wanted`.
    fn on_pools(&self, action: Action, wanted: impl Fn(usize, Gain) -> bool) -> Vec<Edit> {
        let Some(all) = self.proposals[&action].ways.first() else { return Vec::new() };
        let by_pool = |more: &[Edit]| self.replay_with(more).map(|replay| replay.bill.by_pool);
        let Some(before) = by_pool(&[]) else { return Vec::new() };
        let together = by_pool(all);
        let is_wanted = |edit: &&Edit| {
            let alone = together.is_none().then(|| by_pool(std::slice::from_ref(*edit))).flatten();
            let gain = |after: &[Gain]| after[edit.target] - before[edit.target];
            together.as_ref().or(alone.as_ref()).is_some_and(|after| wanted(edit.target, gain(after)))
        };
        all.iter().filter(is_wanted).cloned().collect()
    }

    fn gain_with(&self, more: &[Edit]) -> Option<Gain> {
        self.replay_with(more).map(|replay| replay.bill.gain())
    }

    fn replay_with(&self, more: &[Edit]) -> Option<Replay<'a>> {
        self.replayer.replay(&edits_of(&self.chosen).into_iter().chain(more).collect::<Vec<_>>())
    }

    fn is_worth_a_step(&self, gain: Gain) -> bool {
        let pool_group = self.replayer.pool_group;
        // A free GPU on a rented node is worth no effort or risk, unless the user asks.
        let wants_gpus = self.is_what_if
            || !(self.replayer.commitments.is_empty() && self.replayer.queue.is_empty())
            || pool_group
                .candidates
                .iter()
                .any(|candidate| candidate.kind.cost.rate().is_none_or(|rate| rate == Rate::default()));
        gain.cash.amount() * pool_group.to_month() >= LEAST_MONTHLY_CASH
            || (wants_gpus
                && gain.cash >= Money::ZERO
                && gain.gpus >= GpuTime::of(LEAST_GPUS, pool_group.window.length()))
    }
}

fn by_target<'e>(edits: impl IntoIterator<Item = &'e Edit>) -> BTreeMap<usize, Vec<&'e Edit>> {
    let mut by_target: BTreeMap<usize, Vec<&Edit>> = BTreeMap::new();
    for edit in edits {
        edit.targets().for_each(|target| by_target.entry(target).or_insert_with(|| Vec::with_capacity(1)).push(edit));
    }
    by_target
}

const NO_NODE_GOES: &str = "No further node would go: other pods keep its nodes, or other steps remove them.";
const RAISES_THE_BILL: &str = "It would raise the bill: what it adds costs more than the nodes that would go.";

fn setback(gain: Option<Gain>) -> &'static str {
    match gain {
        None => "Its pods would need more machines than there are, and these are owned or have no price.",
        Some(gain) if gain.cash < Money::ZERO => RAISES_THE_BILL,
        Some(_) => NO_NODE_GOES,
    }
}

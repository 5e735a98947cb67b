//! Prices changes by running the recorded window again with them made. Only the nodes that go away count.
//!
//! ```text
//! findings ─ actions ─ edits ─ search ─ order ─ steps
//!                                 └───────┴─ replay: compose ─ placement ─ bill
//! ```
//!
//! A replay always starts from the record and takes a set of edits, so savings can't overlap: a step's saving is the
//! difference between two whole replays.

mod action;
mod actions;
mod bill;
mod bounds;
mod candidate;
mod caveats;
mod commitments;
mod compose;
mod draft;
mod edit;
mod estimate;
mod fidelity;
mod host;
mod kind;
mod limits;
mod order;
pub mod placement;
mod pool_group;
mod proposer;
mod renewal;
mod replay;
mod replayed;
mod replays;
mod room;
mod schedule;
mod search;
mod speed;
mod step;
mod waiting;
mod workload;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use ledger::{Commitments, Filter, Ledger};
use model::{Amount, Millis, Money};
use rayon::prelude::*;
use rules::{Finding, Subject};

pub use self::action::{Action, Aftermath, Risk};
pub use self::bill::Item;
use self::bounds::Bounds;
pub use self::edit::What;
pub use self::estimate::{Estimate, Estimated, NodeChange, estimate};
pub use self::fidelity::Fidelity;
pub use self::host::{Host, Placed};
pub use self::kind::{Cost, Division, NodeKind};
use self::pool_group::PoolGroup;
use self::replay::Replayer;
use self::replays::StepReplays;
pub use self::schedule::STABILIZATION;
use self::search::{Search, edits_of};
pub use self::speed::{Prediction, Weighed};
pub use self::step::{Change, Line, Resized, Step};
use self::waiting::Queue;

/// What is asked of the plan.
pub struct Request<'r> {
    /// The only actions that it may take; with none, all.
    pub only: &'r [Action],
    /// The IDs of steps that it may not take.
    pub without: &'r [String],
    /// The part of the fleet that it may change.
    pub filter: &'r Filter,
    /// The day on which `[[intended]]` and `[[commitment]]` are judged.
    pub day: Date,
}

/// What to change, in order.
#[derive(Default)]
pub struct Plan<'a> {
    /// A month of the nodes that the filter touches, before any step.
    pub monthly: Amount,
    /// The steps.
    pub steps: Vec<Step>,
    /// Those of the IDs that it was to do without which could have been a step's.
    pub switched_off: Vec<String>,
    /// What was not done, and why.
    pub declined: Vec<Declined>,
    /// The findings that have an estimate, with that for a month. They are in no total.
    pub advice: Vec<(&'a Finding<'a>, Money)>,
    /// How well the replay matches each pool that autoscales.
    pub fidelity: Vec<Fidelity>,
    /// The fleet after the last step.
    pub hosts: Vec<Host<'a>>,
}

/// A change that is unsafe, or does not pay.
pub struct Declined {
    /// The action.
    pub action: Action,
    /// The workloads or pools.
    pub subjects: Vec<Subject>,
    /// Why.
    pub reason: String,
    /// The speed that those of them would have had for which that is known.
    pub predictions: Vec<(Subject, Prediction)>,
    /// What it would have saved beside the plan's steps, if it is declined only for being too slow.
    pub forgone_monthly_saving: Option<Money>,
}

impl Declined {
    pub(crate) fn new(action: Action, subjects: Vec<Subject>, reason: String) -> Self {
        Self { action, subjects, reason, predictions: Vec::new(), forgone_monthly_saving: None }
    }

    fn add(&mut self, other: Self) {
        self.subjects.extend(other.subjects);
        self.predictions.extend(other.predictions);
        let both = [self.forgone_monthly_saving, other.forgone_monthly_saving];
        self.forgone_monthly_saving = both.into_iter().flatten().reduce(|sum, saving| sum + saving);
    }
}

impl Plan<'_> {
    /// What all the steps save together.
    pub fn monthly_saving(&self) -> Money {
        self.steps.iter().map(|step| step.monthly_saving).sum()
    }

    /// What they save beyond that, once the prepaid capacity that they free is not renewed.
    pub fn monthly_saving_at_renewal(&self) -> Money {
        self.steps.iter().map(|step| step.monthly_saving_at_renewal).sum()
    }

    /// The day by which all of that arrives, if it is known.
    pub fn renews_on(&self) -> Option<Date> {
        let at_renewal = self.steps.iter().filter(|step| step.monthly_saving_at_renewal > Money::ZERO);
        at_renewal.map(|step| step.renews_on).collect::<Option<Vec<Date>>>()?.into_iter().max()
    }
}

/// The plan for `findings`. One instant has no steps, and neither has a cluster that was read in part.
pub fn plan<'a>(ledger: &'a Ledger<'a>, findings: &'a [Finding<'a>], request: &Request) -> Plan<'a> {
    let bounds = Bounds::of(ledger, findings, request.filter, request.day);
    let mut commitments = Commitments::in_force(ledger, request.day);
    let drawn = commitments.drawn();
    let monthly = ledger.node_ledgers.iter().filter(|node_ledger| bounds.touches(node_ledger)).map(|node_ledger| {
        let (node, window) = (node_ledger.node, ledger.history.window_of(&node_ledger.node.cluster));
        let mut paid = node_ledger.at_price(node.gpu_time(node.life));
        if node_ledger.price.as_ref().is_some_and(|price| !price.committed) {
            paid.cost = paid.cost - paid.cost.scaled(1.0 - drawn.paid_share(node));
        }
        paid.scaled(Millis::MONTH.hours() / window.length().hours())
    });
    let mut plan = Plan { monthly: monthly.sum(), ..Plan::default() };
    if ledger.history.is_one_instant() {
        return plan;
    }
    let advice = |finding: &'a Finding<'a>| {
        let window = ledger.history.window_of(&finding.pods.first()?.node_ledger.node.cluster);
        Some((finding, finding.estimate.as_ref()?.saving.scaled(Millis::MONTH.hours() / window.length().hours())))
    };
    plan.advice = findings
        .iter()
        .filter(|finding| finding.intended.is_none() && request.only.is_empty())
        .filter_map(advice)
        .collect();
    plan.advice.sort_by_key(|(_, saving)| Reverse(*saving));
    let mut pool_groups = PoolGroup::all(ledger, findings, &bounds);
    pool_groups
        .retain(|pool_group| pool_group.candidates.iter().any(|candidate| bounds.touches(candidate.node_ledger)));
    // These share something, so they go in turn. Waiting pods are taken to want the most expensive GPUs.
    let (mut in_turn, apart): (Vec<&PoolGroup>, Vec<&PoolGroup>) = pool_groups
        .iter()
        .partition(|pool_group| !commitments.is_empty() || pool_group.pools.iter().any(|pool| !pool.queue.is_empty()));
    in_turn.sort_by_key(|pool_group| {
        Reverse(
            pool_group
                .candidates
                .iter()
                .map(|candidate| candidate.node_ledger.price.as_ref().map(|price| price.gpu_hour))
                .max(),
        )
    });
    let alone = |pool_group: &&PoolGroup<'a>| {
        plan_pool_group(
            Replayer { pool_group, commitments: &commitments, queue: &Queue::of([], 0, pool_group.window) },
            &bounds,
            request,
        )
        .0
    };
    let (mut parts, mut queues): (Vec<Plan>, _) = (apart.par_iter().map(alone).collect(), BTreeMap::new());
    for pool_group in in_turn {
        let cluster = pool_group.cluster();
        let queue = queues.remove(&cluster.name).unwrap_or_else(|| {
            let nodes = ledger.history.nodes.iter().filter(|node| node.cluster.name == cluster.name);
            Queue::of(&cluster.waiting, nodes.map(|node| node.machine.gpu_count).max().unwrap_or(1), pool_group.window)
        });
        let (part, left) =
            plan_pool_group(Replayer { pool_group, commitments: &commitments, queue: &queue }, &bounds, request);
        commitments = commitments::with_hosts(&commitments, &cluster.name, &part.hosts);
        queues.insert(&cluster.name, left);
        parts.push(part);
    }
    let (mut steps, mut declined) = (Vec::new(), BTreeMap::new());
    for part in parts {
        steps.push(part.steps);
        for other in part.declined {
            let blank = || Declined::new(other.action, Vec::new(), other.reason.clone());
            declined.entry((other.action, other.reason.clone())).or_insert_with(blank).add(other);
        }
        plan.switched_off.extend(part.switched_off);
        plan.fidelity.extend(part.fidelity);
        plan.hosts.extend(part.hosts);
    }
    plan.steps = order::merged(steps);
    plan.declined = declined.into_values().collect();
    let of_queues = actions::share_quota::plan(ledger, findings, request);
    plan.steps.extend(of_queues.steps);
    plan.declined.extend(of_queues.declined);
    plan.switched_off.extend(of_queues.switched_off);
    plan
}

/// The plan of one pool group, and the pods that still wait after it.
fn plan_pool_group<'a>(replayer: Replayer<'_, 'a>, bounds: &Bounds<'a>, request: &Request) -> (Plan<'a>, Queue) {
    let (pool_group, is_what_if) = (replayer.pool_group, !request.only.is_empty());
    let is_off = |action: &Action| request.without.contains(&pool_group.step_id(*action));
    let actions: Vec<Action> = Action::ALL
        .into_iter()
        .filter(|action| *action != Action::SHARE_QUOTA)
        .filter(|action| !is_off(action) && (!is_what_if || request.only.contains(action)))
        .collect();
    let mut search = Search::run(replayer, bounds, is_what_if, &actions);
    let order = loop {
        match order::in_order(replayer, &search.chosen) {
            Ok(order) => break order,
            Err(step) => search.give_up(step),
        }
    };
    let switched_off = Action::ALL.into_iter().filter(is_off).map(|action| pool_group.step_id(action)).collect();
    let mut plan = Plan { fidelity: Fidelity::of(pool_group), switched_off, ..Plan::default() };
    let after = |count: usize| replayer.gently(&edits_of(order[..count].iter().map(|step| &search.chosen[*step])));
    let alone =
        |step: &usize| replayer.replay(&edits_of([&search.chosen[*step]])).map(|replay| replay.bill.gain().cash);
    let standalone: Vec<Money> = order.iter().map(|step| alone(step).unwrap_or(Money::ZERO)).collect();
    let mut last = after(0);
    for (choice, standalone) in order.iter().map(|step| &search.chosen[*step]).zip(standalone) {
        let Some(before) = last.take().map(|replay| replay.with_pods_at(pool_group.now())) else { break };
        last = after(plan.steps.len() + 1);
        let Some(after) = &last else { break };
        let freed_before = plan.steps.iter().map(|step| step.gpus_freed).sum();
        let replays = StepReplays::of(pool_group, &before, after, freed_before);
        let mut step = replays.step(choice, standalone);
        caveats::qualify(&mut step, &replays, &choice.1);
        plan.fidelity.iter().for_each(|pool| pool.qualify(&mut step));
        plan.steps.push(step);
    }
    let Some(last) = last.or_else(|| after(plan.steps.len())) else { return (plan, replayer.queue.clone()) };
    (Plan { declined: search.declined(), hosts: last.hosts, ..plan }, last.bill.queue)
}

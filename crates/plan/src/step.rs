//! A step of the plan: the difference between the replay before it and the replay after.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use jiff::civil::Date;
use model::{GpuTime, Millis, Money, Name, Pod, Spans, listed};
use rules::Subject;

use crate::action::Effect;
use crate::actions::definition;
use crate::bill::Item;
use crate::edit::{Edit, What, effort_hours};
use crate::host::Host;
use crate::renewal::AtRenewal;
use crate::replayed::Replay;
use crate::replays::StepReplays;
use crate::workload::most_at_once;
use crate::{Action, Prediction, Risk};

/// One action on one pool group.
pub struct Step {
    /// The same from run to run.
    pub id: String,
    /// What is done.
    pub action: Action,
    /// The same in a line.
    pub summary: String,
    /// Its cluster.
    pub cluster: Name,
    /// The recorded pools that were planned together with it.
    pub pools: Vec<Name>,
    /// What is done to each workload or pool.
    pub changes: Vec<Change>,
    /// What it takes off the bill, after the steps before it.
    pub monthly_saving: Money,
    /// What it saves beyond that, once the prepaid capacity that it frees is not renewed.
    pub monthly_saving_at_renewal: Money,
    /// The last day of that capacity's term, if it is known.
    pub renews_on: Option<Date>,
    /// What it would save alone.
    pub standalone_monthly_saving: Money,
    /// The mean number of GPUs that it frees.
    pub gpus_freed: f64,
    /// The waiting that it ends in the window: what the admission replay gains, or the freed GPUs that waiting jobs take.
    pub waiting_ended: model::GpuTime,
    /// The work that its preemptions lose in the window.
    pub work_lost: model::GpuTime,
    /// A rough guess at the work.
    pub effort_hours: f64,
    /// How much can go wrong.
    pub risk: Risk,
    /// Whether the saving rests on an estimated price, an autoscaler that the replay does not match, or a pool that has shrunk.
    pub is_estimate: bool,
    /// The parts of the saving, which add up to it.
    pub lines: Vec<Line>,
    /// What the saving takes for granted.
    pub assumptions: Vec<String>,
    /// What can go wrong.
    pub risks: Vec<String>,
    /// How to see afterwards that it worked.
    pub check: String,
    /// The recorded pools whose size it changes.
    pub resized: Vec<Resized>,
    /// The nodes, of those that are there now, that go.
    pub drains: Vec<Name>,
    /// The pods, of those that run now, that stop or restart, as `NAMESPACE/NAME`.
    pub restarts: Vec<String>,
}

/// What a step does to one workload or pool.
pub struct Change {
    /// The workload or pool.
    pub subject: Subject,
    /// What is done.
    pub what: What,
    /// The same in words.
    pub words: String,
    /// Its speed afterwards, for a change that may slow it down.
    pub prediction: Option<Box<Prediction>>,
}

/// One part of a saving.
pub struct Line {
    /// What becomes cheaper or more expensive.
    pub item: Item,
    /// The node-hours saved in a month; below zero for those that are added.
    pub node_hours: f64,
    /// The cash saved in a month.
    pub saving: Money,
}

/// A recorded pool whose size a step changes.
pub struct Resized {
    /// Its name.
    pub pool: Name,
    /// The fewest nodes that it has at any time, before the step and after.
    pub fewest: (u32, u32),
    /// The most that it has at any time, as recorded or after the step.
    pub most: u32,
    /// The nodes there now that the plan leaves alone, whether they are empty or not.
    pub kept: Vec<Name>,
    /// Whether its nodes already come and go with their pods.
    pub follows: bool,
}

impl<'r, 'a> StepReplays<'r, 'a> {
    pub fn step(&self, choice: &(Action, Vec<Edit>), standalone: Money) -> Step {
        let (pool_group, (action, edits), lines) = (self.pool_group, choice, self.lines());
        let (about, first) = (action.about, &pool_group.pools[0].subject);
        let mut changes: Vec<Change> = Vec::with_capacity(edits.len());
        changes.extend(edits.iter().flat_map(|edit| edit.targets().filter_map(|target| self.change(edit, target))));
        let pools = if action.is_on_pools() { if edits.len() > 1 { " pools" } else { " pool" } } else { "" };
        let monthly_saving = lines.iter().map(|line| line.saving).sum();
        let is_gone = |(before, after): (&Host, &Host)| {
            before.paid.around(pool_group.now()).is_some() && after.paid.around(pool_group.now()).is_none()
        };
        let drains =
            self.recorded().filter(|hosts| is_gone(*hosts)).filter_map(|(host, _)| Some(host.recorded?.name.clone()));
        let [before, after] = [self.before, self.after].map(|replay| AtRenewal::of(pool_group, replay));
        Step {
            id: pool_group.step_id(*action),
            action: *action,
            summary: format!("{}{pools} {}", about.verb, listed(changes.iter().map(|change| change.subject.path()))),
            cluster: first.cluster.clone(),
            pools: pool_group.pools.iter().map(|pool| pool.subject.name.clone()).collect(),
            changes,
            monthly_saving,
            monthly_saving_at_renewal: (after.total() - before.total()).scaled(pool_group.to_month()),
            renews_on: after.last_day_since(&before),
            standalone_monthly_saving: standalone.max(Money::ZERO).scaled(pool_group.to_month()),
            gpus_freed: self.gpus_freed(*action),
            waiting_ended: (self.after.bill.served - self.before.bill.served).max(Default::default()),
            work_lost: Default::default(),
            effort_hours: effort_hours(choice),
            risk: about.risk,
            is_estimate: false,
            lines,
            assumptions: definition(*action).assumptions(self, edits),
            risks: vec![about.danger.to_owned()],
            check: format!("A week later, an audit should show {}.", about.sign),
            resized: self.resized(),
            drains: drains.collect(),
            restarts: self.restarts(edits),
        }
    }

    /// A GPU that one step frees and a later one removes counts once.
    fn gpus_freed(&self, action: Action) -> f64 {
        let mean = |time: GpuTime| time.mean_gpus(self.pool_group.window.length());
        let ends_holdings = matches!(action.about.effect, Effect::Stop | Effect::Reduce);
        let ended = if ends_holdings { mean(self.before.bill.held - self.after.bill.held) } else { 0.0 };
        (mean(self.after.bill.gain().gpus) - self.freed_before).max(ended).max(0.0)
    }

    fn lines(&self) -> Vec<Line> {
        let (before, after, month) = (&self.before.bill.items, &self.after.bill.items, self.pool_group.to_month());
        let line = |item: &Item| {
            let [before, after] = [before, after].map(|items| items.get(item).copied().unwrap_or_default());
            let (node_hours, saving) =
                ((after.0.hours() - before.0.hours()) * month, (after.1 - before.1).scaled(month));
            (before != after).then(|| Line { item: item.clone(), node_hours, saving })
        };
        before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(line).collect()
    }

    fn change(&self, edit: &Edit, target: usize) -> Option<Change> {
        let (what, words) = definition(edit.action).describe(self, edit, target)?;
        let prediction = edit.detail.predictions().iter().find(|(workload, _)| *workload == target);
        let prediction = prediction.map(|(_, prediction)| prediction.clone().into());
        Some(Change { subject: self.pool_group.subject(edit.action, target).clone(), what, words, prediction })
    }

    fn resized(&self) -> Vec<Resized> {
        let changed = self.recorded().filter(|(before, after)| before.paid != after.paid);
        let pools: BTreeSet<&Name> = changed.map(|(host, _)| &host.kind.pool).collect();
        // The ends of the window cut every node's first and last scrape.
        let inner = Spans::from(self.pool_group.window.widened(Millis::STEP * -1));
        let resized = |pool: &Name| {
            let is_own = |host: &&Host| host.kind.new_pool.is_none() && host.kind.pool == *pool;
            let [before, after] = [self.before, self.after].map(|replay| replay.hosts.iter().filter(is_own));
            let [fewest_before, fewest_after] = [&before, &after].map(|nodes| {
                nodes.clone().count() as u32 - most_at_once(nodes.clone().flat_map(|host| inner.minus(&host.paid)))
            });
            let candidates = self.pool_group.candidates.iter().filter(|candidate| candidate.kind.pool == *pool);
            let kept = candidates
                .clone()
                .filter(|candidate| candidate.must_stay() || !candidate.is_chosen || !candidate.reserved.is_empty());
            Resized {
                pool: pool.clone(),
                fewest: (fewest_before, fewest_after),
                most: most_at_once(candidates.map(|candidate| candidate.node().life))
                    .max(most_at_once(after.flat_map(|host| host.paid.iter()))),
                kept: kept
                    .map(|candidate| candidate.node())
                    .filter(|node| node.life.contains(self.pool_group.now()))
                    .map(|node| node.name.clone())
                    .collect(),
                follows: self.pool_group.pools[self.pool_group.pool(pool)].follows,
            }
        };
        pools.into_iter().map(resized).collect()
    }

    /// A job that runs now ends where it is, unless it is stopped.
    fn restarts(&self, edits: &[Edit]) -> Vec<String> {
        let now = self.pool_group.now();
        let running = |replay: &Replay| {
            let mut assignments: BTreeMap<*const Pod, _> = BTreeMap::new();
            for (number, host) in replay.hosts.iter().enumerate() {
                let node = (host.recorded.map(|_| number), host.kind.new_pool.clone());
                let pods =
                    host.pods.iter().filter(|placed| placed.span.contains(now) && placed.pod.bound.contains(now));
                assignments.extend(pods.map(|placed| (ptr::from_ref(placed.pod), (node.clone(), placed.gpus))));
            }
            assignments
        };
        let (before, after) = (running(self.before), running(self.after));
        let is_stop = edits.iter().any(|edit| edit.action.about.effect == Effect::Stop);
        let pods = self
            .pool_group
            .candidates
            .iter()
            .flat_map(|candidate| &candidate.node().pods)
            .filter(|pod| is_stop || !pod.is_batch);
        let changed = pods.filter(|pod| {
            before
                .get(&ptr::from_ref(*pod))
                .is_some_and(|assignment| after.get(&ptr::from_ref(*pod)) != Some(assignment))
        });
        let names: BTreeSet<String> = changed.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).collect();
        names.into_iter().collect()
    }
}

//! A step of the plan: the difference between the replay before it and the replay after.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::Arc;

use model::{GpuTime, Mebibytes, Millis, Money, Name, Pod, Server, Spans, listed};
use rules::Subject;

use crate::bill::Item;
use crate::edit::{Detail, Edit};
use crate::estate::Estate;
use crate::kind::{Division, NodeKind};
use crate::order::effort_hours;
use crate::placement::Gpus;
use crate::propose::Schedule;
use crate::replay::{Host, Replay};
use crate::work::most_at_once;
use crate::{Action, Risk, limits, words};

/// What a model server claims of a card or an instance that is its own.
const USUAL_FRACTION: f64 = 0.9;
/// The runtime needs the rest.
const MOST_FRACTION: f64 = 0.95;

/// One action on one estate.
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
    /// What it would save alone.
    pub standalone_monthly_saving: Money,
    /// The mean number of cards that it frees.
    pub gpus_freed: f64,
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
}

/// The kinds of change.
pub enum What {
    /// It is stopped.
    Stop {
        /// Whether its owner starts it again, so that it has to be stopped each time it idles.
        comes_back: bool,
        /// Whether it was idle as the window ended.
        is_idle_now: bool,
    },
    /// Its trainer gives up on a run that stalls.
    StopEarly {
        /// Whether such a run went on as the window ended.
        is_running: bool,
    },
    /// It serves for the other copies of its model, with so many replicas if that changes.
    ServeForAll(Option<u32>),
    /// It stops, and this workload takes its requests.
    Retire(Subject),
    /// Each of its pods asks for this many cards.
    Cards(u32),
    /// It moves to a new pool.
    Relocate {
        /// The nodes there.
        to: Arc<NodeKind>,
        /// The most of them that the pool must allow.
        most_nodes: u32,
        /// What each pod asks for there, if that changes.
        gpus: Option<Gpus>,
        /// Its model server, and the fraction of what it gets there that this must claim.
        memory: Option<(Server, f64)>,
        /// The host memory that each pod must request there, in GiB, if it uses more than it requests today.
        host_memory_gib: Option<f64>,
    },
    /// Its replicas follow its load.
    Replicas {
        /// The fewest of them.
        fewest: u32,
        /// The most of them.
        most: u32,
        /// Its model server and the requests for each replica, if they follow those and not the GPU.
        requests: Option<(Server, f64)>,
    },
    /// These workloads leave the pool.
    Evict(Vec<Subject>),
    /// The action says it all.
    Pool,
}

/// One part of a saving.
pub struct Line {
    /// What becomes cheaper or dearer.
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

/// The replays around a step.
pub(crate) struct Contrast<'r, 'a> {
    pub estate: &'r Estate<'a>,
    /// It has only the pods that run now.
    pub before: &'r Replay<'a>,
    pub after: &'r Replay<'a>,
    /// What the steps before it have said that they free.
    freed_before: f64,
    /// After the step: where each workload is that is in a new pool, and the most nodes of each such pool.
    new_homes: BTreeMap<usize, &'r Arc<NodeKind>>,
    most_nodes: BTreeMap<&'r Name, u32>,
}

impl<'r, 'a> Contrast<'r, 'a> {
    pub fn of(estate: &'r Estate<'a>, before: &'r Replay<'a>, after: &'r Replay<'a>, freed_before: f64) -> Self {
        let (mut new_homes, mut by_pool) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for host in after.hosts.iter().filter(|host| host.kind.new_pool.is_some()) {
            new_homes.extend(host.pods.iter().map(|pod| (pod.work, &host.kind)));
            by_pool.entry(host.kind.pool_shown()).or_default().push(host);
        }
        let most_nodes = by_pool.into_iter().map(|(pool, hosts)| (pool, limits::most_nodes(estate, &hosts))).collect();
        Self { estate, before, after, freed_before, new_homes, most_nodes }
    }

    /// The replicas of an autoscaled workload, on the model that it has after the step.
    pub fn schedule(&self, edit: &Edit) -> Option<Arc<Schedule>> {
        let Detail::Replicas(schedules) = &edit.detail else { return None };
        let work = &self.estate.works[edit.target];
        let kind = self.new_homes.get(&edit.target).copied().unwrap_or(&self.estate.sites[work.latest()?.home].kind);
        Some(schedules.on(self.estate, work, &kind.machine.gpu))
    }

    pub fn step(&self, own: &(Action, Vec<Edit>), standalone: Money) -> Step {
        let (estate, (action, edits), lines) = (self.estate, own, self.lines());
        let (traits, first) = (action.traits(), &estate.pools[0].subject);
        let mut changes: Vec<Change> = Vec::with_capacity(edits.len());
        changes.extend(edits.iter().flat_map(|edit| edit.targets().map(|target| self.change(edit, target))));
        let pools = if action.is_on_pools() { if edits.len() > 1 { " pools" } else { " pool" } } else { "" };
        let monthly_saving = lines.iter().map(|line| line.saving).sum();
        let is_gone = |(before, after): (&Host, &Host)| {
            before.paid.around(estate.now()).is_some() && after.paid.around(estate.now()).is_none()
        };
        let drains =
            self.recorded().filter(|own| is_gone(*own)).filter_map(|(host, _)| Some(host.recorded?.name.clone()));
        let mut step = Step {
            id: estate.step_id(*action),
            action: *action,
            summary: format!("{}{pools} {}", traits.verb, listed(changes.iter().map(|change| change.subject.path()))),
            cluster: first.cluster.clone(),
            pools: estate.pools.iter().map(|pool| pool.subject.name.clone()).collect(),
            changes,
            monthly_saving,
            standalone_monthly_saving: standalone.max(Money::ZERO).scaled(estate.to_month()),
            gpus_freed: self.gpus_freed(*action),
            effort_hours: effort_hours(own),
            risk: traits.risk,
            is_estimate: false,
            lines,
            assumptions: Vec::new(),
            risks: vec![traits.danger.to_owned()],
            check: format!("A week later, an audit should show {}.", traits.sign),
            resized: self.resized(),
            drains: drains.collect(),
            restarts: self.restarts(edits),
        };
        words::qualify(&mut step, self, edits);
        step
    }

    /// Each recorded node before the step and after.
    pub fn recorded(&self) -> impl Iterator<Item = (&Host<'_>, &Host<'_>)> + Clone {
        self.before.hosts.iter().zip(&self.after.hosts).take(self.estate.sites.len())
    }

    /// A card that one step frees and a later one removes counts once.
    fn gpus_freed(&self, action: Action) -> f64 {
        let mean = |time: GpuTime| time.mean_cards(self.estate.window.length());
        let ends_holdings =
            matches!(action, Action::Release | Action::StopEarly | Action::Shrink | Action::MergeModels);
        let ended = if ends_holdings { mean(self.before.bill.held - self.after.bill.held) } else { 0.0 };
        (mean(self.after.bill.gain().gpus) - self.freed_before).max(ended).max(0.0)
    }

    fn lines(&self) -> Vec<Line> {
        let (before, after, month) = (&self.before.bill.items, &self.after.bill.items, self.estate.to_month());
        let line = |item: &Item| {
            let [before, after] = [before, after].map(|items| items.get(item).copied().unwrap_or_default());
            let (node_hours, saving) =
                ((after.0.hours() - before.0.hours()) * month, (after.1 - before.1).scaled(month));
            (before != after).then(|| Line { item: item.clone(), node_hours, saving })
        };
        before.keys().chain(after.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(line).collect()
    }

    fn change(&self, edit: &Edit, target: usize) -> Change {
        let (estate, subject) = (self.estate, self.estate.subject(edit.action, target).clone());
        // Another step may have sent it on, to the spot nodes of its new model.
        let relocate = |planned: &Arc<NodeKind>, gpus| {
            let to = self.new_homes.get(&edit.target).copied().unwrap_or(planned).clone();
            let memory = self.memory_flag(target, &to, gpus).filter(|_| edit.action != Action::Spot);
            let (work, most_nodes) =
                (&estate.works[target], self.most_nodes.get(to.pool_shown()).copied().unwrap_or(1));
            let uses_more =
                work.gpu_runs().any(|run| run.tenant.pod.vitals.peak_memory_gib > run.tenant.pod.requests.memory_gib);
            let host_memory_gib = (uses_more && to.is_resized()).then(|| work.needs().memory_gib);
            What::Relocate { most_nodes, to, gpus, memory, host_memory_gib }
        };
        let what = match &edit.detail {
            Detail::Stop { comes_back, is_idle_now, .. } => {
                What::Stop { comes_back: *comes_back, is_idle_now: *is_idle_now }
            }
            Detail::Cut { is_running, .. } => What::StopEarly { is_running: *is_running },
            Detail::Merge { replicas, .. } if target == edit.target => What::ServeForAll(*replicas),
            Detail::Merge { .. } => What::Retire(estate.works[edit.target].subject.clone()),
            Detail::Cards(cards) => What::Cards(*cards),
            Detail::Relocate { to, gpus, .. } => relocate(to, *gpus),
            Detail::Spot { from, .. } => relocate(from.on_spot.as_ref().unwrap_or(from), None),
            Detail::Replicas(schedules) => What::Replicas {
                fewest: self.schedule(edit).map_or(1, |schedule| schedule.fewest),
                most: self.schedule(edit).map_or(1, |schedule| schedule.today),
                requests: estate.works[target]
                    .reserving_server()
                    .zip(schedules.capacity.map(|full| full * estate.settings.plan.target_load.0)),
            },
            Detail::Pool if edit.action == Action::Taint => {
                let leaves = |work: &&crate::work::Work| work.is_evicted_from(edit.target, &estate.sites);
                What::Evict(estate.works.iter().filter(leaves).map(|work| work.subject.clone()).collect())
            }
            Detail::Pool => What::Pool,
        };
        Change { words: words::of_change(self, edit, &what), subject, what }
    }

    fn memory_flag(&self, work: usize, to: &NodeKind, gpus: Option<Gpus>) -> Option<(Server, f64)> {
        let work = &self.estate.works[work];
        let memory = match gpus {
            Some(Gpus::Instance(profile)) => Some(Mebibytes(u32::from(profile.memory_gb) * 1024)),
            _ => to.machine.gpu.memory,
        };
        let share = memory.and_then(|memory| work.share_of(memory, self.estate.settings));
        let fraction = match to.division {
            Division::Sliced(_) => share?,
            _ => share.unwrap_or(USUAL_FRACTION).clamp(USUAL_FRACTION, MOST_FRACTION),
        };
        Some((work.reserving_server()?, fraction))
    }

    fn resized(&self) -> Vec<Resized> {
        let changed = self.recorded().filter(|(before, after)| before.paid != after.paid);
        let pools: BTreeSet<&Name> = changed.map(|(host, _)| &host.kind.pool).collect();
        // The ends of the window cut every node's first and last scrape.
        let inner = Spans::from(self.estate.window.widened(Millis::STEP * -1));
        let resized = |pool: &Name| {
            let is_own = |host: &&Host| host.kind.new_pool.is_none() && host.kind.pool == *pool;
            let [before, after] = [self.before, self.after].map(|replay| replay.hosts.iter().filter(is_own));
            let [fewest_before, fewest_after] = [&before, &after].map(|nodes| {
                nodes.clone().count() as u32 - most_at_once(nodes.clone().flat_map(|host| inner.minus(&host.paid)))
            });
            let sites = self.estate.sites.iter().filter(|site| site.kind.pool == *pool);
            let kept = sites.clone().filter(|site| site.must_stay() || !site.is_chosen || !site.reserved.is_empty());
            Resized {
                pool: pool.clone(),
                fewest: (fewest_before, fewest_after),
                most: most_at_once(sites.map(|site| site.node().life))
                    .max(most_at_once(after.flat_map(|host| host.paid.iter()))),
                kept: kept
                    .map(|site| site.node())
                    .filter(|node| node.life.contains(self.estate.now()))
                    .map(|node| node.name.clone())
                    .collect(),
                follows: self.estate.pools[self.estate.pool(pool)].follows,
            }
        };
        pools.into_iter().map(resized).collect()
    }

    /// A job that runs now ends where it is, unless it is stopped.
    fn restarts(&self, edits: &[Edit]) -> Vec<String> {
        let now = self.estate.now();
        let running = |replay: &Replay| {
            let mut seats: BTreeMap<*const Pod, _> = BTreeMap::new();
            for (number, host) in replay.hosts.iter().enumerate() {
                let node = (host.recorded.map(|_| number), host.kind.new_pool.clone());
                let pods = host.pods.iter().filter(|own| own.span.contains(now) && own.pod.bound.contains(now));
                seats.extend(pods.map(|own| (ptr::from_ref(own.pod), (node.clone(), own.gpus))));
            }
            seats
        };
        let (before, after) = (running(self.before), running(self.after));
        let is_stop = edits.iter().any(|edit| matches!(edit.action, Action::Release | Action::StopEarly));
        let pods = self.estate.sites.iter().flat_map(|site| &site.node().pods).filter(|pod| is_stop || !pod.is_batch);
        let changed = pods.filter(|pod| {
            before.get(&ptr::from_ref(*pod)).is_some_and(|seat| after.get(&ptr::from_ref(*pod)) != Some(seat))
        });
        let names: BTreeSet<String> = changed.map(|pod| format!("{}/{}", pod.workload.namespace, pod.name)).collect();
        names.into_iter().collect()
    }
}

//! A recorded workload, and what keeps its pods where they are.

use std::sync::OnceLock;

use ledger::HourlyLoad;
use model::{Mebibytes, Name, Reading, Resources, Server, Span, Spans, Step};
use platform::{Hazard, Observed, Operation};
use rules::fit::{has_any_load, high_load, needed_memory, step_loads};
use rules::serving::server_of;
use rules::{Holder, Subject};
use settings::Settings;

use crate::bounds::Bounds;
use crate::candidate::{CandidateNode, MARGIN, forbids_eviction};
use crate::placement::{Gpus, WHOLE_GPU};

const HOSTNAME: &str = "kubernetes_io_hostname";
const OF_ANY_NODE: [&str; 3] = ["kubernetes_io_os", "kubernetes_io_arch", "topology_kubernetes_io_zone"];

pub(crate) struct Workload<'a> {
    pub subject: Subject,
    pub runs: Box<[Run<'a>]>,
    /// Why nothing about it may change.
    pub hold: Option<Hold>,
    /// The labels by which its pods choose their nodes.
    pub selects_by: Box<[Name]>,
    /// Whether its pods must not share a node.
    pub spreads: bool,
    /// Whether a disruption budget or an annotation forbids the eviction of a pod.
    pub resists_eviction: bool,
    /// What forbids that its pods start again on other nodes.
    move_hazard: Option<&'static Hazard>,
    holds_gpus: bool,
    are_all_free: OnceLock<bool>,
    gpu_demand: OnceLock<Option<(f64, Mebibytes)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hold {
    /// It is intended, or the filter leaves it out.
    Chosen,
    Unmeasured,
}

/// A pod on its recorded node.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub holder: Holder<'a>,
    pub home: usize,
    pub span: Span,
    pub gpus: Gpus,
    /// The GPUs that it held, on average.
    pub share: f64,
    /// Whether it could as well have been put on another node like its own.
    pub is_portable: bool,
    /// Whether a restart would lose its work, and it was running when the window began.
    pub is_under_way: bool,
}

impl<'a> Workload<'a> {
    pub fn of(pods: &[(usize, Holder<'a>)], candidates: &[CandidateNode], window: Span, bounds: &Bounds) -> Self {
        let holders = || pods.iter().map(|(_, holder)| *holder);
        let (pod, controls) = (pods[0].1.pod, pods[0].1.node_ledger.node.cluster.controls.as_ref());
        let subject = pods[0].1.workload();
        let definition = controls.and_then(|controls| controls.definitions.get(&pod.workload));
        let selectors = holders().flat_map(|holder| holder.pod.node_selector.iter().map(|(key, _)| key));
        let mut selects_by: Vec<Name> =
            selectors.chain(definition.iter().flat_map(|definition| &definition.node_labels)).cloned().collect();
        selects_by.sort();
        selects_by.dedup();
        let move_hazard = observe(holders(), |seen| Hazard::in_history(Operation::Move, &seen)).flatten();
        let is_tied =
            selects_by.iter().any(|key| &**key == HOSTNAME) || pod.workload.is_node_agent() || move_hazard.is_some();

        let run = |&(home, holder): &(usize, Holder<'a>)| {
            let (span, candidate) = (holder.pod.bound, &candidates[home]);
            let held: f64 =
                holder.pod.holdings.iter().map(|holding| holding.share * holding.span.length().hours()).sum();
            let share = held / span.length().hours();
            let gpus = match holder.whole_gpus() {
                Some(0) => Gpus::None,
                Some(gpu_count) => Gpus::Whole(gpu_count),
                None => Gpus::Part((share * f64::from(WHOLE_GPU)) as u32),
            };
            let is_stuck = is_tied || candidate.is_divided || candidate.is_kept || holder.pod.unknown.devices;
            let fits = candidate.kind.has_room_for(holder.pod.requests)
                && share <= f64::from(candidate.kind.machine.gpu_count) + 1e-9;
            let is_under_way = !holder.pod.is_replica() && span.start < window.start + MARGIN;
            Run { holder, home, span, gpus, share, is_portable: !is_stuck && fits, is_under_way }
        };
        let with_gpus: Vec<Holder> = holders().filter(|holder| !holder.pod.holdings.is_empty()).collect();
        let mut load = HourlyLoad::default();
        with_gpus.iter().for_each(|holder| load.add(&holder.load()));
        // Its pods without a GPU have no cost, so no filter on with_gpus can choose them.
        let is_kept =
            |holder: Holder| (with_gpus.is_empty() || !holder.pod.holdings.is_empty()) && bounds.keeps_pod(&holder);
        let hold = if bounds.keeps_workload(&subject) || holders().any(is_kept) {
            Some(Hold::Chosen)
        } else {
            (load.measured + load.measured < load.held).then_some(Hold::Unmeasured)
        };
        let budgets = || controls.iter().flat_map(|controls| &controls.budgets).filter(|budget| budget.allowed == 0);
        let resists = |Holder { pod, .. }: Holder| {
            budgets().any(|budget| budget.covers(pod))
                || pod.meta.iter().any(|meta| forbids_eviction(&meta.annotations))
        };
        Self {
            subject,
            runs: pods.iter().filter(|(_, holder)| !holder.pod.bound.is_empty()).map(run).collect(),
            hold,
            selects_by: selects_by.into(),
            spreads: definition.is_some_and(|definition| definition.spreads_over_nodes),
            resists_eviction: holders().any(resists),
            move_hazard,
            holds_gpus: !with_gpus.is_empty(),
            are_all_free: OnceLock::new(),
            gpu_demand: OnceLock::new(),
        }
    }

    pub fn gpu_runs(&self) -> impl Iterator<Item = &Run<'a>> + Clone {
        self.runs.iter().filter(|run| run.gpus != Gpus::None)
    }

    /// The pod with GPUs that ran last.
    pub fn latest(&self) -> Option<&Run<'a>> {
        self.gpu_runs().max_by_key(|run| run.span.end)
    }

    /// Those of its pods that held GPUs.
    pub fn holders(&self) -> Vec<Holder<'a>> {
        self.runs.iter().map(|run| run.holder).filter(|holder| !holder.pod.holdings.is_empty()).collect()
    }

    /// The most CPUs and memory that any of its pods with GPUs needs on another machine.
    pub fn needs(&self) -> Resources {
        self.gpu_runs().map(|run| run.holder.pod.needs()).fold(Resources::default(), Resources::max)
    }

    /// Whether no hazard forbids `operation`, and if one does why.
    pub fn allows(&self, operation: Operation) -> Result<(), String> {
        verdict(observe(self.pods(), |seen| Hazard::in_history(operation, &seen)).flatten())
    }

    /// The same for not running at the times `stopped`. A what-if takes a faint load for none.
    pub fn allows_stop(&self, stopped: &Spans, is_what_if: bool) -> Result<(), String> {
        let has_faint_load = !is_what_if && self.pods().any(|holder| has_any_load(&holder, stopped));
        let hazard =
            |seen: Observed| Hazard::in_history(Operation::Stop, &Observed { stopped, has_faint_load, ..seen });
        verdict(observe(self.pods(), hazard).flatten())
    }

    /// The fewest replicas that its disruption budgets allow.
    pub fn fewest_replicas(&self) -> u32 {
        observe(self.pods(), |seen| platform::fewest_replicas(&seen)).unwrap_or(0)
    }

    fn pods(&self) -> impl Iterator<Item = Holder<'a>> {
        self.runs.iter().map(|run| run.holder)
    }

    /// Whether `pack` may place this pod of it anew.
    pub fn may_pack(&self, run: &Run) -> bool {
        let is_free =
            |run: &Run| run.is_portable && !run.is_under_way && !(self.resists_eviction && run.holder.pod.is_replica());
        let are_all_free = || *self.are_all_free.get_or_init(|| self.runs.iter().all(is_free));
        // A pod is kept apart only from those that are placed with it.
        self.hold.is_none() && if self.spreads { are_all_free() } else { is_free(run) }
    }

    /// Whether its pods can go to another pool, and if not why.
    pub fn may_leave(&self) -> Result<(), String> {
        let is_tied = self.selects_by.iter().any(|key| &**key == HOSTNAME) || &*self.subject.kind == "DaemonSet";
        let tie = is_tied.then_some("Its pods are tied to their nodes, or to other pods there.");
        self.move_hazard.map(|hazard| hazard.reason).or(tie).map_or(Ok(()), |reason| Err(reason.to_owned()))
    }

    /// Whether a taint sends this pod of it elsewhere. One that selects its nodes asked to be where it is.
    pub fn is_evicted(&self, run: &Run) -> bool {
        !self.holds_gpus
            && self.hold.is_none()
            && self.move_hazard.is_none()
            && !self.resists_eviction
            && !run.holder.pod.unknown.devices
            && self.selects_by.iter().all(|key| OF_ANY_NODE.contains(&&**key))
    }

    pub fn is_evicted_from(&self, pool: usize, candidates: &[CandidateNode]) -> bool {
        self.runs.iter().any(|run| candidates[run.home].pool == pool && self.is_evicted(run))
    }

    /// The load that it nearly always stays within, and the GPU memory that it needs, if that is known.
    pub fn gpu_demand(&self, settings: &Settings) -> Option<(f64, Mebibytes)> {
        *self.gpu_demand.get_or_init(|| {
            let holders = self.holders();
            Some((high_load(&holders, &settings.fit), needed_memory(&holders, settings)?))
        })
    }

    /// Its model server, if that claims a fraction of its GPU by a flag.
    pub fn reserving_server(&self) -> Option<Server> {
        server_of(&self.holders()).filter(|server| server.reserves_memory())
    }

    /// The share of `memory` that it needs, with headroom. A flag has two decimals.
    pub fn share_of(&self, memory: Mebibytes, settings: &Settings) -> Option<f64> {
        let (_, need) = self.gpu_demand(settings).filter(|_| memory > Mebibytes(0))?;
        let share = need.gib() * (1.0 + settings.fit.memory_headroom.0) / memory.gib();
        Some(if self.reserving_server().is_some() { (share * 100.0).ceil() / 100.0 } else { share })
    }
}

impl Run<'_> {
    /// For each of its steps, counted from `first`: the load of its busiest GPU, where that was measured.
    pub fn loads(&self, first: Step, load: impl Fn(Reading) -> f64) -> impl Iterator<Item = (usize, Option<f64>)> {
        ((self.span.start.step().0 - first.0) as usize..).zip(step_loads(&self.holder, load))
    }
}

/// Asks `platform` about the workload of `holders`, if there are any.
fn observe<'a, T>(holders: impl Iterator<Item = Holder<'a>>, ask: impl FnOnce(Observed) -> T) -> Option<T> {
    let mut holders = holders.peekable();
    let first = *holders.peek()?;
    let pods: Vec<_> = holders.map(|holder| holder.pod).collect();
    Some(ask(Observed::running(&first.node_ledger.node.cluster, &first.pod.workload, &pods)))
}

fn verdict(hazard: Option<&Hazard>) -> Result<(), String> {
    hazard.map_or(Ok(()), |hazard| Err(hazard.reason.to_owned()))
}

/// The most of `spans` that overlap at any moment.
pub(crate) fn most_at_once(spans: impl IntoIterator<Item = Span>) -> u32 {
    let mut edges: Vec<_> = spans.into_iter().flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
    edges.sort_unstable();
    edges.into_iter().fold((0, 0), |(now, most), (_, change)| (now + change, most.max(now + change))).1 as u32
}

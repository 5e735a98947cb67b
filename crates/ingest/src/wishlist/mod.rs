//! Which series to ask a store for.
//!
//! Most pods never touch a GPU node, so state is asked for in rounds, each narrowed by the answers so far: the nodes,
//! then the pods on those with GPUs, then these pods' phases, labels and owners, then the owners' own.

mod busy;
mod vitals;

use std::collections::{BTreeMap, BTreeSet};

use model::{Gpu, Millis, Name, Span};
use objects::Snapshot;
use series::Selector;

use self::busy::Need;
use crate::assemble::{LONG_WAIT, NodeNames, Sight, asks_fraction, has_gpus, is_reservation};
use crate::collector::{ClusterRecords, Collector};
use crate::live;
use crate::state::{Fact, Kind, METRICS, Object, Owner, Path, Resource, Topic};
use crate::telemetry::{self, FIELDS, Field, Signal};
use crate::vitals::Vocabulary;

const INTENDED: &str = "annotation_gpuspend_io_intended";
const CHECKPOINTS: &str = "annotation_gpuspend_io_checkpoint_minutes";
const DO_NOT_DISRUPT: &str = "annotation_karpenter_sh_do_not_disrupt";
const LONGEST_HOLE_AT_EDGE: Millis = Millis(2 * Millis::DAY.0);

/// Remembers what was asked, so that each round asks only for what is new.
#[derive(Debug)]
pub struct Wishlist {
    window: Span,
    vocabulary: Vocabulary,
    /// A node whose cards only DRA offers shows them in no metric of state.
    live_nodes: Vec<Name>,
    /// The claims that the API's pods mount.
    live_volumes: Vec<Name>,
    /// Whether the window is part of a longer one, whose holes it may not show.
    is_piece: bool,
    rounds: usize,
    tenants: BTreeSet<Name>,
    /// By metric, the label that narrows it, for whom, and the name.
    asked: BTreeSet<(Name, &'static str, Whom, Option<Name>)>,
}

/// The objects that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Whom {
    Everyone,
    /// Everyone, but only if the store has no requests.
    EveryoneForWantOfRequests,
    GpuNodes,
    /// Pods on GPU nodes, less the node agents that hold no GPU.
    Tenants,
    /// Pods that asked for GPUs for long with no node.
    Waiters,
    TenantsWithoutCreator,
    FailedTenants,
    /// Tenants that may have started or ended unseen: in a hole in the state, or for want of phases.
    TenantsOutOfSight,
    TenantNamespaces,
    Owners(&'static str),
    /// Pods with GPUs that may be training.
    Trainers,
    /// The claims that tenants mount.
    Volumes,
    /// Cards whose memory size matters and is not implied by their model.
    UnsizedCards,
}

type Condition = Option<(&'static str, &'static str)>;

/// For whom a metric is asked, and under which further condition.
fn questions(kind: Kind, topic: Topic) -> Vec<(Whom, Condition)> {
    let (gpu, host) = (Some(("resource", Resource::GPU_PATTERN)), Some(("resource", Resource::HOST_PATTERN)));
    let whom = match kind {
        Kind::Node => Whom::GpuNodes,
        Kind::Pod => Whom::Tenants,
        Kind::Namespace => Whom::TenantNamespaces,
        Kind::Owner(kind) => Whom::Owners(kind),
    };
    match topic {
        Topic::Identity => vec![(Whom::Everyone, None)],
        Topic::Labels if kind == Kind::Node => vec![(Whom::Everyone, None)],
        Topic::Capacity(Some("nvidia_com_gpu")) | Topic::Request(Some("nvidia_com_gpu")) => {
            vec![(Whom::Everyone, None)]
        }
        Topic::Request(None) => vec![(Whom::Everyone, gpu), (Whom::GpuNodes, host), (Whom::Waiters, host)],
        Topic::Capacity(None) | Topic::InitRequest => {
            vec![(Whom::Everyone, gpu), (Whom::GpuNodes, host)]
        }
        Topic::Limit => vec![(Whom::EveryoneForWantOfRequests, gpu)],
        Topic::Allocatable(None) => vec![(Whom::Everyone, gpu), (Whom::GpuNodes, host)],
        Topic::Placement | Topic::Request(Some(_)) => vec![(Whom::GpuNodes, None)],
        Topic::Annotations => {
            let own: &[&str] = match kind {
                Kind::Node => {
                    &[INTENDED, DO_NOT_DISRUPT, "annotation_cluster_autoscaler_kubernetes_io_scale_down_disabled"]
                }
                Kind::Namespace | Kind::Owner(_) => &[INTENDED, CHECKPOINTS],
                Kind::Pod => &[
                    INTENDED,
                    CHECKPOINTS,
                    DO_NOT_DISRUPT,
                    "annotation_cluster_autoscaler_kubernetes_io_safe_to_evict",
                    "annotation_gpu_fraction",
                    "annotation_gpu_memory",
                ],
            };
            let others = (kind != Kind::Node).then_some((whom, None));
            own.iter().map(|key| (Whom::Everyone, Some((*key, ".+")))).chain(others).collect()
        }
        Topic::Owner if kind == Kind::Pod => vec![(Whom::TenantsWithoutCreator, None)],
        Topic::InitContainer => vec![(whom, Some(("restart_policy", "Always")))],
        Topic::Phase => vec![(whom, Some(("phase", "Succeeded|Failed")))],
        Topic::Ready if kind == Kind::Node => vec![(whom, Some(("condition", "Ready")))],
        Topic::Ready => vec![(whom, Some(("condition", "true")))],
        Topic::Reason | Topic::Deleted => vec![(Whom::FailedTenants, None)],
        Topic::Started | Topic::Completed => vec![(Whom::TenantsOutOfSight, None)],
        Topic::Capacity(Some(_))
        | Topic::Allocatable(Some(_))
        | Topic::Taint
        | Topic::Claim
        | Topic::Cordoned
        | Topic::Waiting
        | Topic::Crashed
        | Topic::Restarts
        | Topic::Volume
        | Topic::Created
        | Topic::Labels
        | Topic::Owner => {
            vec![(whom, None)]
        }
    }
}

impl Wishlist {
    /// A list for `window` on which nothing was asked yet, for the clusters of `snapshots` and any others.
    pub fn new(window: Span, snapshots: &[&Snapshot], vocabulary: &Vocabulary) -> Self {
        let live_nodes = snapshots.iter().flat_map(|snapshot| live::gpu_nodes(snapshot)).cloned().collect();
        let volumes = snapshots.iter().flat_map(|snapshot| &snapshot.pods).flat_map(|pod| &pod.spec.volumes);
        let live_volumes =
            volumes.filter_map(|own| Some(own.persistent_volume_claim.as_ref()?.claim_name.clone())).collect();
        Self {
            window,
            vocabulary: vocabulary.clone(),
            live_nodes,
            live_volumes,
            is_piece: false,
            rounds: 0,
            tenants: BTreeSet::new(),
            asked: BTreeSet::new(),
        }
    }

    /// The same, for a window that will be joined to others if `is_piece`.
    pub fn for_piece(self, is_piece: bool) -> Self {
        Self { is_piece, ..self }
    }

    /// Whether a store that has `metric` knows how busy GPUs were.
    pub fn is_utilization(metric: &str) -> bool {
        Field::named(metric).is_some_and(|field| field.signal <= Signal::Engine)
    }

    /// Whether a store that has `metric` knows nodes or where pods ran.
    pub fn is_state(metric: &str) -> bool {
        matches!(metric, "kube_node_info" | "kube_node_status_capacity" | "kube_pod_info")
    }

    /// Utilization. It depends on no other answer, so it can be read beside the rounds of state.
    pub fn utilization() -> Vec<Selector> {
        FIELDS.iter().filter(|field| field.signal == Signal::Utilization).map(telemetry).collect()
    }

    /// The other signals, once utilization and state are in `collector`. They leave out the pods that were never
    /// idle, except that a workload utilized under `light_below` keeps what shows whether it fits another card.
    ///
    /// Each selector has at most `most_bytes` of names.
    pub fn other_signals(&self, collector: &Collector, light_below: f64, most_bytes: usize) -> Vec<Selector> {
        let mut needs = busy::Needs::new();
        collector.clusters.values().for_each(|cluster| busy::gather(cluster, self.window, light_below, &mut needs));
        // A server is sized by its memory, however busy it is.
        for pod in collector.vitals.iter().filter_map(|(_, vital)| vital.server.and(vital.owner.as_ref())) {
            needs.entry(pod.name.clone()).and_modify(|(need, _)| *need = Need::Profile.max(*need));
        }
        let mut longest_first: Vec<_> = needs.into_iter().collect();
        longest_first.sort_by_key(|(_, (_, length))| std::cmp::Reverse(*length));

        let all = collector.clusters.values().flat_map(|cluster| &cluster.telemetry);
        let has_amd = all.clone().any(|series| series.field.is_amd());
        let holder_label = telemetry::surest_holder_label(all);
        let selector = |field: &Field| {
            let spared = if field.signal.is_profile() { Need::Nothing } else { Need::Profile };
            let names = longest_first.iter().filter(|(_, (need, _))| *need <= spared).map(|(name, _)| name);
            match holder_label.filter(|_| !field.signal.is_health()) {
                Some(label) => telemetry(field).except(label, names, most_bytes),
                None => telemetry(field),
            }
        };
        FIELDS
            .iter()
            .filter(|field| field.signal != Signal::Utilization)
            .filter(|field| if field.is_amd() { has_amd } else { !field.signal.is_card_size() })
            .map(selector)
            .collect()
    }

    /// The times beside the window whose state is needed too, because a hole reaches across that edge. What was seen
    /// on both sides of it lived through it.
    pub fn beyond_holes(window: Span, collector: &Collector) -> Vec<Span> {
        let mut seen: Vec<Span> = Vec::new();
        for cluster in collector.clusters.values() {
            seen.extend([Kind::Node, Kind::Pod].map(|kind| cluster.state.listed(kind).hull().unwrap_or_default()));
        }
        let around = window.widened(LONGEST_HOLE_AT_EDGE);
        let lacks = |time| seen.is_empty() || !seen.iter().all(|seen| seen.contains(time));
        let before = lacks(window.start).then(|| Span::new(around.start, window.start));
        let after = lacks(window.end - Millis(1)).then(|| Span::new(window.end, around.end));
        before.into_iter().chain(after).collect()
    }

    /// What to ask next, given the answers in `collector`. Empty when there is nothing more to learn.
    pub fn next_round(&mut self, collector: &Collector) -> Vec<Selector> {
        self.rounds += 1;
        // The first round finds the GPU nodes, and the second the pods on them.
        let mut names = Names {
            knows_placements: self.rounds > 2,
            is_piece: self.is_piece,
            earlier_tenants: std::mem::take(&mut self.tenants),
            ..Names::default()
        };
        collector.clusters.values().for_each(|cluster| names.gather(cluster, self.window));
        self.live_nodes.iter().filter(|_| self.rounds > 1).for_each(|node| names.add(Whom::GpuNodes, node));
        let lacks_requests = self.rounds > 1 && names.lacks_requests;

        let mut round = Vec::new();
        for metric in METRICS {
            for (whom, condition) in questions(metric.kind, metric.topic) {
                let all = Selector::all(metric.name);
                let selector = condition.map_or(all.clone(), |(label, pattern)| all.matching(label, pattern));
                let kind = if whom == Whom::GpuNodes { Kind::Node } else { metric.kind };
                match whom {
                    Whom::EveryoneForWantOfRequests if !lacks_requests => {}
                    Whom::Everyone | Whom::EveryoneForWantOfRequests => {
                        let label = condition.map_or("", |(label, _)| label);
                        round.extend(self.asked.insert((metric.name.into(), label, whom, None)).then_some(selector));
                    }
                    _ => {
                        for label in labels_in_use(collector, kind) {
                            round.extend(self.narrowed(selector.clone(), label, whom, &names));
                        }
                    }
                }
            }
        }
        let sizes = FIELDS.iter().filter(|field| field.signal.is_card_size() || field.signal == Signal::MemoryUsed);
        for field in sizes.filter(|field| !field.is_amd()) {
            round.extend(self.narrowed(Selector::all(field.name), "UUID", Whom::UnsizedCards, &names));
        }
        self.tenants = names.of.remove(&Whom::Tenants).unwrap_or_default();
        round
    }

    /// `selector` for those of `whom` that it was not asked for before.
    fn narrowed(&mut self, selector: Selector, label: &'static str, whom: Whom, names: &Names) -> Option<Selector> {
        let is_new = |name: &&Name| self.asked.insert((selector.metric.clone(), label, whom, Some(Name::clone(name))));
        let new: Vec<Name> = names.of.get(&whom)?.iter().filter(is_new).cloned().collect();
        (!new.is_empty()).then(|| selector.among(label, new))
    }
}

fn telemetry(field: &Field) -> Selector {
    Selector::all(field.name).divisible_by(if field.is_amd() { "gpu_id" } else { "UUID" })
}

fn labels_in_use(collector: &Collector, kind: Kind) -> Vec<&'static str> {
    // Namespaces are first asked for by name, so there is no answer to learn their spelling from.
    let is_used = |label: &&'static str| {
        matches!(kind, Kind::Namespace | Kind::Owner(_)) || collector.spellings.contains(&(kind, *label))
    };
    let used: Vec<_> = kind.name_labels().iter().copied().filter(is_used).collect();
    if used.is_empty() { kind.name_labels().to_vec() } else { used }
}

/// The names known so far, over all clusters. Asking for a name in a cluster that it does not matter in does no harm.
#[derive(Default)]
struct Names {
    of: BTreeMap<Whom, BTreeSet<Name>>,
    /// Whether some cluster has GPU nodes and no request for a GPU.
    lacks_requests: bool,
    /// The tenants of earlier rounds, whose phases were asked for.
    earlier_tenants: BTreeSet<Name>,
    knows_placements: bool,
    is_piece: bool,
}

impl Names {
    fn add(&mut self, whom: Whom, name: &Name) {
        self.of.entry(whom).or_default().insert(name.clone());
    }

    fn gather(&mut self, cluster: &ClusterRecords, window: Span) {
        let state = &cluster.state;
        let node_names = NodeNames::of(state);
        let (mut has_fractions, mut has_requests, mut has_nodes) = (false, false, false);
        for (path, _) in state.of_kind(Kind::Node).filter(|(_, node)| has_gpus(node)) {
            self.add(Whom::GpuNodes, &path.name);
            has_nodes = true;
        }
        let has_holes = self.is_piece || Sight::of(state, &cluster.telemetry, window).pod_holes().overlaps(window);
        let named: BTreeSet<&Path> = cluster.telemetry.iter().filter_map(|series| series.pods.first()).collect();
        for (path, pod) in state.of_kind(Kind::Pod) {
            for (fact, values) in pod.facts() {
                if let Fact::Request(request) = fact {
                    if request.node.is_none() && fact.is_gpu_request() && values.seen().length() >= LONG_WAIT {
                        self.add(Whom::Waiters, &path.name);
                    }
                    has_fractions |= Resource::named(&request.resource).is_some_and(Resource::is_hami);
                }
                has_fractions |= asks_fraction(fact) || is_reservation(path);
                if let Some(node) = fact.node().filter(|_| fact.is_gpu_request()) {
                    self.add(Whom::GpuNodes, node);
                    has_requests = true;
                }
            }
            if is_tenant(pod) {
                self.add_tenant(cluster, path, pod, has_holes);
            }
        }
        self.lacks_requests |= has_nodes && !has_requests;
        named.iter().for_each(|pod| self.add(Whom::TenantNamespaces, &pod.namespace));
        let mut by_model: BTreeMap<&Option<Name>, BTreeSet<&Name>> = BTreeMap::new();
        for series in &cluster.telemetry {
            by_model.entry(&series.model).or_default().insert(&series.card);
        }
        for (model, cards) in by_model {
            if has_fractions || model.as_ref().is_none_or(|model| Gpu::identify(model, None).spec.is_none()) {
                cards.into_iter().for_each(|card| self.add(Whom::UnsizedCards, card));
            }
        }
        let hosts: BTreeSet<&Name> = cluster.telemetry.iter().flat_map(|series| &series.target.hosts).collect();
        for host in hosts.into_iter().filter(|_| !state.is_empty()) {
            self.add(Whom::GpuNodes, node_names.find(host).unwrap_or(host));
        }
    }

    fn add_tenant(&mut self, cluster: &ClusterRecords, path: &Path, pod: &Object, has_holes: bool) {
        self.add(Whom::Tenants, &path.name);
        self.add(Whom::TenantNamespaces, &path.namespace);
        let has_phases = pod.facts().any(|(fact, _)| fact.is_phase());
        if has_holes || (!has_phases && self.earlier_tenants.contains(&path.name)) {
            self.add(Whom::TenantsOutOfSight, &path.name);
        }
        if pod.facts().any(|(fact, values)| *fact == Fact::Failed && values.set().next().is_some()) {
            self.add(Whom::FailedTenants, &path.name);
        }
        if self.knows_placements && lacks_creator(pod) {
            self.add(Whom::TenantsWithoutCreator, &path.name);
        }
        for owner in owners(pod) {
            let path = Path { namespace: path.namespace.clone(), name: owner.name.clone() };
            let above = cluster.state.owner(&owner.kind, &path).into_iter().flat_map(owners).cloned();
            [owner.clone()]
                .into_iter()
                .chain(above)
                .chain(owner.implied_owner())
                .for_each(|owner| self.add_owner(&owner));
        }
    }

    fn add_owner(&mut self, owner: &Owner) {
        for metric in METRICS {
            match metric.kind {
                Kind::Owner(kind) if kind == &*owner.kind => return self.add(Whom::Owners(kind), &owner.name),
                _ => {}
            }
        }
    }
}

fn lacks_creator(pod: &Object) -> bool {
    let mut placements = pod.facts().filter(|(fact, _)| matches!(fact, Fact::Placement { .. })).peekable();
    placements.peek().is_none() || placements.any(|(fact, _)| fact.owner().is_none())
}

fn is_tenant(pod: &Object) -> bool {
    let is_agent = owners(pod).any(Owner::is_node_agent);
    pod.facts().any(|(fact, _)| fact.node().is_some() && (!is_agent || fact.is_gpu_request()))
}

fn owners(object: &Object) -> impl Iterator<Item = &Owner> {
    object.facts().filter_map(|(fact, _)| fact.owner())
}

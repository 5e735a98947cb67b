//! A recorded node, and when it would have been paid for with other pods on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::NodeLedger;
use model::{GpuTime, Labels, Millis, Name, Node, Pod, Resources, Span, Spans, Time};
use platform::node_labels::ZONE;
use rules::Holder;

use crate::bounds::Bounds;
use crate::kind::{NodeKind, less};

/// A node is paid for this long before it is useful, and this long after it empties.
pub(crate) const MARGIN: Millis = Millis(10 * Millis::MINUTE.0);

pub(crate) struct CandidateNode<'a> {
    pub node_ledger: &'a NodeLedger<'a>,
    pub pool: usize,
    /// The numbers of its zone, and of the nodes there with its pool, model, capacity type and taints.
    zone: usize,
    group: usize,
    pub kind: Arc<NodeKind>,
    /// What its DaemonSets request.
    pub agents: Resources,
    /// When something that the replay does not see may have needed it.
    pub reserved: Spans,
    /// How much of its GPUs was held.
    pub held: GpuTime,
    /// When it was needed.
    pub busy: Spans,
    /// When it takes other pods; empty if it never does.
    pub open: Span,
    /// Whether its GPUs are shared or partitioned.
    pub is_divided: bool,
    /// Whether it must stay, with all its pods.
    pub is_kept: bool,
    /// Whether a volume or a `hostPath` keeps data on it. It must stay, and other pods may come and go.
    pub holds_data: bool,
    /// Whether the filter has it as a whole.
    pub is_chosen: bool,
    /// Whether it goes when it is empty.
    pub follows: bool,
}

/// The nodes between which a pod may move: a new pool and a zone, or else a group of like nodes.
pub(crate) type NodeGroup = (Option<Name>, usize);

impl<'a> CandidateNode<'a> {
    pub fn of(
        node_ledger: &'a NodeLedger<'a>,
        (pool, pool_name): (usize, &Name),
        pool_follows: bool,
        window: Span,
        bounds: &Bounds<'a>,
        kind_of: &mut dyn FnMut(NodeKind) -> Arc<NodeKind>,
    ) -> Self {
        let (node, life, held) = (node_ledger.node, Spans::from(node_ledger.node.life), node_ledger.node.held());
        let agents = agents(node);
        // Telemetry and requests are scraped at different moments, so they disagree at the edges of every pod.
        let edges = node.pods.iter().flat_map(|pod| &pod.holdings).flat_map(|holding| holding.span.edges());
        let near_edges = || edges.map(|edge| Span::new(edge, edge).widened(Millis::STEP)).collect();
        let unheld = if node_ledger.busy_unheld.is_empty() {
            Spans::default()
        } else {
            node_ledger.busy_unheld.minus(&near_edges())
        };
        // What is seen on both sides of a hole lived through it, so only a node that is much in the dark is in doubt.
        let dark = life.minus(&node.holders_known()).minus(&held);
        let reserved = if dark.length() * 4 > life.length() { dark.union(&unheld) } else { unheld };
        let busy = node.pods.iter().filter(|pod| !is_agent(pod)).map(|pod| pod.bound).chain(reserved.iter()).collect();
        // The rest of its host would stay.
        let is_part_of_host = node.machine.other_gpu_count > 0 || !node.held_beside.is_empty();
        let runs_slurm = node.pods.iter().any(|pod| pod.is_of_slurm);
        let is_kept =
            is_part_of_host || runs_slurm || bounds.keeps_node(node_ledger) || forbids_eviction(&node.annotations);
        let is_divided = is_divided(node_ledger);
        let definition = |pod: &Pod| node.cluster.controls.as_ref()?.definitions.get(&pod.workload);
        let shuns_others = node.pods.iter().filter_map(definition).any(|definition| definition.shuns_others);
        // A node that never had a GPU pod may be unable to take one. If it is paid for anyway, telemetry is proof enough.
        let is_prepaid = node_ledger.price.as_ref().is_some_and(|price| price.committed);
        let is_proven =
            (!held.is_empty() || (is_prepaid && !node.devices.is_empty())) && !bounds.is_broken(node_ledger);
        let takes_pods =
            !(is_divided || is_kept || shuns_others) && is_proven && reserved.is_empty() && bounds.touches(node_ledger);
        let ready = if node.life.start > window.start { node.life.start + MARGIN } else { window.start };
        let follows = pool_follows && life.minus(&busy).lasting(Millis::HOUR).is_empty();
        let is_rented = node_ledger.price.as_ref().is_some_and(|price| !price.committed);
        // An autoscaler keeps a node for as long as it has pods.
        let end = if follows && is_rented { window.end } else { node.life.end };
        let open = Span::new(held.hull().map_or(ready, |held| held.start.min(ready)), end);
        Self {
            node_ledger,
            pool,
            zone: 0,
            group: 0,
            kind: kind_of(NodeKind::of(
                pool_name,
                &node.machine,
                node_ledger.price.as_ref(),
                less(node.allocatable, agents),
            )),
            agents,
            follows,
            held: node
                .pods
                .iter()
                .flat_map(|pod| &pod.holdings)
                .map(|holding| GpuTime::of(holding.share, holding.span.length()))
                .sum(),
            reserved,
            busy,
            open: if takes_pods { open } else { Span::default() },
            is_divided,
            is_kept,
            holds_data: holds_data(node),
            is_chosen: bounds.has_node(node_ledger),
        }
    }

    pub fn node(&self) -> &'a Node {
        self.node_ledger.node
    }

    pub fn must_stay(&self) -> bool {
        self.is_kept || self.holds_data
    }

    /// How much of its GPUs was held during `spans`.
    pub fn held_during(&self, spans: &Spans) -> GpuTime {
        let (life, holdings) = (self.node().life, self.node().pods.iter().flat_map(|pod| &pod.holdings));
        match spans.length_within(life) {
            Millis::ZERO => GpuTime::ZERO,
            length if length == life.length() => self.held,
            _ => holdings.map(|holding| GpuTime::of(holding.share, spans.length_within(holding.span))).sum(),
        }
    }

    /// Its pods, but for those that come and go with it.
    pub fn holders(&self) -> impl Iterator<Item = Holder<'a>> + use<'a> {
        Holder::all_on(self.node_ledger).filter(|holder| !is_agent(holder.pod))
    }

    /// Where a pod from here may go, if it needs a node of `kind`. It stays in its zone, where its volumes are.
    pub fn neighbourhood(&self, kind: &NodeKind) -> NodeGroup {
        (kind.new_pool.clone(), if kind.new_pool.is_some() { self.zone } else { self.group })
    }

    /// When it is paid for, if it is needed only during `busy`.
    pub fn paid(&self, busy: &Spans, is_autoscaled: bool, goes_to_zero: bool, window: Span) -> Spans {
        let (life, needed) = (Spans::from(self.node().life), || with_margins(busy, window));
        if self.is_kept {
            life
        } else if self.holds_data {
            life.union(&with_margins(&busy.minus(&life), window))
        } else if busy.is_empty() && !self.busy.is_empty() {
            Spans::default()
        } else if goes_to_zero && self.is_chosen && !self.follows {
            life.intersect(&needed())
        } else if (self.follows || is_autoscaled) && *busy != self.busy {
            // The real autoscaler's delays stay as they were, and only the difference is replayed.
            let was_needed = with_margins(&self.busy, window);
            let longer = with_margins(&busy.minus(&life), window);
            life.minus(&was_needed.minus(&needed())).union(&longer)
        } else {
            life
        }
    }
}

/// Numbers the zones and groups of a pool group's candidate nodes.
pub(crate) fn number_neighbourhoods(candidates: &mut [CandidateNode]) {
    let (mut zones, mut groups) = (BTreeMap::new(), BTreeMap::new());
    for candidate in candidates {
        let (machine, next) = (&candidate.node().machine, groups.len());
        candidate.zone = *zones.entry(machine.labels.first_of(&ZONE)).or_insert(next);
        let taints = candidate.node().taints.as_deref().unwrap_or_default();
        candidate.group = *groups
            .entry((candidate.pool, candidate.zone, &machine.gpu.name, machine.capacity_type(), taints))
            .or_insert(next);
    }
}

pub(crate) fn with_margins(busy: &Spans, window: Span) -> Spans {
    busy.iter().map(|span| span.widened(MARGIN).intersect(window)).collect()
}

pub(crate) fn forbids_eviction(annotations: &Labels) -> bool {
    let is = |key, value: &str| annotations.get(key).is_some_and(|annotation| &**annotation == value);
    is("karpenter_sh_do_not_disrupt", "true")
        || is("cluster_autoscaler_kubernetes_io_safe_to_evict", "false")
        || is("cluster_autoscaler_kubernetes_io_scale_down_disabled", "true")
}

fn holds_data(node: &Node) -> bool {
    let mut names = [&node.name].into_iter().chain(node.machine.labels.get("kubernetes_io_hostname"));
    names.any(|name| node.cluster.constraints.nodes_with_volumes.contains(name))
        || node.pods.iter().any(|pod| !pod.workload.is_node_agent() && node.cluster.has_local_data(pod))
}

pub(crate) fn is_agent(pod: &Pod) -> bool {
    pod.workload.is_node_agent() && pod.holdings.is_empty()
}

fn agents(node: &Node) -> Resources {
    let mut most: BTreeMap<_, Resources> = BTreeMap::new();
    for pod in node.pods.iter().filter(|pod| is_agent(pod)) {
        // The node owns all its static pods, so those are told apart by name.
        let resources = most.entry((&pod.workload, (&*pod.workload.kind == "Node").then_some(&pod.name))).or_default();
        *resources = resources.max(pod.requests);
    }
    most.into_values().fold(Resources::default(), |sum, resources| sum + resources)
}

fn is_divided(node_ledger: &NodeLedger) -> bool {
    let replicas = node_ledger.node.machine.labels.get("nvidia_com_gpu_replicas");
    replicas.is_some_and(|replicas| &**replicas != "1")
        || node_ledger.node.has_mig()
        || Holder::all_on(node_ledger)
            .any(|holder| holder.whole_gpus().is_none() || holder.pod.unknown.sharers || holder.pod.uses_other_plugin)
}

/// Whether a pool both gained nodes and shrank. The replacement of a node does not make it smaller.
pub(crate) fn follows_load(node_ledgers: &[&NodeLedger], window: Span) -> bool {
    let lives = || node_ledgers.iter().map(|node_ledger| node_ledger.node.life);
    let [starts, ends] = [0, 1].map(|edge| {
        let mut times: Vec<Time> = lives().map(|life| life.edges()[edge]).collect();
        times.sort_unstable();
        times
    });
    let size = |time: Time| starts.partition_point(|start| *start <= time) - ends.partition_point(|end| *end <= time);
    let shrank = |life: Span| {
        let later = life.end + MARGIN * 3;
        later < window.end && size(later) < size(life.start + Millis(life.length().0 / 2))
    };
    lives().any(|life| life.start > window.start + MARGIN) && lives().any(shrank)
}

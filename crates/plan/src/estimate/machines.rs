//! The nodes of one cluster, and the machine that is added when a declared pod finds no room on them.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Drawn, Offering, Pricer};
use model::{CapacityType, Cluster, Machine, Name, Node, Rate, Resources, Time};
use platform::Needs;
use platform::node_labels::is_of_hardware;

use super::change::Running;
use super::suiting::{Holds, NodeLabels, holds};
use crate::candidate::CandidateNode;
use crate::kind::NodeKind;
use crate::pool_group::{Pool, PoolGroup};

pub(super) struct Fleet<'g, 'a> {
    pub cluster: &'a Cluster,
    pub nodes: Vec<(&'g CandidateNode<'a>, &'g Pool)>,
    pub labels: NodeLabels<'a>,
    pub pricer: Pricer<'a>,
    /// What a GPU of each node is charged.
    pub gpu_rates: Vec<Option<Rate>>,
    /// Whether a pod with no CPUs or memory in the record really asked for none.
    pub knows_host_requests: bool,
}

/// Where the pods of one template can run.
#[derive(Default)]
pub(super) struct Places {
    /// By the node's number. A pod that runs there may stay, whatever its taints.
    holds: BTreeMap<usize, Holds>,
    /// The nodes that a new pod may take.
    open: Vec<usize>,
    /// None if no known machine takes it.
    pub addition: Option<Addition>,
}

/// A machine that could be added.
#[derive(Clone)]
pub(super) struct Addition {
    /// The node that it is modelled on.
    pub like: usize,
    pub kind: NodeKind,
    pub node_hour: Option<Rate>,
    pub holds: Holds,
}

impl Places {
    pub fn holds_on(&self, node: usize) -> Option<Holds> {
        self.holds.get(&node).copied()
    }

    pub fn recorded(&self) -> impl Iterator<Item = usize> {
        self.open.iter().copied()
    }
}

impl<'g, 'a> Fleet<'g, 'a> {
    /// `pool_groups` are all of one cluster's, and there is at least one.
    pub fn of(pool_groups: &'g [PoolGroup<'a>], drawn: &Drawn) -> Self {
        let with_pools = |group: &'g PoolGroup<'a>| {
            group.candidates.iter().map(|candidate| (candidate, &group.pools[candidate.pool]))
        };
        let nodes: Vec<_> = pool_groups.iter().flat_map(with_pools).collect();
        let gpu_rate = |(candidate, _): &(&CandidateNode, _)| {
            let price = candidate.node_ledger.price.as_ref()?;
            Some(price.gpu_hour.scaled(if price.committed { 1.0 } else { drawn.paid_share(candidate.node()) }))
        };
        Self {
            cluster: pool_groups[0].cluster(),
            labels: NodeLabels::of(nodes.iter().map(|(candidate, _)| candidate.node())),
            pricer: pool_groups[0].pricer,
            knows_host_requests: nodes
                .iter()
                .flat_map(|(candidate, _)| &candidate.node().pods)
                .any(|pod| pod.requests != Resources::default() || !pod.unknown.labels),
            gpu_rates: nodes.iter().map(gpu_rate).collect(),
            nodes,
        }
    }

    pub fn node(&self, number: usize) -> &'a Node {
        self.nodes[number].0.node()
    }

    pub fn takes_pods(&self, number: usize, time: Time) -> bool {
        let Node { life, health, .. } = self.node(number);
        life.contains(time)
            && health.not_ready.around(time).or(health.cordoned.around(time)).is_none()
            && !health.withheld.iter().any(|(span, _)| span.contains(time))
    }

    /// A workload with a `record` stays in its pools if it can. A new one takes whole GPUs before shared ones.
    pub fn places(&self, needs: &Needs, record: &[Running]) -> Places {
        let on = |number: usize| {
            let node = self.node(number);
            holds(needs, &node.machine, Some(node))
                .filter(|_| self.labels.allow(needs, &node.machine))
                .map(|holds| (number, holds))
        };
        let holds: BTreeMap<usize, Holds> = (0..self.nodes.len()).filter_map(on).collect();
        let pool = |number: &usize| &self.nodes[*number].1.subject.name;
        let homes: BTreeSet<&Name> = record.iter().map(|(node, _)| pool(node)).collect();
        let is_open = |number: &usize| {
            let is_tolerated = self.node(*number).taints.iter().flatten().all(|taint| needs.tolerates(taint));
            (is_tolerated || homes.contains(pool(number))) && self.nodes[*number].0.kind.has_room_for(needs.requests)
        };
        let mut open: Vec<usize> = holds.keys().copied().filter(is_open).collect();
        let is_whole = |number: &usize| holds[number].gpus >= needs.devices();
        let is_on_demand = |number: &usize| self.node(*number).machine.capacity_type() != CapacityType::Spot;
        for is_preferred in
            [&(|number: &usize| homes.contains(pool(number))) as &dyn Fn(&usize) -> bool, &is_whole, &is_on_demand]
        {
            if open.iter().any(is_preferred) {
                open.retain(is_preferred);
            }
        }
        let cheapest =
            open.iter().copied().min_by_key(|number| (self.gpu_rates[*number].is_none(), self.gpu_rates[*number]));
        let another = |like: usize| {
            let candidate = self.nodes[like].0;
            let node_hour = candidate.node_ledger.price.as_ref().map(|price| price.node_hour);
            Addition { like, kind: NodeKind::clone(&candidate.kind), node_hour, holds: holds[&like] }
        };
        let addition = cheapest.map(another).or_else(|| self.offered(needs));
        Places { holds, open, addition }
    }

    /// The cheapest machine on offer that takes the pod, of a GPU model that the cluster has if there is one.
    fn offered(&self, needs: &Needs) -> Option<Addition> {
        let one_a_pool: BTreeMap<&Name, usize> =
            (0..).zip(&self.nodes).map(|(number, (_, pool))| (&pool.subject.name, number)).collect();
        let addition = |like: usize, offering: Offering| {
            let (candidate, model) = (self.nodes[like].0, &self.node(like).machine);
            let mut kind = candidate.kind.replaced_by(&offering, candidate.agents);
            let is_kept = |key: &str| !is_of_hardware(key) && !key.starts_with("nvidia_com_");
            let labels = model.labels.iter().filter(|(key, _)| is_kept(key)).cloned().collect();
            kind.machine = Machine { labels, pool: model.pool.clone(), ..kind.machine };
            let takes_it = self.labels.allow(needs, &kind.machine) && kind.has_room_for(needs.requests);
            let holds = holds(needs, &kind.machine, None).filter(|_| takes_it)?;
            Some(Addition { like, kind, node_hour: Some(offering.node_hour), holds })
        };
        let additions = one_a_pool.into_values().flat_map(|like| {
            let offerings = self.pricer.offerings(&self.cluster.name, &self.node(like).machine);
            offerings.into_iter().filter_map(move |offering| addition(like, offering))
        });
        additions.min_by_key(|Addition { like, kind, node_hour, .. }| {
            (kind.is_spot(), kind.machine.gpu.name != self.node(*like).machine.gpu.name, *node_hour)
        })
    }
}

/// How many pods of `needs` fit in what is free.
pub(super) fn fitting(needs: &Needs, holds: Holds, free_gpus: f64, free: Resources) -> u32 {
    let times = |free: f64, asked: f64| if asked > 0.0 { (free / asked + 1e-6).max(0.0) as u32 } else { u32::MAX };
    times(free_gpus, holds.gpus)
        .min(times(free.cpus, needs.requests.cpus))
        .min(times(free.memory_gib, needs.requests.memory_gib))
}

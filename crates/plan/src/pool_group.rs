//! The record, cut into pool groups: pools that share no GPU workload with any other, and so can be planned apart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ledger::{CpuRates, Ledger, NodeLedger, Pricer};
use model::{Cluster, Millis, Name, Node, Span, Spans, Time};
use rayon::prelude::*;
use rules::{Finding, Holder, Subject, pool_of};
use settings::{RuleName, Settings};

use crate::Action;
use crate::bounds::Bounds;
use crate::candidate::{CandidateNode, follows_load, number_neighbourhoods};
use crate::kind::NodeKind;
use crate::waiting::Queue;
use crate::workload::Workload;

pub(crate) struct PoolGroup<'a> {
    pub settings: &'a Settings,
    pub pricer: Pricer<'a>,
    /// The time for which its cluster has data.
    pub window: Span,
    pub pools: Vec<Pool>,
    pub candidates: Vec<CandidateNode<'a>>,
    pub workloads: Vec<Workload<'a>>,
    /// What the rules found in it, leaving out what is intended.
    pub findings: Vec<&'a Finding<'a>>,
    pub cpu_rates: Option<CpuRates>,
    /// Whether its cluster has MIG instances that are offered as `nvidia.com/gpu`.
    pub has_single_mig: bool,
}

pub(crate) struct Pool {
    pub subject: Subject,
    /// Whether its nodes already come and go with their pods.
    pub follows: bool,
    pub queue: Queue,
}

/// The pools of one pool group, with their nodes.
type Pools<'a> = BTreeMap<Subject, Vec<&'a NodeLedger<'a>>>;

impl<'a> PoolGroup<'a> {
    /// Every pool group of the clusters that were read whole.
    pub fn all(ledger: &'a Ledger<'a>, findings: &'a [Finding<'a>], bounds: &Bounds<'a>) -> Vec<Self> {
        let (linked, mut by_pool) = (linked_pools(ledger, findings), BTreeMap::new());
        for (number, pools) in linked.iter().enumerate() {
            by_pool.extend(pools.keys().map(|pool| (pool.clone(), number)));
        }
        let mut found = vec![Vec::new(); linked.len()];
        for finding in findings.iter().filter(|finding| finding.intended.is_none()) {
            let node_ledger = finding.nodes.first().copied().or(finding.pods.first().map(|holder| holder.node_ledger));
            if let Some(number) = node_ledger.and_then(|node_ledger| by_pool.get(&pool_of(node_ledger))) {
                found[*number].push(finding);
            }
        }
        linked.into_par_iter().zip(found).map(|(pools, findings)| Self::of(ledger, pools, findings, bounds)).collect()
    }

    fn of(ledger: &'a Ledger<'a>, by_pool: Pools<'a>, findings: Vec<&'a Finding<'a>>, bounds: &Bounds<'a>) -> Self {
        let (settings, first) =
            (ledger.settings, by_pool.values().flatten().next().map(|node_ledger| node_ledger.node));
        let pricer = ledger.pricer();
        let window = first.map_or(ledger.history.window, |node| ledger.history.window_of(&node.cluster));
        let (mut pools, mut candidates, mut kinds) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (pool, (subject, node_ledgers)) in by_pool.into_iter().enumerate() {
            let follows = follows_load(&node_ledgers, window);
            for node_ledger in &node_ledgers {
                let mut kind_of = |kind: NodeKind| -> Arc<NodeKind> {
                    let machine = &kind.machine;
                    let key = (pool, kind.machine_name(), machine.gpu.name.clone(), machine.gpu_count, kind.cost);
                    let room = [kind.room.cpus, kind.room.memory_gib].map(f64::to_bits);
                    let entry = kinds.entry((key, machine.capacity_type(), room));
                    entry.or_insert_with(|| kind.with_spot(&subject.cluster, settings, pricer)).clone()
                };
                candidates.push(CandidateNode::of(
                    node_ledger,
                    (pool, &subject.name),
                    follows,
                    window,
                    bounds,
                    &mut kind_of,
                ));
            }
            pools.push(Pool { queue: Queue::at(&node_ledgers, window), subject, follows });
        }
        number_neighbourhoods(&mut candidates);
        let at_home = candidates
            .iter()
            .enumerate()
            .flat_map(|(home, candidate)| candidate.holders().map(move |holder| (home, holder)));
        let mut holders: Vec<(usize, Holder)> =
            Vec::with_capacity(candidates.iter().map(|candidate| candidate.node().pods.len()).sum());
        holders.extend(at_home);
        holders.sort_by_key(|(_, holder)| &holder.pod.workload);
        let by_workload: Vec<_> = holders.chunk_by(|a, b| a.1.pod.workload == b.1.pod.workload).collect();
        let workloads = by_workload.into_iter().map(|pods| Workload::of(pods, &candidates, window, bounds)).collect();
        let cpu_rates = first.and_then(|node| pricer.cpu_rates(&node.machine));
        let in_cluster = |node: &&Node| first.is_some_and(|first| first.cluster.name == node.cluster.name);
        let has_single_mig =
            ledger.history.nodes.iter().filter(in_cluster).any(|node| node.has_mig() && !node.has_mixed_mig());
        Self { settings, pricer, window, pools, candidates, workloads, findings, cpu_rates, has_single_mig }
    }

    /// The number of a workload.
    pub fn workload(&self, subject: &Subject) -> Option<usize> {
        self.workloads.binary_search_by(|workload| workload.subject.cmp(subject)).ok()
    }

    /// The workload or pool with this number, as `action` has it.
    pub fn subject(&self, action: Action, number: usize) -> &Subject {
        if action.is_on_pools() { &self.pools[number].subject } else { &self.workloads[number].subject }
    }

    /// The number of a pool.
    pub fn pool(&self, name: &Name) -> usize {
        self.pools.partition_point(|pool| pool.subject.name < *name)
    }

    pub fn cluster(&self) -> &'a Cluster {
        &self.candidates[0].node().cluster
    }

    /// It has one step for each action at most.
    pub fn step_id(&self, action: crate::Action) -> String {
        let first = &self.pools[0].subject;
        format!("{}:{}/{}", action.as_str(), first.cluster, first.name)
    }

    /// A moment just before the window's end, which every last scrape covers.
    pub fn now(&self) -> Time {
        self.window.end - Millis::MINUTE * 2
    }

    /// What an amount of the window is multiplied by to give that of a month.
    pub fn to_month(&self) -> f64 {
        Millis::MONTH.hours() / self.window.length().hours()
    }

    /// When a node that is needed during `busy` is paid for, if it comes and goes with its pods.
    pub fn paid_for(&self, busy: &Spans) -> Spans {
        crate::candidate::with_margins(busy, self.window)
    }
}

fn linked_pools<'a>(ledger: &'a Ledger<'a>, findings: &[Finding]) -> Vec<Pools<'a>> {
    let mut pools = Pools::new();
    for node_ledger in ledger.node_ledgers.iter().filter(|node_ledger| !node_ledger.node.cluster.is_partial) {
        pools.entry(pool_of(node_ledger)).or_default().push(node_ledger);
    }
    let of_node = |node: &'a Node| {
        node.pods.iter().filter(|pod| !pod.holdings.is_empty()).map(|pod| (&node.cluster.name, &pod.workload))
    };
    let holders: BTreeSet<_> = ledger.history.nodes.iter().flat_map(of_node).collect();
    // The copies of a model may become one workload, so the first stands for all.
    let mut copies = BTreeMap::new();
    for Finding { subject, pods, .. } in findings.iter().filter(|finding| finding.rule == RuleName::DuplicateModel) {
        copies.extend(pods.iter().map(|holder| ((&subject.cluster, &holder.pod.workload), &pods[0].pod.workload)));
    }
    let (mut group_of_pool, mut first_seen): (Vec<usize>, _) = ((0..pools.len()).collect(), BTreeMap::new());
    for (pool, (subject, node_ledgers)) in pools.iter().enumerate() {
        let pods = node_ledgers.iter().flat_map(|node_ledger| &node_ledger.node.pods);
        let workloads = pods.map(|pod| (&subject.cluster, &pod.workload)).filter(|key| holders.contains(key));
        let kin = workloads.map(|key| (key.0, *copies.get(&key).unwrap_or(&key.1)));
        let others: BTreeSet<usize> = kin.map(|key| *first_seen.entry(key).or_insert(pool)).collect();
        for other in others {
            let (from, to) = (group_of_pool[other], group_of_pool[pool]);
            group_of_pool.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
        }
    }
    let mut pool_groups: BTreeMap<usize, Pools> = BTreeMap::new();
    for (number, (subject, node_ledgers)) in group_of_pool.into_iter().zip(pools) {
        pool_groups.entry(number).or_default().insert(subject, node_ledgers);
    }
    pool_groups.into_values().collect()
}

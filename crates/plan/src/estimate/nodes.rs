//! The nodes that the moments of an estimate add and empty, and what that does to the bill.

use std::collections::BTreeMap;

use ledger::Commitments;
use model::{Machine, Millis, Money, Name, Rate, Span, Spans};

use super::machines::{Addition, Fleet};
use super::moment::Moment;
use crate::kind::{Cost, NodeKind};
use crate::waiting::Queue;

/// Some like nodes that come or go.
pub struct NodeChange {
    /// Their pool.
    pub pool: Name,
    /// Their instance type, or else their GPUs.
    pub machine: String,
    /// How many more there are, on average.
    pub nodes: f64,
    /// What that adds to a month, before commitments. None if they have no price.
    pub monthly: Option<Money>,
    /// Whether their pool is owned or prepaid.
    pub is_prepaid: bool,
    /// Whether the cluster has no such machine today.
    pub is_new_type: bool,
    /// Whether the pool's size followed its load in the window.
    pub is_autoscaled: bool,
}

/// How many nodes are needed in each stretch.
type Needed = Vec<(Span, u32)>;

pub(super) struct Tally<'s> {
    /// The time that the moments stand for.
    pub replayed: Spans,
    /// For each recorded node: when the change empties it, and whether it is ever left with a pod.
    recorded: Vec<(Spans, bool)>,
    /// By the node that they are modelled on, and their machine.
    added: BTreeMap<(usize, String), (&'s Addition, Needed)>,
}

impl<'s> Tally<'s> {
    pub fn new(fleet: &Fleet) -> Self {
        Self {
            replayed: Spans::default(),
            recorded: vec![Default::default(); fleet.nodes.len()],
            added: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, span: Span, moment: &Moment<'s>) {
        self.replayed.push(span);
        for (node, (emptied, is_needed)) in self.recorded.iter_mut().enumerate() {
            *is_needed |= moment.was_busy[node] && !moment.is_emptied(node);
            if moment.is_emptied(node) {
                emptied.push(span);
            }
        }
        for (addition, nodes) in moment.added() {
            let (_, needed) =
                self.added.entry((addition.like, addition.kind.machine_name())).or_insert((addition, Vec::new()));
            match needed.last_mut().filter(|(last, _)| *last == span) {
                Some((_, sum)) => *sum = sum.saturating_add(nodes),
                None => needed.push((span, nodes)),
            }
        }
    }

    /// The changes, and what they add to a month's bill. A pool that does not autoscale keeps its size all the time.
    pub fn priced(&self, fleet: &Fleet, commitments: &Commitments, window: Span) -> (Vec<NodeChange>, Money) {
        let (hours, mut after) = (self.replayed.length().hours(), commitments.clone());
        let mut changes: BTreeMap<(Name, String, bool), NodeChange> = BTreeMap::new();
        let mut book =
            |like: usize, kind: &NodeKind, machine: &Machine, rate: Option<Rate>, nodes: f64, spans: &Spans| {
                let (mean, is_prepaid) = (nodes * spans.length().hours() / hours, kind.cost == Cost::Committed);
                let change =
                    changes.entry((kind.pool.clone(), kind.machine_name(), nodes > 0.0)).or_insert_with(|| {
                        NodeChange {
                            pool: kind.pool.clone(),
                            machine: kind.machine_name(),
                            nodes: 0.0,
                            monthly: Some(Money::ZERO),
                            is_prepaid,
                            is_new_type: kind.new_pool.is_some(),
                            is_autoscaled: fleet.nodes[like].1.follows,
                        }
                    });
                change.nodes += mean;
                change.monthly =
                    change.monthly.zip(rate).map(|(sum, rate)| sum + rate.for_length(Millis::MONTH).scaled(mean));
                if let Some(rate) = rate.filter(|_| !is_prepaid) {
                    after.book(&fleet.cluster.name, machine, rate.scaled(nodes), spans);
                }
            };
        for ((like, _), (Addition { kind, node_hour, .. }, needed)) in &self.added {
            let most = needed.iter().map(|(_, nodes)| *nodes).max().unwrap_or(0);
            let mut book =
                |nodes: u32, spans: &Spans| book(*like, kind, &kind.machine, *node_hour, nodes.into(), spans);
            match fleet.nodes[*like].1.follows {
                true => needed.iter().for_each(|(span, nodes)| book(*nodes, &(*span).into())),
                false => book(most, &self.replayed),
            }
        }
        let largest = fleet.nodes.iter().map(|(candidate, _)| candidate.kind.machine.gpu_count).max().unwrap_or(1);
        let (mut waiting, mut of_pools) = (Queue::of(&fleet.cluster.waiting, largest, window), BTreeMap::new());
        for (number, ((candidate, pool), (emptied, is_needed))) in fleet.nodes.iter().zip(&self.recorded).enumerate() {
            let (node, life) = (candidate.node(), Spans::from(candidate.node().life));
            let gone = match candidate.follows {
                _ if emptied.is_empty() || candidate.must_stay() => continue,
                true => emptied.minus(&candidate.reserved),
                false if *is_needed || !candidate.reserved.is_empty() => continue,
                false => life.intersect(&self.replayed),
            };
            let queue = of_pools.entry(&pool.subject.name).or_insert_with(|| pool.queue.clone());
            let (taken, _) = queue.take(&mut waiting, node.machine.gpu_count, &gone, None);
            let rate =
                if candidate.kind.cost == Cost::Committed { Some(Rate::default()) } else { candidate.kind.cost.rate() };
            if taken < gone.length() {
                book(number, &candidate.kind, &node.machine, rate, taken.hours() / gone.length().hours() - 1.0, &gone);
            }
        }
        let unused = (after.drawn().room() - commitments.drawn().room()).scaled(Millis::MONTH.hours() / hours);
        let cash: Money = changes.values().filter_map(|change| change.monthly).sum();
        (changes.into_values().collect(), cash + unused)
    }
}

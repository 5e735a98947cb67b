//! What a replay takes off the recorded bill, item by item.

use std::collections::BTreeMap;
use std::ops::{Add, Sub};

use jiff::civil::Date;
use ledger::Commitments;
use model::{GpuTime, Millis, Money, Name, Rate, Spans};

use crate::draft::PoolEdits;
use crate::host::Host;
use crate::kind::Cost;
use crate::pool_group::PoolGroup;
use crate::waiting::Queue;

/// Cash saved and GPU time freed in the window. Cash decides between two gains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gain {
    pub cash: Money,
    pub gpus: GpuTime,
}

/// Something that a change makes cheaper or more expensive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// The nodes of one kind.
    Nodes {
        /// Whether a step makes their pool.
        is_new: bool,
        /// Their pool.
        pool: Name,
        /// Their instance type.
        machine: String,
        /// What one costs.
        cost: Cost,
        /// Whether that is only an estimate.
        is_estimate: bool,
    },
    /// Freed nodes that waiting pods would take.
    WaitingPods,
    /// The requests of pods that move to ordinary nodes.
    CpuCapacity,
    /// The work that is done again after an interruption.
    RepeatedWork,
    /// The part of a commitment that goes unused.
    UnusedCommitment,
}

pub(crate) struct Bill {
    /// The node time and the cash that each item saves.
    pub items: BTreeMap<Item, (Millis, Money)>,
    /// The gain in each pool and in those modelled on it, before commitments.
    pub by_pool: Vec<Gain>,
    /// The pods of the cluster that still wait.
    pub queue: Queue,
    /// How much is held of the recorded models of GPU.
    pub held: GpuTime,
    /// The numbers of the hosts that waiting pods take, in order.
    pub taken_by_waiting_pods: Vec<usize>,
    /// The GPU time that they get there, and that was not free in the record.
    pub served: GpuTime,
    /// For each commitment, its last day and how much more of it no hour uses.
    pub commitments_never_used: Vec<(Option<Date>, Rate)>,
    unused_commitment: Money,
}

impl Bill {
    pub fn of(
        pool_group: &PoolGroup,
        commitments: &Commitments,
        queue: &Queue,
        hosts: &[Host],
        pools: &[PoolEdits],
    ) -> Self {
        let replayed = crate::commitments::with_hosts(commitments, &pool_group.cluster().name, hosts);
        let (before, after, inner) =
            (commitments.drawn(), replayed.drawn(), pool_group.window.widened(Millis::STEP * -1));
        let unused_commitment = after.room() - before.room();
        let never_used = after.never_used(inner).zip(before.never_used(inner));
        let mut bill = Self {
            items: BTreeMap::new(),
            by_pool: vec![Gain::default(); pools.len()],
            queue: queue.clone(),
            held: GpuTime::ZERO,
            taken_by_waiting_pods: Vec::new(),
            served: GpuTime::ZERO,
            commitments_never_used: never_used
                .map(|((until, now), (_, then))| (until, now + then.scaled(-1.0)))
                .collect(),
            unused_commitment,
        };
        bill.items.insert(Item::UnusedCommitment, (Millis::ZERO, Money::ZERO - unused_commitment));
        let mut queues: Vec<_> = pool_group.pools.iter().map(|pool| pool.queue.clone()).collect();
        let (mut ended, mut held_less) = (vec![GpuTime::ZERO; pools.len()], vec![GpuTime::ZERO; pools.len()]);
        pool_group.candidates.iter().for_each(|candidate| held_less[candidate.pool] += candidate.held);
        for (number, host) in hosts.iter().enumerate() {
            let (kind, pool) = (&host.kind, pool_group.pool(&host.kind.pool));
            let (rate, gpu_count) = (kind.cost.rate().unwrap_or_default(), kind.machine.gpu_count);
            let removed = host.recorded.map_or_else(Spans::default, |node| Spans::from(node.life).minus(&host.paid));
            let (was_paid, paid) = (host.recorded.map_or(Millis::ZERO, |node| node.life.length()), host.paid.length());
            if !removed.is_empty() || paid != was_paid {
                let (is_new, name) = (kind.new_pool.is_some(), kind.pool_shown().clone());
                let item = Item::Nodes {
                    is_new,
                    pool: name,
                    machine: kind.machine_name(),
                    cost: kind.cost,
                    is_estimate: kind.is_estimate,
                };
                bill.book(pool, item, was_paid + paid * -1, rate.for_length(was_paid) - rate.for_length(paid));
                let (taken, served) = queues[pool].take(&mut bill.queue, gpu_count, &removed, host.recorded);
                bill.served += served;
                bill.book(pool, Item::WaitingPods, taken * -1, Money::ZERO - rate.for_length(taken));
                bill.taken_by_waiting_pods.extend((taken > Millis::ZERO).then_some(number));
            }
            let held = host.held();
            // GPUs of another model don't take the place of those that were freed.
            if !kind.is_other_model {
                bill.by_pool[pool].gpus +=
                    GpuTime::of(gpu_count.into(), was_paid) - GpuTime::of(gpu_count.into(), paid);
                held_less[pool] = held_less[pool] - held;
                bill.held += held;
            }
            ended[pool] += pool_group
                .candidates
                .get(number)
                .map_or(GpuTime::ZERO, |candidate| candidate.held_during(&host.paid) - held);
        }
        for (pool, (edits, ended)) in pools.iter().zip(ended).enumerate() {
            bill.book(pool, Item::CpuCapacity, Millis::ZERO, Money::ZERO - edits.cpu_cost);
            bill.book(pool, Item::RepeatedWork, Millis::ZERO, Money::ZERO - edits.repeated_work);
            // Sharing frees GPUs even where its new node is as large as the old.
            bill.by_pool[pool].gpus = (bill.by_pool[pool].gpus + ended.max(GpuTime::ZERO)).max(held_less[pool]);
        }
        bill
    }

    pub fn gain(&self) -> Gain {
        self.by_pool
            .iter()
            .fold(Gain { cash: Money::ZERO - self.unused_commitment, ..Gain::default() }, |sum, gain| sum + *gain)
    }

    fn book(&mut self, pool: usize, item: Item, time: Millis, cash: Money) {
        let sum = self.items.entry(item).or_default();
        *sum = (sum.0 + time, sum.1 + cash);
        self.by_pool[pool].cash += cash;
    }
}

impl Add for Gain {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { cash: self.cash + other.cash, gpus: self.gpus + other.gpus }
    }
}

impl Sub for Gain {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { cash: self.cash - other.cash, gpus: self.gpus - other.gpus }
    }
}

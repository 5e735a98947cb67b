//! Runs the window again with some edits made: places the pods that they change, and says when each node is paid for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::Commitments;
use model::{Span, Spans, Time};

use crate::Action;
use crate::bill::Bill;
use crate::candidate::{MARGIN, NodeGroup};
use crate::compose::compose;
use crate::draft::Draft;
use crate::edit::Edit;
use crate::host::{Host, Placed};
use crate::kind::{Division, NodeKind};
use crate::placement::{BestFit, Bin, ResourceRequest};
use crate::pool_group::PoolGroup;
use crate::replayed::Replay;
use crate::waiting::Queue;

/// A pod that needs a place.
struct Mover<'a> {
    pod: Placed<'a>,
    /// Its recorded node, until it is placed.
    host: usize,
    needs: Arc<NodeKind>,
}

/// Replays a pool group.
#[derive(Clone, Copy)]
pub(crate) struct Replayer<'r, 'a> {
    pub pool_group: &'r PoolGroup<'a>,
    /// These two are as the pool groups before it have left them.
    pub commitments: &'r Commitments<'a>,
    pub queue: &'r Queue,
}

impl<'a> Replayer<'_, 'a> {
    /// None if some pod would have had no place.
    pub fn replay(self, edits: &[&Edit]) -> Option<Replay<'a>> {
        self.replay_leaving(edits, |_| false)
    }

    /// A replay with the same bill that, if it can, leaves the pods alone on the nodes that stay.
    pub fn gently(self, edits: &[&Edit]) -> Option<Replay<'a>> {
        let bold = self.replay(edits)?;
        if edits.iter().all(|edit| edit.action != Action::PACK) {
            return Some(bold);
        }
        // A replay may hold a million pods, so it is made again rather than kept.
        let stays: Vec<bool> = bold.hosts.into_iter().map(|host| !host.paid.is_empty()).collect();
        let gentle = self.replay_leaving(edits, |candidate| stays[candidate]);
        gentle.filter(|gentle| gentle.bill.gain() == bold.bill.gain()).or_else(|| self.replay(edits))
    }

    fn replay_leaving(self, edits: &[&Edit], is_left: impl Fn(usize) -> bool) -> Option<Replay<'a>> {
        let pool_group = self.pool_group;
        let empty = |recorded, kind: &Arc<NodeKind>| Host {
            recorded,
            kind: kind.clone(),
            paid: Spans::default(),
            pods: vec![],
        };
        let mut hosts: Vec<Host> =
            pool_group.candidates.iter().map(|candidate| empty(Some(candidate.node()), &candidate.kind)).collect();
        let mut movers = Vec::with_capacity(pool_group.workloads.iter().map(|workload| workload.runs.len()).sum());
        let mut moving: BTreeMap<NodeGroup, Vec<usize>> = BTreeMap::new();
        let pools = compose(pool_group, edits, |draft| {
            let (pod, home) = (placed(&draft), draft.run.home);
            let stays = draft.is_packed && is_left(home) && !pool_group.workloads[draft.workload].spreads;
            match draft.needs.filter(|_| !stays) {
                Some(needs) => {
                    moving.entry(pool_group.candidates[home].neighbourhood(&needs)).or_default().push(movers.len());
                    movers.push(Mover { pod, host: home, needs });
                }
                None => {
                    let pods = &mut hosts[home].pods;
                    // Lists that grow by doubling would take twice the memory, for what may be a million pods.
                    pods.reserve_exact(if pods.is_empty() { pool_group.candidates[home].node().pods.len() } else { 0 });
                    pods.push(pod);
                }
            }
        })?;
        let mut open: BTreeMap<NodeGroup, Vec<usize>> = BTreeMap::new();
        for (number, candidate) in pool_group
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, candidate)| !moving.is_empty() && !candidate.open.is_empty())
        {
            open.entry(candidate.neighbourhood(&candidate.kind)).or_default().push(number);
        }
        for (neighbourhood, mut order) in moving {
            // Pods that start together come workload by workload. Sorting them by size would beat a real scheduler.
            order.sort_by_key(|mover| movers[*mover].pod.span.start);
            let (mut nodes, mut numbers) = self.bins(open.remove(&neighbourhood).unwrap_or_default(), &hosts);
            // A node that is added has the labels of the one that its first pod came from.
            let mut models = numbers.clone();
            for index in order.iter().copied() {
                let mover = &mut movers[index];
                let (ask, kind) = (self.ask(mover), &mover.needs);
                let assignment = nodes.place(&ask, |bin| self.suits(mover, models[bin])).or_else(|| {
                    let added =
                        nodes.add(bin(kind, Span::new(ask.span.start, pool_group.window.end), numbers.len(), vec![]));
                    numbers.push(hosts.len());
                    models.push(mover.host);
                    hosts.push(empty(None, kind));
                    nodes.place(&ask, |bin| bin == added)
                })?;
                (mover.host, mover.pod.gpu) = (numbers[assignment.bin], assignment.gpu);
            }
            move_in(order.iter().map(|index| &movers[*index]), &mut hosts);
        }
        drop(movers);
        for (number, host) in hosts.iter_mut().enumerate() {
            let candidate = pool_group.candidates.get(number);
            let reserved = candidate.into_iter().flat_map(|candidate| candidate.reserved.iter());
            let busy: Spans = host.pods.iter().map(|pod| pod.span).chain(reserved).collect();
            host.paid = match candidate {
                Some(candidate) => candidate.paid(
                    &busy,
                    pools[candidate.pool].is_autoscaled,
                    pools[candidate.pool].goes_to_zero,
                    pool_group.window,
                ),
                None => pool_group.paid_for(&busy),
            };
        }
        self.has_the_machines(&hosts)
            .then(|| Replay { bill: Bill::of(self.pool_group, self.commitments, self.queue, &hosts, &pools), hosts })
    }

    /// The candidate nodes as bins, in the order in which an autoscaler would rather keep them.
    fn bins(self, mut candidates: Vec<usize>, hosts: &[Host]) -> (BestFit, Vec<usize>) {
        candidates.sort_by_cached_key(|number| {
            let (candidate, kind) = (&self.pool_group.candidates[*number], &hosts[*number].kind);
            let per_gpu = kind.cost.rate().map(|rate| rate.scaled(1.0 / f64::from(kind.machine.gpu_count)));
            let size = (kind.machine.gpu_count, candidate.node().life.length(), candidate.held);
            (per_gpu.is_some(), hosts[*number].pods.is_empty(), per_gpu, Reverse(size))
        });
        let mut nodes = BestFit::default();
        for (order, number) in candidates.iter().enumerate() {
            let resident = |placed: &Placed| ResourceRequest {
                span: placed.span,
                gpus: placed.gpus,
                requests: placed.pod.requests,
                apart: None,
            };
            let Host { kind, pods, .. } = &hosts[*number];
            nodes.add(bin(kind, self.pool_group.candidates[*number].open, order, pods.iter().map(resident).collect()));
        }
        (nodes, candidates)
    }

    /// The step that sends a pod to a new pool also raises its request to the memory that it uses.
    fn ask(self, mover: &Mover) -> ResourceRequest {
        let Placed { pod, span, gpus, workload, .. } = mover.pod;
        let requests = if mover.needs.is_resized() { pod.needs() } else { pod.requests };
        ResourceRequest { span, gpus, requests, apart: self.pool_group.workloads[workload].spreads.then_some(workload) }
    }

    /// Whether a node like `candidate` agrees with the pod's own in every label that the pod selects by. In a new pool the
    /// step sets the selector.
    fn suits(self, Mover { pod, host: home, needs }: &Mover, candidate: usize) -> bool {
        let labels = |candidate: usize| &self.pool_group.candidates[candidate].node().machine.labels;
        let agrees = |key: &model::Name| labels(candidate).get(key) == labels(*home).get(key);
        needs.new_pool.is_some() || self.pool_group.workloads[pod.workload].selects_by.iter().all(agrees)
    }

    /// A machine that can't be rented must be one that the replay has emptied, and that was there at the time.
    fn has_the_machines(self, hosts: &[Host]) -> bool {
        let mut changes: BTreeMap<_, BTreeMap<Time, i64>> = BTreeMap::new();
        for (number, host) in hosts.iter().enumerate().filter(|(_, host)| host.kind.cost.rate().is_none()) {
            let (spans, spare): (Spans, _) = match self.pool_group.candidates.get(number) {
                None => (host.pods.iter().map(|pod| pod.span).collect(), -1),
                Some(candidate) if host.pods.is_empty() && candidate.reserved.is_empty() && !candidate.must_stay() => {
                    (candidate.node().life.widened(MARGIN).into(), 1)
                }
                Some(_) => continue,
            };
            let of_kind = changes.entry((&host.kind.pool, host.kind.machine_name())).or_default();
            for (time, change) in spans.iter().flat_map(|span| [(span.start, spare), (span.end, -spare)]) {
                *of_kind.entry(time).or_default() += change;
            }
        }
        changes.values().all(|of_kind| {
            of_kind.values().try_fold(0, |spare, change| Some(spare + change).filter(|spare| *spare >= 0)).is_some()
        })
    }
}

fn move_in<'m, 'a: 'm>(movers: impl Iterator<Item = &'m Mover<'a>> + Clone, hosts: &mut [Host<'a>]) {
    let mut arrivals: BTreeMap<usize, usize> = BTreeMap::new();
    movers.clone().for_each(|mover| *arrivals.entry(mover.host).or_default() += 1);
    arrivals.into_iter().for_each(|(host, count)| hosts[host].pods.reserve_exact(count));
    movers.for_each(|mover| hosts[mover.host].pods.push(mover.pod));
}

fn placed<'a>(Draft { workload, run, .. }: &Draft<'a>) -> Placed<'a> {
    Placed { pod: run.holder.pod, span: run.span, gpus: run.gpus, gpu: None, share: run.share, workload: *workload }
}

fn bin(kind: &NodeKind, open: Span, order: usize, residents: Vec<ResourceRequest>) -> Bin {
    let layout = if let Division::Mig(layout) = &kind.division { layout.clone() } else { Vec::new() };
    Bin { open, gpu_count: kind.machine.gpu_count, room: kind.room, layout, residents, rank: order as u32 + 1 }
}

//! Who may share a GPU with whom: the light workloads of one pool, on one model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Millis, Resources};
use platform::Operation;
use rules::Holder;
use rules::fit::{is_unsized_server, may_share};
use rules::slowdown::{Speed, Timing};

use crate::edit::Detail;
use crate::kind::{Cost, NodeKind};
use crate::placement::Gpus;
use crate::proposer::{Proposer, Refusal, UNSIZED, Verdict};
use crate::speed::too_slow;
use crate::workload::{Workload, most_at_once};

/// A workload that may share.
pub(super) struct Sharer<'r, 'a> {
    pub number: usize,
    pub workload: &'r Workload<'a>,
    /// The load that it nearly always stays within.
    pub load: f64,
    /// The share of a GPU's memory that it needs, with headroom.
    pub memory: f64,
    /// None on a GPU whose speed is not known.
    pub timing: Option<Timing>,
}

/// The sharers that go to one new pool, each with what it asks for there and its speed.
pub(super) type Tier = (NodeKind, Vec<(usize, Gpus, Option<Speed>)>);

/// Sorts sharers into tiers, and says why any others are left out.
type Tiers = fn(Proposer, &NodeKind, &[Sharer]) -> (Vec<Tier>, String);

/// Sharing depends on who shares, so it leaves out the workloads that are `taken`.
pub(super) fn judge(
    proposer: Proposer,
    taken: &BTreeSet<usize>,
    operation: Operation,
    tiers: Tiers,
) -> Vec<(usize, Verdict)> {
    let (pool_group, mut verdicts) = (proposer.pool_group, Vec::new());
    let mut groups: BTreeMap<_, Vec<(Sharer, &Arc<NodeKind>)>> = BTreeMap::new();
    for (number, workload) in pool_group.workloads.iter().enumerate().filter(|(number, _)| !taken.contains(number)) {
        let ran: Millis = workload.gpu_runs().map(|run| run.span.length()).sum();
        // Sharing must not put on spot what ran on demand.
        let latest =
            workload.gpu_runs().max_by_key(|run| (!pool_group.candidates[run.home].kind.is_spot(), run.span.end));
        let is_shrunk_to_one = proposer.shrunk.get(&number) == Some(&1);
        let holders = workload.holders();
        let gpu_count = holders.iter().filter(|_| is_shrunk_to_one).filter_map(Holder::whole_gpus).max().unwrap_or(1);
        let is_light =
            workload.hold.is_none() && ran >= Millis::HOUR && may_share(&holders, gpu_count, &pool_group.settings.fit);
        let Some(kind) = latest.map(|run| &pool_group.candidates[run.home].kind).filter(|_| is_light) else { continue };
        match workload.allows(operation).and_then(|()| sharer(proposer, number, kind)) {
            Ok(sharer) => groups.entry(group_of(kind)).or_default().push((sharer, kind)),
            Err(reason) => verdicts.push((number, Err(reason.into()))),
        }
    }
    for group in groups.into_values() {
        // The usual machine, of those that take every pod.
        let largest =
            group.iter().map(|(sharer, _)| sharer.workload.needs()).fold(Resources::default(), Resources::max);
        let mut by_cost: BTreeMap<Cost, usize> = BTreeMap::new();
        group.iter().for_each(|(sharer, kind)| *by_cost.entry(kind.cost).or_default() += sharer.workload.runs.len());
        let kinds = group.iter().map(|(_, kind)| *kind);
        let Some(kind) = kinds.min_by_key(|kind| {
            (!kind.has_room_for(largest), Reverse(by_cost[&kind.cost]), kind.machine.gpu_count, kind.cost)
        }) else {
            continue;
        };
        let (sharers, too_large): (Vec<_>, Vec<_>) =
            group.into_iter().map(|(sharer, _)| sharer).partition(|sharer| kind.has_room_for(sharer.workload.needs()));
        let (chosen, reason) = tiers(proposer, kind, &sharers);
        let refusal = |sharer: &Sharer| (sharer.number, Err(reason.clone().into()));
        let mut of_group: BTreeMap<usize, Verdict> = sharers.iter().chain(&too_large).map(refusal).collect();
        let predicted =
            |number: usize, speed: Option<Speed>| speed.map(|speed| (number, speed.into())).into_iter().collect();
        if proposer.keeps_speed && sharers.iter().any(|sharer| sharer.timing.as_ref().is_some_and(Timing::has_latency))
        {
            let (at_any_speed, _) = tiers(Proposer { keeps_speed: false, ..proposer }, kind, &sharers);
            for (number, _, speed) in at_any_speed.into_iter().flat_map(|(_, members)| members) {
                if speed.is_some_and(|speed| speed.is_too_slow) {
                    let predictions = predicted(number, speed);
                    of_group.insert(number, Err(Refusal { reason: too_slow(pool_group.settings), predictions }));
                }
            }
        }
        for (to, members) in chosen {
            let (from, to) = (&kind.machine.gpu.name, Arc::new(to));
            for (number, gpus, speed) in members {
                let (from, to, predictions) = (from.clone(), to.clone(), predicted(number, speed));
                of_group.insert(number, Ok(Detail::Relocate { from, to, gpus: Some(gpus), stretch: 1.0, predictions }));
            }
        }
        verdicts.extend(of_group);
    }
    verdicts
}

fn group_of(kind: &NodeKind) -> impl Ord + use<> {
    (kind.pool.clone(), kind.machine.gpu.name.clone(), kind.machine.capacity_type())
}

fn sharer<'r, 'a>(proposer: Proposer<'r, 'a>, number: usize, kind: &NodeKind) -> Result<Sharer<'r, 'a>, String> {
    let (pool_group, settings) = (proposer.pool_group, proposer.pool_group.settings);
    let workload = &pool_group.workloads[number];
    proposer.may_change(workload).and(workload.may_leave())?;
    if !workload.gpu_runs().all(|run| pool_group.candidates[run.home].kind.machine.gpu.name == kind.machine.gpu.name) {
        return Err("It ran on several models of GPU, so its load on any one is not known.".to_owned());
    }
    if !kind.machine.gpu.is_nvidia() {
        return Err("Its GPUs are not known to be NVIDIA's.".to_owned());
    }
    let sizes =
        workload.gpu_demand(settings).zip(kind.machine.gpu.memory.and_then(|gpu| workload.share_of(gpu, settings)));
    let ((load, _), memory) = sizes.ok_or("Its use of GPU memory is not known.")?;
    if memory > 0.5 && is_unsized_server(&workload.holders(), settings) {
        return Err(UNSIZED.to_owned());
    }
    Ok(Sharer { number, workload, load, memory, timing: Timing::of(&workload.holders(), settings) })
}

impl Sharer<'_, '_> {
    pub fn replicas(&self) -> u32 {
        most_at_once(self.workload.gpu_runs().map(|run| run.span))
    }

    /// The nodes of `kind` that its replicas fill by their CPUs, and by their memory.
    pub fn nodes_by_host(&self, kind: &NodeKind) -> [f64; 2] {
        let requests = self.workload.needs().scaled(self.replicas().into());
        [Resources { memory_gib: 0.0, ..requests }, Resources { cpus: 0.0, ..requests }]
            .map(|resources| resources.share_of(kind.room))
    }
}

//! Who may share a card with whom: the light workloads of one pool, on one model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Millis, Resources};
use platform::Operation;
use rules::Tenant;
use rules::fit::{is_unsized_server, may_share};

use crate::edit::Detail;
use crate::estate::Estate;
use crate::kind::{Cost, NodeKind};
use crate::placement::Gpus;
use crate::proposer::{Proposer, UNSIZED, Verdict};
use crate::work::{Work, most_at_once};

/// A workload that may share.
pub(super) struct Sharer<'r, 'a> {
    pub number: usize,
    pub work: &'r Work<'a>,
    /// The load that it nearly always stays within.
    pub load: f64,
    /// The share of a card's memory that it needs, with headroom.
    pub memory: f64,
}

/// The sharers that go to one new pool, each with what it asks for there.
pub(super) type Tier = (NodeKind, Vec<(usize, Gpus)>);

/// Sorts sharers into tiers, and says why any others are left out.
type Tiers = fn(&Estate, &NodeKind, &[Sharer]) -> (Vec<Tier>, String);

/// Sharing depends on who shares, so it leaves out the workloads that are `taken`.
pub(super) fn judge(
    proposer: Proposer,
    taken: &BTreeSet<usize>,
    operation: Operation,
    tiers: Tiers,
) -> Vec<(usize, Verdict)> {
    let (estate, mut verdicts) = (proposer.estate, Vec::new());
    let mut groups: BTreeMap<_, Vec<(Sharer, &Arc<NodeKind>)>> = BTreeMap::new();
    for (number, work) in estate.works.iter().enumerate().filter(|(number, _)| !taken.contains(number)) {
        let ran: Millis = work.gpu_runs().map(|run| run.span.length()).sum();
        // Sharing must not put on spot what ran on demand.
        let latest = work.gpu_runs().max_by_key(|run| (!estate.sites[run.home].kind.is_spot(), run.span.end));
        let is_shrunk_to_one = proposer.shrunk.get(&number) == Some(&1);
        let holders = work.holders();
        let cards = holders.iter().filter(|_| is_shrunk_to_one).filter_map(Tenant::whole_cards).max().unwrap_or(1);
        let is_light = work.hold.is_none() && ran >= Millis::HOUR && may_share(&holders, cards, &estate.settings.fit);
        let Some(kind) = latest.map(|run| &estate.sites[run.home].kind).filter(|_| is_light) else { continue };
        match work.allows(operation).and_then(|()| sharer(proposer, number, kind)) {
            Ok(sharer) => groups.entry(group_of(kind)).or_default().push((sharer, kind)),
            Err(reason) => verdicts.push((number, Err(reason))),
        }
    }
    for group in groups.into_values() {
        // The usual machine, of those that take every pod.
        let largest = group.iter().map(|(sharer, _)| sharer.work.needs()).fold(Resources::default(), Resources::max);
        let mut by_cost: BTreeMap<Cost, usize> = BTreeMap::new();
        group.iter().for_each(|(sharer, kind)| *by_cost.entry(kind.cost).or_default() += sharer.work.runs.len());
        let kinds = group.iter().map(|(_, kind)| *kind);
        let Some(kind) = kinds.min_by_key(|kind| {
            (!kind.has_room_for(largest), Reverse(by_cost[&kind.cost]), kind.machine.cards, kind.cost)
        }) else {
            continue;
        };
        let (sharers, too_large): (Vec<_>, Vec<_>) =
            group.into_iter().map(|(sharer, _)| sharer).partition(|sharer| kind.has_room_for(sharer.work.needs()));
        let (tiers, reason) = tiers(estate, kind, &sharers);
        let mut left: BTreeSet<usize> = sharers.iter().chain(&too_large).map(|sharer| sharer.number).collect();
        for (to, members) in tiers {
            let (from, to) = (&kind.machine.gpu.name, Arc::new(to));
            members.iter().for_each(|(member, _)| _ = left.remove(member));
            let relocate = |(number, gpus)| {
                (number, Ok(Detail::Relocate { from: from.clone(), to: to.clone(), gpus: Some(gpus) }))
            };
            verdicts.extend(members.into_iter().map(relocate));
        }
        verdicts.extend(left.into_iter().map(|number| (number, Err(reason.clone()))));
    }
    verdicts
}

fn group_of(kind: &NodeKind) -> impl Ord + use<> {
    (kind.pool.clone(), kind.machine.gpu.name.clone(), kind.machine.capacity_type())
}

fn sharer<'r, 'a>(proposer: Proposer<'r, 'a>, number: usize, kind: &NodeKind) -> Result<Sharer<'r, 'a>, String> {
    let (estate, settings) = (proposer.estate, proposer.estate.settings);
    let work = &estate.works[number];
    proposer.may_change(work).and(work.may_leave())?;
    if !work.gpu_runs().all(|run| estate.sites[run.home].kind.machine.gpu.name == kind.machine.gpu.name) {
        return Err("It ran on several models of GPU, so its load on any one is not known.".to_owned());
    }
    if !kind.machine.gpu.is_nvidia() {
        return Err("Its cards are not known to be NVIDIA's.".to_owned());
    }
    let sizes = work.appetite(settings).zip(kind.machine.gpu.memory.and_then(|card| work.share_of(card, settings)));
    let ((load, _), memory) = sizes.ok_or("Its use of GPU memory is not known.")?;
    if memory > 0.5 && is_unsized_server(&work.holders(), settings) {
        return Err(UNSIZED.to_owned());
    }
    Ok(Sharer { number, work, load, memory })
}

impl Sharer<'_, '_> {
    pub fn replicas(&self) -> u32 {
        most_at_once(self.work.gpu_runs().map(|run| run.span))
    }

    /// The nodes of `kind` that its replicas fill by their processors, and by their memory.
    pub fn nodes_by_host(&self, kind: &NodeKind) -> [f64; 2] {
        let requests = self.work.needs().scaled(self.replicas().into());
        [Resources { memory_gib: 0.0, ..requests }, Resources { cpus: 0.0, ..requests }]
            .map(|resources| resources.share_of(kind.room))
    }
}

//! The cheaper machines that light workloads fit. Which is best depends on their company, so the replay gets a choice.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::Offering;
use model::{Millis, Money, Name};
use rules::Holder;
use rules::fit::{Demand, Misfit, is_unsized_server};
use rules::market::{cost_on, replicas_over_time, underused};

use crate::candidate::CandidateNode;
use crate::edit::Detail;
use crate::kind::NodeKind;
use crate::proposer::{Proposer, UNSIZED, Verdict};
use crate::workload::Workload;

/// The ways of choosing a machine for each workload.
#[derive(Clone, Copy)]
enum Way {
    /// The cheapest for it alone, if that is less than its share of its nodes.
    Alone,
    /// The cheapest for one pod, on machines that others help to fill.
    InCompany,
    /// The cheapest for it alone, if that is less than its whole nodes.
    AloneOnItsNodes,
}

const WAYS: [Way; 3] = [Way::Alone, Way::InCompany, Way::AloneOnItsNodes];

/// The verdicts under each way of choosing.
pub(super) fn judge(proposer: Proposer) -> Vec<Vec<(usize, Verdict)>> {
    let (pool_group, mut verdicts) = (proposer.pool_group, vec![Vec::new(); WAYS.len()]);
    let mut markets: BTreeMap<*const NodeKind, Vec<(Offering, Arc<NodeKind>)>> = BTreeMap::new();
    for (number, workload) in pool_group.workloads.iter().enumerate().filter(|(_, workload)| workload.hold.is_none()) {
        let Some((pods, _)) = underused(&workload.holders(), pool_group.settings) else { continue };
        let from = &pods[0].node_ledger.node.machine.gpu;
        let candidates = workload.gpu_runs().map(|run| (run.span.end, &pool_group.candidates[run.home]));
        // What ran on demand at all is not put on spot.
        let latest = candidates
            .filter(|(_, candidate)| candidate.kind.machine.gpu.name == from.name)
            .max_by_key(|(end, candidate)| (!candidate.kind.is_spot(), *end));
        let Some((_, candidate)) = latest else { continue };
        let market = markets.entry(Arc::as_ptr(&candidate.kind)).or_insert_with(|| market_of(proposer, candidate));
        let mut buyer = MachineChooser::of(proposer, number, &pods);
        for (way, verdicts) in WAYS.into_iter().zip(&mut verdicts) {
            let to = buyer.as_mut().map_err(|reason| reason.clone()).and_then(|buyer| buyer.choose(way, market));
            verdicts.push((number, to.map(|to| Detail::Relocate { from: from.name.clone(), to, gpus: None })));
        }
    }
    verdicts
}

fn market_of(Proposer { pool_group, .. }: Proposer, candidate: &CandidateNode) -> Vec<(Offering, Arc<NodeKind>)> {
    let (cluster, machine) = (&candidate.node().cluster.name, &candidate.kind.machine);
    let others = pool_group
        .pricer
        .offerings(cluster, machine)
        .into_iter()
        .filter(|offering| !offering.gpu.is_priced_like(&machine.gpu));
    others
        .map(|offering| {
            (
                offering.clone(),
                candidate.kind.replaced_by(&offering, candidate.agents).with_spot(
                    cluster,
                    pool_group.settings,
                    pool_group.pricer,
                ),
            )
        })
        .collect()
}

struct MachineChooser<'b> {
    proposer: Proposer<'b, 'b>,
    workload: &'b Workload<'b>,
    pods: &'b [Holder<'b>],
    demand: Demand<'b>,
    replicas: BTreeMap<u32, Millis>,
    fits: BTreeMap<Name, Result<f64, Misfit>>,
}

impl<'b> MachineChooser<'b> {
    fn of(proposer: Proposer<'b, 'b>, number: usize, pods: &'b [Holder<'b>]) -> Result<Self, String> {
        let workload = &proposer.pool_group.workloads[number];
        proposer.may_change(workload).and(workload.may_leave())?;
        let mut demand = Demand::of(pods, proposer.pool_group.settings)
            .map_err(|_| "Its use of GPU memory, or the speed of its model, is not known.")?;
        demand.gpu_count = proposer.shrunk.get(&number).copied().unwrap_or(demand.gpu_count);
        Ok(Self { proposer, workload, pods, demand, replicas: replicas_over_time(pods), fits: BTreeMap::new() })
    }

    fn choose(&mut self, way: Way, market: &[(Offering, Arc<NodeKind>)]) -> Result<Arc<NodeKind>, String> {
        let paid = |holder: &Holder| {
            let gpu_count = if let Way::AloneOnItsNodes = way {
                holder.node_ledger.node.machine.gpu_count
            } else {
                holder.whole_gpus().unwrap_or(0)
            };
            holder.node_ledger.amount(model::GpuTime::of(gpu_count.into(), holder.pod.bound.length())).cost
        };
        let (paid, ran): (Money, Millis) =
            (self.pods.iter().map(paid).sum(), self.pods.iter().map(|holder| holder.pod.bound.length()).sum());
        let cost = |offering: &Offering| {
            let (alone, per_node) = (
                cost_on(offering, &self.demand, &self.replicas)?,
                self.demand.pods_per_node(offering.gpu_count, offering.capacity),
            );
            Some(if let Way::InCompany = way {
                offering.node_hour.for_length(ran).scaled(1.0 / f64::from(per_node))
            } else {
                alone
            })
        };
        let roomy = market.iter().filter(|(_, kind)| kind.has_room_for(self.workload.needs()));
        let mut cheaper: Vec<_> =
            roomy.filter_map(|(offering, kind)| Some((cost(offering).filter(|cost| *cost < paid)?, kind))).collect();
        cheaper.sort_by_key(|(cost, kind)| (*cost, kind.machine.gpu_count));
        let mut reason = "No cheaper machine is known that has the GPUs, CPUs and memory for one of its pods.";
        for (_, kind) in cheaper {
            let (gpu, fit) = (&kind.machine.gpu, &self.proposer.pool_group.settings.fit);
            let on = || gpu.spec.map_or(Err(Misfit::Incomparable), |spec| self.demand.on(spec, fit));
            reason = match *self.fits.entry(gpu.name.clone()).or_insert_with(on) {
                Ok(_) => return Ok(kind.clone()),
                Err(Misfit::Incomparable) => continue,
                Err(Misfit::Precision) => "The cheaper GPUs lack BF16.",
                Err(Misfit::Interconnect) => "The cheaper GPUs lack NVLink.",
                Err(Misfit::Memory) if is_unsized_server(self.pods, self.proposer.pool_group.settings) => UNSIZED,
                Err(Misfit::Memory) => "The cheaper GPUs have too little memory.",
                Err(Misfit::Load) => "The cheaper GPUs would be overloaded.",
            };
        }
        Err(reason.to_owned())
    }
}

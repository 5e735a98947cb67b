//! The cheaper machines that light workloads fit. Which is best depends on their company, so the replay gets a choice.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::Offering;
use model::{Gpu, Millis, Money, Name};
use rules::Holder;
use rules::fit::{Demand, Misfit, is_unsized_server};
use rules::market::{cost_on, replicas_over_time, underused};
use rules::slowdown::{Speed, Timing};

use crate::candidate::CandidateNode;
use crate::edit::Detail;
use crate::kind::NodeKind;
use crate::proposer::{Proposer, Refusal, UNSIZED, Verdict};
use crate::speed::{Prediction, Weighed, too_slow};

const NO_MACHINE: &str = "No cheaper machine is known that has the GPUs, CPUs and memory for one of its pods.";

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
        let mut chooser = MachineChooser::of(proposer, number, &pods);
        for (way, verdicts) in WAYS.into_iter().zip(&mut verdicts) {
            let verdict = chooser
                .as_mut()
                .map_err(|reason| reason.clone().into())
                .and_then(|chooser| chooser.choose(way, market));
            verdicts.push((number, verdict));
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
    number: usize,
    pods: &'b [Holder<'b>],
    demand: Demand<'b>,
    timing: Timing,
    replicas: BTreeMap<u32, Millis>,
    fits: BTreeMap<Name, Result<f64, Misfit>>,
}

impl<'b> MachineChooser<'b> {
    fn of(proposer: Proposer<'b, 'b>, number: usize, pods: &'b [Holder<'b>]) -> Result<Self, String> {
        let workload = &proposer.pool_group.workloads[number];
        proposer.may_change(workload).and(workload.may_leave())?;
        let settings = proposer.pool_group.settings;
        let known = Demand::of(pods, settings).ok().zip(Timing::of(pods, settings));
        let (mut demand, timing) = known.ok_or("Its use of GPU memory, or the speed of its model, is not known.")?;
        demand.gpu_count = proposer.shrunk.get(&number).copied().unwrap_or(demand.gpu_count);
        Ok(Self { proposer, number, pods, demand, timing, replicas: replicas_over_time(pods), fits: BTreeMap::new() })
    }

    /// The machine on which the same work costs least, of those that fit and are fast enough.
    fn choose(&mut self, way: Way, market: &[(Offering, Arc<NodeKind>)]) -> Verdict {
        let (mut chosen, mut nearest, mut machines) = (None, None::<(Objection, Speed)>, Vec::<Weighed>::new());
        for (is_cheaper, offering, kind) in self.cheaper_by_the_hour(way, market) {
            let is_new = machines.iter().all(|machine| machine.gpu_model != offering.gpu.name);
            let Some(speed) = self.timing.on(&offering.gpu).filter(|_| is_new) else { continue };
            let objection = match chosen {
                Some(_) => Some(Objection::CostsMore),
                None => match self.fit(&offering.gpu) {
                    Err(Misfit::Incomparable) => continue,
                    Err(misfit) => Some(Objection::Misfit(misfit)),
                    Ok(_) if !is_cheaper => Some(Objection::RunsLonger),
                    Ok(_) => (!self.proposer.allows(&speed)).then_some(Objection::TooSlow),
                },
            };
            match objection {
                None => chosen = Some((kind, speed)),
                // A machine that fits says more than one that does not, and the cheapest of those says most.
                Some(objection) if nearest.is_none_or(|(known, _)| matches!(known, Objection::Misfit(_))) => {
                    nearest = Some((objection, speed));
                }
                Some(_) => {}
            }
            machines.push(Weighed {
                machine: kind.machine_name(),
                gpu_model: offering.gpu.name.clone(),
                node_hour: offering.node_hour,
                slowdown: speed.slowdown,
                objection: objection.map(Objection::in_brief),
            });
        }
        let predicted = |speed| [(self.number, Prediction { speed, machines })].into();
        match (chosen, nearest) {
            (Some((kind, speed)), _) => Ok(Detail::Relocate {
                from: self.pods[0].node_ledger.node.machine.gpu.name.clone(),
                to: kind.clone(),
                gpus: None,
                stretch: self.timing.stretch_on(&kind.machine.gpu),
                predictions: predicted(speed),
            }),
            (None, Some((objection, speed))) => {
                Err(Refusal { reason: self.reason(objection), predictions: predicted(speed) })
            }
            (None, None) => Err(NO_MACHINE.to_owned().into()),
        }
    }

    fn fit(&mut self, gpu: &Gpu) -> Result<f64, Misfit> {
        let on = || {
            gpu.spec
                .map_or(Err(Misfit::Incomparable), |spec| self.demand.on(spec, &self.proposer.pool_group.settings.fit))
        };
        *self.fits.entry(gpu.name.clone()).or_insert_with(on)
    }

    fn reason(&self, objection: Objection) -> String {
        let settings = self.proposer.pool_group.settings;
        match objection {
            Objection::TooSlow => return too_slow(settings),
            Objection::Misfit(Misfit::Precision) => "The cheaper GPUs lack BF16.",
            Objection::Misfit(Misfit::Interconnect) => "The cheaper GPUs lack NVLink.",
            Objection::Misfit(Misfit::Memory) if is_unsized_server(self.pods, settings) => UNSIZED,
            Objection::Misfit(Misfit::Memory) => "The cheaper GPUs have too little memory.",
            Objection::Misfit(Misfit::Load) => "The cheaper GPUs would be overloaded.",
            Objection::RunsLonger => "It would run so much longer on the cheaper GPUs that it would cost more.",
            Objection::Misfit(Misfit::Incomparable) | Objection::CostsMore => NO_MACHINE,
        }
        .to_owned()
    }

    /// The machines that have room for a pod and cost less for the recorded time, by their cost for the same work. Each
    /// comes with whether that cost is less too.
    fn cheaper_by_the_hour<'m>(
        &self,
        way: Way,
        market: &'m [(Offering, Arc<NodeKind>)],
    ) -> Vec<(bool, &'m Offering, &'m Arc<NodeKind>)> {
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
        let needs = self.proposer.pool_group.workloads[self.number].needs();
        let priced = |(offering, kind): &'m (Offering, Arc<NodeKind>)| {
            let cost = cost(offering).filter(|cost| *cost < paid && kind.has_room_for(needs))?;
            Some((cost.scaled(self.timing.stretch_on(&offering.gpu)), offering, kind))
        };
        let mut cheaper: Vec<_> = market.iter().filter_map(priced).collect();
        cheaper.sort_by_key(|(cost, offering, _)| (*cost, offering.gpu_count));
        cheaper.into_iter().map(|(cost, offering, kind)| (cost < paid, offering, kind)).collect()
    }
}

/// Why a machine is not chosen.
#[derive(Clone, Copy)]
enum Objection {
    Misfit(Misfit),
    TooSlow,
    RunsLonger,
    CostsMore,
}

impl Objection {
    fn in_brief(self) -> &'static str {
        match self {
            Self::Misfit(Misfit::Incomparable) => "not comparable",
            Self::Misfit(Misfit::Precision) => "no BF16",
            Self::Misfit(Misfit::Interconnect) => "no NVLink",
            Self::Misfit(Misfit::Memory) => "too little memory",
            Self::Misfit(Misfit::Load) => "overloaded",
            Self::TooSlow => "too slow",
            Self::RunsLonger | Self::CostsMore => "costs more",
        }
    }
}

//! The cheaper machines that light workloads fit. Which is best depends on their company, so the replay gets a choice.

use std::collections::BTreeMap;
use std::sync::Arc;

use ledger::{Offering, Pricer};
use model::{Millis, Money, Name};
use rules::Tenant;
use rules::fit::{Demand, Misfit, is_unsized_server};
use rules::market::{cost_on, replicas_over_time, underused};

use crate::edit::Detail;
use crate::kind::NodeKind;
use crate::proposer::{Proposer, UNSIZED, Verdict};
use crate::site::Site;
use crate::work::Work;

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
    let (estate, mut verdicts) = (proposer.estate, vec![Vec::new(); WAYS.len()]);
    let mut markets: BTreeMap<*const NodeKind, Vec<(Offering, Arc<NodeKind>)>> = BTreeMap::new();
    for (number, work) in estate.works.iter().enumerate().filter(|(_, work)| work.hold.is_none()) {
        let Some((pods, _)) = underused(&work.holders(), estate.settings) else { continue };
        let from = &pods[0].account.node.machine.gpu;
        let sites = work.gpu_runs().map(|run| (run.span.end, &estate.sites[run.home]));
        // What ran on demand at all is not put on spot.
        let latest = sites
            .filter(|(_, site)| site.kind.machine.gpu.name == from.name)
            .max_by_key(|(end, site)| (!site.kind.is_spot(), *end));
        let Some((_, site)) = latest else { continue };
        let market = markets.entry(Arc::as_ptr(&site.kind)).or_insert_with(|| market_of(proposer, site));
        let mut buyer = Buyer::of(proposer, number, &pods);
        for (way, verdicts) in WAYS.into_iter().zip(&mut verdicts) {
            let to = buyer.as_mut().map_err(|reason| reason.clone()).and_then(|buyer| buyer.choose(way, market));
            verdicts.push((number, to.map(|to| Detail::Relocate { from: from.name.clone(), to, gpus: None })));
        }
    }
    verdicts
}

fn market_of(Proposer { estate, .. }: Proposer, site: &Site) -> Vec<(Offering, Arc<NodeKind>)> {
    let (cluster, machine) = (&site.node().cluster.name, &site.kind.machine);
    let others = Pricer::new(estate.settings)
        .offerings(cluster, machine)
        .into_iter()
        .filter(|offering| !offering.gpu.is_priced_like(&machine.gpu));
    others
        .map(|offering| {
            (offering.clone(), site.kind.replaced_by(&offering, site.agents).with_spot(cluster, estate.settings))
        })
        .collect()
}

struct Buyer<'b> {
    proposer: Proposer<'b, 'b>,
    work: &'b Work<'b>,
    pods: &'b [Tenant<'b>],
    demand: Demand<'b>,
    replicas: BTreeMap<u32, Millis>,
    fits: BTreeMap<Name, Result<f64, Misfit>>,
}

impl<'b> Buyer<'b> {
    fn of(proposer: Proposer<'b, 'b>, number: usize, pods: &'b [Tenant<'b>]) -> Result<Self, String> {
        let work = &proposer.estate.works[number];
        proposer.may_change(work).and(work.may_leave())?;
        let mut demand = Demand::of(pods, proposer.estate.settings)
            .map_err(|_| "Its use of GPU memory, or the speed of its model, is not known.")?;
        demand.cards = proposer.shrunk.get(&number).copied().unwrap_or(demand.cards);
        Ok(Self { proposer, work, pods, demand, replicas: replicas_over_time(pods), fits: BTreeMap::new() })
    }

    fn choose(&mut self, way: Way, market: &[(Offering, Arc<NodeKind>)]) -> Result<Arc<NodeKind>, String> {
        let paid = |tenant: &Tenant| {
            let cards = if let Way::AloneOnItsNodes = way {
                tenant.account.node.machine.cards
            } else {
                tenant.whole_cards().unwrap_or(0)
            };
            tenant.account.amount(model::GpuTime::of(cards.into(), tenant.pod.bound.length())).cost
        };
        let (paid, ran): (Money, Millis) =
            (self.pods.iter().map(paid).sum(), self.pods.iter().map(|tenant| tenant.pod.bound.length()).sum());
        let cost = |offering: &Offering| {
            let (alone, per_node) = (
                cost_on(offering, &self.demand, &self.replicas)?,
                self.demand.pods_per_node(offering.cards, offering.capacity),
            );
            Some(if let Way::InCompany = way {
                offering.node_hour.for_length(ran).scaled(1.0 / f64::from(per_node))
            } else {
                alone
            })
        };
        let roomy = market.iter().filter(|(_, kind)| kind.has_room_for(self.work.needs()));
        let mut cheaper: Vec<_> =
            roomy.filter_map(|(offering, kind)| Some((cost(offering).filter(|cost| *cost < paid)?, kind))).collect();
        cheaper.sort_by_key(|(cost, kind)| (*cost, kind.machine.cards));
        let mut reason = "No cheaper machine is known that has the GPUs, processors and memory for one of its pods.";
        for (_, kind) in cheaper {
            let (gpu, fit) = (&kind.machine.gpu, &self.proposer.estate.settings.fit);
            let on = || gpu.spec.map_or(Err(Misfit::Incomparable), |spec| self.demand.on(spec, fit));
            reason = match *self.fits.entry(gpu.name.clone()).or_insert_with(on) {
                Ok(_) => return Ok(kind.clone()),
                Err(Misfit::Incomparable) => continue,
                Err(Misfit::Precision) => "The cheaper cards lack BF16.",
                Err(Misfit::Interconnect) => "The cheaper cards lack NVLink.",
                Err(Misfit::Memory) if is_unsized_server(self.pods, self.proposer.estate.settings) => UNSIZED,
                Err(Misfit::Memory) => "The cheaper cards have too little memory.",
                Err(Misfit::Load) => "The cheaper cards would be overloaded.",
            };
        }
        Err(reason.to_owned())
    }
}

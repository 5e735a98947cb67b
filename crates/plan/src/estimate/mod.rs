//! What some manifests would change, by replaying moments of the window with them applied.
//!
//! A workload is compared with what it is as the window ends, so only the moments at which it was like that count.

mod change;
mod machines;
mod moment;
mod nodes;
mod suiting;

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use ledger::{Commitments, Filter, Ledger};
use model::{Machine, Millis, Money, Name, Rate, Span, Sweep, Time, Workload};
use platform::Declared;

use self::change::{Change, Running, held};
use self::machines::Fleet;
use self::moment::{Moment, Taken};
pub use self::nodes::NodeChange;
use self::nodes::Tally;
use crate::bounds::Bounds;
use crate::pool_group::PoolGroup;

/// One for each 5 minutes of a week.
const MOST_MOMENTS: usize = 2016;
const FEWEST_MOMENTS: usize = 48;
/// Moments, times nodes, times workloads.
const MOST_WORK: usize = 20_000_000;
const UNMEASURABLE: &str = "Its request does not say how much of a GPU it is. Describe the resource in a [[resource]].";
const NO_MACHINE: &str = "It fits no known machine: none has the GPUs, CPUs, memory, labels and taints that it needs.";
const NO_PRICE: &str = "Its nodes have no price. Add a [[price]].";

/// What some manifests would change.
pub struct Estimate<'a> {
    /// Those that have GPUs before or after, in the order given.
    pub workloads: Vec<Estimated<'a>>,
    /// The nodes that come and go.
    pub nodes: Vec<NodeChange>,
    /// What that adds to a month's bill, after commitments.
    pub monthly_bill_change: Money,
    /// How much of the window was replayed.
    pub replayed: Millis,
}

/// What one manifest would change.
pub struct Estimated<'a> {
    /// The manifest.
    pub declared: &'a Declared,
    /// The GPUs that it holds while it runs, before and after. The latter may not be known.
    pub gpus: (f64, Option<f64>),
    /// What its owner is charged more in a month, or why that is not known.
    pub monthly_charge_change: Result<Money, &'static str>,
    /// Whether any of its pods start or stop.
    pub is_changed: bool,
    /// Whether its record says how many pods it has at which time.
    pub follows_record: bool,
    /// Whether it is a job that ran in the window, and runs no more.
    pub has_ended: bool,
    /// The pools that its new pods go to, each with one of their machines.
    pub pools: BTreeMap<Name, Machine>,
    /// The other pools that would take them.
    pub other_pools: BTreeSet<Name>,
    /// The node labels that it selects by, and that can't be seen.
    pub unseen_labels: BTreeSet<Name>,
}

/// Sums over the moments of one workload, each weighed by its hours.
#[derive(Default)]
struct Sums {
    hours_run: f64,
    gpus: [f64; 2],
    charge: Money,
    is_unpriced: bool,
}

/// None if `cluster` has no GPU node, or was read in part. Commitments are judged on `day`.
pub fn estimate<'a>(
    ledger: &'a Ledger<'a>,
    cluster: &str,
    declared: &'a [Declared],
    day: Date,
) -> Option<Estimate<'a>> {
    let mut pool_groups = PoolGroup::all(ledger, &[], &Bounds::of(ledger, &[], &Filter::default(), day));
    pool_groups.retain(|pool_group| &*pool_group.cluster().name == cluster);
    let (window, now) = pool_groups.first().map(|pool_group| (pool_group.window, pool_group.now()))?;
    let commitments = Commitments::in_force(ledger, day);
    let fleet = Fleet::of(&pool_groups, &commitments.drawn());
    let mut records: BTreeMap<&Workload, Vec<Running>> =
        declared.iter().map(|one| (&one.workload, Vec::new())).collect();
    for (number, (candidate, _)) in fleet.nodes.iter().enumerate() {
        for pod in candidate.node().pods.iter().filter(|pod| !pod.holdings.is_empty()) {
            records.get_mut(&pod.workload).into_iter().for_each(|record| record.push((number, pod)));
        }
    }
    let has_gpus = |one: &&Declared| {
        !records[&one.workload].is_empty() || one.pods.as_ref().map_or(one.may_have_gpus, |pods| !pods.is_empty())
    };
    let declared: Vec<&Declared> = declared.iter().filter(has_gpus).collect();
    let count = (MOST_WORK / fleet.nodes.len() / declared.len().max(1)).clamp(FEWEST_MOMENTS, MOST_MOMENTS);
    let (spans, times) = moments(
        window,
        now,
        count.min(window.step_count()),
        ledger.history.coverage().get(&fleet.cluster.name).copied(),
    );

    let (mut workloads, mut changes) = (Vec::new(), Vec::new());
    for one in declared {
        let sets = one.pods.as_deref().unwrap_or_default();
        let change = Change::of(one, sets, &records[&one.workload], &fleet, &times);
        let estimated = Estimated::unpriced(one, &change, &fleet, &times);
        if estimated.is_changed && estimated.monthly_charge_change.is_ok() {
            changes.push((workloads.len(), change, Sums::default()));
        }
        workloads.push(estimated);
    }
    let (changes, mut sums): (Vec<_>, Vec<_>) =
        changes.into_iter().map(|(place, change, sums)| ((place, change), sums)).unzip();
    let mut tally = Tally::new(&fleet);
    let mut sweeps: Vec<_> =
        fleet.nodes.iter().map(|(node, _)| Sweep::new(node.node().pods.iter().map(|pod| (pod.bound, pod)))).collect();
    let is_replayed =
        |index: &usize| *index + 1 == times.len() || changes.iter().all(|(_, change)| change.is_like_now[*index]);
    for index in (0..times.len()).filter(is_replayed) {
        let (time, length) = (times[index], spans[index].length());
        let pods = sweeps.iter_mut().map(|sweep| sweep.during(Span::starting(time, Millis(1))).copied().collect());
        let mut moment = Moment::new(&fleet, time, pods);
        let differences: Vec<_> = changes.iter().map(|(_, change)| change.at(index, time, &fleet)).collect();
        differences.iter().flat_map(|difference| &difference.stopped).for_each(|(node, pod)| moment.stop(*node, pod));
        for (((place, change), difference), sums) in changes.iter().zip(differences).zip(&mut sums) {
            let before: f64 = change.running[index].iter().map(|(_, pod)| held(pod, time)).sum();
            let mut moved: Vec<_> =
                difference.stopped.iter().map(|(node, pod)| (fleet.gpu_rates[*node], -held(pod, time))).collect();
            for (set, (pods, kept)) in change.sets.iter().zip(&difference.started).filter(|(_, (pods, _))| *pods > 0) {
                for taken in moment.start(&fleet, set, *pods, kept) {
                    let (like, machine, rate, gpus) = taken.priced(&fleet);
                    if gpus > 0.0 {
                        workloads[*place]
                            .pools
                            .entry(fleet.nodes[like].1.subject.name.clone())
                            .or_insert_with(|| machine.clone());
                        moved.push((rate, gpus));
                    }
                }
            }
            sums.add(before, &moved, length);
        }
        tally.add(spans[index], &moment);
    }
    let replayed = tally.replayed.length();
    for ((place, _), Sums { hours_run, gpus, charge, is_unpriced }) in changes.iter().zip(sums) {
        let (workload, [before, after]) =
            (&mut workloads[*place], gpus.map(|gpus| gpus / hours_run.max(f64::MIN_POSITIVE)));
        workload.gpus = (before, Some(after));
        workload.monthly_charge_change =
            if is_unpriced { Err(NO_PRICE) } else { Ok(charge.scaled(Millis::MONTH.hours() / replayed.hours())) };
        workload.other_pools.retain(|pool| !workload.pools.contains_key(pool));
    }
    workloads.retain(|workload| workload.gpus != (0.0, Some(0.0)));
    let (nodes, monthly_bill_change) = tally.priced(&fleet, &commitments, window);
    Some(Estimate { workloads, nodes, monthly_bill_change, replayed })
}

impl<'a> Estimated<'a> {
    /// All that is known of it before the replay.
    fn unpriced(declared: &'a Declared, change: &Change, fleet: &Fleet, times: &[Time]) -> Self {
        let last = times.len() - 1;
        let latest =
            change.running.iter().rposition(|pods| !pods.is_empty()).filter(|_| change.follows_record).unwrap_or(last);
        let before: f64 = change.running[latest].iter().map(|(_, pod)| held(pod, times[latest])).sum();
        let is_changed = declared.pods.is_err() || change.is_any(fleet, times);
        let starts = change.at(latest, times[latest], fleet).started;
        let started =
            || change.sets.iter().zip(&starts).filter(|(_, (pods, _))| is_changed && *pods > 0).map(|(set, _)| set);
        let asked = change
            .sets
            .iter()
            .zip(&starts)
            .map(|(set, (pods, kept))| set.needs.devices() * (f64::from(*pods) + kept.len() as f64));
        let (after, charge) = match declared.pods {
            Err(problem) => (None, Err(problem)),
            Ok(_) if !started().all(|set| suiting::is_measurable(set.needs)) => (None, Err(UNMEASURABLE)),
            Ok(_) if started().any(|set| set.places.addition.is_none()) => (Some(asked.sum()), Err(NO_MACHINE)),
            Ok(_) => (Some(before), Ok(Money::ZERO)),
        };
        let unseen = started().flat_map(|set| fleet.labels.unseen(set.needs, &fleet.node(0).machine));
        let pools =
            started().flat_map(|set| set.places.recorded()).map(|node| fleet.nodes[node].1.subject.name.clone());
        Self {
            declared,
            gpus: (before, after),
            monthly_charge_change: charge,
            is_changed,
            follows_record: change.follows_record,
            has_ended: Workload::is_batch_kind(&declared.workload.kind)
                && before == 0.0
                && change.running.iter().any(|pods| !pods.is_empty()),
            pools: BTreeMap::new(),
            other_pools: pools.collect(),
            unseen_labels: unseen.cloned().collect(),
        }
    }
}

impl<'s> Taken<'s> {
    /// The node that it is on or modelled on, its machine, what a GPU is charged there, and its GPUs.
    fn priced<'f>(&self, fleet: &Fleet<'_, 'f>) -> (usize, &'s Machine, Option<Rate>, f64)
    where
        'f: 's,
    {
        match *self {
            Self::Recorded(node, gpus) => (node, &fleet.node(node).machine, fleet.gpu_rates[node], gpus),
            Self::Added(addition, gpus) => {
                let machine = &addition.kind.machine;
                let offered = addition.node_hour.map(|rate| rate.scaled(1.0 / f64::from(machine.gpu_count)));
                (
                    addition.like,
                    machine,
                    if addition.kind.new_pool.is_some() { offered } else { fleet.gpu_rates[addition.like] },
                    gpus,
                )
            }
        }
    }
}

impl Sums {
    /// `moved` has the GPUs that are taken or given back, each with its rate.
    fn add(&mut self, before: f64, moved: &[(Option<Rate>, f64)], length: Millis) {
        let after = before + moved.iter().map(|(_, gpus)| gpus).sum::<f64>();
        self.hours_run += if before > 0.0 || after > 0.0 { length.hours() } else { 0.0 };
        self.gpus = [self.gpus[0] + before * length.hours(), self.gpus[1] + after * length.hours()];
        self.is_unpriced |= moved.iter().any(|(rate, _)| rate.is_none());
        self.charge += moved.iter().filter_map(|(rate, gpus)| Some((*rate)?.for_length(length).scaled(*gpus))).sum();
    }
}

/// Equal stretches of the time that is `known`, each with one moment in it. The last moment is `now`.
fn moments(window: Span, now: Time, count: usize, known: Option<&model::Spans>) -> (Vec<Span>, Vec<Time>) {
    // Its multiples spread evenly, so that the moments don't keep step with a nightly job.
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let at = |place: f64| window.start + Millis((window.length().0 as f64 * place / count as f64) as i64);
    let moment = |index: usize| {
        let (place, is_last) = (index as f64, index + 1 == count);
        let time = if is_last { now } else { at(place + (0.5 + place * GOLDEN).fract()).min(now) };
        (is_last || known.is_none_or(|known| known.around(time).is_some()))
            .then(|| (Span::new(at(place), at(place + 1.0)), time))
    };
    (0..count).filter_map(moment).unzip()
}

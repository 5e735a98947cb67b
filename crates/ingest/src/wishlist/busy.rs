//! Finds the pods of which utilization alone tells all that is needed.
//!
//! The other activity signals are most of a store's work. They can only turn an idle step into an active one, or help
//! to judge whether a lightly used workload fits another card.

use std::collections::{BTreeMap, BTreeSet};

use model::{Millis, Name, Reading, Span, Spans, Workload};

use crate::assemble::{Owners, PodLife, Sight, is_reservation, pod_lives};
use crate::collector::ClusterRecords;
use crate::is_brief;
use crate::live::Ancestors;
use crate::state::Path;
use crate::telemetry::{Signal, Telemetry};

/// The mean here is of series, and the ledger's of holdings. They differ by much less than this.
const MARGIN: f64 = 0.02;

/// How much more there is to learn of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// It is never idle, but its workload is light enough to be tried on other cards.
    Profile,
    Everything,
}

/// For each pod name: the most that any such pod needs, and how long they ran.
pub(super) type Needs = BTreeMap<Name, (Need, Millis)>;

pub(super) fn gather(cluster: &ClusterRecords, window: Span, light_below: f64, needs: &mut Needs) {
    let mut named: BTreeMap<&Path, Vec<&Telemetry>> = BTreeMap::new();
    for series in cluster.telemetry.iter().filter(|series| series.signal() == Signal::Utilization) {
        series.pods.first().into_iter().for_each(|pod| named.entry(pod).or_default().push(series));
    }
    let lives = pod_lives(&cluster.state, &Sight::of(&cluster.state, &cluster.telemetry, window).pod_holes(), window);
    let none = Ancestors::default();
    let owners = Owners::of(&cluster.state, &none, window);
    let mut workloads: BTreeMap<Workload, Vec<&PodLife>> = BTreeMap::new();
    // The series of a reservation are about the pods that share its card.
    let holders = lives.iter().filter(|life| life.requests_gpus() && !is_reservation(&life.path));
    for life in holders.filter(|life| life.bound.overlaps(window)) {
        workloads.entry(owners.above(life).workload).or_default().push(life);
    }

    // A store is asked by name alone, so a pod is left out only if all its namesakes can be.
    let mut note = |name: &Name, need: Need, length: Millis| {
        let (most, sum) = needs.entry(name.clone()).or_insert((need, Millis::ZERO));
        (*most, *sum) = (need.max(*most), *sum + length);
    };
    for lives in workloads.values() {
        let series_of = |life: &PodLife| named.get(&life.path).map_or(&[][..], Vec::as_slice);
        let is_covered: Vec<bool> = lives.iter().map(|life| is_covered(life, series_of(life), window)).collect();
        let is_heavy = !is_covered.contains(&false)
            && least_mean(lives.iter().flat_map(|life| series_of(life))) >= light_below + MARGIN;
        for (life, is_covered) in lives.iter().zip(is_covered) {
            let need = match is_covered && series_of(life).iter().all(|series| is_never_idle(series)) {
                true if is_heavy => Need::Nothing,
                true => Need::Profile,
                false => Need::Everything,
            };
            note(&life.path.name, need, life.bound.length());
        }
    }
    let requesting: BTreeSet<&Path> = workloads.values().flatten().map(|life| &life.path).collect();
    named
        .keys()
        .filter(|path| !requesting.contains(*path))
        .for_each(|path| note(&path.name, Need::Everything, Millis::ZERO));
}

/// Whether sound utilization is there for each of the pod's cards, for all its time.
fn is_covered(life: &PodLife, series: &[&Telemetry], window: Span) -> bool {
    let mut by_card: BTreeMap<&Name, Vec<Span>> = BTreeMap::new();
    series.iter().for_each(|series| by_card.entry(&series.card).or_default().extend(series.measured()));
    let held = Spans::from(life.bound.intersect(window));
    let whole = by_card.into_values().filter(|spans| held.minus(&spans.iter().copied().collect()).iter().all(is_brief));
    let requested: usize = life.containers().claims().iter().map(|claim| claim.count).sum();
    whole.count() >= requested && series.iter().all(|series| series.is_sound())
}

fn is_never_idle(series: &Telemetry) -> bool {
    series.trace.steps.all_cells().iter().all(|cell| cell.peak >= Reading::IDLE_BELOW_PERCENT)
}

/// The mean utilization on the GPU model on which it is lowest.
fn least_mean<'a>(series: impl Iterator<Item = &'a &'a Telemetry>) -> f64 {
    let mut by_model: BTreeMap<&Option<Name>, (u64, u64)> = BTreeMap::new();
    for series in series {
        let (sum, weight) = by_model.entry(&series.model).or_default();
        for cell in series.trace.steps.all_cells() {
            (*sum, *weight) = (*sum + u64::from(cell.value) * u64::from(cell.weight), *weight + u64::from(cell.weight));
        }
    }
    by_model
        .into_values()
        .map(|(sum, weight)| sum as f64 / weight.max(1) as f64 / f64::from(Reading::FULL))
        .fold(1.0, f64::min)
}

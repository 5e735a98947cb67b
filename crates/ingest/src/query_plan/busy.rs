//! Finds the pods of which utilization alone tells all that is needed.
//!
//! The other activity signals are most of a backend's work. They can only turn an idle step into an active one, or help
//! to judge whether a lightly used workload fits another GPU.

use std::collections::BTreeMap;

use model::{Millis, Name, Reading, Span, Spans, Stepped};
use platform::Signal;
use series::Cell;

use crate::assemble::{ObservedPeriods, Owners, PodLife, is_reservation, pod_lives};
use crate::is_short_outage;
use crate::live::Ancestors;
use crate::record_set::ClusterRecords;
use crate::state::ObjectKey;
use crate::telemetry::{SeriesIdentity, Telemetry, is_in_doubt};

/// The mean here is of series, and the ledger's of holdings. They differ by much less than this.
const MARGIN: f64 = 0.02;

/// How much more there is to learn of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// It is never idle, but its workload is light enough to be tried on other GPUs.
    Profile,
    Everything,
}

/// For each pod name: the most that any such pod needs, and how long they ran.
pub(super) type Needs = BTreeMap<Name, (Need, Millis)>;

/// One series of utilization.
struct Utilization<'a> {
    identity: &'a SeriesIdentity,
    steps: Stepped<Cell>,
    /// Whether it is folded, with no sample dropped, and on a scale that is sure.
    is_sound: bool,
}

pub(super) fn gather(cluster: &ClusterRecords, window: Span, light_below: f64, needs: &mut Needs) {
    let has_utilization =
        |telemetry: &&Telemetry| telemetry.all_downsampled().any(|packed| packed.field.signal == Signal::Utilization);
    let named = cluster
        .telemetry
        .iter()
        .filter(has_utilization)
        .filter_map(|telemetry| Some((telemetry.first_pod.as_ref()?, telemetry)));
    let mut named: Vec<(&ObjectKey, &Telemetry)> = named.collect();
    named.sort_by_key(|(object_key, _)| *object_key);
    let lives =
        pod_lives(&cluster.state, &ObservedPeriods::of(&cluster.state, &cluster.telemetry, window).pod_holes(), window);
    let none = Ancestors::default();
    let owners = Owners::of(&cluster.state, &none, window);
    // The series of a reservation are about the pods that share its GPU.
    let holders = lives.iter().filter(|life| life.requests_gpus() && !is_reservation(&life.object_key));
    let holders: Vec<&PodLife> = holders.filter(|life| life.bound.overlaps(window)).collect();
    let mut by_workload: Vec<_> = holders.iter().map(|life| (owners.above(life).workload, *life)).collect();
    by_workload.sort_by(|a, b| a.0.cmp(&b.0));

    // A backend is asked by name alone, so a pod is left out only if all its namesakes can be.
    let mut note = |name: &Name, need: Need, length: Millis| {
        let (most, sum) = needs.entry(name.clone()).or_insert((need, Millis::ZERO));
        (*most, *sum) = (need.max(*most), *sum + length);
    };
    for lives in by_workload.chunk_by(|a, b| a.0 == b.0) {
        let (mut sums, mut verdicts) = (Sums::default(), Vec::new());
        for (_, life) in lives {
            let of_pod = named[named.partition_point(|(object_key, _)| **object_key < life.object_key)..].iter();
            let series: Vec<_> = of_pod
                .take_while(|(object_key, _)| **object_key == life.object_key)
                .flat_map(|(_, series)| utilization(series))
                .collect();
            series.iter().for_each(|series| sums.add(series));
            verdicts.push((life, is_covered(life, &series, window), series.iter().all(is_never_idle)));
        }
        let is_heavy =
            verdicts.iter().all(|(_, is_covered, _)| *is_covered) && sums.least_mean() >= light_below + MARGIN;
        for (life, is_covered, is_never_idle) in verdicts {
            let need = match is_covered && is_never_idle {
                true if is_heavy => Need::Nothing,
                true => Need::Profile,
                false => Need::Everything,
            };
            note(&life.object_key.name, need, life.bound.length());
        }
    }
    let on_unknown_hosts = named
        .iter()
        .filter(|(object_key, _)| holders.binary_search_by_key(object_key, |life| &life.object_key).is_err());
    on_unknown_hosts.for_each(|(object_key, _)| note(&object_key.name, Need::Everything, Millis::ZERO));
}

fn utilization(series: &Telemetry) -> impl Iterator<Item = Utilization<'_>> {
    series.all_downsampled().filter(|packed| packed.field.signal == Signal::Utilization).map(|packed| Utilization {
        identity: &series.identity,
        steps: packed.unpacked().cells.steps,
        is_sound: !packed.is_waiting && packed.dropped == 0 && !is_in_doubt(packed),
    })
}

/// Whether sound utilization is there for each of the pod's GPUs, for all its time.
fn is_covered(life: &PodLife, series: &[Utilization], window: Span) -> bool {
    let mut by_gpu: BTreeMap<&Name, Vec<Span>> = BTreeMap::new();
    series.iter().for_each(|series| by_gpu.entry(&series.identity.gpu).or_default().extend(series.steps.stretches()));
    let held = Spans::from(life.bound.intersect(window));
    let whole =
        by_gpu.into_values().filter(|spans| held.minus(&spans.iter().copied().collect()).iter().all(is_short_outage));
    let requested: usize =
        life.containers().claims(&|_, resource| Some(resource)).iter().map(|claim| claim.count).sum();
    whole.count() >= requested && series.iter().all(|series| series.is_sound)
}

fn is_never_idle(series: &Utilization) -> bool {
    series.steps.all_cells().iter().all(|cell| cell.peak >= Reading::IDLE_BELOW_PERCENT)
}

/// For each GPU model, the sum of utilization times weight, and of weight.
#[derive(Default)]
struct Sums<'a>(BTreeMap<&'a Option<Name>, (u64, u64)>);

impl<'a> Sums<'a> {
    fn add(&mut self, series: &Utilization<'a>) {
        let (sum, weight) = self.0.entry(&series.identity.model).or_default();
        for cell in series.steps.all_cells() {
            (*sum, *weight) = (*sum + u64::from(cell.value) * u64::from(cell.weight), *weight + u64::from(cell.weight));
        }
    }

    /// The mean utilization on the GPU model on which it is lowest.
    fn least_mean(&self) -> f64 {
        let mean = |(sum, weight): &(u64, u64)| *sum as f64 / (*weight).max(1) as f64 / f64::from(Reading::FULL);
        self.0.values().map(mean).fold(1.0, f64::min)
    }
}

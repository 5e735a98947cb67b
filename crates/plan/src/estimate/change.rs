//! One declared workload against its record: which of its pods stay, go and come at a moment.

use std::collections::BTreeSet;

use model::{Millis, Pod, Span, Sweep, Time};
use platform::{Count, Declared, Needs};

use super::machines::{Fleet, Places};
use crate::workload::most_at_once;

/// Shares of a GPU that are nearer than this are the same.
const SAME_SHARE: f64 = 0.005;
/// An autoscaled workload is unchanged if it would differ in less than this share of the time, as in a rollout.
const ROLLOUT_SHARE: f64 = 0.02;

/// A recorded pod with GPUs, and the number of its node.
pub(super) type Running<'a> = (usize, &'a Pod);

pub(super) struct Change<'a> {
    pub sets: Vec<PodSet<'a>>,
    /// Its pods at each moment.
    pub running: Vec<Vec<Running<'a>>>,
    /// Whether it is, at each moment, as it is now.
    pub is_like_now: Vec<bool>,
    /// Whether its record says how many pods it has at which time.
    pub follows_record: bool,
}

pub(super) struct PodSet<'a> {
    pub needs: &'a Needs,
    pub places: Places,
    size: Size,
}

#[derive(Clone, Copy)]
enum Size {
    Exactly(u32),
    EachNode,
    /// As many as were recorded, times a factor, within two bounds.
    Recorded(f64, u32, u32),
}

/// What applying it does at one moment.
pub(super) struct Difference<'a> {
    pub stopped: Vec<Running<'a>>,
    /// For each set: the pods that start, and the nodes of those that stay.
    pub started: Vec<(u32, Vec<usize>)>,
}

pub(super) fn held(pod: &Pod, time: Time) -> f64 {
    pod.holdings.iter().filter(|holding| holding.span.contains(time)).map(|holding| holding.share).sum()
}

impl<'a> Change<'a> {
    /// `record` has all its pods. The last of `times` is now.
    pub fn of(
        declared: &Declared,
        sets: &'a [(Needs, Count)],
        record: &[Running<'a>],
        fleet: &Fleet<'_, 'a>,
        times: &[Time],
    ) -> Self {
        let mut sweep = Sweep::new(record.iter().map(|running| (running.1.bound, *running)));
        let at = |time: &Time| {
            sweep.during(Span::starting(*time, Millis(1))).filter(|(_, pod)| held(pod, *time) > 0.0).copied().collect()
        };
        let running: Vec<Vec<Running>> = times.iter().map(at).collect();
        let (now, last) = (running.last().map_or(&[][..], Vec::as_slice), times.len() - 1);
        let is_autoscaled = fleet.cluster.constraints.autoscaled.contains(&declared.workload);
        let run_size =
            Some(pods_per_run(record)).filter(|pods| *pods > 0 && declared.workload.kind.starts_with("Cron"));
        // One that may scale to zero still costs a replica while it works.
        let least = u32::from(sets.iter().all(|(_, count)| matches!(count, Count::Between(0, _) | Count::Exactly(0))));
        let size = |place: usize, count: Count| match (count, run_size) {
            (Count::Exactly(0), _) => Size::Exactly(0),
            (Count::Exactly(pods), Some(recorded)) => {
                Size::Recorded(f64::from(pods) / f64::from(recorded), 0, u32::MAX)
            }
            (Count::Exactly(_) | Count::Unstated, _) if is_autoscaled && !record.is_empty() => {
                Size::Recorded(1.0, 0, u32::MAX)
            }
            (Count::Exactly(pods), _) => Size::Exactly(pods),
            (Count::Unstated, _) => Size::Exactly(now.len().max(1) as u32),
            (Count::Between(fewest, most), _) if !record.is_empty() => Size::Recorded(1.0, fewest, most),
            (Count::Between(fewest, _), _) => Size::Exactly(fewest.max(if place == 0 { least } else { 0 })),
            (Count::EachNode, _) => Size::EachNode,
        };
        let set = |(place, (needs, count)): (usize, &'a (Needs, Count))| PodSet {
            needs,
            places: fleet.places(needs, record),
            size: size(place, *count),
        };
        let sets: Vec<PodSet> = sets.iter().enumerate().map(set).collect();
        let follows_record =
            sets.iter().any(|set| matches!(set.size, Size::Recorded(..))) || run_size.is_some() || is_autoscaled;
        let shares = |moment: usize| running[moment].iter().map(move |(_, pod)| held(pod, times[moment]));
        let latest = running.iter().rposition(|pods| !pods.is_empty()).unwrap_or(last);
        let first = running.iter().position(|pods| !pods.is_empty()).filter(|_| run_size.is_none()).unwrap_or(0);
        let is_like_now = |moment: usize| match follows_record {
            true => {
                moment >= first
                    && shares(moment).all(|share| shares(latest).any(|later| (later - share).abs() < SAME_SHARE))
            }
            false => (shares(moment).sum::<f64>() - shares(last).sum::<f64>()).abs() < SAME_SHARE,
        };
        Self { is_like_now: (0..=last).map(is_like_now).collect(), sets, running, follows_record }
    }

    /// Whether applying it changes its GPUs or their nodes.
    pub fn is_any(&self, fleet: &Fleet, times: &[Time]) -> bool {
        let differs = |moment: usize| {
            let Difference { stopped, started } = self.at(moment, times[moment], fleet);
            !stopped.is_empty() || started.iter().any(|(pods, _)| *pods > 0)
        };
        if !self.follows_record {
            return differs(times.len() - 1);
        }
        let moments = || (0..times.len()).filter(|moment| self.is_like_now[*moment]);
        let ran = moments().filter(|moment| !self.running[*moment].is_empty()).count();
        moments().filter(|moment| differs(*moment)).count() as f64 > ran as f64 * ROLLOUT_SHARE
    }

    pub fn at(&self, moment: usize, time: Time, fleet: &Fleet) -> Difference<'a> {
        let mut running = self.running[moment].clone();
        // A ReplicaSet keeps its oldest pods.
        running.sort_by_key(|(node, pod)| (pod.bound.start, *node));
        let mut stopped = Vec::new();
        let fixed = |set: &PodSet| match set.size {
            Size::Exactly(pods) => Some(pods),
            Size::EachNode => Some(set.places.recorded().filter(|node| fleet.takes_pods(*node, time)).count() as u32),
            Size::Recorded(..) => None,
        };
        let (mut wanted, mut kept) = (Vec::from_iter(self.sets.iter().map(fixed)), vec![Vec::new(); self.sets.len()]);
        let (mut reshaped, mut spread) = (0, BTreeSet::new());
        for (node, pod) in running {
            let mut alike: Vec<usize> =
                (0..self.sets.len()).filter(|set| self.sets[*set].describes(node, pod, time, fleet)).collect();
            alike.retain(|set| !self.sets[*set].needs.spreads || spread.insert((*set, node)));
            reshaped += u32::from(alike.is_empty());
            // Sets of like pods can't be told apart in the record, so each is filled to its fewest first.
            let bounds = |set: usize| match self.sets[set].size {
                Size::Recorded(_, fewest, most) => [fewest, most],
                _ => [wanted[set].unwrap_or(0); 2],
            };
            let below =
                |bound: usize| alike.iter().copied().find(|set| kept[*set].len() < bounds(*set)[bound] as usize);
            match below(0).or_else(|| below(1)) {
                Some(set) => kept[set].push((node, pod)),
                None => stopped.push((node, pod)),
            }
        }
        for ((set, wanted), kept) in self.sets.iter().zip(&mut wanted).zip(&mut kept) {
            if let Size::Recorded(factor, fewest, most) = set.size {
                let replaced = reshaped.min(most - kept.len() as u32);
                reshaped -= replaced;
                let recorded = f64::from(kept.len() as u32 + replaced);
                let pods = *wanted.insert(((recorded * factor).ceil() as u32).clamp(fewest, most.max(fewest)));
                stopped.extend(kept.drain(kept.len().min(pods as usize)..));
            }
        }
        let started = |(wanted, kept): (Option<u32>, Vec<Running>)| {
            (wanted.unwrap_or(0) - kept.len() as u32, kept.into_iter().map(|(node, _)| node).collect())
        };
        Difference { stopped, started: wanted.into_iter().zip(kept).map(started).collect() }
    }
}

impl PodSet<'_> {
    pub fn is_one_a_node(&self) -> bool {
        self.needs.spreads || self.is_of_each_node()
    }

    pub fn is_of_each_node(&self) -> bool {
        matches!(self.size, Size::EachNode)
    }

    /// Whether a recorded pod can stay as it is. It may request more than its template, for an injected sidecar.
    fn describes(&self, node: usize, pod: &Pod, time: Time, fleet: &Fleet) -> bool {
        let (asked, had) = (self.needs.requests, pod.requests.scaled(1.001));
        let has_enough = !fleet.knows_host_requests || (asked.cpus <= had.cpus && asked.memory_gib <= had.memory_gib);
        has_enough && self.places.holds_on(node).is_some_and(|holds| (holds.gpus - held(pod, time)).abs() < SAME_SHARE)
    }
}

/// The most pods that the latest run of a schedule had at once.
fn pods_per_run(record: &[Running]) -> u32 {
    let Some((_, latest)) = record.iter().max_by_key(|(_, pod)| pod.bound.start) else { return 0 };
    most_at_once(record.iter().filter(|(_, pod)| pod.job() == latest.job()).map(|(_, pod)| pod.bound))
}

//! Which series to ask a backend for.
//!
//! Most pods never touch a GPU node, so state is asked for in rounds, each narrowed by the answers so far: the nodes,
//! then the pods on those with GPUs, then these pods' phases, labels and owners, then the owners' own.

mod app_metrics;
mod busy;
mod conditions;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use model::{Millis, Name, Span};
use objects::Snapshot;
use platform::{ExporterMetric, Signal, VENDORS, Vendor};
use series::Selector;

use self::busy::Need;
use self::conditions::Condition::{Holds, Matches, MatchesNot};
use self::conditions::questions;
use self::names::{NameSet, Names};
use crate::app_metrics::{SeriesNames, WORKING_SET};
use crate::record_set::RecordSet;
use crate::state::{Kind, METRICS};
use crate::telemetry::Telemetry;
use crate::{live, telemetry};

/// An answer is held until it is whole, so a request is kept to about this many series where that can be foreseen.
const SERIES_AT_ONCE: usize = 100_000;
/// The same for the pods on some nodes, of which nothing is known yet.
const NODES_AT_ONCE: usize = 128;
const LONGEST_HOLE_AT_EDGE: Millis = Millis(2 * Millis::DAY.0);

/// Remembers what was asked, so that each round asks only for what is new.
#[derive(Debug)]
pub struct QueryPlan {
    window: Span,
    series_names: SeriesNames,
    /// A node whose GPUs only DRA offers shows them in no metric of state.
    live_nodes: Vec<Name>,
    /// The claims that the API's pods mount.
    live_volumes: Vec<Name>,
    /// Whether the API has any of Kueue's Workloads.
    lists_queues: bool,
    /// Whether the window is part of a longer one, whose holes it may not show.
    is_piece: bool,
    rounds: usize,
    holders: Vec<Name>,
    /// What was asked of everyone: the metric, the label of its condition, and why.
    asked: BTreeSet<(Name, &'static str, NameSet)>,
    /// The names that were asked for under each label, in order. A round asks every metric about the same ones.
    asked_for: BTreeMap<(&'static str, NameSet), Vec<Name>>,
    /// Those of them that are new in this round.
    new: BTreeMap<(&'static str, NameSet), Arc<[Name]>>,
}

impl QueryPlan {
    /// A plan for `window` with no request sent yet, for the clusters of `snapshots` and any others.
    pub fn new(window: Span, snapshots: &[&Snapshot], series_names: &SeriesNames) -> Self {
        let live_nodes = snapshots.iter().flat_map(|snapshot| live::gpu_nodes(snapshot)).cloned().collect();
        let volumes = snapshots.iter().flat_map(|snapshot| &snapshot.pods).flat_map(|pod| &pod.spec.volumes);
        let live_volumes =
            volumes.filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.clone())).collect();
        Self {
            window,
            series_names: series_names.clone(),
            live_nodes,
            live_volumes,
            lists_queues: snapshots.iter().any(|snapshot| !snapshot.queued.is_empty()),
            is_piece: false,
            rounds: 0,
            holders: Vec::new(),
            asked: BTreeSet::new(),
            asked_for: BTreeMap::new(),
            new: BTreeMap::new(),
        }
    }

    /// The same, for a window that will be joined to others if `is_piece`.
    pub fn for_piece(self, is_piece: bool) -> Self {
        Self { is_piece, ..self }
    }

    /// Whether a backend that has `metric` knows how busy GPUs were.
    pub fn is_utilization(metric: &str) -> bool {
        ExporterMetric::named(metric).is_some_and(|field| field.signal <= Signal::Engine)
    }

    /// Whether a backend that has `metric` knows nodes or where pods ran.
    pub fn is_state(metric: &str) -> bool {
        matches!(metric, "kube_node_info" | "kube_node_status_capacity" | "kube_pod_info")
    }

    /// Utilization. It depends on no other answer, so it can be read beside the rounds of state.
    pub fn utilization() -> Vec<Selector> {
        ExporterMetric::all().filter(|field| field.signal == Signal::Utilization).map(telemetry).collect()
    }

    /// The other signals, once utilization and state are in `record_set`. They leave out the pods that were never
    /// idle, except that a workload utilized under `light_below` keeps what shows whether it fits another GPU.
    ///
    /// Each selector has at most `most_bytes` of names.
    pub fn other_signals(&self, record_set: &RecordSet, light_below: f64, most_bytes: usize) -> Vec<Selector> {
        let mut needs = busy::Needs::new();
        record_set.clusters.values().for_each(|cluster| busy::gather(cluster, self.window, light_below, &mut needs));
        // A server is sized by its memory, however busy it is.
        for pod in
            record_set.app_metrics.iter().filter_map(|(_, app_series)| app_series.server.and(app_series.owner.as_ref()))
        {
            needs.entry(pod.name.clone()).and_modify(|(need, _)| *need = Need::Profile.max(*need));
        }
        let mut longest_first: Vec<_> = needs.into_iter().collect();
        longest_first.sort_by_key(|(_, (_, length))| std::cmp::Reverse(*length));

        let all = record_set.clusters.values().flat_map(|cluster| &cluster.telemetry);
        let is_seen = |vendor: &&Vendor| {
            all.clone().flat_map(Telemetry::all_downsampled).any(|downsampled| vendor.exports(downsampled.field))
        };
        let without_uuids: Vec<&Vendor> = VENDORS.iter().filter(|vendor| !vendor.has_uuids).filter(is_seen).collect();
        let holder_label =
            telemetry::surest_holder_labels(all.clone().map(|series| &*series.identity)).map(|labels| labels.pod);
        let selector = |field: &ExporterMetric| {
            let spared = if field.signal.is_profile() { Need::Nothing } else { Need::Profile };
            let names = longest_first.iter().filter(|(_, (need, _))| *need <= spared).map(|(name, _)| name);
            match holder_label.filter(|_| !field.signal.is_of_every_gpu()) {
                Some(label) => telemetry(field).except(label, names, most_bytes),
                None => telemetry(field),
            }
        };
        // Only a workload that may move to another machine is sized by the host memory that it uses.
        let mut may_move: Vec<Name> =
            longest_first.iter().filter(|(_, (need, _))| *need > Need::Nothing).map(|(name, _)| name.clone()).collect();
        may_move.sort();
        let working_sets = (!may_move.is_empty()).then(|| Selector::all(WORKING_SET).among("pod", may_move.into()));
        ExporterMetric::all()
            .filter(|field| field.signal != Signal::Utilization)
            .filter(|field| {
                if field.vendor().has_uuids {
                    !field.signal.is_gpu_size()
                } else {
                    without_uuids.iter().any(|vendor| vendor.exports(field))
                }
            })
            .map(selector)
            .chain(working_sets)
            .collect()
    }

    /// The pieces of `range` in which to ask for those signals. A backend would go through all the names of its pods
    /// for each part of the GPUs, but for a piece of time only through that time's.
    pub fn pieces(record_set: &RecordSet, range: Span) -> Vec<Span> {
        cut_for(record_set.clusters.values().map(|cluster| cluster.telemetry.len()).sum(), range)
    }

    /// The times beside the window whose state is needed too, because a hole reaches across that edge. What was seen
    /// on both sides of it lived through it.
    pub fn beyond_holes(window: Span, record_set: &RecordSet) -> Vec<Span> {
        let mut seen: Vec<Span> = Vec::new();
        for cluster in record_set.clusters.values() {
            seen.extend([Kind::Node, Kind::Pod].map(|kind| cluster.state.listed(kind).hull().unwrap_or_default()));
        }
        let around = window.widened(LONGEST_HOLE_AT_EDGE);
        let lacks = |time| seen.is_empty() || !seen.iter().all(|seen| seen.contains(time));
        let before = lacks(window.start).then(|| Span::new(around.start, window.start));
        let after = lacks(window.end - Millis(1)).then(|| Span::new(window.end, around.end));
        before.into_iter().chain(after).collect()
    }

    /// What to ask next, given the answers in `record_set`. Empty when there is nothing more to learn.
    pub fn next_round(&mut self, record_set: &RecordSet) -> Vec<Selector> {
        self.rounds += 1;
        // The first round finds the GPU nodes, and the second the pods on them.
        let mut names = Names::after(std::mem::take(&mut self.holders), self.rounds > 2, self.is_piece);
        record_set.clusters.values().for_each(|cluster| names.gather(cluster, self.window));
        self.live_nodes.iter().filter(|_| self.rounds > 1).for_each(|node| names.add(NameSet::GpuNodes, node));
        self.live_volumes.iter().for_each(|claim| names.add(NameSet::Volumes, claim));
        self.begin_round(&mut names);
        let lacks_requests = self.rounds > 1 && names.lacks_requests;

        let mut round = Vec::new();
        for metric in METRICS {
            for (name_set, condition) in questions(metric.kind, metric.topic) {
                let all = Selector::all(metric.name).with_meaning(metric.topic.meaning());
                let selector = match condition {
                    Some(Matches(label, pattern)) => all.matching(label, pattern),
                    Some(MatchesNot(label, pattern)) => all.not_matching(label, pattern),
                    Some(Holds(condition)) => all.matching("condition", condition).matching("status", "true"),
                    None => all,
                };
                let kind = match name_set {
                    NameSet::GpuNodes => Kind::Node,
                    NameSet::HolderNamespaces => Kind::Namespace,
                    _ => metric.kind,
                };
                match name_set {
                    NameSet::EveryoneForWantOfRequests if !lacks_requests => {}
                    NameSet::EveryoneWhereJobsQueue if !names.has_queues && !self.lists_queues => {}
                    NameSet::Everyone | NameSet::EveryoneForWantOfRequests | NameSet::EveryoneWhereJobsQueue => {
                        let label =
                            condition.map_or("", |(Matches(label, _) | MatchesNot(label, _) | Holds(label))| label);
                        round.extend(self.asked.insert((metric.name.into(), label, name_set)).then_some(selector));
                    }
                    _ => {
                        for label in labels_in_use(record_set, kind) {
                            let of_pods = if name_set == NameSet::GpuNodes && metric.kind == Kind::Pod {
                                names.of(name_set).len()
                            } else {
                                0
                            };
                            let narrowed = self.narrowed(selector.clone(), label, name_set, &names);
                            round.extend(
                                narrowed
                                    .into_iter()
                                    .flat_map(|selector| selector.parts(of_pods.div_ceil(NODES_AT_ONCE))),
                            );
                        }
                    }
                }
            }
        }
        let sizes =
            ExporterMetric::all().filter(|field| field.signal.is_gpu_size() || field.signal == Signal::MemoryUsed);
        for field in sizes.filter(|field| field.vendor().has_uuids) {
            round.extend(self.narrowed(
                Selector::all(field.name),
                field.vendor().device_label,
                NameSet::UnsizedGpus,
                &names,
            ));
        }
        self.holders = names.into_holders();
        round
    }

    /// `selector` for those of `name_set` that it was not asked for before.
    fn narrowed(
        &mut self,
        selector: Selector,
        label: &'static str,
        name_set: NameSet,
        names: &Names,
    ) -> Option<Selector> {
        let new = self.new.entry((label, name_set)).or_insert_with(|| {
            let old = self.asked_for.entry((label, name_set)).or_default();
            let new: Arc<[Name]> =
                names.of(name_set).iter().filter(|name| old.binary_search(name).is_err()).cloned().collect();
            old.extend(new.iter().cloned());
            old.sort();
            new
        });
        (!new.is_empty()).then(|| selector.among(label, new.clone()))
    }

    fn begin_round(&mut self, names: &mut Names) {
        self.new.clear();
        names.sort();
    }
}

fn cut_for(series: usize, range: Span) -> Vec<Span> {
    let count = series.div_ceil(SERIES_AT_ONCE) as i64;
    range.cut_at((1..count).map(|part| (range.start + Millis(range.length().0 / count * part)).step().span().start))
}

fn telemetry(field: &ExporterMetric) -> Selector {
    Selector::all(field.name).divisible_by(field.vendor().device_label)
}

fn labels_in_use(record_set: &RecordSet, kind: Kind) -> Vec<&'static str> {
    // Namespaces are first asked for by name, so there is no answer to learn their spelling from.
    let is_used = |label: &&'static str| {
        matches!(kind, Kind::Namespace | Kind::Owner(_)) || record_set.spellings.contains(&(kind, *label))
    };
    let used: Vec<_> = kind.name_labels().iter().copied().filter(is_used).collect();
    if used.is_empty() { kind.name_labels().to_vec() } else { used }
}

#[cfg(test)]
mod tests {
    use model::Time;

    use super::*;

    #[test]
    fn many_series_are_read_in_pieces_that_meet_at_the_edges_of_steps() {
        let range = Span::starting(Time(1), Millis::HOUR);
        assert_eq!([0, SERIES_AT_ONCE].map(|series| cut_for(series, range)), [[range], [range]]);
        let middle = Time(0) + Millis::MINUTE * 30;
        assert_eq!(cut_for(SERIES_AT_ONCE + 1, range), [Span::new(range.start, middle), Span::new(middle, range.end)]);
    }
}

//! What gpuspend does not know, it does not take for nothing: a total stays the same, or a gap says what is lost.

use std::collections::{BTreeMap, BTreeSet};

use ingest::{RecordSet, SeriesParser, Source};
use ledger::{Bucket, Grouping, Key};
use model::{History, Labels, Millis, Name};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rayon::prelude::*;
use report::documents::{Audit, Cost, Plan, Step};
use request::{Request, Selection, WhatIf};
use scenarios::Audited;
use series::{NAME_LABEL, Series};
use settings::Settings;
use synth::{Draft, Fleet, Node, Pod};

use crate::properties::fleets;

const FLEETS: usize = 24;
const PRICES: &str =
    "price = [{ match.pool = '0', node_hour = 20 }, { match.pool = '1', gpu_hour = 3 }, { gpu_hour = 1 }]";
const DEAREST: f64 = 20.0;
const NEW_NAMES: [&str; 3] = ["nvidia_com_sharedgpu", "example_com_gpu", "example_com_board"];

/// What is done to a fleet's series.
#[derive(Clone, Debug)]
enum Change {
    RenameGpus(&'static str),
    DropMetric(Name),
    DropLabel(Name),
}

impl Change {
    fn all_of(series: &[Series]) -> Vec<Self> {
        let metrics: BTreeSet<&Name> = series.iter().filter_map(|series| series.labels.get(NAME_LABEL)).collect();
        let keys = series.iter().flat_map(|series| series.labels.iter()).map(|(key, _)| key);
        let keys: BTreeSet<&Name> = keys.filter(|key| &***key != NAME_LABEL).collect();
        let dropped = metrics.into_iter().cloned().map(Self::DropMetric);
        dropped.chain(keys.into_iter().cloned().map(Self::DropLabel)).chain(NEW_NAMES.map(Self::RenameGpus)).collect()
    }

    fn applied(&self, labels: &Labels) -> Option<Labels> {
        let changed = |(key, value): &(Name, Name)| match self {
            Self::RenameGpus(name) if &**value == "nvidia_com_gpu" => Some((key.clone(), Name::from(*name))),
            Self::DropLabel(dropped) if dropped == key => None,
            _ => Some((key.clone(), value.clone())),
        };
        let is_dropped = matches!(self, Self::DropMetric(metric) if labels.get(NAME_LABEL) == Some(metric));
        (!is_dropped).then(|| labels.iter().filter_map(changed).collect())
    }
}

/// What a user is told of a fleet.
struct Answer {
    /// The hours of each bucket, and the cost of each namespace.
    totals: BTreeMap<String, f64>,
    gaps: BTreeSet<String>,
    plan: Plan,
}

impl Answer {
    fn of(history: History) -> Self {
        let mut audited = Audited::new(history, Settings::parse(PRICES).unwrap());
        let audit: Audit = audited.document(Request::Audit(Selection::default(), Vec::new()));
        let cost: Cost = audited.document(Request::Cost(Selection::default(), Grouping::by(Key::Namespace)));
        let hours = audit.buckets.iter().map(|(bucket, amount)| (bucket.to_string(), amount.gpu_hours));
        let costs = cost.rows.iter().map(|row| (row.key["namespace"].clone(), row.total.amount.cost));
        let of_totals =
            audit.header.gaps.iter().filter(|gap| !["missing-input", "rule-abstained"].contains(&&*gap.code));
        Self {
            totals: hours.chain(costs).collect(),
            gaps: of_totals.map(|gap| gap.message.clone()).collect(),
            plan: audited.document(Request::Plan(Selection::default(), WhatIf::default())),
        }
    }

    /// The totals that differ from those of `other`, if no new gap accounts for that.
    fn silent_differences(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<&String> = self.totals.keys().chain(other.totals.keys()).collect();
        let difference = |name: &String| {
            let [before, after] = [other, self].map(|answer| answer.totals.get(name).copied().unwrap_or(0.0));
            // Without the holder's label, a step's mean is not cut where a pod ends. That moves minutes of a GPU.
            let slack = if Bucket::ALL.iter().any(|bucket| bucket.as_str() == name) { 0.05 } else { 0.05 * DEAREST };
            ((before - after).abs() > slack).then(|| format!("{name} went from {before} to {after}"))
        };
        names.into_iter().filter_map(difference).filter(|_| self.gaps.is_subset(&other.gaps)).collect()
    }

    /// The pods of `fleet` whose node the plan drains, and that it neither stops nor moves.
    fn lost_holders(&self, fleet: &Fleet) -> Vec<String> {
        let end = fleet.hours - Millis::STEP.hours();
        let is_named = |names: &[String], name: &str| names.iter().any(|listed| listed.ends_with(name));
        // A job that runs ends where it is, and its next run goes elsewhere.
        let waits_for = |step: &Step, pod: &Pod| step.figures.action == "pack" && pod.kind.ends_with("Job");
        let is_lost = |pod: &&Pod| {
            pod.hours.is_none_or(|(from, to)| from < end && to > fleet.hours)
                && self.plan.steps.iter().any(|step| is_named(&step.drains, &pod.node) && !waits_for(step, pod))
                && !self.plan.steps.iter().any(|step| is_named(&step.restarts, &pod.name))
        };
        fleet
            .pods
            .iter()
            .filter(is_lost)
            .map(|pod| format!("{} {} loses its node {}", pod.kind, pod.name, pod.node))
            .collect()
    }
}

fn history(fleet: &Fleet, series: impl Iterator<Item = Series>) -> History {
    let (series_names, mut record_set) = (loader::series_names(&Settings::default()), RecordSet::default());
    let series_parser = SeriesParser::new(&series_names, None);
    record_set.extend(series.filter_map(|series| series_parser.fold(&series, fleet.window())));
    ingest::combine(vec![Source::of(record_set, None)], &series_names, fleet.window(), Vec::new()).history
}

/// Fleets whose nodes have names of their own, and last beyond the window.
fn seeded_fleets() -> Vec<Fleet> {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(11), ..Config::default() });
    let next = |_| {
        let mut fleet = fleets().new_tree(&mut runner).unwrap().current();
        // A hole has a gap of its own, which would account for anything.
        fleet.outages.clear();
        for node in &mut fleet.nodes {
            let name = format!("{}-{}", node.cluster, node.name);
            let (start, end) = node.hours.unwrap();
            for pod in fleet.pods.iter_mut().filter(|pod| (&pod.cluster, &pod.node) == (&node.cluster, &node.name)) {
                pod.node = name.clone();
                pod.hours = pod.hours.map(|(from, to)| (from, if to == end { fleet.hours + 1.0 } else { to }));
            }
            (node.name, node.hours) = (name, Some((start, fleet.hours + 1.0)));
        }
        fleet
    };
    (0..FLEETS).map(next).collect()
}

#[test]
fn a_renamed_resource_or_a_dropped_metric_or_label_changes_no_total_silently() {
    let check = |(number, fleet): (usize, &Fleet)| {
        let series: Vec<Series> = fleet.drafts().iter().map(Draft::sampled).collect();
        let whole = Answer::of(history(fleet, series.iter().cloned()));
        let complaints = |change: Change| {
            let changed = |series: &Series| Some(Series { labels: change.applied(&series.labels)?, ..series.clone() });
            let changed = history(fleet, series.iter().filter_map(changed));
            // With no GPU at all, a command fails.
            let answer = (!changed.nodes.is_empty()).then(|| Answer::of(changed))?;
            let all = [answer.silent_differences(&whole), answer.lost_holders(fleet)].concat();
            (!all.is_empty()).then(|| format!("{change:?} in fleet {number}: {}", all.join(", ")))
        };
        Change::all_of(&series).into_iter().filter_map(complaints).collect::<Vec<_>>()
    };
    let mut complaints: Vec<String> = seeded_fleets().par_iter().enumerate().flat_map_iter(check).collect();
    complaints.sort();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn an_unknown_accelerator_is_in_a_gap_and_its_holder_keeps_its_node() {
    let resources = ["huawei.com/Ascend910", "example.com/npu", "cambricon.com/mlu", "example.com/vgpu"];
    for (mut fleet, resource) in seeded_fleets().into_iter().zip(resources.into_iter().cycle()) {
        let (cluster, amount) = (fleet.nodes[0].cluster.clone(), |count| [(resource.to_owned(), count)].into());
        let holder = |node: &str| Pod {
            name: format!("other/on-{node}"),
            cluster: cluster.clone(),
            node: node.to_owned(),
            gpus: Vec::new(),
            requests: Some(amount(1.0)),
            ..Pod::default()
        };
        let node = |name: &str| Node { name: name.to_owned(), cluster: cluster.clone(), ..Node::default() };
        let mut with_gpus: BTreeMap<String, f64> = amount(2.0);
        with_gpus.insert("nvidia.com/gpu".to_owned(), 1.0);
        fleet.nodes.push(Node { gpus: 0, advertises: Some(amount(2.0)), ..node("alone") });
        fleet.nodes.push(Node { advertises: Some(with_gpus), ..node("beside") });
        fleet.pods.extend(["alone", "beside"].map(holder));
        let answer = Answer::of(loader::synthetic(&fleet, fleet.window()));
        let name = platform::Resource::key(resource);
        assert!(answer.gaps.iter().any(|message| message.contains(&name)), "{resource}: {:?}", answer.gaps);
        assert!(answer.totals["other"] >= fleet.hours * 0.99, "{resource}: {:?}", answer.totals);
        let drained: Vec<&String> = answer.plan.steps.iter().flat_map(|step| &step.drains).collect();
        assert!(
            !drained.iter().any(|node| node.ends_with("alone") || node.ends_with("beside")),
            "{resource}: {drained:?}"
        );
    }
}

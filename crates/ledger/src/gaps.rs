//! What the ledger could not price or measure.

use std::collections::{BTreeMap, BTreeSet};

use model::{Gap, GapCode, GpuTime, Money, Name, Node, counted, label_key, listed};
use platform::node_labels;
use settings::{PriceRule, Settings};

use crate::key::NONE;
use crate::{Amount, Bucket, Entry, Estimate, Filter, Input, Key, Ledger, NodeLedger, PriceSource};

/// Less than this shows as no hours at all. It is the skew between two exporters' scrapes.
const LEAST_HOURS: f64 = 0.05;

/// Some time, and the nodes that it was on.
#[derive(Default)]
struct Affected<'a> {
    amount: Amount,
    nodes: BTreeSet<(&'a Name, &'a Name)>,
}

impl<'a> Affected<'a> {
    fn add(&mut self, entry: &Entry<'a>, amount: Amount) {
        if amount.time > GpuTime::ZERO {
            self.amount += amount;
            self.nodes.insert((&entry.node_ledger.node.cluster.name, &entry.node_ledger.node.name));
        }
    }

    /// `12.0 GPU-hours on 2 nodes (a, b)`
    fn describe(&self) -> String {
        let nodes =
            format!("{} ({})", counted(self.nodes.len(), "node"), listed(self.nodes.iter().map(|(_, name)| name)));
        format!("{:.1} GPU-hours on {nodes}", self.amount.time.hours())
    }

    /// `They cost 36.00 USD.`
    fn cost(&self, settings: &Settings) -> String {
        match self.amount {
            Amount { time, unpriced, .. } if unpriced == time => "They have no price.".to_owned(),
            Amount { cost, unpriced, .. } => {
                let bound = if unpriced > GpuTime::ZERO { "at least " } else { "" };
                format!("They cost {bound}{:.2} {}.", cost.amount(), settings.currency.0)
            }
        }
    }

    fn gap(&self, code: GapCode, message: String, remedy: &str) -> Gap {
        Gap { affects: Some(self.amount), ..Gap::new(code, message, remedy) }
    }
}

impl Ledger<'_> {
    /// A histogram tells only how many requests were within each of its own bounds.
    fn latency_gap(&self) -> Option<Gap> {
        let target = self.settings.serving.latency_seconds?.0;
        let served = self.history.nodes.iter().flat_map(|node| &node.pods).flat_map(|pod| &pod.app_metrics.served);
        let inexact =
            served.filter(|served| !served.output_tokens.is_empty()).filter_map(|served| match &served.punctuality {
                Some(bucket) if bucket.seconds >= target * (1.0 - 1e-9) => None,
                Some(bucket) => Some(format!("{} s for {}", bucket.seconds, served.name())),
                None => Some(format!("none for {}", served.name())),
            });
        let inexact = Some(listed(inexact)).filter(|inexact| !inexact.is_empty())?;
        let message = format!(
            "Not every server's latency histogram has a bucket at the target of {target} s. The nearest below it is used: {inexact}."
        );
        Some(Gap::new(
            GapCode::PartialUnits,
            message,
            "Keep the histogram's buckets, and set latency_seconds under [serving] to one of their bounds.",
        ))
    }

    /// The history's gaps, and those of the entries that pass `filter`, the gravest first.
    pub fn gaps(&self, filter: &Filter) -> Vec<Gap> {
        let [mut unmeasured, mut unpriced, mut assumed, mut pooled, mut ownerless, mut reserved, mut uncounted] =
            [(); 7].map(|()| Affected::default());
        let mut estimated: BTreeMap<Estimate, Affected> = BTreeMap::new();
        for entry in self.entries(filter) {
            let all = entry.totals.all();
            for (affected, input) in [
                (&mut assumed, Input::CapacityType),
                (&mut ownerless, Input::Owners),
                (&mut reserved, Input::Fractions),
            ] {
                affected.add(&entry, input.lacking(&entry, self.settings));
            }
            uncounted.add(&entry, entry.uncounted());
            unmeasured.add(&entry, entry.totals[Bucket::Unmeasured]);
            if entry.node_ledger.pools_activity
                && entry.pod.is_some_and(|pod| pod.holdings.iter().any(|holding| holding.device.is_none()))
            {
                pooled.add(&entry, entry.node_ledger.amount(entry.totals.measured));
            }
            let Some(price) = &entry.node_ledger.price else {
                unpriced.add(&entry, all);
                continue;
            };
            if all.unpriced > GpuTime::ZERO {
                unpriced.add(&entry, Amount { time: all.unpriced, cost: Money::ZERO, ..all });
            }
            if let Some(estimate) = price.estimate {
                estimated.entry(estimate).or_default().add(&entry, all);
            }
        }

        let mut gaps = self.history.gaps.clone();
        if unmeasured.amount.time.hours() >= LEAST_HOURS {
            gaps.push(unmeasured.gap(
                GapCode::Unmeasured,
                format!(
                    "{} were held with no telemetry. They are billed, and count as neither used nor idle.",
                    unmeasured.describe()
                ),
                "Run dcgm-exporter, or AMD's exporter, on every GPU node and check that it is scraped. MIG needs profiling metrics.",
            ));
        }
        if uncounted.amount.time.hours() >= LEAST_HOURS {
            gaps.push(uncounted.gap(
                GapCode::PartialUnits,
                format!(
                    "{} were held by model servers whose requests were not counted then. Unit costs leave them out.",
                    uncounted.describe()
                ),
                "Scrape every replica, and read a history: one scrape of a counter shows no rate.",
            ));
        }
        gaps.extend(self.latency_gap().into_iter().chain(self.bill_gaps()));
        if !unpriced.nodes.is_empty() {
            let remedy = match self.settings.catalog_rate() {
                Some(_) => "Add a [[price]] for them to gpuspend.toml. `gpuspend prices` lists each node's machine.",
                None => "Set usd_rate in gpuspend.toml to use the catalog, or add a [[price]] for them.",
            };
            gaps.push(unpriced.gap(
                GapCode::Unpriced,
                format!("{} have no price, and are in no cost.", unpriced.describe()),
                remedy,
            ));
        }
        for (estimate, affected) in &estimated {
            gaps.push(affected.gap(
                GapCode::EstimatedPrice,
                format!("{} have an estimated price. It is {}.", affected.describe(), estimate.as_str()),
                "Add a [[price]] with what you pay to gpuspend.toml.",
            ));
        }
        if !assumed.nodes.is_empty() {
            gaps.push(assumed.gap(
                GapCode::AssumedOnDemand,
                format!(
                    "{} have an unknown capacity type. {} No label says whether they are spot or reserved, so they count as on demand.",
                    assumed.describe(),
                    assumed.cost(self.settings)
                ),
                "Label nodes with their capacity type, and start kube-state-metrics with --metric-labels-allowlist=nodes=[*].",
            ));
        }
        if ownerless.amount.time.hours() >= LEAST_HOURS {
            gaps.push(ownerless.gap(
                GapCode::UnknownOwner,
                format!(
                    "{} have an unknown owner. {} Their workloads are guessed from the pods' names.",
                    ownerless.describe(),
                    ownerless.cost(self.settings)
                ),
                "Scrape kube-state-metrics and keep kube_pod_owner. The API has the owners only of pods that still exist.",
            ));
        }
        if reserved.amount.time.hours() >= LEAST_HOURS {
            gaps.push(reserved.gap(
                GapCode::UnknownSharers,
                format!(
                    "{} are billed to KAI's reservation pods. {} The pods that shared those GPUs are not all known.",
                    reserved.describe(),
                    reserved.cost(self.settings)
                ),
                "Export the pod annotations gpu-fraction, gpu-memory and gpu-fraction-num-devices, and the label runai-gpu-group.",
            ));
        }
        if pooled.amount.time.hours() >= LEAST_HOURS {
            gaps.push(pooled.gap(
                GapCode::PooledActivity,
                format!("{} were held on GPUs that telemetry does not name. Those pods' activity is inferred from their node's.", pooled.describe()),
                "Run dcgm-exporter with DCGM_EXPORTER_KUBERNETES=true, and for shared GPUs with KUBERNETES_VIRTUAL_GPUS=true.",
            ));
        }
        if !filter.conditions().is_empty() && self.entries(filter).next().is_none() {
            gaps.push(Gap::new(
                GapCode::NoMatch,
                "Nothing in the window matches the filter.",
                "`gpuspend cost --by KEY` lists the values that a key has.",
            ));
        }
        gaps.extend(self.busy_unheld(filter).into_iter().chain(self.passed_over_prices(filter)));
        gaps.sort();
        gaps
    }

    /// A `[[price]]` may have missed a node only because the label that it asks for is not exported. That is likely if the
    /// node has no labels at all, or if the entry matches no node.
    fn passed_over_prices(&self, filter: &Filter) -> Option<Gap> {
        let (rules, holds) = (&self.settings.prices, |rule: &PriceRule, node: &Node| {
            rule.matches.holds_for(&node.cluster.name, &node.machine)
        });
        let is_used: Vec<bool> =
            rules.iter().map(|rule| self.history.nodes.iter().any(|node| holds(rule, node))).collect();
        let (mut unknown, mut numbers) = (Affected::default(), BTreeSet::new());
        let unbilled = |node_ledger: &&NodeLedger| {
            node_ledger.price.as_ref().is_none_or(|price| price.source != PriceSource::Bill)
        };
        let lacks_labels = |node_ledger: &&NodeLedger| !node_labels::are_all_known(&node_ledger.node.machine.labels);
        for node_ledger in self.node_ledgers.iter().filter(unbilled).filter(lacks_labels) {
            let node = node_ledger.node;
            let mut earlier = rules.iter().enumerate().take_while(|(_, rule)| !holds(rule, node));
            let Some((index, _)) = earlier.find(|(index, rule)| {
                (node.machine.labels.is_empty() || !is_used[*index])
                    && rule.matches.may_hold_for(&node.cluster.name, &node.machine)
            }) else {
                continue;
            };
            for entry in node_ledger.entries().filter(|entry| filter.passes(entry, self.settings)) {
                numbers.insert(index + 1);
                unknown.add(&entry, entry.totals.all());
            }
        }
        (!unknown.nodes.is_empty()).then(|| {
            let message = format!(
                "{} may have the wrong price. A [[price]] (number {}) asks for a label that is not known of those nodes.",
                unknown.describe(),
                listed(numbers)
            );
            let remedy = "Start kube-state-metrics with --metric-labels-allowlist=nodes=[*], or match by gpu_model and cluster.";
            unknown.gap(GapCode::NoLabels, message, remedy)
        })
    }

    /// A gap for each of `keys` that rests on a label which the metrics don't have. kube-state-metrics starts out with none.
    pub fn label_gaps(&self, keys: impl Iterator<Item = Key>) -> Vec<Gap> {
        let mut gaps: Vec<Gap> = keys.filter_map(|key| self.label_gap(&key)).collect();
        gaps.sort();
        gaps.dedup();
        gaps
    }

    fn label_gap(&self, key: &Key) -> Option<Gap> {
        let (written, other_way) = match key {
            Key::Team => (self.settings.teams.written_labels(), ", or set teams.namespaces"),
            Key::Label(label) => (std::slice::from_ref(label), ""),
            _ => return None,
        };
        let spelled: Vec<String> = written.iter().map(|label| label_key(label)).collect();
        let is_unknown = |entry: &Entry| {
            let exported = &entry.node_ledger.node.cluster.exported_labels;
            entry.pod.is_some_and(|pod| pod.unknown.labels)
                && !spelled.iter().any(|label| exported.contains(&**label))
                && &*key.value(entry, self.settings) == NONE
        };
        let mut unknown = Affected::default();
        let entries = self.node_ledgers.iter().flat_map(|node_ledger| node_ledger.entries());
        entries.filter(is_unknown).for_each(|entry| unknown.add(&entry, entry.totals.all()));
        (!unknown.nodes.is_empty() && !written.is_empty()).then(|| {
            let message = format!(
                "No metric has the label {} of a pod, an owner or a namespace. So {} count under {NONE}, whether they had it or not.",
                written.join(" or "),
                unknown.describe()
            );
            let labels = written.join(",");
            let remedy = format!(
                "Start kube-state-metrics with --metric-labels-allowlist=pods=[{labels}],namespaces=[{labels}]{other_way}."
            );
            unknown.gap(GapCode::NoLabels, message, &remedy)
        })
    }

    fn busy_unheld(&self, filter: &Filter) -> Option<Gap> {
        let mut busy = Affected::default();
        let mut entries: Vec<Entry> = self.entries(filter).filter(|entry| entry.pod.is_none()).collect();
        entries.dedup_by_key(|entry| std::ptr::from_ref(entry.node_ledger));
        for entry in &entries {
            // A pod's last work shows in its step for some minutes after it has gone.
            if !entry.node_ledger.busy_unheld.lasting(model::Millis::STEP * 2).is_empty() {
                busy.add(entry, entry.node_ledger.amount(entry.node_ledger.busy_unheld_time));
            }
        }
        (!busy.nodes.is_empty()).then(|| {
            busy.gap(
                GapCode::UnheldActivity,
                format!("{} were active while no pod held them. They count as unallocated or empty.", busy.describe()),
                "Look for processes outside Kubernetes, and for pods that reach GPUs without requesting them.",
            )
        })
    }
}

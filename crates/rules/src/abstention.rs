//! What rules could not judge, and what they need.

use std::collections::BTreeMap;

use ledger::{Filter, Ledger, Optional};
use model::{Gap, GapCode, GpuTime, History, listed};

use crate::{RULES, Subject};

/// An input that a rule lacks for one subject.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lack {
    pub what: &'static str,
    pub remedy: &'static str,
}

impl Lack {
    pub const TELEMETRY: Self = Self { what: "telemetry", remedy: "Run dcgm-exporter on their nodes." };
    pub const REQUESTS: Self = Self {
        what: "pods' requests",
        remedy: "Scrape kube-state-metrics and keep kube_pod_container_resource_requests.",
    };
    pub const PHASES: Self = Self {
        what: "their pods' state",
        remedy: "Scrape kube-state-metrics and keep kube_pod_status_phase and kube_pod_container_status_waiting_reason.",
    };
    pub const MEMORY: Self = Self {
        what: "their use of GPU memory",
        remedy: "Keep DCGM_FI_DEV_FB_USED in dcgm-exporter's list and in the store.",
    };
    pub const MODEL_SIZE: Self = Self {
        what: "the size of their model",
        remedy: "Add a [[model]] to gpuspend.toml with its name, parameters_billion, kv_kib_per_token and context_tokens.",
    };

    pub fn gap(self, subjects: &[Subject], rules: &[&str]) -> Gap {
        let subjects = listed(subjects.iter().map(|subject| format!("{} {}", subject.kind, subject.path())));
        let (what, rules) = (self.what, rules.join(", "));
        let message = format!("Not every rule could judge {subjects}. For want of {what}, these abstained: {rules}.");
        Gap::new(GapCode::RuleAbstained, message, self.remedy)
    }
}

/// One gap for all the optional inputs, since most clusters lack several.
pub fn missing_inputs(ledger: &Ledger, filter: &Filter) -> Option<Gap> {
    let mut by_input: BTreeMap<Optional, Vec<&str>> = BTreeMap::new();
    let rules = RULES.iter().filter(|rule| !(rule.needs_history && ledger.history.is_one_instant()));
    for (input, rule) in rules.filter_map(|rule| Some((rule.optional?, rule))) {
        by_input.entry(input).or_default().push(rule.name.as_str());
    }
    let sentence = |(input, rules): (Optional, Vec<&str>)| {
        let (lacking, all) = ledger.lacking_optional(input, filter);
        let what = match input {
            Optional::Servers => "Model servers' metrics".to_owned(),
            Optional::Loss => format!("A training loss in {}", ledger.settings.training.loss_metric),
            Optional::Reads => "Pods' network and disk reads".to_owned(),
            Optional::Volumes => "The bytes on volumes".to_owned(),
            Optional::Faults => "XID errors and temperatures".to_owned(),
            Optional::Managers => "The API's field managers".to_owned(),
        };
        let part = if lacking.time < all.time { ", in part" } else { "" };
        (lacking.time > GpuTime::ZERO).then(|| format!("{what}{part}: {}.", rules.join(", ")))
    };
    let sentences: Vec<String> = by_input.into_iter().filter_map(sentence).collect();
    let message = format!("Some rules lack their input, and abstained. {}", sentences.join(" "));
    (!sentences.is_empty())
        .then(|| Gap::new(GapCode::MissingInput, message, "`gpuspend doctor` shows how to turn each on."))
}

pub(crate) fn unjudged_clusters(history: &History) -> Option<Gap> {
    let clusters = || history.nodes.iter().map(|node| &node.cluster);
    let partial: Vec<_> = clusters().filter(|cluster| cluster.is_partial).map(|cluster| &cluster.name).collect();
    let place = match partial.len() {
        0 => return None,
        all if all == history.nodes.len() => String::new(),
        _ => format!(" in {}", listed(partial)),
    };
    let message =
        format!("No rule was run{place}: after a partial read, a pod or a signal that is missing looks like waste.");
    Some(Gap::new(GapCode::RuleAbstained, message, "Close the partial-read gaps, and run the audit again."))
}

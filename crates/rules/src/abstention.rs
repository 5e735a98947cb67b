//! What rules could not judge, and what they need.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Filter, Ledger, Optional};
use model::{Gap, GapCode, GpuTime, History, listed};

use crate::checks::spend_jump;
use crate::{Lack, RULES, Subject};

/// How the gap of the missing inputs starts.
pub const SOME_ABSTAINED: &str = "Some rules lack their input, and abstained.";
/// What it says of a window that is too short for `spend-jump`.
pub const SHORT_FOR_JUMPS: &str = "A window of 14 days: spend-jump.";

/// The rules that abstained, by what they lacked and of whom.
pub(crate) type Lacks = BTreeMap<(Lack, Vec<Subject>), Vec<&'static str>>;

/// A gap for each lack. It names no workload that `filter` leaves out.
pub(crate) fn gaps(lacks: &Lacks, ledger: &Ledger, filter: &Filter) -> Vec<Gap> {
    let is_narrowed = !lacks.is_empty() && !filter.conditions().is_empty();
    let chosen: Option<BTreeSet<_>> = is_narrowed.then(|| {
        let pods = ledger.entries(filter).filter_map(|entry| Some((&entry.node_ledger.node.cluster.name, entry.pod?)));
        pods.map(|(cluster, pod)| (cluster, &pod.workload.namespace, &pod.workload.name)).collect()
    });
    let passes = |subject: &&Subject| {
        let both = chosen.as_ref().zip(subject.namespace.as_ref().filter(|_| &*subject.kind != "Volume"));
        both.is_none_or(|(chosen, namespace)| chosen.contains(&(&subject.cluster, namespace, &subject.name)))
    };
    let gap = |((lack, all), rules): (&(Lack, Vec<Subject>), &Vec<&str>)| {
        let subjects: Vec<Subject> = all.iter().filter(passes).cloned().collect();
        (all.is_empty() || !subjects.is_empty()).then(|| lack.gap(&subjects, rules))
    };
    lacks.iter().filter_map(gap).collect()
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
    let is_short = !ledger.history.is_one_instant() && !spend_jump::can_judge_jumps(ledger.history);
    let short = is_short.then(|| SHORT_FOR_JUMPS.to_owned());
    let sentences: Vec<String> = by_input.into_iter().filter_map(sentence).chain(short).collect();
    let message = format!("{SOME_ABSTAINED} {}", sentences.join(" "));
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

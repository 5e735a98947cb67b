//! Finds waste in the books. Each rule is one file in `checks`, with its explanation and its check.
//!
//! Rules fire independently, so findings overlap and their costs must never be summed.

mod checks;
mod finding;
pub mod fit;
mod fleet;
mod intended;
pub mod market;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use ledger::{Filter, Ledger};
use model::{Gap, GapCode, GpuTime, History, listed};
use rayon::prelude::*;
use settings::RuleName;

pub use checks::RULES;
pub use finding::{Chosen, Evidence, Finding, Remedy, Subject, duration, percent};
pub use fleet::{Tenant, node_of, pool_of};
pub use intended::is_intended;

use fleet::Fleet;

/// One kind of waste.
pub struct Rule {
    /// Its name.
    pub name: RuleName,
    /// What it finds, in a line.
    pub title: &'static str,
    /// The kind of thing that it reports on.
    pub subject: &'static str,
    /// The change that ends the waste.
    pub action: &'static str,
    /// When it fires.
    pub fires_when: &'static str,
    /// Why that matters.
    pub why: &'static str,
    /// What a finding's cost is.
    pub at_stake: &'static str,
    /// What to do, and the risk of doing it.
    pub fix: &'static str,
    /// Its settings with their defaults, as TOML.
    pub settings: &'static str,
    /// Whether one instant is too little to judge by.
    needs_history: bool,
    /// Whether it can't judge a workload that has no telemetry.
    needs_telemetry: bool,
    check: for<'a> fn(&Fleet<'a>) -> Verdicts<'a>,
}

/// What one rule found, and where it could not tell.
#[derive(Default)]
struct Verdicts<'a> {
    findings: Vec<Finding<'a>>,
    abstentions: BTreeMap<Lack, Vec<Subject>>,
}

/// An input that a rule lacks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lack {
    what: &'static str,
    remedy: &'static str,
}

impl Lack {
    const TELEMETRY: Self = Self { what: "telemetry", remedy: "Run dcgm-exporter on their nodes." };
    const REQUESTS: Self = Self {
        what: "pods' requests",
        remedy: "Scrape kube-state-metrics and keep kube_pod_container_resource_requests.",
    };
    const MEMORY: Self = Self {
        what: "their use of GPU memory",
        remedy: "Keep DCGM_FI_DEV_FB_USED in dcgm-exporter's list and in the store.",
    };
}

impl<'a> Verdicts<'a> {
    /// Records the outcome of judging `subject`.
    fn add(&mut self, subject: &Subject, verdict: Result<Option<Finding<'a>>, Lack>) {
        match verdict {
            Ok(finding) => self.findings.extend(finding),
            Err(lack) => self.abstentions.entry(lack).or_default().push(subject.clone()),
        }
    }
}

/// The findings of every rule.
pub struct Review<'a> {
    /// By subject, the one with most at stake first, and within a subject the root cause first.
    pub findings: Vec<Finding<'a>>,
    /// The rules that abstained, and why.
    pub gaps: Vec<Gap>,
}

/// Runs every rule, and keeps the findings about what passes `filter`. `day` is when `[[intended]]` is judged.
pub fn review<'a>(ledger: &'a Ledger<'a>, filter: &Filter, day: Date) -> Review<'a> {
    let (skipped, rules): (Vec<&Rule>, Vec<&Rule>) =
        RULES.iter().partition(|rule| rule.needs_history && ledger.history.is_one_instant());
    let mut gaps = Vec::from_iter(unjudged_clusters(ledger.history));
    if !skipped.is_empty() {
        let names: Vec<_> = skipped.iter().map(|rule| rule.name.as_str()).collect();
        let message = format!("One instant is too little for the rules {}.", names.join(", "));
        gaps.push(Gap::new(GapCode::RuleAbstained, message, "Read a history from a metrics store."));
    }

    let fleet = Fleet::of(ledger);
    let mut findings = Vec::new();
    let mut lacks: BTreeMap<(Lack, Vec<Subject>), Vec<&str>> = BTreeMap::new();
    let is_blind = |tenants: &Vec<fleet::Tenant>| {
        tenants.iter().flat_map(|tenant| &tenant.activity.hours).all(|hour| hour.measured == GpuTime::ZERO)
    };
    let blind: Vec<Subject> =
        fleet.workloads.iter().filter(|(_, tenants)| is_blind(tenants)).map(|(subject, _)| subject.clone()).collect();
    for (rule, mut verdicts) in rules.par_iter().map(|rule| (rule, (rule.check)(&fleet))).collect::<Vec<_>>() {
        verdicts
            .abstentions
            .extend((rule.needs_telemetry && !blind.is_empty()).then(|| (Lack::TELEMETRY, blind.clone())));
        findings.extend(verdicts.findings);
        verdicts.abstentions.into_iter().for_each(|lack| lacks.entry(lack).or_default().push(rule.name.as_str()));
    }
    for ((lack, subjects), rules) in lacks {
        let subjects = listed(subjects.iter().map(|subject| format!("{} {}", subject.kind, subject.path())));
        let message = format!(
            "Not every rule could judge {subjects}. For want of {}, these abstained: {}.",
            lack.what,
            rules.join(", ")
        );
        gaps.push(Gap::new(GapCode::RuleAbstained, message, lack.remedy));
    }

    if !filter.conditions().is_empty() {
        let chosen = Chosen::of(ledger, filter);
        findings.retain(|finding| chosen.includes(finding));
    }
    for finding in &mut findings {
        finding.intended = intended::reason(finding, &ledger.settings.intended, day);
    }
    Review { findings: in_order(findings), gaps }
}

fn unjudged_clusters(history: &History) -> Option<Gap> {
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

fn in_order(findings: Vec<Finding>) -> Vec<Finding> {
    let mut groups: BTreeMap<(bool, Subject), Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        groups.entry((finding.intended.is_some(), finding.subject.clone())).or_default().push(finding);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    let most = |group: &[Finding]| group.iter().map(|finding| (finding.at_stake.cost, finding.at_stake.time)).max();
    groups.sort_by_key(|((is_intended, _), group)| (*is_intended, Reverse(most(group))));
    groups.iter_mut().for_each(|(_, group)| group.sort_by_key(|finding| finding.rule));
    groups.into_iter().flat_map(|(_, group)| group).collect()
}

#[cfg(test)]
mod tests {
    use settings::Settings;

    use super::*;

    #[test]
    fn explanations_show_the_real_defaults() {
        let shown = Settings::parse(&RULES.iter().map(|rule| rule.settings).collect::<Vec<_>>().join("\n")).unwrap();
        let real = Settings::default();
        assert_eq!(format!("{:?}", (shown.rules, shown.fit)), format!("{:?}", (real.rules, real.fit)));
    }
}

//! Finds waste in the ledger. Each rule is one file in `checks`, with its explanation and its check.
//!
//! Rules fire independently, so findings overlap and their costs must never be summed.

mod abstention;
mod checks;
mod finding;
pub mod fit;
mod fleet;
mod intended;
mod lack;
pub mod loss;
pub mod market;
mod rule;
pub mod serving;
pub mod slowdown;
mod subject;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::civil::Date;
use ledger::{Filter, Ledger};
use model::{Gap, GapCode, GpuTime, Time};
use rayon::prelude::*;
use settings::RuleName;

pub use self::abstention::{SHORT_FOR_JUMPS, SOME_ABSTAINED, missing_inputs};
pub use self::checks::RULES;
pub use self::checks::spend_jump::{JUMP_HISTORY, can_judge_jumps};
pub use self::checks::stranded_quota::queue_subject;
pub use self::finding::{Chosen, Estimate, Evidence, Finding, Remedy, duration, percent};
use self::fleet::Fleet;
pub use self::fleet::{Holder, node_of, pool_of};
pub use self::intended::{excuse, is_intended};
use self::lack::Lack;
use self::rule::Verdicts;
pub use self::rule::{Category, Rule};
pub use self::subject::Subject;

impl Rule {
    /// The rule of this name.
    pub fn named(name: RuleName) -> &'static Self {
        &RULES[name as usize]
    }
}

/// The findings of every rule.
pub struct Review<'a> {
    /// By subject, the one with most at stake first, and within a subject the root cause first.
    pub findings: Vec<Finding<'a>>,
    /// The other findings about the pools that the filter touches.
    pub of_pools: Vec<Finding<'a>>,
    /// The rules that abstained, and why.
    pub gaps: Vec<Gap>,
}

/// Runs every rule, and keeps the findings about what passes `filter`. `day` is when `[[intended]]` is judged.
pub fn review<'a>(ledger: &'a Ledger<'a>, filter: &Filter, day: Date) -> Review<'a> {
    let Unfiltered { mut findings, gaps, lacks } = Unfiltered::of(ledger, day);
    let gaps = [gaps, abstention::gaps(&lacks, ledger, filter)].concat();
    let (passes, of_pools) = (passing(ledger, filter), of_pools(&findings, ledger, filter));
    findings.retain(passes);
    Review::of(findings, of_pools, gaps, ledger, filter)
}

/// What the rules make of a whole fleet, from which the review of any part of it follows quickly.
pub struct Unfiltered<'a> {
    findings: Vec<Finding<'a>>,
    gaps: Vec<Gap>,
    lacks: abstention::Lacks,
}

impl<'a> Unfiltered<'a> {
    /// Runs every rule. `[[intended]]` is judged on `day`.
    pub fn of(ledger: &'a Ledger<'a>, day: Date) -> Self {
        let (skipped, rules): (Vec<&Rule>, Vec<&Rule>) =
            RULES.iter().partition(|rule| rule.needs_history && ledger.history.is_one_instant());
        let mut gaps = Vec::from_iter(abstention::unjudged_clusters(ledger.history));
        if !skipped.is_empty() {
            let names: Vec<_> = skipped.iter().map(|rule| rule.name.as_str()).collect();
            let message = format!("One instant is too little for the rules {}.", names.join(", "));
            gaps.push(Gap::new(GapCode::RuleAbstained, message, "Read a history from a metrics backend."));
        }

        let fleet = Fleet::of(ledger);
        let mut lacks = abstention::Lacks::new();
        let is_blind = |holders: &Vec<fleet::Holder>| {
            holders.iter().flat_map(|holder| &holder.activity.hours).all(|hour| hour.measured == GpuTime::ZERO)
        };
        let blind: Vec<Subject> = fleet
            .workloads
            .iter()
            .filter(|(_, holders)| is_blind(holders))
            .map(|(subject, _)| subject.clone())
            .collect();
        let verdicts: Vec<_> = rules.par_iter().map(|rule| (rule, (rule.check)(&fleet))).collect();
        drop(fleet);
        let mut findings = Vec::with_capacity(verdicts.iter().map(|(_, verdicts)| verdicts.findings.len()).sum());
        for (rule, mut verdicts) in verdicts {
            verdicts
                .abstentions
                .extend((rule.needs_telemetry && !blind.is_empty()).then(|| (Lack::TELEMETRY, blind.clone())));
            findings.extend(verdicts.findings);
            verdicts.abstentions.into_iter().for_each(|lack| lacks.entry(lack).or_default().push(rule.name.as_str()));
        }
        for finding in &mut findings {
            finding.intended = intended::reason(finding, &ledger.settings.intended, day);
            // There may be one for each of half a million jobs.
            finding.pods.shrink_to_fit();
            finding.summary = finding.summary.as_str().into();
        }
        Self { findings, gaps, lacks }
    }

    /// The same as [`review`] of its `ledger`.
    pub fn review(&self, ledger: &Ledger, filter: &Filter) -> Review<'a> {
        let passes = passing(ledger, filter);
        let findings = self.findings.iter().filter(|finding| passes(finding)).cloned().collect();
        let gaps = [self.gaps.clone(), abstention::gaps(&self.lacks, ledger, filter)].concat();
        Review::of(findings, of_pools(&self.findings, ledger, filter), gaps, ledger, filter)
    }
}

impl<'a> Review<'a> {
    fn of(
        findings: Vec<Finding<'a>>,
        mut of_pools: Vec<Finding<'a>>,
        mut gaps: Vec<Gap>,
        ledger: &Ledger,
        filter: &Filter,
    ) -> Self {
        gaps.extend(missing_inputs(ledger, filter));
        let listed: Vec<String> =
            findings.iter().filter(|finding| &*finding.subject.kind == "Pool").map(Finding::id).collect();
        of_pools.retain(|finding| !listed.contains(&finding.id()));
        Self { findings: in_order(findings), of_pools: in_order(of_pools), gaps }
    }
}

/// The findings about the pools in which the holders that `filter` chooses held GPUs.
fn of_pools<'a>(findings: &[Finding<'a>], ledger: &Ledger, filter: &Filter) -> Vec<Finding<'a>> {
    if !filter.conditions().iter().any(|condition| condition.is_among && condition.key.is_of_holder()) {
        return Vec::new();
    }
    let pools: BTreeSet<Subject> = ledger.entries(filter).map(|entry| pool_of(entry.node_ledger)).collect();
    findings.iter().filter(|finding| pools.contains(&finding.subject)).cloned().collect()
}

fn passing(ledger: &Ledger, filter: &Filter) -> impl Fn(&Finding) -> bool {
    let chosen = (!filter.conditions().is_empty()).then(|| Chosen::of(ledger, filter));
    move |finding| chosen.as_ref().is_none_or(|chosen| chosen.includes(finding))
}

/// The findings of one rule, in any order, and whether intended or not.
pub fn findings_of<'a>(rule: RuleName, ledger: &'a Ledger<'a>) -> Vec<Finding<'a>> {
    (Rule::named(rule).check)(&Fleet::of(ledger)).findings
}

/// The findings of `spend-jump` for the days that end after `start`, but for those that are intended on `day`.
pub fn jumps_since<'a>(ledger: &'a Ledger<'a>, start: Time, day: Date) -> Vec<Finding<'a>> {
    let mut jumps = checks::spend_jump::since(&Fleet::of(ledger), start);
    jumps.retain(|jump| intended::reason(jump, &ledger.settings.intended, day).is_none());
    jumps
}

fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn group<'f>(finding: &'f Finding) -> (bool, &'f Subject) {
        (finding.intended.is_some(), &finding.subject)
    }
    findings.sort_by(|a, b| (group(a), a.rule).cmp(&(group(b), b.rule)));
    let ranks = |same: &[Finding]| {
        let most = same.iter().map(|finding| (finding.at_stake.cost, finding.at_stake.time)).max();
        std::iter::repeat_n((same[0].intended.is_some(), Reverse(most)), same.len())
    };
    let ranks: Vec<_> = findings.chunk_by(|a, b| group(a) == group(b)).flat_map(ranks).collect();
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|place| ranks[*place]);
    let (mut ordered, mut left) = (Vec::with_capacity(order.len()), Vec::from_iter(findings.into_iter().map(Some)));
    ordered.extend(order.into_iter().filter_map(|place| left[place].take()));
    ordered
}

#[cfg(test)]
mod tests {
    use settings::Settings;

    use super::*;

    #[test]
    fn every_rule_is_found_by_its_name() {
        assert!(RULES.iter().all(|rule| Rule::named(rule.name).name == rule.name));
    }

    #[test]
    fn explanations_show_the_real_defaults() {
        let shown = Settings::parse(&RULES.iter().map(|rule| rule.settings).collect::<Vec<_>>().join("\n")).unwrap();
        let real = Settings::default();
        assert_eq!(format!("{:?}", (shown.rules, shown.fit)), format!("{:?}", (real.rules, real.fit)));
    }
}

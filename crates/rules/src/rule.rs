//! What a rule is, and what its check gives.

use std::collections::BTreeMap;

use ledger::Optional;
use settings::RuleName;

use crate::finding::Finding;
use crate::fleet::{Fleet, Holder};
use crate::lack::Lack;
use crate::subject::Subject;

/// One kind of waste.
pub struct Rule {
    /// Its name.
    pub name: RuleName,
    /// Where the money is lost.
    pub category: Category,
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
    pub(crate) needs_history: bool,
    /// Whether it can't judge a workload that has no telemetry.
    pub(crate) needs_telemetry: bool,
    /// An input of its own, which many clusters lack.
    pub(crate) optional: Option<Optional>,
    pub(crate) check: for<'a> fn(&Fleet<'a>) -> Verdicts<'a>,
}

/// The three places in which GPU money is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// GPUs that are too many, too large, too expensive, or busy to no end.
    Compute,
    /// The way of data to and from the GPUs.
    DataPath,
    /// What is broken, or is nobody's.
    Operations,
}

impl Category {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["compute", "data-path", "operations"][self as usize]
    }
}

/// What one rule found, and where it could not tell.
#[derive(Default)]
pub(crate) struct Verdicts<'a> {
    pub(crate) findings: Vec<Finding<'a>>,
    pub(crate) abstentions: BTreeMap<Lack, Vec<Subject>>,
}

impl<'a> Verdicts<'a> {
    pub fn of(findings: impl Iterator<Item = Finding<'a>>) -> Self {
        Self { findings: findings.collect(), ..Self::default() }
    }

    pub fn of_workloads(
        fleet: &Fleet<'a>,
        judge: impl Fn(&Subject, &[Holder<'a>]) -> Result<Option<Finding<'a>>, Lack>,
    ) -> Self {
        let mut verdicts = Self::default();
        fleet.workloads.iter().for_each(|(subject, holders)| verdicts.add(subject, judge(subject, holders)));
        verdicts
    }

    /// Records the outcome of judging `subject`.
    pub fn add(&mut self, subject: &Subject, verdict: Result<Option<Finding<'a>>, Lack>) {
        match verdict {
            Ok(finding) => self.findings.extend(finding),
            Err(lack) => self.abstentions.entry(lack).or_default().push(subject.clone()),
        }
    }
}

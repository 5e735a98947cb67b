//! What the plan must leave alone: what is intended, and what the filter leaves out.

use std::collections::BTreeSet;

use jiff::civil::Date;
use ledger::{Filter, Ledger, NodeLedger};
use model::Pod;
use rules::{Chosen, Finding, Holder, Subject, is_intended, node_of};
use settings::{RuleName, Settings};

pub(crate) struct Bounds<'a> {
    settings: &'a Settings,
    day: Date,
    /// None without a filter.
    chosen: Option<Chosen>,
    /// The subjects of intended findings.
    intended: BTreeSet<(&'a Subject, Option<RuleName>)>,
    broken: BTreeSet<&'a Subject>,
}

impl<'a> Bounds<'a> {
    pub fn of(ledger: &'a Ledger<'a>, findings: &'a [Finding<'a>], filter: &Filter, day: Date) -> Self {
        // That a pool has no taint on purpose says nothing of its empty nodes, so a pool is excused rule by rule.
        let key = |finding: &'a Finding| (&finding.subject, (&*finding.subject.kind == "Pool").then_some(finding.rule));
        Self {
            settings: ledger.settings,
            day,
            chosen: (!filter.conditions().is_empty()).then(|| Chosen::of(ledger, filter)),
            intended: findings.iter().filter(|finding| finding.intended.is_some()).map(key).collect(),
            broken: findings
                .iter()
                .filter(|finding| finding.rule == RuleName::BrokenGpuNode)
                .map(|finding| &finding.subject)
                .collect(),
        }
    }

    pub fn keeps_node(&self, node_ledger: &NodeLedger) -> bool {
        is_intended(node_ledger.node, None, &self.settings.intended, self.day)
            || self.intended.contains(&(&node_of(node_ledger), None))
    }

    pub fn is_broken(&self, node_ledger: &NodeLedger) -> bool {
        self.broken.contains(&node_of(node_ledger))
    }

    pub fn keeps_workload(&self, subject: &Subject) -> bool {
        self.intended.contains(&(subject, None))
    }

    pub fn keeps_pod(&self, Holder { node_ledger, pod, .. }: &Holder) -> bool {
        let is_chosen = if pod.holdings.is_empty() { self.has_node(node_ledger) } else { self.has_pod(pod) };
        !is_chosen || pod.is_of_slurm || is_intended(node_ledger.node, Some(pod), &self.settings.intended, self.day)
    }

    pub fn excuses_pool(&self, pool: &Subject, rule: RuleName) -> bool {
        self.intended.contains(&(pool, Some(rule)))
    }

    /// Whether the filter has the node as a whole, or else every pod that held its GPUs.
    pub fn has_node(&self, node_ledger: &NodeLedger) -> bool {
        let mut holders = node_ledger.node.pods.iter().filter(|pod| !pod.holdings.is_empty()).peekable();
        self.chosen.as_ref().is_none_or(|chosen| {
            chosen.has_node(node_ledger) || (holders.peek().is_some() && holders.all(|pod| chosen.has_pod(pod)))
        })
    }

    /// Whether the filter has the node or any of its pods.
    pub fn touches(&self, node_ledger: &NodeLedger) -> bool {
        self.has_node(node_ledger) || node_ledger.node.pods.iter().any(|pod| self.has_pod(pod))
    }

    fn has_pod(&self, pod: &Pod) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.has_pod(pod))
    }
}

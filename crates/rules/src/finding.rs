use std::collections::HashSet;
use std::ptr;

use ledger::{Amount, Filter, Ledger, NodeLedger};
use model::{Millis, Money, Name, Pod, Span, Spans, Time};
use settings::RuleName;

use crate::fleet::Holder;
use crate::subject::Subject;

/// One case of waste.
#[derive(Clone)]
pub struct Finding<'a> {
    /// The rule that found it.
    pub rule: RuleName,
    /// What it is about.
    pub subject: Subject,
    /// What was found, in a sentence or two.
    pub summary: String,
    /// The figures behind it, by name.
    pub evidence: Vec<(&'static str, Evidence)>,
    /// The time and money at stake in the window.
    pub at_stake: Amount,
    /// When the GPUs were idle or the node was empty, for the rules that are about that.
    pub during: Spans,
    /// Why the waste is chosen, if it is.
    pub intended: Option<Name>,
    /// The nodes of a pool or node that it is about.
    pub nodes: Vec<&'a NodeLedger<'a>>,
    /// The pods that it is about.
    pub pods: Vec<Holder<'a>>,
    /// What the rule knows of the change that would end it.
    pub remedy: Option<Remedy<'a>>,
    /// What its advice might save, which no replay can show.
    pub estimate: Option<Box<Estimate>>,
}

/// A saving that rests on an assumption, and is in no total.
#[derive(Clone)]
pub struct Estimate {
    /// The saving in the window.
    pub saving: Money,
    /// The assumption, as a clause that starts with "if".
    pub basis: String,
}

impl Estimate {
    pub(crate) fn of(saving: Amount, basis: String) -> Option<Box<Self>> {
        (saving.cost > Money::ZERO).then(|| Self { saving: saving.cost, basis }.into())
    }
}

/// The particulars of a change.
#[derive(Clone, Debug)]
pub enum Remedy<'a> {
    /// The pods need not have run at these times.
    Release(Spans),
    /// This many GPUs are enough for each pod.
    Shrink(u32),
    /// Each of these pods could have been stopped for this time.
    Cut(Vec<(&'a Pod, Span)>),
    /// These queues could borrow its quota.
    Lend(Vec<Name>),
    /// One workload can serve for all.
    Merge {
        /// That workload.
        keeper: Box<Subject>,
        /// The replicas that it then needs.
        replicas: u32,
        /// When it ran beside the others.
        during: Spans,
    },
}

impl Finding<'_> {
    pub(crate) fn new(rule: RuleName, subject: &Subject, summary: String, at_stake: Amount) -> Self {
        let subject = subject.clone();
        Self {
            rule,
            subject,
            summary,
            evidence: Vec::new(),
            at_stake,
            during: Spans::default(),
            intended: None,
            nodes: Vec::new(),
            pods: Vec::new(),
            remedy: None,
            estimate: None,
        }
    }

    /// The longest stretch of what it found, if that has a time.
    pub fn longest(&self) -> Option<Span> {
        let mut times = self
            .evidence
            .iter()
            .filter_map(|(_, evidence)| if let Evidence::Time(time) = evidence { Some(*time) } else { None });
        Some(Span::new(times.next()?, times.next()?))
    }

    /// A name for it that is the same from run to run.
    pub fn id(&self) -> String {
        let Subject { cluster, kind, .. } = &self.subject;
        format!("{}:{cluster}/{kind}/{}", self.rule.as_str(), self.subject.path())
    }
}

/// One piece of evidence.
#[derive(Clone, Debug)]
pub enum Evidence {
    /// A count, a ratio or an amount.
    Number(f64),
    /// A name.
    Text(String),
    /// A moment.
    Time(Time),
    /// Yes or no.
    Flag(bool),
    /// Several things, each with evidence of its own.
    List(Vec<Vec<(&'static str, Evidence)>>),
}

impl Evidence {
    pub(crate) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub(crate) fn hours(length: Millis) -> Self {
        Self::Number(length.hours())
    }

    /// The start, end and length of the longest stretch of something.
    pub(crate) fn longest(span: Span) -> [(&'static str, Self); 3] {
        [
            ("longest_hours", Self::hours(span.length())),
            ("longest_from", Self::Time(span.start)),
            ("longest_to", Self::Time(span.end)),
        ]
    }
}

/// The nodes and pods that have entries which pass a filter.
pub struct Chosen {
    /// By address, since nothing else tells namesakes apart.
    nodes: HashSet<usize>,
    pods: HashSet<usize>,
}

impl Chosen {
    /// What passes `filter`.
    pub fn of(ledger: &Ledger, filter: &Filter) -> Self {
        let is_on_holders = filter.keys().any(|key| key.is_of_holder());
        let mut chosen = Self { nodes: HashSet::new(), pods: HashSet::new() };
        for entry in ledger.entries(filter) {
            chosen.pods.extend(entry.pod.map(address));
            chosen.nodes.extend((!is_on_holders || entry.pod.is_none()).then_some(address(entry.node_ledger)));
        }
        chosen
    }

    /// Whether it has the node as a whole, and not only some of its pods.
    pub fn has_node(&self, node_ledger: &NodeLedger) -> bool {
        self.nodes.contains(&address(node_ledger))
    }

    /// Whether it has this pod, which holds a GPU.
    pub fn has_pod(&self, pod: &Pod) -> bool {
        self.pods.contains(&address(pod))
    }

    pub(crate) fn includes(&self, finding: &Finding) -> bool {
        finding.nodes.iter().any(|node_ledger| self.has_node(node_ledger))
            || finding.pods.iter().any(|holder| self.has_pod(holder.pod))
    }
}

fn address<T>(item: &T) -> usize {
    ptr::from_ref(item).addr()
}

/// `72 h`, `4.5 h` or `20 min`.
pub fn duration(length: Millis) -> String {
    match length.hours() {
        hours if hours < 1.0 => format!("{:.0} min", hours * 60.0),
        hours if hours < 10.0 && (hours * 10.0).round() % 10.0 != 0.0 => format!("{hours:.1} h"),
        hours => format!("{hours:.0} h"),
    }
}

/// `7%`.
pub fn percent(ratio: f64) -> String {
    format!("{:.0}%", ratio * 100.0)
}

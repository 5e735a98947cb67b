use ledger::{Amount, Input, Ledger};
use loader::{Attempt, RbacRule};
use model::{GapCode, GpuTime, rounded, sentence};
use report::documents::{Check, Doctor, Fix, Status};

use super::inputs::{About, INPUTS, yaml};
use super::optional_inputs::OPTIONAL;
use super::queue_inputs::{QueueInput, queue_inputs};
use super::{inputs, optional_inputs};
use crate::analysis::Analysis;
use crate::convert::amount;

/// Less than this share is the skew between two exporters' scrapes.
const LEAST_SHARE: f64 = 0.001;
/// The gaps that the checks tell better.
const CHECKED: [GapCode; 14] = [
    GapCode::Unpriced,
    GapCode::Unmeasured,
    GapCode::UnknownHolders,
    GapCode::UnknownClaims,
    GapCode::UnknownSharers,
    GapCode::NoPhases,
    GapCode::OneInstant,
    GapCode::NoData,
    GapCode::EstimatedPrice,
    GapCode::AssumedOnDemand,
    GapCode::UnknownOwner,
    GapCode::HoldersFromTelemetry,
    GapCode::PooledActivity,
    GapCode::NoLabels,
];

/// Which inputs were found, what each missing one costs in answers, and how to turn it on.
pub(crate) fn doctor(analysis: &Analysis, attempts: &[Attempt]) -> Doctor {
    let ledger = analysis.ledger(&[]);
    let total = ledger.total(analysis.filter);
    let held = total.all() - total[ledger::Bucket::Unallocated] - total[ledger::Bucket::Empty];
    let checker = Checker { analysis, ledger: &ledger, total: total.all(), held };
    // Of a cluster that could not be reached, nothing can be said to be missing.
    let is_unread = analysis.history.nodes.is_empty()
        && attempts.iter().any(|attempt| attempt.name == "api" && attempt.outcome.is_err());
    let inputs = INPUTS.iter().filter(|_| !is_unread).filter_map(|about| checker.input(about));
    let mut gaps = ledger.gaps(analysis.filter);
    let problems = attempts.iter().filter_map(|attempt| attempt.outcome.as_ref().err());
    let is_of_attempt = |code| problems.clone().any(|problem| problem.gap == Some(code));
    gaps.retain(|gap| !CHECKED.contains(&gap.code) && !is_of_attempt(gap.code));
    let of_queues = queue_inputs(analysis.history).into_iter().map(of_queue);
    Doctor {
        header: analysis.header(Doctor::SCHEMA, gaps),
        total: amount(checker.total),
        sources: attempts.iter().map(|attempt| checker.source(attempt)).collect(),
        inputs: [checker.history()].into_iter().chain(inputs).collect(),
        optional_inputs: OPTIONAL.iter().filter_map(|about| checker.optional(about)).chain(of_queues).collect(),
    }
}

fn of_queue((cluster, input, is_found): (&model::Cluster, &QueueInput, bool)) -> Check {
    Check {
        name: input.name.to_owned(),
        cluster: Some(cluster.name.to_string()),
        status: if is_found { Status::Found } else { Status::Missing },
        detail: input.detail.to_owned(),
        affects: None,
        share: None,
        loses: (!is_found).then(|| input.loses.to_owned()),
        fix: (!is_found).then(|| Fix { summary: input.fix.to_owned(), snippet: None, language: "" }),
    }
}

struct Checker<'a> {
    analysis: &'a Analysis<'a>,
    ledger: &'a Ledger<'a>,
    total: Amount,
    held: Amount,
}

impl Checker<'_> {
    fn share(&self, part: Amount) -> Option<f64> {
        let by_money = part.cost.over(self.total.cost).filter(|_| self.total.unpriced == GpuTime::ZERO);
        by_money.or(part.time.over(self.total.time))
    }

    fn input(&self, about: &About) -> Option<Check> {
        let lacking = self.ledger.lacking(about.input, self.analysis.filter);
        let (share, is_blind) = (self.share(lacking), self.total.time == GpuTime::ZERO);
        let is_all = |whole: Amount| lacking.time >= whole.time.scaled(1.0 - LEAST_SHARE);
        let is_of_nodes =
            matches!(about.input, Input::Telemetry | Input::NodeLabels | Input::CapacityType | Input::Prices);
        let status = match about.input {
            // With no GPU found, only the two exporters can be said to be missing.
            Input::Telemetry | Input::Requests if is_blind => Status::Missing,
            _ if is_blind => return None,
            Input::Placement | Input::Memory if self.ledger.total(self.analysis.filter).measured == GpuTime::ZERO => {
                return None;
            }
            _ if lacking.time <= self.total.time.scaled(LEAST_SHARE) => Status::Found,
            _ if is_all(if is_of_nodes { self.total } else { self.held }) => Status::Missing,
            _ => Status::Partial,
        };
        let is_lacking = status != Status::Found;
        (is_lacking || !about.is_rare).then(|| Check {
            name: about.name.to_owned(),
            cluster: None,
            status,
            detail: about.detail.to_owned(),
            affects: share.map(|_| amount(lacking)),
            share: share.map(rounded),
            loses: is_lacking.then(|| about.loses.to_owned()),
            fix: is_lacking.then(|| inputs::fix(about.input, self.analysis)),
        })
    }

    fn optional(&self, about: &optional_inputs::About) -> Option<Check> {
        let (lacking, all) = self.ledger.lacking_optional(about.input, self.analysis.filter);
        let status = match lacking.time.over(all.time)? {
            share if share <= LEAST_SHARE => Status::Found,
            share if share >= 1.0 - LEAST_SHARE => Status::Missing,
            _ => Status::Partial,
        };
        let is_lacking = status != Status::Found;
        Some(Check {
            name: about.name.to_owned(),
            cluster: None,
            status,
            detail: about.detail.to_owned(),
            affects: Some(amount(lacking)),
            share: self.share(lacking).map(rounded),
            loses: is_lacking.then(|| about.loses.to_owned()),
            fix: is_lacking.then(|| Fix { summary: about.fix.to_owned(), snippet: None, language: "yaml" }),
        })
    }

    fn history(&self) -> Check {
        let history = self.analysis.history;
        let short: Vec<&str> =
            history.gaps.iter().filter(|gap| gap.code == GapCode::NoData).map(|gap| gap.message.as_str()).collect();
        let days = (self.analysis.now - history.window.start).hours() / 24.0;
        let (status, loses) = match short.is_empty() {
            _ if history.is_one_instant() || history.nodes.is_empty() => (
                Status::Missing,
                Some("Without it there is at most one instant, and no rule that needs time can run.".to_owned()),
            ),
            true => (Status::Found, None),
            false => (Status::Partial, Some(short.join(" "))),
        };
        let fix = yaml(
            "Run a Prometheus that keeps the whole window. In kube-prometheus-stack, whose default is 10 days:",
            format!("prometheus:\n  prometheusSpec:\n    retention: {}d", (days.ceil() as i64 + 1).clamp(35, 400)),
        );
        let affects = history.is_one_instant().then_some(self.total);
        Check {
            name: "history".to_owned(),
            cluster: None,
            status,
            detail: "Series for the whole window.".to_owned(),
            affects: affects.map(amount),
            share: affects.and_then(|all| self.share(all)),
            fix: loses.is_some().then_some(fix),
            loses,
        }
    }

    fn source(&self, Attempt { cluster, name, outcome }: &Attempt) -> Check {
        let problem = outcome.as_ref().err();
        let entries = self.ledger.entries(self.analysis.filter);
        let in_cluster =
            entries.filter(|entry| cluster.as_ref().is_none_or(|name| *name == entry.node_ledger.node.cluster.name));
        let affects = problem
            .map(|_| in_cluster.map(|entry| entry.totals.all()).sum::<Amount>())
            .filter(|amount| amount.time > GpuTime::ZERO);
        Check {
            name: name.clone(),
            cluster: cluster.as_deref().map(str::to_owned),
            status: problem
                .map_or(Status::Found, |problem| if problem.is_partial { Status::Partial } else { Status::Missing }),
            detail: outcome.clone().unwrap_or_else(|problem| sentence(&problem.cause)),
            affects: affects.map(amount),
            share: affects.and_then(|amount| self.share(amount)).map(rounded),
            loses: problem.map(|problem| problem.effect.clone()),
            fix: problem.map(|problem| match &problem.rbac_rule {
                Some(rbac_rule) => rule(rbac_rule),
                None => Fix { summary: problem.remedy.clone(), snippet: None, language: "yaml" },
            }),
        }
    }
}

fn rule(RbacRule { group, resource, verb }: &RbacRule) -> Fix {
    let quoted = |name: &str| {
        let letters = name.chars().filter(|letter| letter.is_ascii_alphanumeric() || "./-".contains(*letter));
        format!("\"{}\"", letters.collect::<String>())
    };
    let role =
        if *verb == "list" || resource.starts_with("nodes") { "a ClusterRole" } else { "a Role in that namespace" };
    let shipped = match (&**resource, *verb) {
        (_, "list") | ("services/proxy", "get") => " deploy/rbac.yaml has it, with the rest of what an audit needs.",
        ("services/proxy", _) => " deploy/rbac-remote-read.yaml has it.",
        ("pods/proxy", "get") => " deploy/rbac-sampling.yaml has such a Role.",
        _ => "",
    };
    yaml(
        &format!("Add this rule to {role} that is bound to you.{shipped}"),
        format!("- apiGroups: [{}]\n  resources: [{}]\n  verbs: [{verb}]", quoted(group), quoted(resource)),
    )
}

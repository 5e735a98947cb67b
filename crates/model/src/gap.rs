use std::collections::BTreeSet;

use crate::Amount;

/// Something that could not be seen, what that did to the answer, and how to see it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// The kind of gap.
    pub code: GapCode,
    /// What is missing, and its effect.
    pub message: String,
    /// The next thing to try.
    pub remedy: String,
    /// The part of the bill that it is about, where that is known.
    pub affects: Option<Amount>,
}

impl Gap {
    /// A gap of the kind `code`.
    pub fn new(code: GapCode, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { code, message: message.into(), remedy: remedy.into(), affects: None }
    }

    /// The same gap, in a report on several clusters.
    pub fn in_cluster(self, name: &str) -> Self {
        Self { message: format!("Cluster {name}: {}", self.message), ..self }
    }
}

/// The kinds of gap, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapCode {
    /// A source failed part of the way.
    PartialRead,
    /// Nothing passes the filter.
    NoMatch,
    /// The source has nothing for part of the window.
    NoData,
    /// Part of the window was not collected into the store.
    NotCollected,
    /// Some GPU nodes are in the cluster and in no metric.
    UnseenNodes,
    /// Two clusters were read as one.
    MergedClusters,
    /// Some nodes offer a resource that may be an accelerator, and is in no table.
    UnknownResource,
    /// Some pods had GPUs on nodes that are no machines.
    VirtualNodes,
    /// No price was found for some nodes.
    Unpriced,
    /// Some nodes, or some of their time, are in no row of the bill.
    Unbilled,
    /// The bill has machines with GPUs that are no node.
    UnmatchedBill,
    /// The bill has more hours for some machines than they can have run.
    RepeatedBill,
    /// A closed month could not be worked out again.
    NoAdjustment,
    /// Two windows that are compared differ in what is known of them.
    UnlikeWindows,
    /// Some GPUs were held with no telemetry.
    Unmeasured,
    /// Neither requests nor telemetry say who holds the GPUs.
    UnknownHolders,
    /// Some pods have DRA claims whose devices are not known.
    UnknownClaims,
    /// KAI's reservation pods pay for pods whose fractions are not known.
    UnknownSharers,
    /// Some telemetry could not be matched to a node.
    UnmatchedTelemetry,
    /// Some model servers could not be matched to a pod with a GPU.
    UnmatchedServers,
    /// Pods' phases are missing, so finished pods can't be told from running ones.
    NoPhases,
    /// The data is of one instant.
    OneInstant,
    /// The number of GPUs in some nodes is inferred from what they advertise.
    AssumedGpus,
    /// Some prices are estimates.
    EstimatedPrice,
    /// Some nodes don't say whether they are spot.
    AssumedOnDemand,
    /// The owners of some holders are not known.
    UnknownOwner,
    /// Some holders are known from telemetry alone.
    HoldersFromTelemetry,
    /// Some of a cluster's objects could not be read, or are not those of its metrics.
    UnreadObjects,
    /// Cluster state is missing for a while within the window.
    StateHole,
    /// Telemetry does not say which GPUs some pods are on.
    PooledActivity,
    /// Some GPUs were busy while no pod held them.
    UnheldActivity,
    /// A label that was asked for is not exported.
    NoLabels,
    /// Unit costs leave out some time, or use a stricter latency than the target.
    PartialUnits,
    /// A budget names a team that paid for nothing.
    IdleBudget,
    /// Some samples were impossible.
    DroppedSamples,
    /// A rule lacks its input.
    RuleAbstained,
    /// A cluster has none of an input that only some rules need.
    MissingInput,
}

impl GapCode {
    /// The code as documents spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PartialRead => "partial-read",
            Self::NoMatch => "no-match",
            Self::NoData => "no-data",
            Self::UnseenNodes => "unseen-nodes",
            Self::MergedClusters => "merged-clusters",
            Self::UnknownResource => "unknown-resource",
            Self::VirtualNodes => "virtual-nodes",
            Self::Unpriced => "unpriced",
            Self::Unmeasured => "unmeasured",
            Self::UnknownHolders => "unknown-holders",
            Self::NotCollected => "not-collected",
            Self::Unbilled => "unbilled",
            Self::UnmatchedBill => "unmatched-bill",
            Self::RepeatedBill => "repeated-bill",
            Self::NoAdjustment => "no-adjustment",
            Self::UnlikeWindows => "unlike-windows",
            Self::UnknownClaims => "unknown-claims",
            Self::UnknownSharers => "unknown-sharers",
            Self::UnmatchedTelemetry => "unmatched-telemetry",
            Self::UnmatchedServers => "unmatched-servers",
            Self::NoPhases => "no-phases",
            Self::OneInstant => "one-instant",
            Self::AssumedGpus => "assumed-cards",
            Self::EstimatedPrice => "estimated-price",
            Self::AssumedOnDemand => "assumed-on-demand",
            Self::UnknownOwner => "unknown-owner",
            Self::HoldersFromTelemetry => "holders-from-telemetry",
            Self::UnreadObjects => "unread-objects",
            Self::StateHole => "state-hole",
            Self::PooledActivity => "pooled-activity",
            Self::UnheldActivity => "unheld-activity",
            Self::NoLabels => "no-labels",
            Self::PartialUnits => "partial-units",
            Self::IdleBudget => "idle-budget",
            Self::DroppedSamples => "dropped-samples",
            Self::RuleAbstained => "rule-abstained",
            Self::MissingInput => "missing-input",
        }
    }
}

/// The first few distinct `names` for a message: `a, b, c and 4 more`.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 3;
    let names: BTreeSet<String> = names.into_iter().map(|name| name.to_string()).collect();
    let shown = names.iter().take(SHOWN).cloned().collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// A count with its noun: `1 node`, `2 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A clause as a sentence.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.trim_end_matches('.').chars();
    letters.next().map(|first| format!("{}{}.", first.to_uppercase(), letters.as_str())).unwrap_or_default()
}

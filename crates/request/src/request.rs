use std::num::NonZeroUsize;
use std::path::PathBuf;

use ledger::{Grouping, Key};
use model::Provider;
use plan::Action;
use settings::RuleName;

use crate::selection::Selection;
use crate::subject::SubjectName;

/// A request for one document.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// What the GPUs cost, who paid, which part was waste and why. With rules, only their findings are listed.
    Audit(Selection, Vec<RuleName>),
    /// Who spent what.
    Cost(Selection, Grouping),
    /// The spend over time, over the week, and by payer.
    Profile(Selection),
    /// Every GPU of every node.
    Gpus(Selection),
    /// What to change, in order.
    Plan(Selection, WhatIf),
    /// The files of a plan, or of one of its steps.
    Manifests {
        /// The part of the history.
        selection: Selection,
        /// What the plan may not do.
        what_if: WhatIf,
        /// The ID of the only step that is wanted.
        step: Option<String>,
    },
    /// One workload, pod or node on one timeline.
    Inspect(Selection, SubjectName),
    /// What changed since an earlier window.
    Compare(Selection, Against),
    /// What each team is charged for a month.
    Statement {
        /// The teams. It must name no window.
        selection: Selection,
        /// `2026-11`, `last-month` or `this-month`.
        month: String,
        /// Whether to freeze the statement in the history store, and on which terms.
        close: Option<Closing>,
    },
    /// How many nodes of each type to reserve or renew.
    Commit(Selection, CommitTerms),
    /// Where the cost of a month or a quarter lands.
    Forecast(Selection, ForecastQuery),
    /// What some manifests would change.
    Estimate(Selection, EstimateQuery),
    /// Each queue's quota, use and waits.
    Queues(Selection, QueueLimits),
    /// A few lines for each team.
    Digest(Selection),
    /// Which inputs were found, and how to turn on the others.
    Doctor(Selection),
    /// The price of each node.
    NodePrices(Selection),
    /// The clouds' list prices.
    ListPrices(ListPriceQuery),
    /// The checkpoints in a folder or a bucket.
    Checkpoints(CheckpointQuery),
    /// What one rule finds, or each of them.
    Explain(Option<RuleName>),
    /// A question in plain English, which stands for one of the other requests.
    Ask {
        /// The window and the filters that were given beside the question.
        selection: Selection,
        /// The question.
        question: String,
        /// Whether the window of `selection` counts even if the question names one.
        window_wins: bool,
    },
}

/// What a plan may not do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WhatIf {
    /// The only actions that it may take; with none, all.
    pub only: Vec<Action>,
    /// The IDs of steps that it may not take.
    pub without: Vec<String>,
}

/// The terms on which nodes could be reserved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitTerms {
    /// The fraction off the on-demand price, in place of the published ones.
    pub discount: Option<f64>,
    /// The length of the term.
    pub months: u32,
}

impl CommitTerms {
    /// For a year, unless `months` is given.
    pub fn new(discount: Option<f64>, months: Option<u32>) -> Self {
        Self { discount, months: months.unwrap_or(12) }
    }
}

/// What to forecast.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForecastQuery {
    /// A month or a quarter; with none, the month in which the data ends.
    pub period: Option<String>,
    /// What makes a row.
    pub keys: Vec<Key>,
    /// Whether to hand each pool's unallocated cost to its holders.
    pub share_unallocated: bool,
}

/// The limits under which the queues' jobs are replayed. With none, nothing is replayed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueLimits {
    /// Queues, each with its GPUs.
    pub quotas: Vec<(String, u32)>,
    /// Pools, each with its nodes.
    pub nodes: Vec<(String, u32)>,
}

/// What to estimate.
#[derive(Clone, Debug, PartialEq)]
pub struct EstimateQuery {
    /// The manifests that would be applied.
    pub manifests: Vec<ManifestSource>,
    /// The same before the change, if they are known.
    pub base: Vec<ManifestSource>,
}

/// Where some manifests are.
#[derive(Clone, Debug, PartialEq)]
pub enum ManifestSource {
    /// In a file, of which `-` is standard input.
    File(PathBuf),
    /// In this text.
    Text(String),
}

/// The earlier side of a comparison.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Against {
    /// The window just before the later one.
    #[default]
    WindowBefore,
    /// A month, a quarter, a day, `FROM..TO`, or a length before the later window.
    Window(String),
    /// An audit that was saved as JSON.
    SavedAudit(PathBuf),
}

/// Which list prices to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListPriceQuery {
    /// Only this cloud's.
    pub provider: Option<Provider>,
    /// Only this region's. `*` stands for any text.
    pub region: Option<String>,
    /// Only this GPU model's.
    pub gpu_model: Option<String>,
    /// Only this instance type's. `*` stands for any text.
    pub instance_type: Option<String>,
}

/// Where to look for checkpoints, and what to say of them.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckpointQuery {
    /// A folder, or the URL of a prefix in a bucket.
    pub place: PathBuf,
    /// The S3-compatible server, if it is not AWS.
    pub endpoint: Option<String>,
    /// The bucket's region.
    pub region: Option<String>,
    /// How many of each run's latest checkpoints to keep, in place of the setting.
    pub keep_last: Option<NonZeroUsize>,
    /// Whether to list each checkpoint, and not only each run.
    pub with_each: bool,
    /// Whether to make the files of `--write`.
    pub with_files: bool,
}

impl Request {
    /// Its window and filters, if it reads a history.
    pub fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Audit(selection, _)
            | Self::Cost(selection, _)
            | Self::Profile(selection)
            | Self::Gpus(selection)
            | Self::Plan(selection, _)
            | Self::Manifests { selection, .. }
            | Self::Inspect(selection, _)
            | Self::Compare(selection, _)
            | Self::Statement { selection, .. }
            | Self::Commit(selection, _)
            | Self::Forecast(selection, _)
            | Self::Estimate(selection, _)
            | Self::Queues(selection, _)
            | Self::Digest(selection)
            | Self::Doctor(selection)
            | Self::NodePrices(selection)
            | Self::Ask { selection, .. } => Some(selection),
            Self::ListPrices(_) | Self::Checkpoints(_) | Self::Explain(_) => None,
        }
    }

    /// Like [`Self::selection`], to change it.
    pub fn selection_mut(&mut self) -> Option<&mut Selection> {
        match self {
            Self::Audit(selection, _)
            | Self::Cost(selection, _)
            | Self::Profile(selection)
            | Self::Gpus(selection)
            | Self::Plan(selection, _)
            | Self::Manifests { selection, .. }
            | Self::Inspect(selection, _)
            | Self::Compare(selection, _)
            | Self::Statement { selection, .. }
            | Self::Commit(selection, _)
            | Self::Forecast(selection, _)
            | Self::Estimate(selection, _)
            | Self::Queues(selection, _)
            | Self::Digest(selection)
            | Self::Doctor(selection)
            | Self::NodePrices(selection)
            | Self::Ask { selection, .. } => Some(selection),
            Self::ListPrices(_) | Self::Checkpoints(_) | Self::Explain(_) => None,
        }
    }
}

impl From<Option<String>> for Against {
    fn from(window: Option<String>) -> Self {
        window.map_or(Self::WindowBefore, Self::Window)
    }
}

/// The terms on which a month is closed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Closing {
    /// Only if its history is whole, and its bill has no repeated rows.
    Whole,
    /// As it is.
    Partial,
}

//! What every document has.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What every document starts with.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Header {
    /// The kind of document and its version, such as `gpuspend.audit/v1`.
    pub schema: Cow<'static, str>,
    /// The time that it covers. Null for a document that reads no history.
    pub window: Option<Window>,
    /// The ISO 4217 code of all money in it.
    pub currency: String,
    /// False when a source failed, so that figures may be too small.
    pub complete: bool,
    /// Whether the fleet is the built-in, invented one.
    pub synthetic: bool,
    /// The conditions that narrow it, such as `team=search`. Alternatives are joined by `|`.
    pub filters: Vec<String>,
    /// What could not be seen, the gravest first.
    pub gaps: Vec<Gap>,
}

impl Header {
    /// The gaps for which a figure is not of the whole time that it seems to be of.
    pub fn holes(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| ["no-data", "not-collected", "unlike-windows"].contains(&&*gap.code))
    }

    /// Whether a reader must know something before any figure.
    pub(crate) fn has_notices(&self) -> bool {
        !self.complete || self.synthetic || !self.filters.is_empty() || self.holes().next().is_some()
    }
}

/// A stretch of time.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Window {
    /// The first moment, in RFC 3339.
    pub from: String,
    /// The first moment after it, in RFC 3339.
    pub to: String,
    /// The time zone of days, months and hours of the day.
    pub timezone: String,
    /// The window in words, in that time zone.
    #[serde(skip)]
    pub title: String,
    /// Its length.
    #[serde(skip)]
    pub hours: f64,
}

/// Something that could not be seen.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Gap {
    /// Its kind, such as `unmeasured` or `unpriced`.
    pub code: Cow<'static, str>,
    /// What is missing, and what that did to the answer.
    pub message: String,
    /// The next thing to try.
    pub remedy: String,
    /// The part of the bill that it is about. Null where that is not known.
    pub affects: Option<Amount>,
}

/// GPU time and its cost.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Amount {
    /// Physical GPUs times hours.
    pub gpu_hours: f64,
    /// The cost of the GPU-hours that have a price.
    pub cost: f64,
    /// The part of `gpu_hours` that has no price, and so is in no cost.
    pub unpriced_gpu_hours: f64,
}

impl std::ops::Add for Amount {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            gpu_hours: self.gpu_hours + other.gpu_hours,
            cost: self.cost + other.cost,
            unpriced_gpu_hours: self.unpriced_gpu_hours + other.unpriced_gpu_hours,
        }
    }
}

/// An amount for each of `used`, `underused`, `idle`, `failed`, `unmeasured`, `unallocated` and `empty`.
pub type Buckets = IndexMap<&'static str, Amount>;

/// A workload, a node, a pool, a model or a volume.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Subject {
    /// A workload's Kubernetes kind, `Node`, `Pool`, `Model` or `Volume`.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// The namespace of a workload or a volume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Its cluster.
    pub cluster: String,
}

impl Subject {
    /// Its name, after its namespace if it has one.
    pub(crate) fn path(&self) -> String {
        self.namespace.as_ref().map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }
}

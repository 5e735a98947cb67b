//! The wire types. Their comments become the descriptions in the published JSON Schemas.

mod answer;
mod audit;
mod bill;
mod cards;
mod checkpoints;
mod collect;
mod compare;
mod cost;
mod digest;
mod doctor;
mod explain;
mod files;
mod guard;
mod inspect;
mod plan;
mod prices;
mod profile;
mod statement;
mod units;

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::answer::{Asked, Document, Told};
pub use self::audit::{Audit, Estimate, Finding, Fleet, HourOfDay, Kpi, Slice, Subject};
pub use self::bill::{Budget, Reconciliation, UnbilledNode, UnmatchedResource, UnusedCommitment};
pub use self::cards::{Card, Cards, NodeCards};
pub use self::checkpoints::{Checkpoint, Checkpoints, Portion, Run, Storage};
pub use self::collect::{Collected, Collection};
pub use self::compare::{BeforeAndAfter, Comparison, FindingInBrief, ModelMovement, Movement, Saving, TeamMovement};
pub use self::cost::{Cost, Row, Total};
pub use self::digest::{Digest, Overnight, TeamDigest};
pub use self::doctor::{Check, Doctor, Fix, Status};
pub use self::explain::{Explanation, Rules};
pub use self::files::{File, Files};
pub use self::guard::{Guarded, Guarding, PauseRecord};
pub use self::inspect::{Charge, Event, Inspection, Point};
pub use self::plan::{Advice, AutoscaledPool, Declined, Headline, Plan, PlanTotals, Step, StepFigures, Term};
pub use self::prices::{Catalog, Listing, NodePrice, NodePrices};
pub use self::profile::{HourOfWeek, Period, Profile};
pub use self::statement::{Basis, Charges, Line, LineKind, LineNode, Statement, TeamCharges};
pub use self::units::{ServedModel, Units};

/// The name of a document, its schema as a whole, and its schema as a part of another.
type Entry = (&'static str, fn(&mut SchemaGenerator) -> Schema, fn(&mut SchemaGenerator) -> Schema);

const ALL: [Entry; 18] = [
    entry::<Audit>(Audit::SCHEMA),
    entry::<Cost>(Cost::SCHEMA),
    entry::<Plan>(Plan::SCHEMA),
    entry::<NodePrices>(NodePrices::SCHEMA),
    entry::<Catalog>(Catalog::SCHEMA),
    entry::<Inspection>(Inspection::SCHEMA),
    entry::<Checkpoints>(Checkpoints::SCHEMA),
    entry::<Statement>(Statement::SCHEMA),
    entry::<Comparison>(Comparison::SCHEMA),
    entry::<Collection>(Collection::SCHEMA),
    entry::<Doctor>(Doctor::SCHEMA),
    entry::<Rules>(Rules::SCHEMA),
    entry::<Profile>(Profile::SCHEMA),
    entry::<Cards>(Cards::SCHEMA),
    entry::<Digest>(Digest::SCHEMA),
    entry::<Asked>(Asked::SCHEMA),
    entry::<Files>(Files::SCHEMA),
    entry::<Guarding>(Guarding::SCHEMA),
];

const fn entry<T: JsonSchema>(name: &'static str) -> Entry {
    (name, SchemaGenerator::root_schema_for::<T>, SchemaGenerator::subschema_for::<T>)
}

/// The name and JSON Schema of every document.
pub fn schemas() -> [(&'static str, Schema); ALL.len()] {
    ALL.map(|(name, whole, _)| (name, whole(&mut SchemaGenerator::default())))
}

/// The same as the components of an OpenAPI document, and a reference to each document among them.
pub fn components() -> (Map<String, Value>, [(&'static str, Schema); ALL.len()]) {
    let settings = SchemaSettings::default().with(|own| own.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let references = ALL.map(|(name, _, part)| (name, part(&mut generator)));
    (generator.take_definitions(true), references)
}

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
    pub(crate) fn holes(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|own| ["no-data", "not-collected", "unlike-windows"].contains(&&*own.code))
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
    /// Physical cards times hours.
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

//! The wire types. Their comments become the descriptions in the published JSON Schemas.

mod answer;
mod audit;
mod bill;
mod checkpoints;
mod collect;
mod commit;
mod compare;
mod cost;
mod digest;
mod doctor;
mod estimate;
mod explain;
mod files;
mod forecast;
mod gpu_map;
mod guard;
mod header;
mod inspect;
mod plan;
mod prices;
mod profile;
mod queues;
mod statement;
mod units;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};

pub use self::answer::{Asked, Document, Told};
pub use self::audit::{Audit, Estimate, Finding, Fleet, HourOfDay, Kpi, Slice};
pub use self::bill::{Budget, Reconciliation, UnbilledNode, UnmatchedResource, UnusedCommitment};
pub use self::checkpoints::{Checkpoint, Checkpoints, Portion, Run, Storage};
pub use self::collect::{Collected, Collection};
pub use self::commit::{Commit, CommitOption, DemandPoint, Elsewhere, Expiry, MachineKey};
pub use self::compare::{BeforeAndAfter, Comparison, FindingInBrief, ModelMovement, Movement, Saving, TeamMovement};
pub use self::cost::{Cost, Row, Total};
pub use self::digest::{Digest, Overnight, TeamDigest};
pub use self::doctor::{Check, Doctor, Fix, Status};
pub use self::estimate::{AddedNodes, EstimatedWorkload, Estimation, WorkloadAdvice};
pub use self::explain::{Explanation, Rules};
pub use self::files::{File, Files};
pub use self::forecast::{Forecast, ForecastDay, ForecastRow, Outlook};
pub use self::gpu_map::{GpuMap, GpuStatus, NodeGpus};
pub use self::guard::{Guarded, Guarding, PauseRecord};
pub use self::header::{Amount, Buckets, Gap, Header, Subject, Window};
pub use self::inspect::{Charge, Event, Inspection, Point};
pub use self::plan::{
    Advice, AutoscaledPool, Declined, Headline, Latency, Plan, PlanTotals, PlannedWorkload, Slowdown, Speed, Speeds,
    Step, StepFigures, Term, WeighedMachine,
};
pub use self::prices::{Catalog, Listing, NodePrice, NodePrices};
pub use self::profile::{HourOfWeek, Period, Profile};
pub use self::queues::{
    NeverFits, QueuePoint, QueueRow, QueueWhatIf, Queues, QueuesWhatIf, WaitHours, WaitingGpuHours,
};
pub use self::statement::{Basis, Charges, Item, Line, LineKind, LineNode, MonthBefore, Statement, TeamCharges};
pub use self::units::{ApiComparison, ServedModel, Units};

/// The name of a document, its schema as a whole, and its schema as a part of another.
type Entry = (&'static str, fn(&mut SchemaGenerator) -> Schema, fn(&mut SchemaGenerator) -> Schema);

const ALL: [Entry; 22] = [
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
    entry::<GpuMap>(GpuMap::SCHEMA),
    entry::<Digest>(Digest::SCHEMA),
    entry::<Asked>(Asked::SCHEMA),
    entry::<Files>(Files::SCHEMA),
    entry::<Guarding>(Guarding::SCHEMA),
    entry::<Commit>(Commit::SCHEMA),
    entry::<Forecast>(Forecast::SCHEMA),
    entry::<Estimation>(Estimation::SCHEMA),
    entry::<Queues>(Queues::SCHEMA),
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
    let settings = SchemaSettings::default().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let references = ALL.map(|(name, _, part)| (name, part(&mut generator)));
    (generator.take_definitions(true), references)
}

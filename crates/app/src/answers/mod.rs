//! One file for each document. Each asks the ledger, the rules or the plan, and copies what they say.

pub(crate) mod audit;
pub(crate) mod bill;
pub(crate) mod checkpoints;
pub(crate) mod collect;
pub(crate) mod commit;
pub(crate) mod compare;
pub(crate) mod cost;
pub(crate) mod digest;
pub(crate) mod doctor;
pub(crate) mod estimate;
pub(crate) mod explain;
pub(crate) mod gpus;
pub(crate) mod guard;
mod inputs;
pub(crate) mod inspect;
pub(crate) mod names;
mod optional_inputs;
pub(crate) mod plan;
pub(crate) mod prices;
pub(crate) mod profile;
mod queue_inputs;
pub(crate) mod queues;
mod speeds;
pub(crate) mod statement;
pub(crate) mod summary;
pub(crate) mod units;

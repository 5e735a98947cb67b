//! Who waited for GPUs and why, and what other quotas or nodes would have changed.
//!
//! ```text
//! ledger ─ nodes, jobs ─ Record ─ causes
//!                          └─ what_if ─ admission
//! ```
//!
//! Only whole GPUs count. Nodes whose GPUs are shared or partitioned are left out, with their pods.

pub mod admission;
mod causes;
mod job;
mod jobs;
mod nodes;
mod record;
mod unnamed;
mod unstarted;
mod waits;
mod what_if;

pub use self::causes::{Cause, Causes, Stranded};
pub use self::job::Job;
pub use self::nodes::NodeClass;
pub use self::record::{QueueRecord, Record};
pub use self::waits::Waits;
pub use self::what_if::{Limits, Replayed};

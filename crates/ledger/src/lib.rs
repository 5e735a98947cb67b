//! Puts every GPU-hour of a [`History`] into one bucket, with one payer, at one price.
//!
//! A node's time is first divided among its pods, step by step, and summed into lines of whole GPU-microseconds.
//! A line is priced only when a report groups it, so the totals of all groupings are equal to the last digit.

mod attribution;
mod commitment_use;
mod commitments;
mod counted;
mod coverage;
mod daily_forecast;
mod days;
mod deploys;
mod energy;
mod events;
mod filter;
mod gaps;
mod goodput;
mod gpus;
mod grouping;
mod hourly;
mod key;
mod key_values;
mod kpi;
mod ledger;
mod meter;
mod node_ledger;
mod optional;
mod overhead;
mod peaks;
mod periods;
mod pricing;
mod reconciliation;
mod runs;
mod timeline;
mod totals;
mod units;

pub use model::Amount;

pub use self::commitment_use::Unused;
pub use self::commitments::{Commitments, Drawn};
pub use self::coverage::Input;
pub use self::daily_forecast::DailyForecast;
pub use self::days::{Day, KnownDays};
pub use self::energy::Energy;
pub use self::events::{Event, events};
pub use self::filter::{Condition, Filter, FilterError};
pub use self::goodput::median;
pub use self::gpus::{PhysicalGpu, gpus};
pub use self::grouping::{Grouping, Row, Sort, Table};
pub use self::key::{Key, KeyError, NONE, UNALLOCATED};
pub use self::kpi::Kpi;
pub use self::ledger::Ledger;
pub use self::node_ledger::{Activity, Entry, HourlyLoad, NodeLedger};
pub use self::optional::Optional;
pub use self::overhead::{pool_of, running_shares};
pub use self::peaks::Peak;
pub use self::pricing::{CpuRates, Estimate, Offering, OtherSeller, Price, PriceSource, Pricer};
pub use self::reconciliation::Reconciliation;
pub use self::runs::{attempts, runs};
pub use self::timeline::{Charge, Part, Point, charges, timeline};
pub use self::totals::{Bucket, Totals};
pub use self::units::{Unit, WorkDone};

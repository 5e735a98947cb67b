//! The money around a ledger: monthly statements and their corrections, forecasts, budgets, what to reserve, and
//! comparisons of two windows.

mod adjustments;
mod basis;
mod budgets;
mod causes;
mod chargeback;
mod comparison;
mod demand;
mod forecast;
mod items;
mod progress;
mod published_discounts;
mod reservations;
mod statement;
mod summary;

pub use self::basis::Basis;
pub use self::budgets::{BudgetStatus, budget_history_start, budget_statuses};
pub use self::causes::Causes;
pub use self::comparison::{BeforeAndAfter, Change, Comparison, Incomparable, ModelChange, Saving, compare};
pub use self::demand::Demand;
pub use self::forecast::{Forecast, Outlook, forecast, forecast_history_start};
pub use self::items::Item;
pub use self::reservations::{Expiry, Reservable, expiries, reservable};
pub use self::statement::{Charges, Line, LineKind, LineNode, Statement, TeamBudget, TeamCharges};
pub use self::summary::{FindingSummary, ModelSummary, Slice, StepSummary, Summary, WorkloadSummary};

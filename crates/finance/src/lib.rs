//! The money around a ledger: monthly statements and their corrections, budgets, and comparisons of two windows.

mod adjustments;
mod basis;
mod budgets;
mod causes;
mod chargeback;
mod comparison;
mod progress;
mod statement;
mod summary;

pub use self::basis::Basis;
pub use self::budgets::{BudgetStatus, budget_history_start, budget_statuses};
pub use self::causes::Causes;
pub use self::comparison::{BeforeAndAfter, Change, Comparison, Incomparable, ModelChange, Saving, compare};
pub use self::statement::{Charges, Line, LineKind, LineNode, Statement, TeamBudget, TeamCharges};
pub use self::summary::{FindingSummary, ModelSummary, Slice, StepSummary, Summary, WorkloadSummary};

//! Joins the rows of a cloud's bill to the nodes of a history, and says what is left over on either side.
//!
//! ```text
//! Cells ─ Dialect ─> Charge ─ Join::add ─> sums by node and period ─ Join::finish ─> Bill
//! ```
//!
//! A row is summed and dropped, so memory follows the GPU nodes and not the bill.

mod billed_rates;
mod charge;
mod dialect;
mod join;
mod keys;
mod machine;
mod reservations;

use std::collections::BTreeSet;

use model::{Money, Span};

pub use self::billed_rates::BilledRates;
pub use self::charge::Cells;
pub use self::dialect::Dialect;
pub use self::join::{BillError, Join};

/// What a bill says of one history. All money is amortized, and within the history's window.
#[derive(Debug, Default)]
pub struct Bill {
    /// The formats of its files.
    pub formats: BTreeSet<&'static str>,
    /// From the start of its first row to the end of its last.
    pub period: Span,
    /// All its rows.
    pub rows: u64,
    /// The rows in the window that are for the time of one of the nodes, or of any other machine with GPUs.
    pub gpu_rows: u64,
    /// For each node of the history, its rates, if it is in any row.
    pub billed_rates_by_node: Vec<Option<BilledRates>>,
    /// The places in the history of the nodes that ran in a capacity reservation, which is billed without them too.
    pub reserved_nodes: BTreeSet<usize>,
    /// What is billed for time that the history has.
    pub matched: Money,
    /// What is billed for the same nodes at other times: as they start, as they stop, or where there is no data.
    pub outside: Money,
    /// The credits on the nodes, and the corrections that have no row to correct. They are in no rate.
    pub credits: Money,
    /// The cost of the periods in which a machine is billed for more time than it can have run.
    pub repeated: Money,
    /// The machines with GPUs that are no node, the most expensive first.
    pub strays: Vec<Item>,
    /// Each commitment that covers GPUs, with their part of what was paid and not used.
    pub commitments: Vec<Item>,
}

/// Some rows of a bill.
#[derive(Clone, Debug, Default)]
pub struct Item {
    /// The ID of their resource or commitment.
    pub id: String,
    /// What the first of them says.
    pub description: String,
    /// How many there are.
    pub rows: u64,
    /// Their cost.
    pub cost: Money,
}

impl Bill {
    /// The commitment that was paid and not used.
    pub fn unused(&self) -> Money {
        self.commitments.iter().map(|item| item.cost).sum()
    }

    /// The cost of the machines that are no node.
    pub fn unmatched(&self) -> Money {
        self.strays.iter().map(|item| item.cost).sum()
    }

    /// All that it charges for GPUs.
    pub fn billed(&self) -> Money {
        self.matched + self.outside + self.unmatched() + self.unused()
    }
}

//! Collected history: one Parquet file for each cluster and day. `docs/store-format.md` is the format.
//!
//! ```text
//! Folded series ─┐                 ┌─ encode ─> bytes
//! Snapshot ──────┴─> Stretch::add ─┤
//!                                  └─ decode <─ bytes
//! ```
//!
//! Series are kept as they were folded, and not as they were put together. What a pod or a hole means often depends on
//! the next day, and this way a window that is read from the store takes the same path as one that is read live.

mod columns;
mod decode;
mod encode;
mod paths;
mod receipt;
mod seal;
mod stretch;

pub use encode::Usage;
pub use paths::{DAYS, DayFile, MARKER, STATEMENTS, day_of, days_of, receipt_path, statement_path};
pub use receipt::{Marker, Receipt};
pub use stretch::{SeriesKey, Stretch};

/// The version that is written. Every earlier one is read.
pub const FORMAT: u32 = 1;

/// Why a file can't be read.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// A later release wrote it.
    #[error("it has format {0}, and this gpuspend knows format {FORMAT}. Upgrade gpuspend")]
    Newer(u32),
    /// Its checksum holds, so a later release or another program must have written it.
    #[error("it is whole, and has a row that this gpuspend can't read. Upgrade gpuspend")]
    Foreign,
    /// It is not as it was written.
    #[error("{0}")]
    Damaged(String),
}

impl FormatError {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    /// Refuses a file of a later format.
    pub fn check(format: u32) -> Result<(), Self> {
        if format > FORMAT { Err(Self::Newer(format)) } else { Ok(()) }
    }
}

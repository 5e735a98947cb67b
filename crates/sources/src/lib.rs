//! Reads series from a metrics store or from files. It knows the wire formats, and nothing of what a series means.

mod files;
mod reply;
mod store;

pub use files::{Dump, FileError, Timing, read_files, read_text};
pub use store::{Address, AddressError, Failure, Protocol, Store, StoreError};

//! What a long-running process keeps between requests.
//!
//! One thread reads windows in turn, and requests only look at what it has read. So many requests can't flood a source.

pub(crate) mod reader;
pub(crate) mod windows;
pub(crate) mod workers;

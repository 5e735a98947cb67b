//! Documents that come back as input. Each is parsed here, once, into domain types.

pub(crate) mod audit;
pub(crate) mod statement;
mod time;

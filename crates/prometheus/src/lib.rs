//! A client of Prometheus, and of any metrics backend with its API.

mod about;
mod answer;
mod backend;
mod error;
mod export;
mod http;
mod keyring;
mod link;
mod protocol;
mod query;
mod refusal;
mod remote_read;
mod slices;
mod steady;

pub use self::about::MetricNames;
pub use self::backend::Backend;
pub use self::error::BackendError;
pub use self::http::{Proxy, Route};
pub use self::keyring::{AccessError, Keyring};
pub use self::protocol::Protocol;
pub use self::slices::Failure;

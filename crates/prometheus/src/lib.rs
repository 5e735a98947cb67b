//! A client of Prometheus, and of any metrics backend with its API. It reads by remote read, or by queries.

mod about;
mod answer;
mod backend;
mod error;
mod http;
mod keyring;
mod query;
mod refusal;
mod remote_read;

pub use self::about::MetricNames;
pub use self::backend::{Backend, Failure, Protocol};
pub use self::error::BackendError;
pub use self::http::{Proxy, Route};
pub use self::keyring::{AccessError, Keyring};

//! What the HTTP clients share: connections, TLS, retries, and a log line for each request.

mod address;
mod causes;
mod connection;
mod response;
mod retry;
mod runtime;

pub use self::address::{Address, AddressError, without_secrets};
pub use self::causes::{causes, excerpt, root_cause};
pub use self::connection::{CONNECT_TIMEOUT, Connection, ConnectionError, Transport, USER_AGENT};
pub use self::response::{READ_TIMEOUT, RequestLog, Response};
pub use self::retry::{LONGEST_WAIT, Retry, retry};
pub use self::runtime::shared_runtime;

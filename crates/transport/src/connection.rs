//! An HTTP client that runs on the thread that uses it.
//!
//! reqwest's blocking client hands every piece of a body from one thread to another, and on a large read those
//! switches take a third of the time.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Identity, Proxy};
use tokio::runtime::{Builder, Runtime};

use crate::address::{Address, without_secrets};
use crate::causes::root_cause;
use crate::response::{RequestLog, Response};
use crate::runtime::install_tls;

/// The `User-Agent` of every request.
pub const USER_AGENT: &str = concat!("gpuspend/", env!("CARGO_PKG_VERSION"));
/// The longest wait for a connection.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a request got no response. Each message reads on from the server's name.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    /// No connection could be made.
    #[error("can't be reached: {0}")]
    Unreachable(String),
    /// The server took the connection and then said nothing.
    #[error("does not answer in time")]
    Silent,
    /// One side does not trust the other.
    #[error("can't be reached over TLS: {0}")]
    Tls(String),
    /// The request could not be built.
    #[error("rejected a request: {0}")]
    Rejected(String),
    /// The connection broke.
    #[error("cut off its answer: {0}")]
    CutOff(String),
}

/// How a server is reached and trusted.
#[derive(Clone, Default)]
pub struct Transport {
    /// Authorities besides the system's.
    pub authorities: Vec<Certificate>,
    /// The client certificate.
    pub identity: Option<Identity>,
    /// Whether any certificate is accepted.
    pub is_insecure: bool,
    /// A proxy in place of the environment's.
    pub proxy: Option<Proxy>,
}

/// A client for one server.
pub struct Connection {
    client: Client,
    has_secret_paths: bool,
    runtime: Runtime,
}

impl Connection {
    /// A client for the server at `address`. Nothing is sent yet.
    pub fn new(address: &Address, transport: &Transport) -> Result<Self, ConnectionError> {
        install_tls();
        let Transport { authorities, identity, is_insecure, proxy } = transport.clone();
        let builder =
            Client::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIMEOUT).redirect(Policy::none());
        let builder = match proxy {
            Some(proxy) => builder.proxy(proxy),
            None if address.is_loopback() => builder.no_proxy(),
            None => builder,
        };
        let builder = identity.into_iter().fold(builder, |builder, identity| builder.identity(identity));
        let builder = if address.is_encrypted() {
            builder.tls_certs_merge(authorities).tls_danger_accept_invalid_certs(is_insecure)
        } else {
            // Loading the system's certificates takes time, and fails on an image that has none.
            builder.tls_certs_only(authorities)
        };
        let failed = |error: &(dyn std::error::Error + 'static)| ConnectionError::Unreachable(root_cause(error));
        Ok(Self {
            has_secret_paths: false,
            client: builder.build().map_err(|error| failed(&error))?,
            runtime: Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?,
        })
    }

    /// For a server whose paths are credentials, as those of a webhook are. The log then shows only the host.
    pub fn with_secret_paths(self) -> Self {
        Self { has_secret_paths: true, ..self }
    }

    /// Sends `request`, and waits at most `timeout` for the answer to begin.
    pub fn send(&self, request: http::Request<Vec<u8>>, timeout: Duration) -> Result<Response<'_>, ConnectionError> {
        let cause = |error: reqwest::Error| root_cause(&error.without_url());
        let request = reqwest::Request::try_from(request).map_err(|error| ConnectionError::Rejected(cause(error)))?;
        let url = request.url();
        let shown_url = if self.has_secret_paths { url.origin().ascii_serialization() } else { without_secrets(url) };
        let log = RequestLog::start(request.method(), &shown_url);
        let answer = self.runtime.block_on(async { tokio::time::timeout(timeout, self.client.execute(request)).await });
        let response =
            answer.map_err(|_| ConnectionError::Silent)?.map_err(|error| match (error.is_connect(), cause(error)) {
                (_, cause) if cause.to_ascii_lowercase().contains("certificate") => ConnectionError::Tls(cause),
                (true, cause) => ConnectionError::Unreachable(cause),
                (false, cause) => ConnectionError::CutOff(cause),
            })?;
        Ok(Response::new(&self.runtime, http::Response::from(response), cause, log))
    }
}

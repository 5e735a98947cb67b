//! An HTTP client that runs on the thread that uses it.
//!
//! reqwest's blocking client hands every piece of a body from one thread to another, and on a large read those
//! switches take a third of the time.

use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Identity, Proxy};
use tokio::runtime::{Builder, Runtime};

use super::{Address, StoreError};
use crate::net::{CONNECT_TIMEOUT, Response, USER_AGENT, install_tls, root_cause};

/// How a server is reached and trusted.
#[derive(Clone, Default)]
pub(crate) struct Transport {
    /// Authorities besides the system's.
    pub authorities: Vec<Certificate>,
    pub identity: Option<Identity>,
    pub is_insecure: bool,
    pub proxy: Option<Proxy>,
}

pub(crate) struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Connection {
    pub fn new(address: &Address, transport: &Transport) -> Result<Self, StoreError> {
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
        let failed = |error: &(dyn std::error::Error + 'static)| StoreError::Unreachable(root_cause(error));
        Ok(Self {
            client: builder.build().map_err(|error| failed(&error))?,
            runtime: Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?,
        })
    }

    /// Sends `request`, and waits at most `patience` for the answer to begin.
    pub fn send(&self, request: http::Request<Vec<u8>>, patience: Duration) -> Result<Response<'_>, StoreError> {
        let cause = |error: reqwest::Error| root_cause(&error.without_url());
        let request = reqwest::Request::try_from(request).map_err(|error| StoreError::Rejected(cause(error)))?;
        let answer =
            self.runtime.block_on(async { tokio::time::timeout(patience, self.client.execute(request)).await });
        let response =
            answer.map_err(|_| StoreError::Silent)?.map_err(|error| match (error.is_connect(), cause(error)) {
                (_, cause) if cause.to_ascii_lowercase().contains("certificate") => StoreError::Tls(cause),
                (true, cause) => StoreError::Unreachable(cause),
                (false, cause) => StoreError::CutOff(cause),
            })?;
        Ok(Response::new(&self.runtime, http::Response::from(response), cause))
    }
}

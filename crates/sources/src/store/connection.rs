//! An HTTP client that runs on the thread that uses it.
//!
//! reqwest's blocking client hands every piece of a body from one thread to another, and on a large read those
//! switches take a third of the time.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use prost::bytes::{Buf, Bytes};
use reqwest::header::{AsHeaderName, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, Version};
use tokio::runtime::{Builder, Runtime};

use super::error::root_cause;
use super::{Address, StoreError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence. It is a little more than the two minutes that Prometheus allows a query.
const READ_TIMEOUT: Duration = Duration::from_secs(150);

pub(super) struct Connection {
    client: Client,
    runtime: Runtime,
}

/// A response whose body is yet to be read.
pub(super) struct Response<'a> {
    runtime: &'a Runtime,
    inner: reqwest::Response,
    unread: Bytes,
}

impl Connection {
    pub fn new(address: &Address) -> Result<Self, StoreError> {
        // An error only means that a provider is installed already.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("gpuspend/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .redirect(Policy::none());
        let builder = if address.is_loopback() { builder.no_proxy() } else { builder };
        // Loading the system's certificates takes time, and fails on an image that has none.
        let builder = if address.is_encrypted() { builder } else { builder.tls_certs_only([]) };
        let failed = |error: &(dyn std::error::Error + 'static)| StoreError::Unreachable(root_cause(error));
        Ok(Self {
            client: builder.build().map_err(|error| failed(&error))?,
            runtime: Builder::new_current_thread().enable_all().build().map_err(|error| failed(&error))?,
        })
    }

    pub fn send(
        &self,
        method: Method,
        url: Url,
        with: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response<'_>, StoreError> {
        let inner = self.runtime.block_on(async { with(self.client.request(method, url)).send().await }).map_err(
            |error| match (error.is_connect(), error.is_timeout(), root_cause(&error.without_url())) {
                (true, _, cause) => StoreError::Unreachable(cause),
                (false, true, _) => StoreError::Silent,
                (false, false, cause) => StoreError::CutOff(cause),
            },
        )?;
        Ok(Response { runtime: &self.runtime, inner, unread: Bytes::new() })
    }
}

impl Response<'_> {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// Whether its end can be told from a connection that broke.
    pub fn is_delimited(&self) -> bool {
        self.inner.version() >= Version::HTTP_2
            || self.header(CONTENT_LENGTH).or(self.header(TRANSFER_ENCODING)).is_some()
    }

    /// Whether its content type has `word` in it.
    pub fn is(&self, word: &str) -> bool {
        self.header(CONTENT_TYPE).is_some_and(|own| own.to_ascii_lowercase().contains(word))
    }
}

impl BufRead for Response<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() {
            match self.runtime.block_on(self.inner.chunk()) {
                Ok(Some(chunk)) => self.unread = chunk,
                Ok(None) => break,
                Err(error) => return Err(io::Error::other(root_cause(&error.without_url()))),
            }
        }
        Ok(&self.unread)
    }

    fn consume(&mut self, count: usize) {
        self.unread.advance(count);
    }
}

impl Read for Response<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

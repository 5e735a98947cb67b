//! What the clients of stores and of clusters share: a runtime, TLS, and a response that is read as it arrives.

use std::error::Error;
use std::io::{self, BufRead, Read};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::{Buf, Bytes};
use http::header::{AsHeaderName, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, TRANSFER_ENCODING};
use http::{StatusCode, Version};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::runtime::{Builder, Runtime};

pub(crate) const USER_AGENT: &str = concat!("gpuspend/", env!("CARGO_PKG_VERSION"));
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence. It is a little more than the two minutes that Prometheus allows a query.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(150);
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The runtime of whatever must go on between calls: a cluster's connections, tunnels, and clouds' credentials.
pub(crate) fn shared_runtime() -> Result<&'static Runtime, String> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    install_tls();
    RUNTIME.as_ref().map_err(ToString::to_string)
}

pub(crate) fn install_tls() {
    // An error only means that a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// How long to wait after the `attempts`-th failure, or after one that said for how long.
pub(crate) fn backoff(attempts: u32, retry_after: Option<Duration>) -> Duration {
    retry_after.unwrap_or(FIRST_WAIT * 2_u32.pow(attempts - 1)).min(LONGEST_WAIT)
}

/// Locks `mutex`. A panic on another thread ends the program, so a poisoned lock needs no handling of its own.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The innermost cause of `error`, which is the one that a person can act on.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// `error`, and each cause of it.
pub(crate) fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The start of a text from a server, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    const MOST_LETTERS: usize = 300;
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MOST_LETTERS).collect()
}

/// A response whose body is yet to be read.
pub(crate) struct Response<'a> {
    runtime: &'a Runtime,
    inner: http::Response<UnsyncBoxBody<Bytes, String>>,
    unread: Bytes,
    patience: Duration,
}

impl<'a> Response<'a> {
    pub fn new<B>(runtime: &'a Runtime, response: http::Response<B>, cause: fn(B::Error) -> String) -> Self
    where
        B: BodyExt<Data = Bytes> + Send + 'static,
    {
        let inner = response.map(|body| body.map_err(cause).boxed_unsync());
        Self { runtime, inner, unread: Bytes::new(), patience: READ_TIMEOUT }
    }

    /// The same response, whose body may be silent for only so long.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.header(RETRY_AFTER)?.trim().parse().ok().map(Duration::from_secs)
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

    /// The start of the body of a failure. The status is the news, so a body that can't be read is an empty one.
    pub fn complaint(self) -> Vec<u8> {
        const MOST_BYTES: u64 = 16 * 1024;
        let mut body = Vec::new();
        let _ = self.take(MOST_BYTES).read_to_end(&mut body);
        body
    }
}

impl BufRead for Response<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() {
            let body = self.inner.body_mut();
            match self.runtime.block_on(async { tokio::time::timeout(self.patience, body.frame()).await }) {
                Ok(Some(Ok(frame))) => self.unread = frame.into_data().unwrap_or_default(),
                Ok(Some(Err(cause))) => return Err(io::Error::other(cause)),
                Ok(None) => break,
                Err(_) => return Err(io::Error::other("it went silent")),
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

//! A response that is read as it arrives, and logged when it ends.

use std::io;
use std::io::{BufRead, Read};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use http::header::{AsHeaderName, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, TRANSFER_ENCODING};
use http::{Method, StatusCode, Version};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::runtime::Runtime;
use tracing::debug;

/// The longest silence. It is a little more than the two minutes that Prometheus allows a query.
pub const READ_TIMEOUT: Duration = Duration::from_secs(150);

/// A response whose body is yet to be read.
pub struct Response<'a> {
    runtime: &'a Runtime,
    inner: http::Response<UnsyncBoxBody<Bytes, String>>,
    unread: Bytes,
    timeout: Duration,
    log: RequestLog,
}

/// Logs one request when it is dropped, so that a request which fails or is cut off is logged too.
pub struct RequestLog {
    request: String,
    began: Instant,
    status: Option<StatusCode>,
    bytes: usize,
}

impl RequestLog {
    /// Starts the clock. `shown_url` must hold no secret.
    pub fn start(method: &Method, shown_url: &str) -> Self {
        Self { request: format!("{method} {shown_url}"), began: Instant::now(), status: None, bytes: 0 }
    }
}

impl Drop for RequestLog {
    fn drop(&mut self) {
        let status = self.status.as_ref().map_or("no answer", StatusCode::as_str);
        debug!("{}: {status}, {} bytes read, {} ms", self.request, self.bytes, self.began.elapsed().as_millis());
    }
}

impl<'a> Response<'a> {
    /// Wraps `response`. `cause` puts an error of its body into words.
    pub fn new<B>(
        runtime: &'a Runtime,
        response: http::Response<B>,
        cause: fn(B::Error) -> String,
        mut log: RequestLog,
    ) -> Self
    where
        B: BodyExt<Data = Bytes> + Send + 'static,
    {
        log.status = Some(response.status());
        let inner = response.map(|body| body.map_err(cause).boxed_unsync());
        Self { runtime, inner, unread: Bytes::new(), timeout: READ_TIMEOUT, log }
    }

    /// The same response, whose body may be silent for only so long.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// The value of a header, if it is text.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// How long the server asks the client to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.header(RETRY_AFTER)?.trim().parse().ok().map(Duration::from_secs)
    }

    /// Whether its end can be told from a connection that broke.
    pub fn is_delimited(&self) -> bool {
        self.inner.version() >= Version::HTTP_2
            || self.header(CONTENT_LENGTH).or(self.header(TRANSFER_ENCODING)).is_some()
    }

    /// Whether it may end where the connection does. An answer that was gzipped no longer shows its length.
    pub fn ends_by_closing(&self) -> bool {
        let closes = self.header(CONNECTION).is_some_and(|value| value.eq_ignore_ascii_case("close"));
        !self.is_delimited() && (closes || self.inner.version() < Version::HTTP_11)
    }

    /// Whether its content type has `word` in it.
    pub fn is(&self, word: &str) -> bool {
        self.header(CONTENT_TYPE).is_some_and(|media_type| media_type.to_ascii_lowercase().contains(word))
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
            match self.runtime.block_on(async { tokio::time::timeout(self.timeout, body.frame()).await }) {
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
        self.log.bytes += count;
    }
}

impl Read for Response<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

//! Sends requests to a backend, and backs off when it asks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use http::header::ACCEPT_ENCODING;
use http::{Method, Request, StatusCode};
use parking_lot::Mutex;
use transport::{Address, Connection, LONGEST_WAIT, READ_TIMEOUT, Response, Retry, retry};

use crate::link::{Compression, Link};
use crate::refusal::refusal;
use crate::{BackendError, Keyring};

/// A backend that has yet to answer anything is not waited for as long as a large query is.
const FIRST_TIMEOUT: Duration = Duration::from_secs(30);
/// After this many requests in a row have failed for good, the backend is down, and the rest are tried only once.
const FAILURES_UNTIL_DOWN: u32 = 4;
/// How long the other requests wait when a busy backend names no time.
const SHARED_PAUSE: Duration = Duration::from_millis(200);

/// A server that passes requests on to a backend, as the Kubernetes API server does.
pub trait Proxy: Send + Sync {
    /// Sends `request`, and waits at most `timeout` for the answer to begin.
    fn send(&self, request: Request<Vec<u8>>, timeout: Duration) -> Result<Response<'static>, BackendError>;
}

/// The way to a backend.
pub enum Route {
    /// Straight to its address.
    Direct(Address),
    /// Through an API server's proxy.
    Proxied {
        /// The API server.
        proxy: Box<dyn Proxy>,
        /// The backend's path there.
        path: String,
        /// What RBAC calls that path.
        resource: &'static str,
    },
}

pub(crate) struct Http {
    pub route: Route,
    pub keyring: Keyring,
    pub link: Link,
    idle: Mutex<Vec<Connection>>,
    health: Mutex<Health>,
    /// Whether forms go in the URL, because something on the way allows only GET.
    pub is_get_only: AtomicBool,
    /// Whether it is sent only the parameters of Prometheus itself, because it rejects others.
    pub is_plain: AtomicBool,
}

#[derive(Default)]
struct Health {
    /// When one request is told to slow down, all wait.
    resume_at: Option<Instant>,
    times_throttled: u32,
    has_answered: bool,
    failures_in_a_row: u32,
    /// Why the backend counts as gone, after which no request is sent to wait for it.
    gone: Option<BackendError>,
}

impl Health {
    /// What to do after a request's attempt has failed for the `failures`th time.
    fn judge(&mut self, error: &BackendError, failures: u32) -> Retry {
        let is_down = self.failures_in_a_row >= FAILURES_UNTIL_DOWN || self.gone.is_some();
        let mut after = None;
        if let BackendError::Busy { is_throttling, retry_after, .. } = *error {
            self.times_throttled += u32::from(is_throttling);
            after = retry_after.map(|wait| wait.min(LONGEST_WAIT));
            if !is_down && failures < error.attempts() {
                let pause = after.unwrap_or(SHARED_PAUSE * 2_u32.pow(failures - 1)).min(LONGEST_WAIT);
                self.resume_at = self.resume_at.max(Some(Instant::now() + pause));
            }
        }
        Retry { attempts: if is_down { 1 } else { error.attempts() }, after }
    }

    /// Counts how a request ended, after all its attempts.
    fn record(&mut self, error: Option<&BackendError>) {
        let Some(error) = error.filter(|error| error.is_passing()) else {
            self.failures_in_a_row = 0;
            return;
        };
        self.failures_in_a_row += 1;
        let is_down = self.failures_in_a_row >= FAILURES_UNTIL_DOWN;
        if is_down && matches!(error, BackendError::Silent | BackendError::Unreachable(_)) {
            self.gone = Some(error.clone());
        }
    }
}

type Form<'a> = &'a [(&'a str, String)];

impl Http {
    pub fn new(route: Route, keyring: Keyring) -> Self {
        Self {
            route,
            keyring,
            link: Link::default(),
            idle: Mutex::default(),
            health: Mutex::default(),
            is_get_only: AtomicBool::new(false),
            is_plain: AtomicBool::new(false),
        }
    }

    /// Posts `body` to `/api/v1/{endpoint}`, and hands the response to `read` if it is a success.
    pub fn post<T>(
        &self,
        endpoint: &str,
        headers: &[(&'static str, &'static str)],
        body: Vec<u8>,
        read: impl FnOnce(Response) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        let request = Request::builder().method(Method::POST).uri(self.url(endpoint, &[]));
        self.send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body), read)
    }

    /// Gets `/api/v1/{endpoint}`.
    pub fn get<T>(
        &self,
        endpoint: &str,
        form: Form,
        read: impl FnOnce(Response) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        self.send(Request::get(self.url(endpoint, form)).body(Vec::new()), read)
    }

    /// Sends a form that may be long.
    pub fn submit<T>(
        &self,
        endpoint: &str,
        form: Form,
        compression: Compression,
        read: impl FnOnce(Response) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        let encoding = if compression == Compression::Gzip { "gzip" } else { "identity" };
        if self.is_get_only.load(Ordering::Relaxed) {
            return self
                .send(Request::get(self.url(endpoint, form)).header(ACCEPT_ENCODING, encoding).body(Vec::new()), read);
        }
        let headers = [("accept-encoding", encoding), ("content-type", "application/x-www-form-urlencoded")];
        self.post(endpoint, &headers, encoded(form).into(), read)
    }

    fn url(&self, endpoint: &str, form: Form) -> String {
        let url = match &self.route {
            Route::Direct(address) => address.endpoint(endpoint).into(),
            Route::Proxied { path, .. } => format!("{path}/api/v1/{endpoint}"),
        };
        if form.is_empty() {
            url
        } else {
            format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, encoded(form))
        }
    }

    fn send<T>(
        &self,
        request: http::Result<Request<Vec<u8>>>,
        read: impl FnOnce(Response) -> Result<T, BackendError>,
    ) -> Result<T, BackendError> {
        let mut request = request.map_err(|error| BackendError::Limit(error.to_string()))?;
        self.keyring.authorize(&mut request).map_err(BackendError::NoCredential)?;
        let timeout = if self.health.lock().has_answered { READ_TIMEOUT } else { FIRST_TIMEOUT };
        let url = request.uri().to_string();
        let answer = |response: Response| {
            self.health.lock().has_answered = true;
            // Any other success has no body or part of one, and would pass for an answer with fewer series.
            let is_answer = response.status() == StatusCode::OK && !response.is("html");
            if is_answer { read(response) } else { Err(refusal(response, &url, &self.keyring)) }
        };
        match &self.route {
            Route::Direct(address) => {
                let idle = self.idle.lock().pop();
                let connection = idle.map_or_else(|| Connection::new(address, &self.keyring.transport), Ok)?;
                let answer = answer(connection.send(request, timeout)?)?;
                self.idle.lock().push(connection);
                Ok(answer)
            }
            Route::Proxied { proxy, .. } => answer(proxy.send(request, timeout)?),
        }
    }

    /// Runs `attempt` until it succeeds, or has failed as often as its error allows.
    pub fn with_retries<T>(&self, attempt: impl Fn() -> Result<T, BackendError>) -> Result<T, BackendError> {
        let mut is_first = true;
        let send = || {
            self.wait_for_turn()?;
            match (std::mem::take(&mut is_first), attempt()) {
                (true, Err(BackendError::Denied(_))) if self.keyring.renew() => attempt(),
                (_, answer) => answer,
            }
        };
        let mut failures = 0;
        let outcome = retry(send, |error| {
            failures += 1;
            self.health.lock().judge(error, failures)
        });
        self.health.lock().record(outcome.as_ref().err());
        outcome
    }

    /// Runs `attempt` once, unless the backend only asks it to wait.
    pub fn without_retries<T>(&self, attempt: impl Fn() -> Result<T, BackendError>) -> Result<T, BackendError> {
        match self.wait_for_turn().and_then(|()| attempt()) {
            Err(BackendError::Busy { is_throttling: true, .. }) => self.with_retries(attempt),
            answer => answer,
        }
    }

    fn wait_for_turn(&self) -> Result<(), BackendError> {
        let resume_at = self.health.lock().resume_at;
        thread::sleep(resume_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now())));
        self.health.lock().gone.clone().map_or(Ok(()), Err)
    }

    /// Starts afresh with a backend that may have seemed down.
    pub fn reset_health(&self) {
        let mut health = self.health.lock();
        (health.gone, health.has_answered, health.failures_in_a_row) = (None, false, 0);
    }

    pub fn times_throttled(&self) -> u32 {
        self.health.lock().times_throttled
    }
}

fn encoded(form: Form) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_requests_wait_longer_the_more_often_one_is_throttled() {
        let busy = BackendError::Busy { status: "429".to_owned(), is_throttling: true, retry_after: None };
        let resume_at = |failures| {
            let mut health = Health::default();
            health.judge(&busy, failures);
            health.resume_at
        };
        let start = Instant::now();
        assert!(resume_at(4) >= Some(start + SHARED_PAUSE * 8));
        assert_eq!(resume_at(busy.attempts()), None);
    }
}

//! Sends requests, sorts out the failures, and backs off.

use std::io::Read;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::header::{LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder};

use super::address::shown;
use super::connection::{Connection, Response};
use super::error::excerpt;
use super::{Address, StoreError};

const QUICK_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const MOST_ERROR_BYTES: u64 = 16 * 1024;
/// After this many requests in a row have failed for good, the store is down, and the rest are tried only once.
const FAILURES_UNTIL_DOWN: u32 = 4;

/// How stores word a refusal that a smaller request would not get.
const LIMIT_WORDS: [&str; 10] = [
    "too many",
    "too large",
    "too long",
    "too big",
    "exceed",
    "limit",
    "timed out",
    "timeout",
    "err-mimir-max",
    "-search.max",
];

pub(super) struct Http {
    address: Address,
    idle: Mutex<Vec<Connection>>,
    /// When one request is told to slow down, all wait.
    resume_at: Mutex<Instant>,
    failures_in_a_row: AtomicU32,
    has_answered: AtomicBool,
    /// Why the store counts as gone, after which no request is sent to wait for it.
    gone: Mutex<Option<StoreError>>,
}

impl Http {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            idle: Mutex::default(),
            resume_at: Mutex::new(Instant::now()),
            failures_in_a_row: AtomicU32::new(0),
            has_answered: AtomicBool::new(false),
            gone: Mutex::default(),
        }
    }

    /// Posts to `/api/v1/{endpoint}`, and hands the response to `read` if it is a success.
    pub fn post<T>(
        &self,
        endpoint: &str,
        with: impl FnOnce(RequestBuilder) -> RequestBuilder,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        // A store that has yet to answer anything is not waited for as long as a large query is.
        let is_first = !self.has_answered.load(Ordering::Relaxed);
        self.send(
            Method::POST,
            endpoint,
            |request| if is_first { with(request).timeout(QUICK_TIMEOUT) } else { with(request) },
            read,
        )
    }

    /// Gets a small document from `/api/v1/{endpoint}`.
    pub fn get<T>(
        &self,
        endpoint: &str,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.send(Method::GET, endpoint, |request| request.timeout(QUICK_TIMEOUT), read)
    }

    fn send<T>(
        &self,
        method: Method,
        endpoint: &str,
        with: impl FnOnce(RequestBuilder) -> RequestBuilder,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let idle = locked(&self.idle).pop();
        let connection = idle.map_or_else(|| Connection::new(&self.address), Ok)?;
        let response = connection.send(method, self.address.endpoint(endpoint), with)?;
        self.has_answered.store(true, Ordering::Relaxed);
        if !response.status().is_success() || response.is("html") {
            return Err(failure(response));
        }
        let answer = read(response)?;
        locked(&self.idle).push(connection);
        Ok(answer)
    }

    /// Runs `attempt` until it succeeds, or has failed as often as its error allows.
    pub fn patiently<T>(&self, attempt: impl Fn() -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut attempts = 0;
        loop {
            let resume_at = *locked(&self.resume_at);
            thread::sleep(resume_at.saturating_duration_since(Instant::now()));
            if let Some(error) = locked(&self.gone).clone() {
                return Err(error);
            }
            attempts += 1;
            let error = match attempt() {
                Err(error) if error.attempts() > 1 || error == StoreError::Silent => error,
                answer => {
                    self.failures_in_a_row.store(0, Ordering::Relaxed);
                    return answer;
                }
            };
            if attempts >= error.attempts() || self.failures_in_a_row.load(Ordering::Relaxed) >= FAILURES_UNTIL_DOWN {
                let is_down = self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= FAILURES_UNTIL_DOWN;
                if is_down && matches!(error, StoreError::Silent | StoreError::Unreachable(_)) {
                    *locked(&self.gone) = Some(error.clone());
                }
                return Err(error);
            }
            let backoff = FIRST_WAIT * 2_u32.pow(attempts - 1);
            if let StoreError::Busy { retry_after, .. } = error {
                let mut resume_at = locked(&self.resume_at);
                *resume_at = (*resume_at).max(Instant::now() + retry_after.unwrap_or(backoff).min(LONGEST_WAIT));
            } else {
                thread::sleep(backoff);
            }
        }
    }

    /// Starts afresh with a store that may have seemed down.
    pub fn forgive(&self) {
        *locked(&self.gone) = None;
        self.has_answered.store(false, Ordering::Relaxed);
        self.failures_in_a_row.store(0, Ordering::Relaxed);
    }
}

/// The values stay whole whatever another thread did, so a poisoned lock is as good as any.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failure(response: Response) -> StoreError {
    let (code, is_html) = (response.status(), response.is("html"));
    let location = response.header(LOCATION).and_then(|location| response.url().join(location).ok());
    let retry_after =
        response.header(RETRY_AFTER).and_then(|seconds| seconds.trim().parse().ok()).map(Duration::from_secs);

    let mut body = Vec::new();
    // The status is the news; a body that can't be read adds nothing to it.
    let _ = response.take(MOST_ERROR_BYTES).read_to_end(&mut body);
    let json = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
    let text = json["error"].as_str().map_or_else(|| String::from_utf8_lossy(&body).into_owned(), str::to_owned);
    // Some stores repeat the whole query before the reason.
    let is_limit =
        LIMIT_WORDS.iter().any(|word| text.to_ascii_lowercase().replace("resource_limits", "").contains(word));
    let status =
        if is_html || text.trim().is_empty() { code.to_string() } else { format!("{code} ({})", excerpt(&text)) };
    match code.as_u16() {
        200..=299 => StoreError::WebPage,
        300..=399 => StoreError::Redirected(location.as_ref().map_or_else(|| "another page".to_owned(), shown)),
        401 | 403 | 407 => StoreError::Denied(code.to_string()),
        404 | 405 | 415 | 501 => StoreError::NotAStore(status),
        413 | 414 | 431 | 504 => StoreError::Limit(status),
        429 => StoreError::Busy { status, is_throttling: true, retry_after },
        400 | 422 if is_limit => StoreError::Limit(status),
        503 if json["errorType"] == "timeout" => StoreError::Limit(status),
        500 if text.contains("too many") || text.contains("exceed") => StoreError::Limit(status),
        408 | 499..=599 => StoreError::Busy { status, is_throttling: false, retry_after },
        _ => StoreError::Rejected(status),
    }
}

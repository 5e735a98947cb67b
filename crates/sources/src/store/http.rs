//! Sends requests to a store, and backs off when it asks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};

use super::connection::Connection;
use super::refusal::refusal;
use super::{Address, Keyring, StoreError};
use crate::kube::{Api, ApiError};
use crate::net::{READ_TIMEOUT, Response, backoff, locked};

/// A store that has yet to answer anything is not waited for as long as a large query is.
const FIRST_TIMEOUT: Duration = Duration::from_secs(30);
/// After this many requests in a row have failed for good, the store is down, and the rest are tried only once.
const FAILURES_UNTIL_DOWN: u32 = 4;

/// The way to a store.
pub(crate) enum Route {
    Direct(Address),
    /// Through an API server's proxy, under `path`. RBAC calls it `resource`.
    Proxied {
        api: Api,
        path: String,
        resource: &'static str,
    },
}

pub(super) struct Http {
    pub route: Route,
    pub keyring: Keyring,
    idle: Mutex<Vec<Connection>>,
    health: Mutex<Health>,
    /// Whether forms go in the URL, because something on the way allows only GET.
    pub is_get_only: AtomicBool,
}

#[derive(Default)]
struct Health {
    /// When one request is told to slow down, all wait.
    resume_at: Option<Instant>,
    times_throttled: u32,
    has_answered: bool,
    failures_in_a_row: u32,
    /// Why the store counts as gone, after which no request is sent to wait for it.
    gone: Option<StoreError>,
}

type Form<'a> = &'a [(&'a str, String)];

impl Http {
    pub fn new(route: Route, keyring: Keyring) -> Self {
        Self { route, keyring, idle: Mutex::default(), health: Mutex::default(), is_get_only: AtomicBool::new(false) }
    }

    /// Posts `body` to `/api/v1/{endpoint}`, and hands the response to `read` if it is a success.
    pub fn post<T>(
        &self,
        endpoint: &str,
        headers: &[(&'static str, &'static str)],
        body: Vec<u8>,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let request = Request::builder().method(Method::POST).uri(self.url(endpoint, &[]));
        self.send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).body(body), read)
    }

    /// Gets `/api/v1/{endpoint}`.
    pub fn get<T>(
        &self,
        endpoint: &str,
        form: Form,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.send(Request::get(self.url(endpoint, form)).body(Vec::new()), read)
    }

    /// Sends a form that may be long.
    pub fn submit<T>(
        &self,
        endpoint: &str,
        form: Form,
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if self.is_get_only.load(Ordering::Relaxed) {
            return self.get(endpoint, form, read);
        }
        self.post(endpoint, &[(CONTENT_TYPE.as_str(), "application/x-www-form-urlencoded")], encoded(form).into(), read)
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
        read: impl FnOnce(Response) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut request = request.map_err(|error| StoreError::Limit(error.to_string()))?;
        self.keyring.authorize(&mut request).map_err(StoreError::NoCredential)?;
        let patience = if locked(&self.health).has_answered { READ_TIMEOUT } else { FIRST_TIMEOUT };
        let url = request.uri().to_string();
        let answer = |response: Response| {
            locked(&self.health).has_answered = true;
            // Any other success has no body or part of one, and would pass for an answer with fewer series.
            let is_answer = response.status() == StatusCode::OK && !response.is("html");
            if is_answer { read(response) } else { Err(refusal(response, &url, &self.keyring)) }
        };
        match &self.route {
            Route::Direct(address) => {
                let idle = locked(&self.idle).pop();
                let connection = idle.map_or_else(|| Connection::new(address, &self.keyring.transport), Ok)?;
                let answer = answer(connection.send(request, patience)?)?;
                locked(&self.idle).push(connection);
                Ok(answer)
            }
            Route::Proxied { api, .. } => answer(api.send(request, patience).map_err(|error| match error {
                ApiError::Silent => StoreError::Silent,
                ApiError::Credential(reason) => StoreError::NoCredential(reason),
                error => StoreError::Unreachable(format!("the API server {error}")),
            })?),
        }
    }

    /// Runs `attempt` until it succeeds, or has failed as often as its error allows.
    pub fn patiently<T>(&self, attempt: impl Fn() -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut attempts = 0;
        loop {
            let resume_at = locked(&self.health).resume_at;
            thread::sleep(resume_at.map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now())));
            if let Some(error) = locked(&self.health).gone.clone() {
                return Err(error);
            }
            attempts += 1;
            let error = match attempt() {
                Err(StoreError::Denied(_)) if attempts == 1 && self.keyring.renew() => continue,
                Err(error) if error.is_passing() => error,
                answer => {
                    locked(&self.health).failures_in_a_row = 0;
                    return answer;
                }
            };
            let mut health = locked(&self.health);
            health.times_throttled += u32::from(matches!(error, StoreError::Busy { is_throttling: true, .. }));
            if attempts >= error.attempts() || health.failures_in_a_row >= FAILURES_UNTIL_DOWN {
                health.failures_in_a_row += 1;
                let is_down = health.failures_in_a_row >= FAILURES_UNTIL_DOWN;
                if is_down && matches!(error, StoreError::Silent | StoreError::Unreachable(_)) {
                    health.gone = Some(error.clone());
                }
                return Err(error);
            }
            if let StoreError::Busy { retry_after, .. } = error {
                health.resume_at = health.resume_at.max(Some(Instant::now() + backoff(attempts, retry_after)));
            } else {
                drop(health);
                thread::sleep(backoff(attempts, None));
            }
        }
    }

    /// Starts afresh with a store that may have seemed down.
    pub fn forgive(&self) {
        let mut health = locked(&self.health);
        (health.gone, health.has_answered, health.failures_in_a_row) = (None, false, 0);
    }

    pub fn times_throttled(&self) -> u32 {
        locked(&self.health).times_throttled
    }
}

fn encoded(form: Form) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish()
}

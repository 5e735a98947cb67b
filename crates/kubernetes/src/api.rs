//! The connection to an API server.

use std::collections::BTreeMap;
use std::io;
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use http::Request;
use http::header::AUTHORIZATION;
use kube::client::{AuthError, Body, ConfigExt};
use kube::{Client, Config};
use model::Name;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;
use tower::{Layer, ServiceExt};
use transport::{RequestLog, Response, Retry, retry, root_cause, shared_runtime};
use wire::capped::read_all;

use crate::error::ApiError;

/// A page of the largest pods is a few tens of MiB.
const REPLY: model::Limit = model::Limit::mebibytes("its reply", 512);
/// The server itself gives up on a request after a minute.
const USUAL_TIMEOUT: Duration = Duration::from_secs(70);
const LONGEST_LOGIN: Duration = Duration::from_secs(600);

/// A connection to an API server.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: Client,
    pub(crate) runtime: &'static Runtime,
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    config: Config,
    is_own_cluster: bool,
    pub(crate) read_timeout: Duration,
    times_throttled: AtomicU32,
    /// What discovery said, by path.
    pub(crate) discovered: Mutex<BTreeMap<String, serde_json::Value>>,
}

impl Api {
    /// Runs the credential plugin, if there is one. Nothing is sent yet.
    pub(crate) fn new(config: Config, is_own_cluster: bool, timeout: Option<Duration>) -> Result<Self, ApiError> {
        let (runtime, other) = (shared_runtime().map_err(ApiError::Unreachable)?, config.clone());
        let plugin = config.auth_info.exec.as_ref().and_then(|exec| exec.command.clone()).unwrap_or_default();
        // At a terminal, the plugin may be waiting for a person to log in.
        let limit = timeout.unwrap_or(if io::stdin().is_terminal() { LONGEST_LOGIN } else { USUAL_TIMEOUT });
        let starting = runtime.spawn_blocking(|| Client::try_from(other));
        let client = runtime.block_on(async { tokio::time::timeout(limit, starting).await });
        let client =
            client.map_err(|_| ApiError::Credential(format!("its plugin `{plugin}` does not finish in time")))?;
        let client = client.map_err(|_| ApiError::Credential("the token is not valid in a header".to_owned()))?;
        let client = client.map_err(|error| match error {
            kube::Error::Auth(AuthError::AuthExecStart(error)) => {
                ApiError::Config(format!("its plugin `{plugin}` can't be run: {error}"))
            }
            error => error.into(),
        })?;
        let read_timeout = timeout.unwrap_or(USUAL_TIMEOUT);
        let shared = Shared {
            config,
            is_own_cluster,
            read_timeout,
            times_throttled: AtomicU32::new(0),
            discovered: Mutex::default(),
        };
        Ok(Self { client, runtime, shared: Arc::new(shared) })
    }

    /// Whether gpuspend runs in a pod of this cluster, and so can reach other pods.
    pub fn is_own_cluster(&self) -> bool {
        self.shared.is_own_cluster
    }

    /// The namespace of its context.
    pub fn namespace(&self) -> Name {
        self.client.default_namespace().into()
    }

    /// How often the server asked to slow down.
    pub fn times_throttled(&self) -> u32 {
        self.shared.times_throttled.load(Ordering::Relaxed)
    }

    /// Sends `request`, and waits at most `read_timeout` for the answer to begin.
    pub fn send(&self, request: Request<Vec<u8>>, read_timeout: Duration) -> Result<Response<'static>, ApiError> {
        let log = RequestLog::start(request.method(), request.uri().path());
        let answer = self
            .runtime
            .block_on(async { tokio::time::timeout(read_timeout, self.client.send(request.map(Body::from))).await });
        Ok(Response::new(self.runtime, answer.map_err(|_| ApiError::Silent)??, |error| root_cause(&error), log))
    }

    pub(crate) fn body_of(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>, ApiError> {
        let response = self.send(request, self.shared.read_timeout)?.within(self.shared.read_timeout);
        if !response.status().is_success() {
            return Err(ApiError::of(response));
        }
        read_all(response, REPLY).map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => ApiError::Other(error.to_string()),
            _ => ApiError::CutOff(root_cause(&error)),
        })
    }

    /// The body at `path`. A server that is busy, or whose answer breaks off, is asked again.
    pub(crate) fn bytes(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        let attempt =
            || self.body_of(Request::get(path).body(Vec::new()).map_err(|error| ApiError::Other(error.to_string()))?);
        retry(attempt, |error| {
            let is_throttled = matches!(error, ApiError::Throttled(_));
            self.shared.times_throttled.fetch_add(is_throttled.into(), Ordering::Relaxed);
            Retry {
                attempts: error.attempts(),
                after: if let ApiError::Throttled(wait) = error { *wait } else { None },
            }
        })
    }

    /// The JSON at `path`.
    pub fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        serde_json::from_slice(&self.bytes(path)?).map_err(|error| ApiError::unreadable(&error))
    }

    /// The bearer token with which it is asked, by whatever means the kubeconfig gets one.
    pub fn token(&self) -> Option<String> {
        let _within = self.runtime.enter();
        let echo = tower::service_fn(|request: Request<Body>| async move {
            let mut response = http::Response::new(());
            *response.headers_mut() = request.headers().clone();
            Ok::<_, tower::BoxError>(response)
        });
        let authorized = self.shared.config.auth_layer().ok()??.layer(echo);
        let response = self.runtime.block_on(authorized.oneshot(Request::new(Body::empty()))).ok()?;
        Some(response.headers().get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?.to_owned())
    }
}

/// A name as one segment of a path, or as a value in a query.
pub fn escaped(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(name, RESERVED).to_string()
}

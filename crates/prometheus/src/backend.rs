//! A Prometheus-compatible backend, and what can be asked of it.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering;

use model::{Labels, Millis, Span};
use series::Selector;
use transport::Address;

use crate::http::{Http, Route};
use crate::slices::{FoldPiece, Slices};
use crate::{BackendError, Failure, Keyring, MetricNames, Protocol, about};

/// A connection to a backend. It is shown as where the backend is, with no secret.
pub struct Backend {
    http: Http,
    place: String,
    /// Where a pod would find it.
    url: String,
    /// The port-forward that `http` goes through, which lasts as long.
    _tunnel: Option<Box<dyn Any + Send + Sync>>,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)
    }
}

impl Backend {
    /// A connection to the backend at `address`. Nothing is sent yet.
    pub fn new(address: Address, keyring: Keyring) -> Self {
        let place = address.to_string();
        Self::by(Route::Direct(address), keyring).named(place.clone(), place)
    }

    /// A connection by any `route`.
    pub fn by(route: Route, keyring: Keyring) -> Self {
        Self { http: Http::new(route, keyring), place: String::new(), url: String::new(), _tunnel: None }
    }

    /// Keeps the `tunnel` of its route open for as long as the connection lives.
    pub fn keeping_open(self, tunnel: impl Any + Send + Sync) -> Self {
        Self { _tunnel: Some(Box::new(tunnel)), ..self }
    }

    /// Sets how messages name the backend, and the `url` at which a pod finds it.
    pub fn named(self, place: String, url: String) -> Self {
        Self { place, url, ..self }
    }

    /// What an autoscaler needs to query it.
    pub fn endpoint(&self) -> model::Backend {
        let keyring = &self.http.keyring;
        let tenants = keyring.tenants().filter_map(|(name, value)| Some(format!("{name}={}", value.to_str().ok()?)));
        model::Backend {
            url: self.url.clone(),
            is_loopback: self.url.parse::<Address>().is_ok_and(|address| address.is_loopback()),
            tenant_headers: tenants.collect(),
            needs_credential: keyring.has_secrets(),
        }
    }

    /// Whether the backend speaks `protocol`, by a request that matches next to nothing.
    pub fn probe(&self, protocol: Protocol, range: Span) -> Result<(), BackendError> {
        self.http.reset_health();
        let (selector, last) = (Selector::all("gpuspend_probe"), Span::new(range.end - Millis::MINUTE, range.end));
        let attempt = |is_get_only| {
            self.http.is_get_only.store(is_get_only, Ordering::Relaxed);
            let ask = |is_plain| {
                self.http.is_plain.store(is_plain, Ordering::Relaxed);
                protocol.request(&self.http, &selector, last, 0, &|_| Some(())).map(drop)
            };
            match ask(false) {
                // A managed backend may reject the parameters that it does not know.
                Err(BackendError::Rejected(_)) if protocol == Protocol::Queries => ask(true),
                answer => answer,
            }
        };
        match attempt(false) {
            // A read-only role or gateway allows no POST.
            Err(error @ (BackendError::Forbidden(_) | BackendError::Denied(_) | BackendError::NotPrometheus(_)))
                if protocol != Protocol::RemoteRead =>
            {
                attempt(true).map_err(|_| error)
            }
            answer => answer,
        }
    }

    /// The names of the metrics that it has in or near `range`. Only a backend that is busy is asked again.
    pub fn metric_names(&self, range: Span) -> Result<MetricNames, BackendError> {
        let ask = || about::metric_names(&self.http, range);
        match ask() {
            Err(BackendError::Busy { .. }) => self.http.with_retries(ask),
            answer => answer,
        }
    }

    /// The resource by which RBAC names the API server's proxy, if it is reached through that.
    pub fn proxy(&self) -> Option<&'static str> {
        if let Route::Proxied { resource, .. } = self.http.route { Some(resource) } else { None }
    }

    /// Its external labels, if it shows them.
    pub fn external_labels(&self) -> Result<Labels, BackendError> {
        about::external_labels(&self.http)
    }

    /// How often it asked to slow down.
    pub fn times_throttled(&self) -> u32 {
        self.http.times_throttled()
    }

    /// Reads the series of `selector` in `range`, folds each, and hands the results to `keep` request by request.
    ///
    /// A series may come in several pieces of time. What can't be read is returned, and the rest is still read.
    pub fn read<T: Send>(
        &self,
        protocol: Protocol,
        selector: &Selector,
        range: Span,
        fold: FoldPiece<T>,
        keep: &mut dyn FnMut(Vec<T>),
    ) -> Vec<Failure> {
        Slices::new(&self.http, protocol, fold, keep).read(selector, range)
    }
}

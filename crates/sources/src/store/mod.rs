//! A Prometheus-compatible store, read by streamed remote read or by queries for raw samples.

mod about;
mod address;
mod cloud;
mod connection;
mod error;
mod http;
mod keyring;
mod query;
mod refusal;
mod remote_read;

use std::fmt;
use std::sync::atomic::Ordering;

use model::{Labels, Millis, Name, Span};
use series::{Selector, Series};

pub use about::MetricNames;
pub use address::{Address, AddressError};
pub(crate) use cloud::Signer;
pub(crate) use connection::{Connection, Transport};
pub use error::StoreError;
pub use keyring::{AccessError, Keyring};

use self::http::Http;
pub(crate) use self::http::Route;
use crate::kube::Tunnel;

/// Read this much beyond each end of a piece, to know what stood at its edges and whether a gap there is a hole.
const MARGIN: Millis = Millis(2 * Millis::STEP.0);
/// A query's answer is built whole in the store's memory, so queries go by slices of about this many samples.
const SAMPLES_PER_QUERY: i64 = 2_000_000;
const FIRST_SLICE: Millis = Millis(6 * Millis::HOUR.0);
const LONGEST_SLICE: Millis = Millis(2 * Millis::DAY.0);

/// A way of reading a store. One audit keeps to one, since only remote read adds the store's external labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Compressed chunks as the store keeps them: the fast way.
    RemoteRead,
    /// Raw samples as JSON, which every store serves.
    Queries,
}

impl Protocol {
    /// The most bytes of names in one selector. VictoriaMetrics takes queries of 16 KiB.
    pub fn selector_bytes(self) -> usize {
        match self {
            Self::RemoteRead => 256 * 1024,
            Self::Queries => 12 * 1024,
        }
    }
}

/// A part of a selector's series that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    /// Why.
    pub error: StoreError,
    /// The metric.
    pub metric: Name,
    /// The time.
    pub span: Span,
}

/// Folds a series for the piece of time that it was read for. It is called on many threads.
type Fold<'a, T> = &'a (dyn Fn(&Series, Span) -> Option<T> + Sync);

/// The answer to one request. Nothing of it counts unless all of it arrived.
struct Answer<T> {
    folded: Vec<T>,
    samples: i64,
    warning: Option<String>,
}

/// A connection to a store. It is shown as where the store is, with no secret.
pub struct Store {
    http: Http,
    place: String,
    /// Where a pod would find it.
    url: String,
    /// The port-forward that `http` goes through, which lasts as long.
    _tunnel: Option<Tunnel>,
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)
    }
}

impl Store {
    /// A connection to the store at `address`. Nothing is sent yet.
    pub fn new(address: Address, keyring: Keyring) -> Self {
        let place = address.to_string();
        Self::by(Route::Direct(address), keyring, None).named(place.clone()).at(place)
    }

    pub(crate) fn by(route: Route, keyring: Keyring, tunnel: Option<Tunnel>) -> Self {
        Self { http: Http::new(route, keyring), place: String::new(), url: String::new(), _tunnel: tunnel }
    }

    pub(crate) fn named(self, place: String) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn at(self, url: String) -> Self {
        Self { url, ..self }
    }

    /// What an autoscaler needs to query it.
    pub fn backend(&self) -> model::Backend {
        let keyring = &self.http.keyring;
        let tenants = keyring.tenants().filter_map(|(name, value)| Some(format!("{name}={}", value.to_str().ok()?)));
        model::Backend {
            url: self.url.clone(),
            is_loopback: self.url.parse::<Address>().is_ok_and(|address| address.is_loopback()),
            tenant_headers: tenants.collect(),
            needs_credential: keyring.has_secrets(),
        }
    }

    /// Whether the store speaks `protocol`, by a request that matches next to nothing.
    pub fn probe(&self, protocol: Protocol, range: Span) -> Result<(), StoreError> {
        self.http.forgive();
        let (selector, last) = (Selector::all("gpuspend_probe"), Span::new(range.end - Millis::MINUTE, range.end));
        let attempt = |is_get_only| {
            self.http.is_get_only.store(is_get_only, Ordering::Relaxed);
            self.request(protocol, &selector, last, &|_, _| Some(())).map(drop)
        };
        match attempt(false) {
            // A read-only role or gateway allows no POST.
            Err(error @ (StoreError::Forbidden(_) | StoreError::Denied(_) | StoreError::NotAStore(_)))
                if protocol == Protocol::Queries =>
            {
                attempt(true).map_err(|_| error)
            }
            answer => answer,
        }
    }

    /// The names of the metrics that it has in or near `range`. Only a store that is busy is asked again.
    pub fn metric_names(&self, range: Span) -> Result<MetricNames, StoreError> {
        let ask = || about::metric_names(&self.http, range);
        match ask() {
            Err(StoreError::Busy { .. }) => self.http.patiently(ask),
            answer => answer,
        }
    }

    /// The resource by which RBAC names the API server's proxy, if it is reached through that.
    pub fn proxy(&self) -> Option<&'static str> {
        if let Route::Proxied { resource, .. } = self.http.route { Some(resource) } else { None }
    }

    /// Its external labels, if it shows them.
    pub fn external_labels(&self) -> Result<Labels, StoreError> {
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
        fold: Fold<T>,
        keep: &mut dyn FnMut(Vec<T>),
    ) -> Vec<Failure> {
        let mut read = Read { store: self, protocol, fold, keep, failures: Vec::new(), samples: 0, was_split: false };
        let mut slice = if protocol == Protocol::Queries { FIRST_SLICE } else { range.length() };
        // The newest first: a slice sized by a time before the store's retention would be far too long.
        let mut end = range.end;
        while end > range.start {
            let piece = Span::new((end - slice).step().span().start.max(range.start), end);
            (read.samples, read.was_split) = (0, false);
            read.piece(selector, piece);
            let fitting = Millis(slice.0.saturating_mul(SAMPLES_PER_QUERY) / read.samples.max(1));
            let most = if read.was_split { Millis(slice.0 / 2) } else { (slice * 4).min(LONGEST_SLICE) };
            (end, slice) = (piece.start, fitting.min(most).max(Millis::HOUR));
        }
        read.failures
    }

    fn request<T: Send>(
        &self,
        protocol: Protocol,
        selector: &Selector,
        piece: Span,
        fold: Fold<T>,
    ) -> Result<Answer<T>, StoreError> {
        let (range, fold) = (piece.widened(MARGIN), |series: &Series| fold(series, piece));
        self.http.patiently(|| match protocol {
            Protocol::RemoteRead => remote_read::read(&self.http, selector, range, &fold),
            Protocol::Queries => query::read(&self.http, selector, range, &fold),
        })
    }
}

/// The reading of one selector.
struct Read<'a, T> {
    store: &'a Store,
    protocol: Protocol,
    fold: Fold<'a, T>,
    keep: &'a mut dyn FnMut(Vec<T>),
    failures: Vec<Failure>,
    samples: i64,
    was_split: bool,
}

impl<T: Send> Read<'_, T> {
    fn piece(&mut self, selector: &Selector, span: Span) {
        // Once the smallest request was too large, halving every other one would only hammer the store.
        if let Some(hopeless) = self.failures.iter().find(|failure| matches!(failure.error, StoreError::Limit(_))) {
            return self.failures.push(Failure { span, ..hopeless.clone() });
        }
        let error = match self.store.request(self.protocol, selector, span, self.fold) {
            Ok(answer) => {
                self.samples += answer.samples;
                (self.keep)(answer.folded);
                answer.warning.map(StoreError::Partial)
            }
            Err(StoreError::Limit(reason)) => match halves(selector, span, &reason) {
                Some(halves) => {
                    self.was_split = true;
                    return halves.iter().for_each(|(selector, span)| self.piece(selector, *span));
                }
                None => Some(StoreError::Limit(reason)),
            },
            Err(error) => Some(error),
        };
        self.failures.extend(error.map(|error| Failure { error, metric: selector.metric.clone(), span }));
    }
}

/// Two smaller requests for one that was too large. A limit on series or on the request's own size is not met by a shorter time.
fn halves(selector: &Selector, span: Span, reason: &str) -> Option<[(Selector, Span); 2]> {
    let middle = (span.start + Millis(span.length().0 / 2)).step().span().start;
    let by_time = (middle > span.start)
        .then(|| [Span::new(middle, span.end), Span::new(span.start, middle)].map(|half| (selector.clone(), half)));
    let by_series = selector.halves().map(|halves| halves.map(|half| (half, span)));
    let is_of_series = ["series", "payload too large", "uri too long", "fields too large"]
        .iter()
        .any(|words| reason.to_ascii_lowercase().contains(words));
    if is_of_series || span.length() <= Millis::HOUR { by_series.or(by_time) } else { by_time.or(by_series) }
}

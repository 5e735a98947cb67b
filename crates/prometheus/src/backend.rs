//! A Prometheus-compatible backend, read by streamed remote read or by queries for raw samples.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering;

use model::{Labels, Millis, Name, Span};
use series::{Selector, Series};
use transport::Address;

use crate::answer::Answer;
use crate::http::{Http, Route};
use crate::{BackendError, Keyring, MetricNames, about, query, remote_read};

/// Read this much beyond each end of a piece, to know what stood at its edges and whether a gap there is a hole.
const MARGIN: Millis = Millis(2 * Millis::STEP.0);
/// A query's answer is built whole in the backend's memory, so queries go by slices of about this many samples.
const SAMPLES_PER_QUERY: i64 = 2_000_000;
const FIRST_SLICE: Millis = Millis(6 * Millis::HOUR.0);
const LONGEST_SLICE: Millis = Millis(2 * Millis::DAY.0);

/// A way of reading a backend. One audit keeps to one, since only remote read adds the backend's external labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Compressed chunks as the backend keeps them: the fast way.
    RemoteRead,
    /// Raw samples as JSON, which every backend serves.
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
    pub error: BackendError,
    /// The metric.
    pub metric: Name,
    /// The time.
    pub span: Span,
}

/// Folds a series for the piece of time that it was read for. It is called on many threads.
type Fold<'a, T> = &'a (dyn Fn(&Series, Span) -> Option<T> + Sync);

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
                self.request(protocol, &selector, last, &|_, _| Some(())).map(drop)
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
                if protocol == Protocol::Queries =>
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
        fold: Fold<T>,
        keep: &mut dyn FnMut(Vec<T>),
    ) -> Vec<Failure> {
        let mut read = Read { backend: self, protocol, fold, keep, failures: Vec::new(), samples: 0, was_split: false };
        let mut slice = if protocol == Protocol::Queries { FIRST_SLICE } else { range.length() };
        // The newest first: a slice sized by a time before the backend's retention would be far too long.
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
    ) -> Result<Answer<T>, BackendError> {
        let (range, fold) = (piece.widened(MARGIN), |series: &Series| fold(series, piece));
        let _logged = tracing::debug_span!("series", metric = ?selector.metric, time = %piece).entered();
        self.http.with_retries(|| match protocol {
            Protocol::RemoteRead => remote_read::read(&self.http, selector, range, &fold),
            Protocol::Queries => query::read(&self.http, selector, range, &fold),
        })
    }
}

/// The reading of one selector.
struct Read<'a, T> {
    backend: &'a Backend,
    protocol: Protocol,
    fold: Fold<'a, T>,
    keep: &'a mut dyn FnMut(Vec<T>),
    failures: Vec<Failure>,
    samples: i64,
    was_split: bool,
}

impl<T: Send> Read<'_, T> {
    fn piece(&mut self, selector: &Selector, span: Span) {
        // Once the smallest request was too large, halving every other one would only hammer the backend.
        if let Some(hopeless) = self.failures.iter().find(|failure| matches!(failure.error, BackendError::Limit(_))) {
            return self.failures.push(Failure { span, ..hopeless.clone() });
        }
        let error = match self.backend.request(self.protocol, selector, span, self.fold) {
            Ok(answer) => {
                self.samples += answer.samples;
                (self.keep)(answer.folded);
                answer.warning.map(BackendError::Partial)
            }
            Err(BackendError::Limit(reason)) => match halves(selector, span, &reason) {
                Some(halves) => {
                    self.was_split = true;
                    return halves.iter().for_each(|(selector, span)| self.piece(selector, *span));
                }
                None => Some(BackendError::Limit(reason)),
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

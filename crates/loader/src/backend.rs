//! Reads a backend: utilization beside the rounds of state, then what pods report, and then the other signals where they matter.

use std::collections::BTreeMap;
use std::thread;

use ingest::{Collector, QueryPlan, Recorder};
use model::{GapCode, Labels, Span, Spans, listed};
use objects::Snapshot;
use parking_lot::Mutex;
use prometheus::{Backend, BackendError, Failure, Protocol};
use series::{Selector, Series};

use crate::discovery::choice::NO_HISTORY;
use crate::journal::{Grant, Journal, Trouble};
use crate::parallel::in_parallel;
use crate::request::LoadRequest;

/// Prometheus serves ten remote reads at a time, and has other guests.
const REQUESTS_AT_ONCE: usize = 4;

/// The reading of one backend.
pub(crate) struct Reader<'a> {
    pub backend: &'a Backend,
    pub window: Span,
    pub request: &'a LoadRequest<'a>,
    /// The objects of its clusters, as far as they are known.
    pub snapshots: &'a [&'a Snapshot],
    pub allow_remote_read: bool,
    pub cluster_label: Option<&'a str>,
}

impl Reader<'_> {
    /// Its records, if they show GPUs, and whether it was read whole. `was_found` says that the user did not name it.
    pub fn read(&self, journal: &mut Journal, was_found: bool) -> (Option<Collector>, bool) {
        let (backend, is_piece) = (self.backend, self.request.collecting.is_some());
        let place = if was_found {
            format!("the metrics backend {backend}")
        } else {
            format!("the metrics backend at {backend}")
        };
        let failed = |error: &BackendError| Trouble {
            cause: format!("{place} {error}"),
            effect: NO_HISTORY.to_owned(),
            remedy: error.remedy().to_owned(),
            gap: Some(GapCode::PartialRead),
            ..Trouble::default()
        };
        let outcome = self.by_best_protocol(journal);
        journal.note_throttling("the metrics backend", backend.times_throttled());
        let trouble = match outcome {
            Err(error) => Trouble { is_down: !matches!(error, BackendError::Rejected(_)), ..failed(&error) },
            // A piece may lie before the backend's retention, or in a night when no GPU ran.
            Ok((collector, failures, _)) if is_piece && collector.is_empty() && failures.is_empty() => return (None, true),
            Ok((mut collector, failures, protocol)) if collector.shows_gpus(self.snapshots) || (is_piece && !collector.is_empty()) => {
                // Remote read adds external labels that a query would not see. They matter only to a query that is written.
                let is_exported = protocol == Protocol::RemoteRead && collector.has_cluster_labels();
                let external = is_exported.then(|| backend.external_labels().ok()).flatten().unwrap_or_default();
                collector.set_backend(backend.endpoint(), &external, self.cluster_label);
                let how = if protocol == Protocol::RemoteRead { "remote read" } else { "queries" };
                journal.notes.extend(was_found.then(|| format!("read {backend}, with {how}.")));
                let troubles = troubles(&failures, self.window);
                if troubles.is_empty() {
                    journal.add("store", Ok(format!("{backend}, with {how}")));
                }
                troubles.into_iter().for_each(|trouble| journal.add("store", Err(trouble)));
                return (Some(collector), failures.is_empty());
            }
            Ok((_, failures, _)) => failures.iter().min().map(|failure| failed(&failure.error)).unwrap_or_else(|| Trouble {
                cause: format!("{place} has neither a GPU node nor GPU telemetry from {}", self.window),
                remedy: "Check that it is the GPU cluster's, that the window is within its retention, and that it scrapes both \
                         exporters: the queries DCGM_FI_DEV_GPU_UTIL and kube_node_info should return series."
                    .to_owned(),
                // A cluster with no GPUs has a backend too, but one that the user names is meant to have some.
                gap: (!was_found).then_some(GapCode::PartialRead),
                effect: NO_HISTORY.to_owned(),
                ..Trouble::default()
            }),
        };
        let is_whole = trouble.gap.is_none();
        journal.add("store", Err(trouble));
        (None, is_whole)
    }

    fn by_best_protocol(&self, journal: &mut Journal) -> Result<(Collector, Vec<Failure>, Protocol), BackendError> {
        let read = |protocol, gives_up| Pass::new(self, protocol, gives_up).run();
        let probe = |protocol| self.backend.probe(protocol, self.window);
        let has_remote_read = self.allow_remote_read
            && match probe(Protocol::RemoteRead) {
                Err(error) if error.is_of_connection() => return Err(error),
                Err(BackendError::Forbidden(_)) => {
                    journal.add("remote-read", Err(no_post(self.backend)));
                    false
                }
                answer => answer.is_ok(),
            };
        // The two protocols label series differently, so a read that fails by one starts over by the other.
        let first = match has_remote_read.then(|| read(Protocol::RemoteRead, true)) {
            Some(whole) if whole.1.is_empty() && !whole.0.is_empty() => return Ok(whole),
            attempt => attempt.map(|(_, failures, _)| failures.into_iter().next()),
        };
        match (probe(Protocol::Queries), first) {
            (Ok(()), first) => {
                let note = |failure: Failure| {
                    format!("by remote read the metrics backend {}, so it was read by queries.", failure.error)
                };
                journal.notes.extend(first.flatten().map(note));
                Ok(read(Protocol::Queries, false))
            }
            (Err(error), Some(_)) if !error.is_of_connection() && error != BackendError::Silent => {
                Ok(read(Protocol::RemoteRead, false))
            }
            (Err(error), _) => Err(error),
        }
    }
}

fn no_post(backend: &Backend) -> Trouble {
    Trouble {
        cause: "remote read is a POST, which the API server does not let you send".to_owned(),
        effect: "The metrics backend is read by queries, which give the same figures much more slowly.".to_owned(),
        grant: backend.proxy().map(|proxy| Grant { group: "".into(), resource: proxy.into(), verb: "create" }),
        ..Trouble::default()
    }
}

fn troubles(failures: &[Failure], window: Span) -> Vec<Trouble> {
    // Two messages of one kind differ only in their details, so one stands for all.
    let mut by_kind: BTreeMap<&str, Vec<&Failure>> = BTreeMap::new();
    failures.iter().for_each(|failure| by_kind.entry(failure.error.remedy()).or_default().push(failure));
    let trouble = |(remedy, failures): (&str, Vec<&Failure>)| {
        let time: Spans = failures.iter().map(|failure| failure.span.intersect(window)).collect();
        let time = if time.is_empty() {
            "beside the window, across whose edge a hole reaches".to_owned()
        } else {
            format!("for {:.1} h of the window", time.length().hours())
        };
        Some(Trouble {
            cause: format!("the metrics backend {}", failures.iter().min()?.error),
            effect: format!(
                "{} could not be read whole {time}.",
                listed(failures.iter().map(|failure| &failure.metric))
            ),
            remedy: remedy.to_owned(),
            grant: None,
            is_partial: true,
            is_down: false,
            gap: Some(GapCode::PartialRead),
        })
    };
    by_kind.into_iter().filter_map(trouble).collect()
}

/// One pass over the backend, by one protocol.
struct Pass<'a> {
    reader: &'a Reader<'a>,
    protocol: Protocol,
    /// Whether to stop at the first failure, because there is another protocol to try.
    gives_up: bool,
    recorder: Recorder<'a>,
    collector: Mutex<Collector>,
    failures: Mutex<Vec<Failure>>,
}

impl<'a> Pass<'a> {
    fn new(reader: &'a Reader<'a>, protocol: Protocol, gives_up: bool) -> Self {
        let failure = |error| Failure { error, metric: "external_labels".into(), span: reader.window };
        let (external, failures) = match (protocol == Protocol::Queries).then(|| reader.backend.external_labels()) {
            Some(Ok(labels)) => (labels, Vec::new()),
            Some(Err(error)) => (Labels::default(), vec![failure(error)]),
            None => Default::default(),
        };
        let collector = Mutex::new(Collector::with_external_labels(&external, reader.cluster_label));
        let recorder = Recorder::new(reader.request.vocabulary, reader.cluster_label);
        Self { reader, protocol, gives_up, recorder, collector, failures: Mutex::new(failures) }
    }

    fn run(self) -> (Collector, Vec<Failure>, Protocol) {
        let Reader { window, snapshots, request, .. } = *self.reader;
        let (is_piece, range) = (request.collecting.is_some(), ingest::reach(window));
        let mut query_plan = QueryPlan::new(window, snapshots, request.vocabulary).for_piece(is_piece);
        thread::scope(|scope| {
            scope.spawn(|| self.read_all(QueryPlan::utilization(), &[range], 1));
            self.rounds(&mut query_plan, range, REQUESTS_AT_ONCE - 1);
        });
        self.until_done(|collector| query_plan.next_app_metrics(collector), range, REQUESTS_AT_ONCE);
        let others =
            query_plan.other_signals(&self.collector.lock(), request.light_below, self.protocol.selector_bytes());
        let pieces = QueryPlan::pieces(&self.collector.lock(), range);
        self.read_all(others, &pieces, REQUESTS_AT_ONCE);
        // Telemetry may have named nodes and GPUs that state did not.
        self.rounds(&mut query_plan, range, REQUESTS_AT_ONCE);
        let beyond = if is_piece { Vec::new() } else { QueryPlan::beyond_holes(window, &self.collector.lock()) };
        beyond.into_iter().for_each(|range| {
            self.rounds(&mut QueryPlan::new(window, snapshots, request.vocabulary), range, REQUESTS_AT_ONCE)
        });
        (std::mem::take(&mut self.collector.lock()), std::mem::take(&mut self.failures.lock()), self.protocol)
    }

    fn rounds(&self, query_plan: &mut QueryPlan, range: Span, at_once: usize) {
        self.until_done(|collector| query_plan.next_round(collector), range, at_once);
    }

    fn until_done(&self, mut next: impl FnMut(&Collector) -> Vec<Selector>, range: Span, at_once: usize) {
        loop {
            let round = next(&self.collector.lock());
            if round.is_empty() {
                return;
            }
            self.read_all(round, &[range], at_once);
        }
    }

    fn read_all(&self, selectors: Vec<Selector>, pieces: &[Span], at_once: usize) {
        let batches = selectors.into_iter().flat_map(|selector| selector.batches(self.protocol.selector_bytes()));
        let batches: Vec<_> =
            batches.flat_map(|selector| pieces.iter().map(move |piece| (selector.clone(), *piece))).collect();
        self.reader.request.progress.planned(batches.len());
        in_parallel(batches, at_once, |(selector, piece)| self.read(&selector, piece));
    }

    fn read(&self, selector: &Selector, range: Span) {
        let Reader { backend, window, request, .. } = *self.reader;
        if !self.gives_up || self.failures.lock().is_empty() {
            let fold = |series: &Series, piece: Span| {
                let record = self.recorder.fold(series, piece.intersect(window))?;
                Some(if request.collecting.is_some() { record.keeping(&series.labels) } else { record })
            };
            let mut keep = |records| self.collector.lock().extend(records);
            let mut failures = backend.read(self.protocol, selector, range, &fold, &mut keep);
            // Some backends reject a time before their retention, and beside the window that loses nothing.
            failures.retain(|failure| range.overlaps(window) || !matches!(failure.error, BackendError::Rejected(_)));
            self.failures.lock().extend(failures);
        }
        request.progress.advanced();
    }
}

//! Reads a metrics backend: first GPU utilization and kube-state-metrics in parallel, then application metrics, and
//! then the other GPU metrics where they matter.

use std::collections::BTreeMap;
use std::thread;

use ingest::{QueryPlan, RecordSet, SeriesParser};
use model::{GapCode, Labels, Span, Spans, listed};
use objects::Snapshot;
use parking_lot::Mutex;
use prometheus::{Backend, BackendError, Failure, Protocol};
use series::{Selector, Series};

use crate::discovery::choice::NO_HISTORY;
use crate::parallel::in_parallel;
use crate::read_log::{RbacRule, ReadLog, ReadProblem};
use crate::request::LoadRequest;

/// Prometheus serves ten remote reads at a time, and has other clients.
const REQUESTS_AT_ONCE: usize = 4;

/// The reading of one backend.
#[derive(Clone, Copy)]
pub(crate) struct BackendReader<'a> {
    pub backend: &'a Backend,
    pub window: Span,
    pub request: &'a LoadRequest<'a>,
    /// The objects of its clusters, as far as they are known.
    pub snapshots: &'a [&'a Snapshot],
    pub allows_bulk: bool,
    pub cluster_label: Option<&'a str>,
}

impl BackendReader<'_> {
    /// Its records, if they show GPUs, and whether it was read whole. `was_found` says that the user did not name it.
    pub fn read(&self, read_log: &mut ReadLog, was_found: bool) -> (Option<RecordSet>, bool) {
        let (backend, is_piece) = (self.backend, self.request.collecting.is_some());
        let place = if was_found {
            format!("the metrics backend {backend}")
        } else {
            format!("the metrics backend at {backend}")
        };
        let failed = |error: &BackendError| ReadProblem {
            cause: format!("{place} {error}"),
            effect: NO_HISTORY.to_owned(),
            remedy: error.remedy().to_owned(),
            gap: Some(GapCode::PartialRead),
            ..ReadProblem::default()
        };
        let outcome = self.by_best_protocol(read_log);
        let first_read = outcome.as_ref().ok().filter(|_| self.cluster_label.is_none());
        if let Some(label) = first_read.and_then(|(record_set, ..)| record_set.unusual_cluster_label()) {
            drop(outcome);
            read_log.notes.push(format!(
                "the label {label} tells the clusters of {place} apart. Give --cluster-label {label} to save a second read."
            ));
            return BackendReader { cluster_label: Some(&label), ..*self }.read(read_log, was_found);
        }
        read_log.note_throttling("the metrics backend", backend.times_throttled());
        let problem = match outcome {
            Err(error) => ReadProblem { is_down: !matches!(error, BackendError::Rejected(_)), ..failed(&error) },
            // A piece may lie before the backend's retention, or in a night when no GPU ran.
            Ok((record_set, failures, _)) if is_piece && record_set.is_empty() && failures.is_empty() => return (None, true),
            Ok((mut record_set, failures, protocol)) if record_set.shows_gpus(self.snapshots) || (is_piece && !record_set.is_empty()) => {
                // Remote read adds external labels that a query would not see. Only the PromQL that we write needs them.
                let is_exported = protocol == Protocol::RemoteRead && record_set.has_cluster_labels();
                let external = is_exported.then(|| backend.external_labels().ok()).flatten().unwrap_or_default();
                record_set.set_backend(backend.endpoint(), &external, self.cluster_label);
                read_log.notes.extend(was_found.then(|| format!("read {backend}, with {protocol}.")));
                let problems = problems(&failures, self.window);
                if problems.is_empty() {
                    read_log.add("store", Ok(format!("{backend}, with {protocol}")));
                }
                problems.into_iter().for_each(|problem| read_log.add("store", Err(problem)));
                return (Some(record_set), failures.is_empty());
            }
            Ok((_, failures, _)) => failures.iter().min().map(|failure| failed(&failure.error)).unwrap_or_else(|| ReadProblem {
                cause: format!("{place} has neither a GPU node nor GPU telemetry from {}", self.window),
                remedy: "Check that it is the GPU cluster's, that the window is within its retention, and that it scrapes both \
                         exporters: the queries DCGM_FI_DEV_GPU_UTIL and kube_node_info should return series."
                    .to_owned(),
                // A cluster with no GPUs has a backend too, but one that the user names is meant to have some.
                gap: (!was_found).then_some(GapCode::PartialRead),
                effect: NO_HISTORY.to_owned(),
                ..ReadProblem::default()
            }),
        };
        let is_whole = problem.gap.is_none();
        read_log.add("store", Err(problem));
        (None, is_whole)
    }

    fn by_best_protocol(&self, read_log: &mut ReadLog) -> Result<(RecordSet, Vec<Failure>, Protocol), BackendError> {
        let read = |protocol, stops_on_failure| ProtocolRead::new(self, protocol, stops_on_failure).run();
        let probe = |protocol| self.backend.probe(protocol, self.window);
        // The protocols label series differently, so a read that fails by one starts over by queries.
        let first = match self.bulk_protocol(read_log)?.map(|protocol| read(protocol, true)) {
            Some(whole) if whole.1.is_empty() && !whole.0.is_empty() => return Ok(whole),
            attempt => attempt.map(|(_, failures, protocol)| (protocol, failures.into_iter().next())),
        };
        match (probe(Protocol::Queries), first) {
            (Ok(()), first) => {
                if let Some((protocol, Some(Failure { error, .. }))) = first {
                    read_log
                        .notes
                        .push(format!("by {protocol} the metrics backend {error}, so it was read by queries."));
                }
                Ok(read(Protocol::Queries, false))
            }
            (Err(error), Some((protocol, _))) if !error.is_of_connection() && error != BackendError::Silent => {
                probe(protocol).map(|()| read(protocol, false))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// The fast protocol that the backend has, if any.
    fn bulk_protocol(&self, read_log: &mut ReadLog) -> Result<Option<Protocol>, BackendError> {
        let mut is_post_forbidden = false;
        for protocol in Protocol::BULK.into_iter().filter(|_| self.allows_bulk) {
            match self.backend.probe(protocol, self.window) {
                Ok(()) => return Ok(Some(protocol)),
                Err(error) if error.is_of_connection() => return Err(error),
                Err(BackendError::Silent) => break,
                Err(error) => is_post_forbidden |= matches!(error, BackendError::Forbidden(_)),
            }
        }
        if is_post_forbidden {
            read_log.add("remote-read", Err(no_post(self.backend)));
        }
        Ok(None)
    }
}

fn no_post(backend: &Backend) -> ReadProblem {
    ReadProblem {
        cause: "remote read is a POST, which the API server does not let you send".to_owned(),
        effect: "The metrics backend is read by queries, which give the same figures more slowly.".to_owned(),
        rbac_rule: backend.proxy().map(|proxy| RbacRule { group: "".into(), resource: proxy.into(), verb: "create" }),
        ..ReadProblem::default()
    }
}

fn problems(failures: &[Failure], window: Span) -> Vec<ReadProblem> {
    // Two messages of one kind differ only in their details, so one stands for all.
    let mut by_kind: BTreeMap<&str, Vec<&Failure>> = BTreeMap::new();
    failures.iter().for_each(|failure| by_kind.entry(failure.error.remedy()).or_default().push(failure));
    let problem = |(remedy, failures): (&str, Vec<&Failure>)| {
        let time: Spans = failures.iter().map(|failure| failure.span.intersect(window)).collect();
        let time = if time.is_empty() {
            "just outside the window, where a hole at its edge had to be checked".to_owned()
        } else {
            format!("for {:.1} h of the window", time.length().hours())
        };
        Some(ReadProblem {
            cause: format!("the metrics backend {}", failures.iter().min()?.error),
            effect: format!(
                "{} could not be read whole {time}.",
                listed(failures.iter().map(|failure| &failure.metric))
            ),
            remedy: remedy.to_owned(),
            rbac_rule: None,
            is_partial: true,
            is_down: false,
            gap: Some(GapCode::PartialRead),
        })
    };
    by_kind.into_iter().filter_map(problem).collect()
}

/// One pass over the backend, by one protocol.
struct ProtocolRead<'a> {
    reader: &'a BackendReader<'a>,
    protocol: Protocol,
    /// Whether to stop at the first failure, because there is another protocol to try.
    stops_on_failure: bool,
    series_parser: SeriesParser<'a>,
    record_set: Mutex<RecordSet>,
    failures: Mutex<Vec<Failure>>,
}

impl<'a> ProtocolRead<'a> {
    fn new(reader: &'a BackendReader<'a>, protocol: Protocol, stops_on_failure: bool) -> Self {
        let failure = |error| Failure { error, metric: "external_labels".into(), span: reader.window };
        let (external, failures) = match (protocol != Protocol::RemoteRead).then(|| reader.backend.external_labels()) {
            Some(Ok(labels)) => (labels, Vec::new()),
            Some(Err(error)) => (Labels::default(), vec![failure(error)]),
            None => Default::default(),
        };
        let record_set = Mutex::new(RecordSet::with_external_labels(&external, reader.cluster_label));
        let series_parser = SeriesParser::new(reader.request.series_names, reader.cluster_label);
        Self { reader, protocol, stops_on_failure, series_parser, record_set, failures: Mutex::new(failures) }
    }

    fn run(self) -> (RecordSet, Vec<Failure>, Protocol) {
        let BackendReader { window, snapshots, request, .. } = *self.reader;
        let (is_piece, range) = (request.collecting.is_some(), ingest::read_range(window));
        let mut query_plan = QueryPlan::new(window, snapshots, request.series_names).for_piece(is_piece);
        thread::scope(|scope| {
            scope.spawn(|| self.read_all(QueryPlan::utilization(), &[range], 1));
            self.rounds(&mut query_plan, range, REQUESTS_AT_ONCE - 1);
        });
        self.until_done(|record_set| query_plan.next_app_metrics(record_set), range, REQUESTS_AT_ONCE);
        let others =
            query_plan.other_signals(&self.record_set.lock(), request.light_below, self.protocol.selector_bytes());
        let pieces = QueryPlan::pieces(&self.record_set.lock(), range);
        self.read_all(others, &pieces, REQUESTS_AT_ONCE);
        // Telemetry may have named nodes and GPUs that state did not.
        self.rounds(&mut query_plan, range, REQUESTS_AT_ONCE);
        let beyond = if is_piece { Vec::new() } else { QueryPlan::beyond_holes(window, &self.record_set.lock()) };
        beyond.into_iter().for_each(|range| {
            self.rounds(&mut QueryPlan::new(window, snapshots, request.series_names), range, REQUESTS_AT_ONCE)
        });
        (std::mem::take(&mut self.record_set.lock()), std::mem::take(&mut self.failures.lock()), self.protocol)
    }

    fn rounds(&self, query_plan: &mut QueryPlan, range: Span, at_once: usize) {
        self.until_done(|record_set| query_plan.next_round(record_set), range, at_once);
    }

    fn until_done(&self, mut next: impl FnMut(&RecordSet) -> Vec<Selector>, range: Span, at_once: usize) {
        loop {
            let round = next(&self.record_set.lock());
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
        let BackendReader { backend, window, request, .. } = *self.reader;
        if !self.stops_on_failure || self.failures.lock().is_empty() {
            let fold = |series: &Series, piece: Span| {
                let record = self.series_parser.fold(series, piece.intersect(window))?;
                Some(if request.collecting.is_some() { record.keeping(&series.labels) } else { record })
            };
            let mut keep = |records| self.record_set.lock().extend(records);
            let mut failures = backend.read(self.protocol, selector, range, &fold, &mut keep);
            // Some backends reject a time before their retention, and beside the window that loses nothing.
            failures.retain(|failure| range.overlaps(window) || !matches!(failure.error, BackendError::Rejected(_)));
            self.failures.lock().extend(failures);
        }
        request.progress.advanced();
    }
}

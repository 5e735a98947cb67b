//! Reads a store: utilization beside the rounds of state, and then the other signals where they matter.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::{Result, anyhow, bail};
use ingest::{Collector, Record, Wishlist};
use model::{Gap, GapCode, Span, Spans, listed};
use series::{Selector, Series};
use sources::{Address, Failure, Protocol, Store, StoreError};

use super::{Loaded, Progress};

/// Prometheus serves ten remote reads at a time, and has other guests.
const REQUESTS_AT_ONCE: usize = 4;

pub(super) fn load(
    address: &Address,
    allow_remote_read: bool,
    window: Span,
    light_below: f64,
    progress: &dyn Progress,
) -> Result<Loaded> {
    let fatal = |error: &StoreError| anyhow!("the store at {address} {error}.\n{}", error.remedy());
    let store = Store::new(address.clone());
    let read = |protocol, gives_up| Reading::new(&store, protocol, window, gives_up, progress).run(light_below);
    let probe = |protocol| store.probe(protocol, window);

    let has_remote_read = allow_remote_read
        && match probe(Protocol::RemoteRead) {
            Err(error @ StoreError::Unreachable(_)) => return Err(fatal(&error)),
            answer => answer.is_ok(),
        };
    let mut notes = Vec::new();
    // The two protocols label series differently, so a read that fails by one starts over by the other.
    let (collector, failures) =
        match has_remote_read.then(|| read(Protocol::RemoteRead, true)) {
            Some((collector, failures)) if failures.is_empty() && !collector.is_empty() => (collector, failures),
            attempt => match (probe(Protocol::Queries), attempt.map(|(_, failures)| failures)) {
                (Ok(()), failures) => {
                    let first = failures.iter().flatten().next();
                    notes.extend(first.map(|failure| {
                        format!("by remote read the store {}, so it was read by queries.", failure.error)
                    }));
                    read(Protocol::Queries, false)
                }
                (Err(error @ (StoreError::Unreachable(_) | StoreError::Silent)), _) => return Err(fatal(&error)),
                (Err(_), Some(_)) => read(Protocol::RemoteRead, false),
                (Err(error), None) => return Err(fatal(&error)),
            },
        };

    let history = collector.finish(window, gaps(&failures, window));
    match failures.iter().min() {
        _ if !history.nodes.is_empty() => Ok(Loaded { history, notes }),
        Some(failure) => Err(fatal(&failure.error)),
        None => bail!(
            "the store at {address} has neither a GPU node nor GPU telemetry from {window}.\n\
             Check that it is the GPU cluster's, that the window is within its retention, and that it scrapes both exporters: \
             the queries DCGM_FI_DEV_GPU_UTIL and kube_node_info should return series."
        ),
    }
}

fn gaps(failures: &[Failure], window: Span) -> Vec<Gap> {
    // Two messages of one kind differ only in their details, so one stands for all.
    let mut by_kind: BTreeMap<&str, Vec<&Failure>> = BTreeMap::new();
    failures.iter().for_each(|failure| by_kind.entry(failure.error.remedy()).or_default().push(failure));
    let gap = |(remedy, failures): (&str, Vec<&Failure>)| {
        let time: Spans = failures.iter().map(|failure| failure.span.intersect(window)).collect();
        let time = if time.is_empty() {
            "beside the window, across whose edge a hole reaches".to_owned()
        } else {
            format!("for {:.1} h of the window", time.length().hours())
        };
        let (metrics, error) = (listed(failures.iter().map(|failure| failure.metric)), &failures.iter().min()?.error);
        let message = format!("The store {error}. {metrics} could not be read whole {time}.");
        Some(Gap::new(GapCode::PartialRead, message, remedy))
    };
    by_kind.into_iter().filter_map(gap).collect()
}

/// One pass over the store, by one protocol.
struct Reading<'a> {
    store: &'a Store,
    protocol: Protocol,
    window: Span,
    /// Whether to stop at the first failure, because there is another protocol to try.
    gives_up: bool,
    progress: &'a dyn Progress,
    collector: Mutex<Collector>,
    failures: Mutex<Vec<Failure>>,
}

impl<'a> Reading<'a> {
    fn new(store: &'a Store, protocol: Protocol, window: Span, gives_up: bool, progress: &'a dyn Progress) -> Self {
        let cluster = if protocol == Protocol::Queries { store.external_cluster() } else { None };
        Self {
            store,
            protocol,
            window,
            gives_up,
            progress,
            collector: Mutex::new(Collector::with_external_cluster(cluster)),
            failures: Mutex::default(),
        }
    }

    fn run(self, light_below: f64) -> (Collector, Vec<Failure>) {
        let (mut wishlist, range) = (Wishlist::new(self.window), ingest::reach(self.window));
        thread::scope(|scope| {
            scope.spawn(|| self.read_all(Wishlist::utilization(), range, 1));
            self.rounds(&mut wishlist, range, REQUESTS_AT_ONCE - 1);
        });
        let others = wishlist.other_signals(&locked(&self.collector), light_below, self.protocol.selector_bytes());
        self.read_all(others, range, REQUESTS_AT_ONCE);
        // Telemetry may have named nodes and cards that state did not.
        self.rounds(&mut wishlist, range, REQUESTS_AT_ONCE);
        let beyond = wishlist.beyond_holes(&locked(&self.collector));
        beyond.into_iter().for_each(|range| self.rounds(&mut Wishlist::new(self.window), range, REQUESTS_AT_ONCE));
        (std::mem::take(&mut locked(&self.collector)), std::mem::take(&mut locked(&self.failures)))
    }

    fn rounds(&self, wishlist: &mut Wishlist, range: Span, at_once: usize) {
        loop {
            let round = wishlist.next_round(&locked(&self.collector));
            if round.is_empty() {
                return;
            }
            self.read_all(round, range, at_once);
        }
    }

    fn read_all(&self, selectors: Vec<Selector>, range: Span, at_once: usize) {
        let batches: Vec<Selector> =
            selectors.into_iter().flat_map(|selector| selector.batches(self.protocol.selector_bytes())).collect();
        self.progress.planned(batches.len());
        let queue = Mutex::new(batches.iter());
        let next = || locked(&queue).next();
        thread::scope(|scope| {
            for _ in 0..at_once {
                scope.spawn(|| std::iter::from_fn(next).for_each(|selector| self.read(selector, range)));
            }
        });
    }

    fn read(&self, selector: &Selector, range: Span) {
        if !self.gives_up || locked(&self.failures).is_empty() {
            let fold = |series: &Series, piece: Span| Record::fold(series, piece.intersect(self.window));
            let mut keep = |records| locked(&self.collector).extend(records);
            let mut failures = self.store.read(self.protocol, selector, range, &fold, &mut keep);
            // Some stores reject a time before their retention, and beside the window that loses nothing.
            failures.retain(|failure| range.overlaps(self.window) || !matches!(failure.error, StoreError::Rejected(_)));
            locked(&self.failures).extend(failures);
        }
        self.progress.advanced();
    }
}

/// A panic on another thread ends the program when its scope does, so a poisoned lock needs no handling of its own.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

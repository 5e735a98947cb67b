//! One read of one window.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bills::Bill;
use ledger::{Filter, Key, Ledger};
use loader::Attempt;
use model::{History, Millis, Time};
use questions::Fleet;
use report::documents::Audit;
use settings::Settings;

use crate::analysis::Analysis;
use crate::answers::{audit, names};

const LONGEST_LAG: Millis = Millis(2 * Millis::HOUR.0);

/// A history, and what prices it.
pub(crate) struct PricedHistory {
    pub history: History,
    pub bill: Option<Bill>,
    pub settings: Arc<Settings>,
    pub is_synthetic: bool,
    pub read_at: Time,
}

type SharedLedger<'a> = Option<Ledger<'a>>;

self_cell::self_cell!(
    struct WithLedger {
        owner: PricedHistory,
        #[covariant]
        dependent: SharedLedger,
    }
);

/// A history in memory, with the results that its requests share.
pub(crate) struct LoadedWindow {
    priced: WithLedger,
    /// No other read in this process has the same.
    pub id: u64,
    /// What was asked of each cluster and metrics backend.
    pub attempts: Vec<Attempt>,
    /// Why the history has no node, if it has none.
    pub failure: Option<String>,
    loaded: Instant,
    unfiltered_audit: OnceLock<Audit>,
    names: OnceLock<Fleet>,
}

impl PricedHistory {
    pub fn analysis<'a>(&'a self, filter: &'a Filter) -> Analysis<'a> {
        Analysis {
            history: &self.history,
            bill: self.bill.as_ref(),
            settings: &self.settings,
            filter,
            is_synthetic: self.is_synthetic,
            now: self.read_at,
            daily_ledger: None,
        }
    }
}

impl LoadedWindow {
    /// For one command, which builds just the ledger that it needs.
    pub fn for_one_use(priced: PricedHistory, attempts: Vec<Attempt>, failure: Option<String>) -> Self {
        Self::new(WithLedger::new(priced, |_| None), attempts, failure)
    }

    /// For many requests, which share one ledger by day.
    pub fn shared(priced: PricedHistory, attempts: Vec<Attempt>) -> Self {
        let priced = WithLedger::new(priced, |priced| {
            Some(Ledger::with_bill(&priced.history, &priced.settings, priced.bill.as_ref(), &[Key::Day]))
        });
        Self::new(priced, attempts, None)
    }

    fn new(priced: WithLedger, attempts: Vec<Attempt>, failure: Option<String>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, loaded) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Instant::now());
        Self { priced, id, attempts, failure, loaded, unfiltered_audit: OnceLock::new(), names: OnceLock::new() }
    }

    pub fn history(&self) -> &History {
        &self.priced.borrow_owner().history
    }

    pub fn read_at(&self) -> Time {
        self.priced.borrow_owner().read_at
    }

    pub fn age(&self) -> Duration {
        self.loaded.elapsed()
    }

    /// The seconds by which its data ends before the present, if that is more than a source needs.
    pub fn lag(&self) -> Option<u64> {
        let lag = self.read_at() - self.history().data_end();
        let is_late = lag > LONGEST_LAG && !self.priced.borrow_owner().is_synthetic && !self.history().is_one_instant();
        is_late.then(|| lag.0.unsigned_abs() / 1000 + self.age().as_secs())
    }

    pub fn analysis<'a>(&'a self, filter: &'a Filter) -> Analysis<'a> {
        Analysis {
            daily_ledger: self.priced.borrow_dependent().as_ref(),
            ..self.priced.borrow_owner().analysis(filter)
        }
    }

    /// The names that a question may use.
    pub fn names(&self) -> &Fleet {
        self.names.get_or_init(|| names::names(&self.analysis(&Filter::default())))
    }

    /// The audit with no filter, which several pages and the metrics share.
    pub fn unfiltered_audit(&self) -> &Audit {
        self.unfiltered_audit.get_or_init(|| audit::audit(&self.analysis(&Filter::default())))
    }
}

//! One read of one window.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bills::Bill;
use ledger::{Condition, Filter, Key, Ledger};
use loader::Attempt;
use model::{History, Millis, Node, Time};
use moka::sync::Cache;
use questions::Fleet;
use report::documents::{Audit, Plan, Profile, Queues};
use request::WhatIf;
use rules::Unfiltered;
use settings::Settings;

use crate::analysis::Analysis;
use crate::answers::{audit, names, plan, profile, queues};
use crate::error::Result;

const LONGEST_LAG: Millis = Millis(2 * Millis::HOUR.0);
/// Each takes about 100 kB.
const MOST_PROFILES: u64 = 64;
const GPU_HOURS_LIKE_A_POD: f64 = 10.0;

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

type SharedReview<'a> = Option<Unfiltered<'a>>;

self_cell::self_cell!(
    struct WithReview {
        owner: WithLedger,
        #[covariant]
        dependent: SharedReview,
    }
);

/// A history in memory, with the results that its requests share.
pub(crate) struct LoadedWindow {
    reviewed: WithReview,
    /// No other read in this process has the same.
    pub id: u64,
    /// What was asked of each cluster and metrics backend.
    pub attempts: Vec<Attempt>,
    /// Why the history has no node, if it has none.
    pub failure: Option<String>,
    loaded: Instant,
    unfiltered_audit: OnceLock<Audit>,
    unfiltered_plan: OnceLock<Result<Plan>>,
    unfiltered_queues: OnceLock<Option<Queues>>,
    /// By the conditions of their filter. Most pages show one, whatever else they ask.
    profiles: Cache<Vec<Condition>, Arc<Profile>>,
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
            unfiltered: None,
        }
    }
}

impl LoadedWindow {
    /// For one command, which builds just the ledger that it needs.
    pub fn for_one_use(priced: PricedHistory, attempts: Vec<Attempt>, failure: Option<String>) -> Self {
        Self::new(WithLedger::new(priced, |_| None), attempts, failure)
    }

    /// For many requests, which share one ledger by day and what the rules make of it.
    pub fn shared(priced: PricedHistory, attempts: Vec<Attempt>) -> Self {
        let priced = WithLedger::new(priced, |priced| {
            let day = priced.analysis(&Filter::default()).last_day();
            Some(Ledger::as_of(day, &priced.history, &priced.settings, priced.bill.as_ref(), &[Key::Day]))
        });
        Self::new(priced, attempts, None)
    }

    fn new(priced: WithLedger, attempts: Vec<Attempt>, failure: Option<String>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let reviewed = WithReview::new(priced, |priced| {
            let day = priced.borrow_owner().analysis(&Filter::default()).last_day();
            priced.borrow_dependent().as_ref().map(|ledger| Unfiltered::of(ledger, day))
        });
        let (id, loaded) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), Instant::now());
        let (unfiltered_audit, unfiltered_plan, unfiltered_queues, names) = Default::default();
        let profiles = Cache::new(MOST_PROFILES);
        Self {
            reviewed,
            id,
            attempts,
            failure,
            loaded,
            unfiltered_audit,
            unfiltered_plan,
            unfiltered_queues,
            profiles,
            names,
        }
    }

    fn priced(&self) -> &PricedHistory {
        self.reviewed.borrow_owner().borrow_owner()
    }

    pub fn history(&self) -> &History {
        &self.priced().history
    }

    pub fn read_at(&self) -> Time {
        self.priced().read_at
    }

    pub fn age(&self) -> Duration {
        self.loaded.elapsed()
    }

    /// The seconds by which its data ends before the present, if that is more than a source needs.
    pub fn lag(&self) -> Option<u64> {
        let lag = self.read_at() - self.history().data_end();
        let is_late = lag > LONGEST_LAG && !self.priced().is_synthetic && !self.history().is_one_instant();
        is_late.then(|| lag.0.unsigned_abs() / 1000 + self.age().as_secs())
    }

    pub fn analysis<'a>(&'a self, filter: &'a Filter) -> Analysis<'a> {
        Analysis {
            daily_ledger: self.reviewed.borrow_owner().borrow_dependent().as_ref(),
            unfiltered: self.reviewed.borrow_dependent().as_ref(),
            ..self.priced().analysis(filter)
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

    /// The plan with no filter and every step.
    pub fn unfiltered_plan(&self) -> Result<Plan> {
        self.unfiltered_plan.get_or_init(|| plan::plan(&self.analysis(&Filter::default()), &WhatIf::default())).clone()
    }

    /// The queues with no filter, for the metrics. None if no cluster has any.
    pub fn unfiltered_queues(&self) -> Option<&Queues> {
        let has_any = || self.history().nodes.iter().any(|node| !node.cluster.queueing.queues.is_empty());
        let made = || queues::queues(&self.analysis(&Filter::default()), &Default::default()).ok();
        self.unfiltered_queues.get_or_init(|| has_any().then(made).flatten()).as_ref()
    }

    pub fn profile(&self, filter: &Filter) -> Profile {
        let conditions = filter.conditions().to_vec();
        Arc::unwrap_or_clone(self.profiles.get_with(conditions, || profile::profile(&self.analysis(filter)).into()))
    }

    /// Works out what the first pages and the next scrape will ask for.
    pub fn prepare(&self) {
        let _ = (
            self.unfiltered_audit(),
            self.unfiltered_plan(),
            self.unfiltered_queues(),
            self.profile(&Filter::default()),
        );
    }

    /// Its GPU-hours and its pods, which its memory follows.
    pub fn size(&self) -> f64 {
        let of_node = |node: &Node| node.gpu_time(node.life).hours() + node.pods.len() as f64 * GPU_HOURS_LIKE_A_POD;
        self.history().nodes.iter().map(of_node).sum()
    }
}

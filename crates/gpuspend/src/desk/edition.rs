//! One read of one window, with its books drawn up once, and the replies that were made from it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use ledger::{Filter, Key, Ledger};
use model::{History, Millis, Time};
use questions::Fleet;
use report::documents::Audit;
use settings::Settings;
use sources::locked;

use super::reply::{Content, Refusal};
use crate::answers::{self, Question};
use crate::commands::session::Books;
use crate::load::Attempt;

/// Past either, all replies are forgotten.
const MOST_REMEMBERED: usize = 500;
const MOST_BYTES: usize = 16 << 20;
const LONGEST_LAG: Millis = Millis(2 * Millis::HOUR.0);

type Reply = Arc<OnceLock<Result<Content, Refusal>>>;

self_cell::self_cell!(
    struct Kept {
        owner: Books,
        #[covariant]
        dependent: Ledger,
    }
);

pub(crate) struct Edition {
    kept: Kept,
    pub attempts: Vec<Attempt>,
    pub read_at: Time,
    began: Instant,
    whole_audit: OnceLock<Arc<Audit>>,
    names: OnceLock<Fleet>,
    replies: Mutex<BTreeMap<String, Reply>>,
}

impl Edition {
    pub fn new(books: Books, attempts: Vec<Attempt>, settings: &'static Settings, read_at: Time) -> Self {
        let kept = Kept::new(books, |own| Ledger::billed(&own.history, settings, own.bill.as_ref(), &[Key::Day]));
        Self {
            kept,
            attempts,
            read_at,
            began: Instant::now(),
            whole_audit: OnceLock::new(),
            names: OnceLock::new(),
            replies: Mutex::default(),
        }
    }

    pub fn history(&self) -> &History {
        &self.kept.borrow_owner().history
    }

    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    /// The seconds by which its data ends before the present, if that is more than a source needs.
    pub fn lag(&self) -> Option<u64> {
        let (books, lag) = (self.kept.borrow_owner(), self.read_at - self.history().data_end());
        let is_late = lag > LONGEST_LAG && !books.is_synthetic && !books.history.is_one_instant();
        is_late.then(|| lag.0.unsigned_abs() / 1000 + self.age().as_secs())
    }

    pub fn names(&self) -> &Fleet {
        self.names.get_or_init(|| answers::names(&self.question(&Filter::default())))
    }

    pub fn question<'a>(&'a self, filter: &'a Filter) -> Question<'a> {
        let (Books { history, bill, is_synthetic }, ledger) = (self.kept.borrow_owner(), self.kept.borrow_dependent());
        let (bill, settings, is_synthetic) = (bill.as_ref(), ledger.settings, *is_synthetic);
        Question { history, bill, settings, filter, is_synthetic, now: self.read_at, daily_books: Some(ledger) }
    }

    /// Several pages and the metrics share that of the whole fleet.
    pub fn audit(&self, filter: &Filter) -> Arc<Audit> {
        let make = || Arc::new(answers::audit(&self.question(filter)));
        if filter.conditions().is_empty() { self.whole_audit.get_or_init(make).clone() } else { make() }
    }

    /// What `make` gives, which runs once however many ask for `key` at once. A refusal is not remembered.
    pub fn remembered(&self, key: String, make: impl FnOnce() -> Result<Content, Refusal>) -> Result<Content, Refusal> {
        let cell = locked(&self.replies).entry(key.clone()).or_default().clone();
        let reply = cell.get_or_init(make).clone();
        let mut replies = locked(&self.replies);
        let bytes: usize = replies.values().filter_map(|own| own.get()?.as_ref().ok()).map(Content::size).sum();
        if replies.len() > MOST_REMEMBERED || bytes > MOST_BYTES {
            replies.clear();
        } else if reply.is_err() {
            replies.remove(&key);
        }
        reply
    }
}

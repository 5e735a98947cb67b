//! The windows that are in memory, and the queue of those that are to be read.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use model::WindowRequest;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};
use crate::loaded_window::LoadedWindow;

/// Beside the main window, this many fit if they are small.
const MOST_OTHER_WINDOWS: u64 = 12;
/// The size of a small window, which takes about 15 MB: 1,000 GPUs for a week.
const SMALL_WINDOW: f64 = 200_000.0;
/// A window counts as at most this many small ones, so that any three fit: those of a comparison, and one more.
const MOST_WEIGHT: f64 = 4.0;
/// A window that waits for its read, or whose read has failed, holds no history.
const MOST_WITHOUT_HISTORY: usize = 64;
const CACHE_IDLE_TIME: Duration = Duration::from_secs(1800);
const RETRY: Duration = Duration::from_secs(30);
/// After this long, a partial read replaces a complete one.
const OLDEST_COMPLETE: Duration = Duration::from_secs(6 * 3600);

/// How the windows are kept fresh.
#[derive(Clone, Copy)]
pub struct Refresh {
    /// How old a window may get before it is read again.
    pub every: Duration,
    /// The main window is read unasked, and a request gets the last good read at once. Otherwise a request waits for a
    /// fresh one.
    pub refreshes_in_background: bool,
    /// Each read of the main window first adds to the history store.
    pub collects: bool,
}

impl Default for Refresh {
    fn default() -> Self {
        Self { every: Duration::from_secs(300), refreshes_in_background: false, collects: false }
    }
}

pub(crate) struct WindowCache {
    /// The window of a request that names none. It is never evicted.
    pub main: WindowRequest,
    pub refresh: Refresh,
    main_state: Mutex<WindowState>,
    others: Cache<WindowRequest, WindowState>,
    /// Those that could not be read. They are kept apart, so that an outage evicts no history.
    failed: Cache<WindowRequest, WindowState>,
    /// The first is being read. Each has its state with it, since `others` may evict it meanwhile. Every change of a
    /// state is made under this lock.
    queue: Mutex<VecDeque<(WindowRequest, WindowState)>>,
    changed: Condvar,
}

/// What is known of a window.
#[derive(Clone, Default)]
pub(crate) struct WindowState {
    /// The last good read.
    pub loaded: Option<Arc<LoadedWindow>>,
    /// What went wrong in the last read.
    pub problem: Option<Error>,
    pub reads: u64,
    pub failures: u64,
    last_read: Option<Instant>,
}

impl WindowCache {
    pub fn new(main: WindowRequest, refresh: Refresh) -> Self {
        let cache = || Cache::builder().time_to_idle(CACHE_IDLE_TIME).eviction_policy(EvictionPolicy::lru());
        let weigh = |_: &WindowRequest, state: &WindowState| {
            let size = state.loaded.as_ref().map_or(0.0, |loaded| loaded.size());
            (size / SMALL_WINDOW).ceil().clamp(1.0, MOST_WEIGHT) as u32
        };
        let others = cache().max_capacity(MOST_OTHER_WINDOWS).weigher(weigh).build();
        let failed = cache().max_capacity(MOST_WITHOUT_HISTORY as u64).build();
        let (main_state, queue, changed) = Default::default();
        Self { main, refresh, main_state, others, failed, queue, changed }
    }

    pub fn state(&self, window: &WindowRequest) -> WindowState {
        if *window == self.main {
            return self.main_state.lock().clone();
        }
        self.others.get(window).or_else(|| self.failed.get(window)).unwrap_or_default()
    }

    /// The last good read of `window`, and any error since. It waits up to `timeout` for a first one.
    pub fn get(&self, window: &WindowRequest, timeout: Duration) -> Result<(Arc<LoadedWindow>, Option<Error>)> {
        let (mut queue, deadline) = (self.queue.lock(), Instant::now() + timeout);
        loop {
            let cached = self.state(window);
            let state = queued(&queue, window).cloned().unwrap_or(cached);
            if queued(&queue, window).is_none() && self.time_until_refresh(&state).is_zero() {
                let others_queued = queue.iter().filter(|(other, _)| *other != self.main).count();
                if *window == self.main || others_queued < MOST_WITHOUT_HISTORY {
                    queue.push_back((window.clone(), state.clone()));
                    self.changed.notify_all();
                } else if state.loaded.is_none() || !self.refresh.refreshes_in_background {
                    return Err(Error::Busy);
                }
            }
            let awaits_fresh = queued(&queue, window).is_some() && !self.refresh.refreshes_in_background;
            match (state.loaded, state.problem) {
                (Some(loaded), problem) if !awaits_fresh => return Ok((loaded, problem)),
                (None, Some(problem)) if !awaits_fresh => return Err(problem),
                _ if Instant::now() >= deadline => return Err(Error::Loading),
                _ => drop(self.changed.wait_until(&mut queue, deadline)),
            }
        }
    }

    /// Whether nobody waits for a read.
    pub fn is_idle(&self) -> bool {
        self.queue.lock().is_empty()
    }

    /// Waits for the next window that is due.
    pub fn next_due(&self) -> WindowRequest {
        loop {
            // Frees the windows that were evicted, or that nobody asks for any more.
            self.others.run_pending_tasks();
            let mut queue = self.queue.lock();
            let until_refresh = if self.refresh.refreshes_in_background {
                self.time_until_refresh(&self.state(&self.main))
            } else {
                CACHE_IDLE_TIME
            };
            if until_refresh.is_zero() && queued(&queue, &self.main).is_none() {
                // No read is under way, and most requests are for this window.
                queue.push_front((self.main.clone(), self.state(&self.main)));
            }
            if let Some((window, _)) = queue.front() {
                return window.clone();
            }
            self.changed.wait_for(&mut queue, until_refresh);
        }
    }

    /// Takes what the read of the window that was due gave, unless the last read is better.
    pub fn put(&self, window: &WindowRequest, read: Option<LoadedWindow>, problem: Option<Error>) {
        // Freeing a history takes a while, so the old one is dropped after the lock.
        let old = queued(&self.queue.lock(), window).cloned().unwrap_or_default();
        let degradation = read.as_ref().zip(old.loaded.as_deref()).and_then(|(new, old)| degradation(new, old));
        let loaded = read.filter(|_| degradation.is_none()).map(Arc::new).or_else(|| old.loaded.clone());
        let problem = problem.or(degradation.map(Error::Failed));
        let (reads, failures) = (old.reads + 1, old.failures + u64::from(problem.is_some()));
        let state = WindowState { loaded, problem, reads, failures, last_read: Some(Instant::now()) };
        let mut queue = self.queue.lock();
        if *window == self.main {
            *self.main_state.lock() = state;
        } else if state.loaded.is_none() {
            self.failed.insert(window.clone(), state);
        } else {
            self.failed.invalidate(window);
            self.others.insert(window.clone(), state);
        }
        queue.pop_front();
        self.changed.notify_all();
    }

    fn time_until_refresh(&self, state: &WindowState) -> Duration {
        let pause = if state.loaded.is_some() { self.refresh.every } else { self.refresh.every.min(RETRY) };
        state.last_read.map_or(Duration::ZERO, |last_read| pause.saturating_sub(last_read.elapsed()))
    }
}

fn queued<'a>(queue: &'a VecDeque<(WindowRequest, WindowState)>, window: &WindowRequest) -> Option<&'a WindowState> {
    queue.iter().find(|(other, _)| other == window).map(|(_, state)| state)
}

/// Why `new` is worse than `old`, if it is.
fn degradation(new: &LoadedWindow, old: &LoadedWindow) -> Option<String> {
    let (now, then) = (new.history(), old.history());
    if old.age() >= OLDEST_COMPLETE {
        return None;
    } else if now.is_one_instant() && !then.is_one_instant() {
        return Some("The metrics backend was not found any more.".to_owned());
    }
    let is_worse = !now.is_complete() && then.is_complete();
    now.gaps.iter().min().filter(|_| is_worse).map(|gap| gap.message.clone())
}

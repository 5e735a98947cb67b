use std::sync::Arc;
use std::time::Duration;

use model::{Month, WindowRequest};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use settings::Settings;

use crate::answers::statement::MonthEnd;
use crate::cache::windows::{Refresh, WindowCache};
use crate::cache::workers::Workers;
use crate::environment::Environment;
use crate::lookback::Lookback;

const MOST_STATEMENTS: u64 = 4;

/// Answers requests. Clones share everything.
#[derive(Clone)]
pub struct App {
    pub(crate) environment: Arc<Environment>,
    /// None for a single command, which reads what it needs on its own thread.
    pub(crate) caches: Option<Arc<Caches>>,
}

/// What a long-running process keeps between requests.
pub(crate) struct Caches {
    pub windows: WindowCache,
    /// The window of the process's flags, as it was typed.
    pub typed_window: WindowRequest,
    pub statements: Cache<Month, Arc<MonthEnd>>,
    /// Read less often than the main window.
    pub lookback: Mutex<Option<Arc<Lookback>>>,
    /// Held while the source is read.
    pub source: Mutex<()>,
    pub workers: Arc<Workers>,
}

impl App {
    /// An app for one command.
    pub fn new(environment: Environment) -> Self {
        Self { environment: Arc::new(environment), caches: None }
    }

    /// The user's settings.
    pub fn settings(&self) -> &Settings {
        &self.environment.settings
    }

    /// What is known from before the window, if that is a server's main one.
    pub(crate) fn lookback(&self, window: &WindowRequest) -> Option<Arc<Lookback>> {
        let caches = self.caches.as_ref().filter(|caches| window.is_default() || *window == caches.windows.main)?;
        caches.lookback.lock().clone()
    }

    /// How often a cached window is read again.
    pub fn refresh(&self) -> Duration {
        self.caches.as_ref().map_or(Refresh::default(), |caches| caches.windows.refresh).every
    }
}

impl Caches {
    pub fn new(typed_window: WindowRequest, main: WindowRequest, refresh: Refresh) -> Self {
        Self {
            windows: WindowCache::new(main, refresh),
            typed_window,
            lookback: Mutex::default(),
            statements: Cache::builder()
                .max_capacity(MOST_STATEMENTS)
                .eviction_policy(EvictionPolicy::lru())
                .time_to_live(refresh.every)
                .build(),
            source: Mutex::default(),
            workers: Arc::default(),
        }
    }
}

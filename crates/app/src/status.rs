//! How the main window is doing, for a server's probes and metrics.

use ledger::Filter;
use model::Time;
use report::Metrics;

use crate::answers::profile::payers_by_cluster;
use crate::app::App;
use crate::cache::windows::WindowState;
use crate::loaded_window::LoadedWindow;

const MOST_PAYERS: usize = 100;

/// The state of the main window.
pub struct Status {
    /// When the last good read was made. None before the first.
    pub read_at: Option<Time>,
    /// When its data ends.
    pub data_end: Option<Time>,
    /// What went wrong in the last read.
    pub problem: Option<String>,
    /// How often the window was read.
    pub refreshes: u64,
    /// How many of those reads had trouble.
    pub failures: u64,
}

impl App {
    /// The state of the main window. It never waits for a read.
    pub fn status(&self) -> Status {
        let WindowState { loaded, problem, reads, failures, .. } = self.main_state();
        Status {
            read_at: loaded.as_ref().map(|loaded| loaded.read_at()),
            data_end: loaded.as_ref().map(|loaded| loaded.history().data_end()),
            problem: problem.map(|error| error.to_string()),
            refreshes: reads,
            failures,
        }
    }

    /// The main window, for Prometheus. It never waits for a read.
    pub fn metrics(&self) -> Metrics {
        let (WindowState { loaded, reads, failures, problem, .. }, mut metrics) =
            (self.main_state(), Metrics::default());
        let seconds = |time: fn(&LoadedWindow) -> Time| loaded.as_deref().map(|loaded| (time(loaded).0 / 1000) as f64);
        let labels = vec![("version", env!("CARGO_PKG_VERSION")), ("currency", &*self.settings().currency.0)];
        metrics.family("info", "The version, and the currency of all money.", [(labels, 1.0)]);
        metrics.single("ready", "1 once the window has been read.", Some(loaded.is_some().into()));
        metrics.single("refreshes_total", "The times that the window was read.", Some(reads as f64));
        metrics.single("refresh_failures_total", "The reads in which something failed.", Some(failures as f64));
        metrics.single(
            "refresh_timestamp_seconds",
            "When the present figures were read.",
            seconds(LoadedWindow::read_at),
        );
        let data_end = seconds(|loaded| loaded.history().data_end());
        metrics.single("data_timestamp_seconds", "When the data of the present figures ends.", data_end);
        let length = loaded.as_ref().map(|loaded| loaded.history().window.length().hours() * 3600.0);
        metrics.single("window_seconds", "The length of the window.", length);
        if let Some(loaded) = &loaded {
            let is_complete = loaded.history().is_complete() && problem.is_none();
            let help = "0 if a source failed, so that figures may be old or too small.";
            metrics.single("complete", help, Some(is_complete.into()));
            let (filter, audit) = (&Filter::default(), loaded.unfiltered_audit());
            let completed =
                self.lookback(&Default::default()).map(|lookback| lookback.completed(audit.clone(), filter));
            metrics.add(completed.as_ref().unwrap_or(audit), &payers_by_cluster(&loaded.analysis(filter), MOST_PAYERS));
            loaded.unfiltered_queues().into_iter().for_each(|queues| metrics.add_queues(queues));
        }
        metrics
    }

    fn main_state(&self) -> WindowState {
        self.caches.as_ref().map(|caches| caches.windows.state(&caches.windows.main)).unwrap_or_default()
    }
}

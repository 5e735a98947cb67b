//! The one thread that reads the source, and adds to the history store if there is one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use ledger::Filter;
use loader::{Attempt, HistoryStore, Loaded, Source};
use model::{Gap, GapCode, Span, WindowRequest};
use tracing::warn;

use super::windows::{Refresh, WindowState};
use crate::app::{App, Caches};
use crate::collect;
use crate::collect::Mode;
use crate::collect::schedule::{DEFAULT_RETENTION, Schedule};
use crate::environment::{Environment, Signals, announce, now};
use crate::error::{Error, Result};
use crate::loaded_window::{LoadedWindow, PricedHistory};
use crate::lookback::Lookback;

const DEFAULT_WINDOW: &str = "7d";
/// Jumps and budgets are judged by whole days, and their history is several times the main window.
const LOOKBACK_REFRESH: Duration = Duration::from_secs(3600);

/// Fills the window cache of an [`App`].
pub struct WindowLoader {
    environment: Arc<Environment>,
    caches: Arc<Caches>,
    /// What the next round adds to the history store, if this process collects.
    to_collect: Option<Schedule>,
    /// The last warning, since it tends to repeat.
    last_warning: String,
    /// When the history before the main window was last read.
    looked_back: Option<Instant>,
}

impl App {
    /// An app that keeps the windows it has read. Nothing is read until the reader runs.
    pub fn with_cache(environment: Environment, main: WindowRequest, refresh: Refresh) -> Result<(Self, WindowLoader)> {
        let source = if refresh.collects { environment.live_source()? } else { environment.source()? };
        let is_once_only = refresh.collects || environment.sources.reads_stdin();
        if matches!(source, Source::Files { .. }) && refresh.refreshes_in_background && is_once_only {
            return Err(Error::usage(
                "serve reads its files again and again, so it takes neither standard input nor --store with them",
            ));
        }
        let start = |window: &WindowRequest| {
            window.resolve(now(), environment.settings.zone()).map(|span| span.start).map_err(Error::usage)
        };
        let usual = WindowRequest::named(DEFAULT_RETENTION);
        let first = if start(&main)? < start(&usual)? { main.clone() } else { usual };
        // The default window is cached as `7d`, so that `?window=7d` finds it. Files are read whole.
        let is_named_by_default = main.is_default() && environment.sources.files.is_empty();
        let named = if is_named_by_default { WindowRequest::named(DEFAULT_WINDOW) } else { main.clone() };
        let (environment, caches) = (Arc::new(environment), Arc::new(Caches::new(main, named, refresh)));
        let reader = WindowLoader {
            environment: environment.clone(),
            caches: caches.clone(),
            to_collect: refresh.collects.then(|| Schedule::new(first)),
            last_warning: String::new(),
            looked_back: None,
        };
        Ok((Self { environment, caches: Some(caches) }, reader))
    }

    /// An app that reads a window when it is first asked for, and keeps it.
    pub fn on_demand(environment: Environment, main: WindowRequest) -> Result<Self> {
        let (app, reader) = Self::with_cache(environment, main, Refresh::default())?;
        thread::spawn(move || reader.run());
        Ok(app)
    }
}

impl WindowLoader {
    /// Reads each window that is due, for as long as the process runs.
    pub fn run(mut self) -> ! {
        let caches = self.caches.clone();
        let windows = &caches.windows;
        loop {
            let window = windows.next_due();
            let (is_main, source_lock) =
                (windows.refresh.refreshes_in_background && window == windows.main, caches.source.lock());
            let work = || {
                let (not_collected, read) =
                    (is_main.then(|| self.collect().err()).flatten(), self.read(window.clone()));
                drop(source_lock);
                read.iter().filter(|_| is_main).for_each(LoadedWindow::prepare);
                (not_collected, read)
            };
            // Without this thread, every request would wait for ever.
            let (not_collected, read) = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| (None, Err(Error::failed("gpuspend failed while it read this window"))));
            let problem = not_collected.or_else(|| read.as_ref().err().cloned());
            if is_main {
                self.warn_once(problem.as_ref());
            }
            let problem = problem.map(|error| if is_main { Error::failed(error) } else { error.blaming("window") });
            windows.put(&window, read.ok(), problem);
            let is_due = self.looked_back.is_none_or(|time| time.elapsed() >= LOOKBACK_REFRESH);
            if is_due && windows.refresh.refreshes_in_background && windows.is_idle() {
                _ = catch_unwind(AssertUnwindSafe(|| self.look_back()));
            }
        }
    }

    /// After a failure, pages and metrics have only what the main window shows, until the next try.
    fn look_back(&mut self) {
        let (caches, environment) = (&*self.caches, &*self.environment);
        let WindowState { loaded: Some(main), problem: None, .. } = caches.windows.state(&caches.windows.main) else {
            return;
        };
        let has_all = caches.windows.main.is_default();
        let Some(start) = Lookback::start(main.history(), &environment.settings).filter(|_| !has_all) else { return };
        let (span, _source_lock) = (main.history().window, caches.source.lock());
        self.looked_back = Some(Instant::now());
        match self.priced(Span::new(start, span.end).into(), Signals::OfLightWorkloads) {
            Ok((priced, _)) if priced.history.is_complete() => {
                let lookback = Lookback::of(main.id, &priced.analysis(&Filter::default()), span);
                *caches.lookback.lock() = Some(Arc::new(lookback));
            }
            read => {
                *caches.lookback.lock() = None;
                let cause = read.err().map_or("part of it is missing".to_owned(), |error| error.to_string());
                warn!("the history for spend-jump and the budgets could not be read: {cause}");
            }
        }
    }

    fn warn_once(&mut self, problem: Option<&Error>) {
        let warning = problem.map(ToString::to_string).unwrap_or_default();
        if warning != self.last_warning && problem.is_some() {
            warn!("{warning}");
        }
        self.last_warning = warning;
    }

    fn collect(&mut self) -> Result<()> {
        let Some(schedule) = &mut self.to_collect else { return Ok(()) };
        let (collection, span) = collect::run_round(&self.environment, Mode::Watching, &schedule.window())?;
        if let Some(gap) = collection.header.gaps.first().filter(|_| !collection.header.complete) {
            return Err(Error::Failed(format!("Not all could be collected. {} {}", gap.message, gap.remedy)));
        }
        schedule.finish(span);
        Ok(())
    }

    fn read(&self, window: WindowRequest) -> Result<LoadedWindow> {
        self.priced(window, Signals::All).map(|(priced, attempts)| LoadedWindow::shared(priced, attempts))
    }

    fn priced(&self, window: WindowRequest, signals: Signals) -> Result<(PricedHistory, Vec<Attempt>)> {
        let (environment, read_at) = (&*self.environment, now());
        let source = match environment.sources.store.as_ref().filter(|_| self.to_collect.is_some()) {
            Some(place) => Source::Stored(HistoryStore::open(place, environment.sources.aws_region())?),
            None => environment.source()?,
        };
        let Loaded { mut history, failure, attempts, notes } = environment.load(&source, window, signals, read_at)?;
        if let Some(failure) = failure {
            return Err(Error::Failed(failure));
        }
        if !self.caches.windows.refresh.refreshes_in_background {
            announce(&history, &notes);
        }
        // A rolling window can move past the end of the billing export.
        let bill = environment.bill_for_any_time(&history)?.transpose().unwrap_or_else(|_| {
            let message = "The bill has nothing for this window. The settings or the list prices stand in.";
            history.gaps.push(Gap::new(
                GapCode::Unbilled,
                message,
                "Add the export of this time to the bill's folder.",
            ));
            None
        });
        let (settings, is_synthetic) = (environment.settings.clone(), source.is_synthetic());
        Ok((PricedHistory { history, bill, settings, is_synthetic, read_at }, attempts))
    }
}

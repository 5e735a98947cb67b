//! What the requests of one command, page or tool call share.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use loader::Loaded;
use model::{History, Time, WindowError, WindowRequest, sentence};
use questions::Fleet;
use report::dashboard::Freshness;
use request::Selection;

use crate::answers::names::names;
use crate::answers::prices::note_odd_prices;
use crate::answers::statement::MonthEnd;
use crate::app::App;
use crate::cache::workers::Permit;
use crate::environment::{Signals, announce, now};
use crate::error::{Error, Result};
use crate::estimate::Totals;
use crate::loaded_window::{LoadedWindow, PricedHistory};

/// A comparison has two windows, and its budgets may need a third.
const MOST_PINNED: usize = 3;

/// Holds on to the windows that its requests have read, so that all its documents are of the same data.
pub struct Session {
    /// How new that data is.
    pub freshness: Freshness,
    /// Whether an audit of a server's main window has the jumps that only a longer history shows.
    pub looks_back: bool,
    /// The only teams that its caller may see. None if that may see all.
    pub visible_teams: Option<Vec<String>>,
    pub(crate) now: Time,
    /// How long a request waits for a cached window's first read.
    timeout: Duration,
    /// The latest last, each with the error of its last read.
    windows: Vec<(WindowRequest, Arc<LoadedWindow>, Option<Error>)>,
    /// Whether its default window is a history that was handed to it, with no source behind it.
    is_in_memory: bool,
    /// Kept until the session ends, so that rendering its documents counts as work too.
    worker: Option<Permit>,
    /// The last statement, for the gates.
    pub(crate) statement: Option<Arc<MonthEnd>>,
    /// The last estimate, for the gates.
    pub(crate) estimate: Option<Totals>,
    /// Whether the earlier side of a comparison was incomplete, for the gates.
    pub(crate) has_incomplete_baseline: bool,
}

/// What a request needs of a window.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DetailLevel {
    /// A node, and the signals that the rules and the plan use.
    Costs,
    /// A node, and every signal.
    Signals,
    /// Whatever is there, even if that is no node.
    Diagnosis,
}

impl Session {
    /// A session whose requests wait at most `timeout` for a cached window.
    pub fn new(timeout: Duration) -> Self {
        let (freshness, windows) = Default::default();
        Self {
            freshness,
            looks_back: false,
            visible_teams: None,
            now: now(),
            timeout,
            windows,
            is_in_memory: false,
            worker: None,
            statement: None,
            estimate: None,
            has_incomplete_baseline: false,
        }
    }

    /// A session whose default window is a `history` that is in memory already, such as that of a synthetic fleet.
    pub fn with_history(app: &App, history: History) -> Self {
        let (settings, read_at) = (app.environment.settings.clone(), history.window.end);
        let priced = PricedHistory { history, bill: None, settings, is_synthetic: false, read_at };
        let loaded = Arc::new(LoadedWindow::for_one_use(priced, Vec::new(), None));
        Self {
            now: read_at,
            is_in_memory: true,
            windows: vec![(WindowRequest::default(), loaded, None)],
            ..Self::new(Duration::ZERO)
        }
    }

    /// Why the last window has no node, which only `doctor` answers for.
    pub fn failure(&self) -> Option<&str> {
        self.windows.last()?.1.failure.as_deref()
    }

    /// Waits for a free worker, if several requests may run at once and this session has none yet.
    pub(crate) fn take_worker(&mut self, app: &App) -> Result<()> {
        if let Some(caches) = app.caches.as_ref().filter(|_| self.worker.is_none()) {
            self.worker = Some(caches.workers.acquire()?);
        }
        Ok(())
    }

    /// The window that a request is about.
    pub(crate) fn window(&mut self, app: &App, window: &WindowRequest, need: DetailLevel) -> Result<Arc<LoadedWindow>> {
        let Some(caches) = &app.caches else {
            let is_first = self.windows.is_empty();
            let loaded = self.pinned(app, window, need)?.0;
            if is_first && need != DetailLevel::Diagnosis {
                note_odd_prices(&loaded.analysis(&Default::default()));
            }
            return Ok(loaded);
        };
        let window = if window.is_default() { &caches.windows.main } else { window };
        self.freshness.window.clone_from(&window.window);
        window.resolve(self.now, app.settings().zone()).map_err(|error| as_parameter_error(window, &error))?;
        let (loaded, problem) = self.pinned(app, window, need)?;
        self.freshness.read_at = Some(loaded.read_at().timestamp());
        self.freshness.age = Some(loaded.age().as_secs());
        self.freshness.problem = problem.map(|error| sentence(&error.to_string()));
        self.freshness.lag = loaded.lag().filter(|_| window.is_rolling());
        Ok(loaded)
    }

    /// The names in `loaded` that its caller may know.
    pub(crate) fn names<'w>(&self, loaded: &'w LoadedWindow) -> Cow<'w, Fleet> {
        match self.visible(&Selection::default()) {
            all if all.visible_teams.is_none() => Cow::Borrowed(loaded.names()),
            own => Cow::Owned(names(&loaded.analysis(&own.filter()))),
        }
    }

    /// The part of `selection` that its caller may see.
    pub(crate) fn visible(&self, selection: &Selection) -> Selection {
        Selection { visible_teams: self.visible_teams.clone(), ..selection.clone() }
    }

    /// Whether the default window has all the history that there is.
    pub(crate) fn has_all_by_default(&self, App { environment, .. }: &App) -> bool {
        self.is_in_memory || !environment.sources.files.is_empty()
    }

    /// The window from which budgets are judged, if `loaded` does not reach back far enough.
    pub(crate) fn budget_window(
        &mut self,
        app: &App,
        asked: &WindowRequest,
        loaded: &LoadedWindow,
    ) -> Result<Option<Arc<LoadedWindow>>> {
        let start = finance::budget_history_start(loaded.history().window.end, app.settings());
        start.map_or(Ok(None), |start| self.longer_window(app, asked, loaded, start))
    }

    /// The window from `start` to the end of `loaded`, if that has more history.
    pub(crate) fn longer_window(
        &mut self,
        app: &App,
        asked: &WindowRequest,
        loaded: &LoadedWindow,
        start: Time,
    ) -> Result<Option<Arc<LoadedWindow>>> {
        let (history, sources) = (loaded.history(), &app.environment.sources);
        let asked = app.caches.as_ref().filter(|_| asked.is_default()).map_or(asked, |caches| &caches.windows.main);
        // Standard input can be read only once.
        let has_all = sources.reads_stdin() || (asked.is_default() && self.has_all_by_default(app));
        if has_all || history.is_one_instant() || history.window.start <= start {
            return Ok(None);
        }
        // A server keeps a window up to date only if it has no end.
        let is_open = app.caches.is_some() && asked.is_rolling();
        let to = (!is_open).then(|| history.window.end.to_string());
        let window = WindowRequest { window: None, from: Some(start.to_string()), to };
        self.earlier_window(app, &window).map(Some)
    }

    /// A window that the request's own is compared with.
    pub(crate) fn earlier_window(&mut self, app: &App, window: &WindowRequest) -> Result<Arc<LoadedWindow>> {
        let (loaded, problem) = self.pinned(app, window, DetailLevel::Costs)?;
        self.freshness.problem = self.freshness.problem.take().or(problem.map(|error| sentence(&error.to_string())));
        Ok(loaded)
    }

    fn pinned(
        &mut self,
        app: &App,
        window: &WindowRequest,
        need: DetailLevel,
    ) -> Result<(Arc<LoadedWindow>, Option<Error>)> {
        if let Some((_, loaded, problem)) = self.windows.iter().find(|(pinned, ..)| pinned == window) {
            return Ok((loaded.clone(), problem.clone()));
        }
        // Waiting for a read is no work.
        self.worker = None;
        let (loaded, problem) = match &app.caches {
            Some(caches) => {
                let (loaded, problem) =
                    caches.windows.get(window, self.timeout).map_err(|error| self.discreet(error))?;
                (loaded, problem.map(|error| self.discreet(error)))
            }
            None => (Arc::new(self.read(app, window, need)?), None),
        };
        if self.windows.len() == MOST_PINNED {
            self.windows.remove(0);
        }
        self.windows.push((window.clone(), loaded.clone(), problem.clone()));
        Ok((loaded, problem))
    }

    /// A source's failure may name anybody's clusters and files.
    pub fn discreet(&self, error: Error) -> Error {
        match error {
            Error::Failed(_) | Error::Usage(_) if self.visible_teams.is_some() => {
                Error::failed("the history could not be read. Whoever may see the whole fleet has the cause")
            }
            other => other,
        }
    }

    fn read(&self, App { environment, .. }: &App, window: &WindowRequest, need: DetailLevel) -> Result<LoadedWindow> {
        let source = environment.source()?;
        let signals = if need == DetailLevel::Costs { Signals::OfLightWorkloads } else { Signals::All };
        let Loaded { history, failure, notes, attempts } =
            environment.load(&source, window.clone(), signals, self.now)?;
        if need != DetailLevel::Diagnosis {
            failure.clone().map_or(Ok(()), |failure| Err(Error::Failed(failure)))?;
            announce(&history, &notes);
        }
        let (bill, settings) = (environment.bill(&history)?, environment.settings.clone());
        let priced = PricedHistory { history, bill, settings, is_synthetic: source.is_synthetic(), read_at: self.now };
        Ok(LoadedWindow::for_one_use(priced, attempts, failure))
    }
}

/// `error`, as the fault of one of the window's three parameters.
fn as_parameter_error(window: &WindowRequest, error: &WindowError) -> Error {
    let is_to =
        window.from.is_none() || matches!(error, WindowError::NotATime(text) if window.to.as_ref() == Some(text));
    Error::parameter(window.window.as_ref().map_or(if is_to { "to" } else { "from" }, |_| "window"), error)
}

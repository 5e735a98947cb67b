//! The settings and the sources of one process, and how a history is read from them.

use std::sync::Arc;

use bills::{Bill, BillError};
use jiff::Timestamp;
use loader::{LoadRequest, Loaded, Progress, Source, SourceOptions};
use model::{History, Time, WindowRequest};
use settings::Settings;
use tracing::{info, warn};

use crate::error::{Error, Result};

/// What stays the same for every request.
pub struct Environment {
    /// The user's settings.
    pub settings: Arc<Settings>,
    /// Where the data is.
    pub sources: SourceOptions,
    /// Starts a progress display for one read.
    pub progress: fn() -> Box<dyn Progress>,
}

/// Which signals are read beside utilization.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signals {
    /// Only those of the workloads that a rule or the plan may act on.
    OfLightWorkloads,
    All,
}

struct NoProgress;

impl Progress for NoProgress {
    fn planned(&self, _: usize) {}
    fn advanced(&self) {}
}

impl Environment {
    /// An environment that shows no progress.
    pub fn new(settings: Settings, sources: SourceOptions) -> Self {
        Self { settings: Arc::new(settings), sources, progress: || Box::new(NoProgress) }
    }

    /// The moment from which names such as `this-month` count. For the demo, that is when its data ends.
    pub(crate) fn present(&self, now: Time) -> Time {
        if self.sources.demo { synth::DEMO_SPAN.end - model::Millis(1) } else { now }
    }

    /// The source is opened anew for each read, since its keys expire.
    pub(crate) fn source(&self) -> Result<Source> {
        Ok(self.sources.source(&self.settings.clusters)?)
    }

    /// The source that is named beside `--store`.
    pub(crate) fn live_source(&self) -> Result<Source> {
        Ok(self.sources.live_source(&self.settings.clusters)?)
    }

    pub(crate) fn load(&self, source: &Source, window: WindowRequest, signals: Signals, now: Time) -> Result<Loaded> {
        let settings = &*self.settings;
        let light_below = match signals {
            Signals::OfLightWorkloads => {
                settings.rules.wrong_gpu_type.utilization_below.0.max(settings.fit.load_at_most.0 / 2.0)
            }
            Signals::All => 1.0,
        };
        let (zone, series_names, progress) = (settings.zone(), &loader::series_names(settings), &*(self.progress)());
        Ok(source.load(&LoadRequest { window, zone, now, light_below, series_names, progress, collecting: None })?)
    }

    /// The bill of `history`, if one was given. It must be for that time.
    pub(crate) fn bill(&self, history: &History) -> Result<Option<Bill>> {
        self.bill_for_any_time(history)?.transpose().map_err(Error::usage)
    }

    /// Like [`Self::bill`]. The inner error is that of a bill for another time.
    pub(crate) fn bill_for_any_time(&self, history: &History) -> Result<Option<Result<Bill, BillError>>> {
        let (paths, currency) = (&self.sources.bills, &self.settings.currency.0);
        Ok((!paths.is_empty()).then(|| loader::read_bill(paths, history, currency)).transpose()?)
    }
}

/// Tells the user how a history was read.
pub(crate) fn announce(history: &History, notes: &[String]) {
    notes.iter().for_each(|note| info!("{note}"));
    if !history.is_complete() {
        warn!("part of the data could not be read, so this answer is incomplete. Its gaps say what is missing.");
    }
}

/// The present.
pub(crate) fn now() -> Time {
    Timestamp::now().into()
}

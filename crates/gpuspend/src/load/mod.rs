//! Turns a source into a history, by passing its series through the ingest.

mod store;

use std::path::PathBuf;

use anyhow::{Result, bail};
use ingest::{Collector, Record};
use model::{Gap, GapCode, History, Millis, Span, Time, WindowRequest, counted};
use rayon::prelude::*;
use series::Series;
use settings::Settings;
use sources::{Address, Timing};
use synth::{Draft, Fleet};

use crate::BadUsage;

/// Where series come from.
pub enum Source {
    /// A metrics store.
    Store {
        /// Its URL.
        address: Address,
        /// Whether to try remote read before queries.
        allow_remote_read: bool,
    },
    /// Saved files.
    Files(Vec<PathBuf>),
    /// The built-in synthetic fleet.
    Demo,
}

/// Hears how a read is going.
pub trait Progress: Sync {
    /// More requests were decided on.
    fn planned(&self, requests: usize);
    /// One is done.
    fn advanced(&self);
}

/// A history, with remarks on how it was read that are no part of the answer.
pub struct Loaded {
    /// The history.
    pub history: History,
    /// The remarks.
    pub notes: Vec<String>,
}

/// The history of `source` in the window that `request` names. It has at least one node.
///
/// For files and the demo, the present is where their data ends.
pub fn history(
    source: &Source,
    request: &WindowRequest,
    settings: &Settings,
    now: Time,
    progress: &dyn Progress,
) -> Result<Loaded> {
    let window = |now| request.resolve(now, settings.zone()).map_err(BadUsage::error);
    match source {
        // A window that ends on a step gives the same answer for minutes, and leaves out scrapes still under way.
        Source::Store { address, allow_remote_read } => {
            let window = window(if request.to.is_some() { now } else { now.step().span().start })?;
            let light_below = settings.rules.wrong_gpu_type.utilization_below.0;
            store::load(address, *allow_remote_read, window, light_below, progress)
        }
        Source::Files(paths) => files(paths, request, window),
        Source::Demo => {
            let fleet = synth::demo();
            let asked = window(fleet.window().end)?;
            let history = synthetic(&fleet, asked.intersect(fleet.window()));
            if history.nodes.is_empty() {
                return Err(BadUsage::error(format!(
                    "the demo has data only from {}. Leave out the window, or choose one in that week",
                    fleet.window()
                )));
            }
            let note =
                (asked != history.window).then(|| "the demo has one week, so the window is cut to that.".to_owned());
            Ok(Loaded { history, notes: note.into_iter().collect() })
        }
    }
}

/// The history of a synthetic fleet, through the same ingest as a real one's.
pub fn synthetic(fleet: &Fleet, window: Span) -> History {
    let drafts: Vec<Draft> = fleet.drafts();
    from_series(drafts.par_iter().map(Draft::sampled), window, Vec::new())
}

/// The history that `series` tell of `window`.
pub fn from_series(series: impl ParallelIterator<Item = Series>, window: Span, gaps: Vec<Gap>) -> History {
    let mut collector = Collector::default();
    collector.extend(series.filter_map(|series| Record::fold(&series, window)).collect::<Vec<_>>());
    collector.finish(window, gaps)
}

fn files(paths: &[PathBuf], request: &WindowRequest, resolve: impl Fn(Time) -> Result<Span>) -> Result<Loaded> {
    let dump = sources::read_files(paths, Record::is_wanted)?;
    let partial = |warning| {
        Gap::new(
            GapCode::PartialRead,
            format!("A saved reply warns that it may be partial: {warning}"),
            "Save the reply again.",
        )
    };
    let (mut gaps, mut notes): (Vec<Gap>, _) = (dump.warnings.iter().map(partial).collect(), Vec::new());
    let window = match dump.timing {
        Timing::History(extent) if request.is_default() => WindowRequest::within_limit(extent)?,
        Timing::History(extent) => resolve(extent.end)?,
        Timing::Instant(time) => {
            notes.extend(
                (!request.is_default()).then(|| "the files hold one instant, so the window is ignored.".to_owned()),
            );
            let message = "The data is of one instant, which is counted as one hour.";
            gaps.push(Gap::new(
                GapCode::OneInstant,
                message,
                "For a history, use --prometheus, or dump a range with its timestamps.",
            ));
            Span::starting(time, Millis::HOUR)
        }
    };
    let history = from_series(dump.series.into_par_iter(), window, gaps);
    match dump.timing {
        _ if !history.nodes.is_empty() => Ok(Loaded { history, notes }),
        Timing::History(extent) if extent != window => {
            bail!("the files have neither a GPU node nor GPU telemetry from {window}. Their data runs from {extent}")
        }
        _ => bail!(
            "the files have {}, but neither a GPU node nor GPU telemetry. Add a scrape of dcgm-exporter (port 9400, path /metrics). \
             A query reply must have whole series, with their metric names",
            counted(dump.samples as usize, "sample")
        ),
    }
}

//! `guard`: the only command that writes to a cluster. The crate `guard` decides, and this module reads and writes.
//!
//! ```text
//! history ─┬─ round ─ acting ─ lease, then the workload
//! objects ─┘
//! ```

mod acting;
mod connect;
mod lease;
mod objects;
mod resume;
mod round;

use std::thread;
use std::time::{Duration, Instant};

use kubernetes::Writer;
use report::documents::Guarding;
use request::{Selection, SubjectName};
use services::Webhook;
use tracing::{info, warn};

use self::acting::Actor;
use self::connect::{cluster, cluster_to_write, needs_cluster, webhook};
use self::lease::Lease;
use crate::app::App;
use crate::error::{Error, Result};

/// What the guard watches, and what it may do.
pub struct GuardOptions {
    /// The length of the window, and the workloads.
    pub selection: Selection,
    /// Whether it may warn and pause. Otherwise nothing is written.
    pub apply: bool,
    /// Whether it ends after one round.
    pub once: bool,
    /// The time from one round to the next.
    pub every: Duration,
    /// The Lease that lets one instance act, as `[NAMESPACE/]NAME`.
    pub lease: Option<String>,
}

/// A guard whose options have been checked.
pub struct Guard<'a> {
    app: &'a App,
    options: GuardOptions,
    webhook: Option<Webhook>,
    /// This instance's name in the Lease.
    holder: String,
}

impl App {
    /// Checks `options`. Nothing is read yet.
    pub fn guard(&self, options: GuardOptions) -> Result<Guard<'_>> {
        let (sources, window) = (&self.environment.sources, &options.selection.window);
        let reads_past = !sources.files.is_empty() || sources.store.is_some();
        let problem = if options.apply && (sources.demo || reads_past) {
            return Err(needs_cluster());
        } else if reads_past {
            "guard judges the present, so it reads neither --file nor --store"
        } else if window.from.is_some() || !window.is_rolling() {
            "guard judges the present. Give --window only as a length, such as 3d"
        } else if sources.demo && !options.once {
            "the demo has one week, and nothing to watch. Add --once"
        } else {
            return Ok(Guard { app: self, options, webhook: webhook()?, holder: lease::holder() });
        };
        Err(Error::usage(problem))
    }

    /// Restores a workload that the guard paused.
    pub fn resume(&self, workload: &SubjectName) -> Result<Guarding> {
        resume::run(&self.environment, workload)
    }
}

impl Guard<'_> {
    /// Runs the rounds, and hands each outcome to `show`. A round has no document if another instance holds the Lease.
    pub fn run(&self, mut show: impl FnMut(&Result<Option<Guarding>>) -> Result<()>) -> Result<()> {
        loop {
            let (began, outcome) = (Instant::now(), self.round());
            show(&outcome)?;
            match outcome {
                Ok(document) if self.options.once => return document.as_ref().map_or(Ok(()), conclude),
                Ok(_) => {}
                Err(error) if self.options.once || matches!(error, Error::Usage(_)) => return Err(error),
                Err(error) => warn!("{error}. The next round tries again."),
            }
            thread::sleep(self.options.every.saturating_sub(began.elapsed()));
        }
    }

    /// The source is opened anew, since its keys expire.
    fn round(&self) -> Result<Option<Guarding>> {
        let (environment, options) = (&*self.app.environment, &self.options);
        let source = environment.live_source()?;
        if !options.apply {
            return round::run(environment, &options.selection, &source, cluster(&source)?.as_ref(), None).map(Some);
        }
        let writer = Writer(cluster_to_write(&source)?);
        let lease = match Lease::take(&writer, options.lease.as_deref(), &self.holder, options.every)? {
            Ok(lease) => lease,
            Err(other) => {
                info!("{other} holds the lease, so this instance does nothing.");
                return Ok(None);
            }
        };
        let mut actor =
            Actor { writer: &writer, lease, webhook: self.webhook.as_ref(), settings: &environment.settings };
        let outcome = round::run(environment, &options.selection, &source, Some(&writer.0), Some(&mut actor));
        if options.once {
            actor.lease.release();
        }
        outcome.map(Some)
    }
}

/// A single round fails if it was stopped, or if a write failed.
fn conclude(document: &Guarding) -> Result<()> {
    match (&document.halted, document.workloads.iter().find_map(|workload| workload.error.as_ref())) {
        (Some(why), _) if document.applied => Err(Error::Failed(format!("guard stopped. {why}"))),
        (_, Some(error)) => Err(Error::Failed(format!("not all could be done. {error}"))),
        _ => Ok(()),
    }
}

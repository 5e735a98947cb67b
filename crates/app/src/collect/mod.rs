//! `collect`, once or for good.

pub(crate) mod round;

use std::thread;
use std::time::{Duration, Instant};

use loader::{HistoryStore, LoadRequest, Source};
use model::{GapCode, Millis, Span, WindowRequest};
use report::documents::Collection;
use tracing::{info, warn};

use self::round::{LATEST_ARRIVAL, Round};
use crate::answers::collect::collection;
use crate::app::App;
use crate::environment::{Environment, now};
use crate::error::{Error, Result};

/// What Prometheus keeps by default.
const DEFAULT_WINDOW: &str = "15d";
/// A step is taken once the scrapes around its end are in.
const SETTLING: Millis = Millis(2 * Millis::STEP.0);
const INCOMPLETE: &str =
    "not all could be collected. Each day that was read whole is stored, and the next run asks for the rest";

impl App {
    /// Adds what the history store lacks of `window`, and hands each round's document to `show`. With a time to `watch`,
    /// it starts a new round that often, for as long as the process runs.
    pub fn collect(
        &self,
        window: WindowRequest,
        watch: Option<Duration>,
        mut show: impl FnMut(&Collection) -> Result<()>,
    ) -> Result<()> {
        if watch.is_some() && self.environment.sources.demo {
            return Err(Error::usage("the demo has one week, and nothing to watch"));
        }
        let mut window = if window.is_default() { first_window() } else { window };
        let mut is_first = true;
        loop {
            let began = Instant::now();
            let done = run_round(&self.environment, watch.is_some(), &window).and_then(|(document, span)| {
                show(&document)?;
                Ok(document.header.complete.then_some(span))
            });
            let Some(pause) = watch else { return done?.map(drop).ok_or_else(|| Error::failed(INCOMPLETE)) };
            match done {
                Ok(Some(done)) if window.to.is_none() => window = window_after(done),
                Ok(_) => {}
                Err(error) if is_first => return Err(error),
                Err(error) => warn!("{error}. The next round tries again."),
            }
            is_first = false;
            thread::sleep(pause.saturating_sub(began.elapsed()));
        }
    }
}

pub(crate) fn first_window() -> WindowRequest {
    WindowRequest::named(DEFAULT_WINDOW)
}

/// What the next round asks for, once all of `done` was collected.
pub(crate) fn window_after(done: Span) -> WindowRequest {
    let from = done.start.max(done.end - LATEST_ARRIVAL - Millis::HOUR);
    WindowRequest { from: Some(from.to_string()), ..WindowRequest::default() }
}

/// What one round did, and its window. The source and the store are opened anew, since their keys expire.
pub(crate) fn run_round(
    environment: &Environment,
    is_watching: bool,
    asked: &WindowRequest,
) -> Result<(Collection, Span)> {
    let (settings, sources) = (&*environment.settings, &environment.sources);
    let place = sources.store.as_ref().ok_or_else(|| {
        Error::usage("say where to keep the history, with --store PATH or --store s3://BUCKET/PREFIX")
    })?;
    let (source, now, zone) = (environment.live_source()?, now(), settings.zone());
    let demo = source.is_synthetic().then(synth::demo);
    let settled = demo.as_ref().map_or((now - SETTLING).step().span().start, |fleet| fleet.window().end);
    let window = asked.resolve(settled, zone).map_err(Error::usage)?.whole_steps();
    let window = demo.as_ref().map_or(window, |fleet| fleet.window().intersect(window));
    if let Source::Files { .. } = source {
        return Err(Error::usage(
            "collect reads clusters and metrics backends. Files can be read as they are, with --file",
        ));
    }
    let history_store = HistoryStore::open_to_write(place, sources.aws_region(), demo.is_some())?;
    let (app_metric_names, progress) = (&loader::app_metric_names(settings), (environment.progress)());
    let mut round = Round::new(&history_store, app_metric_names);
    if let Some(fleet) = &demo {
        round.fill(0, window, false, |piece| {
            loader::synthetic_piece(fleet, piece, &loader::demo_app_metric_names(app_metric_names), true)
        })?;
    } else if let Source::Clusters(clusters) = &source {
        let request = LoadRequest {
            window: asked.clone(),
            zone,
            now,
            light_below: 1.0,
            app_metric_names,
            progress: &*progress,
            collecting: Some(window),
        };
        for target in &clusters.targets {
            let looks_again = is_watching && target.members.iter().any(|member| member.context.is_some());
            round.fill(clusters.fingerprint(target), window, looks_again, |piece| {
                clusters.record(target, piece, &request)
            })?;
        }
    }
    drop(progress);
    round.gaps.extend(
        (round.added.is_empty() && round.skipped == Millis::ZERO && round.empty >= window.length()).then(|| {
            let message = format!("The source has neither nodes nor GPU telemetry from {window}.");
            model::Gap::new(GapCode::PartialRead, message, "`gpuspend doctor` shows what it has.")
        }),
    );
    round.notes.sort();
    round.notes.dedup();
    round.notes.iter().for_each(|note| info!("{note}"));
    Ok((collection(&round, window, settings, demo.is_some()), window))
}

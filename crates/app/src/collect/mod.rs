//! `collect`, once or for good.

mod redaction;
pub(crate) mod round;
pub(crate) mod schedule;

use std::thread;
use std::time::{Duration, Instant};

use loader::{HistoryStore, LoadRequest, Recorded, Source};
use model::{GapCode, Millis, Span, WindowRequest};
use report::documents::Collection;
use tracing::{info, warn};

use self::round::Round;
use self::schedule::Schedule;
use crate::answers::collect::collection;
use crate::app::App;
use crate::environment::{Environment, now};
use crate::error::{Error, Result};

/// A step is taken once the scrapes around its end are in.
const SETTLING: Millis = Millis(2 * Millis::STEP.0);
const INCOMPLETE: &str =
    "not all could be collected. Each day that was read whole is stored, and the next run asks for the rest";

impl App {
    /// Adds what the history store lacks of `window`, and hands each round's document to `show`. With a time to `watch`,
    /// it starts a new round that often, for as long as the process runs. With `redact`, names are replaced by hashes.
    pub fn collect(
        &self,
        window: WindowRequest,
        watch: Option<Duration>,
        redact: bool,
        mut show: impl FnMut(&Collection) -> Result<()>,
    ) -> Result<()> {
        if watch.is_some() && self.environment.sources.demo {
            return Err(Error::usage("the demo has one week, and nothing to watch"));
        }
        if redact && watch.is_some() {
            return Err(Error::usage("a redacted store is written once. Leave out --watch"));
        }
        let mut schedule = Schedule::new(window);
        let mode = if redact {
            Mode::Redacted
        } else if watch.is_some() {
            Mode::Watching
        } else {
            Mode::Once
        };
        let mut is_first = true;
        loop {
            let began = Instant::now();
            let done = run_round(&self.environment, mode, &schedule.window()).and_then(|(document, span)| {
                show(&document)?;
                Ok(document.header.complete.then_some(span))
            });
            let Some(pause) = watch else { return done?.map(drop).ok_or_else(|| Error::failed(INCOMPLETE)) };
            match done {
                Ok(done) => done.into_iter().for_each(|done| schedule.finish(done)),
                Err(error) if is_first => return Err(error),
                Err(error) => warn!("{error}. The next round tries again."),
            }
            is_first = false;
            thread::sleep(pause.saturating_sub(began.elapsed()));
        }
    }
}

/// How a round collects.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Once,
    /// It is one of many, so it lists the objects of the moment in any case.
    Watching,
    /// Once, into a new store, with hashes for names.
    Redacted,
}

/// What one round did, and its window. The source and the store are opened anew, since their keys expire.
pub(crate) fn run_round(environment: &Environment, mode: Mode, asked: &WindowRequest) -> Result<(Collection, Span)> {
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
    let open = if mode == Mode::Redacted { HistoryStore::create_redacted } else { HistoryStore::open_to_write };
    let history_store = open(place, sources.aws_region(), demo.is_some())?;
    let mut redactor = (mode == Mode::Redacted).then(redaction::with_new_key).transpose()?;
    let mut redacted = |mut recorded: Recorded| {
        if let Some(redactor) = &mut redactor {
            recorded.recordings = recorded.recordings.into_iter().map(|recording| redactor.redact(recording)).collect();
        }
        recorded
    };
    let (series_names, progress) = (&loader::series_names(settings), (environment.progress)());
    let mut round = Round::new(&history_store, series_names);
    if let Some(fleet) = &demo {
        round.fill(0, window, false, |piece| {
            redacted(loader::synthetic_piece(fleet, piece, &loader::demo_series_names(series_names), true))
        })?;
    } else if let Source::Clusters(clusters) = &source {
        let request = LoadRequest {
            window: asked.clone(),
            zone,
            now,
            light_below: 1.0,
            series_names,
            progress: &*progress,
            collecting: Some(window),
        };
        for (number, target) in (0..).zip(&clusters.targets) {
            // A fingerprint would let a reader confirm a guess at the URL.
            let source = if mode == Mode::Redacted { number } else { clusters.fingerprint(target) };
            let looks_again = mode == Mode::Watching && target.members.iter().any(|member| member.context.is_some());
            round.fill(source, window, looks_again, |piece| redacted(clusters.record(target, piece, &request)))?;
        }
    }
    drop(progress);
    round.notes.extend(redactor.iter_mut().flat_map(|redactor| redaction::notes(redactor, settings)));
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

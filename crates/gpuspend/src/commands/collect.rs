//! `collect`, once or for good.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use model::{GapCode, Millis, Span, Time, WindowRequest};
use report::Detail;
use report::documents::Collection;

use super::session::{EVERY_SIGNAL, Session};
use crate::archive::Archive;
use crate::cli::{CollectArgs, Scope};
use crate::collect::{LATEST_ARRIVAL, Round};
use crate::load::{self, Request, Source};
use crate::output::Destination;
use crate::{BadUsage, answers, console};

/// What Prometheus keeps by default.
const DEFAULT_WINDOW: &str = "15d";
/// A step is taken once the scrapes around its end are in.
const SETTLING: Millis = Millis(2 * Millis::STEP.0);
const DEFAULT_PAUSE: Duration = Duration::from_secs(300);

pub(super) fn run(session: &Session, args: &CollectArgs, destination: &Destination) -> Result<()> {
    let scope = &args.scope;
    if !scope.filter().conditions().is_empty() || !scope.bills.is_empty() || !scope.gates.is_empty() {
        return Err(BadUsage::error("collect keeps all the usage of its sources, and takes no filter, bill or gate"));
    } else if args.watch && scope.source.demo {
        return Err(BadUsage::error("the demo has one week, and nothing to watch"));
    }
    let (mut window, mut is_first) =
        (Some(scope.window()).filter(|own| !own.is_default()).unwrap_or_else(first_window), true);
    loop {
        let began = Instant::now();
        let done = round(session, scope, args.watch, &window).and_then(|(document, span)| {
            destination.warn_of_gaps(&document.header);
            destination.write(&document, Detail::Full)?;
            Ok(document.header.complete.then_some(span))
        });
        match done {
            Ok(Some(_)) if !args.watch => return Ok(()),
            Ok(None) if !args.watch => {
                bail!(
                    "not all could be collected. Each day that was read whole is stored, and the next run asks for the rest"
                )
            }
            Ok(Some(done)) if window.to.is_none() => window = window_after(done),
            Ok(_) => {}
            Err(error) if is_first => return Err(error),
            Err(error) => console::warn(&format!("{error:#}. The next round tries again.")),
        }
        is_first = false;
        thread::sleep(args.every.unwrap_or(DEFAULT_PAUSE).saturating_sub(began.elapsed()));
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
pub(crate) fn round(
    session: &Session,
    scope: &Scope,
    is_watching: bool,
    asked: &WindowRequest,
) -> Result<(Collection, Span)> {
    let place = scope.source.store.as_ref().ok_or_else(|| {
        BadUsage::error("say where to keep the history, with --store PATH or --store s3://BUCKET/PREFIX")
    })?;
    let (source, now, zone) = (session.live_source(scope)?, Time::from(Timestamp::now()), session.settings.zone());
    let demo = source.is_synthetic().then(synth::demo);
    let settled = demo.as_ref().map_or((now - SETTLING).step().span().start, |own| own.window().end);
    let window = asked.resolve(settled, zone).map_err(BadUsage::error)?.whole_steps();
    let window = demo.as_ref().map_or(window, |own| own.window().intersect(window));
    if let Source::Files { .. } = source {
        return Err(BadUsage::error(
            "collect reads clusters and metrics stores. Files can be read as they are, with --file",
        ));
    }
    let archive = Archive::open_to_write(place, scope.store.aws_region.as_deref(), demo.is_some())?;
    let (vocabulary, progress) = (&load::vocabulary(session.settings), console::Progress::new());
    let mut round = Round::new(&archive, vocabulary);
    if let Some(fleet) = &demo {
        round.fill(0, window, false, |piece| {
            load::synthetic_piece(fleet, piece, &load::demo_vocabulary(vocabulary), true)
        })?;
    } else if let Source::Clusters(clusters) = &source {
        let request = Request {
            window: asked.clone(),
            zone,
            now,
            light_below: EVERY_SIGNAL,
            vocabulary,
            progress: &progress,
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
    round.notes.iter().for_each(|note| console::note(note));
    Ok((answers::collection(&round, window, session.settings, demo.is_some()), window))
}

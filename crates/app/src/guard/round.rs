//! One look at the cluster, and the steps that follow from it.

use guard::{Hold, Objects, Step};
use kubernetes::Api;
use ledger::Ledger;
use loader::{Loaded, Source};
use model::{Gap, GapCode, History, Millis, Span, Time, WindowRequest};
use report::documents::Guarding;
use request::Selection;
use rules::{Chosen, percent};
use settings::Settings;

use super::acting::Actor;
use super::objects;
use super::objects::{Demo, Live};
use crate::answers::guard::{Outcome, guarding};
use crate::environment::{Environment, Signals, now};
use crate::error::{Error, Result};
use crate::loaded_window::PricedHistory;

/// It writes only through an `actor`.
pub(super) fn run(
    environment: &Environment,
    selection: &Selection,
    source: &Source,
    api: Option<&Api>,
    mut actor: Option<&mut Actor>,
) -> Result<Guarding> {
    let demo = source.is_synthetic().then(synth::demo);
    let clock = || demo.as_ref().map_or_else(now, |fleet| fleet.window().end);
    let (now, settings, filter) = (clock(), &*environment.settings, selection.filter());
    let Loaded { history, failure, .. } =
        environment.load(source, window(&selection.window, settings, now)?, Signals::All, now)?;
    if let Some(failure) = failure {
        return Err(Error::failed(failure));
    }
    let (bill, is_synthetic) = (environment.bill(&history)?, demo.is_some());
    let priced = PricedHistory { history, bill, settings: environment.settings.clone(), is_synthetic, read_at: now };
    let ledger = Ledger::with_bill(&priced.history, settings, priced.bill.as_ref(), &filter.keys().collect::<Vec<_>>());

    let mut halted = unfit(&priced.history).map(str::to_owned);
    if halted.is_none() {
        let blackout = guard::blackout(&ledger, actor.as_ref().and_then(|actor| actor.lease.blackout()));
        actor.as_mut().map(|actor| actor.lease.remember(blackout.and_then(|blackout| blackout.since))).transpose()?;
        halted = blackout.map(|blackout| {
            format!(
                "{} of the held GPUs have looked idle {}, so the monitoring is suspected. If they really are, raise idle_share under [guard].",
                percent(blackout.share), blackout.since.map_or("all through the window".to_owned(), |time| format!("since {:.0}", time.timestamp()))
            )
        });
    }

    let objects: &dyn Objects = if let Some(fleet) = &demo { &Demo::of(fleet) } else { &Live::of(api) };
    let (chosen, day) = (Chosen::of(&ledger, &filter), now.timestamp().to_zoned(settings.zone().clone()).date());
    let mut suspects = guard::suspects(&ledger, now, day);
    // A store may also have other clusters, with the same names in them.
    let is_here = |holder: &rules::Holder| api.is_none() || holder.node_ledger.node.cluster.controls.is_some();
    suspects.retain(|suspect| suspect.pods.iter().all(|holder| is_here(holder) && chosen.has_pod(holder.pod)));
    let outcome =
        |suspect| Outcome { verdict: guard::judge(suspect, objects, settings, now), written: None, error: None };
    let mut outcomes: Vec<Outcome> = suspects.into_iter().map(outcome).collect();
    // Under the cap the largest go first, and no slow webhook delays a pause.
    outcomes.sort_by_cached_key(|outcome| {
        (
            outcome.verdict.step != Step::Pause,
            std::cmp::Reverse((outcome.verdict.suspect.hourly().cost, outcome.verdict.suspect.hourly().time)),
        )
    });
    if let Some(actor) = actor.as_mut().filter(|_| halted.is_none()) {
        halted = actor.take_all(&mut outcomes, now).err().map(|error| format!("{error}."));
    }
    let is_open = |outcome: &&mut Outcome| {
        outcome.written.is_none() && outcome.error.is_none() && !matches!(outcome.verdict.step, Step::Hold(_))
    };
    outcomes
        .iter_mut()
        .filter(|outcome| halted.is_some() && is_open(outcome))
        .for_each(|outcome| outcome.verdict.step = Step::Hold(Hold::Halted));

    let mut gaps = priced.history.gaps.clone();
    gaps.extend(ledger.gaps(&filter).into_iter().filter(|gap| gap.code == GapCode::NoMatch));
    let mut paused = api.map(objects::with_record).transpose().unwrap_or_else(|cause| {
        gaps.push(Gap::new(
            GapCode::UnreadObjects,
            format!("The record of pauses is missing. {cause}."),
            "Grant the permissions of the chart's guard.",
        ));
        None
    });
    if let Some(actor) = actor.as_ref().filter(|_| halted.is_none()) {
        paused.iter_mut().flatten().for_each(|target| actor.close_record(target));
    }
    outcomes.iter_mut().for_each(|outcome| outcome.verdict.recognize(paused.as_deref().unwrap_or_default()));
    let document = guarding(&priced.analysis(&filter), &outcomes, &paused.unwrap_or_default(), gaps, clock());
    Ok(Guarding { applied: actor.is_some(), halted, ..document })
}

/// It ends now and not on a step, so that the last minutes count. A warning lapses once it is outside it.
fn window(asked: &WindowRequest, settings: &Settings, now: Time) -> Result<WindowRequest> {
    let rules = &settings.rules;
    let longest = rules.idle_gpu.hours.0.max(rules.stuck_pod.hours.0).max(rules.stalled_training.hours.0);
    let length = match asked.is_default() {
        true => Millis::DAY,
        false => asked.resolve(now, settings.zone()).map_err(Error::usage)?.length(),
    };
    let start: Time = now - length.max(longest + settings.guard.grace() + Millis::HOUR);
    Ok(Span::new(start.step().span().start, now).into())
}

fn unfit(history: &History) -> Option<&'static str> {
    if history.is_one_instant() {
        Some("No metrics backend gave a history.")
    } else {
        (!history.is_complete()).then_some("Part of the data could not be read.")
    }
}

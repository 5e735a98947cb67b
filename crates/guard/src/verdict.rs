//! Warn, wait, check again, act.

use model::{Millis, Time};
use rules::loss::{Failure, Patience, SURELY_DIVERGED};
use serde_json::Value;
use settings::Settings;

use crate::marks::Warned;
use crate::target::Family;
use crate::{Fault, Hold, Objects, Suspect, Target};

/// A pause that did not come within this time is announced again.
const LONGEST_DELAY: Millis = Millis(3 * Millis::HOUR.0);

/// What is to be done about a suspect.
pub struct Verdict<'a> {
    /// The suspect.
    pub suspect: Suspect<'a>,
    /// The object that stands for it, if one was found.
    pub target: Option<Target>,
    /// The next step.
    pub step: Step,
    identity: String,
}

/// A step on the way to a pause.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// None, for this reason.
    Hold(Hold),
    /// Tell its owners.
    Warn {
        /// Whether a pause follows. None does for a plateau with no patience declared.
        pauses: bool,
    },
    /// They were told, of a pause from then on or of none.
    Wait(Option<Time>),
    /// Its time is up.
    Pause,
}

/// The verdict on `suspect` as of `now`.
pub fn judge<'a>(suspect: Suspect<'a>, objects: &dyn Objects, settings: &Settings, now: Time) -> Verdict<'a> {
    let family = Family::of(&suspect, objects);
    let step = match (&suspect.doubt, &family) {
        (Some(hold), _) | (_, Err(hold)) => Err(hold.clone()),
        (None, Ok(family)) => step(&suspect, family, settings, now),
    };
    let (identity, target) = family.map(|family| (family.identity(), Some(family.target))).unwrap_or_default();
    Verdict { suspect, target, step: step.unwrap_or_else(Step::Hold), identity }
}

fn step(suspect: &Suspect, family: &Family, settings: &Settings, now: Time) -> Result<Step, Hold> {
    family.obstacle(suspect).map_or(Ok(()), Err)?;
    if suspect.fault == Fault::Stuck && family.has_run_since(now - Millis::MINUTE * 15) {
        return Err(Hold::Busy);
    }
    family.check_opt_in(suspect.fault.rule())?;
    let (snooze, grace) = (family.snooze(settings.zone())?, settings.guard.grace());
    let resumed = family.target.paused().and_then(|paused| paused.resumed_at).map(|time| Time::from(time) + grace);
    if let Some(until) = snooze.filter(|until| now < *until) {
        return Err(Hold::Snoozed(until));
    } else if let Some(until) = resumed.filter(|until| now < *until) {
        return Err(Hold::Resumed(until));
    }
    let pauses = suspect.fault != Fault::Loss(Failure::Plateau) || is_out_of_patience(suspect, family)?;
    // A warning is of one stretch of waste, by one object with the same pods, and a snooze voids it.
    let since = snooze.map_or(suspect.span.start, |time| time.max(suspect.span.start));
    let is_recent = |warned: &Warned| {
        warned.pause_at.is_none_or(|due| now < Time::from(due).max(Time::from(warned.at) + grace) + LONGEST_DELAY)
    };
    let warned = family
        .target
        .warned()
        .filter(|warned| Time::from(warned.at) >= since && warned.identity == family.identity() && is_recent(warned));
    Ok(match warned {
        Some(_) if !pauses => Step::Wait(None),
        Some(Warned { at, fault, pause_at: Some(announced), .. }) if fault == suspect.fault.name() => {
            let due = Time::from(announced).max(Time::from(at) + grace);
            let is_sure = suspect.span.length() >= SURELY_DIVERGED && suspect.fault != Fault::Loss(Failure::Leapt);
            if now >= due && is_sure { Step::Pause } else { Step::Wait(Some(due)) }
        }
        _ => Step::Warn { pauses },
    })
}

/// False if it declares none.
fn is_out_of_patience(suspect: &Suspect, family: &Family) -> Result<bool, Hold> {
    let uncounted = || Hold::Unreadable("Its patience is in steps, and it reports none".to_owned());
    let declared = family.patience()?;
    for patience in &declared {
        let is_over = match *patience {
            Patience::Time(length) => suspect.span.length() >= length,
            Patience::Steps(count) => suspect.steps().ok_or_else(uncounted)? >= count,
        };
        is_over.then_some(()).ok_or(Hold::Patient)?;
    }
    Ok(!declared.is_empty())
}

impl Verdict<'_> {
    /// For some minutes after a pause, the metrics still have the pods that it removed.
    pub fn recognize(&mut self, paused: &[Target]) {
        let Suspect { subject, pods, .. } = &self.suspect;
        let is_it = |target: &&Target| {
            target.is_paused()
                && subject.namespace.as_deref() == Some(target.namespace())
                && pods.iter().all(|pod| **pod.pod.job() == *target.workload_name())
        };
        if let Some(target) = paused.iter().find(is_it).filter(|_| self.target.is_none()) {
            (self.target, self.step) = (Some(target.clone()), Step::Hold(Hold::Paused));
        }
    }

    /// The earliest pause, if this step were taken `now`.
    pub fn pause_at(&self, settings: &Settings, now: Time) -> Option<Time> {
        match self.step {
            Step::Warn { pauses } => pauses.then(|| now + settings.guard.grace()),
            Step::Wait(due) => due,
            Step::Pause => Some(now),
            Step::Hold(_) => None,
        }
    }

    /// Whether this step is sent as an eviction, and not as a patch.
    pub fn evicts(&self) -> bool {
        self.step == Step::Pause && self.target.as_ref().is_some_and(|target| !target.kind.keeps_object())
    }

    /// The one write to the target that takes this step `now`.
    pub fn patch(&self, settings: &Settings, now: Time) -> Option<Value> {
        let (target, fault) = (self.target.as_ref()?, self.suspect.fault);
        match self.step {
            Step::Warn { .. } => Some(target.warning_patch(&Warned {
                at: now.timestamp(),
                fault: fault.name().to_owned(),
                identity: self.identity.clone(),
                pause_at: self.pause_at(settings, now).map(Time::timestamp),
            })),
            Step::Pause if self.evicts() => Some(target.eviction()),
            Step::Pause => Some(target.pausing_patch(fault.rule().as_str(), self.suspect.hourly().time.hours(), now)),
            Step::Hold(_) | Step::Wait(_) => None,
        }
    }
}

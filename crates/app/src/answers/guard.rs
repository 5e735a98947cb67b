use guard::{Hold, Step, Target, Verdict};
use model::{Gap, Time, rounded};
use report::documents::{Guarded, Guarding, PauseRecord};
use rules::duration;
use settings::Settings;

use crate::analysis::Analysis;
use crate::convert::{amount, bare_header, subject};

/// A verdict, and what came of it.
pub(crate) struct Outcome<'a> {
    /// The verdict.
    pub verdict: Verdict<'a>,
    /// When its step was written.
    pub written: Option<Time>,
    /// What failed.
    pub error: Option<String>,
}

/// One round. `paused` are the workloads that have a record, and `now` is when it ends.
pub(crate) fn guarding(
    analysis: &Analysis,
    outcomes: &[Outcome],
    paused: &[Target],
    gaps: Vec<Gap>,
    now: Time,
) -> Guarding {
    Guarding {
        header: analysis.header(Guarding::SCHEMA, gaps),
        workloads: outcomes.iter().map(|outcome| guarded(outcome, analysis.settings, now)).collect(),
        ..pauses(paused, analysis.settings, now)
    }
}

/// The record alone.
pub(crate) fn pauses(paused: &[Target], settings: &Settings, now: Time) -> Guarding {
    let record = |target: &Target| {
        let paused = target.paused()?;
        Some(PauseRecord {
            kind: target.kind.row.kind,
            namespace: target.namespace().to_owned(),
            name: target.name().to_owned(),
            rule: paused.rule,
            paused_at: stamp(paused.at.into()),
            resumed_at: paused.resumed_at.map(|time| stamp(time.into())),
            is_paused: target.is_paused(),
            gpus: rounded(paused.gpus),
            released_gpu_hours: target.released(now).map(|time| rounded(time.hours())),
        })
    };
    let mut record: Vec<PauseRecord> = paused.iter().filter_map(record).collect();
    record.sort_by(|a, b| b.paused_at.cmp(&a.paused_at));
    Guarding {
        header: bare_header(Guarding::SCHEMA, settings),
        applied: true,
        halted: None,
        workloads: Vec::new(),
        record,
    }
}

fn guarded(Outcome { verdict, written, error }: &Outcome, settings: &Settings, now: Time) -> Guarded {
    let (suspect, target) = (&verdict.suspect, verdict.target.as_ref());
    let (done, loss) = target.map_or(("paused", ""), |target| (target.kind.done(), target.kind.loss()));
    let (was, grace) = (
        if written.is_some() {
            "was"
        } else if error.is_some() {
            "was to be"
        } else {
            "would be"
        },
        duration(settings.guard.grace()),
    );
    let (step, outlook) = match &verdict.step {
        Step::Hold(hold) => ("hold", hold.words()),
        Step::Warn { pauses: true } => {
            ("warn", format!("It {was} warned, to be {done} after {grace} if that goes on. {loss}"))
        }
        Step::Warn { pauses: false } => {
            ("warn", format!("It {was} warned. With no patience declared, a plateau is never paused."))
        }
        Step::Wait(Some(due)) if *due <= now => {
            ("wait", "It was warned, and it is not yet sure that its loss will not come back.".to_owned())
        }
        Step::Wait(Some(due)) => ("wait", format!("It was warned, and may be {done} from {}. {loss}", stamp(*due))),
        Step::Wait(None) => ("wait", "It was warned. With no patience declared, a plateau is never paused.".to_owned()),
        Step::Pause => ("pause", format!("It {was} {done}. {loss}")),
    };
    let mut subject = subject(&suspect.subject);
    target
        .into_iter()
        .for_each(|target| (subject.kind, subject.name) = (target.kind.row.kind.to_owned(), target.name().to_owned()));
    Guarded {
        subject,
        rule: suspect.fault.rule().as_str(),
        evidence: suspect.evidence(),
        since: stamp(suspect.span.start),
        step,
        hold: if let Step::Hold(hold) = &verdict.step { Some(Hold::code(hold)) } else { None },
        outlook,
        action: target.map(|target| target.kind.action()),
        pause_at: verdict.pause_at(settings, written.unwrap_or(now)).map(stamp),
        written: written.is_some(),
        error: error.clone(),
        hourly: amount(suspect.hourly()),
    }
}

fn stamp(time: Time) -> String {
    format!("{:.0}", time.timestamp())
}

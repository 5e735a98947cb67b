//! Each reason to leave a workload alone.

use model::{Name, Time};

/// Why nothing is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    /// Its GPU telemetry is missing or old.
    StaleTelemetry,
    /// Its loss is missing or old, or its steps stand still.
    StaleLoss,
    /// One of its GPUs works, or it serves or trains.
    Busy,
    /// The waste is chosen, for this reason.
    Intended(Name),
    /// Its pods are not those that were judged.
    Changed,
    /// Something that bears on it could not be read.
    Unreadable(String),
    /// There is no safe pause for it, as these words say.
    NoPause(String),
    /// This would undo a pause.
    Reverted(String),
    /// It is paused already.
    Paused,
    /// It did not opt in.
    NotOptedIn,
    /// Its owner asked for time, until then.
    Snoozed(Time),
    /// It was resumed, and is left alone until then.
    Resumed(Time),
    /// Its plateau is shorter than its patience.
    Patient,
    /// There were too many pauses in the last hour.
    Cap,
    /// The round was stopped.
    Halted,
}

impl Hold {
    /// Its name in documents.
    pub fn code(&self) -> &'static str {
        match self {
            Self::StaleTelemetry => "stale-telemetry",
            Self::StaleLoss => "stale-loss",
            Self::Busy => "busy",
            Self::Intended(_) => "intended",
            Self::Changed => "changed",
            Self::Unreadable(_) => "unreadable",
            Self::NoPause(_) => "no-pause",
            Self::Reverted(_) => "would-be-reverted",
            Self::Paused => "paused",
            Self::NotOptedIn => "not-opted-in",
            Self::Snoozed(_) => "snoozed",
            Self::Resumed(_) => "resumed",
            Self::Patient => "patient",
            Self::Cap => "cap",
            Self::Halted => "halted",
        }
    }

    /// The same in a sentence.
    pub fn words(&self) -> String {
        match self {
            Self::StaleTelemetry => "The telemetry of its GPUs is missing or stale.".to_owned(),
            Self::StaleLoss => "Its loss is stale: it is not reported any more, or its steps stand still.".to_owned(),
            Self::Busy => "One of its GPUs is busy, or it shows other signs of work.".to_owned(),
            Self::Intended(reason) => format!("The waste is intended: {reason}."),
            Self::Changed => "It or its pods changed since they were judged.".to_owned(),
            Self::Unreadable(words) | Self::NoPause(words) => format!("{words}."),
            Self::Reverted(by) => format!("{by} would undo a pause."),
            Self::Paused => "It is paused already.".to_owned(),
            Self::NotOptedIn => {
                format!("It did not opt in. Annotate it or its namespace with {}=true.", OPT_IN)
            }
            Self::Snoozed(until) => format!("It is snoozed until {until}."),
            Self::Resumed(until) => format!("It was resumed, and is left alone until {until}."),
            Self::Patient => "Its plateau is still within its patience.".to_owned(),
            Self::Cap => "The cap on pauses an hour is reached.".to_owned(),
            Self::Halted => "The round was stopped.".to_owned(),
        }
    }
}

pub(crate) const OPT_IN: &str = "gpuspend.io/guard";

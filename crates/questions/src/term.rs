//! What a word or a phrase of a question means.

use crate::fleet::Meaning;
use crate::period::Period;
use crate::{Measure, Part, Unit};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Term {
    Unknown,
    /// Known, and never answered, for this reason.
    Refused(&'static str),
    /// The end of a sentence.
    Stop,
    Comma,
    And,
    Or,
    /// Who wants to know, which may only stand in a clause of its own or before the question.
    Aside,
    But,
    NotUsing,
    Only,
    Except,
    Not,
    Which,
    Who,
    Where,
    Why,
    HowMany,
    By,
    Per,

    Key(&'static str),
    /// The same in the plural.
    Keys(&'static str),
    Label(String),
    /// Workloads of one kind. `job` is any kind of job.
    Kind(&'static str),
    Capacity(&'static str),
    Name(Vec<Meaning>),

    When(Period),
    LastMonth,
    Now,
    /// `will`, `forecast`.
    Future,
    /// What a week, a month or a year costs if spending goes on as it is.
    RunRate,
    /// `next month` or `next quarter`, as `forecast` takes it.
    Next(&'static str),
    Monthly,

    Money,
    Expensive,
    Hours,
    Gpus,
    Usage,
    /// The GPUs that pods ask for.
    Held,
    Utilization,
    Share,
    Rate,
    Average,
    Part(Part),
    Underused,
    Overprovisioned,
    /// With a share of the time that no pod held.
    Shared,
    Unit(Unit),
    Peak(Measure),
    Energy,
    Goodput,

    Most,
    Least,
    Top,
    Worst,
    Best,
    Number(f64),
    Percent(f64),
    Amount(f64),
    Bound {
        is_above: bool,
        is_inclusive: bool,
    },
    Between,

    Save,
    /// A word that only a what-if has.
    Supposing,
    /// Of a change, which an action must name.
    Verb,
    /// Such a word that brings something in.
    Adding,
    /// Such a word that takes something away.
    Removing,
    Training,
    Action(&'static str),
    Rule(&'static str),
    Versus,
    /// More, or else less.
    Comparative(bool),
    /// Up, down or either.
    Moved(Option<bool>),
    Statement,
    Budget,
    /// `waits`, `quota`.
    Waiting,
    /// `how long`, `median`.
    OfWaits,
    /// Jobs that still wait.
    Pending,
    /// `reserve`, `commitment`.
    Commit,
    /// The months of a commitment.
    CommitMonths(u32),
    Discount,
    /// Can be read in each of these wordings.
    Either(&'static [&'static str]),
    Doctor,
    /// Such as `missing`.
    OfInputs,
    Inspect,
    /// Something that only a timeline shows.
    Signal,
    Audit,
    Findings,
    Explain,
    Rules,
}

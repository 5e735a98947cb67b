//! Reads a question in plain English as one request, or refuses it.
//!
//! ```text
//! text ─ words ─ attempts ─ terms ─┬─ filters ─┬─ intents ─ Reading
//!                   lexicon, time ─┘   ranking ┘
//! ```
//!
//! Every word becomes a term, and each part of a request takes out the terms that it accounts for. One that is left
//! over could have changed the answer, so that attempt fails. Further attempts are made with a kind of waste in its usual
//! words (`paraphrase`), with unknown words repaired (`unknowns`), and without the remarks around the question
//! (`asides`). Nothing here knows a figure.

mod asides;
mod attempts;
mod context;
mod cues;
mod filters;
mod fleet;
mod focus;
mod harmless;
mod intents;
mod lexicon;
mod numbers;
mod paraphrase;
mod period;
mod ranking;
mod refusal;
mod spelling;
mod term;
mod terms;
mod time;
mod unknowns;
mod words;

use model::WindowRequest;

pub use self::context::{Context, Reading};
pub use self::fleet::Fleet;
pub use self::focus::{Focus, Measure, Part, Unit};
pub use self::refusal::{Cause, EXAMPLES, Refusal};
use self::terms::{Preference, Terms};

const LONGEST_QUESTION: usize = 500;

/// The one reading of `question`.
pub fn read(question: &str, context: Context) -> Result<Reading, Refusal> {
    check(question)?;
    attempts::read(&words::of(question), context)
}

/// What can be refused before any history is read.
pub fn check(question: &str) -> Result<(), Refusal> {
    if question.chars().count() > LONGEST_QUESTION {
        return Err(Refusal::of_all(format!("a question has at most {LONGEST_QUESTION} characters")));
    }
    let words = words::of(question);
    words::command(&words).map_or(Ok(()), |verb| Err(Refusal::change(verb.whole)))
}

/// The window of `question`, whose history has the names that are needed to read the rest.
pub fn window(question: &str, context: Context) -> WindowRequest {
    let words = words::of(question);
    let corrected = unknowns::wordings(&words, context).into_iter().map(|wording| wording.words);
    let window = |words: Vec<_>| intents::window(Terms::of(&words, context, Preference::Words), context);
    [words.clone()].into_iter().chain(corrected).map(window).find(|window| !window.is_default()).unwrap_or_default()
}

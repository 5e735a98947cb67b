//! Reads a question in plain English as one request, or refuses it.
//!
//! ```text
//! text ─ words ─ terms ─┬─ filters ─┬─ intents ─ Reading
//!        lexicon, time ─┘   ranking ┘
//! ```
//!
//! Every word becomes a term, and each part of a request takes out the terms that it accounts for. One that is left
//! over could have changed the answer, so the question is refused. A question that describes a kind of waste in its
//! own words gets a second try through `paraphrase`. Nothing here knows a figure.

mod context;
mod cues;
mod filters;
mod fleet;
mod focus;
mod intents;
mod lexicon;
mod numbers;
mod paraphrase;
mod period;
mod ranking;
mod refusal;
mod term;
mod terms;
mod time;
mod words;

use model::WindowRequest;

pub use self::context::{Context, Reading};
pub use self::fleet::Fleet;
pub use self::focus::{Focus, Measure, Part, Unit};
pub use self::refusal::{Cause, EXAMPLES, Refusal};
use self::term::Term;
use self::terms::{Preference, Terms};

const LONGEST_QUESTION: usize = 500;

/// The one reading of `question`.
pub fn read(question: &str, context: Context) -> Result<Reading, Refusal> {
    check(question)?;
    let words = words::of(question);
    let [as_words, as_names] =
        [Preference::Words, Preference::Names].map(|preference| Terms::of(&words, context, preference));
    let doubtful =
        as_names.all.iter().find(|found| matches!(found.term, Term::Name(_)) && !as_words.all.contains(found));
    let doubtful = doubtful.map(|found| found.text.clone());
    let reading = |terms: Terms| {
        let plain = paraphrase::plainly(&terms);
        intents::read(terms, context)
            .or_else(|refusal| plain.and_then(|edit| intents::read(edit, context).ok()).ok_or(refusal))
    };
    match (doubtful, reading(as_words), reading(as_names)) {
        (Some(name), Ok(first), Ok(second)) if first != second => Err(Refusal::new(
            &name,
            "is a word, and also a name in this fleet. Put the name in quotes, or the word in capitals",
        )),
        (Some(_), Err(_), Ok(second)) => Ok(second),
        (_, first, _) => first,
    }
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
    intents::window(Terms::of(&words::of(question), context, Preference::Words), context)
}

//! The part of an error or of a reply that a message shows.

use std::error::Error;

/// The innermost cause of `error`, which is the one that a person can act on.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// `error`, and each cause of it.
pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The start of a text from a server, on one line.
pub fn excerpt(text: &str) -> String {
    const MOST_LETTERS: usize = 300;
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MOST_LETTERS).collect()
}

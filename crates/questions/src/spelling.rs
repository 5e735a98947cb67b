//! The known words that an unknown one may stand for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::lexicon::{FILLERS, LEXICON};
use crate::time;

/// The only fillers that a slip is corrected to. With any other, `staging` would vanish as `staying`.
const SMALL_WORDS: &str = "what which does much many show give tell please total about have their there with from \
    should would could cluster breakdown across";
const ENDINGS: [&str; 6] = ["s", "es", "d", "ed", "ing", "e"];

static KNOWN: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    LEXICON.iter().map(|(phrases, _)| *phrases).chain(time::vocabulary()).flat_map(words_of).collect()
});

static MEANINGFUL: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    let fillers: BTreeSet<&str> =
        FILLERS.split('|').filter(|phrase| !phrase.trim().contains(' ')).flat_map(words_of).collect();
    KNOWN.difference(&fillers).copied().chain(SMALL_WORDS.split_whitespace()).collect()
});

fn words_of(phrases: &str) -> impl Iterator<Item = &str> {
    phrases.split(['|', '/', '?', ' ']).filter(|word| !word.is_empty())
}

/// Whether any phrase has `word`.
pub(crate) fn is_known(word: &str) -> bool {
    KNOWN.contains(word)
}

/// The known forms of the same word.
pub(crate) fn inflections(word: &str) -> Vec<&'static str> {
    let own = stems(word);
    KNOWN.iter().copied().filter(|known| stems(known).iter().any(|stem| own.contains(stem))).collect()
}

pub(crate) fn stems(word: &str) -> Vec<&str> {
    let bare = ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending));
    bare.chain([word]).filter(|stem| stem.len() >= 4).collect()
}

/// The known words that are the fewest slips of the hand from `word`.
pub(crate) fn corrections(word: &str) -> Vec<&'static str> {
    let near: Vec<(usize, &str)> = MEANINGFUL.iter().filter_map(|known| Some((slips(word, known)?, *known))).collect();
    let fewest = near.iter().map(|(slips, _)| *slips).min();
    near.into_iter().filter(|(slips, _)| Some(*slips) == fewest).map(|(_, known)| known).collect()
}

/// None if `typed` is more likely another word than a slip for `meant`.
pub(crate) fn slips(typed: &str, meant: &str) -> Option<usize> {
    let letters = |word: &str| word.chars().collect::<BTreeSet<char>>();
    let (count, length) = (strsim::osa_distance(typed, meant), meant.len());
    // In a short word, a wrong letter mostly makes another word: `cpu`, `post`, `ideal`.
    let has_no_wrong_letter = letters(typed).is_subset(&letters(meant));
    let is_slip = match count {
        1 => length >= 6 || has_no_wrong_letter && length >= 4 && typed.len() >= 3,
        2 => length >= 9 || length.min(typed.len()) >= 7 && typed.get(..5) == meant.get(..5),
        _ => false,
    };
    (is_slip && typed.chars().next() == meant.chars().next()).then_some(count)
}

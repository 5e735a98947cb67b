//! Counts, percentages and amounts of money.

use crate::term::Term;
use crate::words::{Word, longest};

const SMALL: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const LARGE: [(&str, f64); 9] = [
    ("fourteen", 14.0),
    ("fifteen", 15.0),
    ("twenty", 20.0),
    ("thirty", 30.0),
    ("forty", 40.0),
    ("fifty", 50.0),
    ("sixty", 60.0),
    ("eighty", 80.0),
    ("ninety", 90.0),
];
/// An amount in another currency than the ledger's is not understood.
const CURRENCIES: [(&str, &str, &str); 3] =
    [("USD", "$", "dollar/dollars/usd/bucks"), ("EUR", "€", "euro/euros/eur"), ("GBP", "£", "pound/pounds/gbp")];

/// The number that `words` start with, and how many of them it takes.
pub(crate) fn read(words: &[Word], currency: &str) -> Option<(Term, usize)> {
    let (term, length) = figure(words, currency)?;
    let is_share =
        longest("of", &words[length..]).is_some() && longest("of their/its gpu/gpus", &words[length..]).is_none();
    Some(match term {
        Term::Percent(_) if is_share => (Term::Refused("is a share, and only utilization can be bounded"), length),
        _ => (term, length),
    })
}

fn figure(words: &[Word], currency: &str) -> Option<(Term, usize)> {
    let first = words.first().filter(|word| !word.is_quoted && word.whole.eq_ignore_ascii_case(&word.plain))?;
    let (sign, names) = CURRENCIES
        .iter()
        .find(|(code, _, _)| *code == currency)
        .map_or(("\0", "\0"), |(_, sign, names)| (*sign, *names));
    if let Some(length) = longest(names, words) {
        return Some((Term::Money, length));
    } else if let Some(digits) = first.plain.strip_suffix('%') {
        return Some((Term::Percent(plain(digits)?), 1));
    } else if first.plain == "half" {
        return Some((Term::Percent(50.0), 1));
    }
    let digits = first.plain.strip_prefix(sign).or(first.plain.strip_suffix(sign));
    let number = scaled(digits.unwrap_or(&first.plain))?;
    Some(match (longest("percent/pct/%|per cent", &words[1..]), longest(names, &words[1..])) {
        (Some(length), _) if digits.is_none() => (Term::Percent(number), 1 + length),
        (_, None) if digits.is_none() => (Term::Number(number), 1),
        (_, length) => (Term::Amount(number), 1 + length.unwrap_or(0)),
    })
}

fn scaled(text: &str) -> Option<f64> {
    text.strip_suffix('k').map_or_else(|| plain(text), |digits| Some(plain(digits)? * 1000.0))
}

/// `1,5` could be one and a half, so a comma must stand before three digits.
pub(crate) fn plain(text: &str) -> Option<f64> {
    let small = SMALL.iter().position(|word| *word == text).map(|place| place as f64 + 1.0);
    let is_grouped = text.split('.').next()?.split(',').skip(1).all(|group| group.len() == 3);
    let is_digits =
        is_grouped && text.len() < 16 && text.chars().all(|letter| letter.is_ascii_digit() || ",.".contains(letter));
    let digits = || text.replace(',', "").parse().ok().filter(|_| is_digits);
    small.or(LARGE.iter().find(|(word, _)| *word == text).map(|(_, value)| *value)).or_else(digits)
}

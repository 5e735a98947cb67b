//! Parsers for the values that flags and parameters share.

use std::num::NonZeroUsize;

use ledger::Sort;
use plan::Action;
use rules::RULES;
use settings::{RuleName, nearest};

/// The name of a rule.
pub fn rule(text: &str) -> Result<RuleName, String> {
    let (name, rules) = (text.trim().replace('_', "-"), || RULES.iter().map(|rule| rule.name));
    rules().find(|rule| rule.as_str().eq_ignore_ascii_case(&name)).ok_or_else(|| {
        let names: Vec<&str> = rules().map(RuleName::as_str).collect();
        let hint = nearest(text, names.clone()).map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        format!("`{text}` is not a rule.{hint} The rules are {}", names.join(", "))
    })
}

/// The name of an order of rows.
pub fn sort(text: &str) -> Result<Sort, String> {
    Sort::named(text).ok_or_else(|| format!("give one of {}", Sort::NAMED.map(|(name, _)| name).join(", ")))
}

/// The name of an action.
pub fn action(text: &str) -> Result<Action, String> {
    let (name, names) = (text.trim().to_ascii_lowercase().replace('_', "-"), Action::ALL.map(Action::as_str));
    Action::ALL.into_iter().find(|action| action.as_str() == name).ok_or_else(|| match nearest(&name, names) {
        Some(near) => format!("it is not an action. Did you mean `{near}`?"),
        None => format!("the actions are {}", names.join(", ")),
    })
}

/// An amount of money that is not negative.
pub fn amount(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("give a plain number, such as 1500.50")
}

/// A percentage, as a ratio.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim().trim_end_matches('%').trim().parse::<f64>().ok().filter(|number| (0.0..=100.0).contains(number));
    match number.ok_or("give a percentage from 0 to 100, such as 30 or 30%")? {
        number if number > 0.0 && number < 1.0 && !text.contains('%') => {
            Err("this could be a ratio or a percentage: write 30 for 30%, or 0.3% for that")
        }
        number => Ok(number / 100.0),
    }
}

/// A number of things, at least one.
pub fn count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a whole number, 1 or more")
}

/// A fraction off a price, as `0.4` or `40%`.
pub fn discount(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let ratio = number.trim().parse::<f64>().ok().map(|number| number / whole);
    ratio.filter(|ratio| (0.0..1.0).contains(ratio)).ok_or("give a discount from 0 to below 1, as 0.4 or 40%")
}

/// A term in months.
pub fn months(text: &str) -> Result<u32, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|months| (1..=120).contains(months))
        .ok_or("give a whole number of months, from 1 to 120")
}

/// `NAME=COUNT`, as in `vision=16`.
pub fn named_count(text: &str) -> Result<(String, u32), String> {
    let pair =
        text.rsplit_once('=').and_then(|(name, count)| Some((name.trim().to_owned(), count.trim().parse().ok()?)));
    let problem = || "write NAME=COUNT, such as vision=16, with a whole number from 0 to 100,000".to_owned();
    pair.filter(|(name, count)| !name.is_empty() && *count <= 100_000).ok_or_else(problem)
}

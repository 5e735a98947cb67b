//! Why a question is not answered, and what could be asked in its place.

use std::cmp::Reverse;
use std::fmt;

use settings::nearest;

use crate::Fleet;

/// Questions that every fleet can be asked.
pub const EXAMPLES: [&str; 16] = [
    "GPU cost by namespace for the last 30 days",
    "Which teams waste the most?",
    "What should we do first?",
    "Which GPU nodes are the most underutilized?",
    "Which pods were under 10% in the last 24 hours?",
    "What would we save with training on spot?",
    "Which namespaces request far more than they use?",
    "Why did cost go up?",
    "What would we save by releasing idle GPUs?",
    "Which workloads are idle?",
    "Top 5 workloads by cost",
    "What does a thousand tokens cost by model?",
    "How many GPU hours did each team use yesterday?",
    "Which teams are over budget?",
    "Show the chargeback for last month",
    "What data is missing?",
];
const SUGGESTED: usize = 3;

/// A question that is not answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// Its kind.
    pub cause: Cause,
    /// The words at fault, as they were typed.
    pub words: String,
    why: String,
}

/// The kinds of refusal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// It asks for a change.
    Change,
    /// It was not understood.
    Unclear,
}

impl Refusal {
    pub(crate) fn new(words: &str, why: &str) -> Self {
        Self { cause: Cause::Unclear, words: words.to_owned(), why: why.to_owned() }
    }

    pub(crate) fn of_all(why: impl AsRef<str>) -> Self {
        Self::new("", why.as_ref())
    }

    pub(crate) fn change(verb: &str) -> Self {
        let why =
            "asks for a change, and a question only reads. `gpuspend plan --write DIR` writes changes for you to apply";
        Self { cause: Cause::Change, ..Self::new(verb, why) }
    }

    pub(crate) fn unknown(word: &str, fleet: &Fleet) -> Self {
        let hint = nearest(word, fleet.familiar()).map(|near| format!(". Did you mean `{near}`?")).unwrap_or_default();
        Self::new(word, &format!("is not a known word, or a name in this window{hint}"))
    }

    /// The examples that have the most words in common with `question`.
    pub fn near(question: &str) -> Vec<&'static str> {
        let stems = |text: &str| -> Vec<String> {
            let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 3);
            words.map(|word| word.to_lowercase().chars().take(4).collect()).filter(|stem| stem != "what").collect()
        };
        let (asked, mut examples) = (stems(question), EXAMPLES);
        examples.sort_by_key(|example| Reverse(stems(example).iter().filter(|stem| asked.contains(stem)).count()));
        examples[..SUGGESTED].to_vec()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = if self.why.ends_with('?') { "" } else { "." };
        if self.words.is_empty() {
            write!(f, "{}{end}", self.why)
        } else {
            write!(f, "`{}` {}{end}", self.words, self.why)
        }
    }
}

//! Why a question is not answered, and what could be asked in its place.

use std::cmp::Reverse;
use std::fmt;

use settings::nearest;

use crate::Fleet;
use crate::words::{Word, typed};

/// Questions that every fleet can be asked.
pub const EXAMPLES: [&str; 20] = [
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
    "Where will this month's cost land?",
    "How many GPUs should we reserve?",
    "How long do jobs wait in the queues?",
    "Peak GPUs by team",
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
    choices: Choices,
}

/// The wordings that would settle a doubt.
#[derive(Clone, Debug, PartialEq)]
enum Choices {
    /// Of the words at fault.
    OfWords(Vec<String>),
    /// Of the whole question.
    OfQuestion(Vec<String>),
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
        Self {
            cause: Cause::Unclear,
            words: words.to_owned(),
            why: why.to_owned(),
            choices: Choices::OfWords(Vec::new()),
        }
    }

    /// Of a question that could be any of `questions`.
    pub(crate) fn between<'w, 'a: 'w>(
        words: &str,
        why: &str,
        questions: impl IntoIterator<Item = &'w Vec<Word<'a>>>,
    ) -> Self {
        let choices = Choices::OfQuestion(questions.into_iter().map(|question| typed(question)).collect());
        Self { choices, ..Self::new(words, why) }
    }

    /// With what could be written in place of its words.
    pub(crate) fn or_write(self, wordings: impl IntoIterator<Item = String>) -> Self {
        Self { choices: Choices::OfWords(wordings.into_iter().collect()), ..self }
    }

    /// Whether it knows what could have been meant.
    pub fn has_choices(&self) -> bool {
        let (Choices::OfWords(choices) | Choices::OfQuestion(choices)) = &self.choices;
        !choices.is_empty()
    }

    /// What `question` could have meant, or else similar questions.
    pub fn suggestions(&self, question: &str) -> Vec<String> {
        match &self.choices {
            Choices::OfQuestion(questions) => questions.clone(),
            Choices::OfWords(wordings) if self.has_choices() && question.contains(&self.words) => {
                wordings.iter().map(|wording| question.replacen(&self.words, wording, 1)).collect()
            }
            Choices::OfWords(_) => Self::near(question).into_iter().map(str::to_owned).collect(),
        }
    }

    /// The heading of [`Self::suggestions`].
    pub fn heading(&self) -> &'static str {
        if self.has_choices() { "Did you mean" } else { "These can be asked" }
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
        let refusal = Self::new(word, "is not a known word, or a name in this window");
        refusal.or_write(nearest(word, fleet.familiar()).map(str::to_owned))
    }

    /// The examples that have the most words in common with `question`.
    fn near(question: &str) -> Vec<&'static str> {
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
        if self.words.is_empty() { write!(f, "{}.", self.why) } else { write!(f, "`{}` {}.", self.words, self.why) }
    }
}

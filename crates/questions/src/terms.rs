//! Words as what they mean, and the taking out of those that are accounted for.

use std::ops::Range;

use crate::fleet::Meaning;
use crate::lexicon::LEXICON;
use crate::term::Term;
use crate::words::{Word, extent, longest, typed};
use crate::{Context, Part, Refusal, numbers, time};

/// Without their hyphens these are words for a bucket.
const RULES_OF_BUCKETS: [&str; 3] = ["idle-gpu", "empty-node", "failed-runs"];
const LONGEST_NAME: usize = 16;

/// What a word is taken for, if it is both in the lexicon and a name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Preference {
    Words,
    Names,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Found {
    pub term: Term,
    pub text: String,
    /// The words of no meaning between it and the term before.
    pub lead: Vec<String>,
    /// The places of its own words.
    pub words: Range<usize>,
}

impl Found {
    /// One that the question does not have in so many words.
    pub fn implied(term: Term, text: &str) -> Self {
        Self { term, text: text.to_owned(), lead: Vec::new(), words: 0..0 }
    }
}

/// Those that are not yet accounted for, in order.
pub(crate) struct Terms {
    pub all: Vec<Found>,
}

impl Terms {
    pub fn of(words: &[Word], context: Context, preference: Preference) -> Self {
        Self::unsettled(words, context, preference).settled()
    }

    /// Each phrase by itself, whatever stands around it.
    pub fn unsettled(mut words: &[Word], context: Context, preference: Preference) -> Self {
        let (mut all, mut lead, mut start) = (Vec::<Found>::new(), Vec::new(), 0);
        while !words.is_empty() {
            let before = all.last().filter(|_| lead.is_empty()).map(|found| &found.term);
            let (terms, length) = next(words, before, context, preference);
            let (taken, rest) = words.split_at(length);
            if terms.is_empty() {
                lead.extend(taken.iter().map(|word| word.plain.clone()));
            }
            all.extend(terms.into_iter().map(|term| Found {
                term,
                text: typed(taken),
                lead: std::mem::take(&mut lead),
                words: start..start + length,
            }));
            (words, start) = (rest, start + length);
        }
        Self { all }
    }

    /// Drops small talk. Two words mean one thing before a name, and another elsewhere.
    fn settled(mut self) -> Self {
        let is_small_talk =
            |clause: &[Found]| clause.iter().all(|found| matches!(found.term, Term::Aside | Term::Comma | Term::Stop));
        let clauses = self.all.split_inclusive(|found| matches!(found.term, Term::Comma | Term::Stop));
        self.all = clauses
            .filter(|clause| clause.len() == 1 && clause[0].term != Term::Aside || !is_small_talk(clause))
            .flatten()
            .cloned()
            .collect();
        let opens = |found: &Found| {
            found.lead.iter().any(|word| ["know", "asking", "asked", "asks", "wants", "needs"].contains(&&**word))
        };
        if self.term(0) == Some(&Term::Aside) && self.all.get(1).is_some_and(opens) {
            self.all.remove(0);
        }
        // `I lead search.` and `Only prod-east.` narrow the sentence beside them.
        let narrows = |sentence: &[Found]| {
            use Term::*;
            sentence.iter().all(|found| {
                matches!(
                    found.term,
                    Name(_) | Capacity(_) | When(_) | Key(_) | Except | Only | Supposing | And | Comma | Stop
                )
            })
        };
        if self.all.split_inclusive(|found| found.term == Term::Stop).filter(|clause| !narrows(clause)).count() == 1 {
            self.all.iter_mut().filter(|found| found.term == Term::Stop).for_each(|found| found.term = Term::Comma);
        }
        for place in 0..self.all.len() {
            let mut rest = self.all[place + 1..].iter().skip_while(|found| matches!(found.term, Term::Key(_)));
            let name = rest.next().filter(|found| matches!(found.term, Term::Name(_) | Term::Capacity(_)));
            self.all[place].term = match (&self.all[place].term, name) {
                (Term::But, Some(name)) if name.lead.iter().all(|word| word == "the") => Term::Except,
                (Term::But, _) => Term::Comma,
                (Term::NotUsing, Some(_)) => Term::Refused("asks for those that have none, which no filter gives"),
                (Term::NotUsing, None) => Term::Part(Part::Unused),
                (Term::Key(key), _) if is_named_by(key, &self.all[place].lead) => {
                    Term::Refused("has no name that is known. Give one, or write `by` before it")
                }
                (other, _) => other.clone(),
            };
        }
        self
    }

    pub fn term(&self, place: usize) -> Option<&Term> {
        self.all.get(place).map(|found| &found.term)
    }

    pub fn position(&self, is_it: impl Fn(&Term) -> bool) -> Option<usize> {
        self.all.iter().position(|found| is_it(&found.term))
    }

    pub fn any(&self, is_it: impl Fn(&Term) -> bool) -> bool {
        self.position(is_it).is_some()
    }

    pub fn has(&self, term: &Term) -> bool {
        self.any(|other| other == term)
    }

    /// Takes out each of `terms`, and says whether there was any.
    pub fn take(&mut self, terms: &[Term]) -> bool {
        !self.take_each(|term| terms.contains(term).then_some(())).is_empty()
    }

    /// Takes out each term of which `value` makes something.
    pub fn take_each<T>(&mut self, value: impl Fn(&Term) -> Option<T>) -> Vec<T> {
        let mut values = Vec::new();
        self.all.retain(|found| value(&found.term).map(|taken| values.push(taken)).is_none());
        values
    }

    /// Takes out the first such term, and those that equal it. Any other is left, to be refused.
    pub fn take_one<T>(&mut self, value: impl Fn(&Term) -> Option<T>) -> Option<T> {
        let (term, found) = self.all.iter().find_map(|found| Some((found.term.clone(), value(&found.term)?)))?;
        self.take(&[term]);
        Some(found)
    }

    pub fn refuse<T>(&self, place: usize, why: &str) -> Result<T, Refusal> {
        Err(Refusal::new(self.all.get(place).map_or("", |found| &found.text), why))
    }
}

/// `the infra team`, where the fleet has none of that name.
fn is_named_by(key: &str, lead: &[String]) -> bool {
    let names = match key {
        "team" => "infra infrastructure compute hardware capacity fleet serving hosting kubernetes k8s gpu",
        "namespace" | "workload" => "infra infrastructure hardware fleet",
        _ => "",
    };
    lead.last().is_some_and(|word| names.split(' ').any(|name| name == word))
}

/// The terms that `words` start with, and how many of them they take. Of two that are as long, the later wins.
fn next(words: &[Word], before: Option<&Term>, context: Context, preference: Preference) -> (Vec<Term>, usize) {
    let first = &words[0];
    if first.plain == "?" && !first.is_quoted {
        return (vec![Term::Stop], 1);
    }
    if let Some(rule) =
        RULES_OF_BUCKETS.into_iter().find(|rules_of_bucket| rules_of_bucket.eq_ignore_ascii_case(first.whole))
    {
        return (vec![Term::Rule(rule)], extent(words));
    }
    // `what to do first`, and not `the first day`.
    if first.plain == "first"
        && (words.len() == 1
            || longest(",/to/for/in/if/on/please/thing/things/step/steps", &words[1..]).is_some()
            || words[1].plain == "?")
    {
        return (Vec::new(), 1);
    }
    // `this week against last`.
    if let Some(length) = longest("last|the one before", words).or_else(|| so_many_before(words))
        && matches!(before, Some(Term::Versus | Term::Bound { .. }))
        && words.get(length).is_none_or(|word| word.plain == "?")
    {
        return (vec![Term::Moved(None)], length);
    }
    let phrases = LEXICON.iter().filter_map(|(phrases, terms)| Some((terms.to_vec(), longest(phrases, words)?)));
    let number = numbers::read(words, context.currency).map(|(term, length)| (vec![term], length));
    let period = time::read(words, context.today).map(|(period, length)| (vec![Term::When(period)], length));
    let word = number.into_iter().chain(phrases).chain(period).chain(label(words)).max_by_key(|(_, length)| *length);
    match (word, name(words, context)) {
        (Some(word), Some((meanings, length))) => {
            let is_called = |meaning: &Meaning| {
                before == Some(&Term::Key(meaning.key))
                    || longest(meaning.key, &words[length..]).is_some() && length == word.1
            };
            let is_meant = |meaning: &Meaning| meaning.is_strong() && (length > 1 || meaning.value == first.whole);
            // `spot pool` is a name, and `the pool` is not.
            let is_name = length > word.1
                || (meanings.iter().any(is_called)
                    && !(word.0.is_empty() && first.plain.len() < 4 && before.is_none()))
                || (preference == Preference::Names && word.1 < length + 2 && meanings.iter().any(is_meant));
            if is_name { (vec![Term::Name(meanings)], length) } else { word }
        }
        (Some(word), None) => word,
        (None, Some((meanings, length))) => (vec![Term::Name(meanings)], length),
        (None, None) => (path(first, context).unwrap_or(vec![Term::Unknown]), extent(words)),
    }
}

/// `the 30 before`, after `the last 30 days`.
fn so_many_before(words: &[Word]) -> Option<usize> {
    let [the, count, before, ..] = words else { return None };
    (the.plain == "the" && numbers::plain(&count.plain).is_some() && before.plain == "before").then_some(3)
}

fn name(words: &[Word], context: Context) -> Option<(Vec<Meaning>, usize)> {
    let most = if words[0].is_quoted { 1 } else { words.len().min(LONGEST_NAME) };
    (1..=most).rev().filter(|length| words.get(*length).is_none_or(|word| !word.is_joined)).find_map(|length| {
        let (text, mut meanings) = (typed(&words[..length]), Vec::new());
        meanings.extend_from_slice(context.fleet.meanings(&text));
        // `a-b` and `a_b` are said alike.
        let exact: Vec<&str> =
            meanings.iter().filter(|meaning| meaning.value == text).map(|meaning| meaning.key).collect();
        meanings.retain(|meaning| meaning.value == text || !exact.contains(&meaning.key));
        (!meanings.is_empty()).then_some((meanings, length))
    })
}

/// `NAMESPACE/NAME` or `KIND/NAME`.
fn path(word: &Word, context: Context) -> Option<Vec<Term>> {
    let (head, tail) = word.whole.split_once('/')?;
    let named = |text: &str, keys: &[&str]| {
        let meanings = context.fleet.meanings(text).iter().filter(|meaning| keys.contains(&meaning.key));
        Some(meanings.cloned().collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Term::Name)
    };
    match ["pod", "node", "workload"].into_iter().find(|key| key.eq_ignore_ascii_case(head)) {
        Some(key) => Some(vec![named(tail, &[key])?]),
        None => Some(vec![named(head, &["namespace", "kind"])?, named(tail, &["workload", "pod"])?]),
    }
}

/// `label NAME`, `the NAME label` or `label NAME=VALUE`.
fn label(words: &[Word]) -> Option<(Vec<Term>, usize)> {
    let (start, end) = match longest("the? label/labelled/labeled", words) {
        Some(start) => (start, 0),
        None => (
            longest("the", words)?,
            longest("label", words.get(1 + extent(words.get(1..).filter(|rest| !rest.is_empty())?)..)?)?,
        ),
    };
    let text = words.get(start)?.whole;
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|letter| letter.is_alphanumeric() || "-_./=".contains(letter));
    is_plain.then(|| (vec![Term::Label(text.to_owned())], start + extent(&words[start..]) + end))
}

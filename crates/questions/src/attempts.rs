//! The tries at a question, from the most literal on. A later try is made only if the earlier ones are refused.

use crate::asides::{Shortened, without_remarks};
use crate::term::Term;
use crate::terms::{Preference, Terms};
use crate::unknowns::{passed_over, wordings};
use crate::words::{Word, is_in, typed};
use crate::{Context, Reading, Refusal, intents, paraphrase};

/// The one reading of `words`.
pub(crate) fn read(words: &[Word], context: Context) -> Result<Reading, Refusal> {
    repaired(words, context).or_else(|refusal| {
        let mut tries = without_remarks(words, context).into_iter().map(|shortened| of_shortened(shortened, context));
        tries.find(|tried| tried.as_ref().map_or_else(Refusal::has_choices, |_| true)).unwrap_or(Err(refusal))
    })
}

fn of_shortened(shortened: Shortened, context: Context) -> Result<Reading, Refusal> {
    let Shortened { mut question, remarks, topics, needs_topics } = shortened;
    question.truncate(question.iter().rposition(|word| word.plain != "?").map_or(0, |last| last + 1));
    let narrowed = [&question[..], &[Word::of(",")], &topics].concat();
    let mut reading = match (repaired(&question, context), repaired(&narrowed, context)) {
        (alone, _) if topics.is_empty() => alone?,
        (_, with_topics) if needs_topics => with_topics?,
        (Ok(alone), Ok(with_topics)) if !alone.is_same(&with_topics) => {
            return Err(Refusal::between(
                &typed(&topics),
                "may or may not narrow the question",
                [&question, &narrowed],
            ));
        }
        (alone, _) => alone?,
    };
    let topics = Some(typed(&topics)).filter(|topics| !topics.is_empty() && needs_topics);
    reading.notes.extend(match topics {
        Some(topics) => vec![format!("The question is read as `{}`, for `{topics}`.", typed(&question))],
        None => remarks.iter().map(|remark| passed_over(&typed(remark))).collect(),
    });
    Ok(reading)
}

/// As they are, or else with the unknown ones repaired.
fn repaired(words: &[Word], context: Context) -> Result<Reading, Refusal> {
    let refusal = match literal(words, context) {
        Ok(reading) => return Ok(reading),
        Err(refusal) => refusal,
    };
    let mut readings: Vec<(Vec<Word>, Reading)> = Vec::new();
    for mut wording in wordings(words, context) {
        if let Ok(mut reading) = literal(&wording.words, context)
            && !readings.iter().any(|(_, other)| other.is_same(&reading))
        {
            reading.notes.append(&mut wording.notes);
            readings.push((wording.words, reading));
        }
    }
    match readings.len() {
        0 => Err(refusal),
        1 => Ok(readings.remove(0).1),
        _ => Err(Refusal::between(
            &refusal.words,
            "can be read in several ways",
            readings.iter().map(|(words, _)| words),
        )),
    }
}

/// With a meaning for every word.
fn literal(words: &[Word], context: Context) -> Result<Reading, Refusal> {
    let [as_words, as_names] =
        [Preference::Words, Preference::Names].map(|preference| Terms::of(words, context, preference));
    let doubtful =
        as_names.all.iter().find(|found| matches!(found.term, Term::Name(_)) && !as_words.all.contains(found));
    // `what did serving cost` has a name, where `which models are we serving` has none.
    let is_filler = doubtful.is_some_and(|name| {
        let before = name.words.start.checked_sub(1).map(|place| &*words[place].plain);
        as_words.all.iter().all(|found| !found.words.contains(&name.words.start))
            && before.is_none_or(|word| is_in("for to did does has is will what need of and", word))
    });
    let doubtful = doubtful.map(|found| found.text.clone());
    let reading = |terms: Terms| {
        let plain = paraphrase::plainly(&terms);
        intents::read(terms, context)
            .or_else(|refusal| plain.and_then(|edit| intents::read(edit, context).ok()).ok_or(refusal))
    };
    let first = reading(as_words);
    let Some(name) = doubtful else { return first };
    match (first, reading(as_names)) {
        (Ok(_), Ok(mut second)) if is_filler => {
            second.notes.push(format!("`{name}` is taken as a name."));
            Ok(second)
        }
        (Ok(first), Ok(second)) if first != second => {
            let refusal = Refusal::new(&name, "is a word, and also a name in this fleet");
            Err(refusal.or_write([format!("\"{name}\""), name.to_uppercase()]))
        }
        (Err(_), Ok(second)) => Ok(second),
        (first, _) => first,
    }
}

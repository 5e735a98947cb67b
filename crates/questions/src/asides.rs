//! What people say around a question: who is asking, and what for.

use std::ops::Range;

use crate::Context;
use crate::cues::is_denial;
use crate::harmless::is_harmless;
use crate::term::Term::{self, *};
use crate::terms::{Preference, Terms};
use crate::unknowns::Position;
use crate::words::{Word, is_in, longest};

const MOST_CUTS: usize = 6;
/// The question may start after one of these.
const REQUESTS: &str = "to know/see/understand/check/get|to find/figure out|wondering/wonder/curious|\
    asked/asks/asking/tell/show/give me/us|asked/asks/asking for|and/so i/we? need/want|i/we need/want|wants/needs";
/// A remark may start with one of these.
const REASONS: &str =
    "because|so that? i/we|as/since i/we am/are/need/have/want|and i/we|for the/our/my/a/an/chargeback/showback";
/// A remark has someone or something that it is about, and a verb.
const OF_STATEMENTS: &str = "i we my our me us is are was were has have wants want asked asks keeps keep needs says \
    said thinks sorry apologies thanks quick";
const PURPOSES: &str = "report reporting review meeting deck slides slide planning presentation sync update purposes context \
    chargeback showback spreadsheet writeup newsletter retro";
/// A clause that starts so is a condition, or a question of its own.
const NO_OPENINGS: &str = "after since during when while until if assuming unless once where what how which who why is are \
    was were do does did only not without and or but";

/// A question without the remarks around it.
pub(crate) struct Shortened<'a> {
    pub question: Vec<Word<'a>>,
    /// The remarks.
    pub remarks: Vec<Vec<Word<'a>>>,
    /// Those of their words that could narrow the question.
    pub topics: Vec<Word<'a>>,
    /// Whether the question is plainly about those: it points back to them, or they say whose question it is.
    pub needs_topics: bool,
}

/// Each way of leaving out remarks, the least first.
pub(crate) fn without_remarks<'a>(words: &[Word<'a>], context: Context) -> Vec<Shortened<'a>> {
    let is_mark = |place: usize| is_in(", ?", &words[place].plain) && !words[place].is_quoted;
    let places = 0..words.len();
    let after =
        |place: usize| longest(REQUESTS, &words[place..]).or(is_mark(place).then_some(1)).map(|length| place + length);
    let starts = [0].into_iter().chain(places.clone().filter_map(after).take(MOST_CUTS));
    let before = |place: &usize| is_mark(*place) || longest(REASONS, &words[*place..]).is_some();
    let ends: Vec<usize> = [words.len()].into_iter().chain(places.rev().filter(before).take(MOST_CUTS)).collect();
    let mut parts: Vec<Range<usize>> = starts.flat_map(|start| ends.iter().map(move |end| start..*end)).collect();
    parts.retain(|part| !part.is_empty());
    parts.sort_by_key(|part| words.len() - part.len());
    parts.into_iter().filter_map(|part| shortened(words, part, context)).collect()
}

fn shortened<'a>(words: &[Word<'a>], part: Range<usize>, context: Context) -> Option<Shortened<'a>> {
    let is_mark = |word: &Word| is_in(", ?", &word.plain);
    let remarks = [&words[..part.start], &words[part.end..]].map(|outside| outside.split(is_mark));
    let remarks: Vec<&[Word]> = remarks.into_iter().flatten().filter(|clause| !clause.is_empty()).collect();
    let question = &words[part];
    let asked = Terms::of(question, context, Preference::Words);
    let (mut topics, mut is_whose, mut is_of_spend) = (Vec::new(), false, false);
    for remark in &remarks {
        let terms = Terms::unsettled(remark, context, Preference::Words);
        if !terms.all.is_empty() && !is_remark(remark, &terms) {
            return None;
        }
        for (place, found) in terms.all.iter().enumerate().filter(|(_, found)| !asked.has(&found.term)) {
            let position = Position { terms: &terms, place };
            let is_topic = match &found.term {
                Unknown if could_narrow(position, context) => return None,
                Name(_) if position.follows("lead manage run own") || position.could_be_name() && is_own(remark) => {
                    is_whose = true;
                    true
                }
                When(_) if asked.any(|term| matches!(term, When(_))) || !asked.any(is_figure) => false,
                Only if found.text != "only" => false,
                Name(_) | When(_) | Next(_) | Label(_) | Number(_) | Percent(_) | Amount(_) | Except | Only
                | Refused(_) => {
                    return None;
                }
                Part(_) | Rule(_) | Action(_) | Capacity(_) | Kind(_) | Unit(_) | Energy | Goodput | Utilization
                | Peak(_) => true,
                _ => false,
            };
            is_of_spend |= matches!(found.term, Money | Gpus);
            if is_topic && remark.iter().any(|word| is_denial(&word.plain)) && !matches!(found.term, Part(_)) {
                return None;
            } else if is_topic {
                topics.extend_from_slice(&remark[found.words.clone()]);
            }
        }
    }
    let points_back = points_back(question) && !asked.any(|term| matches!(term, Name(_)));
    let remarks: Vec<Vec<Word>> = remarks.into_iter().map(<[Word]>::to_vec).collect();
    (!remarks.is_empty() && (!points_back || !topics.is_empty() || is_of_spend)).then(|| Shortened {
        question: question.to_vec(),
        remarks,
        topics,
        needs_topics: points_back || is_whose,
    })
}

fn is_figure(term: &Term) -> bool {
    matches!(term, Money | Hours | Usage | Utilization | Part(_) | Unit(_) | Energy | Peak(_) | Waiting | Statement)
}

fn is_remark(words: &[Word], terms: &Terms) -> bool {
    let has = |list: &str| words.iter().any(|word| is_in(list, &word.plain));
    let opens_with = |phrases: &str| longest(phrases, words).is_some();
    if opens_with("for|before|ahead of|in preparation") {
        return has(PURPOSES) || opens_with("before i");
    }
    let is_reason = opens_with(REASONS) || opens_with("if possible|if you can");
    is_reason || !is_in(NO_OPENINGS, &words[0].plain) && (has(OF_STATEMENTS) || terms.has(&Aside))
}

/// `I am on the search team`, and not `the search team asked`.
fn is_own(remark: &[Word]) -> bool {
    is_in("i we", &remark[0].plain)
}

/// `I lead robotics`, `I am worried about licences` or `we have V100s`.
fn could_narrow(position: Position, context: Context) -> bool {
    let text = &position.terms.all[position.place].text;
    let is_first = position.place == 0 && position.terms.all[0].lead.is_empty();
    let is_proper = text.contains(|letter: char| letter.is_ascii_digit())
        || !is_first && text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase);
    let is_object = position.follows("lead manage run own about") && position.ends_phrase();
    !is_in(PURPOSES, text)
        && !is_harmless(&text.to_lowercase())
        && (is_proper || is_object || position.could_be_name() || context.fleet.is_near_a_name(text))
}

/// `how much was that`, and not `pods that are idle`.
fn points_back(question: &[Word]) -> bool {
    let is_pronoun = |pair: &[Word]| {
        is_in("is was does did has of for on are were do have", &pair[0].plain)
            && is_in("that it those these they them their its", &pair[1].plain)
    };
    let is_dummy =
        (0..question.len()).any(|place| longest("it make/makes sense|it worth", &question[place..]).is_some());
    question.windows(2).any(is_pronoun) && !is_dummy
}

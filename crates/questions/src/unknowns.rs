//! What is done about a word that is not known: it is corrected, passed over, or left to stop the question.
//!
//! Its place decides. Where a name or a condition could stand, it stops the question.

use crate::cues::is_denial;
use crate::harmless::{is_adjective, is_harmless};
use crate::term::Term::{self, *};
use crate::terms::{Preference, Terms};
use crate::words::{Word, is_in};
use crate::{Context, spelling, time};

const MOST_WORDINGS: usize = 48;
const AUXILIARIES: &str = "do does did is are was were has have had";
/// These say how often, how much or where, or are no adverbs.
const NARROWING_IN_LY: &str = "hourly nightly weekly biweekly fortnightly monthly quarterly yearly annually barely hardly rarely \
    scarcely nearly mostly partly partially fully completely entirely totally heavily lightly highly poorly badly slightly \
    consistently constantly continuously permanently frequently repeatedly occasionally temporarily previously formerly \
    originally initially newly wrongly incorrectly falsely successfully unsuccessfully manually automatically \
    accidentally unexpectedly unusually abnormally suddenly sharply locally externally internally remotely anomaly \
    supply family multiply";
const PARTICLES: &str = "up out through over in on for during the us with";

/// A question with known words in place of unknown ones.
#[derive(Clone)]
pub(crate) struct Wording<'a> {
    pub words: Vec<Word<'a>>,
    /// What was changed, for the reader.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
enum Repair<'a> {
    Inflected(&'a str),
    Corrected(&'a str),
    PassedOver,
}

/// Each way of repairing all the words that can be repaired. None if no word can.
pub(crate) fn wordings<'a>(words: &[Word<'a>], context: Context<'a>) -> Vec<Wording<'a>> {
    let terms = Terms::of(words, context, Preference::Words);
    let mut all = vec![Wording { words: words.to_vec(), notes: Vec::new() }];
    let mut is_changed = false;
    // From the end, so that a word which is left out moves none that is still to come.
    for (index, word) in words.iter().enumerate().rev() {
        let place = terms.all.iter().position(|found| found.term == Unknown && found.text == word.whole);
        let repairs = place.map(|place| repairs(word, Position { terms: &terms, place }, context)).unwrap_or_default();
        if !repairs.is_empty() {
            let repaired = all.iter().flat_map(|wording| repairs.iter().map(|repair| wording.with(index, *repair)));
            (all, is_changed) = (repaired.collect(), true);
        }
        if all.len() > MOST_WORDINGS {
            return Vec::new();
        }
    }
    if is_changed { all } else { Vec::new() }
}

impl<'a> Wording<'a> {
    fn with(&self, index: usize, repair: Repair<'a>) -> Self {
        let (mut wording, typed) = (self.clone(), &self.words[index]);
        match repair {
            Repair::Inflected(known) => wording.words[index] = typed.spelled(known),
            Repair::Corrected(known) => {
                wording.words[index] = typed.spelled(known);
                wording.notes.insert(0, format!("`{}` is read as `{known}`.", typed.plain));
            }
            Repair::PassedOver => {
                wording.words.remove(index);
                wording.notes.insert(0, passed_over(typed.whole));
            }
        }
        wording
    }
}

pub(crate) fn passed_over(text: &str) -> String {
    format!("`{text}` is passed over.")
}

fn repairs<'a>(word: &Word, position: Position, context: Context<'a>) -> Vec<Repair<'a>> {
    let text = &*word.plain;
    let is_plain = !word.is_quoted && text.chars().all(|letter| letter.is_ascii_alphabetic());
    if !is_plain || is_denial(text) {
        return Vec::new();
    } else if context.fleet.is_near_a_name(text) {
        return context.fleet.transposed(text).map(Repair::Corrected).collect();
    }
    let (is_name, is_new) = (position.could_be_name(), !spelling::is_known(text));
    // `billing cost` may be that of a team, while `spends` is only ever a verb.
    let may_inflect = !is_name && (text.ends_with('s') || !position.is_before_noun());
    let mut repairs: Vec<Repair> = Vec::new();
    if is_new && may_inflect {
        repairs.extend(spelling::inflections(text).into_iter().map(Repair::Inflected));
    }
    let is_spare = is_harmless(text) && !is_name && (is_adjective(text) || !position.is_attribute());
    if is_new && repairs.is_empty() && !is_spare {
        let fits = |known: &&str| !is_name || time::is_of_time(known) || known.ends_with("est");
        repairs.extend(spelling::corrections(text).into_iter().filter(fits).map(Repair::Corrected));
    }
    let is_idle =
        !is_name && (position.is_idle_verb() || is_new && (position.is_request_verb() || is_idle_adverb(text)));
    // In a what-if, the verb says what is supposed.
    let is_what_if =
        position.terms.all.iter().any(|found| found.text.to_lowercase().split(' ').any(|word| word == "if"));
    if repairs.is_empty() && word.whole.eq_ignore_ascii_case(text) && (is_spare || is_idle) && !is_what_if {
        repairs.push(Repair::PassedOver);
    }
    repairs
}

fn is_idle_adverb(word: &str) -> bool {
    word.len() > 5 && word.ends_with("ly") && !is_in(NARROWING_IN_LY, word) && spelling::corrections(word).is_empty()
}

/// Where an unknown word stands.
#[derive(Clone, Copy)]
pub(crate) struct Position<'t> {
    pub terms: &'t Terms,
    pub place: usize,
}

impl<'t> Position<'t> {
    fn before(self, count: usize) -> Option<&'t Term> {
        self.terms.term(self.place.checked_sub(count)?)
    }

    fn after(self, count: usize) -> Option<&'t Term> {
        self.terms.term(self.place + count)
    }

    /// The fillers between it and the term before.
    fn lead(self) -> &'t [String] {
        &self.terms.all[self.place].lead
    }

    /// The same up to the next term.
    fn trail(self) -> &'t [String] {
        self.terms.all.get(self.place + 1).map_or(&[], |found| &found.lead)
    }

    pub fn follows(self, list: &str) -> bool {
        self.lead().last().is_some_and(|word| is_in(list, word))
    }

    pub fn ends_phrase(self) -> bool {
        matches!(self.after(1), None | Some(Stop | Comma | And | When(_) | By | Per))
    }

    fn is_before_noun(self) -> bool {
        self.trail().iter().all(|word| word == "gpu") && !self.ends_phrase()
    }

    /// `support cost`, or `allocated GPUs`.
    fn is_attribute(self) -> bool {
        let is_noun = matches!(
            self.after(1),
            Some(
                Money
                    | Hours
                    | Gpus
                    | Usage
                    | Utilization
                    | Part(_)
                    | Key(_)
                    | Keys(_)
                    | Kind(_)
                    | Statement
                    | Future
                    | Budget
            )
        );
        is_noun
            && self.is_before_noun()
            && !self.follows("we i you to please")
            && !matches!(self.before(1), Some(Key(_)) if self.lead().is_empty())
            && !(self.lead().is_empty() && matches!(self.before(1), Some(Name(_))))
    }

    pub fn could_be_name(self) -> bool {
        let is_key = |term: Option<&Term>| matches!(term, Some(Key(key)) if !["day", "week", "month"].contains(key));
        let is_rows = matches!(self.before(2), Some(Which | By | Per | Name(_)))
            || self.place > 0 && self.terms.all[self.place - 1].lead.last().is_some_and(|word| word == "what");
        let is_subject =
            self.follows(AUXILIARIES) && matches!(self.after(1), Some(Money | Usage | Part(_) | Statement));
        (self.trail().is_empty() && (is_subject || is_key(self.after(1)) && self.follows("the")))
            || (self.lead().is_empty() && is_key(self.before(1)) && !is_rows)
            || (self.follows("for in of from on at") && self.ends_phrase())
    }

    /// `shoot me the cost by team`, or `can you outline our cost`.
    fn is_request_verb(self) -> bool {
        self.place == 0
            && (self.lead().is_empty() || self.follows("you please to me us"))
            && self.trail().first().is_some_and(|word| is_in("me us the our a how what", word))
    }

    /// Whether it is a verb whose object is the figure, so that the question says without it what it wants.
    fn is_idle_verb(self) -> bool {
        let is_figure = |term: &Term| matches!(term, Money | Hours | Energy | Part(_) | Utilization | Usage | Peak(_));
        let only_has = |words: &[String], list: &str| words.iter().all(|word| is_in(list, word));
        let (earlier, later) = self.terms.all.split_at(self.place + 1);
        let is_subject = matches!(self.before(1), Some(Who | Key(_) | Keys(_) | Kind(_) | Name(_)));
        // `which team devours the most GPU hours`.
        let ranks = is_subject
            && only_has(self.lead(), AUXILIARIES)
            && only_has(self.trail(), "up out through the")
            && (!self.trail().is_empty() || later.first().is_some_and(|found| found.text.starts_with("the ")))
            && matches!(self.after(1), Some(Most | Least))
            && later
                .iter()
                .skip(1)
                .find(|found| !matches!(found.term, Name(_)))
                .is_some_and(|found| is_figure(&found.term));
        // `how many GPU hours did search log last week`.
        let mut since_figure = earlier.iter().skip_while(|found| !is_figure(&found.term)).skip(1);
        let asks = (self.follows("we") || self.lead().is_empty() && matches!(self.before(1), Some(Name(_) | Key(_))))
            && since_figure.any(|found| found.lead.iter().any(|word| is_in(AUXILIARIES, word)))
            && only_has(self.trail(), PARTICLES)
            && (self.ends_phrase() || !self.trail().is_empty());
        ranks || asks
    }
}

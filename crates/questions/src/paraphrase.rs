//! A second try, for a question that describes a kind of waste or a change in its own words.
//!
//! Cues name the topic. Names and windows are kept as they are, and each other word must be one that can't narrow an answer.

use crate::cues::{EXPLAINING, GENERAL, OF_INPUTS, SUPPOSING, TOPICS, is_denial};
use crate::term::Term::*;
use crate::terms::{Found, Terms};

/// To take away what these find is their remedy. For the others it would be the reverse.
const ENDED_BY_REMOVING: [&str; 7] = [
    "idle-gpu",
    "empty-node",
    "stalled-training",
    "stuck-pod",
    "cpu-pods-on-gpu-nodes",
    "duplicate-model",
    "oversized-request",
];

/// The same question in the usual words, if it is clear what those are.
pub(crate) fn plainly(terms: &Terms) -> Option<Terms> {
    let prose = Prose::of(terms);
    let is_what_if = prose.fits(SUPPOSING) && !prose.fits(EXPLAINING);
    if is_what_if && prose.fits("keep,kept,leave,left") {
        return None;
    }
    let names_action = is_what_if && terms.any(|term| matches!(term, Action(_) | Capacity("spot")));
    let topic = topic(terms, &prose);
    let gist = match topic {
        _ if names_action => vec![Save],
        Some(rule) if is_what_if => (!terms.has(&Adding)
            && (!terms.has(&Removing) || ENDED_BY_REMOVING.contains(&rule)))
        .then(|| vec![Save, Rule(rule)])?,
        Some(rule) if prose.fits(EXPLAINING) => vec![Explain, Rule(rule)],
        Some(rule) => vec![Rule(rule)],
        None if prose.fits(OF_INPUTS) => vec![Doctor],
        None => return None,
    };
    let (cues, further) = TOPICS
        .iter()
        .find(|(name, _, _)| Some(*name) == topic)
        .map_or((OF_INPUTS, ""), |(_, cues, further)| (*cues, *further));
    let describes = |word: &str| {
        let starts =
            cues.split(['|', '+', ',', ' ']).flat_map(|cue| cue.split_inclusive('.')).filter(|cue| cue.len() > 1);
        further.split(' ').any(|further_word| further_word == word)
            || starts.into_iter().any(|start| format!("{word}.").starts_with(start))
    };
    let is_general = |word: &str| GENERAL.split_whitespace().any(|general| general == word) || is_denial(word);
    let mut all: Vec<Found> = gist.iter().map(|term| Found::implied(term.clone(), "")).collect();
    for (place, found) in terms.all.iter().enumerate() {
        let is_of_action = matches!(
            found.term,
            Action(_) | Capacity(_) | Verb | Adding | Removing | And | Or | Not | Except | Rule(_) | Part(_)
        );
        let text = found.text.to_lowercase();
        let is_listed = text.split([' ', '-']).all(|word| is_general(word) || describes(word));
        // `the same data`, in a fleet with a team of that name.
        let is_no_name = matches!(found.term, Name(_) | Capacity(_))
            && !names_action
            && !is_called(terms, place)
            && (describes(&text) || topic == Some("spot-candidate") && found.term == Capacity("on-demand"));
        if is_no_name || topic.is_some_and(|rule| found.term == Rule(rule) && !names_action) {
            continue;
        } else if narrows(terms, place) || (names_action && is_of_action) {
            all.push(found.clone());
        } else if !is_harmless(terms, place, is_listed, gist.len() == 1 && matches!(gist[0], Rule(_)))
            || (names_action && is_denial(&found.text))
        {
            return None;
        }
    }
    Some(Terms { all })
}

/// The words of a question, but for its names and windows. `data` is a cue, whoever has that name.
struct Prose(String);

impl Prose {
    fn of(terms: &Terms) -> Self {
        let words = |found: &Found| {
            let text = if matches!(found.term, When(_)) || matches!(found.term, Name(_)) && found.text != "data" {
                "…"
            } else {
                &found.text
            };
            format!("{} {text}", found.lead.join(" "))
        };
        let all = terms
            .all
            .iter()
            .map(words)
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
            .replace('-', " ")
            .replace('’', "'");
        Self(format!(" {} ", all.split_whitespace().collect::<Vec<_>>().join(" ")))
    }

    fn is_denied(&self) -> bool {
        self.0.split(' ').any(is_denial)
    }

    /// See `cues` for the notation.
    fn has(&self, cue: &str) -> bool {
        let has_any =
            |group: &str| group.split(',').any(|cue| self.0.contains(&format!(" {}", cue.trim().replace('.', " "))));
        cue.split('+')
            .map(str::trim)
            .all(|group| if group.starts_with("NOT") { group == "NOT?" || self.is_denied() } else { has_any(group) })
    }

    fn fits(&self, cues: &str) -> bool {
        cues.split('|').any(|cue| self.has(cue))
    }
}

/// The first whose cues fit. A denial that no cue expects may turn the question round.
fn topic(terms: &Terms, prose: &Prose) -> Option<&'static str> {
    let fits = |cues: &str| cues.split('|').any(|cue| prose.has(cue) && (cue.contains("NOT") || !prose.is_denied()));
    let named = terms.all.iter().filter_map(|found| if let Rule(rule) = found.term { Some(rule) } else { None });
    let is_denied = terms.all.iter().any(|found| !matches!(found.term, Rule(_)) && is_denial(&found.text));
    let mut all =
        named.filter(|_| !is_denied).chain(TOPICS.iter().filter(|(_, cues, _)| fits(cues)).map(|(name, _, _)| *name));
    let first = all.next()?;
    (!terms.any(|term| matches!(term, And | Or)) || all.all(|topic| topic == first)).then_some(first)
}

/// `in data` or `the data team`.
fn is_called(terms: &Terms, place: usize) -> bool {
    let beside = [place.checked_sub(1), Some(place + 1)].into_iter().flatten().filter_map(|index| terms.term(index));
    terms.all[place].lead.last().is_some_and(|word| word == "in")
        || beside.into_iter().any(|term| matches!(term, Key("team" | "namespace")))
}

/// A name or a window, or a word that belongs to one.
fn narrows(terms: &Terms, place: usize) -> bool {
    let is_name =
        |place: Option<usize>| matches!(place.and_then(|index| terms.term(index)), Some(Name(_) | Capacity(_)));
    let (before, after) = (is_name(place.checked_sub(1)), is_name(Some(place + 1)));
    match terms.all[place].term {
        Name(_) | Capacity(_) | When(_) | Now | Label(_) | Except | Kind(_) => true,
        Key(_) => (before && terms.all[place].lead.is_empty()) || (after && terms.all[place + 1].lead.is_empty()),
        And | Or | Comma => before && after,
        Not => after,
        _ => false,
    }
}

fn is_harmless(terms: &Terms, place: usize, is_listed: bool, is_of_findings: bool) -> bool {
    let (found, before) = (&terms.all[place], place.checked_sub(1).and_then(|index| terms.term(index)));
    let (has_names, is_compound) =
        (terms.any(|term| matches!(term, Name(_))), terms.any(|term| matches!(term, And | Comma | Stop)));
    match &found.term {
        Key(key) | Keys(key) if ["team", "namespace", "cluster", "day", "month"].contains(key) => {
            !matches!(before, Some(Which | HowMany | By)) && (before != Some(&Per) || terms.has(&Except))
        }
        Key(_) | Keys(_) => before != Some(&By) && !(before == Some(&Per) && terms.all[place - 1].text == "per"),
        Stop => !is_of_findings || place + 1 == terms.all.len(),
        Money | Hours => !is_of_findings || !is_compound,
        Bound { .. } | Versus | Comparative(_) => !has_names || !is_of_findings,
        Comma | And | Or | Only | Not | Which | Who | Where | Why | By | Per | HowMany | Gpus | Usage | Expensive => {
            true
        }
        // `and delete them` asks for a change.
        Verb | Adding | Removing => before != Some(&And) || !is_of_findings,
        Supposing | Save | Part(crate::Part::Waste) => true,
        Findings | Explain | Rules | Doctor | OfInputs | Inspect | Audit | Worst => true,
        _ => is_listed,
    }
}

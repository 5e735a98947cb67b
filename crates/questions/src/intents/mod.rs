//! Which request a question is.

mod audit;
mod commit;
mod compare;
mod cost;
mod draft;
mod forecast;
mod inspect;
mod plan;
mod queues;
mod statement;

use model::WindowRequest;
use request::{Request, Selection, parse};

use self::compare::{compares_times, take_periods};
use self::draft::{Draft, Intent};
use self::forecast::looks_ahead;
use crate::filters::Filters;
use crate::period::Period;
use crate::term::Term;
use crate::term::Term::*;
use crate::terms::{Found, Terms};
use crate::words::is_in;
use crate::{Context, Focus, Part as P, Reading, Refusal};

pub(crate) fn read(mut terms: Terms, context: Context) -> Result<Reading, Refusal> {
    let ends = terms.all.iter().rposition(|found| found.term != Stop).map_or(0, |last| last + 1);
    terms.all.truncate(ends);
    terms.all.drain(..terms.position(|term| !matches!(term, Stop | Comma)).unwrap_or(0));
    for (place, found) in terms.all.iter().enumerate() {
        match found.term {
            Unknown | Aside => return Err(Refusal::unknown(&found.text, context.fleet)),
            Either(wordings) => {
                let refusal = Refusal::new(&found.text, "can be read in two ways");
                return Err(refusal.or_write(wordings.iter().map(|wording| (*wording).to_owned())));
            }
            Refused(why) => return terms.refuse(place, why),
            Stop if !terms.has(&Doctor) => {
                return terms.refuse(place + 1, "is in a second sentence. Ask one question at a time");
            }
            _ => {}
        }
    }
    if terms.all.iter().all(|found| {
        matches!(found.term, When(_) | Comma | Which | Gpus | Now) && !found.lead.iter().any(|word| word == "total")
    }) {
        return Err(Refusal::of_all("that asks for no figure"));
    }
    // `what do we spend a month at this pace`.
    if terms.has(&Monthly)
        && terms.all.iter().any(|found| found.term == Future && found.text.to_lowercase().starts_with("at "))
    {
        terms.all.push(Found::implied(RunRate, ""));
    }
    // `why is the invoice higher` is about its total.
    if terms.has(&Why) && terms.has(&Statement) {
        terms.all.iter_mut().filter(|found| found.term == Statement).for_each(|found| found.term = Money);
    }
    if terms.has(&Why) && terms.has(&Money) && terms.take(&[Comparative(true)]) {
        terms.take(&[Most]);
        terms.all.push(Found::implied(Moved(Some(true)), ""));
    }
    let mut draft = Draft { terms, context, filters: Filters::default(), period: None };
    let (mut request, focus) = draft.request()?;
    let Draft { mut terms, filters, period, .. } = draft;
    terms.take(&[Comma, And]);
    terms.all.retain(|found| !is_spent(found));
    if let Some(left) = terms.all.first() {
        return Err(match left.term {
            Verb | Adding | Removing => {
                Refusal::new(&left.text, "names no change that can be replayed. Ask what an action would save")
            }
            _ => {
                let command = request.command().into_iter().next().unwrap_or_default();
                Refusal::new(&left.text, &format!("could change the answer, and `{command}` has no place for it"))
            }
        });
    }
    if let Some(selection) = request.selection_mut() {
        selection.conditions.extend(filters.conditions()?);
        selection.window = period.map(|period| period.window()).unwrap_or_default();
    }
    Ok(Reading { request, focus, notes: filters.notes })
}

/// As [`read`] will find it, whatever the names.
pub(crate) fn window(mut terms: Terms, context: Context) -> WindowRequest {
    let period = if looks_ahead(&terms, context) || commit::asks_what_to_reserve(&terms) {
        None
    } else if compares_times(&terms) {
        take_periods(&mut terms, context).ok().and_then(|(later, _)| later)
    } else {
        take_period(&mut terms)
    };
    period.map(|period| period.window()).unwrap_or_default()
}

impl Draft<'_> {
    fn request(&mut self) -> Intent {
        let terms = &self.terms;
        let has_names = terms.any(|term| matches!(term, Name(_)));
        let rule = terms.any(|term| matches!(term, Rule(_) | Part(P::Bucket("idle" | "empty" | "failed"))));
        let is_noun = |found: &Found| {
            found.text.contains('-')
                || (matches!(found.term, Rule(_))
                    && found.text.contains(' ')
                    && !found.text.ends_with('s')
                    && found.lead.get(1).is_some_and(|word| word == "is")
                    && !found.text.ends_with("ed"))
        };
        let is_defined =
            matches!(&terms.all[..], [only] if only.lead.first().is_some_and(|word| word == "what") && is_noun(only));
        if terms.has(&Rules) || (rule && !has_names && (terms.has(&Explain) || is_defined)) {
            return self.explain();
        } else if self.terms.take(&[Doctor]) {
            self.terms.take(&[
                Which,
                Findings,
                Now,
                Gpus,
                Audit,
                OfInputs,
                Or,
                Signal,
                Supposing,
                Stop,
                Why,
                Part(P::Bucket("unmeasured")),
            ]);
            self.terms.take(&[Money]);
            (self.period, self.filters) = (take_period(&mut self.terms), Filters::take(&mut self.terms, &["cluster"])?);
            return Ok((Request::Doctor(Selection::default()), Focus::Whole));
        } else if self.terms.has(&Waiting) || self.terms.has(&Pending) {
            return self.queues();
        } else if commit::asks_what_to_reserve(&self.terms) {
            return self.commit();
        } else if self.terms.has(&Budget) || self.terms.has(&Statement) {
            return self.statement();
        } else if self.supposes() && !self.terms.has(&Audit) && !self.terms.has(&Findings) {
            return self.plan();
        } else if looks_ahead(&self.terms, self.context) {
            return self.forecast();
        } else if compares_times(&self.terms) {
            return self.compare();
        }
        check_period(&self.terms, rule)?;
        self.period = take_period(&mut self.terms);
        let is_conditional = self.terms.all.iter().any(|found| is_conditional(&found.lead));
        let is_inspected = self.terms.any(|term| matches!(term, Inspect | Signal | Why | Explain));
        let likely: &[&str] = match self.terms.any(|term| matches!(term, Unit(_))) {
            true => &["workload", "model"],
            false => &[],
        };
        // The words `how much` go with the name that they stand before.
        let asks_amount = |found: &Found| matches!(found.term, Name(_)) && found.lead.iter().any(|word| word == "much");
        if self.terms.all.iter().any(asks_amount) && rule && !self.terms.has(&Hours) {
            self.terms.all.push(Found::implied(Money, ""));
        }
        self.filters = Filters::take(&mut self.terms, likely)?;
        if let Some(inspection) = self.inspect().filter(|_| is_inspected) {
            return self.inspection(inspection);
        }
        self.audit().unwrap_or_else(|| self.cost(is_conditional))
    }

    fn supposes(&self) -> bool {
        let names_change = self.terms.any(|term| matches!(term, Action(_) | Capacity("spot")));
        self.terms.has(&Save)
            || (names_change
                && self.terms.all.iter().any(|found| found.term == Supposing && found.text.eq_ignore_ascii_case("if")))
    }

    fn explain(&mut self) -> Intent {
        let rule = self.terms.take_one(|term| rule_of(term, false));
        self.terms.take(&[Rules, Explain, Which, Gpus, Key("node"), Keys("node"), Findings, Supposing]);
        Ok((Request::Explain(rule.map(parse::rule).transpose().map_err(Refusal::of_all)?), Focus::Whole))
    }

    fn only(&self, keys: &[&str], why: &str) -> Result<(), Refusal> {
        self.filters
            .all
            .iter()
            .find(|condition| !keys.contains(&&*condition.key))
            .map_or(Ok(()), |condition| Err(Refusal::new(&condition.first.text, why)))
    }
}

/// Whether a term that no part of the request took has no meaning by itself.
fn is_spent(found: &Found) -> bool {
    matches!(found.term, Supposing | Per)
        && is_in("possible possibly available way ways thing things each", &found.text.to_lowercase())
}

/// `which nodes have idle GPUs` is about their GPUs.
fn asks_of_nodes(terms: &Terms) -> bool {
    let is_of_gpus = |pair: &[Found]| pair[0].term == Part(P::Bucket("idle")) && pair[1].term == Gpus;
    terms.any(|term| matches!(term, Key("node") | Keys("node"))) && !terms.all.windows(2).any(is_of_gpus)
}

/// `what would`, and not `could you`.
fn is_conditional(lead: &[String]) -> bool {
    let has = |words: &[&str]| lead.iter().any(|word| words.contains(&&**word));
    has(&["would", "could", "can", "might"]) && !has(&["you", "like", "get", "see", "have"])
}

/// Words before a time can make it a duration, or the end of a window with no start.
fn check_period(terms: &Terms, is_of_rule: bool) -> Result<(), Refusal> {
    let Some(place) = terms.position(|term| matches!(term, When(_))) else { return Ok(()) };
    let (found, before) = (&terms.all[place], place.checked_sub(1).and_then(|index| terms.term(index)));
    let lead: Vec<&str> = found.lead.iter().map(String::as_str).collect();
    let chooses_rows = terms.any(|term| matches!(term, Which | HowMany)) && lead.last() != Some(&"in");
    if matches!(found.term, When(Period::Rolling { is_bare: true, .. }))
        && (is_of_rule || chooses_rows || terms.any(|term| matches!(term, Bound { .. } | Percent(_))))
    {
        terms.refuse(place, "could be a window or a duration. For a window, write `in the last …`")
    } else if matches!(&found.term, When(Period::Previous(period)) if matches!(**period, Period::Rolling { .. }))
        && found.text.contains("before")
    {
        terms.refuse(place, "has nothing to be before. Give its dates")
    } else if matches!(lead[..], [.., "as", "of"] | [.., "to"]) || (lead.is_empty() && before == Some(&By)) {
        terms.refuse(place, "may be where a window ends. Write `from … to …`")
    } else {
        Ok(())
    }
}

fn rule_of(term: &Term, is_of_nodes: bool) -> Option<&'static str> {
    match term {
        Rule(rule) => Some(rule),
        Part(P::Bucket("idle")) if !is_of_nodes => Some("idle-gpu"),
        Part(P::Bucket("idle" | "empty")) => Some("empty-node"),
        Part(P::Bucket("failed")) => Some("failed-runs"),
        _ => None,
    }
}

fn take_period(terms: &mut Terms) -> Option<Period> {
    terms.take_one(|term| if let When(period) = term { Some(period.clone()) } else { None })
}

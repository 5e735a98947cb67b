//! A what-if.

use request::{Request, Selection, WhatIf};

use super::{Draft, Intent, asks_of_nodes, rule_of, take_period};
use crate::filters::Filters;
use crate::term::Term;
use crate::term::Term::*;
use crate::terms::{Found, Terms};
use crate::{Focus, Part as P, Refusal};

const PAYERS: [&str; 4] = ["team", "namespace", "workload", "model"];

impl Draft<'_> {
    pub(super) fn plan(&mut self) -> Intent {
        let terms = &mut self.terms;
        let is_of_nodes = asks_of_nodes(terms) || terms.has(&Keys("pool"));
        let actions_of = |term: &Term| -> Option<Vec<&'static str>> {
            let of_rule = |rule| {
                let fixes_it = |action: &plan::Action| action.fixes().iter().any(|fixed| fixed.as_str() == rule);
                plan::Action::ALL.into_iter().filter(fixes_it).map(plan::Action::as_str).collect::<Vec<_>>()
            };
            match term {
                Action(action) => Some(vec![action]),
                Capacity("spot") => Some(vec!["spot"]),
                Part(P::Unused) if is_of_nodes => Some(vec!["scale-to-zero"]),
                _ => rule_of(term, is_of_nodes).map(of_rule).filter(|actions| !actions.is_empty()),
            }
        };
        let is_action = |term: &Term| actions_of(term).is_some();
        check_direction(terms, is_action)?;
        terms
            .all
            .iter_mut()
            .filter(|found| matches!(found.term, Adding | Removing))
            .for_each(|found| found.term = Verb);
        // Only jobs are ever moved to spot.
        let is_jobs_to_spot = |pair: &[Found]| {
            matches!(pair[0].term, Kind("job" | "training") | Training) && pair[1].term == Capacity("spot")
        };
        terms.all.windows(2).position(is_jobs_to_spot).into_iter().for_each(|place| drop(terms.all.remove(place)));
        let first = terms.position(is_action);
        let denial = terms.all[..first.unwrap_or(0)].iter().rposition(|found| !matches!(found.term, Verb | Usage));
        let denial = denial.filter(|index| matches!(terms.term(*index), Some(Not | Except)));
        check_list(terms, is_action, denial.is_some())?;
        denial.into_iter().for_each(|place| drop(terms.all.remove(place)));
        let named = terms.take_each(actions_of).concat();
        let is_meant =
            |action: &plan::Action| !named.is_empty() && named.contains(&action.as_str()) == denial.is_none();
        let only = plan::Action::ALL.into_iter().filter(is_meant).collect();
        let has_verb = terms.has(&Verb) || terms.has(&Usage) || terms.has(&Supposing);
        // The notebooks of `idle notebooks` are what the action finds.
        terms.all.retain(|found| !(named == ["release"] && found.text.eq_ignore_ascii_case("notebooks")));
        if !named.is_empty() {
            terms.take(&[Verb, Usage, Or, Only, Underused]);
        }
        if named == ["spot"] || named == ["stop-early"] {
            terms.take(&[Training, Kind("job"), Kind("training"), Keys("node"), Keys("workload")]);
        } else if !named.is_empty() {
            terms.take(&[Keys("node"), Keys("pool"), Keys("workload"), Keys("pod")]);
        }
        terms.all.retain(|found| !(found.term == Best && found.text == "better"));
        self.period = take_period(terms);
        self.filters = Filters::take(terms, &[])?;
        self.filters.take_kinds(terms, self.context)?;
        // In `moving to L4s` a name is where work would go, and no filter.
        let has_payer = self.filters.all.iter().any(|condition| PAYERS.contains(&&*condition.key));
        for condition in
            self.filters.all.iter().filter(|condition| !condition.is_excluded && !PAYERS.contains(&&*condition.key))
        {
            let is_led_by = |words: &[&str]| condition.first.lead.iter().any(|word| words.contains(&&**word));
            if is_led_by(&["to", "into"])
                || (condition.is_of_machines()
                    && named.is_empty()
                    && (has_verb || has_payer || !is_led_by(&["on", "in"])))
            {
                return Err(Refusal::new(
                    &condition.first.text,
                    "can't be chosen as a target. The plan picks the cheapest that fits",
                ));
            }
        }
        let is_largest = terms.take(&[Most, Top, Best]);
        terms.take_each(|term| {
            (*term == Only || matches!(term, Comparative(false)) || (is_largest && matches!(term, Number(_))))
                .then_some(())
        });
        terms.take(&[
            Save,
            Supposing,
            Money,
            Rate,
            Gpus,
            Monthly,
            Which,
            Where,
            Now,
            Future,
            By,
            Moved(None),
            Part(P::Waste),
            HowMany,
        ]);
        terms.all.retain(|found| {
            !(matches!(found.term, Keys(_)) && found.lead.iter().any(|word| word == "all" || word == "across"))
        });
        let request = Request::Plan(Selection::default(), WhatIf { only, without: Vec::new() });
        Ok((request, if is_largest { Focus::LargestStep } else { Focus::Whole }))
    }
}

/// The plan only looks ahead, and only makes a change: it never undoes one.
fn check_direction(terms: &Terms, is_action: impl Fn(&Term) -> bool) -> Result<(), Refusal> {
    let is_led_by = |found: &Found, word: &str| found.lead.iter().any(|lead| lead == word);
    if terms.all.iter().any(|found| is_led_by(found, "did"))
        && !terms.all.iter().any(|found| found.text.to_lowercase().ends_with("if"))
    {
        return Err(Refusal::new("did", "is about the past. Ask what changed, or what would be saved"));
    }
    let is_verb = |found: &Found| matches!(found.term, Verb | Adding | Removing);
    for (place, verb) in terms.all.iter().enumerate().filter(|(_, found)| is_verb(found)) {
        let Some(object) =
            terms.all[place + 1..].iter().take_while(|found| !is_verb(found)).find(|found| is_action(&found.term))
        else {
            continue;
        };
        let is_remedy = matches!(object.term, Action(_) | Capacity(_))
            && !matches!(object.term, Action("scale-to-zero" | "release"));
        if is_remedy && (verb.term == Removing || is_led_by(object, "from"))
            || verb.term == Adding && matches!(object.term, Part(_))
        {
            return terms.refuse(place, "is the reverse of an action, which can't be replayed");
        }
    }
    Ok(())
}

/// In `without spot but with MIG` and `on spot by releasing`, the two do not stand in one list.
fn check_list(terms: &Terms, is_action: impl Fn(&Term) -> bool, is_denied: bool) -> Result<(), Refusal> {
    let places: Vec<usize> = (0..terms.all.len()).filter(|index| is_action(&terms.all[*index].term)).collect();
    let is_list =
        places.windows(2).any(|pair| terms.all[pair[0]..pair[1]].iter().any(|found| matches!(found.term, And | Or)));
    let is_object = |pair: &[Found]| pair[0].term == Verb && matches!(pair[1].term, Name(_) | Kind(_));
    if let Some(verb) = terms.all.windows(2).position(is_object).filter(|_| is_list) {
        return terms.refuse(verb + 1, "would narrow every action, and not only this one. Ask about one at a time");
    }
    for pair in places.windows(2) {
        let (first, second) = (&terms.all[pair[0]], &terms.all[pair[1]]);
        let is_joined = terms.all[pair[0]..pair[1]].iter().any(|found| matches!(found.term, And | Or | Comma));
        let has_spot = [first, second].iter().any(|found| found.term == Capacity("spot"));
        if first.text != second.text && (is_denied && !second.lead.is_empty() || has_spot && !is_joined) {
            return terms.refuse(pair[1], "may be a further action, or a condition. Ask about one at a time");
        }
    }
    Ok(())
}

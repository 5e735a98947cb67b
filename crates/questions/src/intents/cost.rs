//! A question of cost, made ready for `ranking`.

use super::{Draft, Intent};
use crate::period::Period;
use crate::term::Term::*;
use crate::terms::Found;
use crate::{Part as P, Refusal, ranking};

impl Draft<'_> {
    pub(super) fn cost(&mut self, is_conditional: bool) -> Intent {
        let machine = self.filters.all.iter().find(|condition| condition.is_of_machines() && is_conditional);
        if let Some(condition) = machine {
            return Err(Refusal::new(
                &condition.first.text,
                "may be a what-if. Ask what it did cost, or what would be saved",
            ));
        }
        let terms = &mut self.terms;
        // `how do its requests compare with its usage`.
        let is_of_requests = |found: &Found| found.term == Held || found.text.eq_ignore_ascii_case("requests");
        if terms.all.iter().any(is_of_requests) && terms.has(&Versus) && (terms.has(&Usage) || terms.has(&Utilization))
        {
            terms.all.retain(|found| !is_of_requests(found) && !matches!(found.term, Versus | Usage | Utilization));
            terms.all.push(Found::implied(Overprovisioned, ""));
        }
        // `GPU requests by namespace` are the GPUs that its pods held, on average.
        if terms.take(&[Held])
            && !terms.any(|term| {
                matches!(term, Money | Hours | Utilization | Percent(_) | Part(_) | Overprovisioned | Peak(_))
            })
        {
            terms.all.extend([HowMany, Gpus, Usage].map(|term| Found::implied(term, "")));
        }
        if terms.has(&RunRate) {
            terms.take(&[Monthly, Now, Future, Where]);
        }
        // `tell me about the most expensive workload` has no name to inspect yet.
        if terms.any(|term| matches!(term, Most | Least | Top | Worst | By)) {
            terms.take(&[Inspect]);
        }
        if let Some(place) = terms.position(|term| *term == Monthly) {
            match self.period {
                None => drop((terms.all.remove(place), self.period.insert(Period::last(720)))),
                Some(_) => {
                    terms.all[place].term = Key("month");
                    terms.all.insert(place, Found { term: Per, ..terms.all[place].clone() });
                }
            }
        }
        let is_instant = |found: &Found| found.term == Now && !found.text.eq_ignore_ascii_case("current");
        if self.period.is_none() && terms.all.iter().any(is_instant) {
            self.period = Some(Period::last(1));
        }
        terms.take(&[Now]);
        if terms.any(|term| matches!(term, Part(P::Bucket("idle" | "failed" | "empty") | P::Unheld | P::Unused))) {
            terms.take(&[Part(P::Waste)]);
        }
        if self.filters.all.iter().any(|condition| condition.values.len() > 1) {
            // In `more than search or vision`, the names are not set against each other.
            let are_sides = self.filters.all.iter().any(|condition| condition.joints.contains(&Versus));
            terms.all.retain(|found| {
                !matches!(found.term, Versus | Between) || (!are_sides && found.text.ends_with("than"))
            });
            if are_sides && !terms.any(|term| matches!(term, Amount(_) | Percent(_) | Number(_))) {
                terms.take_each(|term| matches!(term, Bound { .. }).then_some(()));
            }
        } else if terms.any(|term| matches!(term, Key(_) | Keys(_))) && self.filters.all.is_empty() {
            terms.take(&[Versus]);
        }
        // `which cluster is cheaper`.
        if terms.has(&Which) || self.filters.all.iter().any(|condition| condition.values.len() > 1) {
            for found in &mut terms.all {
                if let Comparative(is_more) = found.term {
                    found.term = if is_more { Most } else { Least };
                }
            }
        }
        if terms.has(&Shared) {
            terms.take(&[Supposing]);
        } else if terms.has(&Rate) && terms.has(&Where) {
            return Err(Refusal::of_all("`gpuspend prices --nodes` says where each price is from"));
        }
        // `which teams use only spot` is no filter.
        if !terms.has(&Which) && !terms.has(&HowMany) || terms.has(&Most) || self.filters.all.is_empty() {
            terms.take(&[Only]);
        }
        ranking::take(terms, &mut self.filters, self.context)
    }
}

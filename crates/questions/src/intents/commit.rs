//! What to reserve.

use request::{CommitTerms, Request, Selection};

use super::{Draft, Intent, take_period};
use crate::Focus;
use crate::filters::Filters;
use crate::period::Period;
use crate::term::Term::{self, *};
use crate::terms::Terms;

/// `how many reserved H100s should we have` has no verb for it.
pub(super) fn asks_what_to_reserve(terms: &Terms) -> bool {
    terms.has(&Commit) || terms.has(&Capacity("reserved")) && terms.any(|term| matches!(term, Save | Supposing))
}

impl Draft<'_> {
    pub(super) fn commit(&mut self) -> Intent {
        let terms = &mut self.terms;
        let looks_back = terms.all.iter().any(|found| found.lead.iter().any(|word| word == "did"))
            || terms.any(|term| matches!(term, Money | Usage | Utilization))
                && !terms.any(|term| matches!(term, Save | Supposing | HowMany));
        if let Some(place) = terms.position(|term| *term == Commit).filter(|_| looks_back) {
            return terms.refuse(place, "is read as what to reserve. For the past, ask for the cost of reserved nodes");
        }
        let months = terms.take_one(|term| match term {
            CommitMonths(months) => Some(*months),
            When(Period::Rolling { hours, is_bare: true }) if *hours >= 720 => {
                Some((f64::from(*hours) / 730.0).round() as u32)
            }
            _ => None,
        });
        let percent = |term: &Term| if let Percent(percent) = term { Some(percent / 100.0) } else { None };
        let discount = terms
            .take(&[Discount])
            .then(|| terms.take_one(|term| percent(term).filter(|share| *share < 1.0)))
            .flatten();
        terms.take(&[Capacity("reserved"), Capacity("on-demand"), Versus]);
        (self.period, self.filters) = (take_period(terms), Filters::take(terms, &["gpu-model"])?);
        terms.take(&[
            Commit, Save, Supposing, HowMany, Gpus, Money, Which, Best, Now, Future, Monthly, Or, Usage, By, Per, Verb,
            Share,
        ]);
        terms.take_each(|term| {
            matches!(term, Key(key) | Keys(key) if ["gpu-model", "model", "node"].contains(key)).then_some(())
        });
        Ok((Request::Commit(Selection::default(), CommitTerms::new(discount, months)), Focus::Whole))
    }
}

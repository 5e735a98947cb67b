//! Where a month or a quarter lands.

use request::{ForecastQuery, Request, Selection};

use super::{Draft, Intent, take_period};
use crate::filters::{Filters, ledger_key};
use crate::period::{Days, Period, Unit as Calendar};
use crate::term::Term::*;
use crate::terms::{Found, Terms};
use crate::words::is_in;
use crate::{Context, Focus, Refusal};

const PAST_TENSE: &str = "did was were had spent paid used wasted";

/// In November, `the bill for December` is the coming one. A run rate is of the past.
pub(super) fn looks_ahead(terms: &Terms, context: Context) -> bool {
    let words = || terms.all.iter().flat_map(|found| found.lead.iter().chain([&found.text]));
    let is_near = |found: &Found| {
        let When(Period::Calendar(days)) = found.term else { return false };
        days.first > context.today
            || coming(found, days, 2, context).is_some() && !words().any(|word| is_in(PAST_TENSE, word))
    };
    terms.any(|term| matches!(term, Next(_)))
        || terms.has(&Future) && !terms.has(&RunRate)
        || terms.all.iter().any(is_near)
}

/// The same month or quarter a year later, if `found` names no year and that starts within `months`.
fn coming(found: &Found, days: Days, months: i32, context: Context) -> Option<Days> {
    let later = Days::around(days.first.saturating_add(jiff::ToSpan::years(1)), days.unit);
    let is_near = later.first <= Days::around(context.today, Calendar::Month).later(months).first;
    (is_near && !found.text.contains("20") && matches!(days.unit, Calendar::Month | Calendar::Quarter)).then_some(later)
}

impl Draft<'_> {
    pub(super) fn forecast(&mut self) -> Intent {
        let (terms, context) = (&mut self.terms, self.context);
        let next = terms.take_one(|term| if let Next(period) = term { Some((*period).to_owned()) } else { None });
        let named = terms.all.iter().find(|found| matches!(found.term, When(_))).cloned();
        let period = match (next, take_period(terms)) {
            (next, None) => next,
            (None, Some(Period::Calendar(days))) if matches!(days.unit, Calendar::Month | Calendar::Quarter) => {
                let days = named.and_then(|found| coming(&found, days, 5, context)).unwrap_or(days);
                if days.later(1).first <= context.today {
                    return Err(Refusal::of_all("that period is over, and needs no forecast. Ask for its cost"));
                }
                days.name()
            }
            _ => return Err(Refusal::of_all("a forecast is for one month or one quarter of the calendar. Name one")),
        };
        self.filters = Filters::take(terms, &["team"])?;
        let is_by_team = terms.take(&[Who]).then_some("team");
        let keys = terms.take_each(|term| if let Key(key) | Keys(key) = term { Some(*key) } else { None });
        let compared = self.filters.all.iter().filter(|condition| !condition.is_excluded && condition.values.len() > 1);
        let keys = is_by_team.into_iter().chain(keys).chain(compared.map(|condition| &*condition.key));
        let keys: Vec<_> = keys.map(ledger_key).collect::<Result<_, _>>()?;
        if !keys.is_empty() {
            terms.take(&[By, Per, Which]);
        }
        let share_unallocated = terms.take(&[Shared]);
        terms.take(&[Future, RunRate, Money, Gpus, Where, Now, Monthly, Supposing, Audit, Usage, HowMany]);
        Ok((Request::Forecast(Selection::default(), ForecastQuery { period, keys, share_unallocated }), Focus::Whole))
    }
}

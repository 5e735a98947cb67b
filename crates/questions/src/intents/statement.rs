//! A statement, or its budgets.

use request::{Request, Selection};

use super::{Draft, Intent, take_period};
use crate::filters::Filters;
use crate::period::{Days, Period, Unit as Calendar};
use crate::term::Term::*;
use crate::{Focus, Refusal};

impl Draft<'_> {
    pub(super) fn statement(&mut self) -> Intent {
        let (is_budget, terms) = (self.terms.take(&[Budget]), &mut self.terms);
        let month = match take_period(terms)
            .map(|period| if let Period::Previous(inner) = period { *inner } else { period })
        {
            Some(Period::Calendar(days)) if days.unit == Calendar::Month => days,
            Some(_) => return Err(Refusal::of_all("statements and budgets are for a month of the calendar. Name one")),
            None => Days::around(self.context.today, Calendar::Month),
        };
        self.filters = Filters::take(terms, &["team"])?;
        self.only(&["team"], "is no team, and statements and budgets are by team")?;
        self.terms.take(&[
            Statement,
            Which,
            Who,
            By,
            Per,
            Key("team"),
            Keys("team"),
            Money,
            Gpus,
            Monthly,
            Audit,
            Usage,
            Now,
            Supposing,
        ]);
        if is_budget {
            self.terms.take(&[Future, Versus, HowMany, Share, Inspect, Findings]);
        }
        let request = Request::Statement { selection: Selection::default(), month: month.text(), close: None };
        Ok((request, if is_budget { Focus::Budgets } else { Focus::Whole }))
    }
}

//! One window against another.

use request::{Request, Selection};

use super::{Draft, Intent};
use crate::filters::Filters;
use crate::period::{Days, Period, Unit as Calendar};
use crate::term::Term;
use crate::term::Term::*;
use crate::terms::{Found, Terms};
use crate::{Context, Focus, Refusal};

impl Draft<'_> {
    pub(super) fn compare(&mut self) -> Intent {
        let (period, against) = take_periods(&mut self.terms, self.context)?;
        (self.period, self.filters) = (period, Filters::take(&mut self.terms, &["team"])?);
        let terms = &mut self.terms;
        let directions = terms.take_each(|term| if let Moved(is_up) = term { Some(*is_up) } else { None });
        let asks_who = terms.has(&Which) || terms.has(&Most);
        // `the biggest increases` are those of teams.
        let is_by_team = terms.take(&[Who, Key("team"), Keys("team")]) || terms.has(&Most) && !directions.is_empty();
        let unit = terms.take_one(|term| match term {
            Unit(unit @ (crate::Unit::Request | crate::Unit::Tokens(_))) if !is_by_team => Some(*unit),
            _ => None,
        });
        let focus = match directions.into_iter().flatten().next() {
            _ if !is_by_team && terms.take(&[Utilization]) => Focus::UtilizationChange,
            _ if !is_by_team && terms.take(&[Part(crate::Part::Waste)]) => Focus::WasteChange,
            Some(is_up) if is_by_team && asks_who => Focus::Mover { is_up },
            _ => unit.map_or(Focus::Whole, Focus::UnitChange),
        };
        if is_by_team {
            terms.take(&[Most, Top, Per]);
        }
        // `which team grew by less` does not ask for the largest.
        if !matches!(focus, Focus::Mover { .. }) {
            terms.take(&[Comparative(false)]);
        }
        terms.take(&[
            Only,
            Versus,
            Comparative(true),
            Why,
            Explain,
            Money,
            Expensive,
            Gpus,
            Which,
            By,
            Or,
            Now,
            Inspect,
            Between,
        ]);
        terms.take_each(|term| matches!(term, Bound { is_inclusive: false, .. }).then_some(()));
        Ok((Request::Compare(Selection::default(), against.into()), focus))
    }
}

pub(super) fn compares_times(terms: &Terms) -> bool {
    let is_against = |term: &Term| matches!(term, Versus | Bound { .. } | Comparative(_) | Or);
    let periods = terms.all.iter().filter(|found| matches!(found.term, When(_))).count();
    let is_set_against = terms.all.windows(2).any(|pair| {
        is_against(&pair[0].term)
            && matches!(&pair[1].term, When(period) if !matches!(period, Period::Rolling { is_bare: true, .. }))
            && pair[1].lead.iter().all(|word| word != "for")
    });
    let names_sides =
        terms.all.iter().filter(|found| matches!(found.term, Name(_) | Capacity(_) | Unknown)).count() > 1;
    terms.any(|term| matches!(term, Moved(_)))
        || (periods > 1 && terms.any(is_against))
        || ((is_set_against || terms.has(&Versus) && terms.all.iter().any(is_baseline)) && !names_sides)
        || terms.all.iter().any(|found| {
            found.term == Versus && found.text.contains(' ') && found.text.to_lowercase().ends_with(['d', 'w'])
        })
}

/// `compare … with last month`.
fn is_baseline(found: &Found) -> bool {
    matches!(found.term, When(_)) && found.lead.iter().any(|word| word == "with" || word == "to")
}

/// The later window, and the earlier as `--against` takes it.
pub(super) fn take_periods(terms: &mut Terms, context: Context) -> Result<(Option<Period>, Option<String>), Refusal> {
    let is_against = |place: usize| place > 0 && matches!(terms.term(place - 1), Some(Versus | Bound { .. }));
    let first = terms.position(|term| matches!(term, When(_)));
    let is_earlier = first.is_some_and(|index| {
        is_against(index)
            || is_baseline(&terms.all[index])
            || terms.all[index].lead.last().is_some_and(|word| word == "from")
    });
    let text = terms
        .all
        .iter()
        .rfind(|found| matches!(found.term, When(_)))
        .map(|found| found.text.clone())
        .unwrap_or_default();
    let has_year = |text: &str| text.split([' ', '-']).any(|word| word.len() == 4 && word.starts_with("20"));
    let is_yearless =
        |text: &str| !has_year(text) && !["this", "last"].iter().any(|word| text.to_lowercase().contains(word));
    let lends_year = has_year(&text) && first.is_some_and(|index| is_yearless(&terms.all[index].text));
    let mut periods = terms.take_each(|term| if let When(period) = term { Some(period.clone()) } else { None });
    let month = Days::around(context.today, Calendar::Month);
    periods
        .extend(terms.take(&[LastMonth]).then_some(Period::Calendar(month.later(-1))).filter(|_| periods.is_empty()));
    // A part of a week or a day would not stand against a whole one.
    let from = |earlier: Days| match Days::around(context.today, earlier.unit) {
        now if now.later(-1) == earlier && matches!(now.unit, Calendar::Day | Calendar::Week) => {
            (Period::Calendar(now).hours().map(Period::last), None)
        }
        now if now == earlier => (Some(Period::Calendar(now)), None),
        now => (Some(Period::Calendar(now)), Some(earlier.text())),
    };
    let pair = |a: Days, b: Days| {
        let (earlier, later) = if a.first < b.first { (a, b) } else { (b, a) };
        (Some(Period::Calendar(later)), Some(earlier.text()))
    };
    Ok(match &periods[..] {
        [] => (None, None),
        [Period::Calendar(a), Period::Calendar(b)] if lends_year && a.first.year() > b.first.year() => {
            return Err(Refusal::new(&text, "has a year that the other lacks. Give both one"));
        }
        [Period::Previous(period)] => match **period {
            Period::Calendar(days) => from(days),
            ref rolling => (Some(rolling.clone()), None),
        },
        [Period::Since(days)] => from(*days),
        [Period::Calendar(days)] if is_earlier => from(*days),
        [Period::Range(a, b)] | [Period::Calendar(a), Period::Calendar(b)] if a.unit == b.unit && a != b => {
            pair(*a, *b)
        }
        [period] if !is_earlier => (Some(period.clone()), None),
        [period, earlier @ Period::Previous(_)] if period.hours().is_some() && period.hours() == earlier.hours() => {
            match period {
                Period::Calendar(days) => pair(*days, days.later(-1)),
                _ => (Some(period.clone()), None),
            }
        }
        _ => {
            return Err(Refusal::new(
                &text,
                "is not a window that the other can be set against. Name two days, weeks or months",
            ));
        }
    })
}

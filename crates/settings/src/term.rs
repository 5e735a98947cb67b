//! The days for which a price or a commitment holds.

use jiff::civil::Date;

use crate::Day;

/// From a first day to a last, both included. Either may be open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Term {
    /// The first day.
    pub from: Option<Date>,
    /// The last day.
    pub until: Option<Date>,
}

impl Term {
    pub(crate) fn new(from: Option<Day>, until: Option<Day>) -> Result<Self, String> {
        match (from.map(|day| day.0), until.map(|day| day.0)) {
            (Some(from), Some(until)) if until < from => {
                Err(format!("it ends on {until}, before it starts on {from}. Give an `until` that is after `from`"))
            }
            (from, until) => Ok(Self { from, until }),
        }
    }

    /// Whether it holds on `day`.
    pub fn includes(self, day: Date) -> bool {
        self.from.is_none_or(|from| from <= day) && self.until.is_none_or(|until| day <= until)
    }

    /// Its first day, and the first day after it.
    pub fn changes(self) -> impl Iterator<Item = Date> {
        self.from.into_iter().chain(self.until.and_then(|until| until.tomorrow().ok()))
    }

    /// Whether it holds in the month of `day`, and says so by a date. The end of a term that runs on says nothing of
    /// that month.
    pub(crate) fn is_dated_into_month_of(self, day: Date) -> bool {
        let (first, last) = (day.first_of_month(), day.last_of_month());
        let overlaps = self.from.is_none_or(|from| from <= last) && self.until.is_none_or(|until| first <= until);
        overlaps && (self.from.is_some() || self.until.is_some_and(|until| until <= last))
    }
}

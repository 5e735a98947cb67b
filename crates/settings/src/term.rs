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

    /// Its first and last day in the month of `day`, if it has any.
    pub(crate) fn in_month_of(self, day: Date) -> Option<[Date; 2]> {
        let first = self.from.unwrap_or(Date::MIN).max(day.first_of_month());
        let last = self.until.unwrap_or(Date::MAX).min(day.last_of_month());
        (first <= last).then_some([first, last])
    }

    /// Whether it holds in the month of `day`, and says so by a date. The end of a term that runs on says nothing of
    /// that month.
    pub fn is_dated_into_month_of(self, day: Date) -> bool {
        let last = day.last_of_month();
        self.in_month_of(day).is_some() && (self.from.is_some() || self.until.is_some_and(|until| until <= last))
    }
}

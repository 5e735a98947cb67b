use std::fmt;

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::{Span, Time};

/// A month of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Date);

impl Month {
    /// The one in which `time` lies in `zone`.
    pub fn of(time: Time, zone: &TimeZone) -> Self {
        Self(zone.to_datetime(time.timestamp()).date().first_of_month())
    }

    /// `2026-11`, `last-month` or `this-month`.
    pub fn named(text: &str, now: Time, zone: &TimeZone) -> Option<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "this-month" => Some(Self::of(now, zone)),
            "last-month" => Some(Self::of(now, zone).previous()),
            text => Self::parse(text),
        }
    }

    /// `2026-11`.
    pub fn parse(text: &str) -> Option<Self> {
        Date::strptime("%Y-%m-%d", format!("{}-01", text.replace('/', "-")))
            .ok()
            .filter(|day| day.year() >= 1970)
            .map(Self)
    }

    /// Its first day.
    pub fn first_day(self) -> Date {
        self.0
    }

    /// The one before.
    pub fn previous(self) -> Self {
        self.later(-1)
    }

    /// The one so many months later.
    pub fn later(self, months: i32) -> Self {
        Self(self.0.saturating_add(months.months()))
    }

    /// The first month of `2026-q4`, `last-quarter` or `this-quarter`.
    pub(crate) fn opening_quarter(text: &str, now: Time, zone: &TimeZone) -> Option<Self> {
        let this = Self::of(now, zone);
        let this = this.later(-i32::from((this.0.month() - 1) % 3));
        match text.split_once("-q")? {
            ("this", "uarter") => Some(this),
            ("last", "uarter") => Some(this.later(-3)),
            (year, number) => {
                Self::parse(&format!("{year}-{:02}", (u32::from(number.parse::<u8>().ok()?) * 3).checked_sub(2)?))
            }
        }
    }

    /// Its time in `zone`.
    pub fn span(self, zone: &TimeZone) -> Span {
        let start = |day: Date| zone.to_timestamp(day.into()).map_or(Time(i64::MAX), Time::from);
        Span::new(start(self.0), start(self.later(1).0))
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m").fmt(f)
    }
}

use std::fmt;

use jiff::tz::TimeZone;

use crate::{Month, Span, Time};

/// A month or a quarter of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// A month.
    Month(Month),
    /// The quarter that starts with this month.
    Quarter(Month),
}

impl Period {
    /// `2026-11` or `2026-Q4`, or `this-`, `last-` or `next-` before `month` or `quarter`.
    pub fn named(text: &str, now: Time, zone: &TimeZone) -> Option<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "next-month" => Some(Self::Month(Month::of(now, zone).later(1))),
            "next-quarter" => Some(Self::Quarter(Month::opening_quarter("this-quarter", now, zone)?.later(3))),
            text => Month::named(text, now, zone)
                .map(Self::Month)
                .or_else(|| Month::opening_quarter(text, now, zone).map(Self::Quarter)),
        }
    }

    /// The quarter that has `month`.
    pub fn quarter_of(month: Month) -> Self {
        Self::Quarter((0..(month.first_day().month() - 1) % 3).fold(month, |month, _| month.previous()))
    }

    /// Its time in `zone`.
    pub fn span(self, zone: &TimeZone) -> Span {
        match self {
            Self::Month(month) => month.span(zone),
            Self::Quarter(first) => Span::new(first.span(zone).start, first.later(2).span(zone).end),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Month(month) => month.fmt(f),
            Self::Quarter(first) => write!(f, "{}-Q{}", first.first_day().year(), first.first_day().month() / 3 + 1),
        }
    }
}

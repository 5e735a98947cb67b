//! A stretch of time, as a question names it.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use model::WindowRequest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Period {
    /// So many hours up to now. A bare length has no `last` or `past`, and may be how long something lasted.
    Rolling {
        hours: u32,
        is_bare: bool,
    },
    Calendar(Days),
    Since(Days),
    Range(Days, Days),
    /// `the previous month`: the one before another period, or else before now.
    Previous(Box<Period>),
}

/// One whole unit of the calendar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Days {
    pub first: Date,
    pub unit: Unit,
}

impl Days {
    pub fn around(day: Date, unit: Unit) -> Self {
        let first = match unit {
            Unit::Hour | Unit::Day => day,
            Unit::Week => day.saturating_sub(day.weekday().to_monday_zero_offset().days()),
            Unit::Month => day.first_of_month(),
            Unit::Quarter => date(day.year(), (day.month() - 1) / 3 * 3 + 1, 1),
            Unit::Year => day.first_of_year(),
        };
        Self { first, unit }
    }

    pub fn later(self, count: i32) -> Self {
        let step = match self.unit {
            Unit::Hour | Unit::Day => count.days(),
            Unit::Week => count.weeks(),
            Unit::Month => count.months(),
            Unit::Quarter => (count * 3).months(),
            Unit::Year => count.years(),
        };
        Self { first: self.first.saturating_add(step), ..self }
    }

    /// As `--window` takes it.
    pub fn name(self) -> Option<String> {
        match self.unit {
            Unit::Day => Some(self.first.to_string()),
            Unit::Month => Some(self.first.strftime("%Y-%m").to_string()),
            Unit::Quarter => Some(format!("{}-Q{}", self.first.year(), self.first.month() / 3 + 1)),
            _ => None,
        }
    }

    /// As `--against` takes it.
    pub fn text(self) -> String {
        self.name().unwrap_or_else(|| format!("{}..{}", self.first, self.later(1).first))
    }
}

impl Period {
    pub const fn last(hours: u32) -> Self {
        Self::Rolling { hours, is_bare: false }
    }

    pub fn window(&self) -> WindowRequest {
        let range = |from: &Days, to: Option<&Days>| WindowRequest {
            window: None,
            from: Some(from.first.to_string()),
            to: to.map(|days| days.later(1).first.to_string()),
        };
        match self {
            Self::Rolling { hours, .. } if *hours > 24 && hours % 24 == 0 => {
                WindowRequest::named(&format!("{}d", hours / 24))
            }
            Self::Rolling { hours, .. } => WindowRequest::named(&format!("{hours}h")),
            Self::Calendar(days) => {
                days.name().map_or_else(|| range(days, Some(days)), |name| WindowRequest::named(&name))
            }
            Self::Since(days) => range(days, None),
            Self::Range(from, to) => range(from, Some(to)),
            Self::Previous(period) => period.window(),
        }
    }

    /// About how long it is.
    pub fn hours(&self) -> Option<u32> {
        match self {
            Self::Rolling { hours, .. } => Some(*hours),
            Self::Calendar(days) => UNITS.iter().find(|(_, unit, _)| *unit == days.unit).map(|(_, _, hours)| *hours),
            Self::Previous(period) => period.hours(),
            Self::Since(_) | Self::Range(..) => None,
        }
    }
}

/// Each with its hours, as a length that ends now.
pub(crate) const UNITS: [(&str, Unit, u32); 6] = [
    ("hour/hours/hr/hrs/h", Unit::Hour, 1),
    ("day/days/d", Unit::Day, 24),
    ("week/weeks/w", Unit::Week, 168),
    ("month/months", Unit::Month, 720),
    ("quarter/quarters", Unit::Quarter, 2160),
    ("year/years", Unit::Year, 8760),
];

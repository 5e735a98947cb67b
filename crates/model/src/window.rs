use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::{Millis, Month, Period, Span, Time};

/// The window as the user typed it. It needs a time zone and a present to become a [`Span`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct WindowRequest {
    /// A length, a month or a day: `7d`, `24h`, `last-month`, `2026-11`.
    pub window: Option<String>,
    /// The first moment: a date or RFC 3339.
    pub from: Option<String>,
    /// The first moment after: a date or RFC 3339.
    pub to: Option<String>,
}

/// Why a request names no window.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum WindowError {
    /// `--window` is not understood.
    #[error(
        "`{0}` is not a window. Give a length (7d, 24h, 2w), a month (2026-11, last-month, this-month), a quarter (2026-Q4) or a day"
    )]
    NotAWindow(String),
    /// `--from` or `--to` is not understood.
    #[error("`{0}` is not a time. Give a date (2026-11-02) or RFC 3339 (2026-11-02T09:00:00Z)")]
    NotATime(String),
    /// The end is not after the start.
    #[error("the window is backwards or empty: it starts at {from} and ends at {to}. Give a --to that is after --from")]
    Backwards {
        /// The start.
        from: Time,
        /// The end.
        to: Time,
    },
    /// There can be no data yet.
    #[error("the window starts at {from}, but there is nothing after {now}. Choose an earlier one")]
    NotYet {
        /// The start.
        from: Time,
        /// The latest moment that can have data.
        now: Time,
    },
    /// The window is longer than any store keeps samples.
    #[error("the window is {0:.0} days long, and the most is {MOST_DAYS}. Choose a shorter one with --from and --to")]
    TooLong(f64),
}

const MOST_DAYS: i64 = 1100;
const DEFAULT_LENGTH: Millis = Millis(7 * Millis::DAY.0);

impl From<Span> for WindowRequest {
    fn from(Span { start, end }: Span) -> Self {
        Self { window: None, from: Some(start.to_string()), to: Some(end.to_string()) }
    }
}

impl WindowRequest {
    /// A length, a month or a day.
    pub fn named(name: &str) -> Self {
        Self { window: Some(name.to_owned()), ..Self::default() }
    }

    /// Whether the user chose nothing.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it ends at the present, and so is not tied to the calendar.
    pub fn is_rolling(&self) -> bool {
        self.to.is_none() && self.window.as_ref().is_none_or(|text| length(&text.trim().to_ascii_lowercase()).is_some())
    }

    /// The window before `window`: as many months if it is whole months, and else as long.
    pub fn before(window: Span, zone: &TimeZone) -> Span {
        let first = Month::of(window.start, zone);
        let is_it = |months: &i32| Span::new(first.span(zone).start, first.later(*months).span(zone).start) == window;
        let start =
            (1..=12).find(is_it).map_or(window.start - window.length(), |months| first.later(-months).span(zone).start);
        Span::new(start, window.start)
    }

    /// The window, cut off at `now`. Dates and months begin at midnight in `zone`.
    pub fn resolve(&self, now: Time, zone: &TimeZone) -> Result<Span, WindowError> {
        let (from, to) = match &self.window {
            Some(text) => named(text, now, zone).ok_or_else(|| WindowError::NotAWindow(text.clone()))?,
            None => {
                let parse = |text: &String| moment(text, zone).ok_or_else(|| WindowError::NotATime(text.clone()));
                let to = self.to.as_ref().map(parse).transpose()?;
                let from = self.from.as_ref().map(parse).transpose()?.unwrap_or(to.unwrap_or(now) - DEFAULT_LENGTH);
                (from, to.unwrap_or(Time(i64::MAX)))
            }
        };
        if to <= from {
            return Err(WindowError::Backwards { from, to });
        }
        if now <= from {
            return Err(WindowError::NotYet { from, now });
        }
        Self::within_limit(Span::new(from, to.min(now)))
    }

    /// `window`, unless it is too long to be meant.
    pub fn within_limit(window: Span) -> Result<Span, WindowError> {
        if window.length() > Millis::DAY * MOST_DAYS {
            return Err(WindowError::TooLong(window.length().hours() / 24.0));
        }
        Ok(window)
    }
}

fn named(text: &str, now: Time, zone: &TimeZone) -> Option<(Time, Time)> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(length) = length(&text) {
        return Some((now - length, now));
    }
    if let Some(period) = Period::named(&text, now, zone) {
        return Some(period.span(zone).edges().into());
    }
    let day = Date::strptime("%Y-%m-%d", &text).ok()?;
    Some((local(day.into(), zone)?, local(day.tomorrow().ok()?.into(), zone)?))
}

fn length(text: &str) -> Option<Millis> {
    let (number, unit) = text.split_at(text.find(|letter: char| letter.is_ascii_alphabetic())?);
    let hours = match unit {
        "min" | "minutes" => 1.0 / 60.0,
        "h" | "hour" | "hours" => 1.0,
        "d" | "day" | "days" => 24.0,
        "w" | "week" | "weeks" => 168.0,
        // `1m` may be meant as a month, and a window of less than a step is of no use.
        "m" if number.parse().is_ok_and(|minutes: u32| minutes > 12) => 1.0 / 60.0,
        _ => return None,
    };
    Some(Millis::from_hours(number.trim().parse::<f64>().ok()? * hours)).filter(|length| *length > Millis::ZERO)
}

fn moment(text: &str, zone: &TimeZone) -> Option<Time> {
    let text = text.trim();
    text.parse::<Timestamp>().map(Time::from).ok().or_else(|| local(text.parse().ok()?, zone))
}

fn local(time: DateTime, zone: &TimeZone) -> Option<Time> {
    zone.to_timestamp(time).ok().map(Time::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(window: &str, from: &str, to: &str) -> Result<String, WindowError> {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let now = "2026-12-10T12:00:00Z".parse::<Timestamp>().unwrap().into();
        let request = WindowRequest { window: given(window), from: given(from), to: given(to) };
        request.resolve(now, &TimeZone::get("America/New_York").unwrap()).map(|span| span.to_string())
    }

    #[test]
    fn months_and_dates_follow_the_time_zone() {
        let november = "2026-11-01T04:00:00Z to 2026-12-01T05:00:00Z";
        assert_eq!(resolve("last-month", "", "").unwrap(), november);
        assert_eq!(resolve("2026-11", "", "").unwrap(), november);
        assert_eq!(resolve("", "2026-11-01", "2026-12-01T05:00:00Z").unwrap(), november);
    }

    #[test]
    fn a_window_ends_no_later_than_now() {
        assert_eq!(resolve("", "", "").unwrap(), "2026-12-03T12:00:00Z to 2026-12-10T12:00:00Z");
        assert_eq!(resolve("7D", "", ""), resolve("", "", ""));
        assert_eq!(resolve("2026-12", "", "").unwrap(), "2026-12-01T05:00:00Z to 2026-12-10T12:00:00Z");
    }

    #[test]
    fn nonsense_is_refused() {
        assert!(matches!(resolve("", "2026-11-03", "2026-11-02"), Err(WindowError::Backwards { .. })));
        assert!(matches!(resolve("2027-01", "", ""), Err(WindowError::NotYet { .. })));
        assert!(matches!(resolve("99999999999999999999d", "", ""), Err(WindowError::TooLong(_))));
        assert!(matches!(resolve("", "11/02/2026", ""), Err(WindowError::NotATime(_))));
        for text in ["7", "0d", "-3d", "1m", "2026-13", "é"] {
            assert!(matches!(resolve(text, "", ""), Err(WindowError::NotAWindow(_))), "{text}");
        }
    }
}

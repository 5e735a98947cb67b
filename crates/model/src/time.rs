use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use jiff::Timestamp;

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Millis(pub i64);

impl Millis {
    /// No time.
    pub const ZERO: Self = Self(0);
    /// One second.
    pub const SECOND: Self = Self(1000);
    /// One minute.
    pub const MINUTE: Self = Self(60_000);
    /// The length of a [`Step`].
    pub const STEP: Self = Self(300_000);
    /// One hour.
    pub const HOUR: Self = Self(3_600_000);
    /// Twenty-four hours.
    pub const DAY: Self = Self(86_400_000);
    /// The month of 730 hours by which clouds quote.
    pub const MONTH: Self = Self(730 * 3_600_000);

    /// The nearest whole number of milliseconds.
    pub fn from_hours(hours: f64) -> Self {
        Self((hours * Self::HOUR.0 as f64).round() as i64)
    }

    /// This length in seconds.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / Self::SECOND.0 as f64
    }

    /// This length in hours.
    pub fn hours(self) -> f64 {
        self.0 as f64 / Self::HOUR.0 as f64
    }
}

/// A moment, in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    /// The step that this moment lies in.
    pub fn step(self) -> Step {
        Step(self.0.div_euclid(Millis::STEP.0))
    }

    /// This moment for calendar arithmetic, held within the years that a calendar has.
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX })
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

/// Five minutes, numbered from the Unix epoch so that every window and every time zone cuts at the same places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step(pub i64);

impl Step {
    /// The time that the step covers.
    pub fn span(self) -> Span {
        Span::starting(Time(self.0 * Millis::STEP.0), Millis::STEP)
    }
}

/// The time from `start` up to, and not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first moment within.
    pub start: Time,
    /// The first moment after.
    pub end: Time,
}

impl Span {
    /// From `start` to `end`; empty if they are the wrong way round.
    #[inline]
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end: end.max(start) }
    }

    /// From `start`, for `length`.
    pub fn starting(start: Time, length: Millis) -> Self {
        Self::new(start, start + length)
    }

    /// How long it lasts.
    pub fn length(self) -> Millis {
        self.end - self.start
    }

    /// Whether it holds no moment.
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// Whether `time` lies within.
    pub fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    /// The time in both; it may be empty.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// Whether some moment is in both.
    pub fn overlaps(self, other: Self) -> bool {
        !self.intersect(other).is_empty()
    }

    /// The shortest span that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// Longer by `margin` at each end.
    pub fn widened(self, margin: Millis) -> Self {
        Self::new(self.start - margin, self.end + margin)
    }

    /// The time between the two; zero if they touch or overlap.
    pub fn distance(self, other: Self) -> Millis {
        Self::new(self.end.min(other.end), self.start.max(other.start)).length()
    }

    /// The whole of every step that it touches.
    pub fn whole_steps(self) -> Self {
        Self::starting(self.start.step().span().start, Millis::STEP * self.step_count() as i64)
    }

    /// How many steps it touches.
    pub fn step_count(self) -> usize {
        if self.is_empty() { 0 } else { (Time(self.end.0 - 1).step().0 - self.start.step().0 + 1) as usize }
    }

    /// Each step that it touches, with its part of that step.
    pub fn steps(self) -> impl Iterator<Item = (Step, Span)> {
        let first = self.start.step().0;
        (first..first + self.step_count() as i64).map(move |step| (Step(step), Step(step).span().intersect(self)))
    }

    /// This span, cut at each of `edges` that lies inside it.
    pub fn cut_at(self, edges: impl IntoIterator<Item = Time>) -> Vec<Span> {
        let mut edges: Vec<Time> = edges.into_iter().filter(|edge| self.contains(*edge)).collect();
        edges.extend([self.start, self.end]);
        edges.sort_unstable();
        edges.dedup();
        edges.windows(2).map(|pair| Span::new(pair[0], pair[1])).collect()
    }

    /// Its start and its end.
    pub fn edges(self) -> [Time; 2] {
        [self.start, self.end]
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0} to {:.0}", self.start.timestamp(), self.end.timestamp())
    }
}

impl Add<Millis> for Time {
    type Output = Time;
    fn add(self, length: Millis) -> Time {
        Time(self.0.saturating_add(length.0))
    }
}

impl Sub<Millis> for Time {
    type Output = Time;
    fn sub(self, length: Millis) -> Time {
        Time(self.0.saturating_sub(length.0))
    }
}

impl Sub for Time {
    type Output = Millis;
    fn sub(self, earlier: Time) -> Millis {
        Millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Millis {
    type Output = Millis;
    fn add(self, other: Millis) -> Millis {
        Millis(self.0.saturating_add(other.0))
    }
}

impl Sub for Millis {
    type Output = Millis;
    fn sub(self, other: Millis) -> Millis {
        Millis(self.0.saturating_sub(other.0))
    }
}

impl Mul<i64> for Millis {
    type Output = Millis;
    fn mul(self, times: i64) -> Millis {
        Millis(self.0.saturating_mul(times))
    }
}

impl Sum for Millis {
    fn sum<I: Iterator<Item = Millis>>(lengths: I) -> Millis {
        lengths.fold(Millis::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_is_not_rounded_to_its_steps() {
        let span = Span::new(Time(299_000), Time(600_000));
        let parts: Vec<_> = span.steps().map(|(step, part)| (step.0, part.length().0)).collect();
        assert_eq!(parts, [(0, 1000), (1, 300_000)]);
    }

    #[test]
    fn cuts_outside_a_span_are_ignored() {
        let pieces = Span::new(Time(10), Time(20)).cut_at([5, 10, 15, 15, 20, 30].map(Time));
        assert_eq!(pieces, [Span::new(Time(10), Time(15)), Span::new(Time(15), Time(20))]);
    }
}

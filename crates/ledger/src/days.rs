//! The days of a history, and which of them a forecast can learn from.

use std::iter;

use jiff::civil::Date;
use model::{History, Millis, Span, Spans};
use settings::Settings;

/// A day with less of its time known says nothing of the days to come.
const WHOLE_DAY: f64 = 0.9;

/// One day on the local clock.
#[derive(Clone, Copy)]
pub struct Day {
    /// Its date.
    pub date: Date,
    /// Its time.
    pub span: Span,
}

/// The days that have data, numbered from zero.
pub struct KnownDays {
    /// From the first data of any cluster to the last.
    pub seen: Span,
    /// The day in which that starts.
    pub first: Date,
    /// The share of each day that is seen, if enough of it is known.
    pub shares: Vec<Option<f64>>,
}

impl Day {
    /// The days that `span` reaches into.
    pub fn all_of(span: Span, settings: &Settings) -> impl Iterator<Item = Self> {
        let dates = iter::successors(Some(settings.day_of(span.start)), |date| date.tomorrow().ok());
        let day = |date: Date| {
            Some(Self { date, span: Span::new(settings.start_of(date), settings.start_of(date.tomorrow().ok()?)) })
        };
        dates.map_while(day).take_while(move |day| day.span.start < span.end).filter(|day| !day.span.is_empty())
    }
}

impl KnownDays {
    /// Those of `history`.
    pub fn of(history: &History, settings: &Settings) -> Self {
        let seen = history.seen();
        let holes = |known: &Spans| Spans::from(known.hull().unwrap_or_default()).minus(known);
        let holes: Spans = history.coverage().into_values().flat_map(holes).collect();
        let share = |Day { span, .. }| {
            let [seen, lost] = [span.intersect(seen).length(), holes.length_within(span)].map(Millis::hours);
            (seen - lost >= span.length().hours() * WHOLE_DAY).then(|| seen / span.length().hours())
        };
        Self { seen, first: settings.day_of(seen.start), shares: Day::all_of(seen, settings).map(share).collect() }
    }

    /// The number of `day`, which is negative before the first.
    pub fn number(&self, day: Date) -> i64 {
        day.duration_since(self.first).as_hours() / 24
    }

    /// For each day that is known well enough, what its `figure` comes to for all of it.
    pub fn whole(&self, figure: impl Fn(i64) -> f64) -> Vec<Option<f64>> {
        (0..).zip(&self.shares).map(|(day, share)| share.map(|share| figure(day) / share)).collect()
    }
}

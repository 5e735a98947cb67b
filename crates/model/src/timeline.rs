use crate::{Span, Time};

/// A value that changes now and then. The first value also stands for the time before it was seen.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Timeline<T>(Vec<(Time, T)>);

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> Timeline<T> {
    /// Records the value from `time` on, which is no earlier than the last change.
    pub fn set(&mut self, time: Time, value: T) {
        match self.latest() {
            // Most never change, and those of one value are then equal, whenever it was first seen.
            None => self.0 = vec![(Time(i64::MIN), value)],
            Some(latest) if *latest == value => {}
            Some(_) => self.0.push((time, value)),
        }
    }
}

impl Timeline<f64> {
    /// At each moment, the sum of the amounts whose spans have it.
    pub fn summed(amounts: impl IntoIterator<Item = (Span, f64)>) -> Self {
        // In millionths, so that what is added and taken away again leaves nothing.
        const PARTS: f64 = 1e6;
        let edges = |(span, amount): (Span, f64)| {
            let parts = (amount.clamp(-1e9, 1e9) * PARTS).round() as i128;
            [(span.start, parts), (span.end, -parts)]
        };
        let mut edges: Vec<_> = amounts.into_iter().filter(|(span, _)| !span.is_empty()).flat_map(edges).collect();
        edges.sort_unstable_by_key(|(time, _)| *time);
        let (mut timeline, mut sum) = (Self(vec![(Time(i64::MIN), 0.0)]), 0);
        for together in edges.chunk_by(|a, b| a.0 == b.0) {
            sum += together.iter().map(|(_, parts)| parts).sum::<i128>();
            timeline.set(together[0].0, sum as f64 / PARTS);
        }
        timeline
    }

    /// Its value in each period of `bounds`.
    pub fn levels(&self, bounds: Span) -> impl Iterator<Item = (Span, f64)> + '_ {
        let first = self.0.partition_point(|(from, _)| *from <= bounds.start).saturating_sub(1);
        let ends = self.0.iter().skip(first + 1).map(|(from, _)| *from).chain([bounds.end]);
        let periods = self.0[first..].iter().zip(ends).take_while(move |((from, _), _)| *from < bounds.end);
        periods.map(move |((from, value), end)| (Span::new(bounds.start.max(*from), bounds.end.min(end)), *value))
    }

    /// Its mean over `bounds`.
    pub fn mean(&self, bounds: Span) -> f64 {
        self.levels(bounds).map(|(span, value)| value * span.length().hours()).sum::<f64>() / bounds.length().hours()
    }
}

impl<T> Timeline<T> {
    /// The value at `time`, unless none was ever seen.
    pub fn at(&self, time: Time) -> Option<&T> {
        let after = self.0.partition_point(|(from, _)| *from <= time);
        self.0.get(after.saturating_sub(1)).map(|(_, value)| value)
    }

    /// The last value.
    pub fn latest(&self) -> Option<&T> {
        self.0.last().map(|(_, value)| value)
    }

    /// Every value, oldest first.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }

    /// The timeline of what `convert` makes of each value.
    pub fn map<U: PartialEq>(&self, convert: impl Fn(&T) -> U) -> Timeline<U> {
        let mut mapped = Timeline::default();
        self.0.iter().for_each(|(time, value)| mapped.set(*time, convert(value)));
        mapped
    }

    /// Each value that stands within `bounds`, with its time there.
    pub fn periods(&self, bounds: Span) -> impl Iterator<Item = (Span, &T)> {
        bounds.cut_at(self.changes()).into_iter().filter_map(|period| Some((period, self.at(period.start)?)))
    }

    /// The moments at which the value changed.
    pub fn changes(&self) -> impl Iterator<Item = Time> + '_ {
        self.0.iter().skip(1).map(|(time, _)| *time)
    }
}

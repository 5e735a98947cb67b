use crate::{Millis, Span, Time};

/// A set of moments, as spans in order that neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spans(Vec<Span>);

impl Spans {
    /// Adds a span that starts no earlier than the last one.
    pub fn push(&mut self, span: Span) {
        match self.0.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => self.0.push(span),
        }
    }

    /// The spans, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Span> + Clone + '_ {
        self.0.iter().copied()
    }

    /// Whether the set has no moment.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The time in the set.
    pub fn length(&self) -> Millis {
        self.iter().map(Span::length).sum()
    }

    /// From the first moment to the last.
    pub fn hull(&self) -> Option<Span> {
        Some(Span::new(self.0.first()?.start, self.0.last()?.end))
    }

    /// The longest of the spans.
    pub fn longest(&self) -> Option<Span> {
        self.iter().rev().max_by_key(|span| span.length())
    }

    /// The span that `time` lies in.
    pub fn around(&self, time: Time) -> Option<Span> {
        self.0.get(self.0.partition_point(|span| span.end <= time)).copied().filter(|span| span.contains(time))
    }

    /// The parts of the set that lie in `bounds`.
    pub fn within(&self, bounds: Span) -> impl Iterator<Item = Span> + '_ {
        let first = self.0.partition_point(|span| span.end <= bounds.start);
        self.0[first..].iter().map(move |span| span.intersect(bounds)).take_while(|part| !part.is_empty())
    }

    /// How much of `bounds` is in the set.
    pub fn length_within(&self, bounds: Span) -> Millis {
        self.within(bounds).map(Span::length).sum()
    }

    /// Whether any of `bounds` is in the set.
    pub fn overlaps(&self, bounds: Span) -> bool {
        self.within(bounds).next().is_some()
    }

    /// The moments in either set.
    pub fn union(&self, other: &Spans) -> Spans {
        self.iter().chain(other.iter()).collect()
    }

    /// The moments in both sets.
    pub fn intersect(&self, other: &Spans) -> Spans {
        Spans(self.iter().flat_map(|span| other.within(span)).collect())
    }

    /// The moments in this set and not in `other`.
    pub fn minus(&self, other: &Spans) -> Spans {
        let mut rest = Spans::default();
        for span in self.iter() {
            let mut start = span.start;
            for cut in other.within(span) {
                rest.push(Span::new(start, cut.start));
                start = cut.end;
            }
            rest.push(Span::new(start, span.end));
        }
        rest
    }

    /// The set with each gap filled for which `fill` holds.
    pub fn joined_across(&self, fill: impl Fn(Span) -> bool) -> Spans {
        let mut joined_across = Spans::default();
        for span in self.iter() {
            let gap = joined_across.0.last().map(|last| Span::new(last.end, span.start));
            joined_across.push(gap.filter(|gap| fill(*gap)).map_or(span, |gap| gap.hull(span)));
        }
        joined_across
    }

    /// The spans that last `length` or longer.
    pub fn lasting(&self, length: Millis) -> Spans {
        Spans(self.iter().filter(|span| span.length() >= length).collect())
    }
}

impl From<Span> for Spans {
    fn from(span: Span) -> Self {
        [span].into_iter().collect()
    }
}

impl IntoIterator for Spans {
    type Item = Span;
    type IntoIter = std::vec::IntoIter<Span>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Span> for Spans {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut sorted: Vec<Span> = Vec::new();
        // The series of one object repeat each other's time, and a fleet has millions.
        spans.into_iter().for_each(|span| sorted.extend((sorted.last() != Some(&span)).then_some(span)));
        sorted.sort_unstable();
        let mut set = Spans::default();
        sorted.into_iter().for_each(|span| set.push(span));
        set
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn spans() -> impl Strategy<Value = Spans> {
        prop::collection::vec((0..40_i64, 0..8_i64), 0..6).prop_map(|pairs| {
            pairs.into_iter().map(|(start, length)| Span::starting(Time(start), Millis(length))).collect()
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn set_operations_agree_moment_by_moment(a in spans(), b in spans()) {
            for time in (0..50).map(Time) {
                let has = |set: &Spans| set.around(time).is_some();
                prop_assert_eq!(has(&a.union(&b)), has(&a) || has(&b));
                prop_assert_eq!(has(&a.intersect(&b)), has(&a) && has(&b));
                prop_assert_eq!(has(&a.minus(&b)), has(&a) && !has(&b));
            }
        }
    }

    #[test]
    fn only_chosen_gaps_are_bridged() {
        let set: Spans = [(0, 10), (12, 20), (30, 40)].into_iter().map(|(a, b)| Span::new(Time(a), Time(b))).collect();
        let ends: Vec<_> = set.joined_across(|gap| gap.length() < Millis(5)).iter().map(|span| span.end.0).collect();
        assert_eq!(ends, [20, 40]);
    }
}

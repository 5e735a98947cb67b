use std::sync::Arc;

use crate::{Span, Spans, Stepped, Sweep};

/// A quantity over time, with one value a step. A counter's value is its rise in a second.
///
/// A value that is not finite was reported and is no number. Only [`Track::all`] shows those.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Track(Option<Arc<Stepped<f32>>>);

/// How several tracks become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    /// They are parts of a whole.
    Sum,
    /// They measure one thing.
    Mean,
    /// The highest counts.
    Max,
    /// The lowest counts.
    Min,
}

impl From<Stepped<f32>> for Track {
    fn from(mut steps: Stepped<f32>) -> Self {
        steps.shrink_to_fit();
        Self((!steps.all_cells().is_empty()).then(|| Arc::new(steps)))
    }
}

impl Track {
    /// The track that has `value` of each step's part of `spans`.
    pub fn over(spans: &Spans, mut value: impl FnMut(Span) -> f64) -> Self {
        let mut steps = Stepped::default();
        spans.iter().for_each(|span| steps.push(span, span.steps().map(|(_, part)| value(part) as f32)));
        steps.into()
    }

    /// One track for the time that any of `tracks` has.
    pub fn merged<'a>(tracks: impl IntoIterator<Item = &'a Track>, merge: Merge) -> Self {
        let tracks: Vec<&Track> = tracks.into_iter().filter(|track| !track.is_empty()).collect();
        if let [only] = tracks[..] {
            return only.clone();
        }
        let mut current = Sweep::new(tracks.iter().filter_map(|track| Some((track.seen().hull()?, *track))));
        Self::over(&tracks.iter().flat_map(|track| track.seen()).collect(), |part| {
            let (mut sum, mut covered, mut least, mut most) = (0.0, 0.0, f64::MAX, f64::MIN);
            for (span, value) in current.during(part).flat_map(|track| track.all(part)) {
                (sum, covered) = (sum + value * seconds(span), covered + seconds(span));
                (least, most) = (least.min(value), most.max(value));
            }
            match merge {
                Merge::Sum => sum / seconds(part),
                Merge::Max if sum.is_finite() => most,
                Merge::Min if sum.is_finite() => least,
                Merge::Mean | Merge::Max | Merge::Min => sum / covered,
            }
        })
    }

    /// The same of their numbers. It is no number only where none of them is one.
    pub fn merged_numbers<'a>(tracks: impl IntoIterator<Item = &'a Track>, merge: Merge) -> Self {
        let tracks: Vec<&Track> = tracks.into_iter().filter(|track| !track.is_empty()).collect();
        if let [only] = tracks[..] {
            return only.clone();
        }
        let over = |time: &Spans, track: &Track| Self::over(time, |part| track.mean(part).unwrap_or(f64::NAN));
        let numbers: Vec<Track> = tracks.iter().map(|track| over(&track.when(f64::is_finite), track)).collect();
        over(&tracks.iter().flat_map(|track| track.seen()).collect(), &Self::merged(&numbers, merge))
    }

    /// Its steps, if anything was reported.
    pub fn steps(&self) -> Option<&Stepped<f32>> {
        self.0.as_deref()
    }

    /// Whether nothing was reported.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// When anything was reported.
    pub fn seen(&self) -> Spans {
        self.0.iter().flat_map(|steps| steps.stretches()).collect()
    }

    /// When `test` holds for its value, number or not.
    pub fn when(&self, test: impl Fn(f64) -> bool) -> Spans {
        let cells = self.all(self.seen().hull().unwrap_or_default());
        cells.filter(|(_, value)| test(*value)).map(|(span, _)| span).collect()
    }

    /// Its part in `bounds`.
    pub fn within(&self, bounds: Span) -> Self {
        if self.seen().hull().is_none_or(|hull| hull.intersect(bounds) == hull) {
            return self.clone();
        }
        let mut kept = Stepped::default();
        let parts = self.0.iter().flat_map(|steps| steps.within(bounds));
        parts.for_each(|(span, cells)| kept.push(span, cells.iter().copied()));
        kept.into()
    }

    /// Each value in `bounds`, with its time.
    pub fn all(&self, bounds: Span) -> impl Iterator<Item = (Span, f64)> + '_ {
        self.0.iter().flat_map(move |steps| steps.cells(bounds)).map(|(_, span, value)| (span, f64::from(*value)))
    }

    /// Each value in `bounds` that is a number, with its time.
    pub fn numbers(&self, bounds: Span) -> impl Iterator<Item = (Span, f64)> + '_ {
        self.all(bounds).filter(|(_, value)| value.is_finite())
    }

    /// How much a counter rose in `bounds`.
    pub fn total(&self, bounds: Span) -> f64 {
        self.numbers(bounds).fold(0.0, |sum, (span, value)| sum + value * seconds(span))
    }

    /// Its mean in `bounds`.
    pub fn mean(&self, bounds: Span) -> Option<f64> {
        let covered: f64 = self.numbers(bounds).map(|(span, _)| seconds(span)).sum();
        (covered > 0.0).then(|| self.total(bounds) / covered)
    }

    /// Its highest value in `bounds`.
    pub fn peak(&self, bounds: Span) -> Option<f64> {
        self.numbers(bounds).map(|(_, value)| value).reduce(f64::max)
    }
}

fn seconds(span: Span) -> f64 {
    span.length().seconds()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Millis, Time};

    fn flat(from: i64, to: i64, value: f64) -> Track {
        Track::over(&Span::new(Time(from * 1000), Time(to * 1000)).into(), |_| value)
    }

    #[test]
    fn parts_add_up_and_duplicates_do_not() {
        let (tracks, all) = ([flat(0, 600, 2.0), flat(150, 600, 2.0)], Span::starting(Time(0), Millis::HOUR));
        assert_eq!(Track::merged(&tracks, Merge::Sum).total(all), 2100.0);
        assert_eq!(Track::merged(&tracks, Merge::Mean).total(all), 1200.0);
    }

    #[test]
    fn a_part_that_is_no_number_leaves_the_whole_unknown() {
        for merge in [Merge::Sum, Merge::Mean, Merge::Max] {
            let merged = Track::merged(&[flat(0, 600, 1.0), flat(300, 600, f64::NAN)], merge);
            assert_eq!(merged.when(f64::is_finite), Span::starting(Time(0), Millis::STEP).into());
        }
    }
}

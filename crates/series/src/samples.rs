use model::{Millis, Span, Time};

/// A series' samples in order of time, with evenly spaced repeats of a value kept as one run.
///
/// Stale markers are left out. The query API never shows them, and both ways of reading must give one answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples(Vec<Run>);

/// Evenly spaced samples of one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// The time of the first.
    pub first: Time,
    /// The time of the last.
    pub last: Time,
    /// How many there are.
    pub count: i64,
    /// Their value.
    pub value: f64,
}

impl Run {
    /// The time from one sample to the next; zero for a lone sample.
    pub fn spacing(&self) -> Millis {
        if self.count > 1 { Millis((self.last - self.first).0 / (self.count - 1)) } else { Millis::ZERO }
    }

    /// The time of each sample.
    pub fn times(self) -> impl Iterator<Item = Time> {
        let spacing = self.spacing();
        (0..self.count).map(move |index| self.first + spacing * index)
    }
}

/// How often a series seems to be scraped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScrapeInterval {
    /// Whether there are samples enough, and regular enough, to be sure.
    pub is_sure: bool,
    /// The usual time between samples, in whole seconds and at most an hour.
    pub interval: Millis,
}

impl Samples {
    /// The runs, in order.
    pub fn runs(&self) -> &[Run] {
        &self.0
    }

    /// Every sample.
    pub fn iter(&self) -> impl Iterator<Item = (Time, f64)> + '_ {
        self.0.iter().flat_map(|run| run.times().map(|time| (time, run.value)))
    }

    /// How many there are.
    pub fn count(&self) -> i64 {
        self.0.iter().map(|run| run.count).sum()
    }

    /// The times of the first sample and the last.
    pub fn extent(&self) -> Option<(Time, Time)> {
        Some((self.0.first()?.first, self.0.last()?.last))
    }

    /// The scrape interval, unless there are fewer than two samples.
    pub fn scrape_interval(&self) -> Option<ScrapeInterval> {
        const RUNS_LOOKED_AT: usize = 64;
        const FEWEST_REGULAR: i64 = 4;
        const FEWEST_IRREGULAR: i64 = 32;
        let mut gaps: Vec<(Millis, i64)> = Vec::new();
        // An odd stride does not fall in step with a pattern of two.
        for index in (0..self.0.len()).step_by((self.0.len() / RUNS_LOOKED_AT) | 1) {
            let run = &self.0[index];
            gaps.push((run.spacing(), run.count - 1));
            gaps.extend(self.0.get(index + 1).map(|next| (next.first - run.last, 1)));
        }
        gaps.sort_unstable();
        let total: i64 = gaps.iter().map(|(_, count)| count).sum();
        let quantile = |one_in: i64| {
            let mut seen = 0;
            let mut reached = gaps.iter().skip_while(|(_, count)| {
                seen += count;
                seen == 0 || seen * one_in < total
            });
            reached.next().map(|(gap, _)| *gap)
        };
        let median = quantile(2)?;
        let is_near = |gap: Millis| (gap.0 - median.0).abs() <= median.0 / 10;
        let regular: i64 = gaps.iter().filter(|(gap, _)| is_near(*gap)).map(|(_, count)| count).sum();
        let (interval, is_sure) = if regular * 3 >= total * 2 {
            (median, total >= FEWEST_REGULAR && median <= Millis::HOUR)
        } else {
            // The series comes and goes, as when the holder of a shared GPU changes from scrape to scrape.
            let shortest = quantile(10)?;
            (shortest, total >= FEWEST_IRREGULAR && shortest <= Millis::STEP)
        };
        let seconds = ((interval.min(Millis::HOUR).0 + 500) / 1000).max(1);
        Some(ScrapeInterval { is_sure, interval: Millis::SECOND * seconds })
    }

    /// Calls `visit` with the time that each value stands for: until the next sample, or for one `interval` where a
    /// scrape is missing.
    #[inline]
    pub fn for_each_span(&self, interval: Millis, mut visit: impl FnMut(Span, f64)) {
        let longest = Millis(interval.0 + interval.0 / 2);
        for (index, run) in self.0.iter().enumerate() {
            let next = self.0.get(index + 1).map(|next| next.first).filter(|next| *next - run.last <= longest);
            let end = next.unwrap_or(run.last + interval);
            let mut start = run.first;
            if run.last - run.first > longest * (run.count - 1) {
                for time in run.times().take_while(|time| *time < run.last) {
                    visit(Span::starting(time, interval), run.value);
                }
                start = run.last;
            }
            visit(Span { start, end }, run.value);
        }
    }
}

/// Gathers samples, in any order.
#[derive(Clone, Debug, Default)]
pub struct SamplesBuilder {
    runs: Vec<Run>,
    /// The spacing of the last run, to spare a division for each sample.
    spacing: Millis,
    is_unordered: bool,
}

impl SamplesBuilder {
    /// A builder with room for this many runs.
    pub fn with_capacity(runs: usize) -> Self {
        Self { runs: Vec::with_capacity(runs), ..Self::default() }
    }

    /// How many runs it holds, which is what takes memory.
    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// Adds one sample.
    #[inline]
    pub fn push(&mut self, time: Time, value: f64) {
        if let Some(run) = self.runs.last_mut() {
            let gap = time - run.last;
            if gap <= Millis::ZERO {
                self.is_unordered = true;
            } else if run.value.to_bits() == value.to_bits() && (run.count == 1 || gap == self.spacing) {
                (run.last, run.count, self.spacing) = (time, run.count + 1, gap);
                return;
            }
        }
        self.runs.push(Run { first: time, last: time, count: 1, value });
    }

    /// Adds `count` samples of one value, `spacing` apart.
    #[inline]
    pub fn push_many(&mut self, first: Time, spacing: Millis, count: i64, value: f64) {
        // Three samples settle whether the rest go on with the last run or start their own.
        let singly = if spacing > Millis::ZERO { count.min(3) } else { count.min(1) };
        (0..singly).for_each(|index| self.push(first + spacing * index, value));
        if let Some(run) = self.runs.last_mut().filter(|_| singly == 3) {
            (run.last, run.count) = (first + spacing * (count - 1), run.count + count - singly);
        }
    }

    /// The samples in order. Of two at one time, the larger is kept, whichever came first.
    pub fn finish(self) -> Samples {
        let samples = Samples(self.runs);
        if !self.is_unordered {
            return samples;
        }
        let mut sorted: Vec<(Time, f64)> = samples.iter().collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        sorted.dedup_by_key(|(time, _)| *time);
        sorted.into_iter().collect()
    }
}

impl FromIterator<(Time, f64)> for Samples {
    fn from_iter<I: IntoIterator<Item = (Time, f64)>>(samples: I) -> Self {
        let mut builder = SamplesBuilder::default();
        samples.into_iter().for_each(|(time, value)| builder.push(time, value));
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(points: &[(i64, f64)]) -> Samples {
        points.iter().map(|(second, value)| (Time(second * 1000), *value)).collect()
    }

    #[test]
    fn the_last_sample_before_a_hole_stands_for_one_interval() {
        let mut stood = Vec::new();
        samples(&[(0, 1.0), (31, 2.0), (600, 2.0), (630, 3.0)]).for_each_span(Millis::SECOND * 30, |span, value| {
            stood.push((span.start.0 / 1000, span.end.0 / 1000, value))
        });
        assert_eq!(stood, [(0, 31, 1.0), (31, 61, 2.0), (600, 630, 2.0), (630, 660, 3.0)]);
    }

    #[test]
    fn holes_do_not_lengthen_the_interval() {
        let holed = samples(&[(0, 1.0), (30, 1.0), (60, 2.0), (9000, 2.0), (9030, 1.0), (9060, 1.0)]);
        assert_eq!(holed.scrape_interval(), Some(ScrapeInterval { is_sure: true, interval: Millis(30_000) }));
        assert_eq!(
            samples(&[(0, 1.0), (9000, 1.0)]).scrape_interval(),
            Some(ScrapeInterval { is_sure: false, interval: Millis::HOUR })
        );
        assert_eq!(samples(&[(0, 1.0)]).scrape_interval(), None);
    }

    #[test]
    fn overlapping_samples_are_merged() {
        assert_eq!(samples(&[(0, 1.0), (60, 1.0), (30, 2.0), (60, 1.0)]), samples(&[(0, 1.0), (30, 2.0), (60, 1.0)]));
    }

    #[test]
    fn adding_many_is_adding_each() {
        for (before, count) in [(vec![], 5), (vec![(0, 1.0)], 4), (vec![(0, 1.0), (7, 1.0)], 9), (vec![(0, 2.0)], 2)] {
            let mut builder = SamplesBuilder::default();
            before.iter().for_each(|(second, value)| builder.push(Time(second * 1000), *value));
            builder.push_many(Time(60_000), Millis(30_000), count, 1.0);
            let each: Vec<_> = before.into_iter().chain((0..count).map(|index| (60 + 30 * index, 1.0))).collect();
            assert_eq!(builder.finish(), samples(&each));
        }
    }
}

//! Folds the samples of a counter or a gauge into steps.

use model::{Millis, Span, Stepped, Track};
use series::{Run, Samples};

use super::Measure;
use crate::is_short_outage;

/// A store is read this far beyond each piece, so a rise across a longer gap might be seen by one protocol only.
const LONGEST_GAP: Millis = Millis(2 * Millis::STEP.0);
/// A rise from zero that is this many times the next one is a value that was restored.
const RESTORED: f64 = 5.0;

pub(super) fn track(samples: &Samples, measure: Measure, interval: Millis, piece: Span) -> Track {
    let mut downsampler =
        Downsampler { keeps: if measure.is_peak() { Keep::Peak } else { Keep::Mean }, ..Downsampler::default() };
    let mut add = |span: Span, value: f64| downsampler.add(span.intersect(piece), value);
    if measure.is_counter() {
        rates(samples, measure, LONGEST_GAP.max(Millis(interval.0 * 3 / 2)), add);
    } else {
        // A gauge reads zero until it is first set, which would pass for the best loss.
        let is_possible =
            |value: f64| if measure == Measure::Loss { value != 0.0 } else { value.is_finite() && value >= 0.0 };
        samples.for_each_span(interval, |span, value| {
            if is_possible(value) {
                add(span, value);
            }
        });
    }
    downsampler.finish()
}

/// The lowest value in each step. A gauge reads zero until it is first set, so zero does not count.
pub(super) fn lowest(samples: &Samples, interval: Millis, piece: Span) -> Track {
    let mut downsampler = Downsampler { keeps: Keep::Lowest, ..Downsampler::default() };
    samples.for_each_span(interval, |span, value| {
        if value > 0.0 && value.is_finite() {
            downsampler.add(span.intersect(piece), value);
        }
    });
    downsampler.finish()
}

/// Calls `add` with the rise in a second between each two samples. A fall is a restart, and counts as no rise.
fn rates(samples: &Samples, measure: Measure, longest: Millis, mut add: impl FnMut(Span, f64)) {
    let runs: Vec<&Run> = samples.runs().iter().filter(|run| run.value.is_finite() && run.value >= 0.0).collect();
    for (index, run) in runs.iter().enumerate() {
        if run.spacing() <= longest {
            add(Span::new(run.first, run.last), 0.0);
        }
        let Some(next) = runs.get(index + 1).filter(|next| next.first - run.last <= longest) else { continue };
        let is_restored = run.value == 0.0
            && if measure.resumes() {
                let after = runs[index + 1..].iter().find(|run| run.value != next.value);
                after.is_none_or(|after| next.value > (after.value - next.value) * RESTORED)
            } else {
                // A scrape that read zero by mistake.
                run.count <= 2
                    && runs[..index].last().is_some_and(|before| before.value > 0.0 && next.value >= before.value)
            };
        let (span, rise) = (Span::new(run.last, next.first), if is_restored { 0.0 } else { next.value - run.value });
        add(span, rise.max(0.0) / span.length().seconds());
    }
}

#[derive(Clone, Copy, Default)]
enum Keep {
    #[default]
    Mean,
    Peak,
    Lowest,
}

#[derive(Default)]
struct Downsampler {
    keeps: Keep,
    steps: Stepped<f32>,
    /// The stretch being folded, and a sum for each of its steps.
    stretch: Option<Span>,
    sums: Vec<Sum>,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    weighted: f64,
    seconds: f64,
    peak: f64,
    lowest: Option<f64>,
}

impl Downsampler {
    fn add(&mut self, span: Span, value: f64) {
        if span.is_empty() {
            return;
        }
        if self.stretch.is_some_and(|stretch| !is_short_outage(Span::new(stretch.end, span.start))) {
            self.close();
        }
        let stretch = *self.stretch.insert(self.stretch.map_or(span, |stretch| stretch.hull(span)));
        self.sums.resize(stretch.step_count(), Sum::default());
        // A step in which no value is a number stays without one.
        for (step, part) in span.steps().filter(|_| value.is_finite()) {
            let (sum, seconds) = (&mut self.sums[(step.0 - stretch.start.step().0) as usize], part.length().seconds());
            *sum = Sum {
                weighted: sum.weighted + value * seconds,
                seconds: sum.seconds + seconds,
                peak: sum.peak.max(value),
                lowest: Some(sum.lowest.unwrap_or(value).min(value)),
            };
        }
    }

    fn close(&mut self) {
        let value = |sum: Sum| match self.keeps {
            Keep::Mean => (sum.weighted / sum.seconds) as f32,
            Keep::Peak => sum.peak as f32,
            Keep::Lowest => sum.lowest.unwrap_or(f64::NAN) as f32,
        };
        if let Some(stretch) = self.stretch.take() {
            self.steps.push(stretch, self.sums.drain(..).map(value));
        }
    }

    fn finish(mut self) -> Track {
        self.close();
        self.steps.into()
    }
}

#[cfg(test)]
mod tests {
    use model::Time;

    use super::*;

    const DAY: Span = Span { start: Time(0), end: Time(Millis::DAY.0) };

    fn fold(measure: Measure, values: &[f64]) -> Track {
        let samples = (0..).map(|minute| Time(minute * 60_000)).zip(values.iter().copied()).collect();
        track(&samples, measure, Millis::MINUTE, DAY)
    }

    #[test]
    fn a_reset_or_a_bad_sample_never_becomes_a_rise() {
        let cases: [(Measure, &[f64], f64); 6] = [
            (Measure::Requests, &[900.0, 960.0, 0.0, 60.0, 120.0], 180.0),
            (Measure::Requests, &[900.0, f64::NAN, -1.0, f64::INFINITY, 960.0], 60.0),
            (Measure::Requests, &[900.0, 0.0, 900.0, 960.0], 60.0),
            (Measure::Requests, &[0.0, 0.0, 0.0, 60.0], 60.0),
            (Measure::Steps, &[5000.0, 5060.0, 0.0, 0.0, 0.0, 4500.0, 4560.0], 120.0),
            (Measure::Steps, &[0.0, 60.0, 120.0], 120.0),
        ];
        for (measure, values, rise) in cases {
            assert_eq!(fold(measure, values).total(DAY).round(), rise, "{values:?}");
        }
    }

    #[test]
    fn a_loss_is_no_number_only_in_a_step_that_has_none() {
        let loss = fold(Measure::Loss, &[[2.0, f64::NAN, 2.0, 2.0, 2.0], [f64::NAN; 5]].concat());
        assert_eq!(loss.mean(DAY), Some(2.0));
        assert_eq!(loss.when(f64::is_nan).length(), Millis::STEP);
    }
}

//! Folds the samples of one series into steps.

use model::{Millis, Reading, Span, Stepped, Time};
use platform::{ExporterMetric, Unit};
use series::{Cell, Cells, Samples, ScaleHints};

use crate::is_short_outage;

/// Profiling ratios overshoot a little on MIG instances. Up to here they count as 1.
const MOST_RATIO: f64 = 1.5;
const MOST_MEBIBYTES: f64 = (u16::MAX as u32 * Reading::MEMORY_UNIT) as f64;
const MOST_WATTS: f64 = 10_000.0;
const MEBIBYTE: f64 = 1024.0 * 1024.0;
/// What DCGM writes for "no value" in each of its number types. Each of these plus 1, 2 or 3 is a sentinel too.
const DCGM_BLANK_VALUES: [f64; 3] = [2_147_483_632.0, 140_737_488_355_328.0, 9_223_372_036_854_775_792.0];

/// One signal of one device.
pub(crate) struct Downsampled {
    pub field: &'static ExporterMetric,
    pub cells: Cells,
    /// Samples too few to show their scrape interval, which wait for the usual one, and the time that they are for.
    pub(super) waiting: Option<(Samples, Span)>,
}

impl Downsampled {
    pub fn of(field: &'static ExporterMetric, samples: &Samples, interval: Option<Millis>, piece: Span) -> Self {
        match interval {
            Some(interval) => Self::folded(field, downsample(samples, field.unit, interval, piece)),
            None => Self { field, cells: Cells::default(), waiting: Some((samples.clone(), piece)) },
        }
    }

    pub fn folded(field: &'static ExporterMetric, cells: Cells) -> Self {
        Self { field, cells, waiting: None }
    }

    pub(super) fn apply_default_interval(&mut self, interval: Millis) {
        if let Some((samples, piece)) = self.waiting.take() {
            self.cells = downsample(&samples, self.field.unit, interval, piece);
        }
    }
}

fn downsample(samples: &Samples, unit: Unit, interval: Millis, piece: Span) -> Cells {
    let scale_hints = scale_hints(samples, unit);
    let (scale, most) = match unit {
        Unit::Percent | Unit::Ratio if scale_hints.is_percent => (0.01, 100.0),
        Unit::Percent | Unit::Ratio => (1.0, MOST_RATIO),
        Unit::Mebibytes => (1.0, MOST_MEBIBYTES),
        Unit::Bytes => (1.0 / MEBIBYTE, MOST_MEBIBYTES * MEBIBYTE),
        Unit::Watts => (1.0, MOST_WATTS),
        Unit::Count => (Reading::MEMORY_UNIT.into(), u8::MAX.into()),
        Unit::Other => (0.0, f64::MAX),
    };
    let is_activity = matches!(unit, Unit::Percent | Unit::Ratio);
    let is_blank = |value: f64| DCGM_BLANK_VALUES.iter().any(|blank| (*blank..=blank + 3.0).contains(&value));
    let is_possible = |value: f64| (0.0..=most).contains(&value) && (is_activity || !is_blank(value));

    let mut downsampler = Downsampler { is_activity, is_power: unit == Unit::Watts, ..Downsampler::default() };
    let mut has_impossible = false;
    samples.for_each_span(
        interval,
        #[inline(always)]
        |span, value| {
            if is_possible(value) {
                downsampler.add(span.intersect(piece), value * scale);
            } else {
                has_impossible = true;
            }
        },
    );
    let is_dropped = |(time, value): &(Time, f64)| piece.contains(*time) && !is_possible(*value);
    let dropped = if has_impossible { samples.iter().filter(is_dropped).count() as u64 } else { 0 };
    Cells { steps: downsampler.finish(), scale_hints, dropped }
}

/// Turns a series that was folded as a ratio into the percentages that it was.
pub(super) fn rescale_as_percent(cells: &mut Cells) {
    for cell in cells.steps.all_cells_mut() {
        (cell.value, cell.peak) = ((cell.value + 50) / 100, cell.peak / 100);
    }
}

fn scale_hints(samples: &Samples, unit: Unit) -> ScaleHints {
    let (mut above_ratio, mut above_one, mut fractions) = (0, false, 0);
    for run in samples.runs() {
        above_one |= run.value > 1.0 && run.value <= 100.0;
        above_ratio += i64::from(run.value > MOST_RATIO && run.value <= 100.0) * run.count;
        fractions += i64::from(run.value > 0.0 && run.value < 1.0) * run.count;
    }
    // A spike does not turn a ratio into percentages; it is dropped.
    let is_percent = if unit == Unit::Percent { above_one } else { above_ratio > fractions };
    ScaleHints { is_percent, has_fractions: fractions > 0 }
}

#[derive(Default)]
struct Downsampler {
    is_activity: bool,
    is_power: bool,
    steps: Stepped<Cell>,
    /// The stretch being folded, and its finished cells.
    stretch: Option<Span>,
    cells: Vec<Cell>,
    /// The step being folded.
    step_end: Time,
    weighted_sum: f64,
    covered: i64,
    peak: f64,
}

impl Downsampler {
    #[inline(always)]
    fn add(&mut self, span: Span, value: f64) {
        let value = if self.is_activity && value > 1.0 { 1.0 } else { value };
        // Most samples follow the last one within its step.
        match &mut self.stretch {
            Some(stretch) if stretch.end == span.start && span.start < span.end && span.end <= self.step_end => {
                stretch.end = span.end;
                self.count(span, value);
            }
            _ => self.add_across_steps(span, value),
        }
    }

    fn add_across_steps(&mut self, span: Span, value: f64) {
        if span.is_empty() {
            return;
        }
        match &mut self.stretch {
            Some(stretch) if is_short_outage(Span::new(stretch.end, span.start)) => stretch.end = span.end,
            _ => self.start_stretch(span),
        }
        let mut start = span.start;
        while start < span.end {
            if start >= self.step_end {
                self.close_step();
                self.step_end = self.step_end + Millis::STEP;
            }
            let end = span.end.min(self.step_end);
            self.count(Span { start, end }, value);
            start = end;
        }
    }

    #[inline(always)]
    fn count(&mut self, span: Span, value: f64) {
        let length = span.end.0 - span.start.0;
        self.weighted_sum += value * length as f64;
        self.covered += length;
        self.peak = if value > self.peak { value } else { self.peak };
    }

    fn start_stretch(&mut self, span: Span) {
        self.close_stretch();
        (self.stretch, self.step_end) = (Some(span), span.start.step().span().end);
    }

    fn close_step(&mut self) {
        let weight = ((self.covered * 255 + Millis::STEP.0 - 1) / Millis::STEP.0) as u8;
        self.cells.push(if self.is_activity {
            let mean = self.weighted_sum / self.covered as f64;
            // The nudge keeps a ratio of exactly 0.05 from rounding down to 4%.
            Cell {
                value: (mean * f64::from(Reading::FULL) + 0.5) as u16,
                peak: (self.peak * 100.0 + 1e-6) as u8,
                weight,
            }
        } else if self.is_power {
            Cell { value: (self.weighted_sum / self.covered as f64).round() as u16, peak: 0, weight }
        } else {
            Cell { value: (self.peak as u32).div_ceil(Reading::MEMORY_UNIT) as u16, peak: 0, weight }
        });
        (self.weighted_sum, self.covered, self.peak) = (0.0, 0, 0.0);
    }

    fn close_stretch(&mut self) {
        if let Some(stretch) = self.stretch.take() {
            self.close_step();
            self.steps.push(stretch, self.cells.drain(..));
        }
    }

    fn finish(mut self) -> Stepped<Cell> {
        self.close_stretch();
        self.steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn downsample(unit: Unit, values: &[f64]) -> Cells {
        let samples = values.iter().enumerate().map(|(minute, value)| (Time(minute as i64 * 60_000), *value)).collect();
        super::downsample(&samples, unit, Millis::MINUTE, Span::starting(Time(0), Millis::DAY))
    }

    fn cells(downsampled: &Cells) -> Vec<(u16, u8, u8)> {
        let cells = downsampled.steps.cells(Span::starting(Time(0), Millis::DAY));
        cells.map(|(_, _, cell)| (cell.value, cell.peak, cell.weight)).collect()
    }

    #[test]
    fn a_step_has_the_mean_and_peak_of_the_time_that_was_sampled() {
        assert_eq!(
            cells(&downsample(Unit::Percent, &[0.0, 0.0, 20.0, 0.0, 0.0, 80.0])),
            [(400, 20, 255), (8000, 80, 51)]
        );
    }

    #[test]
    fn impossible_samples_are_counted_and_leave_no_hole() {
        let downsampled = downsample(Unit::Percent, &[50.0, 4_294_967_295.0, f64::NAN, -1.0, 50.0]);
        assert_eq!((cells(&downsampled), downsampled.dropped), (vec![(5000, 50, 102)], 3));
        assert_eq!(downsample(Unit::Other, &[9_223_372_036_854_775_794.0, 2_147_483_634.0, 5e12]).dropped, 2);
    }

    #[test]
    fn the_values_decide_between_ratio_and_percent() {
        assert_eq!(cells(&downsample(Unit::Ratio, &[60.0; 5]))[0].0, 6000);
        assert_eq!(cells(&downsample(Unit::Ratio, &[0.6, 0.6, 60.0, 0.6, 0.6]))[0].0, 6000);
        assert_eq!(cells(&downsample(Unit::Ratio, &[1.29; 5]))[0].0, 10_000);
    }
}

//! Spend by bucket over time.

use maud::{Markup, html};

use super::{Cells, axis, explorable, share, stacked};
use crate::documents::{Period, Profile};
use crate::html::parts::Context;

const LABEL: &str = "Spend by bucket over time";
const MOST_LABELS: usize = 8;
const MOST_LINES: f64 = 5.0;
/// The part of a period's width that its bar has.
const FILLED: f64 = 0.82;
/// A few bars are no wider than this many would be.
const LEAST_PLACES: usize = 8;

pub(crate) fn over_time(Profile { header, periods, .. }: &Profile, context: Context) -> Markup {
    let weights = |period: &Period| {
        period.buckets.iter().map(|(name, amount)| (*name, context.weight(amount))).collect::<Vec<_>>()
    };
    let sum = |period: &Period| weights(period).iter().map(|(_, weight)| *weight).sum::<f64>();
    let most = periods.iter().map(sum).fold(0.0, f64::max);
    let step = round_step(most / MOST_LINES);
    let (lines, places) = ((most / step).ceil().max(1.0), periods.len().max(LEAST_PLACES) as f64);
    let (top, ticks) = (lines * step, || (0..=lines as u32).map(|line| f64::from(line) * step));
    let tip = |period: &Period| {
        let parts = period.buckets.iter().filter(|(_, amount)| amount.gpu_hours > 0.0);
        let parts: String = parts.map(|(name, amount)| format!("\n{name} {}", context.figure(amount))).collect();
        format!("{}{parts}", period.title.join(" "))
    };
    let chart = html! {
        svg.area role="img" aria-label=(LABEL) {
            @for tick in ticks() { line x2="100%" y1=(share(top - tick, top)) y2=(share(top - tick, top)) {} }
            @for (place, period) in periods.iter().enumerate() {
                g.column {
                    @if context.current_url.is_none() { title { (tip(period)) } }
                    @for (name, start, length) in stacked(weights(period)).filter(|(_, _, length)| *length > 0.0) {
                        rect.(name) x=(share(place as f64, places)) width=(share(FILLED, places))
                            y=(share(top - start - length, top)) height=(share(length, top)) {}
                    }
                }
            }
        }
    };
    let cells = context.current_url.map(|_| Cells {
        values: periods.iter().map(tip).collect(),
        columns: places as usize,
        edges: periods
            .iter()
            .map(|period| &*period.from)
            .chain(header.window.as_ref().map(|window| &*window.to))
            .collect(),
    });
    html! {
        figure.plotted {
            svg.scale aria-hidden="true" {
                @for tick in ticks() { text x="100%" dx="-8" y=(share(top - tick, top)) dy="4" { (context.tick(tick)) } }
            }
            (explorable(LABEL, cells, chart))
            (axis(labels(periods).into_iter().map(|(place, label)| (place as f64 / places, label))))
        }
    }
}

/// The days where there are several, and else the times.
fn labels(periods: &[Period]) -> Vec<(usize, &str)> {
    let all = || periods.iter().enumerate();
    let is_midnight = |period: &Period| matches!(&*period.title[1], "" | "00:00");
    let mut labels: Vec<_> =
        all().filter(|(_, period)| is_midnight(period)).map(|(place, period)| (place, &*period.title[0])).collect();
    if labels.len() < 3 {
        labels = all().map(|(place, period)| (place, &*period.title[usize::from(!is_midnight(period))])).collect();
    }
    labels.iter().copied().step_by(labels.len().div_ceil(MOST_LABELS).max(1)).collect()
}

/// The next of 1, 2, 2.5 and 5 times a power of ten.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.max(1e-3).log10().floor());
    [1.0, 2.0, 2.5, 5.0].map(|factor| factor * power).into_iter().find(|step| *step >= least).unwrap_or(10.0 * power)
}

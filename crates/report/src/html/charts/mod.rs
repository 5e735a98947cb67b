//! Charts as SVG. Widths are percentages and text is never scaled, so one drawing suits a phone and a page.

mod flow;
mod heat;
mod lane;
mod stack;

use maud::{Markup, html};
use serde_json::json;

pub(crate) use flow::flow;
pub(crate) use heat::heat_map;
pub(crate) use lane::Lane;
pub(crate) use stack::over_time;

use crate::documents::{Amount, Buckets};

/// What the dashboard's script shows of a chart's cells, on hover and on focus.
pub(crate) struct Cells<'a> {
    /// The words for each cell, row by row.
    pub values: Vec<String>,
    /// How many cells would fill a row.
    pub columns: usize,
    /// For a chart over time: when each cell starts, and when the last one ends. A reader can zoom into those times.
    pub edges: Vec<&'a str>,
}

/// `chart`, as something that a reader can look into. A file has no script, and keeps the chart as it is.
pub(crate) fn explorable(label: &str, cells: Option<Cells>, chart: Markup) -> Markup {
    let Some(Cells { values, columns, edges }) = cells else { return chart };
    let help = if edges.is_empty() { "" } else { " Enter zooms in, and Shift widens the choice." };
    html! {
        div.explorable tabindex="0" role="group" aria-label={ (label) ". The arrow keys show its values." (help) }
            data-values=(json!(values)) data-columns=(columns) data-edges=(edges.join(" ")) { (chart) }
    }
}

/// `part` of `whole`, as a length.
pub(crate) fn share(part: f64, whole: f64) -> String {
    format!("{}%", if whole > 0.0 { (part / whole * 1e4).round() / 100.0 + 0.0 } else { 0.0 })
}

/// One bar. Each piece has a class, a start and a length, out of `whole`.
pub(crate) fn bar<'a>(whole: f64, pieces: impl IntoIterator<Item = (&'a str, f64, f64)>) -> Markup {
    html! {
        svg.bar aria-hidden="true" {
            @for (class, start, length) in pieces.into_iter().filter(|(_, _, length)| *length > 0.0) {
                rect.(class) x=(share(start, whole)) width=(share(length, whole)) height="100%" {}
            }
        }
    }
}

/// The buckets side by side.
pub(crate) fn bucket_bar(buckets: &Buckets, whole: f64, weight: impl Fn(&Amount) -> f64) -> Markup {
    bar(whole, stacked(buckets.iter().map(|(name, amount)| (*name, weight(amount)))))
}

/// Gives each of `parts` its start.
pub(crate) fn stacked<T>(parts: impl IntoIterator<Item = (T, f64)>) -> impl Iterator<Item = (T, f64, f64)> {
    parts
        .into_iter()
        .scan(0.0, |reached, (part, length)| Some((part, std::mem::replace(reached, *reached + length), length)))
}

pub(crate) fn swatch(class: &str) -> Markup {
    html! { svg.swatch aria-hidden="true" { rect.(class) width="100%" height="100%" {} } }
}

pub(crate) fn legend<'a>(classes: impl IntoIterator<Item = &'a str>) -> Markup {
    html! { ul.legend { @for class in classes { li { (swatch(class)) (class) } } } }
}

/// The legend of the buckets that have any time.
pub(crate) fn bucket_legend(buckets: &Buckets) -> Markup {
    legend(buckets.iter().filter(|(_, amount)| amount.gpu_hours > 0.0).map(|(name, _)| *name))
}

/// How strongly a ratio is drawn. The least still shows.
pub(crate) fn strength(ratio: f64) -> String {
    format!("{:.2}", 0.1 + 0.9 * ratio.clamp(0.0, 1.0))
}

/// The key to [`strength`].
pub(crate) fn ramp(least: &str, most: &str) -> Markup {
    html! {
        li {
            (least)
            svg.ramp aria-hidden="true" {
                @for step in 0..5 {
                    rect.used x=(share(step.into(), 5.0)) width="19%" height="100%" fill-opacity=(strength(f64::from(step) / 4.0)) {}
                }
            }
            (most)
        }
    }
}

/// Labels under a chart, each at a ratio of its width. A phone shows every other one.
pub(crate) fn axis<'a>(labels: impl IntoIterator<Item = (f64, &'a str)>) -> Markup {
    html! {
        svg.axis aria-hidden="true" {
            @for (number, (place, label)) in labels.into_iter().filter(|(place, _)| *place < 0.9).enumerate() {
                text.wide[number % 2 == 1] x=(share(place, 1.0)) y="15" { (label) }
            }
        }
    }
}

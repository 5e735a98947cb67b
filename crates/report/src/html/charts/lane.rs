//! One quantity over time, as a row among others with the same axis.

use std::fmt::Write;

use maud::{Markup, html};

use super::{Cells, explorable};
use crate::words::compact;

/// A row of a `div.lanes`. Its `shapes` have one unit of width for each of its `periods`, and reach from `floor` to `top`.
pub(crate) struct Lane<'a> {
    pub title: &'a str,
    pub words: &'a str,
    pub periods: usize,
    pub floor: f64,
    pub top: f64,
}

impl Lane<'_> {
    pub fn draw(&self, shapes: &Markup, cells: Option<Cells>) -> Markup {
        let label = format!("{}: {}", self.title, self.words);
        let chart = html! { svg.lane viewBox={ "0 0 " (self.periods) " 100" } preserveAspectRatio="none" role="img" aria-label=(label) { (shapes) } };
        html! {
            div { strong { (self.title) } small.muted { (self.words) } }
            div.ticks aria-hidden="true" { span { (compact(self.top)) } span { (compact(self.floor)) } }
            (explorable(&label, cells, chart))
        }
    }

    /// A step for each period, broken where nothing was measured.
    pub fn line<P>(&self, timeline: &[P], value: fn(&P) -> Option<f64>, is_filled: bool) -> String {
        let height = |level: f64| 100.0 - 94.0 * (level - self.floor) / (self.top - self.floor).max(f64::MIN_POSITIVE);
        let heights: Vec<(usize, Option<f64>)> =
            timeline.iter().map(|point| value(point).map(height)).enumerate().collect();
        let mut path = String::new();
        for run in heights.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
            let (start, Some(first)) = run[0] else { continue };
            let _ = write!(path, "M{start} {:.1}", if is_filled { 100.0 } else { first });
            run.iter().filter_map(|(_, height)| *height).for_each(|height| _ = write!(path, "V{height:.1}h1"));
            path += if is_filled { "V100Z" } else { "" };
        }
        path
    }
}

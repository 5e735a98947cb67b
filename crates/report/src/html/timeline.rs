//! Every signal and event of one thing on the same axis, so that what happened together stands together.

use std::fmt::Write;

use maud::{Markup, html};

use super::charts::{axis, bucket_bar, bucket_legend, share};
use super::parts::{Context, UNUSED, Width, gaps, panel, table, text, tiles};
use super::{Link, blocks, findings};
use crate::documents::{Event, Explanation, Inspection, Point};
use crate::page::Page;
use crate::pages::inspect::{SIGNALS, range};
use crate::words::{counted, hours, percent};

const MOST_EVENTS: usize = 100;
const LABELS: usize = 5;

pub(crate) fn body(inspection: &Inspection, rules: &[Explanation], current_url: Option<&Link>) -> Markup {
    let Inspection { header, total, teams, models, timeline, events, findings, .. } = inspection;
    let (context, mut rest) = (Context::new(header, total.amount, current_url), Page::default());
    inspection.add_costing(&mut rest, context.money_format);
    let lanes = html! {
        div.lanes {
            (gpus(timeline))
            @for (title, _, unit, value) in &SIGNALS[2..] {
                @if let Some((least, most, words)) = range(timeline, *value) {
                    @let floor = if *title == "loss" { least } else { 0.0 };
                    @let path = |is_filled| line(timeline, *value, floor, most, is_filled);
                    (lane(title, &format!("{words}{unit}"), timeline, &html! { path.blank d=(path(true)) {} path.line d=(path(false)) {} }))
                }
            }
            @for (kind, events) in inspection.marks() { (marks(kind, &events, timeline.len())) }
            div {}
            (axis(timeline.iter().enumerate().step_by(timeline.len().div_ceil(LABELS).max(1)).map(|(place, point)| (place as f64 / timeline.len() as f64, &*point.title))))
        }
    };
    let happened: Vec<&Event> = events.iter().filter(|event| event.kind != "finding").collect();
    let row = |event: &&Event| [&*event.title, event.kind, &event.place, &event.detail].map(text).into();
    let listed = html! {
        details {
            summary { "Show " (counted(happened.len().min(MOST_EVENTS), "event")) @if happened.len() > MOST_EVENTS { ", the last of " (happened.len()) } }
            (table(&["When", "What", "Where", "Detail"], happened[happened.len().saturating_sub(MOST_EVENTS)..].iter().map(row)))
        }
    };
    let spent = html! { (bucket_bar(&total.buckets, total.amount.gpu_hours, |amount| amount.gpu_hours)) (bucket_legend(&total.buckets)) };
    let serves = if models.is_empty() { String::new() } else { format!("Serves {}", models.join(", ")) };
    html! {
        (tiles([
            ("Cost", context.money_format.cost(total.amount), format!("{} GPU-hours", hours(total.amount.gpu_hours))),
            ("Unused", context.unused(total), UNUSED.to_owned()),
            ("Utilization", percent(total.utilization), "Of the GPUs that it held".to_owned()),
            ("Paid by", if teams.len() > 1 { counted(teams.len(), "team") } else { teams.first().cloned().unwrap_or("No team".to_owned()) }, serves),
        ]))
        div.grid {
            (panel(Width::Whole, "Timeline", "", lanes))
            (panel(Width::Whole, "What it was spent on", "", spent))
            @if !findings.is_empty() { (panel(Width::Whole, "Findings", findings::OVERLAP, findings::list(findings, MOST_EVENTS, rules, context))) }
            (blocks::panels(&rest, Width::Whole))
            @if !happened.is_empty() { (panel(Width::Whole, "Events", "", listed)) }
            (gaps(&header.gaps))
        }
    }
}

fn gpus(timeline: &[Point]) -> Markup {
    let (requested, used) = (SIGNALS[0].3, SIGNALS[1].3);
    let Some((_, most, held)) = range(timeline, requested) else { return html! {} };
    let words =
        format!("{held} requested, {} used", range(timeline, used).map_or("unknown".to_owned(), |(_, _, words)| words));
    let shapes = html! {
        path.blank d=(line(timeline, requested, 0.0, most, true)) {}
        path.used d=(line(timeline, used, 0.0, most, true)) {}
        path.line d=(line(timeline, requested, 0.0, most, false)) {}
    };
    lane("GPUs", &words, timeline, &shapes)
}

pub(crate) fn lane<P>(title: &str, words: &str, timeline: &[P], shapes: &Markup) -> Markup {
    html! {
        div { strong { (title) } small.muted { (words) } }
        svg.lane viewBox={ "0 0 " (timeline.len()) " 100" } preserveAspectRatio="none" role="img" aria-label={ (title) ": " (words) } { (shapes) }
    }
}

/// A step for each period, broken where nothing was measured.
pub(crate) fn line<P>(timeline: &[P], value: fn(&P) -> Option<f64>, floor: f64, top: f64, is_filled: bool) -> String {
    let heights = timeline
        .iter()
        .map(|point| value(point).map(|level| 100.0 - 94.0 * (level - floor) / (top - floor).max(f64::MIN_POSITIVE)));
    let (heights, mut path): (Vec<(usize, Option<f64>)>, _) = (heights.enumerate().collect(), String::new());
    for run in heights.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
        let (start, Some(first)) = run[0] else { continue };
        let _ = write!(path, "M{start} {:.1}", if is_filled { 100.0 } else { first });
        run.iter().filter_map(|(_, height)| *height).for_each(|height| _ = write!(path, "V{height:.1}h1"));
        path += if is_filled { "V100Z" } else { "" };
    }
    path
}

fn marks(kind: &str, events: &[&Event], periods: usize) -> Markup {
    let is_finding = events.iter().all(|event| event.kind == "finding");
    html! {
        div { strong { (kind) } @if is_finding { small.muted { "its longest stretch" } } }
        svg.marks role="img" aria-label={ (kind) ": " (counted(events.len(), "time")) } {
            rect.blank y="6" width="100%" height="2" {}
            @for event in events.iter().rev().take(MOST_EVENTS * 3) {
                rect.(if is_finding { "ink" } else { "over" }) x=(share(event.periods.0 as f64, periods as f64)) height="14" rx="2"
                    width=(share((event.periods.1 + 1).saturating_sub(event.periods.0) as f64, periods as f64)) {
                    title { (event.title) " " (event.place) " " (event.detail) }
                }
            }
        }
    }
}

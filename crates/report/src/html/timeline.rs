//! Every signal and event of one thing on the same axis, so that what happened together stands together.

use maud::{Markup, html};

use super::charts::{Cells, Lane, axis, bucket_bar, bucket_legend, share};
use super::parts::{Context, Width, gaps, panel, table, text, tiles};
use super::{Link, blocks, findings};
use crate::documents::{Event, Explanation, Inspection, Point};
use crate::page::Page;
use crate::pages::inspect::{SIGNALS, range};
use crate::words::{compact, counted, hours, percent};

const MOST_EVENTS: usize = 100;
const LABELS: usize = 5;

pub(crate) fn body(inspection: &Inspection, rules: &[Explanation], current_url: Option<&Link>) -> Markup {
    let Inspection { header, total, teams, models, timeline, events, findings, .. } = inspection;
    let (context, mut rest) = (Context::new(header, total.amount, current_url), Page::default());
    inspection.add_costing(&mut rest, context.money_format);
    let lanes = html! {
        div.lanes {
            (gpus(timeline, context))
            @for (title, _, unit, value) in &SIGNALS[2..] {
                @if let Some((least, top, words)) = range(timeline, *value) {
                    @let words = format!("{words}{unit}");
                    @let lane = Lane { title, words: &words, periods: timeline.len(), floor: if *title == "loss" { least } else { 0.0 }, top };
                    @let path = |is_filled| lane.line(timeline, *value, is_filled);
                    @let values = cells(timeline, context, |point| format!("{title} {}{unit}", figure(value(point))));
                    (lane.draw(&html! { path.blank d=(path(true)) {} path.line d=(path(false)) {} }, values))
                }
            }
            @for (kind, events) in inspection.marks() { (marks(kind, &events, timeline.len())) }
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
    let serves = match &models[..] {
        _ if inspection.subject.namespace.is_none() => "Apart from the time that no pod held".to_owned(),
        [] => String::new(),
        models => format!("Serves {}", models.join(", ")),
    };
    html! {
        (tiles([
            ("Cost", context.money_format.cost(total.amount), format!("{} GPU-hours", hours(total.amount.gpu_hours))),
            context.unused_tile(total),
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

fn gpus(timeline: &[Point], context: Context) -> Markup {
    let (requested, used) = (SIGNALS[0].3, SIGNALS[1].3);
    let all: fn(&Point) -> Option<f64> = |point| Some(point.requested_gpus + point.unallocated_gpus?);
    let Some((_, most, held)) = range(timeline, requested) else { return html! {} };
    let words =
        format!("{held} requested, {} used", range(timeline, used).map_or("unknown".to_owned(), |(_, _, words)| words));
    let top = range(timeline, all).map_or(most, |(_, top, _)| top);
    let lane = Lane { title: "GPUs", words: &words, periods: timeline.len(), floor: 0.0, top };
    let shapes = html! {
        path.unallocated d=(lane.line(timeline, all, true)) {}
        path.blank d=(lane.line(timeline, requested, true)) {}
        path.used d=(lane.line(timeline, used, true)) {}
        path.line d=(lane.line(timeline, requested, false)) {}
    };
    let value = |point: &Point| {
        let free = point.unallocated_gpus.map(|free| format!("\n{} unallocated", compact(free))).unwrap_or_default();
        format!("{} requested\n{} used{free}", compact(point.requested_gpus), figure(point.used_gpus))
    };
    lane.draw(&shapes, cells(timeline, context, value))
}

fn cells<'a>(timeline: &'a [Point], context: Context, value: impl Fn(&Point) -> String) -> Option<Cells<'a>> {
    context.current_url.map(|_| Cells {
        values: timeline.iter().map(|point| format!("{}\n{}", point.title, value(point))).collect(),
        columns: timeline.len(),
        edges: timeline.iter().map(|point| &*point.from).chain(timeline.last().map(|point| &*point.to)).collect(),
    })
}

fn figure(value: Option<f64>) -> String {
    value.map_or("unknown".to_owned(), compact)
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

//! Each queue's quota, use and waiting over time, and a form for other limits.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::{Header, QueuePoint, QueueRow, Queues};
use crate::html::charts::{Cells, Lane, axis, swatch};
use crate::html::parts::{Width, gaps, hidden_fields, panel};
use crate::html::{Link, blocks};
use crate::page::Page;
use crate::words;

const MOST_LANES: usize = 30;
const LABELS: usize = 4;

/// The page of the queues.
pub fn queues(queues: &Queues, current_url: &Link) -> PageContent {
    let mut page = Page::default();
    queues.add_figures(&mut page);
    let shown = || queues.queues.iter().take(MOST_LANES);
    let lanes = html! {
        div.lanes {
            @for row in shown() { (of_queue(&queues.title(row), row, &queues.header)) }
            @if let Some(QueueRow { timeline, .. }) = shown().next() {
                (axis(timeline.iter().enumerate().step_by(timeline.len().div_ceil(LABELS).max(1)).map(|(place, point)| {
                    (place as f64 / timeline.len() as f64, point.from.get(5..16).unwrap_or_default())
                })))
            }
        }
        ul.legend { li { (swatch("used")) "held" } li { (swatch("over")) "waiting" } li { "The line is the quota. Times are in UTC." } }
    };
    let typed = |name| current_url.values(name).collect::<Vec<_>>().join(",");
    let form = html! {
        form.manifests action="queues" {
            label { "Quotas, such as vision=16" input name="quota" value=(typed("quota")); }
            label { "Nodes, such as a100=12" input name="nodes" value=(typed("nodes")); }
            (hidden_fields(&current_url.to("queues")))
            button.button { "Replay" }
        }
    };
    let body = html! {
        div.grid {
            (blocks::panels(&page, Width::Whole))
            @if !queues.queues.is_empty() { (panel(Width::Whole, "Over time", "", lanes)) }
            (panel(Width::Whole, "What if", "The window's jobs are admitted again, under these limits.", form))
            (gaps(&queues.header.gaps))
        }
    };
    PageContent::new("Queues", &queues.header, body)
}

fn of_queue(title: &str, QueueRow { timeline, .. }: &QueueRow, header: &Header) -> Markup {
    let top =
        timeline.iter().map(|point| (point.used + point.waiting).max(point.quota.unwrap_or(0.0))).fold(0.0, f64::max);
    let words = format!("up to {} GPUs", words::gpus(top));
    let lane = Lane { title, words: &words, periods: timeline.len(), floor: 0.0, top };
    let path = |value: fn(&QueuePoint) -> Option<f64>, is_filled| lane.line(timeline, value, is_filled);
    let shapes = html! {
        path.over d=(path(|point| Some(point.used + point.waiting), true)) {}
        path.used d=(path(|point| Some(point.used), true)) {}
        path.line d=(path(|point| point.quota, false)) {}
    };
    let value = |point: &QueuePoint| {
        let quota = point.quota.map(|quota| format!("\nquota {}", words::gpus(quota))).unwrap_or_default();
        let (time, [held, waiting]) =
            (point.from.get(5..16).unwrap_or_default(), [point.used, point.waiting].map(words::gpus));
        format!("{time}\n{held} held\n{waiting} waiting{quota}")
    };
    let edges = timeline.iter().map(|point| &*point.from).chain(header.window.as_ref().map(|window| &*window.to));
    let cells = Cells { values: timeline.iter().map(value).collect(), columns: timeline.len(), edges: edges.collect() };
    lane.draw(&shapes, Some(cells))
}

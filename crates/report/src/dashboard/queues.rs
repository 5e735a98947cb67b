//! Each queue's quota, use and waiting over time, and a form for other limits.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::{QueuePoint, QueueRow, Queues};
use crate::html::charts::{axis, swatch};
use crate::html::parts::{Width, gaps, panel};
use crate::html::timeline::{lane, line};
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
            @for row in shown() { (of_queue(&queues.title(row), row)) }
            @if let Some(QueueRow { timeline, .. }) = shown().next() {
                div {}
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
            @for (name, value) in current_url.keeping_filters("queues").parameters { input type="hidden" name=(name) value=(value); }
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
    PageContent::new("Queues", &queues.header, current_url.at("api/v1/queues"), body)
}

fn of_queue(title: &str, QueueRow { timeline, .. }: &QueueRow) -> Markup {
    let top =
        timeline.iter().map(|point| (point.used + point.waiting).max(point.quota.unwrap_or(0.0))).fold(0.0, f64::max);
    let path = |value: fn(&QueuePoint) -> Option<f64>, is_filled| line(timeline, value, 0.0, top, is_filled);
    let shapes = html! {
        path.over d=(path(|point| Some(point.used + point.waiting), true)) {}
        path.used d=(path(|point| Some(point.used), true)) {}
        path.line d=(path(|point| point.quota, false)) {}
    };
    lane(title, &format!("up to {} GPUs", words::gpus(top)), timeline, &shapes)
}

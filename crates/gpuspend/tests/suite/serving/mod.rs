//! `serve`, the reports in HTML, the digest, and what is shipped to run them in a cluster.

mod access;
mod api;
pub(crate) mod chart;
mod controls;
mod digest;
mod guards;
mod legibility;
mod monitoring;
mod pages;

use crate::support::Sandbox;

/// The pages that the menu leads to.
const PAGES: [&str; 12] = [
    "",
    "explore",
    "teams",
    "cards",
    "findings",
    "plan",
    "compare",
    "statement",
    "forecast",
    "commit",
    "estimate",
    "queues",
];
/// A desktop and a phone.
const WIDTHS: [u32; 2] = [1440, 390];

/// Markup for a browser, for Slack, and for Prometheus' text format.
pub const MARKUP: &str = r#"<img src=x onerror=alert(1)>"\'&amp;<!channel>"#;

/// Two days in the store `history`, at 1 for a GPU-hour. `search` doubles on the second, and the team whose name is
/// markup leaves a notebook on.
pub fn two_days(settings: &str) -> Sandbox {
    let fleet = format!(
        r#"
        hours = 48
        node = [{{ gpus = 4 }}]
        pod = [
          {{ name = "search/api", gpus = [0], util = 60, labels = {{ team = "search" }} }},
          {{ name = "search/index", gpus = [1], util = 60, hours = [24, 48], labels = {{ team = "search" }} }},
          {{ name = "lab/notebook", gpus = [2], util = 0, kind = "StatefulSet", labels = {{ team = {MARKUP:?} }} }},
        ]"#
    );
    crate::billing::stored(&fleet, &format!("[[price]]\ngpu_hour = 1\n{settings}"))
}

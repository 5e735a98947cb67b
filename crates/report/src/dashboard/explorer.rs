//! Cost by one key, where a row leads to the next.

use maud::{Markup, html};

use super::PageContent;
use super::controls::KEYS;
use crate::documents::{Cost, Profile, Row};
use crate::html::parts::{Context, Width, choices, gaps, on_page, panel, tiles};
use crate::html::{Link, blocks, overview, spenders};
use crate::page::Page;
use crate::words::{counted, hours, percent};

const DRILL: [&str; 4] = ["cluster", "team", "workload", "pod"];
const BOUNDS: [&str; 4] = ["utilization_below", "utilization_above", "above", "below"];
const UNALLOCATED: &str = "(unallocated)";

/// The key below all those that the conditions of `current_url` have chosen.
pub fn next_key(current_url: &Link) -> &'static str {
    let has = |key: &str| conditions(current_url).any(|(chosen, _)| chosen == key);
    match DRILL.iter().rposition(|key| has(key)) {
        // Time that no pod held has no workload.
        _ if conditions(current_url).any(|(key, value)| value == UNALLOCATED && !key.ends_with('!')) => "node",
        _ if !has("workload") && (has("namespace") || has("model")) => "workload",
        Some(deepest) => DRILL[(deepest + 1).min(DRILL.len() - 1)],
        None => DRILL[0],
    }
}

/// The explorer.
pub fn explorer(cost: &Cost, profile: &Profile, current_url: &Link) -> PageContent {
    let (context, by) = (Context::new(&cost.header, cost.total.amount, Some(current_url)), cost.by.join(","));
    let keys = KEYS
        .into_iter()
        .chain(["day", "week"])
        .map(|key| (key.to_owned(), current_url.without(&["page"]).set("by", key), by == key));
    let rows =
        html! { (choices("Group by", keys)) (spenders::cost_table(cost, context, current_url, drill_down_link)) };
    let mut units = Page::default();
    cost.add_units(&mut units, on_page(&cost.rows, current_url), context.money_format);
    let body = html! {
        (options(cost, current_url))
        (summary_tiles(cost, context))
        div.grid {
            (panel(Width::Whole, "", "", rows))
            @if cost.total.amount.gpu_hours > 0.0 && cost.total.amount.gpu_hours == profile.total.amount.gpu_hours { (overview::over_time(Width::Whole, profile, context)) }
            (blocks::panels(&units, Width::Whole))
            (gaps(&cost.header.gaps))
        }
    };
    let content = PageContent::new("Explore", &cost.header, body);
    let workload =
        cost.rows.first().and_then(spenders::subject).zip(conditions(current_url).find(|(key, _)| *key == "workload"));
    let timeline =
        workload.zip(cost.rows.first().and_then(|row| row.key.get("kind"))).and_then(|((subject, (_, name)), kind)| {
            current_url.about(&crate::documents::Subject { kind: kind.clone(), name: name.to_owned(), ..subject })
        });
    timeline.into_iter().fold(content, |content, link| content.with_action("Its timeline", link))
}

/// Every team, each of which leads to its page.
pub fn teams(cost: &Cost, current_url: &Link) -> PageContent {
    let context = Context::new(&cost.header, cost.total.amount, Some(current_url));
    let page = |current_url: &Link, row: &Row| Some(current_url.to("team").with("name", row.key.get("team")?));
    let note = "What each team's pods held. (unallocated) is time that no pod held, and (none) is pods with no team.";
    let body = html! {
        (options(cost, current_url))
        (summary_tiles(cost, context))
        div.grid { (panel(Width::Whole, "Who paid", note, spenders::cost_table(cost, context, current_url, page))) (gaps(&cost.header.gaps)) }
    };
    PageContent::new("Teams", &cost.header, body)
}

/// The parameters that change what the figures are of.
fn options(cost: &Cost, current_url: &Link) -> Markup {
    html! {
        @for name in BOUNDS { @for value in current_url.values(name) {
            @let (figure, side) = name.split_once('_').unwrap_or((current_url.values("sort").next().unwrap_or("cost"), name));
            p.notice { "Only the rows in which “" (figure) "” is " (side) " " (value) "." }
        } }
        @if cost.total.shared_gpu_hours > 0.0 { p.notice { "Each row has its share of the time that no pod held. A team's page and a timeline do not." } }
    }
}

fn summary_tiles(Cost { total, rows, omitted_rows, by, .. }: &Cost, context: Context) -> Markup {
    tiles([
        (
            "Spent",
            context.money_format.cost(total.amount),
            format!("In {}", counted(rows.len() + omitted_rows, if by.len() == 1 { "row" } else { "combination" })),
        ),
        context.unused_tile(total),
        ("Utilization", percent(total.utilization), "Of the GPUs that pods held".to_owned()),
        ("GPU-hours", hours(total.amount.gpu_hours), "GPUs times hours".to_owned()),
    ])
}

/// A pod and a node lead to their timelines, and any other row to what it is made of.
fn drill_down_link(current_url: &Link, row: &Row) -> Option<Link> {
    let (first, value) = row.key.first()?;
    if matches!(&**first, "pod" | "node") && value != UNALLOCATED {
        return current_url.about(&spenders::subject(row)?);
    }
    let is_new = |(key, value): &(&String, &String)| {
        conditions(current_url).filter(|(chosen, _)| *chosen == *key).map(|(_, chosen)| chosen).ne([&***value])
    };
    let pairs = row.key.iter().skip(1).chain(row.key.first()).filter(is_new);
    Some(pairs.fold(current_url.without(&["by", "limit", "page"]).without(&BOUNDS), |link, (key, value)| {
        link.narrowed(key, value)
    }))
}

/// Each condition as its key and its value. That of `team!=x` has the key `team!`.
fn conditions(current_url: &Link) -> impl Iterator<Item = (&str, &str)> {
    let pairs = current_url.values("where").filter_map(|condition| condition.split_once('='));
    pairs.map(|(key, value)| (key, value.strip_prefix('=').unwrap_or(value)))
}

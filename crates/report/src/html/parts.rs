//! The pieces that every page is made of.

use maud::{Markup, html};

use super::Link;
use crate::documents::{Amount, Gap, Header, Subject, Total};
use crate::words::{MoneyFormat, apportioned, compact, hours};

/// The rows of a long table, or the findings, that one page shows.
pub const PAGE_LENGTH: usize = 50;
pub(crate) const WASTE_AND_UNUSED: &str = "Waste is time that was idle, failed, unallocated or empty. Unused is waste, and the unworked part of busy GPUs. \
    A job has failed only if it fails within the window.";
/// Marks an estimate. Beside digits, `~` passes for a minus.
pub(crate) const ABOUT: &str = "≈";

/// What a page's figures have in common.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub money_format: MoneyFormat<'a>,
    /// Where nothing has a price, charts are of hours.
    pub is_priced: bool,
    /// The page itself. A file has none, and no links.
    pub current_url: Option<&'a Link>,
}

impl<'a> Context<'a> {
    pub fn new(header: &'a Header, total: Amount, current_url: Option<&'a Link>) -> Self {
        let is_priced = total.cost > 0.0 || total.unpriced_gpu_hours == 0.0;
        Self { money_format: MoneyFormat::fitting(&header.currency, total.cost), is_priced, current_url }
    }

    pub fn weight(self, amount: &Amount) -> f64 {
        if self.is_priced { amount.cost } else { amount.gpu_hours }
    }

    pub fn figure(self, amount: &Amount) -> String {
        if self.is_priced { self.money_format.cost(*amount) } else { format!("{} h", hours(amount.gpu_hours)) }
    }

    /// What `total` is known not to have used.
    pub fn unused(self, total: &Total) -> String {
        let unused = total
            .buckets
            .iter()
            .filter(|(bucket, _)| !["used", "unmeasured"].contains(*bucket))
            .fold(Amount::default(), |sum, (_, amount)| sum + *amount);
        let is_known = total.utilization.is_some() || unused.gpu_hours > 0.0;
        if is_known {
            self.money_format.cost(Amount { cost: total.unused_cost, ..unused })
        } else {
            "unknown".to_owned()
        }
    }

    /// The tile of what `total` did not use, which says how much of that is waste.
    pub fn unused_tile(self, total: &Total) -> (&'static str, String, String) {
        let (waste, underused) = (self.waste(total), self.money_format.cost(total.buckets["underused"]));
        ("Unused", self.unused(total), format!("{waste} of waste, and {underused} that busy GPUs left unused"))
    }

    /// What `total` is known to have wasted.
    pub fn waste(self, total: &Total) -> String {
        let waste = ["idle", "failed", "unallocated", "empty"].map(|bucket| total.buckets[bucket]);
        let waste = waste.into_iter().fold(Amount::default(), |sum, amount| sum + amount);
        let is_known = total.utilization.is_some() || waste.gpu_hours > 0.0 || total.amount.gpu_hours == 0.0;
        if is_known { self.money_format.cost(waste) } else { "unknown".to_owned() }
    }

    /// Rounded so that they add up to their total.
    pub fn figures<'b>(self, parts: impl Iterator<Item = &'b Amount> + Clone) -> Vec<String> {
        let costs =
            apportioned(&parts.clone().map(|amount| amount.cost).collect::<Vec<_>>(), self.money_format.decimals);
        parts.zip(costs).map(|(amount, cost)| self.figure(&Amount { cost, ..*amount })).collect()
    }

    /// A weight, short enough for an axis.
    pub fn tick(self, weight: f64) -> String {
        if self.is_priced { self.money_format.around(&compact(weight)) } else { format!("{} h", compact(weight)) }
    }

    /// `text`, which leads to the page that `target` makes of this one.
    pub fn link(self, text: &str, target: impl FnOnce(&Link) -> Option<Link>) -> Markup {
        html! { @if let Some(link) = self.current_url.and_then(target) { a href=(link) { (text) } } @else { (text) } }
    }

    pub fn subject(self, subject: &Subject) -> Markup {
        html! {
            span.name { (self.link(&subject.path(), |current_url| current_url.about(subject))) }
            " " span.muted { (subject.kind) " in " (subject.cluster) }
        }
    }
}

/// How much of a row a panel takes on a wide screen.
#[derive(Clone, Copy)]
pub(crate) enum Width {
    Third,
    Half,
    TwoThirds,
    Whole,
}

pub(crate) fn panel(width: Width, title: &str, note: &str, body: Markup) -> Markup {
    let class = ["third", "half", "two-thirds", "whole"][width as usize];
    html! {
        section.panel.(class) {
            @if !title.is_empty() { h2 { (title) } }
            @if !note.is_empty() { p.note { (note) } }
            (body)
        }
    }
}

/// Each is a label, a figure, and a remark.
pub(crate) fn tiles(all: impl IntoIterator<Item = (&'static str, String, String)>) -> Markup {
    html! {
        dl.tiles {
            @for (label, figure, remark) in all {
                div.tile { dt { (label) } dd.figure { (figure) } dd.muted { (remark) } }
            }
        }
    }
}

/// A table that scrolls sideways by itself, by the keyboard too. A title that starts with `>` is over numbers, and one
/// with `~` over bars.
pub(crate) fn table(titles: &[&str], rows: impl IntoIterator<Item = Vec<Markup>>) -> Markup {
    ordered_table(titles, |_| None, rows)
}

/// The same, where `order` gives a column's link, and says whether the rows ascend or descend by it.
pub(crate) fn ordered_table(
    titles: &[&str],
    order: impl Fn(usize) -> Option<(Link, Option<&'static str>)>,
    rows: impl IntoIterator<Item = Vec<Markup>>,
) -> Markup {
    let class = |column: usize| match titles.get(column) {
        Some(title) if title.starts_with('>') => Some("number"),
        Some(title) if title.contains('~') => Some("plot"),
        _ => None,
    };
    html! {
        div.scrolls tabindex="0" {
            table {
                thead { tr { @for (column, title) in titles.iter().enumerate() {
                    @match (title.trim_matches(['>', '~']), order(column)) {
                        ("", _) => td class=[class(column)] {},
                        (title, Some((link, way))) => th scope="col" class=[class(column)] aria-sort=[way] { a href=(link) { (title) } },
                        (title, None) => th scope="col" class=[class(column)] { (title) },
                    }
                } } }
                tbody { @for row in rows {
                    tr { @for (column, cell) in row.into_iter().enumerate() { td class=[class(column)] { (cell) } } }
                } }
            }
        }
    }
}

/// The part of `all` that the page of `current_url` shows.
pub(crate) fn on_page<'a, T>(all: &'a [T], current_url: &Link) -> &'a [T] {
    all.chunks(PAGE_LENGTH).nth(current_url.page() - 1).unwrap_or_default()
}

/// The links to the pages before and after, if `count` rows need several.
pub(crate) fn pager(count: usize, current_url: &Link) -> Markup {
    let (page, last) = (current_url.page(), count.div_ceil(PAGE_LENGTH));
    html! {
        @if last > 1 || page > 1 {
            nav.pager aria-label="More rows" {
                @if page > 1 { a.button href=(current_url.set("page", (page - 1).min(last).to_string())) { "Previous" } }
                span.muted { "Page " (page) " of " (last) }
                @if page < last { a.button href=(current_url.set("page", (page + 1).to_string())) { "Next" } }
            }
        }
    }
}

/// The parameters of `link`, for a form that keeps them.
pub(crate) fn hidden_fields(link: &Link) -> Markup {
    html! { @for (name, value) in &link.parameters { input type="hidden" name=(name) value=(value); } }
}

pub(crate) fn text(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

/// `mood` is `good`, `bad` or `plain`.
pub(crate) fn badge(mood: &str, text: &str) -> Markup {
    html! { span.badge.(mood) { (text) } }
}

pub(crate) fn nothing(words: &str) -> Markup {
    html! { p.nothing { (words) } }
}

/// Links of which one may be chosen.
pub(crate) fn choices(label: &str, all: impl IntoIterator<Item = (String, Link, bool)>) -> Markup {
    html! {
        nav.choices aria-label=(label) {
            @for (text, link, is_chosen) in all { a href=(link) aria-current=[is_chosen.then_some("true")] { (text) } }
        }
    }
}

/// What a reader must know before any figure.
pub(crate) fn notices(header: &Header) -> Markup {
    html! {
        @if !header.complete {
            p.notice.bad role="alert" {
                strong { "Incomplete. " } "Part of the data could not be read, so figures may be too small or misplaced. "
                a href="#gaps" { "See the gaps." }
            }
        }
        @for gap in header.holes().take(3) { p.notice.bad { (gap.message) } }
        @if header.gaps.iter().any(|gap| gap.code == "estimated-price") { p.notice { "Some prices are estimates. " a href="#gaps" { "See the gaps." } } }
        @if header.synthetic { p.notice { "Synthetic demo data: an invented fleet at real list prices." } }
        @if !header.filters.is_empty() { p.notice { "Only where " (header.filters.join(" and ")) "." } }
    }
}

pub(crate) fn gaps(gaps: &[Gap]) -> Markup {
    let list = html! {
        ul.entries #gaps {
            @for gap in gaps { li { (badge("plain", &gap.code)) " " (gap.message) p.muted { (with_code(&gap.remedy)) } } }
        }
    };
    html! { @if !gaps.is_empty() { (panel(Width::Whole, "What could not be seen", "Unknown is never counted as zero.", list)) } }
}

/// Our own words, in which backticks mark code.
pub(crate) fn with_code(words: &str) -> Markup {
    html! { @for (place, part) in words.split('`').enumerate() { @if place % 2 == 1 { code { (part) } } @else { (part) } } }
}

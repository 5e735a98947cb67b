//! The pieces that every page is made of.

use maud::{Markup, html};

use super::Link;
use crate::documents::{Amount, Gap, Header, Subject, Total};
use crate::words::{MoneyFormat, apportioned, compact, hours};

pub(crate) const UNUSED: &str = "Waste, and what was underused";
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
/// that ends with `?` over a column that a phone leaves out.
pub(crate) fn table(titles: &[&str], rows: impl IntoIterator<Item = Vec<Markup>>) -> Markup {
    let class = |column: usize| {
        let title = titles.get(column).copied().unwrap_or_default();
        let classes =
            [(title.starts_with('>'), "number"), (title.ends_with('?'), "wide"), (title.contains('~'), "plot")];
        Some(classes.into_iter().filter(|(applies, _)| *applies).map(|(_, class)| class).collect::<Vec<_>>().join(" "))
            .filter(|joined| !joined.is_empty())
    };
    html! {
        div.scrolls {
            table {
                thead { tr { @for (column, title) in titles.iter().enumerate() {
                    th scope="col" class=[class(column)] { (title.trim_matches(['>', '?', '~'])) }
                } } }
                tbody { @for row in rows {
                    tr { @for (column, cell) in row.into_iter().enumerate() { td class=[class(column)] { (cell) } } }
                } }
            }
        }
    }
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

//! The question box, and what it leads to.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::{Asked, Subject, Told};
use crate::html::parts::{Width, hidden_fields, panel, table, text, with_code};
use crate::html::{Link, blocks};
use crate::page::Block;
use crate::{Detail, Render};

pub(super) fn question_box(current_url: &Link) -> Markup {
    html! {
        form.ask action="ask" role="search" {
            input name="question" type="search" maxlength="500" aria-label="A name, or a question in plain English"
                placeholder="Find a team, workload, pod or node, or ask: which teams waste the most?" value=[current_url.values("question").next()];
            (hidden_fields(&current_url.to("ask")))
            button.button { "Go" }
        }
    }
}

/// The sentence and the command, above the `page` that shows the same. That page is at `link`.
pub fn answered(Asked { told, notes, .. }: &Asked, page: PageContent, link: &Link) -> PageContent {
    let body = html! { (said(told, notes)) (page.body) };
    PageContent { title: "Answer".to_owned(), body, ..page }.with_action("Open as a page", link.clone())
}

/// The same, above the tables of a command that has no page.
pub fn asked(Asked { header, told, notes, answer, .. }: &Asked) -> PageContent {
    let mut page = answer.page(Detail::Brief);
    // The frame has the title and the notices.
    let opening = 1 + usize::from(matches!(page.0.get(1), Some(Block::Lines(_))) && header.has_notices());
    page.0.drain(..opening.min(page.0.len()));
    PageContent::new("Answer", header, html! { (said(told, notes)) div.grid { (blocks::panels(&page, Width::Whole)) } })
}

fn said(told: &Told, notes: &[String]) -> Markup {
    html! {
        section.panel {
            p.said { (told.sentence) }
            @for note in notes { p.note { (with_code(note)) } }
            pre.muted { (told.line) }
        }
    }
}

/// For a name that several things have, or that is part of their names.
pub fn matches(subjects: &[Subject], current_url: &Link) -> PageContent {
    let row = |subject: &Subject| {
        let name = html! { span.name { a href=[current_url.about(subject)] { (subject.path()) } } };
        vec![name, text(&subject.kind), text(&subject.cluster)]
    };
    let found = table(&["Name", "Kind", "Cluster"], subjects.iter().map(row));
    PageContent::bare("Found", html! { div.grid { (panel(Width::Whole, "", "", found)) } })
}

/// For an empty question.
pub fn examples(current_url: &Link) -> PageContent {
    PageContent::bare(
        "Ask",
        html! { div.grid { (panel(Width::Whole, "These can be asked", "", links(&questions::EXAMPLES, current_url))) } },
    )
}

/// For a question that is refused.
pub fn unclear(refusal: &questions::Refusal, current_url: &Link) -> PageContent {
    let near = refusal.suggestions(current_url.values("question").next().unwrap_or_default());
    let body = html! { p.said role="alert" { (with_code(&refusal.to_string())) } h2 { (refusal.heading()) } (links(&near, current_url)) };
    PageContent::bare("No answer", html! { div.grid { (panel(Width::Whole, "", "", body)) } })
}

fn links(questions: &[impl AsRef<str>], current_url: &Link) -> Markup {
    html! { ul.entries { @for question in questions { li { a href=(current_url.to("ask").with("question", question.as_ref())) { (question.as_ref()) } } } } }
}

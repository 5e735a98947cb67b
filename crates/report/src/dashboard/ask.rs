//! The question box, and what it leads to.

use maud::{Markup, html};

use super::PageContent;
use crate::documents::Asked;
use crate::html::parts::{Width, panel, with_code};
use crate::html::{Link, blocks};
use crate::page::Block;
use crate::{Detail, Render};

pub(super) fn question_box(current_url: &Link) -> Markup {
    html! {
        form.ask action="ask" role="search" {
            input name="question" type="search" maxlength="500" aria-label="A question in plain English"
                placeholder="Ask: which teams waste the most?" value=[current_url.values("question").next()];
            @for (name, value) in current_url.to("ask").parameters { input type="hidden" name=(name) value=(value); }
            button.button { "Ask" }
        }
    }
}

/// The sentence, the command, and that command's tables.
pub fn asked(Asked { header, told, notes, answer, .. }: &Asked, current_url: &Link) -> PageContent {
    let mut page = answer.page(Detail::Brief);
    // The frame has the title and the notices.
    let opening = 1 + usize::from(matches!(page.0.get(1), Some(Block::Lines(_))) && header.has_notices());
    page.0.drain(..opening.min(page.0.len()));
    let said = html! {
        p.said { (told.sentence) }
        @for note in notes { p.note { (with_code(note)) } }
        pre.muted { (told.line) }
    };
    let mut json = current_url.at("api/v1/ask");
    if told.command.iter().any(|argument| argument == "--window" || argument == "--from") {
        json = json.without(&["window", "from", "to"]);
    }
    PageContent::new(
        "Answer",
        header,
        json,
        html! { div.grid { (panel(Width::Whole, "", "", said)) (blocks::panels(&page, Width::Whole)) } },
    )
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
    let near = questions::Refusal::near(current_url.values("question").next().unwrap_or_default());
    let body = html! { p.said role="alert" { (with_code(&refusal.to_string())) } h3 { "These can be asked" } (links(&near, current_url)) };
    PageContent::bare("No answer", html! { div.grid { (panel(Width::Whole, "", "", body)) } })
}

fn links(questions: &[&str], current_url: &Link) -> Markup {
    html! { ul.entries { @for question in questions { li { a href=(current_url.to("ask").with("question", *question)) { (question) } } } } }
}

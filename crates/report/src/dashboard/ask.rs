//! The question box, and what it leads to.

use maud::{Markup, html};

use super::Screen;
use crate::documents::Asked;
use crate::html::parts::{Width, panel, with_code};
use crate::html::{Link, blocks};
use crate::page::Block;
use crate::{Detail, Render};

pub(super) fn question_box(here: &Link) -> Markup {
    html! {
        form.ask action="ask" role="search" {
            input name="question" type="search" maxlength="500" aria-label="A question in plain English"
                placeholder="Ask: which teams waste the most?" value=[here.values("question").next()];
            @for (name, value) in here.to("ask").parameters { input type="hidden" name=(name) value=(value); }
            button.button { "Ask" }
        }
    }
}

/// The sentence, the command, and that command's tables.
pub fn asked(Asked { header, told, notes, answer, .. }: &Asked, here: &Link) -> Screen {
    let mut page = answer.page(Detail::Brief);
    // The frame has the title and the notices.
    let opening = 1 + usize::from(matches!(page.0.get(1), Some(Block::Lines(_))) && header.has_notices());
    page.0.drain(..opening.min(page.0.len()));
    let said = html! {
        p.said { (told.sentence) }
        @for note in notes { p.note { (with_code(note)) } }
        pre.muted { (told.line) }
    };
    let mut json = here.at("api/v1/ask");
    if told.command.iter().any(|argument| argument == "--window" || argument == "--from") {
        json = json.without(&["window", "from", "to"]);
    }
    Screen::new(
        "Answer",
        header,
        json,
        html! { div.grid { (panel(Width::Whole, "", "", said)) (blocks::panels(&page, Width::Whole)) } },
    )
}

/// For an empty question.
pub fn examples(here: &Link) -> Screen {
    Screen::bare(
        "Ask",
        html! { div.grid { (panel(Width::Whole, "These can be asked", "", links(&questions::EXAMPLES, here))) } },
    )
}

/// For a question that is refused.
pub fn unclear(refusal: &questions::Refusal, here: &Link) -> Screen {
    let near = questions::Refusal::near(here.values("question").next().unwrap_or_default());
    let body = html! { p.said role="alert" { (with_code(&refusal.to_string())) } h3 { "These can be asked" } (links(&near, here)) };
    Screen::bare("No answer", html! { div.grid { (panel(Width::Whole, "", "", body)) } })
}

fn links(questions: &[&str], here: &Link) -> Markup {
    html! { ul.entries { @for question in questions { li { a href=(here.to("ask").with("question", *question)) { (question) } } } } }
}

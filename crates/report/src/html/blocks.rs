//! Any [`Page`], as panels.

use maud::{Markup, html};

use super::parts;
use super::parts::{Width, panel};
use crate::page::{Block, Page, Text, Tone};

/// The file of a document that has no layout of its own.
pub(crate) fn file(page: &Page) -> String {
    let title = page.0.iter().find_map(|block| if let Block::Title(title) = block { Some(&**title) } else { None });
    super::bare_file(title.unwrap_or("gpuspend"), None, &html! { div.grid { (panels(page, Width::Whole)) } })
}

/// A panel for each heading.
pub(crate) fn panels(page: &Page, width: Width) -> Markup {
    html! {
        @for blocks in page.0.chunk_by(|_, next| !matches!(next, Block::Heading(_))) {
            @let title = if let Block::Heading(title) = &blocks[0] { title.as_str() } else { "" };
            @if !matches!(blocks, [Block::Title(_)]) { (panel(width, title, "", html! { @for part in blocks { (block(part)) } })) }
        }
    }
}

pub(crate) fn block(block: &Block) -> Markup {
    match block {
        Block::Title(_) | Block::Heading(_) => html! {},
        Block::Lines(lines) => html! { @for line in lines { p { (styled(line)) } } },
        Block::Table(table) => {
            let titles: Vec<String> = table
                .columns
                .iter()
                .map(|column| format!("{}{}", if column.is_number { ">" } else { "" }, column.title))
                .collect();
            let titles: Vec<&str> = titles.iter().map(String::as_str).collect();
            parts::table(&titles, table.rows.iter().map(|row| row.iter().map(styled).collect()))
        }
        Block::List(items) => html! {
            ul.entries { @for item in items { li { (styled(&item.lead)) @for line in &item.lines { p { (styled(line)) } } } } }
        },
        Block::Code(_, code) => html! { pre { (code) } },
    }
}

fn styled(Text { text, tone }: &Text) -> Markup {
    match tone {
        Tone::Plain | Tone::Bucket(_) => html! { (text) },
        Tone::Strong => html! { strong { (text) } },
        Tone::Faint => html! { span.muted { (text) } },
        Tone::Alarm => html! { strong.alarm { (text) } },
    }
}

use super::plain;
use crate::page::{Block, Item, Page, Table, Text, Tone};

pub(crate) fn draw(page: &Page) -> String {
    let block = |block: &Block| match block {
        Block::Title(text) => format!("# {}", escaped(text)),
        Block::Heading(text) => format!("## {}", escaped(text)),
        Block::Lines(lines) => lines.iter().map(styled).collect::<Vec<_>>().join("\\\n"),
        Block::Table(table) => grid(table),
        Block::List(items) => items.iter().map(item).collect::<Vec<_>>().join("\n"),
        Block::Code(language, text) => {
            format!("```{language}\n{}\n```", text.lines().map(plain).collect::<Vec<_>>().join("\n"))
        }
    };
    page.0.iter().map(block).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn item(item: &Item) -> String {
    format!("- {}", [&item.lead].into_iter().chain(&item.lines).map(styled).collect::<Vec<_>>().join("\\\n  "))
}

fn grid(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = line(table.columns.iter().map(|column| escaped(&column.title)).collect());
    let rule =
        line(table.columns.iter().map(|column| if column.is_number { "--:" } else { "---" }.to_owned()).collect());
    [header, rule]
        .into_iter()
        .chain(table.rows.iter().map(|row| line(row.iter().map(styled).collect())))
        .collect::<Vec<_>>()
        .join("\n")
}

fn styled(text: &Text) -> String {
    let escaped = escaped(text.text.trim());
    if matches!(text.tone, Tone::Strong | Tone::Alarm) && !escaped.is_empty() {
        format!("**{escaped}**")
    } else {
        escaped
    }
}

/// Text in which nothing is markup: no tag, link, table cell or formula. An underscore within a word is none either.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = plain(text).chars().collect();
    let is_letter = |index: Option<usize>| {
        index.and_then(|index| letters.get(index)).is_some_and(|letter| letter.is_alphanumeric())
    };
    let mut safe = String::new();
    for (index, letter) in letters.iter().enumerate() {
        match letter {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '_' if is_letter(index.checked_sub(1)) && is_letter(Some(index + 1)) => safe.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => safe.extend(['\\', *letter]),
            _ => safe.push(*letter),
        }
    }
    safe
}

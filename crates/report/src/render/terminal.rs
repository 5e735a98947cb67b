use std::ops::Range;

use anstyle::{Ansi256Color, AnsiColor, Reset, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::plain;
use crate::page::{Block, Page, Table, Text, Tone};

/// Prose is hard to read in longer lines.
const WIDEST_PROSE: usize = 100;
const GUTTER: &str = "  ";
/// Blues for work, warm colours for waste and grey for the unknown, which colour-blind readers tell apart too.
const BUCKET_COLOURS: [u8; 7] = [32, 110, 214, 160, 245, 175, 166];

pub(crate) fn draw(page: &Page, columns: usize) -> String {
    let prose = columns.min(WIDEST_PROSE);
    let mut lines: Vec<String> = Vec::new();
    let mut follows_heading = true;
    for block in &page.0 {
        let is_tight = matches!(block, Block::Table(table) if table.is_summary);
        lines.extend((!follows_heading && !is_tight).then(String::new));
        follows_heading = matches!(block, Block::Heading(_) | Block::Title(_));
        match block {
            Block::Title(text) | Block::Heading(text) => lines.extend(wrapped(&Tone::Strong.of(text), "", prose)),
            Block::Lines(texts) => lines.extend(texts.iter().flat_map(|text| wrapped(text, "", prose))),
            Block::Table(table) => lines.extend(grid(table, columns)),
            Block::Code(_, text) => {
                lines.extend(text.lines().map(|line| format!("  {}", plain(line)).trim_end().to_owned()))
            }
            Block::List(items) => {
                for item in items {
                    lines.extend(wrapped(&item.lead, "  ", prose));
                    lines.extend(item.lines.iter().flat_map(|text| wrapped(text, "    ", prose)));
                }
            }
        }
    }
    lines.join("\n") + "\n"
}

fn wrapped(text: &Text, indent: &str, columns: usize) -> Vec<String> {
    let options = Options::new(columns.saturating_sub(indent.len()).max(1)).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&plain(&text.text), options)
        .iter()
        .map(|line| format!("{indent}{}", painted(line, text.tone)))
        .collect()
}

/// A name is never broken to make a table fit, so that it can be copied and searched for. A row that is too wide has its
/// figures on a line of their own, and a summary's row is cut short.
fn grid(table: &Table, columns: usize) -> Vec<String> {
    let header: Vec<Text> = table.columns.iter().map(|column| Tone::Faint.of(&column.title)).collect();
    let rows: Vec<&Vec<Text>> = (!table.is_summary).then_some(&header).into_iter().chain(&table.rows).collect();
    let width = |cell: &Text| display_width(&plain(&cell.text));
    let widest = |index: usize| rows.iter().map(|row| width(&row[index])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table.columns.len()).map(widest).collect();
    let joined = |row: &[Text], range: Range<usize>| -> String {
        let cell = |index: usize| {
            let (text, padding) =
                (painted(&plain(&row[index].text), row[index].tone), " ".repeat(widths[index] - width(&row[index])));
            if table.columns[index].is_number {
                format!("{GUTTER}{padding}{text}")
            } else {
                format!("{GUTTER}{text}{padding}")
            }
        };
        range.map(cell).collect::<String>().trim_end().to_owned()
    };
    let first_number = table.columns.iter().position(|column| column.is_number).unwrap_or(widths.len());
    let whole: Vec<String> = rows.iter().map(|row| joined(row, 0..widths.len())).collect();
    if table.is_summary || whole.iter().all(|line| display_width(line) <= columns) {
        return whole.iter().map(|line| cut(line, columns)).collect();
    }
    let row = |row: &&Vec<Text>| {
        let (names, figures) = (joined(row, 0..first_number), joined(row, first_number..widths.len()));
        let after = |names: &str| {
            format!(
                "{names}{}{figures}",
                " ".repeat(columns.saturating_sub(display_width(names) + display_width(&figures)))
            )
        };
        if display_width(&names) + display_width(&figures) <= columns {
            return vec![after(&names)];
        }
        let names =
            if display_width(&names) <= columns { vec![names] } else { unaligned(&row[..first_number], columns) };
        names.into_iter().chain([after("")]).collect()
    };
    rows.iter().flat_map(row).map(|line| line.trim_end().to_owned()).filter(|line| !line.is_empty()).collect()
}

fn unaligned(cells: &[Text], columns: usize) -> Vec<String> {
    let text = cells.iter().map(|cell| plain(&cell.text)).collect::<Vec<_>>().join(GUTTER);
    let options = Options::new(columns - GUTTER.len()).word_splitter(WordSplitter::NoHyphenation).break_words(false);
    textwrap::wrap(&text, options).iter().map(|line| format!("{GUTTER}{}", painted(line, cells[0].tone))).collect()
}

fn cut(line: &str, columns: usize) -> String {
    if display_width(line) <= columns {
        return line.to_owned();
    }
    let lines = textwrap::wrap(line, Options::new(columns - 1).word_splitter(WordSplitter::NoHyphenation));
    format!("{}…{}", lines[0], if line.contains('\x1b') { Reset.to_string() } else { String::new() })
}

fn painted(text: &str, tone: Tone) -> String {
    let style = match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Faint => Style::new().dimmed(),
        Tone::Alarm => AnsiColor::Red.on_default().bold(),
        Tone::Bucket(index) => Ansi256Color(BUCKET_COLOURS[index % BUCKET_COLOURS.len()]).on_default(),
    };
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

use anstyle::{Ansi256Color, AnsiColor, Style};
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Row, Width, presets};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::plain;
use crate::page::{Block, Page, Table, Text, Tone};

/// Prose is hard to read in longer lines.
const WIDEST_PROSE: usize = 100;
const NARROWEST_COLUMN: usize = 8;
const GUTTER: usize = 2;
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
            Block::Toml(text) => lines.extend(text.lines().map(|line| format!("  {line}").trim_end().to_owned())),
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

fn grid(table: &Table, columns: usize) -> Vec<String> {
    let header: Vec<Text> = table.columns.iter().map(|column| Tone::Faint.of(&column.title)).collect();
    let rows: Vec<&Vec<Text>> = (!table.is_summary).then_some(&header).into_iter().chain(&table.rows).collect();
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Disabled)
        .set_truncation_indicator("…");
    for cells in &rows {
        let mut row = Row::from(cells.iter().map(|cell| painted(&plain(&cell.text), cell.tone)).collect::<Vec<_>>());
        if table.is_summary {
            row.max_height(1);
        }
        grid.add_row(row);
    }
    for ((column, own), width) in grid.column_iter_mut().zip(&table.columns).zip(widths(table, &rows, columns)) {
        column
            .set_padding((GUTTER as u16, 0))
            .set_constraint(ColumnConstraint::Absolute(Width::Fixed((width + GUTTER) as u16)));
        column.set_cell_alignment(if own.is_number { CellAlignment::Right } else { CellAlignment::Left });
    }
    grid.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Each column as wide as its content. If that is too much, the widest text gives way; a number never does.
fn widths(table: &Table, rows: &[&Vec<Text>], columns: usize) -> Vec<usize> {
    let widest =
        |index: usize| rows.iter().filter_map(|row| row.get(index)).map(|cell| display_width(&plain(&cell.text))).max();
    let mut widths: Vec<usize> =
        (0..table.columns.len()).map(|index| widest(index).unwrap_or(0).clamp(1, columns)).collect();
    while widths.iter().map(|width| width + GUTTER).sum::<usize>() > columns {
        let texts = widths
            .iter_mut()
            .zip(&table.columns)
            .filter(|(width, column)| !column.is_number && **width > NARROWEST_COLUMN);
        let Some(widest) = texts.map(|(width, _)| width).max() else { break };
        *widest -= 1;
    }
    widths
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

//! The documents that users get, and their renderings.
//!
//! The types in [`documents`] are the JSON contract: fields are only ever added. Each document lays itself out once,
//! as a page, from which the terminal, Markdown and plain HTML are drawn. Some have HTML with charts of their own.
//! Nothing here knows how a figure is computed.

pub mod dashboard;
pub mod documents;
mod focus;
pub mod html;
mod metrics;
mod page;
mod pages;
mod render;
mod sentence;
mod words;

use serde::Serialize;

pub use self::metrics::Metrics;
use self::page::Page;
pub use self::pages::digest::chat_message;
use self::render::csv::Sheet;
pub use self::render::plain;
pub use self::sentence::sentence;

/// A way of writing a document out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text of this many columns, with ANSI styles that the caller may strip.
    Terminal(usize),
    /// JSON.
    Json,
    /// GitHub's Markdown.
    Markdown,
    /// One table, with a header.
    Csv,
    /// One file, which needs no other.
    Html,
}

/// How much of a long list a page shows. JSON and CSV always have everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The largest few.
    Brief,
    /// All of it.
    Full,
}

/// A document that can be written out in every format.
pub trait Render: Serialize {
    /// Its layout for people.
    fn page(&self, detail: Detail) -> Page;

    /// Its rows for a spreadsheet.
    fn sheet(&self) -> Sheet;

    /// Its HTML file.
    fn html(&self, detail: Detail) -> String {
        html::blocks::file(&self.page(detail))
    }

    /// Writes its JSON.
    fn write_json(&self, out: &mut dyn std::io::Write) -> std::io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// The document in `format`.
    fn render(&self, format: Format, detail: Detail) -> std::io::Result<String> {
        Ok(match format {
            Format::Terminal(columns) => render::terminal::draw(&self.page(detail), columns),
            Format::Json => serde_json::to_string_pretty(self)? + "\n",
            Format::Markdown => render::markdown::draw(&self.page(detail)),
            Format::Html => self.html(detail),
            Format::Csv => self.sheet().write()?,
        })
    }
}

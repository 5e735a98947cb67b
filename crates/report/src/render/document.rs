//! What every document can be written out as.

use serde::Serialize;

use super::csv::Sheet;
use crate::format::{Detail, Format};
use crate::page::Page;
use crate::{html, render};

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

    /// The document in `format`.
    fn render(&self, format: Format, detail: Detail) -> std::io::Result<String> {
        Ok(match format {
            Format::Terminal(columns) => render::terminal::draw(&self.page(detail), columns),
            Format::Json => render::json::json_text(self)?,
            Format::Markdown => render::markdown::draw(&self.page(detail)),
            Format::Html => self.html(detail),
            Format::Csv => self.sheet().write()?,
        })
    }
}

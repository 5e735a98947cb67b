//! Any document, drawn as its own kind is.

use crate::documents::Document;
use crate::page::Page;
use crate::render::csv::Sheet;
use crate::{Detail, Render, html};

/// Calls `$draw` on the document within, or gives `$none` for one that no command prints.
macro_rules! with_inner {
    ($any:expr, $document:ident => $draw:expr, $none:expr) => {
        match $any {
            Document::Asked($document) => $draw,
            Document::Audit($document) => $draw,
            Document::Catalog($document) => $draw,
            Document::Checkpoints($document) => $draw,
            Document::Commit($document) => $draw,
            Document::Comparison($document) => $draw,
            Document::Cost($document) => $draw,
            Document::Digest($document) => $draw,
            Document::Doctor($document) => $draw,
            Document::Estimation($document) => $draw,
            Document::Forecast($document) => $draw,
            Document::Inspection($document) => $draw,
            Document::NodePrices($document) => $draw,
            Document::Plan($document) => $draw,
            Document::Queues($document) => $draw,
            Document::Rules($document) => $draw,
            Document::Statement($document) => $draw,
            _ => $none,
        }
    };
}

impl Render for Document {
    fn page(&self, detail: Detail) -> Page {
        let detail = if matches!(self, Self::Statement(_) | Self::Doctor(_)) { Detail::Full } else { detail };
        with_inner!(self, document => document.page(detail), Page::default())
    }

    fn sheet(&self) -> Sheet {
        with_inner!(self, document => document.sheet(), Sheet { header: Vec::new(), rows: Vec::new() })
    }

    fn html(&self, detail: Detail) -> String {
        let (title, body) = match self {
            Self::Plan(plan) => ("GPU plan".to_owned(), html::plan::body(plan, None)),
            Self::Comparison(comparison) => ("GPU spend compared".to_owned(), html::compare::body(comparison, None)),
            Self::Statement(statement) => {
                (format!("GPU statement for {}", statement.month), html::statement::body(statement, None))
            }
            Self::Inspection(inspection) => {
                let subject = &inspection.subject;
                (format!("{} {}", subject.kind, subject.path()), html::timeline::body(inspection, &[], None))
            }
            _ => return html::blocks::file(&self.page(detail)),
        };
        html::file(&title, self.header(), &body)
    }
}

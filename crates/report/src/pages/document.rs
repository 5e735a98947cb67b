//! Any document, drawn as its own kind is.

use crate::documents::{Document, GpuMap, Subject};
use crate::page::Page;
use crate::render::csv::{Field, Sheet};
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
        if let Self::GpuMap(map) = self {
            return gpu_sheet(map);
        }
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

/// A row for each GPU.
fn gpu_sheet(map: &GpuMap) -> Sheet {
    const COLUMNS: [&str; 7] = ["cluster", "pool", "node", "gpu_model", "uuid", "utilization", "holder"];
    let gpus = map.nodes.iter().flat_map(|node| node.cards.iter().map(move |gpu| (node, gpu)));
    let rows = gpus.map(|(node, gpu)| {
        let names = [&node.cluster, &node.pool, &node.name, &node.gpu_model].map(Field::from);
        let holder = gpu.holder.as_ref().map(Subject::path);
        let fields =
            names.into_iter().chain([gpu.uuid.as_ref().into(), gpu.utilization.into(), holder.as_ref().into()]);
        COLUMNS.into_iter().zip(fields).collect()
    });
    Sheet::of(&COLUMNS, rows)
}

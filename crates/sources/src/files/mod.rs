//! Files as people save them: dumps of metrics, lists of objects, tables and plain text.

mod cells;
mod document;
mod dumps;
mod lists;
mod opening;
mod sheets;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use dumps::read_scrape;
pub use dumps::{Dump, Timing, read_files};
pub(crate) use opening::SMALL_FILE;
pub use opening::{open_text, read_text};
pub(crate) use sheets::read_csv;
pub use sheets::{Row, Rows, read_sheet, sheets_at};

/// A file that can't be used.
#[derive(Debug, thiserror::Error)]
#[error("can't read {}: {problem}", .path.display())]
pub struct FileError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "line {number} is not a sample, since {reason}: `{start}`. Give a saved scrape, an OpenMetrics dump, a query reply, or the output of `kubectl get -o json`"
    )]
    Line { number: u64, reason: &'static str, start: String },
    #[error("{0}. Give the whole reply of /api/v1/query or /api/v1/query_range")]
    Json(String),
    #[error("{0}. Give the whole output of `kubectl get -o json` or `-o yaml`")]
    List(String),
    #[error("it is cut off within line {0}. Save it again")]
    CutOff(u64),
    #[error(
        "it is {0}. Give a saved scrape, an OpenMetrics dump, a query reply, or the output of `kubectl get -o json`"
    )]
    Other(&'static str),
    #[error("{0}")]
    Sheet(String),
    #[error("{0}")]
    TooLarge(#[from] model::Exceeded),
}

impl FileError {
    fn of(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }
}

use std::io;
use std::path::{Path, PathBuf};

/// A file that can't be used.
#[derive(Debug, thiserror::Error)]
#[error("can't read {}: {problem}", .path.display())]
pub struct FileError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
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
    #[error(
        "its last line, line {0}, has no line break, so it may be cut off. Save it again, or add the line break if it is whole"
    )]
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
    pub(crate) fn of(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }
}

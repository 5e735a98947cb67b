//! Streams the files of a bill through its join with a history.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use bills::{Bill, BillError, Cells, Dialect, Join};
use files::{Row, Rows};
use model::{History, Time};

use crate::error::{Error, Result};

struct File<'j, 'a> {
    join: &'j mut Join<'a>,
    name: String,
}

struct Line<'r>(&'r Row<'r>);

/// What the files or folders at `paths` charge for `history`. The inner error is that of a bill for another time.
pub fn read_bill(paths: &[PathBuf], history: &History, currency: &str) -> Result<Result<Bill, BillError>> {
    let (mut join, mut seen) = (Join::new(history, currency), BTreeSet::new());
    for path in paths {
        for file in files::sheets_at(path).map_err(Error::usage)? {
            if seen.insert(file.canonicalize().unwrap_or(file.clone())) {
                let mut rows = File { join: &mut join, name: file.display().to_string() };
                files::read_sheet(&file, &mut rows).map_err(Error::usage)?;
            }
        }
    }
    match join.finish() {
        Err(error @ BillError::Twice(..)) => Err(Error::usage(error)),
        other => Ok(other),
    }
}

impl Rows for File<'_, '_> {
    fn header(&mut self, names: &[String]) -> Result<Vec<Option<usize>>, String> {
        let (dialect, places) = Dialect::of(names)?;
        self.join.begin(self.name.clone(), dialect);
        Ok(places)
    }

    fn row(&mut self, row: &Row) -> Result<(), String> {
        self.join.add(&Line(row))
    }
}

impl Cells for Line<'_> {
    fn text(&self, column: usize) -> Cow<'_, str> {
        self.0.text(column)
    }

    fn number(&self, column: usize) -> Result<Option<f64>, String> {
        self.0.number(column)
    }

    fn time(&self, column: usize) -> Result<Option<Time>, String> {
        self.0.time(column)
    }
}

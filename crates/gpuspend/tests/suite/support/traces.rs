//! The published traces of GPU jobs, and other published tables.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use flate2::read::GzDecoder;

/// A row, by the names of its columns.
pub type Row = BTreeMap<String, String>;

/// None without `GPUSPEND_DATA`.
pub fn rows(name: &str) -> Option<Vec<Row>> {
    rows_in("jobs", name)
}

/// The same for another folder. No field may have a comma.
pub fn rows_in(folder: &str, name: &str) -> Option<Vec<Row>> {
    let file = File::open(super::published(folder)?.join(name)).unwrap();
    let text = if name.ends_with(".gz") { io::read_to_string(GzDecoder::new(file)) } else { io::read_to_string(file) }
        .unwrap();
    let mut lines = text.lines().map(|line| line.split(',').map(str::to_owned).collect::<Vec<_>>());
    let header = lines.next().unwrap();
    Some(lines.map(|line| header.iter().cloned().zip(line).collect()).collect())
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

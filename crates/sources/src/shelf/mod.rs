//! Where the store's files are kept: a folder, or a prefix in a bucket.
//!
//! A file is replaced whole or not at all, and only if it is still as it was read. That is all that two collectors
//! need in order to lose nothing.

mod bucket;
mod disk;

use std::path::Path;

use model::Limit;

use crate::TreeError;

/// A day of 10,000 GPUs takes about 20 MiB.
const FILE: Limit = Limit::mebibytes("it", 1024);

/// What a file was when it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    tag: Option<String>,
    generation: Option<String>,
}

/// A place for files. Their paths have `/` between the parts.
pub trait Shelf: Sync {
    /// The path of each file below `folder`, in no order. The empty name is the root's.
    fn list(&self, folder: &str) -> Result<Vec<String>, String>;

    /// A file, if it is there.
    fn get(&self, path: &str) -> Result<Option<(Vec<u8>, Version)>, String>;

    /// Writes a file if it is still at the version `old`, or with none if it is still absent. Returns whether it was.
    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&Version>) -> Result<bool, String>;
}

/// The shelf at a path, or at `s3://`, `gs://` or `https://SERVER/BUCKET/PREFIX`.
pub fn open_shelf(place: &Path, region: Option<&str>) -> Result<Box<dyn Shelf>, TreeError> {
    Ok(match place.to_str().filter(|place| place.contains("://")) {
        Some(url) => Box::new(bucket::Prefix::open(url, region)?),
        None => Box::new(disk::Folder(place.to_owned())),
    })
}

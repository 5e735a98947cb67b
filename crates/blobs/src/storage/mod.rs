//! Where the store's files are kept: a folder, or a prefix in a bucket.
//!
//! A file is replaced whole or not at all, and only if it is still as it was read. That is all that two collectors
//! need in order to lose nothing.

mod blob;
mod bucket;
mod disk;

use std::path::Path;

pub use self::blob::{BlobStorage, Version};
use self::blob::{FILE, check_size};
use crate::error::BlobError;

/// The storage at a path, or at `s3://`, `gs://` or `https://SERVER/BUCKET/PREFIX`.
pub fn open_storage(place: &Path, region: Option<&str>) -> Result<Box<dyn BlobStorage>, BlobError> {
    Ok(match place.to_str().filter(|place| place.contains("://")) {
        Some(url) => Box::new(bucket::Prefix::open(url, region)?),
        None => Box::new(disk::Folder(place.to_owned())),
    })
}

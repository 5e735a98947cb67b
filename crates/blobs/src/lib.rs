//! Folders and buckets. [`BlobStorage`] holds the history store's files, and a [`Listing`] finds checkpoints.

mod error;
mod listing;
mod location;
mod storage;

pub use self::error::BlobError;
pub use self::listing::{Bucket, Disk, Listed, Listing};
pub use self::location::BucketOptions;
pub use self::storage::{BlobStorage, Version, open_storage};

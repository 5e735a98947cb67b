//! Listings of files, on a disk or in an S3-compatible bucket. They are only ever read.

mod bucket;
mod disk;
mod xml;

use model::Time;

pub use self::bucket::Bucket;
pub use self::disk::Disk;
use crate::error::BlobError;

/// The largest file that is read whole.
const SMALL: model::Limit = model::Limit::mebibytes("it", 64);

/// One thing in a listing. Its path is below the root, with `/` between the parts.
pub enum Listed<'a> {
    /// A file or an object.
    File {
        /// Its path.
        path: &'a str,
        /// Its size.
        bytes: u64,
        /// When it was last written.
        modified: Time,
        /// Whether it is in an archive class.
        is_cold: bool,
    },
    /// What a symbolic link points to. A folder's path ends in a slash.
    LinkTarget(&'a str),
    /// What could not be listed, with the cause.
    Unreadable(String),
}

/// A folder or a prefix whose files can be listed.
pub trait Listing {
    /// Its path or URL, with a slash at its end.
    fn root(&self) -> String;

    /// Calls `visit` with everything in it, in no order.
    fn list(&mut self, visit: &mut dyn FnMut(Listed)) -> Result<(), BlobError>;

    /// The content of a small file.
    fn read(&mut self, path: &str) -> Option<Vec<u8>>;
}

fn read_small(reader: impl std::io::Read) -> std::io::Result<Vec<u8>> {
    wire::capped::read_all(reader, SMALL)
}

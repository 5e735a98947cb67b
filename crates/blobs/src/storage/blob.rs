//! What every kind of blob storage offers.

use model::Limit;

/// A day of 10,000 GPUs takes about 20 MiB.
pub(crate) const FILE: Limit = Limit::mebibytes("it", 1024);

/// Nothing is written that could not be read back.
pub(super) fn check_size(bytes: &[u8]) -> Result<(), String> {
    FILE.check(bytes.len()).map_err(|limit| limit.to_string())
}

/// What a file was when it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub(super) tag: Option<String>,
    pub(super) generation: Option<String>,
}

/// A place for files. Their paths have `/` between the parts.
pub trait BlobStorage: Sync {
    /// The path of each file below `folder`, in no order. The empty name is the root's.
    fn list(&self, folder: &str) -> Result<Vec<String>, String>;

    /// A file, if it is there.
    fn get(&self, path: &str) -> Result<Option<(Vec<u8>, Version)>, String> {
        self.get_within(path, FILE)
    }

    /// The same, under another limit on its size than that of the files which are written.
    fn get_within(&self, path: &str, limit: Limit) -> Result<Option<(Vec<u8>, Version)>, String>;

    /// Writes a file if it is still at the version `old`, or with none if it is still absent. Returns whether it was.
    fn put(&self, path: &str, bytes: Vec<u8>, old: Option<&Version>) -> Result<bool, String>;
}

/// Why a folder or a bucket can't be read.
#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    /// It was named wrongly.
    #[error("{0}")]
    Address(String),
    /// It could not be reached or listed.
    #[error("can't read {place}: {cause}")]
    Unreadable {
        /// Its path or URL.
        place: String,
        /// Why.
        cause: String,
    },
}

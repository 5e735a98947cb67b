use std::fmt::Display;

use blobs::BlobError;

/// Why a source can't be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user named or described it wrongly.
    #[error("{0}")]
    Usage(String),
    /// It failed.
    #[error("{0}")]
    Failed(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        if let BlobError::Address(cause) = error { Self::Usage(cause) } else { Self::failed(error) }
    }
}

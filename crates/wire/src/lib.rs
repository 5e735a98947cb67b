//! The formats in which metrics travel: lines of text, the JSON replies of queries, remote read and bulk export.
//! Bytes come in and series go out. Where the bytes are from is not known here.

pub mod capped;
pub mod chunk;
pub mod export;
pub mod frames;
mod json;
pub mod remote_read;
pub mod reply;
pub mod text;

pub use self::json::JsonError;

/// Why a stream of remote read, or an export, is of no use.
#[derive(Debug)]
pub enum StreamError {
    /// It could not be read on, or ends within a frame.
    Broken(std::io::Error),
    /// The backend gave up, with these words in place of a frame.
    Abandoned(String),
    /// A frame does not match its checksum.
    Checksum,
    /// A frame or a chunk can't be decoded.
    Corrupt(String),
    /// A chunk is not XOR-encoded.
    UnknownEncoding(i32),
    /// It is past a limit.
    TooLarge(model::Exceeded),
}

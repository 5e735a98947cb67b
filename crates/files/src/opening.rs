//! Any text file as UTF-8: gzipped or not, in UTF-8, or in UTF-16 with a byte order mark.

use std::fs::File;
use std::io;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use model::Limit;
use wire::capped::{capped, read_all};

use crate::FileError;

/// The limit of a file that is read whole, such as a kubeconfig.
pub const SMALL_FILE: Limit = Limit::mebibytes("it", 16);
/// Dumps of metrics, which repeat themselves most, unpack to about 100 times their size.
const GROWTH: Limit = Limit::count("once unpacked, it", 500, "times its size");
/// Up to here, any growth is harmless.
const FREE_BYTES: u64 = 64 << 20;

/// Reads a small text file, such as the settings.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let bytes = open(path).and_then(|text| read_all(text, SMALL_FILE)).map_err(|error| FileError::of(path, error))?;
    // A stray byte in a comment is harmless, and in a value it shows in the error or the warning that follows.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A text file that fails past `limit`.
pub fn open_text(path: &Path, limit: Limit) -> Result<impl Read + use<>, FileError> {
    open(path).map(|text| BufReader::new(capped(text, limit))).map_err(|error| FileError::of(path, error))
}

/// `-` is standard input.
pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    tracing::debug!("reading {path:?}");
    let raw: Box<dyn Read> = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (start, raw) = peeked(raw, 2)?;
    let plain: Box<dyn Read> = if start == [0x1f, 0x8b] {
        Box::new(Gunzip { decoder: MultiGzDecoder::new(BufReader::new(raw.take(u64::MAX))), unpacked: 0 })
    } else {
        Box::new(raw)
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain))
}

/// The first `count` bytes, and a reader that still has them.
pub(crate) fn peeked<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

struct Gunzip<R> {
    /// The `Take` only counts.
    decoder: MultiGzDecoder<BufReader<io::Take<R>>>,
    unpacked: u64,
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            io::Error::other(format!("its gzip stream is cut off or damaged ({error}). Save it again"))
        })?;
        self.unpacked += count as u64;
        if self.unpacked > FREE_BYTES {
            let packed = u64::MAX - self.decoder.get_ref().get_ref().limit();
            GROWTH.check(self.unpacked / packed.max(1))?;
        }
        Ok(count)
    }
}

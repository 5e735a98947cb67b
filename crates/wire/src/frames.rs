//! The frames of a streamed response: a varint length, a big-endian CRC-32C, and that many bytes.

use std::io::{self, BufRead, Read};

use crc_fast::{CrcAlgorithm, checksum};

use crate::StreamError::{self, Broken};

/// Prometheus' own client refuses more. Frames are about 1 MiB.
const MOST_BYTES: u64 = 50_000_000;

/// The next frame's payload. None at the end of the stream, which has no marker of its own.
pub fn next(stream: &mut impl BufRead) -> Result<Option<Vec<u8>>, StreamError> {
    if stream.fill_buf().map_err(Broken)?.is_empty() {
        return Ok(None);
    }
    let mut raw = Vec::new();
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let mut byte = [0];
        stream.read_exact(&mut byte).map_err(Broken)?;
        raw.push(byte[0]);
        length |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    if length > MOST_BYTES {
        return Err(StreamError::Corrupt(format!("a frame claims to have {length} bytes")));
    }
    let mut sum = [0; 4];
    stream.read_exact(&mut sum).map_err(Broken)?;
    let mut payload = Vec::with_capacity(length as usize);
    stream.take(length).read_to_end(&mut payload).map_err(Broken)?;
    if payload.len() as u64 == length
        && checksum(CrcAlgorithm::Crc32Iscsi, &payload) == u64::from(u32::from_be_bytes(sum))
    {
        return Ok(Some(payload));
    }

    // An error after the first frame is appended as plain text.
    raw.extend(sum.iter().chain(&payload));
    Err(if raw.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        StreamError::Abandoned(String::from_utf8_lossy(&raw).into_owned())
    } else if payload.len() as u64 == length {
        StreamError::Checksum
    } else {
        Broken(io::ErrorKind::UnexpectedEof.into())
    })
}

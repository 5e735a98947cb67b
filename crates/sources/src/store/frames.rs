//! The frames of a streamed response: a varint length, a big-endian CRC-32C, and that many bytes.

use std::io::{self, BufRead, Read};

use crc_fast::{CrcAlgorithm, checksum};

use super::StoreError;
use crate::net::{excerpt, root_cause};

/// Prometheus' own client refuses more. Frames are about 1 MiB.
const MOST_BYTES: u64 = 50_000_000;

/// The next frame's payload. None at the end of the stream, which has no marker of its own.
pub(super) fn next(stream: &mut impl BufRead) -> Result<Option<Vec<u8>>, StoreError> {
    if stream.fill_buf().map_err(cut_off)?.is_empty() {
        return Ok(None);
    }
    let mut raw = Vec::new();
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let mut byte = [0];
        stream.read_exact(&mut byte).map_err(cut_off)?;
        raw.push(byte[0]);
        length |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    if length > MOST_BYTES {
        return Err(StoreError::Corrupt(format!("a frame claims to have {length} bytes")));
    }
    let mut sum = [0; 4];
    stream.read_exact(&mut sum).map_err(cut_off)?;
    let mut payload = Vec::with_capacity(length as usize);
    stream.take(length).read_to_end(&mut payload).map_err(cut_off)?;
    if payload.len() as u64 == length
        && checksum(CrcAlgorithm::Crc32Iscsi, &payload) == u64::from(u32::from_be_bytes(sum))
    {
        return Ok(Some(payload));
    }

    // An error after the first frame is appended as plain text.
    raw.extend(sum.iter().chain(&payload));
    Err(if raw.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        StoreError::CutOff(excerpt(&String::from_utf8_lossy(&raw)))
    } else if payload.len() as u64 == length {
        StoreError::Checksum
    } else {
        cut_off(io::ErrorKind::UnexpectedEof.into())
    })
}

fn cut_off(error: io::Error) -> StoreError {
    let is_end = error.kind() == io::ErrorKind::UnexpectedEof;
    StoreError::CutOff(if is_end { "the stream ends within a frame".to_owned() } else { root_cause(&error) })
}

//! A checksum of a whole file, in its own footer. Parquet by itself lets a changed bit pass as another number.

use crc_fast::{CrcAlgorithm, Digest};

use crate::FormatError;

pub(crate) const KEY: &str = "gpuspend.checksum";
const MARK: &[u8] = b"crc32c:";
/// What stands in the footer while the sum is taken.
pub(crate) const BLANK: &str = "crc32c:00000000";
const DIGITS: usize = BLANK.len() - MARK.len();

pub(crate) fn seal(bytes: &mut [u8]) {
    if let Some((place, sum)) = sum(bytes) {
        bytes[place..][..DIGITS].copy_from_slice(sum.as_bytes());
    }
}

pub(crate) fn verify(bytes: &[u8]) -> Result<(), FormatError> {
    match sum(bytes) {
        Some((place, sum)) if bytes[place..].starts_with(sum.as_bytes()) => Ok(()),
        Some(_) => Err(FormatError::damaged("its checksum does not match")),
        None => Err(FormatError::damaged("it is cut off, or gpuspend did not write it")),
    }
}

/// Where the digits stand, and what they should be.
fn sum(bytes: &[u8]) -> Option<(usize, String)> {
    let place = bytes.windows(MARK.len()).rposition(|window| window == MARK)? + MARK.len();
    let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
    [&bytes[..place], &[b'0'; DIGITS], bytes.get(place + DIGITS..)?].into_iter().for_each(|part| digest.update(part));
    Some((place, format!("{:08x}", digest.finalize())))
}

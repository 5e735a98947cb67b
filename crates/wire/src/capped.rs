//! Readers that fail past a limit. `Read::take` would end quietly, and part of an input would pass for all of it.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

use model::Limit;

/// What has been read against a limit.
#[derive(Clone, Default)]
pub struct Meter(Rc<Cell<u64>>);

/// A reader that fails past its limit.
pub struct Capped<R> {
    reader: R,
    limit: Limit,
    meter: Meter,
}

impl Meter {
    /// Caps each piece of `reader`, where a piece ends with [`Self::reset`].
    pub fn cap<R>(&self, reader: R, limit: Limit) -> Capped<R> {
        Capped { reader, limit, meter: self.clone() }
    }

    /// Starts the next piece.
    pub fn reset(&self) {
        self.0.set(0);
    }
}

/// Caps the whole of `reader`.
pub fn capped<R>(reader: R, limit: Limit) -> Capped<R> {
    Meter::default().cap(reader, limit)
}

/// Reads `reader` to its end, or fails past `limit`.
pub fn read_all(reader: impl Read, limit: Limit) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    capped(reader, limit).read_to_end(&mut bytes).map(|_| bytes)
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.meter.0.update(|used| used + count as u64);
        self.limit.check(self.meter.0.get())?;
        Ok(count)
    }
}

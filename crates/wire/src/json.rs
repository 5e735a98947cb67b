//! Walks through JSON as it arrives. serde reads a stream a byte at a time, which is ten times too slow for samples.

use std::io::{self, Read};

use model::{Exceeded, Limit};
use serde::de::DeserializeOwned;

const BUFFER_BYTES: usize = 1 << 17;

/// Why JSON could not be read.
#[derive(Debug)]
pub enum JsonError {
    /// Its bytes could not be had, or are past a limit.
    Broken(io::Error),
    /// It stops within a value.
    EndsEarly,
    /// What is wrong with it, and where.
    Malformed(String),
}

impl From<Exceeded> for JsonError {
    fn from(exceeded: Exceeded) -> Self {
        Self::Broken(exceeded.into())
    }
}

type Result<T> = std::result::Result<T, JsonError>;

/// A place in a stream of JSON.
pub(crate) struct Json<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The part of the buffer that is yet to be parsed.
    start: usize,
    end: usize,
    /// The bytes of the stream before the buffer's first.
    passed: usize,
    /// It holds for the bytes from `limited_from` on.
    limit: Limit,
    limited_from: usize,
}

impl<R: Read> Json<R> {
    pub fn new(reader: R, limit: Limit) -> Self {
        Self { reader, buffer: Vec::new(), start: 0, end: 0, passed: 0, limit, limited_from: 0 }
    }

    /// Counts against the limit from here on.
    pub fn restart_limit(&mut self) {
        self.limited_from = self.passed + self.start;
    }

    /// The bytes that are at hand.
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }

    /// The next byte that is no white space, which stays unread.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.start = self.end - self.buffered().trim_ascii_start().len();
            if self.start < self.end || !self.read_more()? {
                return Ok(self.buffered().first().copied());
            }
        }
    }

    /// Reads the next value whole.
    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.peek()?;
        loop {
            let mut values = serde_json::Deserializer::from_slice(self.buffered()).into_iter();
            let (value, length) = (values.next(), values.byte_offset());
            // A number may go on in the bytes to come.
            let may_go_on = match &value {
                Some(Ok(_)) => self.start + length == self.end,
                Some(Err(error)) => {
                    error.is_eof() || self.buffered().last().is_some_and(|last| b"-+.eE".contains(last))
                }
                None => true,
            };
            if may_go_on && self.read_more()? {
                continue;
            }
            return match value {
                Some(Ok(value)) => {
                    self.start += length;
                    Ok(value)
                }
                Some(Err(error)) if !may_go_on => {
                    let message = error.to_string();
                    Err(self.malformed(message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause)))
                }
                _ => Err(JsonError::EndsEarly),
            };
        }
    }

    /// Calls `read` before the value of each member of an object, with its key. `null` has none.
    pub fn members(&mut self, mut read: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.items([b'{', b'}'], |json| {
            let key: String = json.value()?;
            json.expect(b':')?;
            read(json, &key)
        })
    }

    /// Calls `read` before each element of an array. It may read several. `null` has none.
    pub fn elements(&mut self, read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.items([b'[', b']'], read)
    }

    pub fn malformed(&self, cause: &str) -> JsonError {
        JsonError::Malformed(format!("{cause}, near byte {}", self.passed + self.start))
    }

    fn items(&mut self, [open, close]: [u8; 2], mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.peek()? == Some(b'n') {
            return self.value();
        }
        self.expect(open)?;
        if self.peek()? != Some(close) {
            read(self)?;
            while self.peek()? == Some(b',') {
                self.start += 1;
                read(self)?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.peek()?.ok_or(JsonError::EndsEarly)? != byte {
            return Err(self.malformed(&format!("expected `{}`", char::from(byte))));
        }
        self.start += 1;
        Ok(())
    }

    /// Whether there was more. The bytes at hand at least double, so that a long value is parsed only a few times.
    fn read_more(&mut self) -> Result<bool> {
        self.limit.check(self.passed + self.end - self.limited_from)?;
        let left = self.end - self.start;
        self.buffer.copy_within(self.start..self.end, 0);
        self.buffer.resize(self.buffer.len().max(BUFFER_BYTES).max(2 * left + 1), 0);
        (self.passed, self.start, self.end) = (self.passed + self.start, 0, left);
        while self.end <= 2 * left {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(JsonError::Broken(error)),
            }
        }
        Ok(self.end > left)
    }
}

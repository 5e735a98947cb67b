//! JSON in which no name can steer a terminal or turn a line round. It reads back as the same text.

use std::io::{self, Write};

use serde::Serialize;

use super::is_unsafe;

/// Writes `document` with indents and a last line break.
pub fn write_json(document: &(impl Serialize + ?Sized), out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(out), document)?;
    writeln!(out)
}

/// The same as text.
pub fn json_text(document: &(impl Serialize + ?Sized)) -> io::Result<String> {
    let mut bytes = Vec::new();
    write_json(document, &mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// The library escapes what is below a space, and writes the rest of a string in whole characters.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|byte| *byte <= b'~') {
            return self.0.write(bytes);
        }
        for letter in String::from_utf8_lossy(bytes).chars() {
            if is_unsafe(letter) {
                write!(self.0, "\\u{:04x}", u32::from(letter))?
            } else {
                write!(self.0, "{letter}")?
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_escaped_and_read_back() {
        let name = "é\u{1b}\u{7f}\u{9b}\u{202e}\u{200f}😀";
        let text = json_text(name).unwrap();
        assert_eq!(text, "\"é\\u001b\\u007f\\u009b\\u202e\\u200f😀\"\n");
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), name);
    }
}

pub(crate) mod csv;
pub(crate) mod document;
pub(crate) mod json;
pub(crate) mod markdown;
pub(crate) mod terminal;

/// `text` with its control characters spelled out, so that a name from a cluster can't steer a terminal or add a line.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// Whether `letter` is a control character, ends a line, or sets the direction of the text around it.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

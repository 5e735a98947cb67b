//! Text from a cluster stays text, in Markdown, in a shell and in YAML.

use serde_json::Value;

/// A name within backticks.
pub(crate) fn code(name: &str) -> String {
    format!("`{}`", one_line(name).replace('`', "'"))
}

/// Some names in order, each once and within backticks.
pub(crate) fn codes(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let all: std::collections::BTreeSet<String> = names.into_iter().map(|name| code(name.as_ref())).collect();
    Vec::from_iter(all).join(", ")
}

/// A sentence that may hold names, as Markdown that shows it as it is.
pub(crate) fn prose(text: &str) -> String {
    let escaped = |letter: char| "\\`*_<>[]#|&~".contains(letter).then_some('\\').into_iter().chain([letter]);
    one_line(text).chars().flat_map(escaped).collect()
}

/// One word of a shell command.
pub fn word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./=:,".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", one_line(text).replace('\'', r"'\''"))
    }
}

/// A command: `start` as it is, and then each of `arguments` as one word.
pub(crate) fn line<'t>(start: &str, arguments: impl IntoIterator<Item = &'t str>) -> String {
    arguments.into_iter().fold(start.to_owned(), |line, argument| format!("{line} {}", word(argument)))
}

/// JSON is YAML too, should the other ever fail.
pub(crate) fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}\n"))
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_not_end_its_quotes() {
        assert_eq!(word("a'; rm -rf $HOME\n"), r"'a'\''; rm -rf $HOME '");
        assert_eq!(code("a`\n```"), "`a' '''`");
        assert_eq!(prose("<b>[x](y)"), r"\<b\>\[x\](y)");
    }
}

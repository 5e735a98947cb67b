//! One line of Prometheus' text format, of OpenMetrics, or of `promtool tsdb dump`.

use std::borrow::Cow;

use model::{Labels, Time};
use series::NAME_LABEL;

/// Timestamps are seconds in OpenMetrics and milliseconds elsewhere. Only one reading of a number is a likely date.
const LEAST_MILLISECONDS: f64 = 1e11;
const MOST_MILLISECONDS: f64 = 1e14;

/// A sample's line, taken apart.
#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    /// The name and labels as they are written.
    pub series: &'a str,
    /// The sample.
    pub value: f64,
    /// When it was taken, if the line says.
    pub time: Option<Time>,
}

type Parsed<T> = Result<T, &'static str>;

impl<'a> Line<'a> {
    /// None for a comment or a blank line.
    pub fn parse(text: &'a str) -> Parsed<Option<Self>> {
        let text = text.trim();
        if text.contains('\r') {
            return Err("the file's lines end in a bare carriage return");
        }
        if text.is_empty() || text.starts_with('#') {
            return Ok(None);
        }
        let rest = walk(text, |_, _| {})?;
        // An exemplar follows a `#`.
        let mut words = rest.split_whitespace().take_while(|word| !word.starts_with('#'));
        let value = words.next().ok_or("the value is missing")?.parse().map_err(|_| "the value is not a number")?;
        let time = words.next().map(timestamp).transpose()?;
        match words.next() {
            Some(_) => Err("there is more after the timestamp"),
            None => Ok(Some(Self { series: &text[..text.len() - rest.len()], value, time })),
        }
    }

    /// Its labels, with the name among them.
    pub fn labels(&self) -> Labels {
        let mut pairs = Vec::new();
        // The same text was walked without an error when the line was parsed.
        let _ = walk(self.series, |key, value| pairs.push((unescaped(key).into(), unescaped(value).into())));
        pairs.into_iter().collect()
    }
}

/// Visits the name and each label, still escaped, and returns what follows them.
fn walk<'a>(text: &'a str, mut visit: impl FnMut(&'a str, &'a str)) -> Parsed<&'a str> {
    let (name, rest) = word(text);
    if !name.is_empty() {
        visit(NAME_LABEL, name);
    }
    let Some(mut rest) = rest.trim_start().strip_prefix('{') else {
        let ends_well = !name.is_empty() && (rest.is_empty() || rest.starts_with(char::is_whitespace));
        return if ends_well { Ok(rest) } else { Err("it does not start with a metric's name") };
    };
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if let Some(after) = rest.strip_prefix('}') {
            return Ok(after);
        }
        let is_quoted = rest.starts_with('"');
        let (key, after) = if is_quoted { quoted(rest)? } else { word(rest) };
        rest = match after.trim_start().strip_prefix('=') {
            Some(after) if !key.is_empty() => {
                let (value, after) = quoted(after.trim_start())?;
                visit(key, value);
                after
            }
            None if is_quoted => {
                visit(NAME_LABEL, key);
                after
            }
            _ if after.is_empty() => return Err("the labels are not closed"),
            _ => return Err("a label is not written as name=\"value\""),
        };
    }
}

fn word(text: &str) -> (&str, &str) {
    text.split_at(
        text.bytes()
            .position(|byte| !(byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':' | b'.')))
            .unwrap_or(text.len()),
    )
}

fn quoted(text: &str) -> Parsed<(&str, &str)> {
    let inside = text.strip_prefix('"').ok_or("a label's value is not in straight double quotes")?;
    let mut is_escaped = false;
    let end = inside.bytes().position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    });
    end.map(|end| (&inside[..end], &inside[end + 1..])).ok_or("a quote is not closed")
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    text.split(r"\\").map(|part| part.replace(r"\n", "\n").replace(r#"\""#, "\"")).collect::<Vec<_>>().join(r"\").into()
}

fn timestamp(word: &str) -> Parsed<Time> {
    let number = word.parse::<f64>().ok().filter(|number| (0.0..MOST_MILLISECONDS).contains(number));
    let number = number.ok_or("the timestamp is neither seconds nor milliseconds since 1970")?;
    Ok(Time(if number < LEAST_MILLISECONDS { number * 1000.0 } else { number }.round() as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Vec<String>, f64, Option<i64>) {
        let line = Line::parse(text).unwrap().unwrap();
        (
            line.labels().iter().map(|(key, value)| format!("{key}={value}")).collect(),
            line.value,
            line.time.map(|time| time.0),
        )
    }

    #[test]
    fn every_spelling_of_a_sample_is_read() {
        let expected = (vec!["__name__=m".to_owned(), "a=x".to_owned()], 15.0, Some(1_700_000_000_500));
        for text in [
            r#"m{a="x"} 15 1700000000500"#,
            r#"m{a="x",b="",} 1.5e1 1700000000.5 # {trace="1"} 3"#,
            r#"{"m", "a" = "x"}  +15  1700000000500"#,
            r#"{__name__="m", a="x"} 15 1700000000500"#,
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }

    #[test]
    fn escapes_and_braces_in_a_value_are_text() {
        assert_eq!(
            read(r#"m{a="}\" \\n\n#é"} -Inf"#),
            (vec!["__name__=m".into(), "a=}\" \\n\n#é".into()], f64::NEG_INFINITY, None)
        );
    }

    #[test]
    fn a_broken_line_is_an_error() {
        for text in [
            "m",
            r#"m{a="x""#,
            r#"m{a="x} 1"#,
            "m{a=x} 1",
            "m one",
            "m 1 soon",
            "m 1 2 3",
            "- name: x",
            "m{=\"x\"} 1",
            "m{é} 1",
        ] {
            assert!(Line::parse(text).is_err(), "{text}");
        }
    }
}

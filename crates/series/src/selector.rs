use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use model::Name;

use crate::NAME_LABEL;

/// A question for a metrics backend. It names one metric, as managed backends demand.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    /// The metric.
    pub metric: Name,
    /// What of its samples matters.
    pub meaning: Meaning,
    conditions: Vec<Matcher>,
    cut: Option<Cut>,
}

/// What the samples of a metric tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Each sample counts.
    Measurement,
    /// A value holds until the next, also across a few missed scrapes.
    State,
    /// The same, and the value is always 1: the labels tell it all.
    Info,
}

/// A condition on one label.
#[derive(Clone, Debug, PartialEq)]
pub struct Matcher {
    /// The label.
    pub label: Name,
    /// How its value is compared.
    pub comparison: Comparison,
    /// A value, or a regular expression.
    pub value: Name,
}

/// The comparisons that backends know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `=~`
    Matches,
    /// `!~`
    MatchesNot,
}

/// The label along which a selector is cut into smaller ones.
#[derive(Clone, Debug, PartialEq)]
enum Cut {
    /// The label has one of the values in this part of the list, which may be long and is shared by many metrics.
    Names(Name, Arc<[Name]>, Range<usize>),
    /// The label ends in one of these hexadecimal digits. The part with `0` takes every other value too.
    LastDigit(&'static str, &'static str),
}

const DIGITS: &str = "0123456789abcdef";

impl Selector {
    /// Every series of `metric`.
    pub fn all(metric: &str) -> Self {
        Self { metric: metric.into(), meaning: Meaning::Measurement, conditions: Vec::new(), cut: None }
    }

    /// Only the series whose `label` matches the regular expression `pattern`.
    pub fn matching(mut self, label: &'static str, pattern: &str) -> Self {
        self.conditions.push(Matcher { label: label.into(), comparison: Comparison::Matches, value: pattern.into() });
        self
    }

    /// Only the series whose `label` does not match `pattern`.
    pub fn not_matching(mut self, label: &'static str, pattern: &str) -> Self {
        self.conditions.push(Matcher {
            label: label.into(),
            comparison: Comparison::MatchesNot,
            value: pattern.into(),
        });
        self
    }

    /// The same series, whose samples have this `meaning`.
    pub fn with_meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    /// Only the series whose `label` is one of `names`, in place of any names or digits that it was cut by.
    pub fn among(self, label: &str, names: Arc<[Name]>) -> Self {
        let all = 0..names.len();
        Self { cut: Some(Cut::Names(label.into(), names, all)), ..self }
    }

    /// Without the series whose `label` is one of `names`, of which the first that fit in `bytes` are taken.
    pub fn except<'a>(mut self, label: &'static str, names: impl Iterator<Item = &'a Name>, bytes: usize) -> Self {
        let mut taken = 0;
        let fits = |name: &&Name| {
            taken += written_length(name);
            taken <= bytes
        };
        let mut names: Vec<Name> = names.take_while(fits).cloned().collect();
        // Prometheus may run this pattern on every value of the label. Only neighbours share their common start in it,
        // and out of order it takes hundreds of times as long.
        names.sort();
        let value = any_of(&names);
        self.conditions.extend((!value.is_empty()).then_some(Matcher {
            label: label.into(),
            comparison: Comparison::MatchesNot,
            value,
        }));
        self
    }

    /// The same series, with leave to cut them along `label`, whose values are hexadecimal.
    pub fn divisible_by(self, label: &'static str) -> Self {
        Self { cut: Some(Cut::LastDigit(label, DIGITS)), ..self }
    }

    /// Two selectors that share this one's series between them, if it can be cut.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let cuts = match self.cut.as_ref()? {
            Cut::Names(label, names, part) if part.len() > 1 => {
                let middle = part.start.midpoint(part.end);
                [part.start..middle, middle..part.end].map(|half| Cut::Names(label.clone(), names.clone(), half))
            }
            Cut::LastDigit(label, digits) if digits.len() > 1 => {
                <[_; 2]>::from(digits.split_at(digits.len() / 2)).map(|half| Cut::LastDigit(label, half))
            }
            _ => return None,
        };
        Some(cuts.map(|cut| Self { cut: Some(cut), ..self.clone() }))
    }

    /// Selectors that share this one's series between them, each with about `bytes` of names or less.
    pub fn batches(self, bytes: usize) -> Vec<Self> {
        let Some(Cut::Names(label, names, part)) = &self.cut else { return vec![self] };
        let (mut parts, mut start, mut taken) = (Vec::new(), part.start, 0);
        for place in part.clone() {
            let length = written_length(&names[place]);
            if taken + length > bytes && place > start {
                parts.push(start..place);
                (start, taken) = (place, 0);
            }
            taken += length;
        }
        parts.push(start..part.end);
        parts
            .into_iter()
            .map(|part| Self { cut: Some(Cut::Names(label.clone(), names.clone(), part)), ..self.clone() })
            .collect()
    }

    /// About `count` selectors that share this one's series between them, or as many as it can be cut into.
    pub fn parts(self, count: usize) -> Vec<Self> {
        match self.halves().filter(|_| count > 1) {
            Some(halves) => halves.into_iter().flat_map(|half| half.parts(count.div_ceil(2))).collect(),
            None => vec![self],
        }
    }

    /// Every condition, the metric's name first.
    pub fn matchers(&self) -> Vec<Matcher> {
        let matcher = |label: &str, comparison, value| Matcher { label: label.into(), comparison, value };
        let cut = self.cut.as_ref().and_then(|cut| match *cut {
            Cut::Names(ref label, ref names, ref part) => {
                Some(matcher(label, Comparison::Matches, any_of(&names[part.clone()])))
            }
            Cut::LastDigit(_, DIGITS) => None,
            Cut::LastDigit(label, digits) if digits.starts_with('0') => {
                Some(matcher(label, Comparison::MatchesNot, format!(".*[{}]", &DIGITS[digits.len()..]).into()))
            }
            Cut::LastDigit(label, digits) => Some(matcher(label, Comparison::Matches, format!(".*[{digits}]").into())),
        });
        let name = matcher(NAME_LABEL, Comparison::Equal, self.metric.clone());
        [name].into_iter().chain(self.conditions.iter().cloned()).chain(cut).collect()
    }
}

/// A pattern of plain alternatives, which Prometheus looks up in its index without running a regular expression.
fn any_of(names: &[Name]) -> Name {
    let mut pattern = String::new();
    for name in names {
        if !pattern.is_empty() {
            pattern.push('|');
        }
        for letter in name.chars() {
            if is_special(letter) {
                pattern.push('\\');
            }
            pattern.push(letter);
        }
    }
    pattern.into()
}

/// Whether every backend takes `name` for that of a metric without quotes. A label's may have no colon.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_:".contains(letter))
}

fn is_special(letter: char) -> bool {
    matches!(letter, '\\' | '.' | '+' | '*' | '?' | '(' | ')' | '|' | '[' | ']' | '{' | '}' | '^' | '$')
}

/// The bytes that a name takes in such a pattern.
fn written_length(name: &str) -> usize {
    name.len() + name.matches(is_special).count() + 1
}

/// As PromQL.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = is_plain_name(&self.metric);
        let conditions: Vec<String> = self.matchers().iter().skip(is_bare.into()).map(Matcher::to_string).collect();
        write!(f, "{}{{{}}}", if is_bare { &self.metric } else { "" }, conditions.join(","))
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operator = match self.comparison {
            Comparison::Equal => "=",
            Comparison::Matches => "=~",
            Comparison::MatchesNot => "!~",
        };
        write!(f, "{}{operator}\"", self.label)?;
        for letter in self.value.chars() {
            match letter {
                '"' | '\\' => write!(f, "\\{letter}")?,
                letter if letter.is_control() => write!(f, "\\u{:04x}", u32::from(letter))?,
                letter => f.write_char(letter)?,
            }
        }
        f.write_char('"')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_a_cluster_stay_text() {
        let selector = Selector::all("m").among("node", ["a.b".into(), "x\"}|.*\n".into()].into());
        assert_eq!(selector.to_string(), r#"m{node=~"a\\.b|x\"\\}\\|\\.\\*\u000a"}"#);
        assert_eq!(Selector::all("loss} or up{").to_string(), r#"{__name__="loss} or up{"}"#);
    }

    #[test]
    fn halves_by_digit_leave_no_series_out() {
        let [low, high] = Selector::all("m").divisible_by("UUID").halves().unwrap();
        let quarters = low.halves().unwrap().map(|quarter| quarter.to_string());
        assert_eq!(quarters, [r#"m{UUID!~".*[456789abcdef]"}"#, r#"m{UUID=~".*[4567]"}"#]);
        assert_eq!(high.to_string(), r#"m{UUID=~".*[89abcdef]"}"#);
    }

    #[test]
    fn the_first_names_that_fit_are_left_out_and_written_in_order() {
        let names = ["c", "b", "a"].map(Name::from);
        assert_eq!(Selector::all("m").except("pod", names.iter(), 4).to_string(), r#"m{pod!~"b|c"}"#);
    }

    #[test]
    fn a_long_list_is_asked_for_in_batches() {
        let names = (0..8).map(|index| format!("pod-{index}").into()).collect();
        let batches = Selector::all("m").among("pod", names).batches(12);
        assert_eq!(batches.len(), 4);
        assert_eq!(batches[3].to_string(), r#"m{pod=~"pod-6|pod-7"}"#);
    }
}

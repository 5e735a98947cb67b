use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use model::{CapacityType, Time};
use settings::Settings;

use crate::{Entry, Key, KeyError, NONE, UNALLOCATED};

/// Chooses entries. It never changes what one costs.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<Condition>);

/// A key's value is, or is not, one of some values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// The key.
    pub key: Key,
    /// Whether its value must be one of `values`, or else none of them.
    pub is_among: bool,
    /// The values.
    pub values: Vec<String>,
}

/// A condition that can't be read.
#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    /// It has no operator, or no value.
    #[error("`{0}` is not a filter. Write KEY=VALUE or KEY!=VALUE")]
    NotACondition(String),
    /// A label selector is malformed.
    #[error("`{0}` is not a label selector. Write team=search, tier!=dev, `app in (a,b)`, team or !team")]
    NotASelector(String),
    /// Its key is unknown.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// The key never has such a value.
    #[error("`{value}` is no {key}. Write it as {example}")]
    Value {
        /// The key.
        key: Key,
        /// What was typed.
        value: String,
        /// A value that the key can have.
        example: &'static str,
    },
}

impl Filter {
    /// All of `conditions` must hold, except that several `=` on one key are alternatives. All of `selector` must hold.
    pub fn new(conditions: impl IntoIterator<Item = Condition>, selector: impl IntoIterator<Item = Condition>) -> Self {
        let mut all: Vec<Condition> = Vec::new();
        for condition in conditions {
            match all.iter_mut().find(|other| (&other.key, other.is_among) == (&condition.key, condition.is_among)) {
                Some(other) => other.values.extend(condition.values),
                None => all.push(condition),
            }
        }
        all.extend(selector);
        Self(all)
    }

    /// Its conditions.
    pub fn conditions(&self) -> &[Condition] {
        &self.0
    }

    /// The keys that it looks at.
    pub fn keys(&self) -> impl Iterator<Item = Key> + '_ {
        self.0.iter().map(|condition| condition.key.clone())
    }

    /// Whether `team` meets its conditions on the team.
    pub fn passes_team(&self, team: &str) -> bool {
        self.passes_value(&Key::Team, team)
    }

    /// Whether `value` meets its conditions on `key`.
    pub fn passes_value(&self, key: &Key, value: &str) -> bool {
        let mut on_key = self.0.iter().filter(|condition| condition.key == *key);
        on_key.all(|condition| condition.values.iter().any(|wanted| wanted == value) == condition.is_among)
    }

    /// Whether `time` meets its conditions on the time.
    pub(crate) fn passes_time(&self, time: Time, zone: &TimeZone) -> bool {
        self.0.iter().all(|Condition { key, is_among, values }| {
            key.period(time, zone).is_none_or(|period| values.contains(&period) == *is_among)
        })
    }

    pub(crate) fn passes(&self, entry: &Entry, settings: &Settings) -> bool {
        self.passes_on(|_| true, entry, settings)
    }

    /// Whether `entry` meets the conditions on the keys that are `chosen`.
    pub(crate) fn passes_on(&self, chosen: impl Fn(&Key) -> bool, entry: &Entry, settings: &Settings) -> bool {
        self.0.iter().filter(|condition| chosen(&condition.key)).all(|condition| condition.holds(entry, settings))
    }
}

impl Condition {
    /// The value of `key` is `value`, or unless `is_among` it is not.
    pub fn new(key: Key, is_among: bool, value: &str) -> Result<Self, FilterError> {
        let spelled_at = |time: DateTime| Some(time.strftime(key.period_format()?).to_string());
        let date = |format, text: &str| spelled_at(Date::strptime(format, text.to_ascii_uppercase()).ok()?.into());
        let (spelled, example) = match key {
            Key::CapacityType => {
                (CapacityType::named(value).map(|known| known.as_str().to_owned()), "on-demand, spot or reserved")
            }
            Key::HourOfDay => {
                (value.parse::<u8>().ok().filter(|hour| *hour < 24).map(|hour| format!("{hour:02}")), "0 to 23")
            }
            Key::Hour => {
                let is_whole = |time: &DateTime| value.contains(['T', 't', ' ']) && time.minute() == 0;
                (value.parse().ok().filter(is_whole).and_then(spelled_at), "2026-11-02T13:00")
            }
            Key::Day => (date("%Y-%m-%d", value), "2026-11-02"),
            Key::Week => (date("%G-W%V-%u", &format!("{value}-1")), "2026-W45"),
            Key::Month => (date("%Y-%m-%d", &format!("{value}-01")), "2026-11"),
            _ => (Some(value.to_owned()), ""),
        };
        let spelled =
            spelled.ok_or_else(|| FilterError::Value { key: key.clone(), value: value.to_owned(), example })?;
        Ok(Self { key, is_among, values: vec![spelled] })
    }

    /// The value of `key` is `value`.
    pub fn equal(key: Key, value: &str) -> Self {
        Self { key, is_among: true, values: vec![value.trim().to_owned()] }
    }

    /// The conditions of a label selector, as kubectl takes it.
    pub fn selector(text: &str) -> Result<Vec<Self>, FilterError> {
        let mut depth = 0;
        let terms = text.split(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        });
        terms
            .map(|term| Self::selector_term(term.trim()).ok_or_else(|| FilterError::NotASelector(text.to_owned())))
            .collect()
    }

    fn selector_term(term: &str) -> Option<Self> {
        let (label, is_among, values) = if let Some((label, is_among, value)) = comparison(term) {
            (label, is_among, vec![if value.is_empty() { NONE } else { value }])
        } else if let Some((head, list)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
            let (label, operator) = head.trim().split_once(' ')?;
            let is_among = ["notin", "in"].iter().position(|known| *known == operator.trim())? == 1;
            (label, is_among, list.split(',').map(str::trim).collect())
        } else {
            (term.trim_start_matches('!').trim(), term.starts_with('!'), vec![NONE])
        };
        let is_label =
            !label.is_empty() && label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter));
        is_label.then(|| Self {
            key: Key::Label(label.to_owned()),
            is_among,
            values: values.into_iter().map(str::to_owned).collect(),
        })
    }

    fn holds(&self, entry: &Entry, settings: &Settings) -> bool {
        if self.key.is_of_holder() && entry.pod.is_none() {
            return self.is_among && self.values.iter().any(|value| value == UNALLOCATED);
        }
        let actual = self.key.value(entry, settings);
        let is_own = |value: &String| match self.key {
            Key::GpuModel => entry.node_ledger.node.machine.gpu.is_named(value),
            Key::Kind => actual.eq_ignore_ascii_case(value),
            _ => *actual == **value,
        };
        self.values.iter().any(is_own) == self.is_among
    }
}

/// `left=right`, `left==right` or `left!=right`, with whether they are to be equal.
fn comparison(text: &str) -> Option<(&str, bool, &str)> {
    let (left, right) = text.split_once('=')?;
    let right = right.strip_prefix('=').unwrap_or(right).trim();
    Some(left.strip_suffix('!').map_or((left.trim(), true, right), |left| (left.trim(), false, right)))
}

impl FromStr for Condition {
    type Err = FilterError;
    fn from_str(text: &str) -> Result<Self, FilterError> {
        let parts = comparison(text).filter(|(_, _, value)| !value.is_empty());
        let (key, is_among, value) = parts.ok_or_else(|| FilterError::NotACondition(text.to_owned()))?;
        Self::new(key.parse()?, is_among, value)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.key, if self.is_among { "=" } else { "!=" }, self.values.join("|"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_read_as_kubectl_reads_them() {
        let read = Condition::selector("team==search, app in (a, b),tier notin (dev),owner,!temp,env!=test").unwrap();
        let spelled: Vec<_> = read.iter().map(ToString::to_string).collect();
        let expected = [
            "label:team=search",
            "label:app=a|b",
            "label:tier!=dev",
            "label:owner!=(none)",
            "label:temp=(none)",
            "label:env!=test",
        ];
        assert_eq!(spelled, expected);
        assert!(["", "a,,b", "a within (b)", "a b", "=b"].iter().all(|text| Condition::selector(text).is_err()));
    }

    #[test]
    fn a_value_that_a_key_never_has_is_refused() {
        assert_eq!("Hour_of_day = 9".parse::<Condition>().unwrap().to_string(), "hour-of-day=09");
        assert_eq!("hour=2026-11-02T09".parse::<Condition>().unwrap().to_string(), "hour=2026-11-02T09:00");
        assert_eq!("week=2026-w53".parse::<Condition>().unwrap().to_string(), "week=2026-W53");
        for text in [
            "hour-of-day=24",
            "hour=13",
            "hour=2026-11-02",
            "hour=2026-11-02T13:30",
            "week=45",
            "day=monday",
            "capacity-type=cheap",
            "team",
            "team=",
            "teem=a",
        ] {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }
}

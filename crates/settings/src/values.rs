//! Values that check themselves.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use model::{Millis, Rate};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use toml::Value;
use wildmatch::WildMatch;

const MOST_AMOUNT: f64 = 1e9;

/// A price for an hour.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "f64")]
pub struct Amount(pub Rate);

impl TryFrom<f64> for Amount {
    type Error = String;
    fn try_from(amount: f64) -> Result<Self, String> {
        let is_price = (0.0..MOST_AMOUNT).contains(&amount);
        is_price
            .then(|| Self(Rate::hourly(amount)))
            .ok_or_else(|| format!("{amount} is not a price: give a number from zero to a billion"))
    }
}

/// A number above zero.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "f64")]
pub struct Positive(pub f64);

impl TryFrom<f64> for Positive {
    type Error = String;
    fn try_from(number: f64) -> Result<Self, String> {
        (number > 0.0 && number < MOST_AMOUNT)
            .then_some(Self(number))
            .ok_or_else(|| format!("give a number above zero, not {number}"))
    }
}

/// A length of time, written in hours.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(from = "Positive", into = "f64")]
pub struct Hours(pub Millis);

impl From<Positive> for Hours {
    fn from(hours: Positive) -> Self {
        Self(Millis::from_hours(hours.0))
    }
}

impl From<Hours> for f64 {
    fn from(hours: Hours) -> Self {
        hours.0.hours()
    }
}

/// A number from 0 to 1, written as `0.3` or `"30%"`.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub struct Ratio(pub f64);

impl TryFrom<Value> for Ratio {
    type Error = String;
    fn try_from(value: Value) -> Result<Self, String> {
        let percent = |text: &str| Some(text.trim().strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0);
        let ratio =
            value.as_float().or(value.as_integer().map(|whole| whole as f64)).or_else(|| percent(value.as_str()?));
        let ratio = ratio.filter(|ratio| (0.0..=1.0).contains(ratio));
        ratio.map(Self).ok_or_else(|| format!("{value} is not a ratio from 0 to 1: write it as 0.3 or \"30%\""))
    }
}

/// A date, with quotes or without.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Day(pub Date);

impl TryFrom<Value> for Day {
    type Error = String;
    fn try_from(value: Value) -> Result<Self, String> {
        let text = value.as_datetime().map(ToString::to_string).or(value.as_str().map(str::to_owned));
        text.and_then(|text| text.trim().parse().ok())
            .map(Self)
            .ok_or_else(|| format!("{value} is not a date: write it as 2027-03-31"))
    }
}

/// An ISO 4217 code.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(try_from = "String")]
pub struct Currency(pub String);

impl Default for Currency {
    fn default() -> Self {
        Self("USD".to_owned())
    }
}

impl TryFrom<String> for Currency {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let code = text.trim().to_ascii_uppercase();
        let is_code = code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_alphabetic());
        is_code
            .then_some(Self(code))
            .ok_or_else(|| format!("`{text}` is not a currency: give three letters, such as EUR"))
    }
}

/// An IANA time zone.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl TryFrom<String> for Zone {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        TimeZone::get(name.trim())
            .map(Self)
            .map_err(|_| format!("`{name}` is not a time zone: give a name such as Europe/Berlin or UTC"))
    }
}

/// A name, in any letter case, in which `*` stands for any text and `?` for one letter.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(from = "String")]
pub struct Pattern(WildMatch);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(WildMatch::new_case_insensitive(text.trim()))
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Pattern {
    /// Whether `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }

    /// Whether a condition holds: there is none, or there is a name and it matches.
    pub fn allows(condition: &Option<Pattern>, name: Option<&str>) -> bool {
        condition.as_ref().is_none_or(|pattern| name.is_some_and(|name| pattern.matches(name)))
    }
}

macro_rules! schemas {
    ($($kind:ident: $schema:tt,)*) => {$(
        impl JsonSchema for $kind {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($kind).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Amount: { "title": "price", "type": "number", "minimum": 0 },
    Positive: { "type": "number", "exclusiveMinimum": 0 },
    Hours: { "type": "number", "exclusiveMinimum": 0 },
    Ratio: { "title": "ratio", "type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": "% *$" },
    Day: { "title": "date", "type": "string" },
    Currency: { "type": "string" },
    Zone: { "type": "string", "default": "UTC" },
    Pattern: { "title": "pattern", "type": "string" },
}

/// The one of `known` that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|word| (strsim::jaro_winkler(&typed, word), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

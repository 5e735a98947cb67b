//! The JSON replies of the query API. Each series is handed over as it is parsed, so a reply is never held whole.

use std::collections::BTreeMap;
use std::fmt;

use model::{Exceeded, Labels, Limit, Name, Time};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use series::{SamplesBuilder, Series};

/// For whoever reads the bytes to hold to. It is about three million samples.
pub const SERIES: Limit = Limit::mebibytes("a series", 64);
/// Seconds since the epoch beyond this are no date.
const MOST_SECONDS: f64 = 1e11;

/// What a reply says besides its series.
#[derive(Debug, Default)]
pub struct Envelope {
    /// Whether it has a list of series, though that may be empty.
    pub has_result: bool,
    /// Why the query failed.
    pub error: Option<String>,
    /// Signs that series are missing.
    pub warnings: Vec<String>,
}

/// Reads one reply, and calls its function with each series.
pub struct Reply<'a>(pub Each<'a>);

type Each<'a> = &'a mut dyn FnMut(Series) -> Result<(), Exceeded>;

impl<'de> DeserializeSeed<'de> for Reply<'_> {
    type Value = Envelope;
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Envelope, D::Error> {
        let mut envelope = Envelope::default();
        deserializer.deserialize_map(Level { envelope: &mut envelope, each: self.0 })?;
        Ok(envelope)
    }
}

/// Visits the reply, its `data` and that one's `result`.
struct Level<'a> {
    envelope: &'a mut Envelope,
    each: Each<'a>,
}

impl<'de> DeserializeSeed<'de> for &mut Level<'_> {
    type Value = ();
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(Level { envelope: self.envelope, each: self.each })
    }
}

impl<'de> Visitor<'de> for Level<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a reply of the Prometheus query API")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "data" => map.next_value_seed(&mut self)?,
                "result" => {
                    self.envelope.has_result = true;
                    map.next_value_seed(&mut self)?;
                }
                "error" => self.envelope.error = map.next_value()?,
                "warnings" => {
                    self.envelope.warnings.extend(map.next_value::<Option<Vec<String>>>()?.unwrap_or_default())
                }
                "isPartial" => {
                    self.envelope.warnings.extend(map.next_value::<bool>()?.then(|| "the reply is partial".to_owned()))
                }
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        while let Some(Entry { metric, value, values: Points(mut samples) }) = seq.next_element()? {
            value.into_iter().for_each(|Point(time, value)| samples.push(time.0, value.0));
            let series = Series { labels: metric.into_iter().collect::<Labels>(), samples: samples.finish() };
            (self.each)(series).map_err(de::Error::custom)?;
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a series with its labels")]
struct Entry {
    metric: BTreeMap<Name, Name>,
    value: Option<Point>,
    #[serde(default)]
    values: Points,
}

#[derive(Deserialize)]
struct Point(Seconds, Number);

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Seconds(Time);

impl TryFrom<f64> for Seconds {
    type Error = String;
    fn try_from(seconds: f64) -> Result<Self, String> {
        let time = (0.0..MOST_SECONDS).contains(&seconds).then(|| Self(Time((seconds * 1000.0).round() as i64)));
        time.ok_or_else(|| format!("{seconds} is not a time in seconds"))
    }
}

#[derive(Default)]
struct Points(SamplesBuilder);

impl<'de> Deserialize<'de> for Points {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Points {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of samples")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Self, A::Error> {
        while let Some(Point(time, value)) = seq.next_element()? {
            self.0.push(time.0, value.0);
        }
        Ok(self)
    }
}

/// A sample's value, which is a string so that it can be `NaN` or `+Inf`.
struct Number(f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Self(0.0))
    }
}

impl Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number in a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        text.parse().map(Self).map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

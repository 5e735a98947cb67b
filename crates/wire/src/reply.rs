//! The JSON replies of the query API. Each series is handed over as it is parsed, so a reply is never held whole.

use std::io::Read;

use model::{Exceeded, Limit, Time};
use serde::de::IgnoredAny;
use series::{Pairs, SamplesBuilder, Series};

use crate::json::{Json, JsonError};

/// It is about three million samples.
const SERIES: Limit = Limit::mebibytes("a series", 64);
/// Seconds since the epoch beyond this are no date.
const MOST_SECONDS: f64 = 1e11;
/// A whole number of this many digits is exact as a float, and so is its quotient by a power of ten.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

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

type Each<'a> = &'a mut dyn FnMut(Series) -> Result<(), Exceeded>;

/// A stream of replies, one after the other.
pub struct Replies<R>(Json<R>);

impl<R: Read> Replies<R> {
    /// The replies in `reader`.
    pub fn new(reader: R) -> Self {
        Self(Json::new(reader, SERIES))
    }

    /// Reads one reply, and calls `each` with its series.
    pub fn read(&mut self, each: Each) -> Result<Envelope, JsonError> {
        let mut envelope = Envelope::default();
        self.0.members(|json, key| match key {
            "data" => json.members(|json, key| member(json, key, &mut envelope, each)),
            _ => member(json, key, &mut envelope, each),
        })?;
        Ok(envelope)
    }

    /// Whether only white space is left.
    pub fn is_at_end(&mut self) -> Result<bool, JsonError> {
        Ok(self.0.peek()?.is_none())
    }
}

fn member(json: &mut Json<impl Read>, key: &str, envelope: &mut Envelope, each: Each) -> Result<(), JsonError> {
    match key {
        "result" => {
            envelope.has_result = true;
            json.elements(|json| Ok(each(series(json)?)?))?;
        }
        "error" => envelope.error = json.value()?,
        "warnings" => envelope.warnings.extend(json.value::<Option<Vec<String>>>()?.unwrap_or_default()),
        "isPartial" => envelope.warnings.extend(json.value::<bool>()?.then(|| "the reply is partial".to_owned())),
        _ => _ = json.value::<IgnoredAny>()?,
    }
    Ok(())
}

fn series(json: &mut Json<impl Read>) -> Result<Series, JsonError> {
    json.restart_limit();
    let (mut labels, mut samples) = (None, SamplesBuilder::default());
    json.members(|json, key| match key {
        "metric" => json.value().map(|Pairs(pairs)| labels = Some(pairs.into_iter().collect())),
        "value" if json.peek()? != Some(b'n') => point(json, &mut samples),
        "values" => json.elements(|json| {
            json.consume(compact_points(json.buffered(), &mut samples));
            point(json, &mut samples)
        }),
        _ => json.value::<IgnoredAny>().map(drop),
    })?;
    let labels = labels.ok_or_else(|| json.malformed("expected a series with its labels"))?;
    Ok(Series { labels, samples: samples.finish() })
}

/// Reads one sample, however it is spelled. Its value is a string so that it can be `NaN` or `+Inf`.
fn point(json: &mut Json<impl Read>, samples: &mut SamplesBuilder) -> Result<(), JsonError> {
    let (seconds, text): (f64, String) = json.value()?;
    let time = time(seconds).ok_or_else(|| json.malformed(&format!("{seconds} is not a time in seconds")))?;
    samples.push(time, text.parse().map_err(|_| json.malformed(&format!("{text:?} is not a number")))?);
    Ok(())
}

#[inline(always)]
fn time(seconds: f64) -> Option<Time> {
    (0.0..MOST_SECONDS).contains(&seconds).then_some(Time((seconds * 1000.0 + 0.5) as i64))
}

/// Reads samples that are spelled as `[1793577600.5,"0.25"],` and returns how many bytes they took.
fn compact_points(bytes: &[u8], samples: &mut SamplesBuilder) -> usize {
    let mut rest = bytes;
    while let Some((time, value, after)) = compact_point(rest) {
        samples.push(time, value);
        rest = after;
    }
    bytes.len() - rest.len()
}

#[inline(always)]
fn compact_point(bytes: &[u8]) -> Option<(Time, f64, &[u8])> {
    let (seconds, rest) = decimal(bytes.strip_prefix(b"[")?)?;
    let text = rest.strip_prefix(b",\"")?;
    let (value, rest) = decimal(text).filter(|(_, rest)| rest.starts_with(b"\"")).or_else(|| {
        let (number, rest) = text.split_at(text.iter().position(|byte| *byte == b'"')?);
        Some((str::from_utf8(number).ok()?.parse().ok()?, rest))
    })?;
    Some((time(seconds)?, value, rest.strip_prefix(b"\"],")?))
}

/// The number at the start of `bytes`, if it is a few digits with at most a point, and the bytes after it.
#[inline(always)]
fn decimal(bytes: &[u8]) -> Option<(f64, &[u8])> {
    let (whole, rest) = digits(0, bytes);
    let whole_digits = bytes.len() - rest.len();
    let Some(fraction) = rest.strip_prefix(b".") else {
        return (1..=EXACT_DIGITS).contains(&whole_digits).then_some((whole as f64, rest));
    };
    let (all, rest) = digits(whole, fraction);
    let decimals = fraction.len() - rest.len();
    let is_exact = whole_digits > 0 && decimals > 0 && whole_digits + decimals <= EXACT_DIGITS;
    is_exact.then(|| (all as f64 / POWERS_OF_TEN[decimals], rest))
}

/// `number` with the digits at the start of `bytes` appended, and the bytes after them.
#[inline(always)]
fn digits(mut number: i64, mut bytes: &[u8]) -> (i64, &[u8]) {
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        (number, bytes) = (number.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), rest);
    }
    (number, bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"a":"\"]"},"values":[[1,"0.1"],[2.5,"-3"],[3.001,"1e-7"],[4,"0.30000000000000004"],[5,"+Inf"],[6,"12"]],"value":null}],"stats":{"time":-0.5e-3}},"warnings":null}"#;

    fn samples(reader: impl Read) -> Result<Vec<(i64, f64)>, JsonError> {
        let mut all = Vec::new();
        Replies::new(reader).read(&mut |series| {
            all.extend(series.samples.iter().map(|(time, value)| (time.0, value)));
            Ok(())
        })?;
        Ok(all)
    }

    #[test]
    fn a_reply_reads_the_same_however_it_is_spaced_or_arrives() {
        let expected =
            [(1000, 0.1), (2500, -3.0), (3001, 1e-7), (4000, 0.1 + 0.2), (5000, f64::INFINITY), (6000, 12.0)];
        for reply in [REPLY.to_owned(), REPLY.replace(',', " ,\n ").replace('[', "[ ")] {
            for (first, second) in (0..reply.len()).map(|place| reply.as_bytes().split_at(place)) {
                assert_eq!(samples(first.chain(second)).unwrap(), expected);
            }
        }
    }

    #[test]
    fn every_cut_is_noticed() {
        for length in 0..REPLY.len() {
            assert!(matches!(samples(&REPLY.as_bytes()[..length]), Err(JsonError::EndsEarly)), "cut at {length}");
        }
    }
}

//! VictoriaMetrics' native export: the blocks of series as it stores them, in no order.
//!
//! The range that was asked for comes first. Then each block has its series' name and its samples, each behind a
//! length of four bytes. The format is no stable API, so a block must add up exactly, or the export is refused.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

use model::{Labels, Limit, Millis, Name, Span, Spans, Time};
use prost::encoding::decode_varint;
use series::{NAME_LABEL, SamplesBuilder, Series};

use crate::StreamError;
use crate::remote_read::SAMPLES;

/// A series' blocks are spread over the answer, so that is held whole.
pub const ANSWER: Limit = Limit::mebibytes("an export", 256);
const BLOCKS: Limit = Limit::count("an export", 2_000_000, "blocks");
const RANGE_BYTES: usize = 16;
const MOST_ROWS: u64 = 16 * 1024;
const LONGEST_VARINT: usize = 10;
const END_OF_TEXT: u8 = 1;
/// It stands before the digit of a byte that has a meaning of its own.
const ESCAPE: u8 = 0;
const LOSSLESS_BITS: u8 = 64;
const STALE: i64 = i64::MAX - 1;

/// A whole series, whose blocks are yet to be decoded.
pub struct Encoded<'a> {
    name: &'a [u8],
    blocks: Vec<Block<'a>>,
}

struct Block<'a> {
    times: Column<'a>,
    /// Old releases, such as 1.79, do not state it.
    last_time: Option<i64>,
    values: Column<'a>,
    /// The power of ten that the values count in.
    scale: i32,
    rows: usize,
}

/// Whole numbers, as the first of them and the rises from there.
struct Column<'a> {
    first: i64,
    encoding: u8,
    bytes: &'a [u8],
}

/// The series of a whole answer.
pub fn series(answer: &[u8]) -> Result<Vec<Encoded<'_>>, StreamError> {
    let cut_off = || StreamError::Broken(io::ErrorKind::UnexpectedEof.into());
    let mut rest = answer.get(RANGE_BYTES..).ok_or_else(cut_off)?;
    let mut by_name: BTreeMap<&[u8], Vec<Block>> = BTreeMap::new();
    let mut blocks = 0_u64;
    while !rest.is_empty() {
        let (name, block) = sized(&mut rest).zip(sized(&mut rest)).ok_or_else(cut_off)?;
        let block = Block::parse(block, true).or_else(|| Block::parse(block, false)).ok_or_else(malformed)?;
        by_name.entry(name).or_default().push(block);
        blocks += 1;
        BLOCKS.check(blocks).map_err(StreamError::TooLarge)?;
    }
    Ok(by_name.into_iter().map(|(name, blocks)| Encoded { name, blocks }).collect())
}

impl Encoded<'_> {
    /// The series with its samples in `range`, and the times at which it may have two writers' samples.
    pub fn decode(&mut self, range: Span) -> Result<(Series, Spans), StreamError> {
        SAMPLES.check(self.blocks.iter().map(|block| block.rows).sum::<usize>()).map_err(StreamError::TooLarge)?;
        self.blocks.sort_by_key(|block| block.times.first);
        let mut samples = SamplesBuilder::default();
        let times: Option<Vec<_>> = self.blocks.iter().map(|block| block.decode(range, &mut samples)).collect();
        let doubled = doubled(&times.ok_or_else(malformed)?).intersect(&range.into());
        Ok((Series { labels: labels(self.name).ok_or_else(malformed)?, samples: samples.finish() }, doubled))
    }
}

/// VictoriaMetrics deduplicates within a block, and across blocks only in a query or a merge. This is the time around
/// the samples of different blocks that are closer than a scrape. `blocks` has the times of each, by their first.
fn doubled(blocks: &[Vec<i64>]) -> Spans {
    const GAPS_LOOKED_AT: usize = 32;
    let longest = blocks.iter().max_by_key(|times| times.len()).map_or(&[][..], Vec::as_slice);
    let mut gaps: Vec<i64> =
        longest.windows(2).take(GAPS_LOOKED_AT).map(|pair| pair[1].saturating_sub(pair[0])).collect();
    gaps.sort_unstable();
    let Some(scrape) = gaps.get(gaps.len() / 2).map(|gap| Millis(*gap).min(Millis::HOUR)) else {
        return Spans::default();
    };
    let are_apart = blocks.windows(2).all(|pair| pair[0].last() <= pair[1].first());
    let mut times: Vec<(i64, usize)> = Vec::new();
    for (number, block) in blocks.iter().enumerate() {
        let edges = [block[0], block[block.len() - 1]];
        times.extend(if are_apart { &edges[..] } else { block }.iter().map(|time| (*time, number)));
    }
    times.sort_unstable();
    let is_close = |pair: &&[(i64, usize)]| {
        pair[0].1 != pair[1].1 && (1..scrape.0 * 3 / 4).contains(&pair[1].0.saturating_sub(pair[0].0))
    };
    let around = |pair: &[(i64, usize)]| {
        Span::new(Time(pair[0].0.saturating_sub(scrape.0 * 2)), Time(pair[1].0.saturating_add(scrape.0 * 2)))
    };
    times.windows(2).filter(is_close).map(around).collect()
}

impl<'a> Block<'a> {
    fn parse(mut bytes: &'a [u8], states_last_time: bool) -> Option<Self> {
        let bytes = &mut bytes;
        let first_time = signed(bytes)?;
        let last_time = if states_last_time { Some(signed(bytes)?) } else { None };
        let (first_value, rows, scale) = (signed(bytes)?, decode_varint(bytes).ok()?, signed(bytes)?);
        let encodings = bytes.split_off(..2)?;
        // Only VictoriaMetrics can put times that it has rounded back in order.
        let is_lossless = !states_last_time || *bytes.split_off_first()? == LOSSLESS_BITS;
        let mut column = |first, encoding| {
            let length = decode_varint(bytes).ok()?.try_into().ok()?;
            Some(Column { first, encoding, bytes: bytes.split_off(..length)? })
        };
        let (times, values) = (column(first_time, encodings[0])?, column(first_value, encodings[1])?);
        let scale = i16::try_from(scale).ok()?.into();
        let is_whole = bytes.is_empty() && is_lossless && (1..=MOST_ROWS).contains(&rows);
        is_whole.then_some(Self { times, last_time, values, scale, rows: rows as usize })
    }

    /// Adds its samples in `range`, and gives all its times.
    fn decode(&self, range: Span, samples: &mut SamplesBuilder) -> Option<Vec<i64>> {
        let (times, values) = (self.times.numbers(self.rows)?, self.values.numbers(self.rows)?);
        if !times.is_sorted() || self.last_time.is_some_and(|last| times.last() != Some(&last)) {
            return None;
        }
        // Dividing, as VictoriaMetrics does, gives the float that is nearest to the decimal.
        let power: f64 = format!("1e{}", self.scale.abs()).parse().ok()?;
        let [start, end] = range.edges().map(|edge| times.partition_point(|time| *time < edge.0));
        for (time, value) in times.get(start..end)?.iter().zip(&values[start..]) {
            let value = match *value {
                STALE => continue,
                i64::MAX => f64::INFINITY,
                i64::MIN => f64::NEG_INFINITY,
                value if self.scale < 0 => value as f64 / power,
                value => value as f64 * power,
            };
            samples.push(Time(*time), value);
        }
        Some(times)
    }
}

impl Column<'_> {
    fn numbers(&self, count: usize) -> Option<Vec<i64>> {
        const ZSTD_CHANGES_OF_RISE: u8 = 1;
        const ONE_RISE: u8 = 2;
        const CONSTANT: u8 = 3;
        const ZSTD_RISES: u8 = 4;
        const CHANGES_OF_RISE: u8 = 5;
        const RISES: u8 = 6;
        let bytes = match self.encoding {
            ZSTD_CHANGES_OF_RISE | ZSTD_RISES => {
                zstd::bulk::decompress(self.bytes, count * LONGEST_VARINT).ok()?.into()
            }
            _ => Cow::from(self.bytes),
        };
        let (rest, mut numbers, mut rise) = (&mut &*bytes, vec![self.first; count], 0_i64);
        match self.encoding {
            CONSTANT => {}
            ONE_RISE => {
                rise = signed(rest)?;
                accumulate(&mut numbers, || Some(rise))?;
            }
            ZSTD_RISES | RISES => accumulate(&mut numbers, || signed(rest))?,
            ZSTD_CHANGES_OF_RISE | CHANGES_OF_RISE => accumulate(&mut numbers, || {
                rise = rise.wrapping_add(signed(rest)?);
                Some(rise)
            })?,
            _ => return None,
        }
        rest.is_empty().then_some(numbers)
    }
}

/// Sets each number after the first to the one before it and the next rise.
fn accumulate(numbers: &mut [i64], mut next_rise: impl FnMut() -> Option<i64>) -> Option<()> {
    let (&mut mut last, later) = numbers.split_first_mut()?;
    for number in later {
        last = last.wrapping_add(next_rise()?);
        *number = last;
    }
    Some(())
}

/// The metric's name, and then the name and the value of each label.
fn labels(name: &[u8]) -> Option<Labels> {
    let texts = name.strip_suffix(&[END_OF_TEXT])?.split(|byte| *byte == END_OF_TEXT).map(unescaped);
    let texts: Vec<Name> = [Some(NAME_LABEL.into())].into_iter().chain(texts).collect::<Option<_>>()?;
    let (pairs, []) = texts.as_chunks::<2>() else { return None };
    Some(pairs.iter().cloned().map(Into::into).collect())
}

fn unescaped(bytes: &[u8]) -> Option<Name> {
    let mut parts = bytes.split(|byte| *byte == ESCAPE);
    let mut text = Cow::from(parts.next()?);
    for part in parts {
        let [digit @ b'0'..=b'2', rest @ ..] = part else { return None };
        text.to_mut().extend([digit - b'0'].iter().chain(rest));
    }
    Some(String::from_utf8_lossy(&text).into())
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..length as usize)
}

#[inline(always)]
fn signed(bytes: &mut &[u8]) -> Option<i64> {
    let zigzag = decode_varint(bytes).ok()?;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn malformed() -> StreamError {
    StreamError::Corrupt("a block of its export is malformed".to_owned())
}

//! Decodes Prometheus' XOR chunks: a count, then delta-of-delta timestamps and XORed values, bit by bit.

use std::ops::Range;

use model::{Millis, Span, Time};
use series::SamplesBuilder;

/// The NaN that marks a series as ended.
const STALE: u64 = 0x7ff0_0000_0000_0002;

/// Within these bounds of a first time and of the steps from it, no time in a chunk overflows.
const FIRST_TIMES: Range<i64> = -(1 << 60)..1 << 60;
const DELTAS: Range<i64> = 0..1 << 44;

/// The chunk ends before its last sample, goes back in time, or holds an impossible code.
#[derive(Debug, PartialEq)]
pub struct Malformed;

/// Adds the samples of `chunk` that lie in `range`.
pub fn decode(chunk: &[u8], range: Span, samples: &mut SamplesBuilder) -> Result<(), Malformed> {
    let (count, bytes) = chunk.split_first_chunk::<2>().ok_or(Malformed)?;
    let mut left = i64::from(u16::from_be_bytes(*count));
    if left == 0 {
        return Ok(());
    }
    let mut bits = Bits { bytes, position: 0 };
    let zigzag = bits.varint();
    let mut time = within(FIRST_TIMES, (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))?;
    let mut value = Value { bits: bits.take_wide(64), width: 64, trailing: 0 };
    let push = |samples: &mut SamplesBuilder, time: i64, value: &Value| {
        if range.contains(Time(time)) && value.bits != STALE {
            samples.push(Time(time), f64::from_bits(value.bits));
        }
    };
    push(samples, time, &value);
    left -= 1;

    let mut delta = 0;
    if left > 0 {
        delta = within(DELTAS, bits.varint() as i64)?;
        time += delta;
        value.advance(bits.peek(), &mut bits)?;
        push(samples, time, &value);
        left -= 1;
    }
    while left > 0 {
        // Two zero bits are a sample on time and unchanged. Most of a state series is that, and is taken in one go.
        let next = bits.peek();
        let repeats = if next >> 56 == 0 { bits.skip_zero_pairs(left) } else { 0 };
        if repeats > 0 {
            let (first, last) = (Time(time) + Millis(delta), Time(time) + Millis(delta) * repeats);
            if range.contains(first) && range.contains(last) && value.bits != STALE {
                samples.push_many(first, Millis(delta), repeats, f64::from_bits(value.bits));
            } else {
                (1..=repeats).for_each(|index| push(samples, time + delta * index, &value));
            }
            (time, left) = (last.0, left - repeats);
        } else {
            // A first bit of zero is a sample on time, whose value's code is already in hand.
            let code = if next >> 63 == 0 {
                bits.position += 1;
                next << 1
            } else {
                delta = within(DELTAS, delta.saturating_add(bits.delta_of_delta()))?;
                bits.peek()
            };
            time += delta;
            value.advance(code, &mut bits)?;
            push(samples, time, &value);
            left -= 1;
        }
    }
    if bits.position > bytes.len() * 8 { Err(Malformed) } else { Ok(()) }
}

fn within(bounds: Range<i64>, number: i64) -> Result<i64, Malformed> {
    if bounds.contains(&number) { Ok(number) } else { Err(Malformed) }
}

/// The last value, and the window of bits in which it last changed.
struct Value {
    bits: u64,
    width: u32,
    trailing: u32,
}

impl Value {
    /// `code` starts with the stream's next bits.
    #[inline(always)]
    fn advance(&mut self, code: u64, bits: &mut Bits) -> Result<(), Malformed> {
        match code >> 62 {
            0b00 | 0b01 => {
                bits.position += 1;
                return Ok(());
            }
            0b10 => bits.position += 2,
            _ => {
                let (leading, width) = ((code >> 57) as u32 & 31, (code >> 51) as u32 & 63);
                self.width = if width == 0 { 64 } else { width };
                self.trailing = 64_u32.checked_sub(leading + self.width).ok_or(Malformed)?;
                bits.position += 13;
            }
        }
        self.bits ^= bits.take_wide(self.width) << self.trailing;
        Ok(())
    }
}

/// Reads bits, the most significant first. Past the end it reads zeros, which the caller checks for once.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// How many of the bits that [`Self::peek`] returns are sure to be the stream's.
    const PEEKED: u32 = 56;

    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = rest.first_chunk::<8>().copied().unwrap_or_else(|| {
            let mut padded = [0; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        u64::from_be_bytes(word) << (self.position % 8)
    }

    /// From 1 to [`Self::PEEKED`] bits.
    #[inline]
    fn take(&mut self, count: u32) -> u64 {
        let bits = self.peek() >> (64 - count);
        self.position += count as usize;
        bits
    }

    /// From 1 to 64 bits.
    #[inline]
    fn take_wide(&mut self, count: u32) -> u64 {
        if count <= Self::PEEKED { self.take(count) } else { (self.take(count - 32) << 32) | self.take(32) }
    }

    fn varint(&mut self) -> u64 {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(8);
            number |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    #[inline]
    fn delta_of_delta(&mut self) -> i64 {
        let ones = self.peek().leading_ones().min(4);
        self.position += (ones as usize + 1).min(4);
        let width = match ones {
            0 => return 0,
            1 => 14,
            2 => 17,
            3 => 20,
            _ => return self.take_wide(64) as i64,
        };
        // Unlike two's complement, the range has one more positive number than negative.
        let number = self.take(width) as i64;
        if number > 1 << (width - 1) { number - (1 << width) } else { number }
    }

    /// Skips up to `most` pairs of zero bits, and returns how many.
    fn skip_zero_pairs(&mut self, most: i64) -> i64 {
        let mut pairs = 0;
        loop {
            let found = i64::from(self.peek().leading_zeros().min(Self::PEEKED) / 2).min(most - pairs);
            if found == 0 {
                return pairs;
            }
            pairs += found;
            self.position += found as usize * 2;
        }
    }
}

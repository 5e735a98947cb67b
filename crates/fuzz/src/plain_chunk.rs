//! A decoder of XOR chunks that reads a bit at a time and takes no shortcut, to check the quick one against.

use model::Time;

const STALE: u64 = 0x7ff0_0000_0000_0002;

struct Bits<I>(I);

/// The samples that are no stale markers. None if the chunk is malformed.
pub fn decode(chunk: &[u8]) -> Option<Vec<(Time, f64)>> {
    let mut bits = Bits(chunk.iter().flat_map(|byte| (0..8).rev().map(move |place| u64::from(byte >> place & 1))));
    let (mut samples, mut time, mut delta, mut value) = (Vec::new(), 0_i64, 0_i64, 0);
    let (mut width, mut trailing) = (64, 0);
    for index in 0..bits.number(16)? {
        if index == 0 {
            let zigzag = bits.varint()?;
            (time, value) = (if zigzag % 2 == 0 { zigzag / 2 } else { !(zigzag / 2) } as i64, bits.number(64)?);
            (-(1 << 60)..1 << 60).contains(&time).then_some(())?;
        } else {
            delta = if index == 1 { bits.varint()? as i64 } else { delta.checked_add(bits.delta_of_delta()?)? };
            time += (0..1 << 44).contains(&delta).then_some(delta)?;
            if bits.number(1)? == 1 {
                if bits.number(1)? == 1 {
                    let leading = bits.number(5)?;
                    width = Some(bits.number(6)?).filter(|stated| *stated > 0).unwrap_or(64);
                    trailing = 64_u64.checked_sub(leading + width)?;
                }
                value ^= bits.number(width)? << trailing;
            }
        }
        samples.extend((value != STALE).then_some((Time(time), f64::from_bits(value))));
    }
    Some(samples)
}

impl<I: Iterator<Item = u64>> Bits<I> {
    fn number(&mut self, width: u64) -> Option<u64> {
        (0..width).try_fold(0, |number, _| Some(number << 1 | self.0.next()?))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for group in 0..10 {
            let goes_on = self.number(1)? == 1;
            number |= self.number(7)? << (7 * group);
            if !goes_on {
                break;
            }
        }
        Some(number)
    }

    fn delta_of_delta(&mut self) -> Option<i64> {
        for width in [0, 14, 17, 20] {
            if self.number(1)? == 0 {
                let number = self.number(width)? as i64;
                return Some(if 2 * number > 1 << width { number - (1 << width) } else { number });
            }
        }
        self.number(64).map(|bits| bits as i64)
    }
}

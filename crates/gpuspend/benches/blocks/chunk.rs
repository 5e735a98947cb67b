//! Prometheus' XOR chunks.

use prost::encoding::encode_varint;

const SAMPLES: usize = 120;

pub struct Chunk {
    pub first: i64,
    pub last: i64,
    pub bytes: Vec<u8>,
}

/// Samples are times in order, each with the bits of its value.
pub fn encode(samples: &[(i64, u64)]) -> Vec<Chunk> {
    samples
        .chunks(SAMPLES)
        .map(|part| Chunk { first: part[0].0, last: part[part.len() - 1].0, bytes: bytes(part) })
        .collect()
}

pub fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn bytes(samples: &[(i64, u64)]) -> Vec<u8> {
    let mut bits = Bits { bytes: (samples.len() as u16).to_be_bytes().into(), ..Bits::default() };
    encode_varint(zigzag(samples[0].0), &mut bits.bytes);
    bits.put(samples[0].1, 64);
    let (mut delta, mut zeros) = (None, None);
    for pair in samples.windows(2) {
        let gap = pair[1].0 - pair[0].0;
        match delta.replace(gap) {
            None => encode_varint(gap as u64, &mut bits.bytes),
            Some(before) => bits.delta_of_delta(gap - before),
        }
        bits.change(pair[0].1 ^ pair[1].1, &mut zeros);
    }
    bits.put(0, 7);
    bits.bytes
}

#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    /// Its lowest `count` bits don't fill a byte yet.
    pending: u128,
    count: u32,
}

impl Bits {
    fn put(&mut self, bits: u64, count: u32) {
        (self.pending, self.count) =
            (self.pending << count | u128::from(bits) & ((1 << count) - 1), self.count + count);
        while self.count >= 8 {
            self.count -= 8;
            self.bytes.push((self.pending >> self.count) as u8);
        }
    }

    fn delta_of_delta(&mut self, number: i64) {
        let fits = |(_, _, width): &(u64, u32, u32)| number.abs() < 1 << (width - 1);
        let narrow = [(0b10, 2, 14), (0b110, 3, 17), (0b1110, 4, 20)].into_iter().find(fits);
        let (code, length, width) = if number == 0 { (0, 1, 0) } else { narrow.unwrap_or((0b1111, 4, 64)) };
        self.put(code, length);
        self.put(number as u64, width);
    }

    /// `zeros` are the leading and trailing ones that the last change left out.
    fn change(&mut self, xor: u64, zeros: &mut Option<(u32, u32)>) {
        if xor == 0 {
            return self.put(0, 1);
        }
        let these_zeros = (xor.leading_zeros().min(31), xor.trailing_zeros());
        let kept = zeros.filter(|last| these_zeros.0 >= last.0 && these_zeros.1 >= last.1);
        let (leading, trailing) = *zeros.insert(kept.unwrap_or(these_zeros));
        let width = 64 - leading - trailing;
        match kept {
            Some(_) => self.put(0b10, 2),
            None => self.put(u64::from(0b11 << 11 | leading << 6 | (width % 64)), 13),
        }
        self.put(xor >> trailing, width);
    }
}

//! The index and the chunk file of one block, in version 2 of Prometheus' format.

use std::collections::{BTreeMap, HashMap};

use crc_fast::{CrcAlgorithm, checksum};
use model::{Labels, Name};
use prost::encoding::encode_varint;

use super::chunk::{Chunk, zigzag};

const INDEX_HEADER: [u8; 5] = [0xba, 0xaa, 0xd7, 0x00, 2];
const CHUNKS_HEADER: [u8; 8] = [0x85, 0xbd, 0x40, 0xdd, 1, 0, 0, 0];
const XOR: u8 = 1;
/// A series is known by its place in the index over this.
const ALIGNMENT: usize = 16;

/// The symbols of a label's name and value.
type Pair = [u32; 2];

#[derive(Default)]
pub struct Block {
    symbols: HashMap<Name, u32>,
    series: Vec<(Vec<Pair>, Vec<Chunk>)>,
}

impl Block {
    pub fn add(&mut self, labels: &Labels, chunks: Vec<Chunk>) {
        let pairs = labels.iter().map(|(name, value)| [self.symbol(name), self.symbol(value)]).collect();
        self.series.push((pairs, chunks));
    }

    /// The index, and the chunks.
    pub fn finish(mut self) -> (Vec<u8>, Vec<u8>) {
        let symbols = self.sorted();
        let (mut index, mut chunks) = (Vec::from(INDEX_HEADER), Vec::from(CHUNKS_HEADER));
        let of_symbols = table(&mut index, symbols.iter(), |bytes, symbol| text(bytes, symbol));

        let (of_series, mut postings) = (index.len(), BTreeMap::<Pair, Vec<u32>>::new());
        for (pairs, chunks_of_series) in &self.series {
            index.resize(index.len().next_multiple_of(ALIGNMENT), 0);
            // The empty label has every series.
            let id = (index.len() / ALIGNMENT) as u32;
            pairs.iter().chain([&[0, 0]]).for_each(|pair| postings.entry(*pair).or_default().push(id));
            let entry = entry(pairs, chunks_of_series, &mut chunks);
            encode_varint(entry.len() as u64, &mut index);
            sealed(&mut index, &entry);
        }

        let of_postings = index.len();
        let list = |(pair, ids): (Pair, Vec<u32>)| {
            (pair, table(&mut index, ids.iter(), |bytes, id| bytes.extend(id.to_be_bytes())))
        };
        let places: Vec<(Pair, usize)> = postings.into_iter().map(list).collect();
        let of_labels = table(&mut index, [(); 0].iter(), |_, ()| {});
        let of_places = table(&mut index, places.iter(), |bytes, (pair, place)| {
            bytes.push(2);
            pair.iter().for_each(|symbol| text(bytes, &symbols[*symbol as usize]));
            encode_varint(*place as u64, bytes);
        });
        let contents = [of_symbols, of_series, of_postings, of_labels, of_postings, of_places];
        sealed(&mut index, &contents.map(|place| (place as u64).to_be_bytes()).concat());
        (index, chunks)
    }

    fn symbol(&mut self, text: &Name) -> u32 {
        let next = self.symbols.len() as u32;
        *self.symbols.entry(text.clone()).or_insert(next)
    }

    /// The symbols in order. They are numbered anew by that order, and the series sorted.
    fn sorted(&mut self) -> Vec<Name> {
        self.symbol(&Name::default());
        let symbols: BTreeMap<Name, u32> = std::mem::take(&mut self.symbols).into_iter().collect();
        let mut ranks = vec![0; symbols.len()];
        symbols.values().zip(0..).for_each(|(symbol, rank)| ranks[*symbol as usize] = rank);
        let used = self.series.iter_mut().flat_map(|(pairs, _)| pairs.as_flattened_mut());
        used.for_each(|symbol| *symbol = ranks[*symbol as usize]);
        self.series.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.series.dedup_by(|a, b| a.0 == b.0);
        symbols.into_keys().collect()
    }
}

/// What the index says of a series. Its chunks are added to `file`.
fn entry(pairs: &[Pair], chunks: &[Chunk], file: &mut Vec<u8>) -> Vec<u8> {
    let mut numbers = vec![pairs.len() as u64];
    numbers.extend(pairs.as_flattened().iter().copied().map(u64::from).chain([chunks.len() as u64]));
    let mut before = None;
    for chunk in chunks {
        let (place, length) = (file.len() as i64, (chunk.last - chunk.first) as u64);
        numbers.extend(match before.replace((chunk.last, place)) {
            None => [zigzag(chunk.first), length, place as u64],
            Some((time, last_place)) => [(chunk.first - time) as u64, length, zigzag(place - last_place)],
        });
        encode_varint(chunk.bytes.len() as u64, file);
        sealed(file, &[&[XOR], &*chunk.bytes].concat());
    }
    let mut entry = Vec::new();
    numbers.into_iter().for_each(|number| encode_varint(number, &mut entry));
    entry
}

/// Adds a length, a count and `items` to `index`, and returns where they start.
fn table<T>(index: &mut Vec<u8>, items: impl ExactSizeIterator<Item = T>, put: impl Fn(&mut Vec<u8>, T)) -> usize {
    let (place, mut bytes) = (index.len(), Vec::from((items.len() as u32).to_be_bytes()));
    items.for_each(|item| put(&mut bytes, item));
    index.extend((bytes.len() as u32).to_be_bytes());
    sealed(index, &bytes);
    place
}

fn text(bytes: &mut Vec<u8>, text: &str) {
    encode_varint(text.len() as u64, bytes);
    bytes.extend(text.as_bytes());
}

fn sealed(file: &mut Vec<u8>, bytes: &[u8]) {
    file.extend(bytes);
    file.extend((checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32).to_be_bytes());
}

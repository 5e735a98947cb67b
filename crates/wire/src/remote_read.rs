//! Prometheus' streamed remote read: the request, and the series in the frames of its response.

use std::io::BufRead;

use model::{Labels, Limit, Span};
use prost::Message;
use prost::bytes::Bytes;
use series::{Comparison, SamplesBuilder, Selector, Series};

use crate::{StreamError, chunk, frames};

/// Of one response. A million pods have five series of phases each.
pub const SERIES: Limit = Limit::count("an answer", 10_000_000, "series");
/// The longest window has 19 million at a scrape every 5 seconds.
pub(crate) const SAMPLES: Limit = Limit::count("a series", 20_000_000, "samples");
const CHUNKS: Limit = Limit::mebibytes("a series", 256);
const STREAMED_XOR_CHUNKS: i32 = 1;
const XOR: i32 = 1;
const USUAL_CHUNK_SAMPLES: usize = 120;
/// Series go to another core in batches of this size, since waking one costs as much as decoding a small series.
const BATCH_BYTES: usize = 1 << 20;

/// A whole series, whose chunks are yet to be decoded.
pub struct Encoded {
    labels: Vec<Label>,
    chunks: Vec<Bytes>,
    /// How many its chunks claim to have.
    samples: usize,
    bytes: usize,
}

/// The body that asks for the series of `selector` in `range`, before it is compressed.
pub fn request(selector: &Selector, range: Span) -> Vec<u8> {
    let matcher = |matcher: series::Matcher| {
        let kind = match matcher.comparison {
            Comparison::Equal => 0,
            Comparison::Matches => 2,
            Comparison::MatchesNot => 3,
        };
        LabelMatcher { kind, name: matcher.label.to_string(), value: matcher.value.to_string() }
    };
    let query = Query {
        start_ms: range.start.0,
        end_ms: range.end.0,
        matchers: selector.matchers().into_iter().map(matcher).collect(),
    };
    ReadRequest { queries: vec![query], accepted_response_types: vec![STREAMED_XOR_CHUNKS] }.encode_to_vec()
}

/// Calls `visit` with batches of whole series. A long series spans frames, each of which repeats its labels.
pub fn each_batch(mut stream: &mut dyn BufRead, visit: &mut dyn FnMut(Vec<Encoded>)) -> Result<(), StreamError> {
    let (mut batch, mut bytes, mut count): (Vec<Encoded>, usize, usize) = (Vec::new(), 0, 0);
    while let Some(frame) = frames::next(&mut stream)? {
        bytes += frame.len();
        let response =
            ChunkedReadResponse::decode(Bytes::from(frame)).map_err(|error| StreamError::Corrupt(error.to_string()))?;
        for ChunkedSeries { labels, chunks } in response.series {
            if let Some(last) = batch.last_mut().filter(|last| last.labels == labels) {
                last.extend(chunks)?;
                continue;
            }
            if bytes >= BATCH_BYTES {
                visit(std::mem::take(&mut batch));
                bytes = 0;
            }
            count += 1;
            SERIES.check(count).map_err(StreamError::TooLarge)?;
            let mut series = Encoded { labels, chunks: Vec::with_capacity(chunks.len()), samples: 0, bytes: 0 };
            series.extend(chunks)?;
            batch.push(series);
        }
    }
    visit(batch);
    Ok(())
}

impl Encoded {
    fn extend(&mut self, chunks: Vec<Chunk>) -> Result<(), StreamError> {
        for Chunk { encoding, data } in chunks {
            if encoding != XOR {
                return Err(StreamError::UnknownEncoding(encoding));
            }
            self.samples += data.first_chunk().map_or(0, |count| usize::from(u16::from_be_bytes(*count)));
            self.bytes += data.len() + size_of::<Bytes>();
            self.chunks.push(data);
        }
        SAMPLES.check(self.samples).and(CHUNKS.check(self.bytes)).map_err(StreamError::TooLarge)
    }

    /// The series, with its samples in `range`.
    pub fn decode(self, range: Span) -> Result<Series, StreamError> {
        // A sample that differs from the one before takes a byte or more.
        let most_runs = self.chunks.iter().map(|chunk| chunk.len().min(USUAL_CHUNK_SAMPLES)).sum();
        let mut samples = SamplesBuilder::with_capacity(self.samples.min(most_runs));
        for chunk in &self.chunks {
            chunk::decode(chunk, range, &mut samples)
                .map_err(|_| StreamError::Corrupt("a chunk is malformed".to_owned()))?;
        }
        let labels: Labels = self.labels.into_iter().map(|label| (label.name.into(), label.value.into())).collect();
        Ok(Series { labels, samples: samples.finish() })
    }
}

#[derive(Message)]
struct ReadRequest {
    #[prost(message, repeated, tag = 1)]
    queries: Vec<Query>,
    #[prost(int32, repeated, tag = 2)]
    accepted_response_types: Vec<i32>,
}

#[derive(Message)]
struct Query {
    #[prost(int64, tag = 1)]
    start_ms: i64,
    #[prost(int64, tag = 2)]
    end_ms: i64,
    #[prost(message, repeated, tag = 3)]
    matchers: Vec<LabelMatcher>,
}

#[derive(Message)]
struct LabelMatcher {
    #[prost(int32, tag = 1)]
    kind: i32,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(string, tag = 3)]
    value: String,
}

#[derive(Message)]
struct ChunkedReadResponse {
    #[prost(message, repeated, tag = 1)]
    series: Vec<ChunkedSeries>,
}

#[derive(Message)]
struct ChunkedSeries {
    #[prost(message, repeated, tag = 1)]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = 2)]
    chunks: Vec<Chunk>,
}

#[derive(Message, PartialEq)]
struct Label {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct Chunk {
    #[prost(int32, tag = 3)]
    encoding: i32,
    #[prost(bytes = "bytes", tag = 4)]
    data: Bytes,
}

#[cfg(test)]
mod tests {
    use model::{Millis, Time};

    use super::*;

    const ORIGIN: Time = Time(1_700_000_000_000);

    /// A whole response of Prometheus 2.34: one series with a stale marker, and timestamps in three of the widths.
    fn response() -> Vec<u8> {
        let hex = "7dffa1937e0a7b0a0d0a085f5f6e616d655f5f1201670a170a1270726f6d6574686575735f7265706c69636112016112510880d095ff\
                   bc3110a0c7ccffbc311801223f000880a0abfef9620000000000000000b0ea0130a301578003800057ff57fb5680019a2ed87e8020\
                   000000000007c00000000002211b67f520000000000040";
        (0..hex.len()).step_by(2).map(|index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap()).collect()
    }

    fn samples(stream: &[u8]) -> Result<Vec<Vec<(i64, f64)>>, StreamError> {
        let mut all = Vec::new();
        each_batch(&mut &*stream, &mut |batch| all.extend(batch))?;
        let listed = |series: Series| series.samples.iter().map(|(time, value)| ((time - ORIGIN).0, value)).collect();
        all.into_iter().map(|series| series.decode(Span::starting(ORIGIN, Millis::DAY)).map(listed)).collect()
    }

    #[test]
    fn a_real_response_is_decoded() {
        let expected =
            [(0, 0.0), (30_000, 0.0), (60_000, 87.0), (90_003, 85.0), (120_000, 0.5), (158_189, 0.5), (900_000, 100.0)];
        assert_eq!(samples(&response()).unwrap(), [expected]);
        assert_eq!(samples(&response().repeat(2)).unwrap(), [expected], "one series over two frames, overlapping");
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let whole = response();
        for length in 1..whole.len() {
            assert!(matches!(samples(&whole[..length]), Err(StreamError::Broken(_))), "cut at {length}");
        }
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(samples(&flipped).is_err(), "bit {bit}");
        }
    }

    #[test]
    fn an_error_after_the_first_frame_fails_the_read() {
        let stream = [response(), b"context deadline exceeded\n".to_vec()].concat();
        assert!(
            matches!(samples(&stream), Err(StreamError::Abandoned(words)) if words == "context deadline exceeded\n")
        );
    }
}

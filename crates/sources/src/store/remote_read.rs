//! Streamed remote read. One thread reads the frames while the others decode and fold the series.

use std::io::BufRead;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use model::{Labels, Span};
use prost::Message;
use prost::bytes::Bytes;
use series::{Comparison, SamplesBuilder, Selector, Series};

use super::http::Http;
use super::{Answer, StoreError, chunk, frames};

const STREAMED_XOR_CHUNKS: i32 = 1;
const XOR: i32 = 1;
const USUAL_CHUNK_SAMPLES: usize = 120;
/// Series go to another core in batches of this size, since waking one costs as much as decoding a small series.
const BATCH_BYTES: usize = 1 << 20;

type Fold<'a, T> = &'a (dyn Fn(&Series) -> Option<T> + Sync);

pub(super) fn read<T: Send>(
    http: &Http,
    selector: &Selector,
    range: Span,
    fold: Fold<T>,
) -> Result<Answer<T>, StoreError> {
    let body = snap::raw::Encoder::new().compress_vec(&request(selector, range).encode_to_vec());
    let body = body.map_err(|error| StoreError::Limit(error.to_string()))?;
    let headers = [
        ("content-type", "application/x-protobuf"),
        ("content-encoding", "snappy"),
        ("accept-encoding", "identity"),
        ("x-prometheus-remote-read-version", "0.1.0"),
    ];
    http.post("read", &headers, body, |response| {
        // The stream has no end marker, so without HTTP's a cut between two frames would pass for the end.
        if !response.is("application/x-streamed-protobuf") || !response.is_delimited() {
            return Err(StoreError::NotAStore("its remote read is not streamed".to_owned()));
        }
        Ok(Answer { folded: fold_stream(response, range, fold)?, samples: 0, warning: None })
    })
}

fn request(selector: &Selector, range: Span) -> ReadRequest {
    let matcher = |matcher: series::Matcher| {
        let kind = match matcher.comparison {
            Comparison::Equal => 0,
            Comparison::Matches => 2,
            Comparison::MatchesNot => 3,
        };
        LabelMatcher { kind, name: matcher.label.to_owned(), value: matcher.value }
    };
    let query = Query {
        start_ms: range.start.0,
        end_ms: range.end.0,
        matchers: selector.matchers().into_iter().map(matcher).collect(),
    };
    ReadRequest { queries: vec![query], accepted_response_types: vec![STREAMED_XOR_CHUNKS] }
}

fn fold_stream<T: Send>(stream: impl BufRead, range: Span, fold: Fold<T>) -> Result<Vec<T>, StoreError> {
    let (sender, results) = mpsc::channel();
    let backlog = &AtomicUsize::new(0);
    rayon::in_place_scope(|scope| {
        each_batch(stream, |batch| {
            let sender = sender.clone();
            let work = move || {
                for series in batch {
                    // The receiver outlives the scope, so sending can't fail.
                    let _ = sender.send(decode(series, range).map(|series| fold(&series)));
                }
                backlog.fetch_sub(1, Ordering::Relaxed);
            };
            // When every core has a batch, the reader decodes too, and so slows the store down.
            if backlog.fetch_add(1, Ordering::Relaxed) < rayon::current_num_threads() {
                scope.spawn(|_| work())
            } else {
                work()
            }
        })
    })?;
    results.try_iter().filter_map(Result::transpose).collect()
}

/// Calls `visit` with batches of whole series. A long series spans frames, each of which repeats its labels.
fn each_batch(mut stream: impl BufRead, mut visit: impl FnMut(Vec<ChunkedSeries>)) -> Result<(), StoreError> {
    let (mut batch, mut bytes): (Vec<ChunkedSeries>, usize) = (Vec::new(), 0);
    while let Some(frame) = frames::next(&mut stream)? {
        bytes += frame.len();
        let response =
            ChunkedReadResponse::decode(Bytes::from(frame)).map_err(|error| StoreError::Corrupt(error.to_string()))?;
        for series in response.series {
            if let Some(chunk) = series.chunks.iter().find(|chunk| chunk.encoding != XOR) {
                return Err(StoreError::UnknownEncoding(chunk.encoding));
            }
            match batch.last_mut() {
                Some(last) if last.labels == series.labels => last.chunks.extend(series.chunks),
                _ if bytes >= BATCH_BYTES => {
                    visit(std::mem::replace(&mut batch, vec![series]));
                    bytes = 0;
                }
                _ => batch.push(series),
            }
        }
    }
    visit(batch);
    Ok(())
}

fn decode(series: ChunkedSeries, range: Span) -> Result<Series, StoreError> {
    // A sample that differs from the one before takes a byte or more.
    let most_runs = series.chunks.iter().map(|chunk| chunk.data.len().min(USUAL_CHUNK_SAMPLES)).sum();
    let mut samples = SamplesBuilder::with_capacity(most_runs);
    for chunk in &series.chunks {
        chunk::decode(&chunk.data, range, &mut samples)
            .map_err(|_| StoreError::Corrupt("a chunk is malformed".to_owned()))?;
    }
    let labels: Labels = series.labels.into_iter().map(|label| (label.name.into(), label.value.into())).collect();
    Ok(Series { labels, samples: samples.finish() })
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
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const ORIGIN: Time = Time(1_700_000_000_000);

    /// A whole response of Prometheus 2.34: one series with a stale marker, and timestamps in three of the widths.
    fn response() -> Vec<u8> {
        let hex = "7dffa1937e0a7b0a0d0a085f5f6e616d655f5f1201670a170a1270726f6d6574686575735f7265706c69636112016112510880d095ff\
                   bc3110a0c7ccffbc311801223f000880a0abfef9620000000000000000b0ea0130a301578003800057ff57fb5680019a2ed87e8020\
                   000000000007c00000000002211b67f520000000000040";
        (0..hex.len()).step_by(2).map(|index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap()).collect()
    }

    fn samples(stream: &[u8]) -> Result<Vec<Vec<(i64, f64)>>, StoreError> {
        let fold =
            |series: &Series| Some(series.samples.iter().map(|(time, value)| ((time - ORIGIN).0, value)).collect());
        fold_stream(stream, Span::starting(ORIGIN, Millis::DAY), &fold)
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
            assert!(matches!(samples(&whole[..length]), Err(StoreError::CutOff(_))), "cut at {length}");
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
        assert_eq!(samples(&stream), Err(StoreError::CutOff("context deadline exceeded".to_owned())));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_chunk_gives_ordered_samples_in_range_or_an_error(count in 0..40_u8, bytes in prop::collection::vec(prop_oneof![Just(0_u8), any::<u8>()], 0..80)) {
            let range = Span::new(Time(-1000), Time(1 << 40));
            let mut builder = SamplesBuilder::default();
            if chunk::decode(&[vec![0, count], bytes].concat(), range, &mut builder).is_ok() {
                let times: Vec<Time> = builder.finish().iter().map(|(time, _)| time).collect();
                prop_assert!(times.len() <= count.into() && times.is_sorted() && times.iter().all(|time| range.contains(*time)));
            }
        }
    }
}

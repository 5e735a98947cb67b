//! The formats that stores and exporters send.

use crc_fast::{CrcAlgorithm, checksum};
use model::{Span, Time};
use series::{Samples, SamplesBuilder, Series};
use wire::reply::Replies;
use wire::text::Line;

use crate::plain_chunk;

/// From 1970 to 2527.
const RANGE: Span = Span { start: Time(0), end: Time(1 << 44) };

/// The quick decoder and a plain one agree.
pub fn chunk(input: &[u8]) {
    let mut builder = SamplesBuilder::default();
    let quick = wire::chunk::decode(input, RANGE, &mut builder).ok().map(|()| builder.finish());
    let plain =
        plain_chunk::decode(input).map(|all| all.into_iter().filter(|(time, _)| RANGE.contains(*time)).collect());
    let bits = |samples: Samples| {
        assert_usable(&samples);
        samples.iter().map(|(time, value)| (time, (!value.is_nan()).then_some(value))).collect::<Vec<_>>()
    };
    assert_eq!(quick.map(bits), plain.map(bits));
}

/// As a stream, and as the payload of one frame, since chance never hits a checksum.
pub fn frames(input: &[u8]) {
    let mut framed = Vec::new();
    prost::encoding::encode_varint(input.len() as u64, &mut framed);
    framed.extend((checksum(CrcAlgorithm::Crc32Iscsi, input) as u32).to_be_bytes().iter().chain(input));
    assert_eq!(wire::frames::next(&mut &*framed).ok().flatten().as_deref(), Some(input));
    for stream in [input, &framed] {
        let _ = wire::remote_read::each_batch(&mut &*stream, &mut |batch| {
            batch
                .into_iter()
                .flat_map(|encoded| encoded.decode(RANGE))
                .for_each(|series| assert_usable(&series.samples));
        });
    }
}

/// What is read of a line can be written and read again.
pub fn text(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let Ok(Some(line)) = Line::parse(&text) else { return };
    assert!(text.contains(line.series) && line.time.is_none_or(|time| time >= Time(0)));
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let pairs: Vec<_> = line.labels().iter().map(|(key, value)| format!("{}={}", quoted(key), quoted(value))).collect();
    let written = format!("{{{}}} 1", pairs.join(","));
    assert_eq!(
        Line::parse(&written).map(|parsed| parsed.map(|line| line.labels())),
        Ok(Some(line.labels())),
        "{written}"
    );
}

/// The quick way for compact samples and the general one agree.
pub fn reply(input: &[u8]) {
    let read = |input: &[u8]| {
        let mut all = Vec::new();
        let envelope = Replies::new(input).read(&mut |series: Series| {
            assert_usable(&series.samples);
            all.extend(series.samples.iter().map(|(time, value)| (time, value.to_bits())));
            Ok(())
        });
        envelope.ok().map(|_| all)
    };
    let quick = read(input);
    if let Some(general) = str::from_utf8(input).ok().and_then(|text| read(text.replace("],[", "], [").as_bytes())) {
        assert_eq!(quick, Some(general));
    }
}

pub fn export(input: &[u8]) {
    let all = wire::export::series(input).into_iter().flatten();
    all.flat_map(|mut encoded| encoded.decode(RANGE)).for_each(|(series, _)| assert_usable(&series.samples));
}

/// They are in order, each at a time of its own, and stand for times that don't overlap.
fn assert_usable(samples: &Samples) {
    assert!(samples.iter().is_sorted_by(|a, b| a.0 < b.0));
    let mut last = Time(i64::MIN);
    if let Some(scrape_interval) = samples.scrape_interval() {
        samples.for_each_span(scrape_interval.interval, |span, _| {
            assert!(last <= span.start && span.start <= span.end);
            last = span.end;
        });
    }
}

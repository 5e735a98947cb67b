//! Queries count the samples of steady series in place of reading them. What comes out must be what remote read gives.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use model::{Labels, Millis, Span, Spans, Time, fingerprint};
use prometheus::{Backend, Keyring, Protocol};
use series::{Meaning, Selector, Series};
use synth::START;

use crate::support::prometheus::{Prometheus, Release};
use crate::support::proxy::{Exchange, Proxy};

const SERIES: u64 = 150;
const MINUTES: u64 = 4 * 24 * 60;

/// Series that are scraped each minute. One in four has a mishap: it starts, ends, changes, or lacks some scrapes.
fn samples(seed: u64, metric: &str) -> Vec<(Labels, Vec<(Time, f64)>)> {
    let series = |number: u64| {
        let dice = |of: &str, sides: u64| fingerprint(format!("{seed}/{number}/{of}").as_bytes()) % sides;
        let from = dice("from", MINUTES);
        let (mishap, during) = (dice("mishap", 24), from..from + [1, 2, 4, 5, 7, 40][dice("length", 6) as usize]);
        let value = |minute: u64| match mishap {
            0 if minute < from => None,
            1 if minute >= from => None,
            2 | 3 if during.contains(&minute) => None,
            4 if during.contains(&minute) => Some(9.0),
            5 if minute % 60 < 6 => None,
            _ => Some((number % 3) as f64),
        };
        // In every other run the first day was scraped twice as often.
        let halves = (0..MINUTES * 2).filter(|half| half % 2 == 0 || (seed % 2 == 1 && *half < 2 * 24 * 60));
        let time = |half: u64| START + Millis::SECOND * (half * 30 + number % 29) as i64;
        let labels =
            [("__name__", metric), ("pod", &format!("pod-{}", number / 2)), ("part", &(number % 2).to_string())];
        let labels = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        (labels, halves.filter_map(|half| Some((time(half), value(half / 2)?))).collect())
    };
    (0..SERIES).map(series).collect()
}

/// When each series had each value. State holds across a gap of less than a step.
fn read(url: &str, protocol: Protocol, meaning: Meaning) -> BTreeMap<(Labels, u64), Spans> {
    let backend = Backend::new(url.parse().unwrap(), Keyring::default());
    let (range, mut all) = (Span::starting(START, Millis::MINUTE * MINUTES as i64), BTreeMap::new());
    let fold = |series: &Series, piece: Span| {
        let stands_for = |(time, value): (Time, f64)| match meaning {
            Meaning::Measurement => piece.contains(time).then(|| (value, Span::starting(time, Millis(1)))),
            _ => Some((value, Span::starting(time, Millis::MINUTE).intersect(range))),
        };
        Some((series.labels.clone(), series.samples.iter().filter_map(stands_for).collect::<Vec<_>>()))
    };
    let mut keep = |folded: Vec<(Labels, Vec<(f64, Span)>)>| {
        for (labels, spans) in folded {
            for same in spans.chunk_by(|a, b| a.0 == b.0) {
                let of_value: &mut Vec<Span> = all.entry((labels.clone(), same[0].0.to_bits())).or_default();
                of_value.extend(same.iter().map(|(_, span)| *span));
            }
        }
    };
    assert_eq!(backend.read(protocol, &Selector::all("m").with_meaning(meaning), range, &fold, &mut keep), []);
    let is_bridged = |gap: Span| meaning != Meaning::Measurement && gap.length() < Millis::STEP;
    all.into_iter().map(|(key, spans)| (key, Spans::from_iter(spans).joined_across(is_bridged))).collect()
}

#[test]
fn counted_series_are_the_series_that_were_stored() {
    for (seed, release) in [(0, Release::Old), (1, Release::Old), (2, Release::Current), (3, Release::Current)] {
        let prometheus = Prometheus::start_release(release, "", &[]).with_samples(&samples(seed, "m"));
        for meaning in [Meaning::Measurement, Meaning::State] {
            let queried = read(&prometheus.url, Protocol::Queries, meaning);
            let stored = read(&prometheus.url, Protocol::RemoteRead, meaning);
            assert!(queried.keys().eq(stored.keys()), "seed {seed}, {meaning:?}");
            for (key, spans) in &stored {
                assert!(queried[key] == *spans, "seed {seed}, {meaning:?}: {key:?}");
            }
        }
    }
}

#[test]
fn an_outage_is_seen_even_if_more_scrapes_beside_it_make_up_the_count() {
    let mut all = samples(0, "m");
    let outage = Span::starting(START + Millis::HOUR * 50, Millis::HOUR);
    for (time, _) in all.iter_mut().flat_map(|(_, samples)| samples).filter(|(time, _)| outage.contains(*time)) {
        *time = *time - Millis::HOUR + Millis::SECOND * 30;
    }
    all.iter_mut().for_each(|(_, samples)| samples.sort_by_key(|(time, _)| *time));
    let prometheus = Prometheus::start("", &[]).with_samples(&all);
    let [queried, stored] =
        [Protocol::Queries, Protocol::RemoteRead].map(|way| read(&prometheus.url, way, Meaning::State));
    assert!(queried == stored);
}

#[test]
fn counting_spares_most_samples_and_a_backend_that_cannot_count_is_read_whole() {
    let prometheus = Prometheus::start("", &[]).with_samples(&samples(0, "m"));
    let through = |meddle: fn(&mut Exchange)| {
        let bytes = Arc::new(AtomicUsize::new(0));
        let counted = bytes.clone();
        let proxy = Proxy::before(&prometheus, move |exchange| {
            meddle(exchange);
            counted.fetch_add(exchange.body.len(), Ordering::Relaxed);
        });
        (read(&proxy.url, Protocol::Queries, Meaning::State), bytes.load(Ordering::Relaxed))
    };
    let (counted, few_bytes) = through(|_| {});
    let (refused, all_bytes) = through(|exchange| {
        if exchange.request.contains("changes") {
            exchange.answer(400, "text/plain", "unknown function");
        }
    });
    let (renamed, _) = through(|exchange| {
        if exchange.request.contains("count_over_time") {
            exchange.body = String::from_utf8_lossy(&exchange.body).replace("pod-1", "POD-1").into();
        }
    });
    assert!(counted == refused && counted == renamed);
    assert!(few_bytes * 2 < all_bytes, "{few_bytes} bytes of {all_bytes}");
}

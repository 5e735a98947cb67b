//! How many GPUs a row held at once.

use std::collections::BTreeMap;

use model::{Millis, Name, Span, Spans, Time};

use crate::periods::Periods;
use crate::{Entry, Filter, Key, Ledger};

/// Shares of a GPU count in millionths, so that what is taken and given back cancels.
const PARTS: f64 = 1e6;

/// The GPUs that were held at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    /// The most.
    pub most: f64,
    /// What was enough for 95% of the time.
    pub p95: f64,
}

/// Works out the peak of each row of one table, and of their sum.
pub(crate) struct Peaks {
    periods: Periods,
    /// The places of the columns that are keys of time.
    of_time: Vec<usize>,
    /// The time that has data and passes the filter, by its values in those columns.
    lengths: BTreeMap<Vec<Option<Name>>, Millis>,
    of_all_rows: Changes,
}

/// By how much the GPUs held change at each moment.
#[derive(Default)]
struct Changes(BTreeMap<Time, i64>);

impl Peaks {
    pub fn new(Ledger { history, settings, keys, .. }: &Ledger, columns: &[Key], filter: &Filter) -> Self {
        let (zone, periods) = (settings.zone(), Periods::new(history.window, settings.zone(), keys));
        let of_time: Vec<usize> = (0..columns.len()).filter(|place| columns[*place].is_of_time()).collect();
        let known: Spans = history.nodes.iter().map(|node| node.life).collect();
        let known = history.coverage().into_values().fold(known, |known, covered| known.union(covered));
        let mut lengths = BTreeMap::new();
        for spans in &periods.spans {
            let Some(Span { start, .. }) = spans.hull().filter(|hull| filter.passes_time(hull.start, zone)) else {
                continue;
            };
            let values = of_time.iter().map(|place| columns[*place].period(start, zone).map(Name::from)).collect();
            let length = lengths.entry(values).or_insert(Millis::ZERO);
            *length = *length + spans.iter().map(|span| known.length_within(span)).sum();
        }
        Self { periods, of_time, lengths, of_all_rows: Changes::default() }
    }

    /// The peak of the row with these `values` and `entries`, which then counts toward the total.
    pub fn of_row<'e>(&mut self, values: &[Option<Name>], entries: impl Iterator<Item = Entry<'e>>) -> Peak {
        let mut changes = Changes::default();
        for (pod, at) in entries.filter_map(|entry| Some((entry.pod?, entry.at))) {
            // An entry lasts for its period, until the pod's labels change.
            let relabelled = pod.label_changes().filter(|time| *time > at).min().unwrap_or(Time(i64::MAX));
            let period = &self.periods.spans[self.periods.of(at.step()) as usize];
            for holding in &pod.holdings {
                let parts = (holding.share * PARTS).round() as i64;
                for span in period.within(holding.span.intersect(Span::new(at, relabelled))) {
                    changes.add(span.start, parts);
                    changes.add(span.end, -parts);
                }
            }
        }
        changes.0.iter().for_each(|(time, change)| self.of_all_rows.add(*time, *change));
        let values: Vec<_> = self.of_time.iter().map(|place| values[*place].clone()).collect();
        changes.peak(self.lengths.get(&values).copied().unwrap_or(Millis::ZERO))
    }

    pub fn of_total(&self) -> Peak {
        self.of_all_rows.peak(self.lengths.values().copied().sum())
    }
}

impl Changes {
    fn add(&mut self, time: Time, change: i64) {
        *self.0.entry(time).or_default() += change;
    }

    /// `length` is all the time in which anything could have been held.
    fn peak(&self, length: Millis) -> Peak {
        let (mut held, mut time_by_level) = (0, BTreeMap::<i64, Millis>::new());
        for ((start, change), end) in self.0.iter().zip(self.0.keys().skip(1)) {
            held += change;
            let time = time_by_level.entry(held).or_insert(Millis::ZERO);
            *time = *time + (*end - *start);
        }
        let mut at_or_above = Millis::ZERO;
        let p95 = time_by_level.iter().rev().find(|(_, time)| {
            at_or_above = at_or_above + **time;
            at_or_above * 20 > length
        });
        // A seventh of a GPU is rounded, and seven of them are still one.
        let gpus =
            |level: Option<(&i64, _)>| level.map_or(0.0, |(parts, _)| (*parts as f64 / PARTS * 1e3).round() / 1e3);
        Peak { most: gpus(time_by_level.last_key_value()), p95: gpus(p95) }
    }
}

//! The periods that a ledger keeps apart.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use model::{Span, Spans, Step};

use crate::Key;

/// Numbers the steps of a window alike wherever no key tells them apart.
pub(crate) struct Periods {
    first: Step,
    by_step: Vec<u32>,
    /// The time of each period, by its number.
    pub spans: Vec<Spans>,
}

impl Periods {
    pub fn new(window: Span, zone: &TimeZone, keys: &[Key]) -> Self {
        let (mut numbers, mut spans) = (BTreeMap::new(), Vec::<Spans>::new());
        let mut number = |(_, part): (Step, Span)| {
            let values: Vec<_> = keys.iter().filter_map(|key| key.period(part.start, zone)).collect();
            let number = *numbers.entry(values).or_insert_with(|| {
                spans.push(Spans::default());
                spans.len() - 1
            });
            spans[number].push(part);
            number as u32
        };
        let by_step = window.steps().map(&mut number).collect();
        Self { first: window.start.step(), by_step, spans }
    }

    pub fn of(&self, step: Step) -> u32 {
        self.by_step[(step.0 - self.first.0) as usize]
    }
}

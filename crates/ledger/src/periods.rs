//! The periods that a ledger keeps apart.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use model::{Span, Step};

use crate::Key;

/// Numbers the steps of a window alike wherever no key tells them apart.
pub(crate) struct Periods {
    first: Step,
    by_step: Vec<u32>,
}

impl Periods {
    pub fn new(window: Span, zone: &TimeZone, keys: &[Key]) -> Self {
        let mut numbers = BTreeMap::new();
        let mut number = |(_, part): (Step, Span)| {
            let next = numbers.len() as u32;
            *numbers
                .entry(keys.iter().filter_map(|key| key.period(part.start, zone)).collect::<Vec<_>>())
                .or_insert(next)
        };
        Self { first: window.start.step(), by_step: window.steps().map(&mut number).collect() }
    }

    pub fn of(&self, step: Step) -> u32 {
        self.by_step[(step.0 - self.first.0) as usize]
    }
}

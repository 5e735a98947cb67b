use std::collections::BTreeMap;

use model::{Millis, Money, Rate, Span, Time};

/// What one node cost an hour, from time to time.
#[derive(Clone, Debug, PartialEq)]
pub struct BilledRates {
    /// In order, and not overlapping.
    rates: Vec<(Span, Rate)>,
    /// The mean over the time that has a rate. It also stands for the time that has none.
    pub mean: Rate,
    /// Whether a commitment paid for most of it.
    pub is_committed: bool,
}

impl BilledRates {
    /// The sum of `parts`, which may overlap. None if there is none, or it is below zero.
    pub(crate) fn of(parts: &[(Span, Rate)], is_committed: bool) -> Option<Self> {
        let mut changes: BTreeMap<Time, (Rate, i32)> = BTreeMap::new();
        for (span, rate) in parts {
            for (time, sign) in [(span.start, 1), (span.end, -1)] {
                let change = changes.entry(time).or_default();
                *change = (change.0 + rate.scaled(sign.into()), change.1 + sign);
            }
        }
        let (mut rates, mut rate, mut open): (Vec<(Span, Rate)>, _, _) = (Vec::new(), Rate::default(), 0);
        for ((start, change), end) in changes.iter().zip(changes.keys().skip(1)) {
            (rate, open) = (rate + change.0, open + change.1);
            match rates.last_mut() {
                _ if open == 0 => {}
                Some((last, same)) if last.end == *start && *same == rate => last.end = *end,
                _ => rates.push((Span::new(*start, *end), rate)),
            }
        }
        let cost: Money = rates.iter().map(|(span, rate)| rate.for_length(span.length())).sum();
        let hours = rates.iter().map(|(span, _)| span.length()).sum::<Millis>().hours();
        (hours > 0.0 && cost >= Money::ZERO).then(|| Self {
            rates,
            mean: Rate::hourly(cost.amount() / hours),
            is_committed,
        })
    }

    /// The time that rows cover.
    pub fn length(&self) -> Millis {
        self.rates.iter().map(|(span, _)| span.length()).sum()
    }

    /// The mean rate during `span`.
    pub fn during(&self, span: Span) -> Rate {
        let later = &self.rates[self.rates.partition_point(|(period, _)| period.end <= span.start)..];
        let part = |(period, rate): &(Span, Rate)| {
            (*rate + self.mean.scaled(-1.0)).scaled(period.intersect(span).length().hours() / span.length().hours())
        };
        later.iter().take_while(|(period, _)| period.overlaps(span)).map(part).fold(self.mean, |sum, part| sum + part)
    }
}

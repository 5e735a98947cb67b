//! How many nodes of one type were needed, for how much of the time.

use model::{Millis, Span};

/// A duration curve.
pub struct Demand {
    /// For each node from the first on, the share of the time in which it was needed. It never rises.
    pub shares: Vec<f64>,
}

impl Demand {
    /// Of nodes that ran for `spans`, within `window`.
    pub fn of(spans: impl IntoIterator<Item = Span>, window: Span) -> Self {
        let spans = spans.into_iter().map(|span| span.intersect(window)).filter(|span| !span.is_empty());
        let mut edges: Vec<_> = spans.flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
        edges.sort_unstable();
        let (mut at_count, mut count) = (Vec::<Millis>::new(), 0_isize);
        for pair in edges.windows(2) {
            count += pair[0].1;
            if count > 0 && pair[1].0 > pair[0].0 {
                at_count.resize(at_count.len().max(count as usize), Millis::ZERO);
                at_count[count as usize - 1] = at_count[count as usize - 1] + (pair[1].0 - pair[0].0);
            }
        }
        let at_least = at_count.iter().rev().scan(Millis::ZERO, |sum, time| {
            *sum = *sum + *time;
            Some(sum.hours() / window.length().hours())
        });
        let mut shares: Vec<f64> = at_least.collect();
        shares.reverse();
        Self { shares }
    }

    /// The mean number of nodes.
    pub fn mean(&self) -> f64 {
        self.shares.iter().fold(0.0, |sum, share| sum + share)
    }

    /// How many nodes pay at `discount`: each that is needed for more than the share of its price that is still paid.
    pub fn worth_reserving(&self, discount: f64) -> usize {
        self.shares.partition_point(|share| *share > 1.0 - discount + 1e-9)
    }

    /// The mean number of `reserved` nodes that are in use, with the demand of every moment times `scale`.
    pub fn used(&self, reserved: usize, scale: f64) -> f64 {
        let part = |(below, share): (usize, &f64)| share * (reserved as f64 - below as f64 * scale).clamp(0.0, scale);
        self.shares.iter().enumerate().map(part).fold(0.0, |sum, part| sum + part)
    }

    /// What they then save against buying on demand, in nodes at the on-demand price.
    pub fn saved(&self, reserved: usize, discount: f64, scale: f64) -> f64 {
        self.used(reserved, scale) - reserved as f64 * (1.0 - discount)
    }
}

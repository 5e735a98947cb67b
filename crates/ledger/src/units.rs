//! Work that was done, and what one unit of it cost.

use std::ops::{AddAssign, Index, IndexMut};

use model::{GpuTime, Money};

use crate::{Account, Amount};

/// A unit of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A request that succeeded.
    Request,
    /// A token that a server generated.
    Token,
    /// Such a token, within the latency target.
    TimelyToken,
    /// A request whose time was measured.
    TimedRequest,
    /// A second that such a request took.
    LatencySecond,
    /// A training step.
    Step,
    /// A token that was trained on.
    TrainingToken,
    /// A training run. One that lies in several rows is shared among them by its time.
    Run,
    /// A run that began before the window or outlasts it.
    PartialRun,
}

impl Unit {
    pub(crate) const COUNT: usize = Self::PartialRun as usize + 1;
}

/// For each unit, how many were counted, and the GPU time in which they could be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counts([(f64, GpuTime); Unit::COUNT]);

impl Index<Unit> for Counts {
    type Output = (f64, GpuTime);
    fn index(&self, unit: Unit) -> &Self::Output {
        &self.0[unit as usize]
    }
}

impl IndexMut<Unit> for Counts {
    fn index_mut(&mut self, unit: Unit) -> &mut Self::Output {
        &mut self.0[unit as usize]
    }
}

impl Counts {
    /// `paid` is all that its line paid.
    pub fn priced(&self, account: &Account, paid: Amount) -> Output {
        Output(self.0.map(|(count, time)| Tally {
            count,
            time,
            priced_count: if account.price.is_some() { count } else { 0.0 },
            cost: if account.tariff.is_some() {
                paid.cost.scaled(time.over(paid.time).unwrap_or(0.0))
            } else {
                account.amount(time).cost
            },
        }))
    }
}

/// The work of some pods, and its cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Output([Tally; Unit::COUNT]);

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    count: f64,
    time: GpuTime,
    /// The part of `count` that was done on nodes with a price.
    priced_count: f64,
    cost: Money,
}

impl Output {
    /// How many there were, if they were counted.
    pub fn count(&self, unit: Unit) -> Option<f64> {
        let tally = &self.0[unit as usize];
        (tally.time > GpuTime::ZERO).then_some(tally.count)
    }

    /// The cost of the time in which they were counted, over their number. None for none, or with no price.
    pub fn cost_of_one(&self, unit: Unit) -> Option<f64> {
        let tally = &self.0[unit as usize];
        (tally.priced_count > 0.0).then(|| tally.cost.amount() / tally.priced_count)
    }

    /// The mean seconds of a request.
    pub fn latency(&self) -> Option<f64> {
        Some(self.count(Unit::LatencySecond)? / self.count(Unit::TimedRequest).filter(|count| *count > 0.0)?)
    }

    /// The same work at `factor` times the cost.
    pub(crate) fn dearer(self, factor: f64) -> Self {
        Self(self.0.map(|tally| Tally { cost: tally.cost.scaled(factor), ..tally }))
    }
}

impl AddAssign for Output {
    fn add_assign(&mut self, other: Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            own.count += other.count;
            own.time += other.time;
            own.priced_count += other.priced_count;
            own.cost += other.cost;
        }
    }
}

impl std::iter::Sum for Output {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

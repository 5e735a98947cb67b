use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use crate::{GpuTime, Money, rounded};

/// GPU time and what it cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount {
    /// All of the time.
    pub time: GpuTime,
    /// The cost of the time that has a price.
    pub cost: Money,
    /// The time that has no price.
    pub unpriced: GpuTime,
}

impl Amount {
    /// The amount with these figures, as a document states them.
    pub fn of_figures(gpu_hours: f64, cost: f64, unpriced_gpu_hours: f64) -> Self {
        Self {
            time: GpuTime::of_hours(gpu_hours),
            cost: Money::of(cost),
            unpriced: GpuTime::of_hours(unpriced_gpu_hours),
        }
    }

    /// The amount at the precision of a document, so that it equals its saved copy.
    pub fn rounded(self) -> Self {
        Self::of_figures(rounded(self.time.hours()), rounded(self.cost.amount()), rounded(self.unpriced.hours()))
    }

    /// Each part times `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self { time: self.time.scaled(factor), cost: self.cost.scaled(factor), unpriced: self.unpriced.scaled(factor) }
    }
}

impl Add for Amount {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { time: self.time + other.time, cost: self.cost + other.cost, unpriced: self.unpriced + other.unpriced }
    }
}

impl Sub for Amount {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { time: self.time - other.time, cost: self.cost - other.cost, unpriced: self.unpriced - other.unpriced }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

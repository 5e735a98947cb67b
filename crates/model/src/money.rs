use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use crate::Millis;

const MICROS_PER_HOUR: f64 = 3.6e9;
const NANOS_PER_UNIT: f64 = 1e9;

/// GPUs times time, in whole GPU-microseconds so that sums are exact in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct GpuTime(i64);

impl GpuTime {
    /// `gpu_count`, which may be a fraction, for `length`.
    pub fn of(gpu_count: f64, length: Millis) -> Self {
        Self((gpu_count * (length.0 as f64 * 1000.0) + 0.5) as i64)
    }

    /// The time of `hours` GPU-hours.
    pub fn of_hours(hours: f64) -> Self {
        Self((hours * MICROS_PER_HOUR).round() as i64)
    }

    /// The GPUs that this time comes to, on average over `length`.
    pub fn mean_gpus(self, length: Millis) -> f64 {
        self.hours() / length.hours()
    }

    /// This time in GPU-hours.
    pub fn hours(self) -> f64 {
        self.0 as f64 / MICROS_PER_HOUR
    }
}

/// A price for an hour, in billionths of the report's currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate(i64);

impl Rate {
    /// The rate of `amount` an hour.
    pub fn hourly(amount: f64) -> Self {
        Self((amount * NANOS_PER_UNIT).round() as i64)
    }

    /// The amount for one hour.
    pub fn per_hour(self) -> f64 {
        self.0 as f64 / NANOS_PER_UNIT
    }

    /// The cost of one thing at this rate for `length`.
    pub fn for_length(self, length: Millis) -> Money {
        self * GpuTime::of(1.0, length)
    }

    /// This rate times `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i64)
    }
}

impl Add for Rate {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// The price of one of anything but GPU time, such as a GiB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnitPrice(f64);

impl UnitPrice {
    /// `amount` for each.
    pub fn of(amount: f64) -> Self {
        Self(amount)
    }

    /// The price of `count`.
    pub fn times(self, count: f64) -> Money {
        Money((self.0 * count * NANOS_PER_UNIT * MICROS_PER_HOUR) as i128)
    }
}

impl From<Rate> for UnitPrice {
    fn from(rate: Rate) -> Self {
        Self(rate.per_hour())
    }
}

/// An amount of the report's currency. It is the unrounded product of a [`Rate`] and a [`GpuTime`], so however a
/// bill is split, the parts add up to it exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub(crate) i128);

impl Money {
    /// One hundredth of the currency.
    pub(crate) const CENT: i128 = (NANOS_PER_UNIT * MICROS_PER_HOUR / 100.0) as i128;

    /// `amount` units of the currency.
    pub fn of(amount: f64) -> Self {
        Self(((amount * NANOS_PER_UNIT).round() as i128).saturating_mul(MICROS_PER_HOUR as i128))
    }

    /// The amount in whole units of the currency.
    pub fn amount(self) -> f64 {
        self.0 as f64 / (NANOS_PER_UNIT * MICROS_PER_HOUR)
    }
}

impl Mul<GpuTime> for Rate {
    type Output = Money;
    fn mul(self, time: GpuTime) -> Money {
        Money(i128::from(self.0) * i128::from(time.0))
    }
}

macro_rules! quantity {
    ($name:ident, $integer:ty) => {
        impl $name {
            /// None of it.
            pub const ZERO: Self = Self(0);

            /// This quantity times `factor`. A factor of one changes nothing, however large the quantity.
            pub fn scaled(self, factor: f64) -> Self {
                if factor == 1.0 { self } else { Self((self.0 as f64 * factor).round() as $integer) }
            }

            /// This quantity as a fraction of `whole`, unless that is zero.
            pub fn over(self, whole: Self) -> Option<f64> {
                (whole.0 != 0).then(|| self.0 as f64 / whole.0 as f64)
            }
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::ZERO, Add::add)
            }
        }
    };
}

quantity!(GpuTime, i64);
quantity!(Money, i128);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pricing_the_parts_gives_the_price_of_the_whole() {
        let rate = Rate::hourly(21.95764 / 7.0);
        let (whole, part) = (GpuTime::of(8.0, Millis::DAY), GpuTime::of(3.0 / 7.0, Millis(12_345)));
        assert_eq!(rate * part + rate * (whole - part), rate * whole);
        assert_eq!((Rate::hourly(1.212) * GpuTime::of(1.0, Millis::DAY)).amount(), 29.088);
    }
}

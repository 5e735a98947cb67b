use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use crate::Money;

/// Money as it is billed: in whole hundredths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cents(i64);

impl Cents {
    /// The nearest to `amount` units of the currency.
    pub fn of(amount: f64) -> Self {
        Self((amount * 100.0).round() as i64)
    }

    /// The nearest to `money`.
    pub fn nearest(money: Money) -> Self {
        Self((money.0 + Money::CENT / 2).div_euclid(Money::CENT) as i64)
    }

    /// In units of the currency.
    pub fn amount(self) -> f64 {
        self.0 as f64 / 100.0
    }

    /// Rounds `parts` so that they add up to this, which is their sum rounded either way. The largest remainders go up.
    pub fn apportion(self, parts: &[Money]) -> Vec<Self> {
        let mut cents: Vec<Self> = parts.iter().map(|part| Self(part.0.div_euclid(Money::CENT) as i64)).collect();
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by_key(|index| std::cmp::Reverse(parts[*index].0.rem_euclid(Money::CENT)));
        let missing = self - cents.iter().copied().sum();
        order.into_iter().take(missing.0.max(0) as usize).for_each(|index| cents[index].0 += 1);
        cents
    }
}

impl Add for Cents {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Cents {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Cents {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Cents {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirds_add_up_to_the_whole() {
        let parts = [0.333, 0.334, 0.333].map(Money::of);
        assert_eq!(Cents::nearest(parts.into_iter().sum()).apportion(&parts), [33, 34, 33].map(Cents));
    }
}

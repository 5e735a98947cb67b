//! The trend and the noise of a loss.

use ledger::median;
use model::Span;

/// A fall of this many standard errors is no chance.
pub(super) const SURE: f64 = 3.0;

/// Whether it falls by more than its noise explains.
pub(super) fn is_falling(loss: &[(Span, f64)]) -> bool {
    fall(loss) > SURE * error(noise(loss), loss.len()) + mean(loss).abs() * f64::from(f32::EPSILON)
}

/// How far its later half lies below its earlier one.
pub(super) fn fall(loss: &[(Span, f64)]) -> f64 {
    let (earlier, later) = loss.split_at(loss.len() / 2);
    mean(earlier) - mean(later)
}

/// The standard error of a [`fall`] over so many steps.
pub(super) fn error(noise: f64, steps: usize) -> f64 {
    2.0 * noise / (steps as f64).sqrt()
}

pub(super) fn mean(loss: &[(Span, f64)]) -> f64 {
    loss.iter().map(|(_, value)| value).sum::<f64>() / loss.len() as f64
}

/// The standard deviation about its trend, by the median of its second differences.
pub(super) fn noise(loss: &[(Span, f64)]) -> f64 {
    /// That median, for a normal noise of one.
    const MEDIAN: f64 = 1.652;
    median(loss.windows(3).map(|three| (three[0].1 - 2.0 * three[1].1 + three[2].1).abs())) / MEDIAN
}

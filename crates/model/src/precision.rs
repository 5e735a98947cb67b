//! The precision of the figures in documents.

/// Six decimals: far below a cent, and above the noise of binary fractions.
pub fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6 + 0.0
}

/// Six digits, for a figure that may be far below a cent.
pub fn significant(number: f64) -> f64 {
    format!("{number:.5e}").parse::<f64>().unwrap_or(number) + 0.0
}

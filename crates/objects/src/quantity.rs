use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An amount of a resource, in cores, bytes or devices.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(try_from = "Value")]
pub struct Quantity(pub f64);

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [(&str, i32); 9] =
    [("n", -9), ("u", -6), ("m", -3), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];

impl TryFrom<Value> for Quantity {
    type Error = String;
    fn try_from(value: Value) -> Result<Self, String> {
        let amount = value.as_f64().or_else(|| parse(value.as_str()?.trim()));
        let amount = amount.filter(|amount| amount.is_finite() && *amount >= 0.0);
        amount.map(Self).ok_or_else(|| format!("{value} is not a quantity"))
    }
}

fn parse(text: &str) -> Option<f64> {
    let binary = (1..).zip(BINARY).find_map(|(power, suffix)| Some((text.strip_suffix(suffix)?, power)));
    let decimal = DECIMAL.into_iter().find_map(|(suffix, power)| Some((text.strip_suffix(suffix)?, power)));
    match (binary, decimal) {
        (Some((number, power)), _) => Some(number.parse::<f64>().ok()? * 1024_f64.powi(power)),
        // Parsed as one number, `100m` is the same float as `0.1`.
        (None, Some((number, power))) => format!("{number}e{power}").parse().ok(),
        (None, None) => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_are_told_apart() {
        let amount = |text: &str| Quantity::try_from(Value::from(text)).ok().map(|quantity| quantity.0);
        let cases = [("100m", 0.1), ("1M", 1e6), ("1Mi", 1_048_576.0), ("1e3", 1e3), ("1E", 1e18), ("8k", 8e3)];
        cases.into_iter().for_each(|(text, expected)| assert_eq!(amount(text), Some(expected), "{text}"));
        assert_eq!(["", "m", "-1", "inf", "NaN", "1GB", "1e999"].map(amount), [None; 7]);
    }
}

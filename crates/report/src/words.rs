//! Figures as people read them.

use crate::documents::Amount;

/// Writes money in one currency, to one precision.
#[derive(Clone, Copy)]
pub(crate) struct MoneyFormat<'a> {
    pub currency: &'a str,
    pub decimals: usize,
}

impl<'a> MoneyFormat<'a> {
    /// With cents, unless the figures go into the thousands.
    pub fn fitting(currency: &'a str, largest: f64) -> Self {
        Self { currency, decimals: if largest < 1000.0 { 2 } else { 0 } }
    }

    pub fn money(self, amount: f64) -> String {
        let sign = if self.shows(amount) && amount < 0.0 { "-" } else { "" };
        format!("{sign}{}", self.around(&number(amount.abs(), self.decimals)))
    }

    /// `digits` with the currency's sign or code.
    pub fn around(self, digits: &str) -> String {
        match self.currency {
            "USD" => format!("${digits}"),
            "EUR" => format!("€{digits}"),
            "GBP" => format!("£{digits}"),
            code => format!("{digits} {code}"),
        }
    }

    /// A change, with its sign.
    pub fn signed(self, amount: f64) -> String {
        if self.shows(amount) && amount > 0.0 { format!("+{}", self.money(amount)) } else { self.money(amount) }
    }

    pub fn shows(self, amount: f64) -> bool {
        amount.abs() * 10_f64.powi(self.decimals as i32) > 0.5
    }

    /// With three digits that tell, however small it is.
    pub fn exact(self, amount: f64) -> String {
        let decimals = if amount > 0.0 { (2.0 - amount.log10().floor()).clamp(2.0, 12.0) as usize } else { 2 };
        Self { decimals: if amount >= 1000.0 { 0 } else { decimals }, ..self }.money(amount)
    }

    /// The cost, or the hours where none of them has a price.
    pub fn worth(self, amount: Amount) -> String {
        if amount.cost > 0.0 || amount.unpriced_gpu_hours == 0.0 {
            self.cost(amount)
        } else {
            format!("{} unpriced GPU-hours", hours(amount.gpu_hours))
        }
    }

    /// A cost that is never shown as zero, or as whole, when a price is missing.
    pub fn cost(self, amount: Amount) -> String {
        match (amount.unpriced_gpu_hours > 0.0, amount.cost > 0.0) {
            (true, false) => "unpriced".to_owned(),
            (true, true) => format!("≥{}", self.money(amount.cost)),
            (false, _) => self.money(amount.cost),
        }
    }
}

/// A KPI's name in words, and how its value is written.
pub(crate) fn kpi_format<'a>(name: &'a str, money_format: MoneyFormat<'a>) -> (&'a str, impl Fn(f64) -> String + 'a) {
    const TITLES: [(&str, &str); 5] = [
        ("gpu_utilization", "GPU utilization"),
        ("waste_ratio", "Waste, of GPU-hours"),
        ("cost_per_inference", "Cost of a request"),
        ("time_to_deploy", "Time to deploy"),
        ("platform_ops_share", "Share of operations"),
    ];
    let figure = move |value: f64| match name {
        "cost_per_inference" => money_format.exact(value),
        "time_to_deploy" => format!("{} h", compact(value)),
        _ => percent(Some(value)),
    };
    (TITLES.iter().find(|(kpi, _)| *kpi == name).map_or(name, |(_, title)| *title), figure)
}

/// With at most `most` characters.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.to_owned() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// With commas between thousands.
pub(crate) fn number(value: f64, decimals: usize) -> String {
    let mut text = format!("{value:.decimals$}");
    let whole = text.find('.').unwrap_or(text.len());
    for comma in (1..whole).rev().skip(2).step_by(3) {
        text.insert(comma, ',');
    }
    text
}

/// To about three digits: `0.21`, `12.5`, `980`, `24.1k`, `3.2M`.
pub(crate) fn compact(value: f64) -> String {
    let (scale, suffix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(scale, _)| value.abs() >= *scale).unwrap_or((1.0, ""));
    let decimals = [100.0, 10.0, 0.1, 0.01].into_iter().take_while(|bound| value.abs() / scale < *bound).count();
    let digits = format!("{:.decimals$}", value / scale);
    (if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits }).to_owned() + suffix
}

/// A count of GPUs, which may be a fraction.
pub(crate) fn gpus(count: f64) -> String {
    if count < 100.0 { compact(count) } else { number(count, 0) }
}

/// In the largest binary unit of which it has one.
pub(crate) fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(5);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power as usize];
    format!("{} {unit}", number(bytes as f64 / 1024_f64.powi(power as i32), usize::from(power > 0)))
}

/// With one decimal where that matters.
pub(crate) fn hours(value: f64) -> String {
    number(value, usize::from(value > 0.0 && value < 100.0))
}

pub(crate) fn percent(ratio: Option<f64>) -> String {
    ratio.map_or_else(|| "-".to_owned(), |ratio| format!("{:.0}%", ratio * 100.0))
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as f64, 0), if count == 1 { "" } else { "s" })
}

/// Rounds `parts` so that they add up to their rounded sum, by largest remainder.
pub(crate) fn apportioned(parts: &[f64], decimals: usize) -> Vec<f64> {
    let scale = 10_f64.powi(decimals as i32);
    let mut units: Vec<f64> = parts.iter().map(|part| (part * scale).floor()).collect();
    let missing = (parts.iter().sum::<f64>() * scale).round_ties_even() - units.iter().sum::<f64>();
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by(|a, b| (parts[*b] * scale).rem_euclid(1.0).total_cmp(&(parts[*a] * scale).rem_euclid(1.0)));
    order.into_iter().take(missing as usize).for_each(|index| units[index] += 1.0);
    units.into_iter().map(|units| units / scale).collect()
}

/// A bar of up to `width` columns, in eighths. Anything above zero shows.
pub(crate) fn bar(ratio: f64, width: usize) -> String {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((ratio.clamp(0.0, 1.0) * width as f64 * 8.0).round() as usize).max(usize::from(ratio > 0.0));
    "█".repeat(eighths / 8) + PARTS[eighths % 8]
}

/// One block for each value, scaled from the least to the most. An unknown value is a dot.
pub(crate) fn sparkline(values: &[Option<f64>], least: f64, most: f64) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let level = |value: f64| LEVELS[(((value - least) / (most - least) * 7.0).round() as usize).min(7)];
    values.iter().map(|value| value.map_or('·', level)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_have_commas() {
        assert_eq!(
            [number(999.994, 2), number(999.996, 2), number(1_234_567.0, 0)],
            ["999.99", "1,000.00", "1,234,567"]
        );
    }

    #[test]
    fn rounded_parts_add_up_to_the_rounded_whole() {
        assert_eq!(apportioned(&[33.4, 33.3, 33.3, 0.0], 0), [34.0, 33.0, 33.0, 0.0]);
    }

    #[test]
    fn a_missing_price_is_not_shown_as_free() {
        let cost = |cost| {
            MoneyFormat { currency: "USD", decimals: 0 }.cost(Amount { gpu_hours: 2.0, cost, unpriced_gpu_hours: 1.0 })
        };
        assert_eq!([cost(0.0), cost(3.0)], ["unpriced", "≥$3"]);
    }
}

//! `--fail-on`: conditions under which a command that did its work still ends with status 3.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use settings::nearest;

/// Each figure that a gate may name, and whether it is a ratio.
const FIGURES: [(&str, bool); 6] = [
    ("gpu_utilization", true),
    ("waste_ratio", true),
    ("cost_per_inference", false),
    ("time_to_deploy", false),
    ("platform_ops_share", true),
    (MONTHLY_SAVING, false),
];
pub(crate) const MONTHLY_SAVING: &str = "monthly_saving";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gate {
    /// A figure is above a bound, or below it.
    Figure {
        name: &'static str,
        is_above: bool,
        bound: f64,
    },
    Budget,
    Incomplete,
}

/// What gates are judged by.
#[derive(Default)]
pub(crate) struct Readings {
    /// Each figure with its value, or with what it needs.
    pub figures: Vec<(&'static str, Result<f64, &'static str>)>,
    /// Each team with its budget and its forecast.
    pub budgets: Vec<(String, f64, Option<f64>)>,
    pub is_complete: bool,
}

/// Why gates tripped.
#[derive(Debug)]
pub(crate) struct Tripped(Vec<String>);

impl FromStr for Gate {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let names = FIGURES.map(|(name, _)| name);
        let Some((name, bound)) = text.split_once(['>', '<']) else {
            return match &*text {
                "budget" => Ok(Self::Budget),
                "incomplete" => Ok(Self::Incomplete),
                _ => Err("write 'NAME>VALUE' or 'NAME<VALUE' in quotes, or budget, or incomplete".to_owned()),
            };
        };
        let name = name.trim().replace('-', "_");
        let (name, is_ratio) =
            FIGURES.into_iter().find(|(own, _)| *own == name).ok_or_else(|| match nearest(&name, names) {
                Some(near) => format!("`{name}` is not a figure. Did you mean `{near}`?"),
                None => format!("the figures are {}", names.join(", ")),
            })?;
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|own| own.is_finite());
        let bound = match bound.trim().strip_suffix('%') {
            Some(percent) if is_ratio => number(percent).map(|own| own / 100.0),
            _ => number(bound),
        };
        match bound.filter(|own| !is_ratio || (0.0..=1.0).contains(own)) {
            Some(bound) => Ok(Self::Figure { name, is_above: text.contains('>'), bound }),
            None if is_ratio => Err(format!("{name} is a ratio: write its bound as 0.3 or 30%")),
            None => Err(format!("write the bound of {name} as a plain number, after > or <")),
        }
    }
}

impl Gate {
    /// Why it trips. What is not known does not pass.
    fn causes(self, readings: &Readings) -> Vec<String> {
        match self {
            Self::Incomplete if readings.is_complete => Vec::new(),
            Self::Incomplete => vec!["the answer is incomplete".to_owned()],
            Self::Budget => {
                let cause = |(team, budget, forecast): &(String, f64, Option<f64>)| match forecast {
                    Some(cost) => (cost > budget)
                        .then(|| format!("{team} is heading for {cost:.2}, over its budget of {budget:.2}")),
                    None => Some(format!("the spend of {team} is not known, for want of prices")),
                };
                readings.budgets.iter().filter_map(cause).collect()
            }
            Self::Figure { name, is_above, bound } => {
                let cause = |(_, value): &(&str, Result<f64, &str>)| match *value {
                    Ok(value) if is_above => (value > bound).then(|| format!("{name} is {value}, above {bound}")),
                    Ok(value) => (value < bound).then(|| format!("{name} is {value}, below {bound}")),
                    Err(needs) => Some(format!("{name} is not known. It needs {needs}")),
                };
                readings.figures.iter().filter(|(own, _)| *own == name).filter_map(cause).collect()
            }
        }
    }
}

/// Fails with [`Tripped`] if any of `gates` trips.
pub(crate) fn judge(gates: &[Gate], readings: &Readings) -> Result<()> {
    let causes: Vec<String> = gates.iter().flat_map(|gate| gate.causes(readings)).collect();
    if causes.is_empty() { Ok(()) } else { Err(anyhow::Error::msg(Tripped(causes))) }
}

impl fmt::Display for Tripped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--fail-on: {}", self.0.join("; "))
    }
}

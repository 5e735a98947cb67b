//! `--fail-on`: conditions under which a command that did its work still ends with status 3.

use std::str::FromStr;

use settings::nearest;

/// One condition of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// A figure is above a bound.
    Above(Figure, f64),
    /// A figure is below a bound.
    Below(Figure, f64),
    /// A team is heading over its budget.
    Budget,
    /// A source failed.
    Incomplete,
}

/// A figure that a gate may name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// A KPI of the audit.
    Kpi(ledger::Kpi),
    /// What the plan saves in a month.
    MonthlySaving,
    /// What an estimate adds to its owners' charges in a month.
    MonthlyChargeChange,
    /// What it adds to a month's bill.
    MonthlyBillChange,
}

impl Figure {
    /// Its name in the flag.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kpi(kpi) => kpi.as_str(),
            Self::MonthlySaving => "monthly_saving",
            Self::MonthlyChargeChange => "monthly_charge_change",
            Self::MonthlyBillChange => "monthly_bill_change",
        }
    }

    /// Whether only `estimate` has it.
    pub fn is_of_estimate(self) -> bool {
        matches!(self, Self::MonthlyChargeChange | Self::MonthlyBillChange)
    }

    fn named(name: &str) -> Result<Self, String> {
        let all = || {
            ledger::Kpi::ALL.map(Self::Kpi).into_iter().chain([
                Self::MonthlySaving,
                Self::MonthlyChargeChange,
                Self::MonthlyBillChange,
            ])
        };
        all().find(|figure| figure.as_str() == name).ok_or_else(|| match nearest(name, all().map(Self::as_str)) {
            Some(near) => format!("`{name}` is not a figure. Did you mean `{near}`?"),
            None => format!("the figures are {}", all().map(Self::as_str).collect::<Vec<_>>().join(", ")),
        })
    }
}

impl FromStr for Gate {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let Some((name, bound)) = text.split_once(['>', '<']) else {
            return match &*text {
                "budget" => Ok(Self::Budget),
                "incomplete" => Ok(Self::Incomplete),
                _ => Err("write 'NAME>VALUE' or 'NAME<VALUE' in quotes, or budget, or incomplete".to_owned()),
            };
        };
        let name = name.trim().replace('-', "_");
        let figure = Figure::named(&name)?;
        let is_ratio = matches!(figure, Figure::Kpi(kpi) if kpi.is_ratio());
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let bound = match bound.trim().strip_suffix('%') {
            Some(percent) if is_ratio => number(percent).map(|percent| percent / 100.0),
            _ => number(bound),
        };
        match bound.filter(|bound| !is_ratio || (0.0..=1.0).contains(bound)) {
            Some(bound) if text.contains('>') => Ok(Self::Above(figure, bound)),
            Some(bound) => Ok(Self::Below(figure, bound)),
            None if is_ratio => Err(format!("{name} is a ratio: write its bound as 0.3 or 30%")),
            None => Err(format!("write the bound of {name} as a plain number, after > or <")),
        }
    }
}

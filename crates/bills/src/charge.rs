//! One row, whatever its format.

use std::borrow::Cow;

use model::{InstanceType, Span, Time};

use crate::Dialect;
use crate::dialect::Field::{self, *};

/// The cells of a row, numbered as [`Dialect::of`] placed them.
pub trait Cells {
    /// Empty for a null.
    fn text(&self, column: usize) -> Cow<'_, str>;
    /// None for a null.
    fn number(&self, column: usize) -> Result<Option<f64>, String>;
    /// None for a null.
    fn time(&self, column: usize) -> Result<Option<Time>, String>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The time of a machine, or of a part of one.
    Usage,
    /// A commitment that was not used.
    Unused,
    /// A purchase that is amortized elsewhere, a tax, a credit, or the use of anything but time.
    Other,
}

/// Most rows are passed over after a few cells, so each is parsed when it is asked for.
pub(crate) struct Charge<'a> {
    pub dialect: Dialect,
    pub cells: &'a dyn Cells,
}

/// The CUR's kinds of usage, each with the columns of its amortized cost.
const CUR_USAGE: [(&str, [Field; 2]); 3] = [
    ("Usage", [NetCost, Cost]),
    ("DiscountedUsage", [NetReservedCost, ReservedCost]),
    ("SavingsPlanCoveredUsage", [NetPlanCost, PlanCost]),
];
const CUR_FEES: [&str; 2] = ["SavingsPlanRecurringFee", "RIFee"];
/// What AWS bills under an instance's ID beside its time, for a bill that has no units.
const EXTRAS: [&str; 3] = ["Bytes", "DataTransfer", "CW:"];
/// More than any real row has, and little enough to sum.
const MOST_COST: f64 = 1e12;

impl Charge<'_> {
    pub fn text(&self, field: Field) -> Cow<'_, str> {
        self.cells.text(field as usize)
    }

    fn number(&self, field: Field) -> Result<Option<f64>, String> {
        match self.cells.number(field as usize)? {
            Some(number) if number.abs() > MOST_COST => Err(format!("{number:e} is too large for a bill")),
            number => Ok(number),
        }
    }

    fn is(&self, field: Field, word: &str) -> bool {
        self.text(field).eq_ignore_ascii_case(word)
    }

    pub fn period(&self) -> Result<Option<Span>, String> {
        let (start, end) = (self.cells.time(Start as usize)?, self.cells.time(End as usize)?);
        Ok(start.zip(end).map(|(start, end)| Span::new(start, end)))
    }

    pub fn purpose(&self) -> Purpose {
        let (is_usage, is_unused) = match self.dialect {
            Dialect::Focus => (self.is(Kind, "Usage") || self.is(Kind, ""), self.is(Status, "Unused")),
            Dialect::Cur => (
                (self.is(Kind, "") || CUR_USAGE.iter().any(|(kind, _)| self.is(Kind, kind))) && self.is(Parent, ""),
                CUR_FEES.iter().any(|kind| self.is(Kind, kind)),
            ),
        };
        match () {
            _ if is_unused => Purpose::Unused,
            _ if is_usage && self.is_for_time() => Purpose::Usage,
            _ => Purpose::Other,
        }
    }

    /// The field of its quantity, and its unit in lower case.
    fn measure(&self) -> (Field, String) {
        let (quantity, unit) =
            if self.is(Unit, "") && !self.is(OtherUnit, "") { (OtherQuantity, OtherUnit) } else { (Quantity, Unit) };
        (quantity, self.text(unit).to_ascii_lowercase())
    }

    fn is_for_time(&self) -> bool {
        match self.measure().1.as_str() {
            "" => !EXTRAS.iter().any(|word| self.text(Machine).contains(word)),
            unit => unit == "h" || ["hour", "hr", "second", "minute"].iter().any(|word| unit.contains(word)),
        }
    }

    /// Its amortized cost.
    pub fn cost(&self) -> Result<f64, String> {
        let or_zero = |field| Ok::<_, String>(self.number(field)?.unwrap_or(0.0));
        let [net, gross] = match self.dialect {
            Dialect::Cur if self.is(Kind, CUR_FEES[0]) => return Ok(or_zero(Promised)? - or_zero(Used)?),
            Dialect::Cur if self.is(Kind, CUR_FEES[1]) => {
                return Ok(or_zero(UnusedUpfront)? + or_zero(UnusedRecurring)?);
            }
            Dialect::Cur => CUR_USAGE.iter().find(|(kind, _)| self.is(Kind, kind)).unwrap_or(&CUR_USAGE[0]).1,
            Dialect::Focus => [NetCost, Cost],
        };
        // Some exports fill the net columns with zeros where there is no discount.
        let cost = self.number(net)?.filter(|net| *net != 0.0).or(self.number(gross)?);
        cost.ok_or_else(|| "it is for a machine with GPUs, and has no amortized cost".to_owned())
    }

    /// For how many hours it says that a machine ran. Google counts the hours of each processor and card.
    pub fn hours(&self) -> Result<Option<f64>, String> {
        let (quantity, unit) = self.measure();
        let is_in_hours = matches!(&*unit, "hours" | "hour" | "hrs" | "hr" | "1 hour")
            || (unit.is_empty() && self.dialect == Dialect::Cur);
        let is_googles =
            self.text(Provider).to_ascii_lowercase().contains("google") || self.text(Resource).contains("googleapis");
        if is_in_hours && !is_googles { self.number(quantity) } else { Ok(None) }
    }

    pub fn commitment(&self) -> Cow<'_, str> {
        Some(self.text(Commitment)).filter(|id| !id.is_empty()).unwrap_or_else(|| self.text(Reservation))
    }

    pub fn names_gpus(&self) -> bool {
        [Description, Machine, Details].into_iter().any(|field| {
            let text = self.text(field).to_ascii_lowercase();
            let counted = text.split_once("\"gpucount\"").map(|(_, rest)| rest.trim_start_matches([':', ' ', '"']));
            let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter));
            counted.is_some_and(|count| count.starts_with(|first| matches!(first, '1'..='9')))
                || words.any(is_gpu_machine)
        })
    }
}

/// By the clouds' ways of naming, so that a type which is newer than the catalog is found too.
fn is_gpu_machine(word: &str) -> bool {
    let has_series = |word: &str, all: &[&str]| {
        all.iter().any(|series| {
            word.strip_prefix(series).is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        })
    };
    let is_aws = word.split_once('.').is_some_and(|(_, size)| size.ends_with("large") || size.starts_with("metal"));
    word == "gpu"
        || (is_aws && has_series(word, &["g", "gr", "p"]))
        || has_series(word.trim_start_matches("standard_"), &["nc", "ncc", "nd", "ng", "nv"])
        || (has_series(word, &["a", "g"]) && word.contains('-') && InstanceType::named(word).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_machines_with_gpus_are_taken_for_such() {
        assert!(
            ["g5.4xlarge", "p6-b200.48xlarge", "g4dn.metal", "nc24ads", "standard_nd96isr_h100_v5", "g2-standard-4"]
                .map(is_gpu_machine)
                .iter()
                .all(|own| *own)
        );
        assert!(
            !["m5.large", "gp3", "ml.g5.xlarge", "p30", "standard_d4s_v5", "nvme", "a1.large"]
                .map(is_gpu_machine)
                .contains(&true)
        );
    }
}

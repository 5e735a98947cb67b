//! One row, whatever its format.

use std::borrow::Cow;

use model::{InstanceType, Span, Time, fingerprint};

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
    /// A correction of that, or a discount on it.
    Amendment,
    /// Money that was granted, and is no price.
    Credit,
    /// A commitment that was not used.
    Unused,
    /// The hours that a capacity reservation keeps, used or not. They cost nothing, and are no further machines.
    Reserved,
    /// Those of them that no machine used.
    UnusedReservation,
    /// The price of a whole Capacity Block.
    BlockFee,
    /// A purchase that is amortized elsewhere, a tax, or the use of anything but time.
    Other,
}

/// What a row for time measures.
#[derive(Clone, Copy)]
pub(crate) enum Meter {
    /// A machine with GPUs, for these hours. Zero where it does not say.
    Machine(f64),
    /// The same, for something that it does not name as such.
    Unnamed(f64),
    /// Google counts the hours of each GPU.
    Gpus(f64),
    /// Something that runs beside the machine, so that its hours are not more hours of it.
    Extra,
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
const BESIDE_A_MACHINE: [&str; 6] = ["licens", "marketplace", "software", "ip address", "public ip", "ebsoptimized"];
const HOURS_IN: [(&[&str], f64); 3] = [
    (&["hours", "hour", "hrs", "hr", "h", "1 hour"], 1.0),
    (&["minutes", "minute"], 1.0 / 60.0),
    (&["seconds", "second"], 1.0 / 3600.0),
];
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
        let usage_type = self.text(UsageType);
        let is_of = |words: &[&str]| {
            usage_type.split_once(':').is_some_and(|(usage, _)| words.iter().any(|word| usage.ends_with(word)))
        };
        match () {
            _ if is_unused => Purpose::Unused,
            _ if is_of(&["CapacityBlockFee"]) && (is_usage || self.is(Kind, "Fee") || self.is(Kind, "Purchase")) => {
                Purpose::BlockFee
            }
            _ if is_usage && (is_of(&["UnusedBox", "UnusedDed"]) || self.is(CapacityStatus, "Unused")) => {
                Purpose::UnusedReservation
            }
            _ if is_usage && (is_of(&["Reservation", "DedicatedRes"]) || self.is(CapacityStatus, "Reserved")) => {
                Purpose::Reserved
            }
            _ if is_usage && self.is_for_time() && self.is_correction() => Purpose::Amendment,
            _ if is_usage && self.is_for_time() => Purpose::Usage,
            _ if is_usage => Purpose::Other,
            _ if self.is_discount() && self.is_for_time() => Purpose::Amendment,
            _ if ["Credit", "Refund", "Adjustment"].iter().any(|kind| self.is(Kind, kind)) => Purpose::Credit,
            _ => Purpose::Other,
        }
    }

    pub fn is_correction(&self) -> bool {
        self.is(Class, "Correction")
    }

    /// Google gives its discounts for sustained and committed use as credits.
    fn is_discount(&self) -> bool {
        match self.dialect {
            Dialect::Cur => self.text(Kind).ends_with("Discount"),
            Dialect::Focus => self.is(Kind, "Credit") && self.is_googles(),
        }
    }

    fn is_googles(&self) -> bool {
        self.text(Provider).to_ascii_lowercase().contains("google") || self.text(Resource).contains("googleapis")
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
            // Where there are net columns, the usage has the discount, and this row has zero.
            Dialect::Cur if self.is_discount() => return self.number(NetCost)?.map_or_else(|| or_zero(Cost), Ok),
            Dialect::Cur => CUR_USAGE.iter().find(|(kind, _)| self.is(Kind, kind)).unwrap_or(&CUR_USAGE[0]).1,
            Dialect::Focus => [NetCost, Cost],
        };
        // Some exports fill the net columns with zeros where there is no discount.
        let cost = self.number(net)?.filter(|net| *net != 0.0).or(self.number(gross)?);
        cost.ok_or_else(|| "it is for a machine with GPUs, and has no amortized cost".to_owned())
    }

    pub fn meter(&self) -> Result<Meter, String> {
        let (quantity, unit) = self.measure();
        let unit = if unit.is_empty() && self.dialect == Dialect::Cur { "hours" } else { &unit };
        let hours = match HOURS_IN.iter().find(|(names, _)| names.contains(&unit)) {
            Some((_, each)) => self.number(quantity)?.map_or(0.0, |count| count.max(0.0) * each),
            None => 0.0,
        };
        let usage_type = Some(self.text(Machine)).filter(|text| !text.starts_with('{')).unwrap_or_default();
        let words = format!("{} {usage_type}", self.text(Description)).to_ascii_lowercase();
        Ok(match () {
            _ if BESIDE_A_MACHINE.iter().any(|word| words.contains(word)) => Meter::Extra,
            _ if self.is_googles() && words.contains("gpu") => Meter::Gpus(hours),
            _ if self.is_googles() => Meter::Unnamed(0.0),
            _ if self.names_gpus() => Meter::Machine(hours),
            _ => Meter::Unnamed(hours),
        })
    }

    /// The same for two copies of a row, even if one was priced anew.
    pub fn mark(&self) -> u32 {
        let cells = [Resource, Description, Details].map(|field| self.text(field)).concat();
        fingerprint(format!("{cells} {} {:?}", self.commitment(), self.number(self.measure().0)).as_bytes()) as u32
    }

    /// The names that it gives to its project at Google. A number is none, since a node knows only the name.
    pub fn projects(&self) -> Vec<String> {
        let in_path = |field| Some(self.text(field).split_once("projects/")?.1.split('/').next()?.to_ascii_lowercase());
        let account =
            self.is_googles().then(|| self.text(Account).rsplit('/').next().unwrap_or_default().to_ascii_lowercase());
        let all = [in_path(Resource), in_path(ResourceName), account].into_iter().flatten();
        all.filter(|name| name.starts_with(|first: char| first.is_ascii_alphabetic())).collect()
    }

    pub fn commitment(&self) -> Cow<'_, str> {
        Some(self.text(Commitment)).filter(|id| !id.is_empty()).unwrap_or_else(|| self.text(Reservation))
    }

    /// Whether it says that its machine ran in a capacity reservation.
    pub fn is_in_reservation(&self) -> bool {
        !self.is(CapacityReservation, "") || self.is(CapacityStatus, "Used")
    }

    /// The ID of the capacity reservation that it is for.
    pub fn reservation(&self) -> String {
        Some(self.text(CapacityReservation)).filter(|id| !id.is_empty()).unwrap_or_else(|| self.text(Resource)).into()
    }

    /// The instance type that ends its usage type.
    pub fn instance_type(&self) -> Option<String> {
        self.text(UsageType).rsplit_once(':').map(|(_, name)| name.to_owned())
    }

    pub fn names_gpus(&self) -> bool {
        [Description, Machine, UsageType, Details].into_iter().any(|field| {
            let text = self.text(field).to_ascii_lowercase();
            let counted = text.split_once("\"gpucount\"").map(|(_, rest)| rest.trim_start_matches([':', ' ', '"']));
            let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter));
            counted.is_some_and(|count| count.starts_with(|first| matches!(first, '1'..='9')))
                || is_part_of_gpu_machine(&text)
                || words.any(is_gpu_machine)
        })
    }
}

/// Google bills the cores and the memory apart from the GPUs, as `G2 Instance Core running in Americas`.
fn is_part_of_gpu_machine(text: &str) -> bool {
    let series =
        text.split_once(" instance ").and_then(|(before, _)| before.rsplit(' ').find(|word| *word != "custom"));
    series.is_some_and(|name| matches!(name.as_bytes(), [b'a' | b'g', b'2'..=b'9', ..]) && !name.contains('.'))
        && [" instance core", " instance ram"].iter().any(|part| text.contains(part))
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
        || (is_aws && has_series(word, &["g", "gr", "p", "inf", "trn"]))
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
                .all(|holds| *holds)
        );
        assert!(
            !["m5.large", "gp3", "ml.g5.xlarge", "p30", "standard_d4s_v5", "nvme", "a1.large"]
                .map(is_gpu_machine)
                .contains(&true)
        );
    }
}

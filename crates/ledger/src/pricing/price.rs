//! A node's price, and where it came from.

use jiff::civil::Date;
use model::{Machine, Name, Purchase, Rate};
use settings::PriceRule;

/// What a node costs.
#[derive(Clone, Debug, PartialEq)]
pub struct Price {
    /// The whole node.
    pub node_hour: Rate,
    /// One of its GPUs, over which the whole price is spread.
    pub gpu_hour: Rate,
    /// Where it came from.
    pub source: PriceSource,
    /// Why it is only an estimate, if it is.
    pub estimate: Option<Estimate>,
    /// The date of the catalog's price, if it rests on one.
    pub as_of: Option<Name>,
    /// Whether the node is owned or prepaid.
    pub committed: bool,
    /// Whether it is owned.
    pub is_owned: bool,
    /// The last day of the `[[price]]`, and so of a prepaid node's term.
    pub until: Option<Date>,
}

/// Where a price came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PriceSource {
    /// The bill.
    Bill,
    /// The `[[price]]` with this index.
    Settings(usize),
    /// The catalog, by the node's instance type.
    InstanceType,
    /// The catalog's price for this instance type, which has the node's shape.
    Shape(&'static str),
    /// The catalog's median for the GPU model.
    Median,
    /// The lowest list price for the GPU model.
    Lowest,
}

/// Why a price is only an estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Estimate {
    /// It is the median for the GPU model.
    Median,
    /// The node is spot, and only its on-demand price is known.
    OnDemandForSpot,
    /// The node's region is not known, or not in the catalog.
    OtherRegion,
    /// It is derived from AWS's published spot savings.
    AwsSpot,
    /// The node is in no known cloud, and it is the lowest list price for the GPU model.
    Lowest,
    /// It is derived from the list price for this way to buy.
    Purchase(Purchase),
}

impl Estimate {
    /// The reason in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Median => "the catalog's median for the GPU model",
            Self::OnDemandForSpot => "the on-demand price, for want of a spot price",
            Self::OtherRegion => "the median of other regions",
            Self::AwsSpot => "the on-demand price less AWS's typical spot saving",
            Self::Lowest => "the lowest list price of any cloud for the GPU model. Owned hardware often costs less",
            Self::Purchase(Purchase::FlexStart) => "half the on-demand price, as flex-start is up to 53% cheaper",
            Self::Purchase(Purchase::CapacityBlock) => "a list price, and a Capacity Block has a price of its own",
            Self::Purchase(Purchase::AutoMode) => "the list price, and 12% of the on-demand price for Auto Mode",
            Self::Purchase(Purchase::HyperPod) => "EC2's list price, and 15% to 25% for SageMaker",
        }
    }
}

impl Price {
    pub(super) fn new(node_hour: Rate, machine: &Machine, source: PriceSource) -> Self {
        let gpu_hour = node_hour.scaled(1.0 / f64::from(machine.gpu_count));
        Self {
            node_hour,
            gpu_hour,
            source,
            estimate: None,
            as_of: None,
            committed: false,
            is_owned: false,
            until: None,
        }
    }

    /// The same amount, on the terms of `rule`.
    pub(super) fn bought_as(self, rule: &PriceRule) -> Self {
        Self { committed: rule.committed, is_owned: rule.is_owned, until: rule.term.until, ..self }
    }

    /// Another amount from the same source.
    pub(super) fn at(&self, node_hour: Rate, machine: &Machine) -> Self {
        Self { estimate: self.estimate, as_of: self.as_of.clone(), ..Self::new(node_hour, machine, self.source) }
    }
}

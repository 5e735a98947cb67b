use std::collections::BTreeMap;
use std::num::NonZeroU16;

use model::{CapacityType, Gpu, Machine, Rate, label_key};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Positive;
use crate::{Amount, Day, Pattern, Ratio, Term};

const HOURS_A_YEAR: f64 = 8760.0;

/// A `[[price]]`.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(try_from = "WrittenPrice")]
#[schemars(with = "WrittenPrice", !try_from)]
pub struct PriceRule {
    /// The nodes that it prices.
    pub matches: MachineMatch,
    /// What they cost.
    pub basis: Basis,
    /// What those of them cost that are spot.
    pub spot_node_hour: Option<Rate>,
    /// Whether they are owned or prepaid.
    pub committed: bool,
    /// Whether they are owned.
    pub is_owned: bool,
    /// The part of an owned node's price that follows its GPUs' measured power.
    pub gpu_power: Option<GpuPower>,
    /// When it holds.
    pub term: Term,
}

/// What the GPUs of an owned node are taken to draw, unless that is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuPower {
    kilowatts: f64,
    /// With the site's overhead.
    kwh: f64,
}

impl GpuPower {
    /// `node_hour`, with the measured power of the GPUs of `machine` in place of the stated one.
    pub fn applied_to(self, node_hour: Rate, machine: &Machine) -> Option<Rate> {
        let measured = f64::from(machine.gpu_watts?) / 1000.0 * f64::from(machine.gpu_count + machine.other_gpu_count);
        Some(Amount::try_from(node_hour.per_hour() + (measured - self.kilowatts) * self.kwh).ok()?.0)
    }
}

/// How a `[[price]]` gives its price.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// For the whole node.
    NodeHour(Rate),
    /// For each GPU.
    GpuHour(Rate),
    /// As a fraction off the catalog's price.
    Discount(f64),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenPrice {
    #[serde(default, rename = "match")]
    matches: MachineMatch,
    /// The price of a node.
    node_hour: Option<Amount>,
    /// Or of each GPU.
    gpu_hour: Option<Amount>,
    /// Or the fraction off the catalog's price.
    discount: Option<Ratio>,
    /// Or what an owned node costs to buy and to run.
    owned: Option<Owned>,
    /// The price of those nodes that are spot.
    spot_node_hour: Option<Amount>,
    /// Whether the nodes are owned or prepaid.
    #[serde(default)]
    committed: bool,
    /// Its first day.
    from: Option<Day>,
    /// Its last day. With `committed`, that is also the end of the term.
    until: Option<Day>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Owned {
    /// What one node cost to buy.
    purchase: Amount,
    /// The years over which that is written off.
    years: Positive,
    /// The power that one node draws.
    kilowatts: Option<Positive>,
    /// The part of that which its GPUs draw. Where their power is measured, the measured mean takes its place.
    gpu_kilowatts: Option<Positive>,
    /// The site's power over that of its machines.
    pue: Option<Positive>,
    /// The price of a kilowatt-hour.
    kwh: Option<Amount>,
    /// All else that one node costs in a month, such as space and support.
    monthly: Option<Amount>,
}

impl Owned {
    fn gpu_power(&self) -> Result<Option<GpuPower>, String> {
        match (self.gpu_kilowatts, self.kilowatts.zip(self.kwh)) {
            (None, _) => Ok(None),
            (Some(of_gpus), Some((all, kwh))) if of_gpus.0 <= all.0 => {
                Ok(Some(GpuPower { kilowatts: of_gpus.0, kwh: kwh.0.per_hour() * self.pue.map_or(1.0, |pue| pue.0) }))
            }
            _ => Err("`gpu_kilowatts` is a part of `kilowatts`, so it needs that and can't be more".to_owned()),
        }
    }

    fn node_hour(&self) -> Result<Rate, String> {
        let power = match (self.kilowatts, self.kwh, self.pue.map_or(1.0, |pue| pue.0)) {
            (.., ..1.0) => return Err("`pue` is the site's power over the machines', so it is at least 1".to_owned()),
            (Some(kilowatts), Some(kwh), pue) => kilowatts.0 * pue * kwh.0.per_hour(),
            (None, None, _) => 0.0,
            _ => return Err("the cost of power needs both `kilowatts` and `kwh`".to_owned()),
        };
        let depreciation = self.purchase.0.per_hour() / (self.years.0 * HOURS_A_YEAR);
        let overhead = self.monthly.map_or(0.0, |monthly| monthly.0.per_hour() / model::Millis::MONTH.hours());
        Ok(Amount::try_from(depreciation + power + overhead)?.0)
    }
}

impl TryFrom<WrittenPrice> for PriceRule {
    type Error = String;
    fn try_from(written: WrittenPrice) -> Result<Self, String> {
        let basis = match (written.node_hour, written.gpu_hour, written.discount, &written.owned) {
            (Some(amount), None, None, None) => Basis::NodeHour(amount.0),
            (None, Some(amount), None, None) => Basis::GpuHour(amount.0),
            (None, None, Some(ratio), None) => Basis::Discount(ratio.0),
            (None, None, None, Some(owned)) => Basis::NodeHour(owned.node_hour()?),
            (None, None, None, None) if written.committed || written.spot_node_hour.is_some() => Basis::Discount(0.0),
            (None, None, None, None) => return Err("a [[price]] needs node_hour, gpu_hour, discount or owned".into()),
            _ => return Err("a [[price]] takes only one of node_hour, gpu_hour, discount and owned".into()),
        };
        Ok(Self {
            matches: written.matches,
            basis,
            spot_node_hour: written.spot_node_hour.map(|amount| amount.0),
            committed: written.committed || written.owned.is_some(),
            is_owned: written.owned.is_some(),
            gpu_power: written.owned.as_ref().map(Owned::gpu_power).transpose()?.flatten(),
            term: Term::new(written.from, written.until)?,
        })
    }
}

/// Conditions on a node, all of which must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct MachineMatch {
    /// The node's instance type. Without a label for it, the type that has the node's shape.
    instance_type: Option<Pattern>,
    /// The model of its GPUs. `A100` means every A100.
    gpu_model: Option<String>,
    /// Its pool.
    pool: Option<Pattern>,
    /// Its cluster.
    cluster: Option<Pattern>,
    /// Its region.
    region: Option<Pattern>,
    /// `on-demand`, `spot` or `reserved`.
    #[schemars(with = "Option<String>")]
    capacity_type: Option<WrittenCapacityType>,
    /// Its labels, each with a pattern.
    labels: BTreeMap<String, Pattern>,
}

impl MachineMatch {
    /// Whether it names an instance type or a GPU model.
    pub fn names_hardware(&self) -> bool {
        self.instance_type.is_some() || self.gpu_model.is_some()
    }

    /// Whether it may hold for a machine in `cluster`.
    pub fn allows_cluster(&self, cluster: &str) -> bool {
        Pattern::allows(&self.cluster, Some(cluster))
    }

    /// Whether it would hold for `machine`, but for a pool, a type, a region or a label that is not known of it.
    pub fn may_hold_for(&self, cluster: &str, machine: &Machine) -> bool {
        let mut known = self.clone();
        known.instance_type.take_if(|_| machine.instance_type.is_none() && machine.shape().is_none());
        known.pool.take_if(|_| machine.pool.is_none());
        known.region.take_if(|_| machine.region.is_none());
        known.labels.retain(|key, _| machine.labels.get(&label_key(key)).is_some());
        known.holds_for(cluster, machine)
    }

    /// Whether `machine`, in `cluster`, meets every condition.
    pub fn holds_for(&self, cluster: &str, machine: &Machine) -> bool {
        let has_label = |(key, value): (&String, &Pattern)| {
            machine.labels.get(&label_key(key)).is_some_and(|label| value.matches(label))
        };
        let by_shape = || self.instance_type.as_ref().and_then(|_| machine.shape()).map(|shape| shape.name);
        Pattern::allows(&self.instance_type, machine.instance_type.as_deref().or_else(by_shape))
            && Pattern::allows(&self.pool, machine.pool.as_deref())
            && self.allows_cluster(cluster)
            && Pattern::allows(&self.region, machine.region.as_deref())
            && self.gpu_model.as_ref().is_none_or(|model| machine.gpu.is_named(model))
            && self.capacity_type.is_none_or(|wanted| wanted.0 == machine.capacity_type())
            && self.labels.iter().all(has_label)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
struct WrittenCapacityType(CapacityType);

impl TryFrom<String> for WrittenCapacityType {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        CapacityType::named(&text)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a capacity type: give on-demand, spot or reserved"))
    }
}

/// An `[[offering]]`: a machine that work may move to.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Offering {
    /// Its name.
    pub instance_type: String,
    /// The model of its GPUs.
    #[schemars(with = "String")]
    gpu_model: KnownGpu,
    /// How many it has.
    gpus: NonZeroU16,
    /// Its CPUs.
    vcpus: Positive,
    /// Its main memory.
    memory_gib: Positive,
    /// Its price.
    pub node_hour: Amount,
    /// Its price as a spot node.
    pub spot_node_hour: Option<Amount>,
}

impl Offering {
    /// The model of its GPUs.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu_model.0
    }

    /// How many GPUs it has.
    pub fn gpu_count(&self) -> u32 {
        self.gpus.get().into()
    }

    /// Its CPUs and memory.
    pub fn capacity(&self) -> model::Resources {
        model::Resources { cpus: self.vcpus.0, memory_gib: self.memory_gib.0 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct KnownGpu(Gpu);

impl TryFrom<String> for KnownGpu {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let gpu = Gpu::identify(&text, None);
        let error = || {
            format!("`{text}` is not a GPU model whose specification is known: give one such as A10G, L4 or A100-80GB")
        };
        gpu.spec.map(|_| Self(gpu)).ok_or_else(error)
    }
}

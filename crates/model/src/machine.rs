use std::sync::LazyLock;

use crate::{Gpu, Labels, Name, Resources};

/// What decides a node's price.
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    /// Its cloud.
    pub provider: Option<Provider>,
    /// Its region.
    pub region: Option<Name>,
    /// Its instance type.
    pub instance_type: Option<Name>,
    /// How it is bought, where a label or a taint says so.
    pub stated_capacity_type: Option<CapacityType>,
    /// What sets its price apart from the list price.
    pub purchase: Option<Purchase>,
    /// Its node pool.
    pub pool: Option<Name>,
    /// The model of its GPUs.
    pub gpu: Gpu,
    /// Its physical GPUs: at least one.
    pub gpu_count: u32,
    /// The GPUs of other models in the same host. A host is one node for each of its models.
    pub other_gpu_count: u32,
    /// The mean watts of one of its GPUs, where that was measured.
    pub gpu_watts: Option<u16>,
    /// Its CPUs and memory.
    pub capacity: Resources,
    /// Its labels, as last seen.
    pub labels: Labels,
}

impl Machine {
    /// How it is bought. Most clouds label only spot nodes, so one that says nothing counts as on demand.
    pub fn capacity_type(&self) -> CapacityType {
        self.stated_capacity_type.unwrap_or(CapacityType::OnDemand)
    }

    /// Its part of a price for the whole host.
    pub fn share_of_host(&self) -> f64 {
        f64::from(self.gpu_count) / f64::from(self.gpu_count + self.other_gpu_count)
    }

    /// The type in its cloud that has the same GPUs and CPUs, and the nearest memory.
    pub fn shape(&self) -> Option<&'static InstanceType> {
        let shapes = InstanceType::shaped_like(self.provider?, &self.gpu, self.capacity);
        shapes.into_iter().find(|shape| shape.gpus == f64::from(self.gpu_count))
    }
}

/// A way to buy a machine at another price than its list price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purchase {
    /// Google's flex-start.
    FlexStart,
    /// One of AWS's Capacity Blocks.
    CapacityBlock,
    /// EKS Auto Mode.
    AutoMode,
    /// SageMaker HyperPod.
    HyperPod,
}

/// A cloud that the catalog knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provider {
    /// Amazon Web Services.
    Aws,
    /// Google Cloud.
    Gcp,
    /// Microsoft Azure.
    Azure,
    /// Lambda.
    Lambda,
}

impl Provider {
    /// Every provider.
    pub const ALL: [Self; 4] = [Self::Aws, Self::Gcp, Self::Azure, Self::Lambda];

    /// Its name in tables and documents.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Gcp => "gcp",
            Self::Azure => "azure",
            Self::Lambda => "lambda",
        }
    }

    /// The provider of that name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.as_str().eq_ignore_ascii_case(name))
    }
}

/// How a node is bought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CapacityType {
    /// At the list price.
    OnDemand,
    /// Cheaper, and taken back at any time.
    Spot,
    /// From a capacity reservation, which is no discount.
    Reserved,
}

impl CapacityType {
    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OnDemand => "on-demand",
            Self::Spot => "spot",
            Self::Reserved => "reserved",
        }
    }

    /// The capacity type that a label's value, or a person, means.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().replace(['-', '_', ' '], "").as_str() {
            "ondemand" | "regular" | "standard" | "normal" => Some(Self::OnDemand),
            "spot" | "preemptible" => Some(Self::Spot),
            "reserved" | "capacityblock" => Some(Self::Reserved),
            _ => None,
        }
    }
}

/// The shape of a machine that a cloud sells.
#[derive(Debug, PartialEq)]
pub struct InstanceType {
    /// Who sells it.
    pub provider: Provider,
    /// Its name.
    pub name: &'static str,
    /// The model of its GPUs.
    pub gpu: Gpu,
    /// Its GPUs; a fraction for a virtual GPU.
    pub gpus: f64,
    /// Its CPUs and memory.
    pub capacity: Resources,
}

impl InstanceType {
    /// Every known type.
    pub fn all() -> &'static [InstanceType] {
        static ALL: LazyLock<Vec<InstanceType>> = LazyLock::new(|| rows().filter_map(InstanceType::from_row).collect());
        &ALL
    }

    /// The type of that name, in any letter case. SageMaker puts `ml.` before EC2's names.
    pub fn named(name: &str) -> Option<&'static InstanceType> {
        let name = name.trim_start_matches("ml.");
        Self::all().iter().find(|known| known.name.eq_ignore_ascii_case(name))
    }

    /// The provider's types with this GPU model and these CPUs, nearest in memory first.
    pub fn shaped_like(provider: Provider, gpu: &Gpu, capacity: Resources) -> Vec<&'static InstanceType> {
        let distance = |known: &InstanceType| (known.capacity.memory_gib - capacity.memory_gib).abs();
        let mut alike: Vec<_> = Self::all()
            .iter()
            .filter(|known| known.provider == provider && known.gpu.is_priced_like(gpu))
            .filter(|known| known.capacity.cpus == capacity.cpus.ceil())
            .collect();
        alike.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        alike
    }

    /// The devices that its operating system sees.
    pub fn gpu_count(&self) -> u32 {
        self.gpus.ceil() as u32
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let [provider, name, gpu, gpus, cpus, memory_gib] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            provider: Provider::named(provider)?,
            name,
            gpu: Gpu::identify(gpu, None),
            gpus: gpus.parse().ok()?,
            capacity: Resources { cpus: cpus.parse().ok()?, memory_gib: memory_gib.parse().ok()? },
        })
    }
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("instance_types.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_names_a_known_gpu() {
        assert_eq!(InstanceType::all().len(), rows().count());
        assert!(InstanceType::all().iter().all(|known| known.gpu.spec.is_some()));
    }

    #[test]
    fn the_nearest_memory_decides_between_shapes() {
        let seen = Resources { cpus: 16.0, memory_gib: 121.0 };
        assert_eq!(InstanceType::shaped_like(Provider::Aws, &Gpu::identify("L4", None), seen)[0].name, "gr6.4xlarge");
    }
}

//! What the resources of nodes and pods count.

use model::MigProfile;

/// A resource that nodes offer and pods request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// CPUs.
    Cpu,
    /// The host's memory.
    Memory,
    /// A GPU, a replica or a MIG instance: the node's configuration says which.
    Gpu,
    /// A replica, under a name that sets it apart from whole GPUs.
    SharedGpu,
    /// A MIG instance.
    Mig(MigProfile),
    /// A virtual machine's part of a GPU, of which a GPU has this many.
    Mediated(u32),
    /// How many GPUs a container is on. Its other requests say how much it takes of them.
    GpusTouched,
    /// An amount of GPU memory or compute.
    Part(Part),
    /// It is in no table, and its name looks like an accelerator's.
    Unknown,
    /// It is in no table, and its name says nothing.
    Unlisted,
}

/// How a resource measures GPU memory or compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// What makes one GPU.
    pub scale: Scale,
    /// What the amount is taken of.
    pub scope: Scope,
}

/// How many units of a resource make one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scale {
    /// This many.
    PerGpu(u32),
    /// As many as the GPU has MiB.
    Mebibytes,
    /// What the node advertises, over its GPUs.
    Advertised,
    /// The same, or MiB where the node advertises none.
    AdvertisedOrMebibytes,
}

/// What a container's amount is taken of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// All its GPUs together.
    Total,
    /// The memory of each of its GPUs. With no such request it has all the memory.
    MemoryOfEach,
    /// The compute of each of its GPUs.
    ComputeOfEach,
}

pub(super) const fn total(scale: Scale) -> Resource {
    Resource::Part(Part { scale, scope: Scope::Total })
}

impl Resource {
    /// Whether an amount of it is a number of devices.
    pub fn is_device(self) -> bool {
        matches!(self, Self::Gpu | Self::SharedGpu | Self::Mig(_) | Self::Mediated(_) | Self::GpusTouched)
    }

    /// Whether a pod that requests it holds some of an accelerator.
    pub fn is_accelerator(self) -> bool {
        !matches!(self, Self::Cpu | Self::Memory | Self::Unlisted)
    }

    /// Whether it is a part of each GPU that a container is on, as HAMi counts it.
    pub fn is_part_of_each(self) -> bool {
        matches!(self, Self::Part(Part { scope: Scope::MemoryOfEach | Scope::ComputeOfEach, .. }))
    }
}

/// The model and the GB of a virtual GPU, whose name ends like `A10-12Q`.
pub(super) fn mediated_parts(name: &str) -> Option<(&str, u32)> {
    let (model, size) = name.strip_suffix(['q', 'c', 'a', 'b'])?.trim_end_matches('_').rsplit_once('_')?;
    Some((model, size.parse().ok().filter(|gb| *gb > 0)?))
}

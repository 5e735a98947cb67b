use model::MigProfile;

/// A resource that nodes offer and pods request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is the resource of that name")]
pub enum Resource {
    Cpu,
    Memory,
    /// A GPU, a replica or a MIG instance: the node's configuration says which.
    Gpu,
    /// A replica, under the name that sets it apart from whole GPUs.
    SharedGpu,
    Mig(MigProfile),
    HamiMemory,
    HamiMemoryPercent,
    HamiCores,
}

impl Resource {
    /// Matches the names of CPU and memory.
    pub const HOST_PATTERN: &'static str = "cpu|memory";

    /// Whether an amount of it is a number of devices.
    pub fn is_device(self) -> bool {
        matches!(self, Self::Gpu | Self::SharedGpu | Self::Mig(_))
    }

    /// Whether it is a part of a GPU, as HAMi counts it.
    pub fn is_hami(self) -> bool {
        matches!(self, Self::HamiMemory | Self::HamiMemoryPercent | Self::HamiCores)
    }
}

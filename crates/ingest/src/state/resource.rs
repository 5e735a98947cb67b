use model::{Gpu, MigProfile};

/// A resource that nodes offer and pods request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    Cpu,
    Memory,
    /// A card, a replica or a MIG instance: the node's configuration says which.
    Gpu,
    /// A replica, under the name that sets it apart from whole cards.
    SharedGpu,
    Mig(MigProfile),
    HamiMemory,
    HamiMemoryPercent,
    HamiCores,
}

impl Resource {
    /// Matches the name of every resource that may have to do with GPUs.
    pub const GPU_PATTERN: &'static str = "nvidia_com_.*|amd_com_(gpu|.px_nps.)";
    pub const HOST_PATTERN: &'static str = "cpu|memory";

    /// The resource with this name, as kube-state-metrics spells it.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            "nvidia_com_gpu" | "amd_com_gpu" => Self::Gpu,
            "nvidia_com_gpu_shared" => Self::SharedGpu,
            "nvidia_com_gpumem" => Self::HamiMemory,
            "nvidia_com_gpumem_percentage" => Self::HamiMemoryPercent,
            "nvidia_com_gpucores" => Self::HamiCores,
            // AMD's device plugin can name a resource after the card's partitioning: `amd.com/cpx_nps4`.
            _ if name.starts_with("amd_com_spx_nps") => Self::Gpu,
            _ if name.starts_with("amd_com_") && name.contains("px_nps") => Self::SharedGpu,
            _ => {
                let own = name.strip_prefix("nvidia_com_")?;
                // The device plugin can rename the resource after the model: `nvidia.com/a100`.
                let renamed = if own.ends_with("_shared") { Self::SharedGpu } else { Self::Gpu };
                return MigProfile::find(own).map(Self::Mig).or_else(|| Gpu::identify(own, None).spec.map(|_| renamed));
            }
        })
    }

    /// Whether an amount of it is a number of devices.
    pub fn is_device(self) -> bool {
        matches!(self, Self::Gpu | Self::SharedGpu | Self::Mig(_))
    }

    pub fn is_hami(self) -> bool {
        matches!(self, Self::HamiMemory | Self::HamiMemoryPercent | Self::HamiCores)
    }
}

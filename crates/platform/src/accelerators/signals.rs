//! What the metrics of GPU exporters measure.

/// What a series measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is what its name says")]
pub enum Signal {
    Utilization,
    Engine,
    Multiprocessors,
    Tensor,
    Dram,
    MemoryCopy,
    Encoder,
    Decoder,
    MemoryUsed,
    MemoryFree,
    MemoryReserved,
    MemoryTotal,
    Temperature,
    Power,
    /// The code of the latest XID error.
    Error,
    /// Any other field. It only shows that its GPU exists.
    Presence,
}

impl Signal {
    /// How many signals there are.
    pub const COUNT: usize = Self::Presence as usize + 1;

    /// Whether it shows work, and so keeps a step from being idle.
    pub fn is_activity(self) -> bool {
        self <= Self::Decoder
    }

    /// Whether it shows what a workload needs of a GPU.
    pub fn is_profile(self) -> bool {
        matches!(self, Self::Tensor | Self::Dram | Self::MemoryUsed)
    }

    /// Whether it is wanted of every GPU, however busy that is.
    pub fn is_of_every_gpu(self) -> bool {
        matches!(self, Self::Temperature | Self::Power | Self::Error)
    }

    /// Whether it serves only to learn the size of a GPU.
    pub fn is_gpu_size(self) -> bool {
        matches!(self, Self::MemoryFree | Self::MemoryReserved | Self::MemoryTotal)
    }

    /// Whether MIG lacks it. Some versions report it there as a constant zero.
    pub fn is_whole_gpu_only(self) -> bool {
        matches!(self, Self::Utilization | Self::MemoryCopy)
    }
}

/// The unit that a metric's name promises. For percentages and ratios the values have the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is what its name says")]
pub enum Unit {
    Percent,
    Ratio,
    Mebibytes,
    Bytes,
    Watts,
    /// A small whole number.
    Count,
    Other,
}

/// One metric of an exporter.
#[derive(Debug)]
pub struct ExporterMetric {
    /// Its name.
    pub name: &'static str,
    /// What it measures.
    pub signal: Signal,
    /// The unit that its name promises.
    pub unit: Unit,
}

pub(super) const fn field(name: &'static str, signal: Signal, unit: Unit) -> ExporterMetric {
    ExporterMetric { name, signal, unit }
}

/// Stands for any field that only shows that its GPU exists.
pub(super) static PRESENCE: ExporterMetric = field("", Signal::Presence, Unit::Other);

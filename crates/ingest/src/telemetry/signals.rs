//! The metrics of NVIDIA's and AMD's exporters that we read, under each generation's names.

/// What a series measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Signal {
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
    /// The code of the latest XID error.
    Error,
    /// Any other field. It only shows that its card exists.
    Presence,
}

impl Signal {
    pub const COUNT: usize = Self::Presence as usize + 1;

    /// Whether it shows work, and so keeps a step from being idle.
    pub fn is_activity(self) -> bool {
        self <= Self::Decoder
    }

    /// Whether it shows what a workload needs of a card.
    pub fn is_profile(self) -> bool {
        matches!(self, Self::Tensor | Self::Dram | Self::MemoryUsed)
    }

    /// Whether it shows a fault, which any card may have.
    pub fn is_health(self) -> bool {
        matches!(self, Self::Temperature | Self::Error)
    }

    /// Whether it serves only to learn the size of a card.
    pub fn is_card_size(self) -> bool {
        matches!(self, Self::MemoryFree | Self::MemoryReserved | Self::MemoryTotal)
    }

    /// Whether MIG lacks it. Some versions report it there as a constant zero.
    pub fn is_whole_card_only(self) -> bool {
        matches!(self, Self::Utilization | Self::MemoryCopy)
    }
}

/// The unit that a metric's name promises. For percentages and ratios the values have the last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Percent,
    Ratio,
    Mebibytes,
    Bytes,
    /// A small whole number.
    Count,
    Other,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: &'static str,
    pub signal: Signal,
    pub unit: Unit,
}

const fn field(name: &'static str, signal: Signal, unit: Unit) -> Field {
    Field { name, signal, unit }
}

#[rustfmt::skip]
pub(crate) static FIELDS: &[Field] = &[
    // Until exporter 4.8.
    field("DCGM_FI_DEV_GPU_UTIL",              Signal::Utilization,     Unit::Percent),
    field("DCGM_FI_PROF_GR_ENGINE_ACTIVE",     Signal::Engine,          Unit::Ratio),
    field("DCGM_FI_PROF_SM_ACTIVE",            Signal::Multiprocessors, Unit::Ratio),
    field("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",   Signal::Tensor,          Unit::Ratio),
    field("DCGM_FI_PROF_DRAM_ACTIVE",          Signal::Dram,            Unit::Ratio),
    field("DCGM_FI_DEV_MEM_COPY_UTIL",         Signal::MemoryCopy,      Unit::Percent),
    field("DCGM_FI_DEV_ENC_UTIL",              Signal::Encoder,         Unit::Percent),
    field("DCGM_FI_DEV_DEC_UTIL",              Signal::Decoder,         Unit::Percent),
    field("DCGM_FI_DEV_FB_USED",               Signal::MemoryUsed,      Unit::Mebibytes),
    field("DCGM_FI_DEV_FB_FREE",               Signal::MemoryFree,      Unit::Mebibytes),
    field("DCGM_FI_DEV_FB_RESERVED",           Signal::MemoryReserved,  Unit::Mebibytes),
    field("DCGM_FI_DEV_FB_TOTAL",              Signal::MemoryTotal,     Unit::Mebibytes),
    field("DCGM_FI_DEV_GPU_TEMP",              Signal::Temperature,     Unit::Count),
    field("DCGM_FI_DEV_XID_ERRORS",            Signal::Error,           Unit::Count),
    // From 4.9.
    field("DCGM_FI_DEV_GPU_UTIL_RATIO",        Signal::Utilization,     Unit::Ratio),
    field("DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", Signal::Engine,          Unit::Ratio),
    field("DCGM_FI_PROF_SM_UTIL_RATIO",        Signal::Multiprocessors, Unit::Ratio),
    field("DCGM_FI_PROF_TENSOR_UTIL_RATIO",    Signal::Tensor,          Unit::Ratio),
    field("DCGM_FI_PROF_DRAM_UTIL_RATIO",      Signal::Dram,            Unit::Ratio),
    field("DCGM_FI_DEV_MEMORY_UTIL_RATIO",     Signal::MemoryCopy,      Unit::Ratio),
    field("DCGM_FI_DEV_ENC_UTIL_RATIO",        Signal::Encoder,         Unit::Ratio),
    field("DCGM_FI_DEV_DEC_UTIL_RATIO",        Signal::Decoder,         Unit::Ratio),
    field("DCGM_FI_DEV_FB_USED_BYTES",         Signal::MemoryUsed,      Unit::Bytes),
    field("DCGM_FI_DEV_FB_FREE_BYTES",         Signal::MemoryFree,      Unit::Bytes),
    field("DCGM_FI_DEV_FB_RESERVED_BYTES",     Signal::MemoryReserved,  Unit::Bytes),
    field("DCGM_FI_DEV_FB_CAPACITY_BYTES",     Signal::MemoryTotal,     Unit::Bytes),
    field("DCGM_FI_DEV_GPU_TEMP_CELSIUS",      Signal::Temperature,     Unit::Count),
    field("DCGM_FI_DEV_XID_ERROR",             Signal::Error,           Unit::Count),
    // 1.x, and the compatibility list of later versions.
    field("dcgm_gpu_utilization",              Signal::Utilization,     Unit::Percent),
    field("dcgm_fi_prof_gr_engine_active",     Signal::Engine,          Unit::Ratio),
    field("dcgm_fi_prof_pipe_tensor_active",   Signal::Tensor,          Unit::Ratio),
    field("dcgm_fi_prof_dram_active",          Signal::Dram,            Unit::Ratio),
    field("dcgm_mem_copy_utilization",         Signal::MemoryCopy,      Unit::Percent),
    field("dcgm_enc_utilization",              Signal::Encoder,         Unit::Percent),
    field("dcgm_dec_utilization",              Signal::Decoder,         Unit::Percent),
    field("dcgm_fb_used",                      Signal::MemoryUsed,      Unit::Mebibytes),
    field("dcgm_fb_free",                      Signal::MemoryFree,      Unit::Mebibytes),
    field("dcgm_gpu_temp",                     Signal::Temperature,     Unit::Count),
    field("dcgm_xid_errors",                   Signal::Error,           Unit::Count),
    // AMD's device-metrics-exporter, without a prefix and with the usual one.
    field("gpu_gfx_activity",                  Signal::Utilization,     Unit::Percent),
    field("gpu_umc_activity",                  Signal::Dram,            Unit::Percent),
    field("gpu_used_vram",                     Signal::MemoryUsed,      Unit::Mebibytes),
    field("gpu_total_vram",                    Signal::MemoryTotal,     Unit::Mebibytes),
    field("amd_gpu_gfx_activity",              Signal::Utilization,     Unit::Percent),
    field("amd_gpu_umc_activity",              Signal::Dram,            Unit::Percent),
    field("amd_gpu_used_vram",                 Signal::MemoryUsed,      Unit::Mebibytes),
    field("amd_gpu_total_vram",                Signal::MemoryTotal,     Unit::Mebibytes),
];

/// Stands for any field that only shows that its card exists.
pub(super) static PRESENCE: Field = field("", Signal::Presence, Unit::Other);

impl Field {
    pub fn named(metric: &str) -> Option<&'static Field> {
        let is_dcgm = metric.get(..5).is_some_and(|prefix| prefix.eq_ignore_ascii_case("dcgm_"));
        FIELDS.iter().find(|field| field.name.eq_ignore_ascii_case(metric)).or(is_dcgm.then_some(&PRESENCE))
    }

    /// Its place in [`FIELDS`], or a place beyond them.
    pub(super) fn number(&self) -> u64 {
        FIELDS.iter().take_while(|own| !std::ptr::eq(*own, self)).count() as u64
    }

    pub(super) fn numbered(number: u64) -> &'static Self {
        FIELDS.get(number as usize).unwrap_or(&PRESENCE)
    }

    pub fn is_amd(&self) -> bool {
        self.name.trim_start_matches("amd_").starts_with("gpu_")
    }
}

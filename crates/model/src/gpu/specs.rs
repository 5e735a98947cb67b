//! The table of GPU models.
//!
//! Memory and MIG are from NVIDIA's MIG User Guide; speeds are the vendors' dense FP16 tensor figures as quoted by
//! stas00/ml-engineering, PyTorch Lightning and public specification pages. `docs/prices.md` says which are unconfirmed.

use super::specs::Form::{Nvl, Pcie, Sxm};
use crate::Mebibytes;

/// Within a family, the first row is what the family's bare name means.
#[rustfmt::skip]
pub(super) static SPECS: &[GpuSpec] = &[
    //   name                family          form  GB   usable MiB        GB/s    TFLOPS  capability
    gpu("K520",             "K520",         Pcie, 4,   4_096),
    gpu("K80",              "K80",          Pcie, 12,  11_441),
    gpu("M60",              "M60",          Pcie, 8,   7_680),
    gpu("P4",               "P4",           Pcie, 8,   7_680),
    gpu("P100",             "P100",         Pcie, 16,  16_280).rated(732.0,  18.7,   60),
    gpu("V100-16GB",        "V100",         Sxm,  16,  16_160).rated(900.0,  125.0,  70),
    gpu("V100-32GB",        "V100",         Sxm,  32,  32_510).rated(900.0,  125.0,  70),
    gpu("V100-16GB-PCIe",   "V100",         Pcie, 16,  16_160).rated(900.0,  112.0,  70),
    gpu("V100-32GB-PCIe",   "V100",         Pcie, 32,  32_510).rated(900.0,  112.0,  70),
    gpu("T4",               "T4",           Pcie, 16,  15_360).rated(320.0,  65.0,   75),
    gpu("T4G",              "T4G",          Pcie, 16,  15_360).rated(320.0,  65.0,   75).on_arm(),
    gpu("A10",              "A10",          Pcie, 24,  23_028).rated(600.0,  125.0,  86),
    gpu("A10G",             "A10G",         Pcie, 24,  23_028).rated(600.0,  70.0,   86),
    gpu("A30",              "A30",          Pcie, 24,  24_576).rated(933.0,  165.0,  80).mig(4),
    gpu("A40",              "A40",          Pcie, 48,  46_068).rated(696.0,  149.7,  86),
    gpu("A100-40GB",        "A100",         Sxm,  40,  40_960).rated(1555.0, 312.0,  80).mig(7),
    gpu("A100-80GB",        "A100",         Sxm,  80,  81_920).rated(2039.0, 312.0,  80).mig(7),
    gpu("A100-40GB-PCIe",   "A100",         Pcie, 40,  40_960).rated(1555.0, 312.0,  80).mig(7),
    gpu("A100-80GB-PCIe",   "A100",         Pcie, 80,  81_920).rated(1935.0, 312.0,  80).mig(7),
    gpu("A800-80GB",        "A800",         Sxm,  80,  81_920).mig(7),
    gpu("L20",              "L20",          Pcie, 48,  46_068).rated(864.0,  119.5,  89),
    gpu("L4",               "L4",           Pcie, 24,  23_034).rated(300.0,  121.0,  89),
    gpu("L40",              "L40",          Pcie, 48,  46_068).rated(864.0,  181.0,  89),
    gpu("L40S",             "L40S",         Pcie, 48,  46_068).rated(864.0,  362.0,  89),
    gpu("H100",             "H100",         Sxm,  80,  81_559).rated(3350.0, 989.0,  90).mig(7),
    gpu("H100-PCIe",        "H100",         Pcie, 80,  81_559).rated(2000.0, 756.0,  90).mig(7),
    gpu("H100-NVL",         "H100",         Nvl,  94,  95_830).rated(3900.0, 835.5,  90).mig(7),
    gpu("H800",             "H800",         Sxm,  80,  81_559).mig(7),
    gpu("H20-3E",           "H20 3E",       Sxm,  141, 143_771).mig(7),
    gpu("H20",              "H20",          Sxm,  96,  97_871).rated(4000.0, 148.0,  90).mig(7),
    gpu("H200",             "H200",         Sxm,  141, 143_771).rated(4800.0, 989.0, 90).mig(7),
    gpu("H200-NVL",         "H200",         Nvl,  141, 143_771).rated(4800.0, 840.0, 90).mig(7),
    gpu("GH200",            "GH200",        Sxm,  96,  97_871).rated(4000.0, 989.0,  90).mig(7).on_arm(),
    gpu("B200",             "B200",         Sxm,  180, 183_359).rated(8000.0, 2250.0, 100).mig(7),
    gpu("GB200",            "GB200",        Sxm,  186, 189_471).rated(8000.0, 2500.0, 100).mig(7).on_arm(),
    gpu("B300",             "B300",         Sxm,  262, 268_800).mig(7),
    gpu("GB300",            "GB300",        Sxm,  279, 284_208).mig(7).on_arm(),
    gpu("RTX-4090",         "RTX 4090",     Pcie, 24,  24_564).rated(1008.0, 165.0,  89),
    gpu("RTX-A6000",        "A6000",        Pcie, 48,  49_140).rated(768.0,  154.8,  86),
    gpu("RTX-PRO-4500",     "RTX PRO 4500", Pcie, 32,  32_623),
    gpu("RTX-PRO-6000",     "RTX PRO 6000", Pcie, 96,  97_887).rated(1597.0, 480.0,  120).mig(4),
    gpu("RTX-6000-Ada",     "RTX 6000 ADA", Pcie, 48,  49_140).rated(960.0,  364.0,  89),
    gpu("Quadro-RTX-6000",  "QUADRO RTX 6000", Pcie, 24, 24_576),
    // AMD's GPUs have no rating here: CUDA work does not move to them, nor theirs to NVIDIA's.
    gpu("MI25",             "MI25",         Pcie, 16,  16_384).by("AMD"),
    gpu("MI210",            "MI210",        Pcie, 64,  65_536).by("AMD"),
    gpu("MI325X",           "MI325X",       Sxm,  256, 262_144).by("AMD"),
    gpu("MI350X",           "MI350X",       Sxm,  288, 294_912).by("AMD"),
    gpu("MI355X",           "MI355X",       Sxm,  288, 294_912).by("AMD"),
    gpu("MI300X",           "MI300X",       Sxm,  192, 196_608).by("AMD"),
    gpu("Radeon-Pro-V520",  "V520",         Pcie, 8,   8_192).by("AMD"),
    gpu("Radeon-Pro-V620",  "V620",         Pcie, 32,  32_768).by("AMD"),
    gpu("Radeon-Pro-V710",  "V710",         Pcie, 24,  24_576).by("AMD"),
    gpu("Inferentia",       "INFERENTIA",   Pcie, 8,   8_192).by("AWS"),
    gpu("Inferentia2",      "INFERENTIA2",  Pcie, 32,  32_768).by("AWS"),
    gpu("Trainium",         "TRAINIUM",     Pcie, 32,  32_768).by("AWS"),
    gpu("Trainium2",        "TRAINIUM2",    Pcie, 96,  98_304).by("AWS"),
];

const fn gpu(name: &'static str, family: &'static str, form: Form, memory_gb: u16, usable_mib: u32) -> GpuSpec {
    let usable = crate::Mebibytes(usable_mib);
    GpuSpec {
        vendor: "NVIDIA",
        name,
        family,
        form,
        memory_gb,
        usable,
        performance: None,
        mig_slices: 0,
        arm_host: false,
    }
}

impl GpuSpec {
    /// `capability` is CUDA's compute capability times ten.
    const fn rated(self, bandwidth_gb_s: f64, tflops: f64, capability: u8) -> Self {
        let nvlink = matches!(self.form, Sxm);
        Self { performance: Some(Performance { bandwidth_gb_s, tflops, bf16: capability >= 80, nvlink }), ..self }
    }

    const fn by(self, vendor: &'static str) -> Self {
        Self { vendor, ..self }
    }

    const fn mig(self, mig_slices: u8) -> Self {
        Self { mig_slices, ..self }
    }

    const fn on_arm(self) -> Self {
        Self { arm_host: true, ..self }
    }
}

/// A GPU model's published figures.
#[derive(Debug, PartialEq)]
pub struct GpuSpec {
    /// Who makes it.
    pub vendor: &'static str,
    /// Its name in reports.
    pub name: &'static str,
    /// The words that every spelling of it has.
    pub family: &'static str,
    pub(super) form: Form,
    /// Nominal memory.
    pub memory_gb: u16,
    /// The memory that software sees.
    pub usable: Mebibytes,
    /// Its speed, where known.
    pub performance: Option<Performance>,
    /// MIG compute slices; zero without MIG.
    pub mig_slices: u8,
    /// Whether it only comes with Arm CPUs, for which images must be rebuilt.
    pub arm_host: bool,
}

/// What decides whether work can move from one model to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Performance {
    /// Memory bandwidth.
    pub bandwidth_gb_s: f64,
    /// Dense FP16 tensor speed.
    pub tflops: f64,
    /// Whether it computes in BF16.
    pub bf16: bool,
    /// Whether the GPUs of one machine are joined by NVLink.
    pub nvlink: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Sxm,
    Pcie,
    Nvl,
}

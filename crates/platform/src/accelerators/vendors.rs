//! One row for each accelerator vendor. Its GPU models are rows in `model/src/gpu/specs.rs`.

use std::ptr;

use model::{Gpu, Labels, MigProfile, Name};

use super::device::Device;
use super::resource::{Resource, Scale, mediated_parts, total};
use super::signals::{ExporterMetric, PRESENCE, Signal, Unit, field};

/// What gpuspend knows of one vendor's device plugin and exporter.
pub struct Vendor {
    /// Its name, as the table of GPU models has it.
    pub name: &'static str,
    /// The resource by which a pod requests a whole GPU. It is also the usual taint of its nodes.
    pub resource: &'static str,
    /// What a resource is, if it is one of the vendor's.
    pub(super) resource_named: fn(&str) -> Option<Resource>,
    /// Its DRA driver.
    pub dra_driver: &'static str,
    /// The node labels by which it names the GPU model, beside those of the clouds.
    pub model_labels: &'static [&'static str],
    /// What its accelerators are called where nothing names their model. None for those that sharing plugins divide.
    pub(super) unnamed_model: Option<&'static str>,
    /// The end of each exporter's name in the label `app` or `app.kubernetes.io/name`, and its usual port.
    pub exporters: &'static [(&'static str, u16)],
    /// The metrics that are read.
    pub fields: &'static [ExporterMetric],
    /// The label by which a request for its series can be split.
    pub device_label: &'static str,
    /// Whether that label is the GPU's UUID, so that the memory size can be asked for only the GPUs that lack one.
    pub has_uuids: bool,
    /// The device of a series. None for a series that says nothing true.
    device: fn(&'static ExporterMetric, &Labels) -> Option<Device>,
}

/// Every vendor. A GPU of an unknown model is taken to be the first one's.
pub static VENDORS: &[Vendor] = &[
    Vendor {
        name: "NVIDIA",
        resource: "nvidia.com/gpu",
        resource_named: nvidia_resource,
        dra_driver: "gpu.nvidia.com",
        model_labels: &[],
        unnamed_model: None,
        exporters: &[("dcgm-exporter", 9400), ("dcgm-exporter-dra", 9400)],
        fields: DCGM_FIELDS,
        device_label: "UUID",
        has_uuids: true,
        device: nvidia_device,
    },
    Vendor {
        name: "AMD",
        resource: "amd.com/gpu",
        resource_named: amd_resource,
        dra_driver: "gpu.amd.com",
        model_labels: &["amd_com_gpu_product_name"],
        unnamed_model: None,
        exporters: &[("amdgpu-metrics-exporter", 5000), ("amd-device-metrics-exporter", 5000)],
        fields: AMD_FIELDS,
        device_label: "gpu_id",
        has_uuids: false,
        device: amd_device,
    },
    Vendor {
        name: "Intel",
        resource: "gpu.intel.com/i915",
        resource_named: intel_resource,
        dra_driver: "gpu.intel.com",
        model_labels: &["gpu_intel_com_product", "gpu_intel_com_family"],
        unnamed_model: Some("Intel GPU"),
        exporters: &[],
        fields: &[
            field("xpum_engine_ratio", Signal::Utilization, Unit::Ratio),
            field("hw_gpu_utilization_ratio", Signal::Utilization, Unit::Ratio),
        ],
        device_label: "pci_bdf",
        has_uuids: false,
        device: intel_device,
    },
    Vendor {
        name: "Google",
        resource: "google.com/tpu",
        resource_named: |name| (name == "google_com_tpu").then_some(total(Scale::PerGpu(1))),
        dra_driver: "tpu.google.com",
        model_labels: &["cloud_google_com_gke_tpu_accelerator"],
        unnamed_model: Some("TPU"),
        exporters: &[],
        fields: &[
            field("duty_cycle", Signal::Utilization, Unit::Percent),
            field("duty_cycle_node", Signal::Utilization, Unit::Percent),
        ],
        device_label: "accelerator_id",
        has_uuids: false,
        device: tpu_device,
    },
    Vendor {
        name: "AWS",
        resource: "aws.amazon.com/neuron",
        resource_named: neuron_resource,
        dra_driver: "neuron.aws.com",
        model_labels: &["karpenter_k8s_aws_instance_accelerator_name"],
        unnamed_model: Some("Neuron"),
        exporters: &[],
        fields: &[field("neuroncore_utilization_ratio", Signal::Utilization, Unit::Ratio)],
        device_label: "neuroncore",
        has_uuids: false,
        device: neuron_device,
    },
];

#[rustfmt::skip]
static DCGM_FIELDS: &[ExporterMetric] = &[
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
    field("DCGM_FI_DEV_POWER_USAGE",           Signal::Power,           Unit::Watts),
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
    field("DCGM_FI_DEV_BOARD_POWER_WATTS",     Signal::Power,           Unit::Watts),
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
    field("dcgm_power_usage",                  Signal::Power,           Unit::Watts),
    field("dcgm_xid_errors",                   Signal::Error,           Unit::Count),
];

/// Those of AMD's device-metrics-exporter, without a prefix and with the usual one.
#[rustfmt::skip]
static AMD_FIELDS: &[ExporterMetric] = &[
    field("gpu_gfx_activity",                  Signal::Utilization,     Unit::Percent),
    field("gpu_umc_activity",                  Signal::Dram,            Unit::Percent),
    field("gpu_used_vram",                     Signal::MemoryUsed,      Unit::Mebibytes),
    field("gpu_total_vram",                    Signal::MemoryTotal,     Unit::Mebibytes),
    field("gpu_power_usage",                   Signal::Power,           Unit::Watts),
    field("amd_gpu_gfx_activity",              Signal::Utilization,     Unit::Percent),
    field("amd_gpu_umc_activity",              Signal::Dram,            Unit::Percent),
    field("amd_gpu_used_vram",                 Signal::MemoryUsed,      Unit::Mebibytes),
    field("amd_gpu_total_vram",                Signal::MemoryTotal,     Unit::Mebibytes),
    field("amd_gpu_power_usage",               Signal::Power,           Unit::Watts),
];

/// The device plugin can rename the resource after the model, as in `nvidia.com/a100`. KubeVirt always does.
fn nvidia_resource(name: &str) -> Option<Resource> {
    let name = name.strip_prefix("nvidia_com_")?;
    let plain = if name.ends_with("_shared") { Resource::SharedGpu } else { Resource::Gpu };
    if matches!(name, "gpu" | "gpu_shared") {
        return Some(plain);
    }
    let mediated = || {
        let (model, gb) = mediated_parts(name)?;
        Some(Resource::Mediated((u32::from(Gpu::identify(model, None).spec?.memory_gb) / gb).max(1)))
    };
    MigProfile::find(name)
        .map(Resource::Mig)
        .or_else(mediated)
        .or_else(|| Gpu::identify(name, None).spec.map(|_| plain))
}

/// The plugin's `-shared-dev-num` multiplies the devices.
fn intel_resource(name: &str) -> Option<Resource> {
    match name.strip_prefix("gpu_intel_com_")? {
        "i915" | "xe" | "memory_max" | "tiles" => Some(total(Scale::Advertised)),
        "millicores" => Some(total(Scale::PerGpu(1000))),
        _ => None,
    }
}

fn neuron_resource(name: &str) -> Option<Resource> {
    match name.strip_prefix("aws_amazon_com_")? {
        "neuron" | "neurondevice" => Some(total(Scale::PerGpu(1))),
        "neuroncore" => Some(total(Scale::Advertised)),
        _ => None,
    }
}

/// The device plugin can name a resource after the GPU's partitioning: `amd.com/cpx_nps4`.
fn amd_resource(name: &str) -> Option<Resource> {
    match name.strip_prefix("amd_com_")? {
        name if name == "gpu" || name.starts_with("spx_nps") => Some(Resource::Gpu),
        name => name.contains("px_nps").then_some(Resource::SharedGpu),
    }
}

/// Azure Monitor may return names and values in lower case.
fn nvidia_device(field: &'static ExporterMetric, labels: &Labels) -> Option<Device> {
    let id = labels.first_of(&["GPU_I_ID", "gpu_i_id"]).cloned();
    let profile = labels.first_of(&["GPU_I_PROFILE", "gpu_i_profile"]).and_then(|name| MigProfile::find(name));
    if id.is_some() && (profile.is_none() || field.signal.is_whole_gpu_only()) {
        return None;
    }
    let uuid = labels.first_of(&["UUID", "uuid", "gpu_uuid"]);
    Some(Device {
        field,
        gpu: uuid.map(|uuid| uuid.strip_prefix("gpu-").map_or(uuid.clone(), |rest| format!("GPU-{rest}").into())),
        index: labels.get("gpu").cloned(),
        instance: id.zip(profile),
        model: labels.first_of(&["modelName", "model_name", "modelname"]).cloned(),
        replica: labels.get("vgpu").cloned(),
        is_partition: false,
    })
}

/// The partitions of a GPU have numbers and UUIDs of their own, and share only its serial number. The first
/// has the whole GPU's activity, and each has its own memory.
fn amd_device(field: &'static ExporterMetric, labels: &Labels) -> Option<Device> {
    let get = |key: &str| labels.get(key).cloned();
    let is_partition = get("gpu_compute_partition_type")
        .is_some_and(|mode| ["dpx", "tpx", "qpx", "cpx"].iter().any(|split| split.eq_ignore_ascii_case(&mode)));
    // A virtual function has a placeholder for a serial number.
    let serial = get("serial_number").filter(|serial| serial.trim_matches(['0', 'x']).len() > 3);
    let partition = get("gpu_partition_id").filter(|_| is_partition && serial.is_some());
    let is_of_gpu = partition.as_deref().is_none_or(|id| id == "0" && field.signal.is_activity());
    // `card_model` is often a part number, and the node's labels then say more.
    let model = get("card_model").filter(|model| Gpu::identify(model, None).spec.is_some());
    Some(Device {
        field: if is_of_gpu { field } else { &PRESENCE },
        gpu: match (&partition, serial) {
            (Some(_), serial) => serial,
            // The two dies of an MI250 are two devices with one serial number.
            (None, Some(serial)) => Some(format!("{serial}/{}", get("gpu_id").unwrap_or_default()).into()),
            (None, None) => None,
        },
        index: get("gpu_id").filter(|_| partition.is_none()),
        instance: None,
        model: get("card_series").or(model),
        is_partition: partition.is_some(),
        replica: partition,
    })
}

/// XPU Manager repeats a GPU for each of its tiles, and from version 2 for each kind of engine.
fn intel_device(field: &'static ExporterMetric, labels: &Labels) -> Option<Device> {
    let is_of_part = labels.get("sub_dev").is_some() || labels.get("hw_gpu_task").is_some_and(|task| &**task != "all");
    let address = labels.get("pci_bdf").filter(|_| !is_of_part)?;
    Some(Device::whole(field, None, address.clone()))
}

/// GKE's plugin for GPUs has a metric of the same name.
fn tpu_device(field: &'static ExporterMetric, labels: &Labels) -> Option<Device> {
    let id = labels.get("accelerator_id").filter(|_| labels.get("make").is_some_and(|make| make.contains("tpu")))?;
    let chip = id.rsplit('-').next()?;
    Some(Device { model: labels.get("model").cloned(), ..Device::whole(field, Some(id.clone()), chip.into()) })
}

/// Each core has a series, and the cores of a chip are averaged. A Trainium2 has four at its default setting.
fn neuron_device(field: &'static ExporterMetric, labels: &Labels) -> Option<Device> {
    let family = labels.get("instance_type")?.trim_start_matches("ml.").get(..4)?;
    let cores_per_chip = if matches!(family, "inf2" | "trn1") { 2 } else { 4 };
    let chip = labels.get("neuroncore")?.parse::<u32>().ok()? / cores_per_chip;
    let id = labels.get("instance_id").map(|instance| format!("{instance}-{chip}").into());
    Some(Device::whole(field, id, chip.to_string().into()))
}

impl Vendor {
    /// The vendor of `gpu`.
    pub fn of(gpu: &Gpu) -> &'static Self {
        VENDORS.iter().find(|vendor| gpu.spec.is_some_and(|spec| spec.vendor == vendor.name)).unwrap_or(&VENDORS[0])
    }

    /// Whether `field` is one of its metrics.
    pub fn exports(&self, field: &ExporterMetric) -> bool {
        self.fields.as_ptr_range().contains(&ptr::from_ref(field))
    }
}

impl ExporterMetric {
    /// The metrics of every vendor.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        VENDORS.iter().flat_map(|vendor| vendor.fields)
    }

    /// The field of a metric, in any case.
    pub fn named(metric: &str) -> Option<&'static Self> {
        // Any other metric of dcgm-exporter still shows that its GPU exists.
        let is_dcgm = metric.get(..5).is_some_and(|prefix| prefix.eq_ignore_ascii_case("dcgm_"));
        Self::all().find(|field| field.name.eq_ignore_ascii_case(metric)).or(is_dcgm.then_some(&PRESENCE))
    }

    /// Its place in [`Self::all`], or a place beyond them. It is never stored.
    pub fn number(&self) -> u64 {
        Self::all().take_while(|field| !ptr::eq(*field, self)).count() as u64
    }

    /// The field with this [`Self::number`].
    pub fn numbered(number: u64) -> &'static Self {
        Self::all().nth(number as usize).unwrap_or(&PRESENCE)
    }

    /// The vendor that exports it. A field that only shows presence is NVIDIA's.
    pub fn vendor(&self) -> &'static Vendor {
        VENDORS.iter().find(|vendor| vendor.exports(self)).unwrap_or(&VENDORS[0])
    }
}

impl Device {
    fn whole(field: &'static ExporterMetric, gpu: Option<Name>, index: Name) -> Self {
        Self { field, gpu, index: Some(index), instance: None, model: None, replica: None, is_partition: false }
    }

    /// The device of a series. None for a series that says nothing true.
    pub fn of(field: &'static ExporterMetric, labels: &Labels) -> Option<Self> {
        (field.vendor().device)(field, labels)
    }
}

//! Which resource a name stands for. The vendors' own names are in `vendors.rs`.

use model::Gpu;

use super::resource::Scale::{Advertised, AdvertisedOrMebibytes, Mebibytes, PerGpu};
use super::resource::{Part, Resource, Scale, Scope, mediated_parts, total};
use super::vendors::{VENDORS, Vendor};

const fn memory_of_each(scale: Scale) -> Resource {
    Resource::Part(Part { scale, scope: Scope::MemoryOfEach })
}

const fn compute_of_each(scale: Scale) -> Resource {
    Resource::Part(Part { scale, scope: Scope::ComputeOfEach })
}

/// The resources of the plugins that share GPUs. A leading `*` stands for any start.
#[rustfmt::skip]
const SHARING_PLUGINS: &[(&str, Resource)] = &[
    // HAMi, under any prefix.
    ("*gpumem",                           memory_of_each(Mebibytes)),
    ("*gpumem_percentage",                memory_of_each(PerGpu(100))),
    ("*gpucores",                         compute_of_each(PerGpu(100))),
    // Volcano. Its gpuMemoryFactor changes the unit of memory.
    ("volcano_sh_vgpu_number",            Resource::GpusTouched),
    ("volcano_sh_vgpu_memory",            memory_of_each(AdvertisedOrMebibytes)),
    ("volcano_sh_vgpu_memory_percentage", memory_of_each(PerGpu(100))),
    ("volcano_sh_vgpu_cores",             compute_of_each(PerGpu(100))),
    ("volcano_sh_gpu_number",             total(PerGpu(1))),
    ("volcano_sh_gpu_memory",             total(AdvertisedOrMebibytes)),
    // Alibaba's gpushare, in GiB or MiB.
    ("aliyun_com_gpu_count",              total(PerGpu(1))),
    ("aliyun_com_gpu_mem",                total(Advertised)),
    ("aliyun_com_gpu_core_percentage",    total(PerGpu(100))),
    // AWS's virtual GPUs.
    ("k8s_amazonaws_com_vgpu",            Resource::SharedGpu),
    // Koordinator.
    ("koordinator_sh_gpu",                total(PerGpu(100))),
    ("koordinator_sh_gpu_core",           total(PerGpu(100))),
    ("koordinator_sh_gpu_memory_ratio",   total(PerGpu(100))),
    ("koordinator_sh_gpu_memory",         total(Advertised)),
    ("koordinator_sh_gpu_shared",         Resource::GpusTouched),
];

/// The resources that are known to be no accelerators, as a regular expression of plain alternatives.
const OTHERS: &str = "cpu|memory|pods|storage|ephemeral_storage|hugepages_.*|attachable_volumes_.*|vpc_amazonaws_com_.*|\
    networking_gke_io_.*|devices_kubevirt_io_.*|kubernetes_io_batch_.*|kubernetes_io_mid_.*|\
    management_workload_openshift_io_.*|smarter_devices_.*|.*rdma.*|.*sriov.*|.*hostdev.*|.*mlnx.*|.*infiniband.*|\
    .*_roce.*|.*_fuse|.*_monitoring|nvidia_com_priority|nvidia_com_imex_.*";

/// Words that only an accelerator's resource has, and the makers that sell nothing else.
const ACCELERATOR_WORDS: [&str; 36] = [
    "gpu",
    "cuda",
    "nvidia",
    "radeon",
    "accelerator",
    "npu",
    "tpu",
    "xpu",
    "mlu",
    "dcu",
    "gcu",
    "hpu",
    "ppu",
    "lpu",
    "fpga",
    "ascend",
    "gaudi",
    "habana",
    "cambricon",
    "hygon",
    "iluvatar",
    "mthreads",
    "metax",
    "enflame",
    "graphcore",
    "tenstorrent",
    "furiosa",
    "rebellions",
    "qaic",
    "spyre",
    "aiu",
    "groq",
    "cerebras",
    "sambanova",
    "kunlun",
    "biren",
];
/// The first so many of them may name the same GPUs as a known resource beside them.
const GPU_WORDS: usize = 4;
/// Words shorter than this also occur within others, as `tpu` does in `output`.
const SHORTEST_INFIX: usize = 4;

/// Starts the name of a resource that the settings describe. No name from a cluster has a colon.
const DESCRIBED: &str = "units:";

impl Resource {
    /// Matches the names of CPU and memory.
    pub const HOST_PATTERN: &'static str = "cpu|memory";
    /// Matches the name of every resource that can't be an accelerator.
    pub const OTHERS_PATTERN: &'static str = OTHERS;

    /// The resource with this name, as [`Self::key`] spells it. None for one that is of no interest.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "cpu" => return Some(Self::Cpu),
            "memory" => return Some(Self::Memory),
            "nvidia_com_gpu" => return Some(Self::Gpu),
            _ => {}
        }
        if let Some(rest) = name.strip_prefix(DESCRIBED) {
            return rest.split(':').next()?.parse().ok().filter(|units| *units > 0).map(|units| total(PerGpu(units)));
        }
        let is_row = |pattern: &str| pattern.strip_prefix('*').map_or(pattern == name, |end| name.ends_with(end));
        let listed = SHARING_PLUGINS.iter().find(|(pattern, _)| is_row(pattern)).map(|(_, resource)| *resource);
        let unlisted = || if has_word(name, &ACCELERATOR_WORDS) { Self::Unknown } else { Self::Unlisted };
        listed
            .or_else(|| VENDORS.iter().find_map(|vendor| (vendor.resource_named)(name)))
            .or_else(|| (!is_other(name)).then(unlisted))
    }

    /// A resource's name as kube-state-metrics spells it, in lower case.
    pub fn key(name: &str) -> String {
        name.chars()
            .map(|letter| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' })
            .collect()
    }

    /// A name for the resource `key`, which says that `per_gpu` of it make one GPU. With zero it is no accelerator.
    pub fn described(key: &str, per_gpu: u32) -> String {
        format!("{DESCRIBED}{per_gpu}:{key}")
    }

    /// Whether the resource `name` may stand for NVIDIA's or AMD's GPUs, and is not surely other hardware.
    pub fn may_be_gpus(name: &str) -> bool {
        match VENDORS.iter().find(|vendor| (vendor.resource_named)(name).is_some()) {
            Some(vendor) => vendor.unnamed_model.is_none(),
            None => Self::named(name) != Some(Self::Unknown) || has_word(name, &ACCELERATOR_WORDS[..GPU_WORDS]),
        }
    }

    /// A resource that counts as `name` does, and has `word` in place of anything that a site may have chosen.
    pub fn anonymous(name: &str, word: impl FnOnce() -> String) -> String {
        let any_start = SHARING_PLUGINS.iter().filter_map(|(pattern, _)| pattern.strip_prefix('*'));
        match (any_start.into_iter().find(|end| name.ends_with(end)), Self::named(name)) {
            (Some(end), _) if !name.starts_with("nvidia_com_") => format!("{}_{end}", word()),
            (_, Some(Self::Unknown)) if Self::may_be_gpus(name) => format!("{}_gpu", word()),
            (_, Some(Self::Unknown)) => format!("{}_accelerator", word()),
            (_, Some(Self::Unlisted)) => word(),
            (_, None) => format!("hugepages_{}", word()),
            _ => name.to_owned(),
        }
    }

    /// Whether a node with `gpu` may offer the resource `name`.
    pub fn goes_with(name: &str, gpu: &Gpu) -> bool {
        let is_called = |model: &str| Gpu::identify(model, None).name == gpu.name;
        let by_name = VENDORS.iter().find(|vendor| vendor.unnamed_model.is_some_and(is_called));
        let maker = by_name.unwrap_or(Vendor::of(gpu));
        match (VENDORS.iter().find(|vendor| (vendor.resource_named)(name).is_some()), Self::model_in(name)) {
            (Some(vendor), Some(model)) if vendor.unnamed_model.is_none() => {
                gpu.is_named(model.trim_start_matches("nvidia_com_"))
            }
            (Some(vendor), _) => vendor.name == maker.name,
            (None, Some(model)) => is_called(model) || Self::may_be_gpus(model),
            (None, None) => maker.unnamed_model.is_none(),
        }
    }

    /// What the resource `name` says of the model of its node's accelerators.
    pub fn model_in(name: &str) -> Option<&str> {
        let vendor = VENDORS.iter().find(|vendor| (vendor.resource_named)(name).is_some());
        match Self::named(name)? {
            Self::Mediated(_) => mediated_parts(name).map(|(model, _)| model),
            Self::Gpu if name.starts_with("nvidia_com_") => Some(name).filter(|_| name != "nvidia_com_gpu"),
            Self::Unknown if !Self::may_be_gpus(name) => Some(name),
            _ if name.starts_with(DESCRIBED) => name.rsplit(':').next(),
            _ => vendor?.unnamed_model,
        }
    }
}

fn is_other(name: &str) -> bool {
    OTHERS.split('|').any(|pattern| {
        let word = pattern.trim_start_matches(".*").trim_end_matches(".*");
        match (pattern.starts_with(".*"), pattern.ends_with(".*")) {
            (true, true) => name.contains(word),
            (true, false) => name.ends_with(word),
            (false, true) => name.starts_with(word),
            (false, false) => name == word,
        }
    })
}

fn has_word(name: &str, words: &[&str]) -> bool {
    let parts = || name.split(|letter: char| !letter.is_ascii_alphabetic());
    words.iter().any(|word| match *word {
        _ if *word == "gpu" || word.len() >= SHORTEST_INFIX => name.contains(word),
        // A plugin that shares them puts a `v` in front.
        _ => parts().any(|part| part == *word || part.strip_prefix('v') == Some(word)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_is_known_or_suspected_or_of_no_interest() {
        let cases = [
            ("nvidia.com/NVIDIA_A10-12Q", Some(Resource::Mediated(2))),
            ("nvidia.com/GRID_A100D-20C", Some(Resource::Mediated(4))),
            ("nvidia.com/GA102GL_A10", Some(Resource::Gpu)),
            ("nvidia.com/vgpumem", Some(memory_of_each(Mebibytes))),
            ("nvidia.com/sharedgpu", Some(Resource::Unknown)),
            ("huawei.com/Ascend910", Some(Resource::Unknown)),
            ("example.com/vnpu", Some(Resource::Unknown)),
            ("example.com/output", Some(Resource::Unlisted)),
            ("example.com/processor", Some(Resource::Unlisted)),
            ("nvidia.com/rdma_shared_device_a", None),
            ("gpu.intel.com/i915_monitoring", None),
            ("vpc.amazonaws.com/efa", None),
            ("hugepages-2Mi", None),
        ];
        for (name, resource) in cases {
            assert_eq!(Resource::named(&Resource::key(name)), resource, "{name}");
        }
    }
}

//! Reads what a node is from its labels, as each platform spells them.

use model::{Gpu, InstanceType, Labels, Machine, Mebibytes, MigProfile, Name, Provider, Resources, Taint};
use platform::node_labels::{GPU_MODEL, INSTANCE_TYPE, POOL, REGION, ZONE};
use platform::{Resource, VENDORS, node_labels};

use crate::state::{Fact, Identity, Object};

pub(super) const PRODUCT: &str = "nvidia_com_gpu_product";
/// What a node's ResourceSlices say of its GPUs, written as labels.
pub(crate) const DRA_PRODUCT: &str = "gpuspend_io_dra_product";
pub(crate) const DRA_GPUS: &str = "gpuspend_io_dra_cards";

/// The most exact of the labels that name the GPU model.
fn model_label(labels: &Labels) -> Option<&Name> {
    let of_vendor = || VENDORS.iter().find_map(|vendor| labels.first_of(vendor.model_labels));
    labels.first_of(&[PRODUCT, DRA_PRODUCT]).or(labels.first_of(&GPU_MODEL)).or_else(of_vendor)
}

/// Whether a node has GPUs, even if it offers none because its driver is missing.
pub(crate) fn has_gpus(node: &Object) -> bool {
    node.facts().any(|(fact, values)| shows_gpus(fact) && values.set().next().is_some())
}

/// Whether a node has GPUs, if `fact` holds for it with a value above zero.
pub(crate) fn shows_gpus(fact: &Fact) -> bool {
    match fact {
        Fact::Capacity(name) => Resource::named(name).is_some_and(Resource::is_accelerator),
        Fact::Labels(labels) => {
            // Any machine may have Intel's graphics built in.
            labels.first_of(&[PRODUCT, DRA_PRODUCT]).or(labels.first_of(&GPU_MODEL)).is_some()
                || VENDORS.iter().any(|vendor| vendor.name != "Intel" && labels.first_of(vendor.model_labels).is_some())
                || instance_type(labels).is_some()
                || ["nvidia_com_gpu_count", DRA_GPUS].iter().any(|key| number(labels, key).is_some())
                || labels.get("nvidia_com_gpu_present").is_some_and(|value| &**value == "true")
        }
        _ => false,
    }
}

pub(super) fn instance_type(labels: &Labels) -> Option<&'static InstanceType> {
    InstanceType::named(labels.first_of(&INSTANCE_TYPE)?)
}

/// The value of a label that holds a count above zero.
pub(super) fn number(labels: &Labels, key: &str) -> Option<u32> {
    labels.get(key)?.parse().ok().filter(|number| *number > 0)
}

/// The same for a count of GPUs. No machine has more than fit in 16 bits, so such a label is corrupt.
pub(super) fn gpu_number(labels: &Labels, key: &str) -> Option<u32> {
    number(labels, key).filter(|count| u16::try_from(*count).is_ok())
}

/// What telemetry and the device plugin say of a node's GPUs.
pub(super) struct SeenGpu {
    pub model: Option<Name>,
    pub memory: Option<Mebibytes>,
    /// The model that the name of a resource implies.
    pub implied_model: Option<Name>,
}

/// The machine, with one GPU: counting them needs the rest of it.
pub(super) fn describe(
    labels: Labels,
    identity: &Identity,
    capacity: Resources,
    taints: &[Taint],
    seen: SeenGpu,
) -> Machine {
    let known_type = instance_type(&labels);
    let (provider, zone) = identity.provider_id.as_deref().map_or((None, None), provider_and_zone);
    let instance_type = labels.first_of(&INSTANCE_TYPE).cloned();
    let provider = provider.or(known_type.map(|known| known.provider)).or_else(|| provider_by_labels(&labels));
    let zone = labels.first_of(&ZONE).map(|zone| &**zone).or(zone);
    Machine {
        provider,
        region: labels.first_of(&REGION).cloned().or_else(|| region_of(provider?, zone?)),
        instance_type,
        stated_capacity_type: node_labels::capacity_type(&labels, taints),
        purchase: node_labels::purchase(&labels),
        pool: labels.first_of(&POOL).cloned(),
        gpu: gpu(&labels, known_type, seen),
        gpu_count: 1,
        other_gpu_count: 0,
        gpu_watts: None,
        capacity: if capacity.cpus > 0.0 { capacity } else { known_type.map_or(capacity, |known| known.capacity) },
        labels,
    }
}

fn gpu(labels: &Labels, known_type: Option<&InstanceType>, seen: SeenGpu) -> Gpu {
    // Under MIG's single strategy the labels describe an instance, not the GPU.
    let is_of_gpu = labels.get(PRODUCT).is_none_or(|product| MigProfile::find(product).is_none());
    let labelled = labels.get("nvidia_com_gpu_memory").filter(|_| is_of_gpu).and_then(|text| text.parse::<u64>().ok());
    // Some versions write bytes.
    let labelled =
        labelled.filter(|size| *size > 0).map(|size| Mebibytes(if size >> 24 > 0 { size >> 20 } else { size } as u32));
    // The labels of a host with two models describe only one of them.
    let family = |name: &Name| Gpu::identify(name, None).spec.map(|spec| spec.family);
    let is_of_other_model =
        seen.model.as_ref().zip(labels.get(PRODUCT)).is_some_and(|(seen, product)| family(seen) != family(product));
    let memory = labelled.filter(|_| !is_of_other_model).or(seen.memory);
    let of_type = known_type.map(|known| &known.gpu.name);
    let name =
        seen.model.as_ref().or(labels.get(PRODUCT)).or(of_type).or(model_label(labels)).or(seen.implied_model.as_ref());
    Gpu::identify(name.map_or("", |name| name), memory)
}

fn provider_and_zone(provider_id: &str) -> (Option<Provider>, Option<&str>) {
    let (scheme, object_key) = provider_id.split_once("://").unwrap_or_default();
    let zone = object_key.rsplit('/').nth(1);
    match scheme {
        "aws" => (Some(Provider::Aws), zone),
        "gce" => (Some(Provider::Gcp), zone),
        "azure" => (Some(Provider::Azure), None),
        "lambda" => (Some(Provider::Lambda), None),
        _ => (None, None),
    }
}

fn provider_by_labels(labels: &Labels) -> Option<Provider> {
    const PREFIXES: [(&str, Provider); 4] = [
        ("eks_amazonaws_com_", Provider::Aws),
        ("karpenter_k8s_aws_", Provider::Aws),
        ("cloud_google_com_", Provider::Gcp),
        ("kubernetes_azure_com_", Provider::Azure),
    ];
    PREFIXES
        .into_iter()
        .find(|(prefix, _)| labels.iter().any(|(key, _)| key.starts_with(prefix)))
        .map(|(_, provider)| provider)
}

/// `us-east-1a` lies in `us-east-1`, `us-central1-a` in `us-central1`, and `eastus-2` in `eastus`.
fn region_of(provider: Provider, zone: &str) -> Option<Name> {
    let region = match provider {
        Provider::Aws | Provider::Lambda => zone.trim_end_matches(|letter: char| letter.is_ascii_lowercase()),
        Provider::Gcp | Provider::Azure => zone.rsplit_once('-')?.0,
    };
    (!region.is_empty()).then(|| region.into())
}
